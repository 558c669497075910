"""What hubs say to each other about their team, each as a step with its receipt and trace."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from enum import IntEnum
from typing import Any

import cbor2
from pydantic import Field

from ....mesh import MAX_TTL_S, Content, facts
from ....providers.contract.actions import Arguments, Binding, LocalAction, Outcome, Permit
from ...kernel.authority import OWNER
from ...kernel.executor import Executor, Step
from ...kernel.record import Event
from ...kernel.words.ids import new_id
from ...mail.address_book import AddressBook
from ...mail.post import SEALED, Post

Listener = Callable[[str, list[Any], int], None]
"""Is given the sender's key, the items after the kind, and the event that brought them."""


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


def encode(kind: Kind, items: Sequence[object]) -> bytes:
    return cbor2.dumps([kind, *items])


class Update(Arguments):
    key: str
    kind: Kind
    body: str = Field(pattern="^([0-9a-f]{2})+$")
    """In hex."""


class Messages(LocalAction[Update]):
    name = "team.tell"
    summary = "Keep another hub's view of the team up to date"
    provider = "team"
    in_person = True
    arguments = Update

    def __init__(self, executor: Executor, book: AddressBook, post: Post) -> None:
        self._executor = executor
        self._book = book
        self._post = post
        self.listeners: dict[Kind, Listener] = {}
        """One may raise `ValueError` before it has changed anything, to drop the message."""
        post.receive(Content.ROSTER, self._hear)

    def send(self, key: str, kind: Kind, items: Sequence[object], cause: int) -> Step | None:
        """Nothing goes to a member whom the owner no longer trusts."""
        if not self._book.still_trusted([key]):
            return None
        args = {"key": key, "kind": kind, "body": encode(kind, items).hex()}
        proposal = self._executor.catalogue.consider(OWNER, self.name, args)
        return self._executor.enter(new_id(), proposal, [cause])

    def withdraw(self, step_id: str) -> None:
        self._post.cancel(step_id)

    def bind(self, args: Update) -> Binding[Update]:
        return Binding(args, [args.key], needs_owner="only the owner speaks for the team")

    def describe(self, args: Update) -> str:
        return _SUMMARIES.get(args.kind, "Write to {}").format(self._book.contacts.label(args.key))

    def perform(self, permit: Permit, args: Update) -> Outcome:
        to = self._book.addressee(self._book.contacts.label(args.key), [args.key])
        self._post.send(to.parcel(permit, Content.ROSTER, bytes.fromhex(args.body), MAX_TTL_S))
        return SEALED

    def _hear(self, fact: facts.Received, event: Event) -> None:
        with suppress(ValueError, cbor2.CBORDecodeError):
            match cbor2.loads(fact.data, max_depth=4):
                case [int(kind), *items]:
                    self.listeners[Kind(kind)](fact.sender, items, event.seq)
