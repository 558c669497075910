"""Two ways to keep peers from making anything grow without bound."""

from collections import OrderedDict
from collections.abc import Iterable
from typing import Generic, TypeVar

from .timers import Clock

K = TypeVar("K")
V = TypeVar("V")


class Recent(Generic[K, V]):
    """A table that forgets its oldest entry when full."""

    def __init__(self, capacity: int, entries: Iterable[tuple[K, V]] = ()) -> None:
        self._capacity = capacity
        self.entries: OrderedDict[K, V] = OrderedDict(entries)
        """Oldest first."""

    def __contains__(self, key: K) -> bool:
        return key in self.entries

    def get(self, key: K) -> V | None:
        return self.entries.get(key)

    def put(self, key: K, value: V) -> tuple[K, V] | None:
        """Make this the newest entry. Returns the one forgotten, if any."""
        self.entries[key] = value
        self.entries.move_to_end(key)
        return self.entries.popitem(last=False) if len(self.entries) > self._capacity else None


class Bucket:
    """A token bucket. Spending may overdraw it, so that no cost is too large ever to be met."""

    def __init__(self, clock: Clock, burst: float, per_s: float) -> None:
        self._clock = clock
        self._per_s = per_s
        self._burst_s = burst / per_s
        self._empty_at = float("-inf")

    @property
    def ready_at(self) -> float:
        return self._empty_at

    @property
    def ready(self) -> bool:
        return self._empty_at <= self._clock.now

    def spend(self, amount: float) -> None:
        self._empty_at = max(self._empty_at, self._clock.now - self._burst_s) + amount / self._per_s

    def take(self) -> bool:
        """Spend one whole token, if there is one."""
        if enough := self._empty_at + 1 / self._per_s <= self._clock.now + 1e-6:
            self.spend(1)
        return enough
