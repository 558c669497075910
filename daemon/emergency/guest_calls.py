"""A guest's `sos`: this hub calls its team in their name, and tells them who acknowledged."""

from dataclasses import replace

from ...mesh import Content, Distress, DistressKind
from ...mesh.distress import MAX_DISTRESS_TEXT_BYTES
from ...providers.contract.actions import (
    Arguments,
    Binding,
    Labels,
    LocalAction,
    Outcome,
    Permit,
    State,
)
from ...providers.contract.errors import Refusal
from ..executor import Executor
from ..guests.commands import Command, Reply, Urgent, Visit
from ..guests.radios import Radios
from ..guests.rights import SOS
from ..guests.service import Guests
from ..mail.address_book import AddressBook
from ..mail.groups import MAX_MEMBERS
from ..mail.inbox import Inbox, Letter
from ..mail.outbox import PROVIDER
from ..mail.post import SEALED, Post
from ..record import Event
from ..words.durations import format_duration
from ..words.texts import shortened
from .calls import Call, Calls, in_words

_NO_SERVICE = "No rescue service has been called."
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
        executor: Executor,
        calls: Calls,
        book: AddressBook,
        post: Post,
        inbox: Inbox,
        guests: Guests,
        radios: Radios,
    ) -> None:
        self._own_name = own_name
        self._executor = executor
        self._calls = calls
        self._book = book
        self._post = post
        self._inbox = inbox
        self._guests = guests
        self._radios = radios
        self.commands = [
            Command("sos", self._call, "TEXT", lambda visit: visit.is_enrolled, is_urgent=True),
            Command("sos cancel", self._cancel, listed=lambda visit: False, is_urgent=True),
        ]
        calls.on_signal.append(self._tell_caller)

    def bind(self, args: Sos) -> Binding[Sos]:
        return Binding(args.model_copy(update={"to": _TEAM}), self._called())

    def describe(self, args: Sos) -> str:
        kind = DistressKind.STAND_DOWN if args.cancel else DistressKind.CALL
        return f"Send {_TEAM}, for a guest: {in_words(Distress(kind=kind, incident=0))} {args.text}"

    def perform(self, permit: Permit, args: Sos) -> Outcome:
        if (guest := self._guests.roster.get(permit.principal)) is None:
            raise Refusal("not_a_guest", "this is for guests; use `waypost emergency call`")
        title = self._guests.roster.title(guest.principal)
        words = f"{title}: {args.text}" if args.text else title
        text = shortened(words, MAX_DISTRESS_TEXT_BYTES)
        if args.cancel:
            bodies = [
                Distress(
                    kind=DistressKind.STAND_DOWN,
                    incident=call.distress.incident,
                    text=f"by {title}",
                )
                for call in self._open_calls(guest.principal)
            ]
        else:
            fix = self._radios.position(self._radios.current(guest.radio).number)
            incident = self._calls.new_incident()
            bodies = [Distress(kind=DistressKind.CALL, incident=incident, text=text, position=fix)]
        for index, distress in enumerate(bodies):
            self._signal(permit, distress, title, is_first=not index)
        if text != words:
            self._send_in_full(permit, title, words)
        return (
            SEALED if self._called() else Outcome(State.COMMITTED, "there is no other hub to call")
        )

    def _called(self) -> list[str]:
        contacts = [contact.key for contact in self._book.contacts.trusted()]
        return list(self._guests.hubs.keys() or contacts[:MAX_MEMBERS])

    def _signal(self, permit: Permit, distress: Distress, title: str, is_first: bool) -> None:
        if called := self._called():
            parcel = self._book.addressee(_TEAM, called).parcel(
                permit, Content.DISTRESS, bytes(distress), urgent=True
            )
            self._post.send(
                parcel if is_first else replace(parcel, id=f"{parcel.id} {distress.incident}")
            )
        letter_id = self._file(permit, Letter("emergency", in_words(distress), author=title))
        own = self._calls.own_key
        self._calls.note(
            letter_id, distress, own, own, permit.event, called, guest=permit.principal
        )

    def _send_in_full(self, permit: Permit, title: str, words: str) -> None:
        """A call must fit one frame, and a guest can write more than that."""
        text = f"The whole call for help from {words}"
        self._file(permit, Letter("mail", text, author=title))
        if called := self._called():
            parcel = self._book.addressee(_TEAM, called).parcel(permit, Content.TEXT, b"")
            self._post.send(replace(parcel, id=f"{parcel.id} in full", text=text))

    def _file(self, permit: Permit, letter: Letter) -> str:
        return self._inbox.add(letter, permit.event, Labels(frozenset([permit.principal])))

    def _open_calls(self, guest: str) -> list[Call]:
        return [call for call in self._calls.of_guest(guest) if not call.stood_down]

    def _call(self, visit: Visit) -> Reply:
        step = visit.is_enrolled and self._executor.submit(visit.actor, SOS, {"text": visit.text})
        if not step or not step.started or step.state is State.FAILED:
            self._guests.desk.file(
                replace(visit, text=f"sos {visit.text}".strip()), visit.is_enrolled
            )
            cause = "The hub is not allowed to" if step else "You are not enrolled, so it cannot"
            words = (
                f"NOT sent on. {cause} call the team. It is in {self._own_name}'s inbox, "
                f"which may go unread. {_NO_SERVICE}"
            )
            return Urgent(words) if visit.is_enrolled else words
        fix = self._radios.position(visit.radio.number)
        where = (
            f"Position {format_duration(fix.age_s)} old."
            if fix
            else "No position: send sos with where you are."
        )
        passing = " and is passing it to the team" * bool(self._called())
        may_mean_cancel = visit.text.casefold().startswith("cancel")
        undo = " To stand down, send only: sos cancel" * may_mean_cancel
        return Urgent(
            f"The hub has your call{passing}. Nobody has seen it yet; you will hear who does. "
            f"{where} {_NO_SERVICE}{undo}"
        )

    def _cancel(self, visit: Visit) -> Reply:
        if not self._open_calls(visit.actor.principal):
            return "You have no open call at this hub."
        step = self._executor.submit(visit.actor, SOS, {"cancel": True})
        if not step.started:
            return "Your call still stands. Write to the team: mail NAME TEXT"
        return Urgent("Your call is stood down, and the team is being told.")

    def _tell_caller(self, distress: Distress, caller: str, by: str, event: Event) -> None:
        if (
            caller != self._calls.own_key
            or event.data["guest"]
            or distress.kind is DistressKind.CALL
        ):
            return
        if (call := self._calls.own_call(distress.incident)) and call.guest:
            name = self._own_name if by == caller else self._book.contacts.label(by)
            verb = "has seen" if distress.kind is DistressKind.ACKNOWLEDGE else "has stood down"
            note = f': "{distress.text}"' if distress.text else ""
            words = f"{name} {verb} your call{note}. This is your team, not a rescue service."
            self._guests.post.tell(call.guest, words, event.seq, is_urgent=True)
