"""Our messages that expired or were cancelled, remembered in case a receipt still comes."""

from ..values import MAX_TTL_S
from .journal import Journal, Table
from .limits import Recent
from .store import Held, Mail
from .timers import Clock

_MAX_REMEMBERED = 16384


class GivenUp:
    def __init__(self, clock: Clock, journal: Journal) -> None:
        self._clock = clock
        self._journal = journal
        self._by_lock: Recent[bytes, tuple[float, Mail]] = Recent(_MAX_REMEMBERED)
        for lock, (at, *mail) in sorted(journal.load(Table.GIVEN_UP), key=lambda row: row[1]):
            self._by_lock.put(lock, (at, Mail(*mail)))

    def add(self, held: Held) -> None:
        assert held.mail
        now, entries = self._clock.now, self._by_lock.entries
        self._journal.put(Table.GIVEN_UP, held.bundle.lock, now, *held.mail)
        if forgotten := self._by_lock.put(held.bundle.lock, (now, held.mail)):
            self._journal.delete(Table.GIVEN_UP, forgotten[0])
        while now - entries[oldest := next(iter(entries))][0] > MAX_TTL_S:
            self.pop(oldest)

    def pop(self, lock: bytes) -> Mail | None:
        if (entry := self._by_lock.entries.pop(lock, None)) is None:
            return None
        self._journal.delete(Table.GIVEN_UP, lock)
        return entry[1]
