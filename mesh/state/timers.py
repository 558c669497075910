"""The node clock, and everything that waits for it."""

from collections.abc import Callable
from heapq import heapify, heappop, heappush
from itertools import count

NEVER = float("-inf")
"""When something happened that has not happened."""


class Clock:
    def __init__(self) -> None:
        self.now = 0.0
        self._heap: list[tuple[float, int, Timer]] = []
        self._order = count()
        self._tidy_above = 64

    def advance(self, now: float) -> None:
        self.now = max(self.now, now)

    def ring_due(self) -> None:
        while (at := self.next_at()) is not None and at <= self.now:
            timer = heappop(self._heap)[2]
            timer.at = None
            timer.ring()

    def next_at(self) -> float | None:
        while self._heap and self._heap[0][0] != self._heap[0][2].at:
            heappop(self._heap)
        return self._heap[0][0] if self._heap else None

    def schedule(self, at: float, timer: "Timer") -> None:
        # A timer that is moved or stopped leaves its entry behind, until such entries pile up.
        heappush(self._heap, (at, next(self._order), timer))
        if len(self._heap) > self._tidy_above:
            self._heap = [entry for entry in self._heap if entry[0] == entry[2].at]
            heapify(self._heap)
            self._tidy_above = 64 + 2 * len(self._heap)


class Timer:
    __slots__ = ("_clock", "at", "ring")

    def __init__(self, clock: Clock, ring: Callable[[], None]) -> None:
        self._clock = clock
        self.ring = ring
        self.at: float | None = None

    def set(self, at: float) -> None:
        if at != self.at:
            self.at = at
            self._clock.schedule(at, self)

    def no_later_than(self, at: float) -> None:
        if self.at is None or at < self.at:
            self.set(at)

    def stop(self) -> None:
        self.at = None
