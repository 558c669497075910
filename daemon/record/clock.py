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

# Uptime and the date are read a moment apart; a smaller gap than this is only that jitter.
_JITTER_S = 2.0


class Clock:
    def __init__(self, host_time: HostTime, hints: Hints) -> None:
        self._host_time = host_time
        self._hints = hints
        self._reading = host_time()
        self._now = 0.0
        self._epoch: float | None = None
        """The trusted date at which this clock read zero."""
        if saved := hints.saved("clock"):
            self._now, self._epoch, boot_id, uptime_s = cbor2.loads(saved[b""])
            if boot_id == self._reading.boot_id:
                self._now += max(0.0, self._reading.uptime_s - uptime_s)
        self.saved_at = self._now
        self.tick()

    def tick(self) -> None:
        """Reads the host's time. It stands still between ticks, so one turn has one `now`."""
        previous, self._reading = self._reading, self._host_time()
        self._now += max(0.0, self._reading.uptime_s - previous.uptime_s)
        if self._reading.trusted:
            if self._epoch is not None and self.wall() - self._epoch > self._now + _JITTER_S:
                self._now = self.wall() - self._epoch
            self._epoch = self.wall() - self._now

    def now(self) -> float:
        return self._now

    def wall(self) -> float:
        return self._reading.wall

    @property
    def trusted(self) -> bool:
        return self._reading.trusted

    def save(self) -> None:
        state = [self._now, self._epoch, self._reading.boot_id, self._reading.uptime_s]
        self._hints.set("clock", b"", cbor2.dumps(state))
        self.saved_at = self._now
