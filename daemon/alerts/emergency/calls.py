"""Every call for help that this node made or heard, and how it stands."""

import json
import secrets
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

from ....mesh import Distress, DistressKind, facts
from ....providers.contract.errors import Refusal
from ...core import Core
from ...kernel.authority import DAY_S
from ...kernel.record import Event
from ...kernel.words.durations import format_duration
from ...mail.service import Mail
from ...mail.stored_facts import event_kind
from .signals import CALLED, OF_SAME_INCIDENTS, Signal, short_key

# The notes of the stand-downs that a node sends by itself. People read them too.
WITHDRAWN = "The caller withdrew it."
EXPIRED = "It expired with no receipt. Help may still be needed."

# Counted from a call's latest acknowledgement, or else from the call.
ACKNOWLEDGED_LAPSE_S = 7 * DAY_S
STRANGERS_LAPSE_S = 3 * DAY_S


@dataclass(frozen=True, slots=True)
class Call:
    """One call for help with its answers, as worked out from the stored signals."""

    id: str
    """The id of the step that made it, or of the letter that brought it to this node."""
    caller: str
    called: Sequence[str]
    """The keys of those whom we called, or the short keys that the caller has listed."""
    distress: Distress
    at: float
    """When it was made, which may be long before it arrived."""
    guest: str | None
    """The principal of the guest for whom this node called."""
    person: str
    """Who needs help: a guest's principal, at whichever hub, or else the caller's key."""
    acknowledgements: Sequence[Signal] = ()
    end: Signal | None = None
    has_lapsed: bool = False
    """Nobody ended it, and nothing has been said of it for long. An acknowledgement renews it."""

    @classmethod
    def of(cls, call: Signal, signals: Sequence[Signal], own_key: str) -> Self:
        """From all the signals that have its number, in whichever order they arrived."""
        assert call.distress
        place = [each.id for each in signals].index(call.id)
        earlier, about_it = signals[:place], [*signals[place + 1 :]]
        # Word of a call may overtake it, but not by more than the call's life.
        if call.caller != own_key and all(each.kind != DistressKind.CALL for each in earlier):
            about_it[:0] = [each for each in earlier if each.at >= call.at - DAY_S]
        listing = next((each for each in about_it if each.kind == CALLED), call)
        bare = cls(
            id=call.id,
            caller=call.caller,
            called=listing.called,
            distress=call.distress,
            at=call.at - call.delay_s,
            guest=call.guest,
            person=listing.guest or call.caller,
        )
        answers = [each for each in about_it if each.by == own_key or bare.heeds(each)]
        ends = [each for each in answers if each.by != call.caller]
        ends += [
            each for each in signals if each.by == call.caller and each.sequence > call.sequence
        ]
        return replace(
            bare,
            acknowledgements=_once_each([each for each in answers if each.is_acknowledgement]),
            end=next((each for each in ends if each.kind == DistressKind.STAND_DOWN), None),
        )

    def heeds(self, signal: Signal) -> bool:
        """Those who were called may acknowledge it. They may end it only if it is a guest's,
        since whoever finds a guest is seldom at the hub that heard them."""
        if signal.by == self.caller or signal.alias is not None:
            return True
        was_called = short_key(signal.by) in map(short_key, self.called)
        return was_called and (signal.is_acknowledgement or self.is_for_guest)

    @property
    def is_for_guest(self) -> bool:
        return self.person != self.caller

    @property
    def acknowledged_by(self) -> list[str]:
        return [*dict.fromkeys(each.by for each in self.acknowledgements)]

    @property
    def stood_down(self) -> bool:
        """Whether it has ended, in any way."""
        return self.end is not None or self.has_lapsed

    @property
    def answers(self) -> list[Signal]:
        return [*self.acknowledgements, *filter(None, [self.end])]


def _once_each(acknowledgements: list[Signal]) -> list[Signal]:
    """Drops repeats. A contact's own acknowledgement replaces the caller's report of it."""
    kept: dict[tuple[str, str], Signal] = {}
    for each in acknowledgements:
        same = kept.get((each.by, each.text))
        if same is None or same.alias is not None:
            kept[each.by, each.text] = each
    return [*kept.values()]


_LISTED = 100
_CALLS = f"SELECT rowid FROM emergency_signals AS call WHERE kind = {DistressKind.CALL.value}"
_NOT_ENDED_BY_CALLER = f"""{_CALLS} AND NOT EXISTS (
    SELECT 1 FROM emergency_signals WHERE (caller, incident) = (call.caller, call.incident)
    AND kind = {DistressKind.STAND_DOWN.value} AND by = caller AND sequence > call.sequence)"""


class Calls:
    def __init__(self, core: Core) -> None:
        self._record, self._inbox = core.record, core[Mail].inbox
        self.own_key = core.identity.key
        self.on_signal: list[Callable[[Distress, str, str, Event], None]] = []
        """Each is also told the keys of the caller and of whoever gave this signal."""

    def latest(self) -> list[Call]:
        """The latest, and every older one that has not ended. Oldest first."""
        newest = self._select(f"rowid IN ({_CALLS} ORDER BY rowid DESC LIMIT ?)", _LISTED)
        ids = {call.id for call in newest}
        older = self.live() if len(newest) == _LISTED else []
        return [call for call in older if call.id not in ids] + newest

    def live(self) -> list[Call]:
        calls = self._select(f"rowid IN ({_NOT_ENDED_BY_CALLER})")
        return [call for call in calls if not call.stood_down]

    def count_unanswered(self) -> int:
        return sum(not call.acknowledgements for call in self.live())

    def of_same_incidents(self, ids: Iterable[str]) -> list[str]:
        """The ids of all signals that share an incident with these, and are erased with them."""
        rows = self._record.rows(f"SELECT id {OF_SAME_INCIDENTS}", json.dumps([*ids]))
        return [each for (each,) in rows]

    def get(self, call_id: str) -> Call:
        if call := self.find(call_id.strip().lower()):
            return call
        raise Refusal("unknown_id", f"no call has the id {call_id!r}; see `waypost emergency list`")

    def find(self, call_id: str) -> Call | None:
        return next(iter(self._select("id = ?", call_id)), None)

    def of_guest(self, principal: str) -> list[Call]:
        return self._select("guest = ?", principal)

    def live_for(self, person: str) -> list[Call]:
        """At whichever hub they called."""
        return [call for call in self.live() if call.person == person]

    def own_call(self, incident: int) -> Call | None:
        return self.numbered(self.own_key, incident)

    def numbered(self, caller: str, incident: int, adding: Signal | None = None) -> Call | None:
        """The latest call with that number, as it would stand with one more signal."""
        signals = [*self._signals(caller, incident), *filter(None, [adding])]
        calls = [each for each in signals if each.kind == DistressKind.CALL]
        return self._assemble(calls[-1], signals) if calls else None

    def new_incident(self) -> int:
        """Random, since a count would repeat after a restore, and a new call seem stood down."""
        query = (
            "SELECT incident FROM emergency_signals WHERE caller = ? ORDER BY rowid DESC LIMIT ?"
        )
        used = {incident for (incident,) in self._record.rows(query, self.own_key, 5000)}
        while (incident := secrets.randbits(16)) in used:
            pass
        return incident

    def note(
        self,
        stream: str,
        distress: Distress,
        caller: str,
        cause: int,
        called: Sequence[str],
        sent_as: str,
        guest: str | None = None,
    ) -> None:
        """Records a signal of our own, which went to `called` as the message `sent_as`."""
        signal = Signal(
            id=stream,
            caller=caller,
            incident=distress.incident,
            kind=distress.kind,
            by=self.own_key,
            sequence=cause,
            distress=distress,
            called=called,
            guest=guest,
            sent_as=sent_as,
        )
        self.keep(signal, cause)

    def keep(self, signal: Signal, cause: int, is_news: bool = True) -> None:
        data = {
            "caller": signal.caller,
            "incident": signal.incident,
            "by": signal.by,
            "sequence": signal.sequence,
            "guest": signal.guest,
            "parcel": signal.sent_as,
            "alias": signal.alias,
            "delay_s": signal.delay_s,
            "kind": int(signal.kind),
            "called": " ".join(signal.called),
        }
        by = "owner" if signal.by == self.own_key else f"peer:{signal.by}"
        blobs = {"distress": bytes(signal.distress)} if signal.distress else {}
        event = self._record.append(
            signal.id, "emergency.signal", by, data, causes=[cause], blobs=blobs
        )
        if signal.distress and is_news:
            for watcher in self.on_signal:
                watcher(signal.distress, signal.caller, signal.by, event)

    def _assemble(self, signal: Signal, signals: Sequence[Signal]) -> Call:
        call = Call.of(signal, signals, self.own_key)
        return replace(call, has_lapsed=call.end is None and self._has_lapsed(call))

    def _has_lapsed(self, call: Call) -> bool:
        """A trusted caller whom nobody has answered is never given up."""
        clock = self._record.clock
        last_word_at = max([call.at, *(each.at for each in call.acknowledgements)])
        quiet_s = clock.now() - clock.doubt_s - last_word_at
        if call.acknowledgements and quiet_s > ACKNOWLEDGED_LAPSE_S:
            return True
        is_old = quiet_s > STRANGERS_LAPSE_S
        # Its letter is unverified if its guest was not enrolled at the time of the call.
        return is_old and bool(call.guest) and self._inbox.is_unverified(call.id)

    def _select(self, condition: str, *values: object) -> list[Call]:
        query = f"""SELECT id, caller, incident FROM emergency_signals
            WHERE kind = ? AND {condition} ORDER BY rowid"""
        calls = []
        for call_id, caller, incident in [*self._record.rows(query, DistressKind.CALL, *values)]:
            signals = self._signals(caller, incident)
            call = next(each for each in signals if each.id == call_id)
            calls.append(self._assemble(call, signals))
        return calls

    def _signals(self, caller: str, incident: int) -> list[Signal]:
        query = "SELECT * FROM emergency_signals WHERE (caller, incident) = (?, ?) ORDER BY rowid"
        rows = [*self._record.rows(query, caller, incident)]
        return [self._readdressed(Signal.read(row, self._record)) for row in rows]

    def _readdressed(self, signal: Signal) -> Signal:
        """Adds to `called` the new keys of contacts who changed cards while it waited."""
        if not (signal.sent_as and signal.called):
            return signal
        query = "SELECT * FROM events WHERE stream = ? AND kind = ? ORDER BY seq"
        rows = self._record.rows(query, signal.sent_as, event_kind(facts.Readdressed))
        new_keys = [Event.from_row(row).data["new_key"] for row in rows]
        return replace(signal, called=[*signal.called, *new_keys])


_HEADLINES = {
    DistressKind.CALL: "CALL FOR HELP",
    DistressKind.ACKNOWLEDGE: "Call for help acknowledged",
    DistressKind.STAND_DOWN: "Call for help stood down",
}


def in_words(distress: Distress, since_s: float | None = None) -> str:
    """With `since_s`, the position's age is as of now. Without, it is as of the call."""
    details = []
    if fix := distress.position:
        age_s = fix.age_s + (since_s or 0)
        age = f", {format_duration(age_s)} {'before the call' if since_s is None else 'old'}"
        details.append(f"at {fix}{age * (age_s >= 60)}")
    if distress.battery_percent is not None:
        details.append(f"battery {distress.battery_percent}%")
    return (
        "TEST ONLY. " * distress.test
        + _HEADLINES[distress.kind]
        + (f": {distress.text}" if distress.text else "")
        + (f" ({'; '.join(details)})" if details else "")
    )
