"""Runs long work a slice to a turn, so that mail and calls for help never wait long behind it."""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Generic, Self, TypeVar

import trio

from ....providers.contract.errors import Refusal
from ...core import Core
from ...kernel.slices import Slices
from ...shell.keeper import Need
from ...shell.turns import Turns

T = TypeVar("T")

SLICE_S = 0.04
"""A turn ends at the first `yield` after this long, so a slower host takes more turns."""
_INTERRUPTED = "interrupted"
_STARTS = 3
# A turn gives up Python's lock at each call to SQLite, and a thread that computes then keeps it
# for the switch interval. At the usual 5 ms, a turn with 200 such calls would take a second.
_SWITCH_INTERVAL_S, _USUAL_SWITCH_INTERVAL_S = 0.0001, sys.getswitchinterval()
_running_outside: set[object] = set()


@dataclass
class _Progress(Generic[T]):
    core: Core
    slices: Slices[T]
    has_written: bool = False
    is_done: bool = False
    result: T = field(init=False)
    outside: Callable[[], None] | None = None
    """What must be run before the next slice."""

    def advance(self, core: Core) -> Self:
        if core is not self.core:  # What the work holds in memory may be ahead of the disk.
            raise Refusal(_INTERRUPTED, "nothing was done: a turn failed meanwhile; try again")
        length, ends_at = core.record.length, time.monotonic() + SLICE_S
        try:
            self.outside = next(self.slices)
            while not self.outside and time.monotonic() < ends_at:
                self.outside = next(self.slices)
        except StopIteration as end:
            self.is_done, self.result = True, end.value
        self.has_written |= core.record.length > length
        return self


async def run_in_slices(turns: Turns, work: Callable[[Core], Slices[T]], need: Need) -> T:
    """If a failed turn interrupts work that has written nothing yet, it starts again."""
    starts = 0
    while True:
        starts, is_partly_done = starts + 1, False
        try:
            progress = await turns.call(lambda c: _Progress(c, work(c)).advance(c), need)
            while not progress.is_done:
                is_partly_done = progress.has_written
                if progress.outside:
                    await run_outside(progress.outside)
                else:  # Whatever came during that slice need not wait for the next one too.
                    await turns.call(lambda core: None, Need.MEMORY)
                await turns.call(progress.advance, need)
            return progress.result
        except Refusal as refusal:
            if is_partly_done and (refusal.code == _INTERRUPTED or progress.core.stale):
                cause = str(refusal).removeprefix("nothing was done: ")
                raise Refusal(refusal.code, f"it was cut short: {cause}") from None
            if refusal.code != _INTERRUPTED or starts == _STARTS:
                raise


async def run_outside(work: Callable[[], T]) -> T:
    """In a thread that gives way to turns."""
    _running_outside.add(work)
    sys.setswitchinterval(_SWITCH_INTERVAL_S)
    try:
        return await trio.to_thread.run_sync(work)
    finally:
        _running_outside.discard(work)
        if not _running_outside:
            sys.setswitchinterval(_USUAL_SWITCH_INTERVAL_S)
