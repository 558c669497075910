"""The trio shell around the core: jobs take turns on it, and those that wait share one commit."""

import logging
import math
import sqlite3
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NoReturn, TypeVar

import trio

from ...providers.contract.errors import Refusal
from ..core import Core
from ..kernel.home import Disk
from ..kernel.part import Outbound
from ..kernel.record.damage import Damaged, is_damage
from ..kernel.record.disk import is_disk_fault
from .keeper import REST_S, STORAGE_FAILED, Job, Keeper, Need, bug

T = TypeVar("T")

_MAX_JOBS_A_TURN = 256
# A turn begins once trio has run its tasks this often without a new job. That lets the callers who
# were just answered share the next commit, and it never sleeps.
_QUIET_PASSES = 3

log = logging.getLogger(__name__)


@dataclass
class _Job(Job[T]):
    done: trio.Event = field(default_factory=trio.Event)


class Turns:
    """The only way to the core while the daemon runs. Each turn runs in a worker thread."""

    def __init__(
        self, core: Core, transmit: Callable[[Outbound], None], disk: Disk | None = None
    ) -> None:
        self._keeper = Keeper(core, disk or Disk())
        self._transmit = transmit
        self.after_commit: list[Callable[[Core], None]] = []
        """Each may look at the core's memory between two turns, and start tasks."""
        self.after_turn: list[Callable[[Core], None]] = []
        """The same, but also while the disk takes no writes."""
        self.ended = trio.Event()
        """Once it is set there are no more turns, and the daemon must open the node afresh."""
        self.damage: str | None = None
        """What is wrong with the record, if damage is why they ended."""
        self._committed = trio.Event()
        self._jobs_in, self._jobs = trio.open_memory_channel[_Job[Any]](_MAX_JOBS_A_TURN)

    @property
    def disk_fault(self) -> str | None:
        return self._keeper.disk_fault

    @property
    def is_long(self) -> bool:
        """Whether the latest turn does work that may take minutes."""
        return self._keeper.core.record.is_long_turn

    async def call(self, work: Callable[[Core], T], need: Need = Need.NOTHING) -> T:
        """Returns once the work is on disk. What it wrote before a `Refusal` stays written."""
        job = _Job(work, need)
        await self._queue(job)
        await job.done.wait()
        return job.outcome()

    async def insist(self, work: Callable[[Core], T], need: Need = Need.NOTHING) -> T:
        """As `call`, but it waits out a disk fault."""
        while True:
            committed = self._committed
            try:
                return await self.call(work, need)
            except Refusal as refusal:
                if refusal.code != STORAGE_FAILED:
                    raise
            await committed.wait()

    async def submit(self, work: Callable[[Core], None], need: Need = Need.NOTHING) -> None:
        """Waits only for room in the queue. If its turn fails, the work is dropped."""
        await self._queue(_Job(work, need, is_awaited=False))

    async def until(self, is_so: Callable[[Core], bool]) -> None:
        """Returns after the first commit at which `is_so` is true."""
        if await self.call(is_so):
            return
        come = trio.Event()

        def watch(core: Core) -> None:
            if not come.is_set() and is_so(core):
                come.set()

        self.after_commit.append(watch)
        try:
            await self.call(lambda core: None)  # It may have become true since the first look.
            await come.wait()
        finally:
            self.after_commit.remove(watch)

    def end(self, damage: str | None = None) -> None:
        self.damage = damage
        self.ended.set()

    async def run(self) -> NoReturn:
        due_at = trio.current_time()
        own_thread = trio.CapacityLimiter(1)  # Other work may have taken all of trio's.
        try:
            while True:
                jobs = await self._gather(due_at)
                if self.ended.is_set():
                    await trio.sleep_forever()
                transmissions, wait_s = await trio.to_thread.run_sync(
                    self._serve, jobs, limiter=own_thread
                )
                due_at = trio.current_time() + wait_s
                for transmission in transmissions:
                    self._transmit(transmission)
                if not self._keeper.core.stale:
                    self._tell_watchers()
                for job in jobs:
                    job.done.set()
                if self.damage:
                    self.end(self.damage)
        finally:
            self._keeper.core.close()

    async def _queue(self, job: _Job[Any]) -> None:
        """Unlike a plain `send`, it gives way to other tasks only when the queue is full."""
        await trio.lowlevel.checkpoint_if_cancelled()
        try:
            self._jobs_in.send_nowait(job)
        except trio.WouldBlock:
            await self._jobs_in.send(job)

    async def _gather(self, due_at: float) -> list[_Job[Any]]:
        jobs = []
        with trio.move_on_at(due_at):
            jobs.append(await self._jobs.receive())
        quiet_passes = 0
        while len(jobs) < _MAX_JOBS_A_TURN and quiet_passes < _QUIET_PASSES:
            try:
                jobs.append(self._jobs.receive_nowait())
                quiet_passes = 0
            except trio.WouldBlock:
                await trio.lowlevel.checkpoint()
                quiet_passes += 1
        return jobs

    def _tell_watchers(self) -> None:
        for watcher in self.after_turn:
            watcher(self._keeper.core)
        if not self.disk_fault:
            for watcher in self.after_commit:
                watcher(self._keeper.core)
            self._committed.set()
            self._committed = trio.Event()

    def _serve(self, jobs: Sequence[_Job[Any]]) -> tuple[list[Outbound], float]:
        """Returns what may go out, and the seconds until the next turn is due."""
        unfinished = jobs
        try:
            transmissions = self._keeper.serve(jobs)
            unfinished = ()
            wait_s = self._keeper.wait_s()
        except Exception as error:  # Nobody is there to restart a hub: roll back and carry on.
            self._keeper.core.stale = True
            if is_damage(error):
                self.damage = Damaged.by(error).fault
            elif not is_disk_fault(error):
                log.exception("a turn failed")
            for job in unfinished:
                job.refusal = rolled_back(error)
            return [], REST_S
        return transmissions, math.inf if wait_s is None else wait_s


def rolled_back(error: Exception) -> Refusal:
    if is_damage(error):
        return Damaged.by(error)
    if isinstance(error, sqlite3.DatabaseError):
        return Refusal(STORAGE_FAILED, f"nothing was done: the record says {error}; check the disk")
    return bug()
