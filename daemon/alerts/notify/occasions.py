"""What is worth an alert, read from the feed, so that nothing else need know about alerts."""

from collections.abc import Sequence

from ....mesh import DistressKind
from ...core import Core
from ...kernel.authority import Switch
from ...kernel.record import Event
from ...mail.contacts import GUEST
from ...mail.inbox import NewLetter
from ...mail.service import Mail
from ..emergency.calls import Call, Calls
from .alerts import Alert, Alerts, Rank

# An owner who is at the terminal decides a held step within this time, and needs no alert.
HELD_GRACE_S = 60.0
ABOUT_REVIEW = "review"
ABOUT_STEP = "step:"
_HEADINGS = {"reminder": "Reminder: ", "team": ""}


class Occasions:
    """Raises alerts for letters, held steps and new teammates, and says when each is over."""

    def __init__(self, core: Core, alerts: Alerts, calls: Calls) -> None:
        self._executor, self._book = core.executor, core[Mail].book
        self._alerts, self._calls = alerts, calls
        self._feed = core[Mail].feed.follow("step.proposed", "team.admitted", "emergency.signal")
        self._can_show = False

    def advance(self, can_show: bool) -> bool:
        """Call it late in every turn, so that an event and its alert are committed together.

        With no way to show alerts, only pleas are raised, to wait for one. Returns whether the
        record has grown since the last call.
        """
        self._can_show, arrivals = can_show, self._feed.take()
        for new in arrivals.letters:
            if new.letter.kind in _HEADINGS:
                self._mention(_HEADINGS[new.letter.kind] + new.letter.text, new.event)
            elif new.letter.kind == "emergency":
                self._read_emergency(new, arrivals.events)
        for event in arrivals.events:
            if event.kind == "team.admitted":  # The code may have leaked, so each use is told.
                name = self._book.contacts.label(event.data["to"])
                self._mention(f"{name} joined the team by your code.", event)
            elif event.kind == "step.proposed" and event.data["held_until"] is not None:
                self._read_held_step(event)
        return arrivals.has_record_grown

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

    def _read_emergency(self, new: NewLetter, events: Sequence[Event]) -> None:
        """The signal that a letter tells of has the same cause, and follows it in the turn."""
        letter, labels, added = new
        signals = (e for e in events if e.kind == "emergency.signal" and e.seq > added.seq)
        signal = next((each for each in signals if each.causes == added.causes), None)
        text = letter.text
        if letter.sender:
            text = f"{self._book.contacts.label(letter.sender)}: {text}"
        rank = Rank.CALL if letter.verified else Rank.STRANGERS_CALL
        if signal is None:  # It is doubtful or could not be read, so it may be a call.
            guest = next((each for each in labels.authors if each.startswith(GUEST)), "")
            doubt = f"{letter.author} MAY NEED HELP: " if letter.author else ""
            self._alerts.add(doubt + text, rank, added.seq, about=guest)
        elif signal.data["kind"] != DistressKind.CALL:
            self._mention(text, added)
        elif all(each.about != signal.stream for each in self._alerts.open()):
            self._alerts.add(text, rank, added.seq, about=signal.stream)

    def _read_held_step(self, event: Event) -> None:
        step = self._executor.steps.get(event.stream)
        text = (
            f"Held for you (waypost approve {step.id}), asked by "
            f"{self._book.actor_label(step.actor)}: {self._executor.describe(step)}"
        )
        self._mention(text, event, ABOUT_STEP + step.id, after_s=HELD_GRACE_S)

    def _mention(self, text: str, cause: Event, about: str = "", after_s: float = 0.0) -> None:
        if self._can_show:
            self._alerts.add(text, Rank.ORDINARY, cause.seq, about, after_s=after_s)
