"""A sensor's latest readings, in a ring of hints, so that no reading ever causes a write."""

from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

import cbor2

from ..kernel.record import Record
from .definition import Value

MAX_SAMPLES = 288
SLOT_S = 300.0
"""One number or position is kept for each such span, so the ring covers a day or more."""


class Sample(NamedTuple):
    serial: int
    at: float
    wall: float | None
    """None if its source did not say how old it is."""
    boot: int
    """Tells the host's boots apart. The node clock may have missed any time between two."""
    value: Value


class History:
    def __init__(self, record: Record, sensor_id: str) -> None:
        self._hints = record.hints
        self._topic = f"sensor:{sensor_id}"
        saved: Iterable[bytes] = record.hints.saved(self._topic).values()
        self.samples = deque(sorted(Sample(*cbor2.loads(row)) for row in saved), MAX_SAMPLES)

    @property
    def latest(self) -> Sample | None:
        return self.samples[-1] if self.samples else None

    def add(self, at: float, wall: float | None, boot: int, value: Value) -> None:
        """Each change of a text is kept, however soon it comes: a door may open only briefly."""
        last = self.latest
        serial = last.serial + 1 if last else 0
        is_news = last and isinstance(value, str) and value != last.value
        if last and last.at // SLOT_S == at // SLOT_S and not is_news:
            serial = self.samples.pop().serial
        self.samples.append(sample := Sample(serial, at, wall, boot, value))
        self._hints.set(self._topic, _slot(serial), cbor2.dumps(sample))

    def erase(self) -> None:
        for sample in self.samples:
            self._hints.set(self._topic, _slot(sample.serial), None)


def _slot(serial: int) -> bytes:
    return (serial % MAX_SAMPLES).to_bytes(2)
