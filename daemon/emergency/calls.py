"""Every call for help that this node made or heard, and how it stands."""

import json
import secrets
import sqlite3
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from ...mesh import Content, Distress, DistressKind, facts
from ...providers.contract.errors import Refusal
from ..mail.inbox import Inbox, Letter
from ..mail.post import Post
from ..record import FORGOTTEN, Event, Record, View
from ..words.durations import format_duration


@dataclass(frozen=True, slots=True)
class Call:
    id: str
    """Here: the step that made it, or the letter that brought it."""
    caller: str
    called: Sequence[str]
    """Known only for our own calls."""
    distress: Distress
    acknowledged_by: Sequence[str]
    stood_down: bool
    at: float
    guest: str | None
    """The principal of the guest for whom this node called."""


SIGNALS = View(
    "emergency_signals",
    """caller TEXT, incident INTEGER, kind INTEGER, by TEXT, id TEXT, called TEXT, distress BLOB,
    at REAL, sequence INTEGER, guest TEXT""",
    indexes=["(caller, incident)", "(id)"],
    stream="id",
)


@SIGNALS.on("emergency.signal")
def _add_signal(sql: sqlite3.Connection, event: Event) -> None:
    sql.execute(
        "INSERT INTO emergency_signals"
        " VALUES (:caller, :incident, :kind, :by, :id, :called, :distress, :at, :sequence, :guest)",
        {"id": event.stream, "at": event.at, **event.data, **event.blobs},
    )


_OF_SAME_INCIDENTS = """FROM emergency_signals WHERE (caller, incident) IN (SELECT caller, incident
    FROM emergency_signals WHERE id IN (SELECT value FROM json_each(?)))"""


@SIGNALS.on(FORGOTTEN)
def _drop_incidents(sql: sqlite3.Connection, event: Event) -> None:
    """All of one goes together, or a call would seem unanswered again."""
    sql.execute(f"DELETE {_OF_SAME_INCIDENTS}", [json.dumps(event.data["streams"])])


_LISTED = 100
_CALLS = f"SELECT rowid FROM emergency_signals AS call WHERE kind = {DistressKind.CALL.value}"
_UNANSWERED = f"""{_CALLS} AND NOT EXISTS (
    SELECT 1 FROM emergency_signals WHERE (caller, incident) = (call.caller, call.incident)
    AND (kind = {DistressKind.ACKNOWLEDGE.value} AND at >= call.at
        OR kind = {DistressKind.STAND_DOWN.value} AND sequence > call.sequence))"""


class Calls:
    def __init__(self, record: Record, post: Post, inbox: Inbox) -> None:
        self._record = record
        self._post = post
        self._inbox = inbox
        self.own_key = post.identity.key
        self.on_signal: list[Callable[[Distress, str, str, Event], None]] = []
        """Each is also told the keys of the caller and of whoever gave this signal."""
        post.receive(Content.DISTRESS, self._hear)

    def latest(self) -> list[Call]:
        """The latest, and older ones that nobody has answered. Oldest first."""
        of_each = "rowid IN (SELECT rowid FROM ({}) ORDER BY rowid DESC LIMIT ?)"
        either = " OR ".join(map(of_each.format, (_CALLS, _UNANSWERED)))
        return self._select(f"({either})", _LISTED, _LISTED)

    def count_unanswered(self) -> int:
        return int(self._record.one(f"SELECT count(*) FROM ({_UNANSWERED})")[0])

    def unanswered_ids(self) -> list[str]:
        query = f"SELECT id FROM emergency_signals WHERE rowid IN ({_UNANSWERED})"
        return [each for (each,) in self._record.rows(query)]

    def of_same_incidents(self, ids: Iterable[str]) -> list[str]:
        """The signals that would take any of these with them, if they were forgotten."""
        return [
            each
            for (each,) in self._record.rows(f"SELECT id {_OF_SAME_INCIDENTS}", json.dumps([*ids]))
        ]

    def get(self, call_id: str) -> Call:
        for call in self._select("id = ?", call_id.strip().lower()):
            return call
        raise Refusal("unknown_id", f"no call has the id {call_id!r}; see `waypost emergency list`")

    def of_guest(self, principal: str) -> list[Call]:
        return self._select("guest = ?", principal)

    def own_call(self, incident: int) -> Call | None:
        return next(
            reversed(self._select("(caller, incident) = (?, ?)", self.own_key, incident)), None
        )

    def new_incident(self) -> int:
        """Random, since a count would repeat after a restore, and a new call seem stood down."""
        used = {call.distress.incident for call in self._select("caller = ?", self.own_key)[-1000:]}
        while (incident := secrets.randbits(16)) in used:
            pass
        return incident

    def note(
        self,
        stream: str,
        distress: Distress,
        caller: str,
        by: str,
        cause: int,
        called: Sequence[str] = (),
        sequence: int | None = None,
        guest: str | None = None,
    ) -> None:
        data = {
            "caller": caller,
            "incident": distress.incident,
            "kind": int(distress.kind),
            "by": by,
        }
        event = self._record.append(
            stream,
            "emergency.signal",
            "owner" if by == self.own_key else f"peer:{by}",
            data
            | {"guest": guest}
            | {"called": " ".join(called), "sequence": cause if sequence is None else sequence},
            causes=[cause],
            blobs={"distress": bytes(distress)},
        )
        for watcher in self.on_signal:
            watcher(distress, caller, by, event)

    def _hear(self, fact: facts.Received, event: Event) -> None:
        try:
            distress = Distress.parse(fact.data)
        except ValueError:
            # The sender already has our receipt, so staying silent would be a false comfort.
            unreadable = "An emergency message that this node cannot read. Ask the sender."
            self._inbox.add(Letter.received(fact, "emergency", unreadable), event.seq)
            return
        # Each can speak only of their own calls, or acknowledge one of ours.
        caller = self.own_key if distress.kind is DistressKind.ACKNOWLEDGE else fact.sender
        words = in_words(distress)
        if distress.kind is DistressKind.CALL and self._stood_down(
            caller, distress.incident, fact.sequence
        ):
            words += " (already stood down)"
        letter_id = self._inbox.add(Letter.received(fact, "emergency", words), event.seq)
        self.note(letter_id, distress, caller, fact.sender, event.seq, sequence=fact.sequence)

    def _select(self, condition: str, *values: object) -> list[Call]:
        rows = self._record.rows(
            f"SELECT * FROM emergency_signals WHERE kind = ? AND {condition} ORDER BY rowid",
            *(DistressKind.CALL, *values),
        )
        return [
            Call(
                id=row["id"],
                caller=row["caller"],
                called=row["called"].split(),
                distress=Distress.parse(self._record.blob(row["distress"])),
                acknowledged_by=self._acknowledgers(row),
                stood_down=self._stood_down(row["caller"], row["incident"], row["sequence"]),
                at=row["at"],
                guest=row["guest"],
            )
            for row in rows
        ]

    def _acknowledgers(self, call: sqlite3.Row) -> list[str]:
        rows = self._record.rows(
            "SELECT DISTINCT by FROM emergency_signals"
            " WHERE (caller, incident, kind) = (?, ?, ?) AND at >= ?",
            *(call["caller"], call["incident"], DistressKind.ACKNOWLEDGE, call["at"]),
        )
        return [key for (key,) in rows]

    def _stood_down(self, caller: str, incident: int, sequence: int) -> bool:
        """A stand-down may overtake its call, but ends only a call that was written before it."""
        return bool(
            self._record.one(
                "SELECT 1 FROM emergency_signals"
                " WHERE (caller, incident, kind) = (?, ?, ?) AND sequence > ?",
                *(caller, incident, DistressKind.STAND_DOWN, sequence),
            )
        )


_HEADLINES = {
    DistressKind.CALL: "CALL FOR HELP",
    DistressKind.ACKNOWLEDGE: "Call for help acknowledged",
    DistressKind.STAND_DOWN: "Call for help stood down",
}


def in_words(distress: Distress, since_s: float | None = None) -> str:
    """Given the time since the call, it tells the position's age now. If not, it stays true."""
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
