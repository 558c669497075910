"""Virtual time. Drills run it flat out; virtual radios keep it level with the real clock."""

from collections.abc import Callable
from heapq import heappop, heappush
from itertools import count
from math import inf
from typing import Any, TypeVarTuple

Args = TypeVarTuple("Args")


class Timeline:
    def __init__(self) -> None:
        self.now_s = 0.0
        self._due: list[tuple[float, int, Callable[..., object], tuple[Any, ...]]] = []
        self._order = count()

    @property
    def next_s(self) -> float:
        return self._due[0][0] if self._due else inf

    def at(self, time_s: float, call: Callable[[*Args], object], *args: *Args) -> None:
        """Calls that are due together run in the order they were added."""
        heappush(self._due, (max(time_s, self.now_s), next(self._order), call, args))

    def after(self, delay_s: float, call: Callable[[*Args], object], *args: *Args) -> None:
        heappush(self._due, (self.now_s + delay_s, next(self._order), call, args))

    def run_until(self, time_s: float) -> None:
        due = self._due
        while due and due[0][0] <= time_s:
            self.now_s, _, call, args = heappop(due)
            call(*args)
        self.now_s = max(self.now_s, time_s)
