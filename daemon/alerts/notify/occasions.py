"""What is worth an alert, read from the record, so that nothing else need know about alerts."""

import cbor2

from ....mesh import DistressKind
from ....providers.contract.actions import Labels
from ...kernel.authority import Switch
from ...kernel.executor import Executor
from ...kernel.record import Event, Record
from ...mail.address_book import AddressBook
from ...mail.contacts import GUEST
from ..emergency.calls import Call, Calls
from .alerts import Alert, Alerts, Rank

# An owner who is at the terminal decides a held step within this time, and needs no alert.
HELD_GRACE_S = 60.0
ABOUT_REVIEW = "review"
ABOUT_STEP = "step:"
_HEADINGS = {"reminder": "Reminder: ", "team": ""}


class Occasions:
    def __init__(
        self, record: Record, alerts: Alerts, executor: Executor, book: AddressBook, calls: Calls
    ) -> None:
        self._record = record
        self._alerts = alerts
        self._executor = executor
        self._book = book
        self._calls = calls
        self._read_to = record.length
        self._can_show = False
        self._readers = {
            "inbox.added": self._read_letter,
            "step.proposed": self._read_step,
            "team.admitted": self._read_admission,
        }

    def advance(self, can_show: bool) -> bool:
        """Call it late in every turn, so that an event and its alert are committed together.

        With no way to show alerts, only pleas are raised, to wait for one. Returns whether the
        record has grown since the last call.
        """
        self._can_show = can_show
        has_grown: bool = self._read_to < self._record.length
        if has_grown:
            marks = ",".join("?" * len(self._readers))
            rows = self._record.rows(
                f"SELECT * FROM events WHERE seq > ? AND kind IN ({marks})",
                self._read_to,
                *self._readers,
            )
            for event in [Event.from_row(row) for row in rows]:
                self._readers[event.kind](event)
        self._read_to = self._record.length
        return has_grown

    def is_over(self, alert: Alert) -> str | None:
        """Why there is no longer anything to tell."""
        if call := self.call_of(alert):
            if self._calls.own_key in call.acknowledged_by:
                return "you acknowledged the call"
            if call.acknowledged_by and alert.rounds:
                return f"{self._book.contacts.label(call.acknowledged_by[0])} acknowledged the call"
            if call.has_lapsed:
                return "the call lapsed"
            return "the caller stood down" if call.stood_down else None
        if alert.about.startswith(GUEST) and alert.rounds:
            calls = self._calls.of_guest(alert.about)
            return "they have called for help" if calls and calls[-1].at > alert.at else None
        if alert.about.startswith(ABOUT_STEP):
            step = self._executor.steps.get(alert.about.removeprefix(ABOUT_STEP))
            return None if step.held else "the step is no longer held"
        if alert.about == ABOUT_REVIEW and Switch.REVIEW not in self._executor.gate.switches.on:
            return "you accepted the recovery"
        return None

    def call_of(self, alert: Alert) -> Call | None:
        return self._calls.get(alert.call_id) if alert.call_id else None

    def caller_of(self, alert: Alert) -> str:
        """A short name. Empty unless it is a plea from an enrolled guest or a contact."""
        if alert.rank is not Rank.CALL:
            return ""
        call = self.call_of(alert)
        if guest := call.guest if call else alert.about:
            return self._book.guests.label(guest)
        return self._book.contacts.label(call.caller) if call else "a contact"

    def _read_letter(self, event: Event) -> None:
        kind = event.data["kind"]
        if kind in _HEADINGS:
            self._mention(_HEADINGS[kind] + self._text_of(event), event)
        elif kind == "emergency":
            self._read_emergency(event)

    def _read_emergency(self, letter: Event) -> None:
        """The signal that a letter tells of has the same cause, and follows it in the turn."""
        rows = self._record.rows(
            "SELECT * FROM events WHERE seq > ? AND kind = 'emergency.signal'", letter.seq
        )
        signal = next((s for s in map(Event.from_row, rows) if s.causes == letter.causes), None)
        text = self._text_of(letter)
        if sender := letter.data["sender"]:
            text = f"{self._book.contacts.label(sender)}: {text}"
        rank = Rank.CALL if letter.data["verified"] else Rank.STRANGERS_CALL
        if signal is None:  # It is doubtful or could not be read, so it may be a call.
            authors = Labels.from_data(cbor2.loads(letter.data["labels"])).authors
            guest = next((each for each in authors if each.startswith(GUEST)), "")
            doubt = f"{author} MAY NEED HELP: " if (author := letter.data["author"]) else ""
            self._alerts.add(doubt + text, rank, letter.seq, about=guest)
        elif signal.data["kind"] != DistressKind.CALL:
            self._mention(text, letter)
        elif all(each.about != signal.stream for each in self._alerts.open()):
            self._alerts.add(text, rank, letter.seq, about=signal.stream)

    def _mention(self, text: str, cause: Event, about: str = "", after_s: float = 0.0) -> None:
        if self._can_show:
            self._alerts.add(text, Rank.ORDINARY, cause.seq, about, after_s=after_s)

    def _text_of(self, letter: Event) -> str:
        return self._record.blob(letter.blobs["text"]).decode()

    def _read_step(self, event: Event) -> None:
        if event.data["held_until"] is not None:
            step = self._executor.steps.get(event.stream)
            text = (
                f"Held for you (waypost approve {step.id}), asked by "
                f"{self._book.actor_label(step.actor)}: {self._executor.describe(step)}"
            )
            self._mention(text, event, ABOUT_STEP + step.id, after_s=HELD_GRACE_S)

    def _read_admission(self, event: Event) -> None:
        """Whoever made a code should learn of each use of it, since it may have leaked."""
        text = f"{self._book.contacts.label(event.data['to'])} joined the team by your code."
        self._mention(text, event)
