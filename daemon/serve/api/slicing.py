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
_THREADS = 2
"""Each slows turns down, but with one a rebuild would hold up every page of the console."""
# A turn gives up Python's lock at each call to SQLite, and a thread that computes then keeps it
# for the switch interval. At the usual 5 ms, a turn with 200 such calls would take a second.
_SWITCH_INTERVAL_S, _USUAL_SWITCH_INTERVAL_S = 0.0001, sys.getswitchinterval()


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


class Slicer:
    """However many operations run at once, a turn has one slice of those that have begun."""

    def __init__(self, turns: Turns) -> None:
        self._turns = turns
        self._slicing = trio.Lock()
        self._threads = trio.CapacityLimiter(_THREADS)

    async def run(self, work: Callable[[Core], Slices[T]], need: Need) -> T:
        """If a failed turn interrupts work that has written nothing yet, it starts again."""
        turns, starts = self._turns, 0
        while True:
            starts, is_partly_done = starts + 1, False
            try:
                progress = await turns.call(lambda c: _Progress(c, work(c)).advance(c), need)
                while not progress.is_done:
                    is_partly_done = progress.has_written
                    if progress.outside:
                        await self._run_outside(progress.outside)
                    async with self._slicing:
                        if not progress.outside:  # What came during a slice need not wait for two.
                            await turns.call(lambda core: None, Need.MEMORY)
                        await turns.call(progress.advance, need)
                return progress.result
            except Refusal as refusal:
                if is_partly_done and (refusal.code == _INTERRUPTED or progress.core.stale):
                    cause = str(refusal).removeprefix("nothing was done: ")
                    raise Refusal(refusal.code, f"it was cut short: {cause}") from None
                if refusal.code != _INTERRUPTED or starts == _STARTS:
                    raise

    async def _run_outside(self, work: Callable[[], None]) -> None:
        async with self._threads:
            sys.setswitchinterval(_SWITCH_INTERVAL_S)
            try:
                await trio.to_thread.run_sync(work)
            finally:
                if self._threads.borrowed_tokens == 1:
                    sys.setswitchinterval(_USUAL_SWITCH_INTERVAL_S)
