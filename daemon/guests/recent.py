"""Bounded memory of radios, of which there may be any number."""

from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")


def remember(recent: dict[K, V], key: K, value: V, most: int) -> K | None:
    """Makes it the newest. Returns the key of the oldest, if that had to make room."""
    recent.pop(key, None)
    recent[key] = value
    if len(recent) <= most:
        return None
    del recent[oldest := next(iter(recent))]
    return oldest
