"""Calling for help, acknowledging a call, and standing down."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Annotated, TypeVar

from pydantic import ConfigDict, Field
from pydantic.json_schema import SkipJsonSchema

from ...mesh import Content, Distress, DistressKind, Policy, Position
from ...mesh.distress import MAX_DISTRESS_TEXT_BYTES
from ...providers.contract.actions import Arguments, Binding, LocalAction, Outcome, Permit, State
from ...providers.contract.errors import Refusal
from ..mail.address_book import AddressBook, Addressee
from ..mail.groups import MAX_MEMBERS
from ..mail.outbox import PROVIDER
from ..mail.post import SEALED, Post
from ..words.texts import check_text
from .calls import Call, Calls, in_words

EVERYONE = "all contacts"

Whereabouts = Callable[[], tuple[Position | None, int | None]]
"""The node's last known position and its battery's charge in percent."""

A = TypeVar("A", bound=Arguments)
Degrees = tuple[Annotated[float, Field(ge=-90, le=90)], Annotated[float, Field(ge=-180, le=180)]]


class Plea(Arguments):
    text: str
    to: str = ""
    """A contact or group; all contacts if empty."""
    test: bool = False
    position: SkipJsonSchema[Degrees | None] = None

    # An app or a model must say whom it calls, so that a review can show it.
    model_config = ConfigDict(json_schema_extra={"required": ["text", "to"]})


class Reply(Arguments):
    id: str
    note: str = ""
    to: SkipJsonSchema[str] = ""
    """Filled in from the call."""


class _Signalling(LocalAction[A]):
    provider = PROVIDER

    def __init__(self, calls: Calls, book: AddressBook, post: Post) -> None:
        self._calls = calls
        self._book = book
        self._post = post

    def _send(self, permit: Permit, distress: Distress, caller: str, to: Addressee) -> Outcome:
        if to.keys:
            self._post.send(to.parcel(permit, Content.DISTRESS, bytes(distress), urgent=True))
        self._calls.note(
            permit.step_id, distress, caller, self._calls.own_key, permit.event, to.keys
        )
        return SEALED if to.keys else Outcome(State.COMMITTED, "the guest is told when next heard")


class CallForHelp(_Signalling[Plea]):
    name = "emergency.call"
    summary = "Call your contacts for help. It reaches no emergency service"
    arguments = Plea

    def __init__(
        self, calls: Calls, book: AddressBook, post: Post, whereabouts: Whereabouts
    ) -> None:
        super().__init__(calls, book, post)
        self._whereabouts = whereabouts

    def bind(self, args: Plea) -> Binding[Plea]:
        check_text(args.text, MAX_DISTRESS_TEXT_BYTES)
        to = self._addressee(args.to)
        return Binding(args.model_copy(update={"to": to.label}), to.keys)

    def describe(self, args: Plea) -> str:
        distress = Distress(kind=DistressKind.CALL, incident=0, text=args.text, test=args.test)
        return f"Send {args.to}: {in_words(distress)}"

    def perform(self, permit: Permit, args: Plea) -> Outcome:
        known_fix, battery = self._whereabouts()
        fix = Position(*args.position) if args.position else known_fix
        distress = Distress(
            kind=DistressKind.CALL,
            incident=self._calls.new_incident(),
            text=args.text,
            position=fix,
            battery_percent=battery,
            test=args.test,
        )
        return self._send(permit, distress, self._calls.own_key, self._addressee(args.to))

    def _addressee(self, name: str) -> Addressee:
        if name and name != EVERYONE:
            return self._book.resolve(name)
        keys = [contact.key for contact in self._book.contacts.trusted()]
        if len(keys) > MAX_MEMBERS:
            raise Refusal("too_many", f"you have over {MAX_MEMBERS} contacts; name a group: --to")
        return self._book.addressee(EVERYONE, keys)


class _Replying(_Signalling[Reply]):
    arguments = Reply
    kind: DistressKind

    def bind(self, args: Reply) -> Binding[Reply]:
        if args.note:
            check_text(args.note, MAX_DISTRESS_TEXT_BYTES)
        call = self._calls.get(args.id)
        to = self._addressee(call)
        return Binding(Reply(id=call.id, note=args.note, to=to.label), to.keys)

    def describe(self, args: Reply) -> str:
        return f"Send {args.to}: {in_words(Distress(kind=self.kind, incident=0, text=args.note))}"

    def perform(self, permit: Permit, args: Reply) -> Outcome:
        call = self._calls.get(args.id)
        distress = Distress(
            kind=self.kind, incident=call.distress.incident, text=args.note, test=call.distress.test
        )
        return self._send(permit, distress, call.caller, self._addressee(call))

    def _addressee(self, call: Call) -> Addressee:
        keys = self._recipients(call)
        if call.guest and not keys:
            return Addressee(self._book.guests.label(call.guest), (), Policy.DIRECT_ONLY)
        return self._book.addressee(", ".join(map(self._book.contacts.label, keys)), keys)

    @abstractmethod
    def _recipients(self, call: Call) -> Sequence[str]: ...


class Acknowledge(_Replying):
    name = "emergency.acknowledge"
    summary = "Tell a caller that a person has seen their call for help"
    kind = DistressKind.ACKNOWLEDGE

    def _recipients(self, call: Call) -> Sequence[str]:
        if call.guest:
            return []
        if call.caller == self._calls.own_key:
            raise Refusal(
                "own_call", f"that is your call; to end it: emergency stand-down {call.id}"
            )
        return [call.caller]


class StandDown(_Replying):
    name = "emergency.stand_down"
    summary = "Tell those whom you called that no help is needed any more"
    kind = DistressKind.STAND_DOWN

    def perform(self, permit: Permit, args: Reply) -> Outcome:
        outcome = super().perform(permit, args)
        self._post.cancel(args.id)
        return outcome

    def _recipients(self, call: Call) -> Sequence[str]:
        if call.caller != self._calls.own_key:
            raise Refusal("not_own_call", "only the caller can stand down; write to them instead")
        if call.stood_down:
            raise Refusal("too_late", f"{call.id} is already stood down")
        return call.called
