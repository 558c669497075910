"""The node clock: durable, and only ever moving forward.

A Pi has no clock chip, so the date may be 1970 after a power cut. Budgets, retries and lifetimes
therefore count the seconds that the node is sure have passed: the host's uptime, which also spans
a restart of the daemon, and the gap between two trusted readings of the date.
"""

from collections.abc import Callable
from dataclasses import dataclass

import cbor2

from .hints import Hints


@dataclass(frozen=True, slots=True)
class Reading:
    boot_id: str
    uptime_s: float
    wall: float
    trusted: bool
    """Whether something better than the host's own guess, such as NTP, set `wall`."""


HostTime = Callable[[], Reading]

# A host that thinks it is earlier than this has never been told the date.
EARLIEST_BELIEVABLE_WALL = 1_767_225_600  # 2026-01-01


class Clock:
    def __init__(self, host_time: HostTime, hints: Hints) -> None:
        self._host_time = host_time
        self._hints = hints
        self._reading = host_time()
        self._now = 0.0
        self._epoch: float | None = None
        """The date at which this clock read zero, by the last trusted reading."""
        self._was_dark = False
        """Whether the host has been off, for a time not yet known, since that reading."""
        if saved := hints.saved("clock"):
            self._now, self._epoch, self._was_dark, boot_id, uptime_s = cbor2.loads(saved[b""])
            if boot_id == self._reading.boot_id:
                self._now += max(0.0, self._reading.uptime_s - uptime_s)
            else:
                self._was_dark = True
        self.saved_at = self._now
        self.tick()

    def tick(self) -> None:
        """Reads the host's time. It stands still between ticks, so one turn has one `now`."""
        previous, self._reading = self._reading, self._host_time()
        self._now += max(0.0, self._reading.uptime_s - previous.uptime_s)
        if self.synchronised:
            self.set(self._reading.wall)

    def set(self, wall: float) -> None:
        """Takes a trusted date. It adds only downtime: while the host is up, uptime knows best."""
        if self._was_dark and self._epoch is not None:
            self._now = max(self._now, wall - self._epoch)
        self._epoch, self._was_dark = wall - self._now, False

    def not_before(self, at: float) -> None:
        """Takes other proof that it has read this much, which the saved clock may predate."""
        if self.trusted and self._epoch is not None:
            self._epoch -= max(0.0, at - self._now)
        self._now = max(self._now, at)

    def now(self) -> float:
        return self._now

    def wall(self) -> float:
        """The best guess at Unix time."""
        if self._epoch is None:
            return self._reading.wall
        known = self._epoch + self._now
        return max(known, self._reading.wall) if self._was_dark else known

    def at(self, wall: float) -> float:
        """What this clock will read on a date, by the best guess."""
        return wall - self.wall() + self._now

    @property
    def synchronised(self) -> bool:
        return self._reading.trusted

    @property
    def trusted(self) -> bool:
        return self._epoch is not None and not self._was_dark

    def save(self) -> None:
        reading = self._reading
        state = [self._now, self._epoch, self._was_dark, reading.boot_id, reading.uptime_s]
        self._hints.set("clock", b"", cbor2.dumps(state))
        self.saved_at = self._now
