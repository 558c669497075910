"""The node clock: durable, and only ever moving forward.

A Pi has no clock chip, so the date may be 1970 after a power cut. Budgets, retries and lifetimes
therefore count the seconds that the node is sure have passed: the host's uptime, which also spans
a restart of the daemon, and the gap between two trusted readings of the date.

What expires by this clock cannot be brought back, and a date may be wrong. So the clock counts only
a believable downtime. Any more is `uncounted_s`: it ages grants too, but a later date can undo it.
"""

from collections.abc import Callable
from dataclasses import dataclass

import cbor2

from .datings import Dating, Datings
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

_DAY_S = 86400.0
# The longest downtime that is counted: if a person typed the date before or after it, and if not.
MAX_TYPED_GAP_S = _DAY_S
MAX_GAP_S = 90 * _DAY_S


class Clock:
    """Seconds since the node was founded, and its best guess at the date."""

    def __init__(self, host_time: HostTime, hints: Hints, record_length: int) -> None:
        self._host_time = host_time
        self._hints = hints
        self._reading = host_time()
        self._datings = Datings(hints)
        self._now = 0.0
        self._epoch: float | None = None
        """The date at which this clock read zero, by the last trusted reading."""
        self._was_dark = False
        """Whether the host has been off, for a time not yet known, since that reading."""
        if saved := hints.saved("clock"):
            self._now, self._epoch, self._was_dark, boot_id, uptime_s = cbor2.loads(saved[b""])
            if self._epoch is not None and not self._datings.all:
                self._datings.add(Dating(self._epoch, counted_s=0.0))
            if boot_id == self._reading.boot_id:
                self._now += max(0.0, self._reading.uptime_s - uptime_s)
            else:
                self._was_dark = True
            self._datings.resume(record_length, self._was_dark)
        self.saved_at = self._now
        self.tick()

    def tick(self) -> None:
        """Reads the host's time. It stands still between ticks, so one turn has one `now`."""
        previous, self._reading = self._reading, self._host_time()
        self._now += max(0.0, self._reading.uptime_s - previous.uptime_s)
        if self.synchronised:
            self._set(self._reading.wall, MAX_GAP_S, is_typed=False)

    def set_by_hand(self, wall: float, harmless_s: float) -> None:
        """`harmless_s` is how far this clock can leap with nothing running out."""
        self._set(wall, min(harmless_s, MAX_TYPED_GAP_S), is_typed=True)

    def uncounted_s(self, seq: int) -> float:
        """How much longer ago an event was by the date than by this clock."""
        latest = self.dating
        then = latest and self._datings.likeliest(latest.zero, seq)
        return self._datings.uncounted_s(latest.zero, then) if latest and then else 0.0

    def former_walls(self) -> list[float]:
        """What the date would be by the last two that were given, with no downtime since."""
        return [each.zero + self._up_s for each in self._datings.all[-2:]]

    def not_before(self, at: float) -> None:
        """Moves on to a time that it is known to have read, if the saved clock is older."""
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
    def dating(self) -> Dating | None:
        """The same object until the node is given another date, or the host goes off."""
        return self._datings.all[-1] if self._datings.all else None

    @property
    def doubt_s(self) -> float:
        """How far a typed date may have put this clock ahead."""
        has_leapt = any(each.is_typed and each.counted_s for each in self._datings.all)
        return MAX_TYPED_GAP_S if has_leapt else 0.0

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

    @property
    def _up_s(self) -> float:
        return self._now - self._datings.counted_s

    def _set(self, wall: float, most_s: float, is_typed: bool) -> None:
        """Takes a date. It moves the clock only by downtime, since uptime measures the rest."""
        zero, gap_s = wall - self._up_s, 0.0
        if self._was_dark and (then := self._datings.likeliest(zero)):
            gap_s = self._datings.uncounted_s(zero, then)
            if not 0 < gap_s <= min(most_s, MAX_TYPED_GAP_S if then.is_typed else most_s):
                gap_s = 0.0
        self._datings.add(Dating(zero, self._datings.counted_s + gap_s, is_typed))
        self._now += gap_s
        self._epoch, self._was_dark = wall - self._now, False
