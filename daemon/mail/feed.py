"""The feed: what arrives at this node, for whatever is set off by it.

Apps' triggers, agents' wakes and alerts each follow it. In each turn, at its own stage, a follower
takes what has arrived since it last looked. Nothing here is stored, so after a restart or a
rollback it starts afresh. One that must miss no letter keeps its own place in the inbox.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ..kernel.record import Event, Record
from ..sensors import Sensor, Sensors
from .inbox import Inbox, NewLetter


@dataclass(slots=True)
class Arrivals:
    letters: list[NewLetter] = field(default_factory=list)
    """Of every kind, in the order that they came into the inbox."""
    sensors: set[str] = field(default_factory=set)
    """The keys of those that have a new reading."""
    events: Sequence[Event] = ()
    """Of the kinds that the follower asked for."""
    has_record_grown: bool = False


class Follower:
    def __init__(self, record: Record, event_kinds: Sequence[str]) -> None:
        self._record, self._kinds = record, event_kinds
        self._read_to = record.length
        self.waiting = Arrivals()

    def take(self) -> Arrivals:
        """All since the last call. It runs no query unless the record has grown."""
        arrivals, self.waiting = self.waiting, Arrivals()
        after, self._read_to = self._read_to, self._record.length
        arrivals.has_record_grown = after < self._read_to
        if arrivals.has_record_grown and self._kinds:
            marks = ",".join("?" * len(self._kinds))
            query = f"SELECT * FROM events WHERE seq > ? AND kind IN ({marks})"
            arrivals.events = [*map(Event.from_row, self._record.rows(query, after, *self._kinds))]
        return arrivals


class Feed:
    def __init__(self, record: Record, inbox: Inbox, sensors: Sensors) -> None:
        self._record = record
        self._followers: list[Follower] = []
        inbox.on_letter, sensors.on_reading = self._add_letter, self._add_reading

    def follow(self, *event_kinds: str) -> Follower:
        """From now on. Its owner must call `take` in every turn, or letters pile up in it."""
        self._followers.append(follower := Follower(self._record, event_kinds))
        return follower

    def _add_letter(self, letter: NewLetter) -> None:
        for follower in self._followers:
            follower.waiting.letters.append(letter)

    def _add_reading(self, sensor: Sensor) -> None:
        for follower in self._followers:
            follower.waiting.sensors.add(sensor.key)
