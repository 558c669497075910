"""A call for help in a guest's name: this hub calls its team, and tells them who acknowledged."""

from collections.abc import Sequence

from ....mesh import Distress, DistressKind
from ....mesh.distress import text_room
from ....providers.contract.actions import (
    Arguments,
    Binding,
    Labels,
    LocalAction,
    Outcome,
    Permit,
    State,
)
from ....providers.contract.errors import Refusal
from ...core import Core
from ...kernel.authority.reserved import SOS
from ...kernel.record import Event
from ...kernel.words.texts import shortened
from ...mail.channel import Envelope
from ...mail.groups import MAX_MEMBERS
from ...mail.inbox import Letter
from ...mail.outbox import PROVIDER
from ...mail.post import SEALED
from ...mail.service import Mail
from ...people.guests.radios import principal_of
from ...people.service import People
from .call_post import CallPost
from .calls import Call, Calls, in_words

_TEAM = "the team"
_ALONE = "it stands at this hub alone"


class Sos(Arguments):
    text: str = ""
    cancel: bool = False
    """Stands down the guest's open calls instead."""
    to: str = ""
    """Set by `bind`, for the outbox to show."""


class GuestCalls(LocalAction[Sos]):
    name = SOS
    summary = "Call the team for help in a guest's name. It reaches no emergency service"
    provider = PROVIDER
    in_person = True
    arguments = Sos

    def __init__(self, core: Core, calls: Calls, call_post: CallPost) -> None:
        self._own_name, self._guests = core.config.name, core[People].guests
        self._book, self._inbox = core[Mail].book, core[Mail].inbox
        self._calls, self._call_post = calls, call_post
        calls.on_signal.append(self._tell_caller)

    def is_trusted(self, principal: str) -> bool:
        """An enrolled guest, or the owner on their own radio. Others' calls stay at this hub."""
        owners = self._guests.pins.owners
        is_owner = owners is not None and principal == principal_of(owners.key)
        return is_owner or self._guests.roster.is_enrolled(principal)

    def open_calls(self, guest: str) -> list[Call]:
        return [call for call in self._calls.of_guest(guest) if not call.stood_down]

    def standing(self, guest: str) -> str:
        """Where their call is open, at any hub, and who has seen it. Empty if they have none."""
        if not (calls := self._calls.live_for(guest)):
            return ""
        seen_by = " and ".join(map(self._name, calls[-1].acknowledged_by)) or "nobody yet"
        return f"Your call is open at {self._name(calls[-1].caller)}, seen by {seen_by}."

    def is_sent_on(self, guest: str) -> bool:
        """Whether their latest call is on its way to other hubs."""
        return bool(self._calls.of_guest(guest)[-1].called)

    def bind(self, args: Sos) -> Binding[Sos]:
        return Binding(args.model_copy(update={"to": _TEAM}), self._team())

    def describe(self, args: Sos) -> str:
        kind = DistressKind.STAND_DOWN if args.cancel else DistressKind.CALL
        return f"Send {_TEAM}, for a guest: {in_words(Distress(kind=kind, incident=0))} {args.text}"

    def perform(self, permit: Permit, args: Sos) -> Outcome:
        if (radio := self._guests.roster.radio(permit.principal)) is None:
            raise Refusal("not_a_guest", "this is for guests; use `waypost emergency call`")
        if args.cancel:
            return self._stand_down(permit)
        title, fix = self._title(permit.principal), self._guests.radios.position(radio.number)
        words = f"{title}: {args.text}" if args.text else title
        text, incident = shortened(words, text_room(fix)), self._calls.new_incident()
        distress = Distress(kind=DistressKind.CALL, incident=incident, text=text, position=fix)
        team = self._team() if self.is_trusted(permit.principal) else []
        outcome = self._signal(permit, distress, team)
        if text == words:
            return outcome
        whole = f"The whole call for help from {words}"
        self._file(permit, "mail", whole)
        if outcome is not SEALED:
            return outcome
        return self._call_post.signals.seal_whole_text(permit, team, whole)

    def _stand_down(self, permit: Permit) -> Outcome:
        outcome = Outcome(State.COMMITTED, _ALONE)
        text = shortened(f"by {self._title(permit.principal)}", text_room(None))
        for call in self.open_calls(permit.principal):
            incident = call.distress.incident
            end = Distress(kind=DistressKind.STAND_DOWN, incident=incident, text=text)
            if outcome is SEALED:
                self._signal(permit, end, call.called, suffix=str(incident))
            else:
                outcome = self._signal(permit, end, call.called)
        return outcome

    def _team(self) -> list[str]:
        contacts = [contact.key for contact in self._book.contacts.trusted()]
        return list(self._guests.hubs.keys() or contacts[:MAX_MEMBERS])

    def _name(self, hub: str) -> str:
        return self._own_name if hub == self._calls.own_key else self._book.contacts.label(hub)

    def _title(self, principal: str) -> str:
        roster = self._guests.roster
        is_owner = self.is_trusted(principal) and not roster.is_enrolled(principal)
        return f"{self._own_name} (own radio)" if is_owner else roster.title(principal)

    def _signal(
        self, permit: Permit, distress: Distress, to: Sequence[str], suffix: str = ""
    ) -> Outcome:
        """A signal that cannot be sent still counts at this hub."""
        sent_as = f"{permit.step_id} {suffix}".strip()
        try:
            envelope = Envelope(to, bytes(distress), is_urgent=True)
            outcome = self._call_post.signals.seal(permit, envelope, suffix)
        except Refusal as refusal:
            outcome = Outcome(State.COMMITTED, f"{_ALONE}: {refusal}" if to else _ALONE)
            to = []
        letter_id, own = self._file(permit, "emergency", in_words(distress)), self._calls.own_key
        self._calls.note(letter_id, distress, own, permit.event, to, sent_as, permit.principal)
        return outcome

    def _file(self, permit: Permit, kind: str, text: str) -> str:
        guest = permit.principal
        letter = Letter(kind, text, author=self._title(guest), verified=self.is_trusted(guest))
        return self._inbox.add(letter, permit.event, Labels(frozenset([guest])))

    def _tell_caller(self, distress: Distress, caller: str, by: str, event: Event) -> None:
        if (
            caller != self._calls.own_key
            or event.data["guest"]
            or distress.kind is DistressKind.CALL
        ):
            return
        if (call := self._calls.own_call(distress.incident)) and call.guest:
            verb = "has seen" if distress.kind is DistressKind.ACKNOWLEDGE else "has stood down"
            note = f': "{distress.text}"' if distress.text else ""
            who = "your team" if self.is_trusted(call.guest) else "a private hub"
            if call.stood_down and self.open_calls(call.guest):
                note += ", but another of yours stands"
            words = f"{self._name(by)} {verb} your call{note}. This is {who}, not a rescue service."
            self._guests.post.tell(call.guest, words, event.seq, is_urgent=True)
