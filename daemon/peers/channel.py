"""The channel of requests between nodes. Its own action sends all messages but the request."""

from ...mesh import Content, facts
from ...providers.contract.actions import Arguments, Binding
from ..kernel.authority import DAY_S
from ..kernel.authority.reserved import REPLY
from ..mail.channel import Envelope, NodeChannel
from . import wire

CHALLENGE_LIFE_S = 120.0
"""Two frames over three hops, with time for a few retries."""


class Sealed(Arguments):
    key: str
    payload: str
    """In hex."""


class PeerChannel(NodeChannel[Sealed, tuple[bytes, wire.Message]]):
    """Each message goes with its `ref`, the asker's name for the exchange."""

    name = REPLY
    summary = "Reply within an exchange with a contact's node"
    provider = "peers"
    arguments = Sealed
    content = Content.CALL

    def encode(self, keys: tuple[str, ...], message: tuple[bytes, wire.Message]) -> Sealed:
        (key,) = keys
        return Sealed(key=key, payload=wire.encode(*message).hex())

    def envelope(self, args: Sealed) -> Envelope:
        _ref, message = wire.decode(payload := bytes.fromhex(args.payload))
        ttl_s = DAY_S if isinstance(message, wire.Answer) else CHALLENGE_LIFE_S
        return Envelope([args.key], payload, ttl_s)

    def decode(self, fact: facts.Received) -> tuple[bytes, wire.Message]:
        return wire.decode(fact.data)

    def bind(self, args: Sealed) -> Binding[Sealed]:
        """Without decoding the payload, which the gate has not yet said is the node's own."""
        return Binding(args, [args.key])

    def describe(self, args: Sealed) -> str:
        return f"Reply to the node of {self._names([args.key])}"
