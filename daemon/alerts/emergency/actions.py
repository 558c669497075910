"""Calling for help, acknowledging a call, and standing down."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Annotated, TypeVar

from pydantic import ConfigDict, Field
from pydantic.json_schema import SkipJsonSchema

from ....mesh import Distress, DistressKind, Position
from ....mesh.distress import MAX_DISTRESS_TEXT_BYTES, text_room
from ....providers.contract.actions import Arguments, Binding, LocalAction, Outcome, Permit, State
from ....providers.contract.errors import Refusal
from ...core import Core
from ...kernel.words.texts import check_text
from ...mail.address_book import Addressee
from ...mail.channel import Envelope
from ...mail.groups import MAX_MEMBERS
from ...mail.outbox import PROVIDER
from ...mail.post import SEALED
from ...mail.service import Mail
from ...sensors.service import Sensing
from .call_post import CallPost
from .calls import Call, Calls, in_words
from .news import Answer

EVERYONE = "all contacts"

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


class Ending(Reply):
    here_only: SkipJsonSchema[bool] = False
    """Clears another node's call from this one, and tells nobody."""


R = TypeVar("R", bound=Reply)


class _Signalling(LocalAction[A]):
    provider = PROVIDER

    def __init__(self, core: Core, calls: Calls, call_post: CallPost) -> None:
        self._book, self._sensing = core[Mail].book, core[Sensing]
        self._calls, self._call_post = calls, call_post

    def _send(self, permit: Permit, keys: Sequence[str], body: Distress | Answer) -> None:
        channel = self._call_post.signals if isinstance(body, Distress) else self._call_post.news
        channel.seal(permit, Envelope(keys, bytes(body), is_urgent=True))

    def _note(self, permit: Permit, distress: Distress, caller: str, keys: Sequence[str]) -> None:
        self._calls.note(permit.step_id, distress, caller, permit.event, keys, permit.step_id)


class CallForHelp(_Signalling[Plea]):
    name = "emergency.call"
    summary = "Call your contacts for help. It reaches no emergency service"
    arguments = Plea

    def bind(self, args: Plea) -> Binding[Plea]:
        check_text(args.text, MAX_DISTRESS_TEXT_BYTES)
        to = self._addressee(args.to)
        return Binding(args.model_copy(update={"to": to.label}), to.keys)

    def describe(self, args: Plea) -> str:
        distress = Distress(kind=DistressKind.CALL, incident=0, text=args.text, test=args.test)
        return f"Send {args.to}: {in_words(distress)}"

    def perform(self, permit: Permit, args: Plea) -> Outcome:
        fix = Position(*args.position) if args.position else self._sensing.sensors.position()
        percent = self._sensing.energy.battery().percent
        distress = Distress(
            kind=DistressKind.CALL,
            incident=self._calls.new_incident(),
            text=args.text,
            position=fix,
            battery_percent=None if percent is None else round(percent),
            test=args.test,
        )
        to = self._addressee(args.to)
        self._send(permit, to.keys, distress)
        self._note(permit, distress, self._calls.own_key, to.keys)
        if len(args.text.encode()) > text_room(fix):
            text = f"The whole call for help: {args.text}"
            return self._call_post.signals.seal_whole_text(permit, to.keys, text)
        return SEALED

    def _addressee(self, name: str) -> Addressee:
        if name and name != EVERYONE:
            return self._book.resolve(name)
        keys = [contact.key for contact in self._book.contacts.trusted()]
        if len(keys) > MAX_MEMBERS:
            raise Refusal("too_many", f"you have over {MAX_MEMBERS} contacts; name a group: --to")
        return self._book.addressee(EVERYONE, keys)


class _Replying(_Signalling[R]):
    kind: DistressKind

    def bind(self, args: R) -> Binding[R]:
        if args.note:
            check_text(args.note, MAX_DISTRESS_TEXT_BYTES)
        call = self._calls.get(args.id)
        keys = self._recipients(call, args)
        nobody_else = self._book.guests.label(call.guest) if call.guest else "nobody"
        to = ", ".join(map(self._book.contacts.label, keys)) or nobody_else
        return Binding(args.model_copy(update={"id": call.id, "to": to}), keys)

    def describe(self, args: R) -> str:
        return f"Send {args.to}: {in_words(Distress(kind=self.kind, incident=0, text=args.note))}"

    def perform(self, permit: Permit, args: R) -> Outcome:
        call = self._calls.get(args.id)
        answer = Distress(
            kind=self.kind, incident=call.distress.incident, text=args.note, test=call.distress.test
        )
        if keys := self._recipients(call, args):
            self._tell(permit, call, answer, keys)
        self._note(permit, answer, call.caller, keys)
        if keys:
            return SEALED
        reason = "the guest is told when next heard" if call.guest else "noted on this node alone"
        return Outcome(State.COMMITTED, reason)

    def _everyone(self, call: Call) -> list[str]:
        """Of the caller and those called, all to whom we can still write."""
        caller = [contact.key for contact in self._book.still_trusted([call.caller])]
        return caller + self._call_post.others(call)

    @abstractmethod
    def _recipients(self, call: Call, args: R) -> Sequence[str]: ...

    @abstractmethod
    def _tell(self, permit: Permit, call: Call, answer: Distress, keys: Sequence[str]) -> None: ...


class Acknowledge(_Replying[Reply]):
    name = "emergency.acknowledge"
    summary = "Tell a caller that a person has seen their call for help"
    arguments = Reply
    kind = DistressKind.ACKNOWLEDGE

    def _recipients(self, call: Call, args: Reply) -> Sequence[str]:
        if call.person == self._calls.own_key:
            raise Refusal(
                "own_call", f"that is your call; to end it: emergency stand-down {call.id}"
            )
        return self._everyone(call)

    def _tell(self, permit: Permit, call: Call, answer: Distress, keys: Sequence[str]) -> None:
        if call.caller in keys:
            self._send(permit, [call.caller], answer)
            self._call_post.tell_others(permit.step_id, call, answer, permit.event)
        else:
            self._send(permit, keys, Answer(call.caller, answer))


class StandDown(_Replying[Ending]):
    name = "emergency.stand_down"
    summary = "Tell those whom you called that no help is needed any more"
    arguments = Ending
    kind = DistressKind.STAND_DOWN

    def perform(self, permit: Permit, args: Ending) -> Outcome:
        outcome = super().perform(permit, args)
        self._call_post.signals.withdraw(args.id)
        return outcome

    def _recipients(self, call: Call, args: Ending) -> Sequence[str]:
        if call.end:
            raise Refusal("too_late", f"{call.id} is already stood down")
        if call.caller == self._calls.own_key and args.here_only:
            raise Refusal("own_call", "this node made that call, so those it called must be told")
        if args.here_only:
            return []
        if call.caller == self._calls.own_key or call.is_for_guest:
            return self._everyone(call)
        if self._book.still_trusted([call.caller]):
            raise Refusal(
                "not_own_call",
                "only the caller can stand down; write to them, or clear it with --here-only",
            )
        return []

    def _tell(self, permit: Permit, call: Call, answer: Distress, keys: Sequence[str]) -> None:
        is_own = call.caller == self._calls.own_key
        self._send(permit, keys, answer if is_own else Answer(call.caller, answer))
