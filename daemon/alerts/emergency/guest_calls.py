"""A call for help in a guest's name: this hub calls its team, and tells them who acknowledged."""

from contextlib import suppress
from dataclasses import replace

from ....mesh import Content, Distress, DistressKind, Outgoing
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
from ...kernel.authority.reserved import SOS
from ...kernel.record import Event
from ...kernel.words.texts import shortened
from ...mail.address_book import AddressBook
from ...mail.groups import MAX_MEMBERS
from ...mail.inbox import Inbox, Letter
from ...mail.outbox import PROVIDER
from ...mail.post import SEALED, Post
from ...people.guests.guests import Guests
from ...people.guests.radios import principal_of
from .calls import Call, Calls, in_words

_TEAM = "the team"


class Sos(Arguments):
    text: str = ""
    cancel: bool = False
    """Stands down the guest's open calls instead."""
    to: str = ""
    """Filled in."""


class GuestCalls(LocalAction[Sos]):
    name = SOS
    summary = "Call the team for help in a guest's name. It reaches no emergency service"
    provider = PROVIDER
    in_person = True
    arguments = Sos

    def __init__(
        self,
        own_name: str,
        calls: Calls,
        book: AddressBook,
        post: Post,
        inbox: Inbox,
        guests: Guests,
    ) -> None:
        self._own_name = own_name
        self._calls = calls
        self._book = book
        self._post = post
        self._inbox = inbox
        self._guests = guests
        self._radios = guests.radios
        calls.on_signal.append(self._tell_caller)

    def is_trusted(self, principal: str) -> bool:
        """An enrolled guest, or the owner on their own radio. Others' calls stay at this hub."""
        owners = self._guests.pins.owners
        is_owner = owners is not None and principal == principal_of(owners.key)
        return is_owner or self._guests.roster.is_enrolled(principal)

    def open_calls(self, guest: str) -> list[Call]:
        return [call for call in self._calls.of_guest(guest) if not call.stood_down]

    def standing(self, guest: str) -> str:
        """Any hub can say, since the one that took the call may be down. Empty if there is none."""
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
        title, fix = self._title(permit.principal), self._radios.position(radio.number)
        words = f"{title}: {args.text}" if args.text else title
        text, incident = shortened(words, text_room(fix)), self._calls.new_incident()
        distress = Distress(kind=DistressKind.CALL, incident=incident, text=text, position=fix)
        team = self._team() if self.is_trusted(permit.principal) else []
        called = self._signal(permit, distress, team, permit.step_id)
        if text != words:
            self._send_in_full(permit, called, words)
        return _outcome(called)

    def _stand_down(self, permit: Permit) -> Outcome:
        told: list[str] = []
        for call in self.open_calls(permit.principal):
            incident, by = call.distress.incident, f"by {self._title(permit.principal)}"
            text = shortened(by, text_room(None))
            distress = Distress(kind=DistressKind.STAND_DOWN, incident=incident, text=text)
            parcel_id = f"{permit.step_id} {incident}" if told else permit.step_id
            told += self._signal(permit, distress, list(call.called), parcel_id)
        return _outcome(told)

    def _team(self) -> list[str]:
        contacts = [contact.key for contact in self._book.contacts.trusted()]
        return list(self._guests.hubs.keys() or contacts[:MAX_MEMBERS])

    def _name(self, hub: str) -> str:
        return self._own_name if hub == self._calls.own_key else self._book.contacts.label(hub)

    def _title(self, principal: str) -> str:
        roster = self._guests.roster
        is_owner = self.is_trusted(principal) and not roster.is_enrolled(principal)
        return f"{self._own_name} (own radio)" if is_owner else roster.title(principal)

    def _signal(self, permit: Permit, distress: Distress, to: list[str], id: str) -> list[str]:
        """Returns those whom it was sent to. If it cannot be sent, it still stands at this hub."""
        called: list[str] = []
        with suppress(Refusal):
            self._post.send(replace(self._parcel(permit, to, Content.DISTRESS, distress), id=id))
            called = to
        letter_id = self._file(permit, "emergency", in_words(distress))
        own, guest = self._calls.own_key, permit.principal
        self._calls.note(letter_id, distress, own, own, permit.event, called, guest, parcel=id)
        return called

    def _send_in_full(self, permit: Permit, called: list[str], words: str) -> None:
        """A call must fit one frame, and a guest can write more than that."""
        text = f"The whole call for help from {words}"
        self._file(permit, "mail", text)
        with suppress(Refusal):
            parcel = self._parcel(permit, called, Content.TEXT, None)
            self._post.send(replace(parcel, id=f"{parcel.id} in full", text=text))

    def _parcel(
        self, permit: Permit, to: list[str], content: Content, distress: Distress | None
    ) -> Outgoing:
        """Raises `Refusal` if there is nobody to send it to."""
        data = bytes(distress) if distress else b""
        return self._book.addressee(_TEAM, to).parcel(permit, content, data, urgent=bool(data))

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


def _outcome(called: list[str]) -> Outcome:
    return SEALED if called else Outcome(State.COMMITTED, "it stands at this hub alone")
