"""Reading the record at length, while turns go on."""

from collections.abc import Callable
from typing import TypeVar

from ..slices import Slices, outside
from .record import Record

T = TypeVar("T")


def read_outside(record: Record, read: Callable[[Record], T]) -> Slices[T]:
    """With `yield from`, gives `read` the record as of its last commit, in another thread."""

    def run() -> T:
        with record.frozen() as saved:
            return read(saved)

    return outside(run)
