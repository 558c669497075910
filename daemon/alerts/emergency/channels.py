"""The two channels of calls for help: the signals themselves, and news of them.

Their own actions send what a node passes on by itself. That is paid from the emergency account,
but is not marked urgent, since a node may send only so many urgent bundles and its calls need them.
"""

from collections.abc import Sequence
from typing import SupportsBytes, TypeVar

from ....mesh import Content, Distress, facts
from ....providers.contract.actions import Arguments, Outcome, Permit, State
from ....providers.contract.errors import Refusal
from ...kernel.authority.reserved import PASS_ON, TELL_CALLED
from ...mail.channel import Envelope, Hex, NodeChannel
from . import news

M = TypeVar("M", bound=SupportsBytes)


class Telling(Arguments):
    keys: tuple[str, ...]
    body: Hex


class _CallChannel(NodeChannel[Telling, M]):
    provider = "calls"
    arguments = Telling

    def encode(self, keys: tuple[str, ...], message: M) -> Telling:
        return Telling(keys=keys, body=bytes(message).hex())

    def envelope(self, args: Telling) -> Envelope:
        return Envelope(args.keys, bytes.fromhex(args.body))

    def describe(self, args: Telling) -> str:
        return f"{self.summary}: {self._names(args.keys)}"


class SignalChannel(_CallChannel[Distress | bytes]):
    """A signal that cannot be read arrives as its bytes, since it may be a call all the same."""

    name = PASS_ON
    summary = "Tell those who were called that the call has ended"
    content = Content.DISTRESS

    def decode(self, fact: facts.Received) -> Distress | bytes:
        try:
            return Distress.parse(fact.data)
        except ValueError:
            return fact.data

    def seal_whole_text(self, permit: Permit, keys: Sequence[str], text: str) -> Outcome:
        """As mail, after a call that was cut to fit one frame. That call stands in any case."""
        try:
            return self.seal(permit, Envelope(keys, text), suffix="in full")
        except Refusal as refusal:
            return Outcome(State.PENDING, f"on disk, but without its whole text: {refusal}")


class NewsChannel(_CallChannel[news.News]):
    name = TELL_CALLED
    summary = "Tell those who were called how the call stands"
    content = Content.APP
    prefix = news.PREFIX

    def decode(self, fact: facts.Received) -> news.News:
        return news.parse(fact.data)
