"""The trio shell around the core: jobs take turns on it, and those that wait share one commit."""

import logging
import math
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Generic, NoReturn, TypeVar

import trio

from ..providers.contract.errors import Refusal
from .core import Core, Outbound

T = TypeVar("T")

_MAX_JOBS_A_TURN = 256
# After a failed turn, timers wait this long, so that a full disk does not spin the CPU.
_REST_S = 5.0

log = logging.getLogger(__name__)


@dataclass
class _Job(Generic[T]):
    work: Callable[[Core], T]
    done: trio.Event = field(default_factory=trio.Event)
    result: T = field(init=False)
    refusal: Refusal | None = None


class Turns:
    def __init__(self, core: Core, transmit: Callable[[Outbound], None]) -> None:
        self._core = core
        self._transmit = transmit
        self.after_commit: list[Callable[[Core], None]] = []
        """Each may look at the core's memory between two turns, and start tasks."""
        self._jobs_in, self._jobs = trio.open_memory_channel[_Job[Any]](_MAX_JOBS_A_TURN)

    async def call(self, work: Callable[[Core], T]) -> T:
        """Returns once the work is on disk. What it wrote before a `Refusal` stays written."""
        job = _Job(work)
        await self._jobs_in.send(job)
        await job.done.wait()
        if job.refusal:
            raise job.refusal
        return job.result

    async def submit(self, work: Callable[[Core], None]) -> None:
        """Waits only for room in the queue."""
        await self._jobs_in.send(_Job(work))

    async def run(self) -> NoReturn:
        wait_s = 0.0
        try:
            while True:
                jobs = await self._gather(wait_s)
                transmissions, wait_s = await trio.to_thread.run_sync(self._take_turn, jobs)
                for transmission in transmissions:
                    self._transmit(transmission)
                for watcher in self.after_commit if not self._core.stale else ():
                    watcher(self._core)
                for job in jobs:
                    job.done.set()
        finally:
            self._core.close()

    async def _gather(self, wait_s: float) -> list[_Job[Any]]:
        jobs = []
        with trio.move_on_after(wait_s):
            jobs.append(await self._jobs.receive())
        with suppress(trio.WouldBlock):
            while len(jobs) < _MAX_JOBS_A_TURN:
                jobs.append(self._jobs.receive_nowait())
        return jobs

    def _take_turn(self, jobs: Sequence[_Job[Any]]) -> tuple[list[Outbound], float]:
        committed = False
        try:
            if self._core.stale:
                self._core = self._core.reopened()
            with self._core.turn() as transmissions:
                for job in jobs:
                    try:
                        job.result = job.work(self._core)
                    except Refusal as refusal:
                        job.refusal = refusal
            committed = True
            wake_at = self._core.wake_at()
        except Exception as error:  # Nobody is there to restart a hub: roll back and carry on.
            log.exception("a turn failed")
            self._core.stale = True
            for job in () if committed else jobs:
                job.refusal = _rolled_back(error)
            return [], _REST_S
        wait_s = math.inf if wake_at is None else wake_at - self._core.clock.now()
        return transmissions, max(0.0, wait_s)


def _rolled_back(error: Exception) -> Refusal:
    if isinstance(error, sqlite3.DatabaseError):
        return Refusal(
            "storage_failed", f"nothing was done: the record says {error}; check the disk"
        )
    return Refusal("internal_error", "nothing was done: a bug; the daemon's log has more")
