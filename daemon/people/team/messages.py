"""What hubs say to each other about their team. docs/teams.md gives the format."""

from enum import IntEnum
from typing import Any, NamedTuple

import cbor2

from ....mesh import MAX_TTL_S, Content, facts
from ....providers.contract.actions import Arguments, Binding
from ...mail.channel import Envelope, Hex, NodeChannel


class Kind(IntEnum):
    KNOCK = 0
    ROSTER = 1
    DISMISS = 2
    LEAVE = 3
    RESEND = 4


_SUMMARIES = {
    Kind.ROSTER: "Send {} the team's roster",
    Kind.DISMISS: "Tell {} that they are no longer in the team",
    Kind.LEAVE: "Tell {} that this hub has left the team",
    Kind.RESEND: "Ask {} for the team's whole roster",
}


class Message(NamedTuple):
    kind: Kind
    items: list[Any]

    def __bytes__(self) -> bytes:
        return cbor2.dumps([self.kind, *self.items])


class Update(Arguments):
    key: str
    kind: Kind
    body: Hex


class TeamChannel(NodeChannel[Update, Message]):
    name = "team.tell"
    summary = "Keep another hub's view of the team up to date"
    provider = "team"
    in_person = True
    arguments = Update
    content = Content.ROSTER

    def encode(self, keys: tuple[str, ...], message: Message) -> Update:
        (key,) = keys
        return Update(key=key, kind=message.kind, body=bytes(message).hex())

    def envelope(self, args: Update) -> Envelope:
        return Envelope([args.key], bytes.fromhex(args.body), MAX_TTL_S)

    def decode(self, fact: facts.Received) -> Message:
        match cbor2.loads(fact.data, max_depth=4):
            case [int(kind), *items]:
                return Message(Kind(kind), items)
        raise ValueError("it is no known kind of message")

    def bind(self, args: Update) -> Binding[Update]:
        return Binding(args, [args.key], needs_owner="only the owner speaks for the team")

    def describe(self, args: Update) -> str:
        return _SUMMARIES.get(args.kind, "Write to {}").format(self._names([args.key]))
