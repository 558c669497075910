"""The trio shell around the core: jobs take turns on it, and those that wait share one commit.

While the disk takes no writes there are no turns, so nothing is heard, sent or promised. Calls that
only read are still answered.
"""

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
from .record.damage import Damaged, is_damage
from .record.disk import is_disk_fault

T = TypeVar("T")

_MAX_JOBS_A_TURN = 256
# After a failed turn, timers wait this long, so that a full disk does not spin the CPU.
_REST_S = 5.0
_STORAGE_FAILED = "storage_failed"

log = logging.getLogger(__name__)


@dataclass
class _Job(Generic[T]):
    work: Callable[[Core], T]
    is_awaited: bool
    done: trio.Event = field(default_factory=trio.Event)
    result: T = field(init=False)
    refusal: Refusal | None = None

    def run(self, core: Core) -> None:
        try:
            self.result = self.work(core)
        except Refusal as refusal:
            self.refusal = refusal


class Turns:
    def __init__(
        self,
        core: Core,
        transmit: Callable[[Outbound], None],
        probe_disk: Callable[[], str | None] = lambda: None,
    ) -> None:
        """`probe_disk` says why the disk takes no writes, if so."""
        self._core = core
        self._transmit = transmit
        self._probe_disk = probe_disk
        self.disk_fault: str | None = None
        """The cause and the mend, from a failed write until one has worked."""
        self.after_commit: list[Callable[[Core], None]] = []
        """Each may look at the core's memory between two turns, and start tasks."""
        self.after_reopening: list[Callable[[Core], None]] = []
        """Each may give a core that was rebuilt in a disk fault what the shell still knows."""
        self.ended = trio.Event()
        """Once it is set there are no more turns, and the daemon must open the node afresh."""
        self.damage: str | None = None
        """What is wrong with the record, if that is why."""
        self._committed = trio.Event()
        self._jobs_in, self._jobs = trio.open_memory_channel[_Job[Any]](_MAX_JOBS_A_TURN)

    @property
    def is_long(self) -> bool:
        """Whether the latest turn does work that may take minutes."""
        return self._core.record.is_long_turn

    async def call(self, work: Callable[[Core], T]) -> T:
        """Returns once the work is on disk. What it wrote before a `Refusal` stays written."""
        job = _Job(work, is_awaited=True)
        await self._jobs_in.send(job)
        await job.done.wait()
        if job.refusal:
            raise job.refusal
        return job.result

    async def insist(self, work: Callable[[Core], T]) -> T:
        """As `call`, but it waits out a disk fault."""
        while True:
            committed = self._committed
            try:
                return await self.call(work)
            except Refusal as refusal:
                if refusal.code != _STORAGE_FAILED:
                    raise
            await committed.wait()

    async def submit(self, work: Callable[[Core], None]) -> None:
        """Waits only for room in the queue. If its turn fails, the work is dropped."""
        await self._jobs_in.send(_Job(work, is_awaited=False))

    def end(self, damage: str | None = None) -> None:
        self.damage = damage
        self.ended.set()

    async def run(self) -> NoReturn:
        due_at = trio.current_time()
        try:
            self._note_fault(self._probe_disk())
            while True:
                jobs = await self._gather(due_at)
                if self.ended.is_set():
                    await trio.sleep_forever()
                if self.disk_fault and trio.current_time() < due_at and not _awaited(jobs):
                    continue
                transmissions, wait_s = await trio.to_thread.run_sync(self._serve, jobs)
                due_at = trio.current_time() + wait_s
                for transmission in transmissions:
                    self._transmit(transmission)
                if not (self._core.stale or self.disk_fault):
                    self._tell_watchers()
                for job in jobs:
                    job.done.set()
                if self.damage:
                    self.end(self.damage)
        finally:
            self._core.close()

    async def _gather(self, due_at: float) -> list[_Job[Any]]:
        jobs = []
        with trio.move_on_at(due_at):
            jobs.append(await self._jobs.receive())
        with suppress(trio.WouldBlock):
            while len(jobs) < _MAX_JOBS_A_TURN:
                jobs.append(self._jobs.receive_nowait())
        return jobs

    def _tell_watchers(self) -> None:
        for watcher in self.after_commit:
            watcher(self._core)
        self._committed.set()
        self._committed = trio.Event()

    def _serve(self, jobs: Sequence[_Job[Any]]) -> tuple[list[Outbound], float]:
        """Returns what may go out, and the seconds until the next turn is due."""
        unfinished = jobs
        try:
            if not (self.disk_fault and self._probe_disk()):
                transmissions = self._take_turn(jobs)
                unfinished = ()
                self._note_fault(None)
                wake_at = self._core.wake_at()
                wait_s = math.inf if wake_at is None else wake_at - self._core.clock.now()
                return transmissions, max(0.0, wait_s)
        except Exception as error:  # Nobody is there to restart a hub: roll back and carry on.
            self._core.stale = True
            if not is_disk_fault(error):
                if is_damage(error):
                    self.damage = Damaged.by(error).fault
                else:
                    log.exception("a turn failed")
                for job in unfinished:
                    job.refusal = rolled_back(error)
                return [], _REST_S
            self._note_fault(self._probe_disk() or _unwritable(error))
        for job in _awaited(unfinished):
            self._answer_read_only(job)
        return [], _REST_S

    def _take_turn(self, jobs: Sequence[_Job[Any]]) -> list[Outbound]:
        if self._core.stale or self.disk_fault:
            self._reopen()
        with self._core.turn() as transmissions:
            if self.disk_fault:
                self._core.record.save_hints()  # A turn that wrote nothing would prove nothing.
            for job in jobs:
                job.run(self._core)
        return transmissions

    def _answer_read_only(self, job: _Job[Any]) -> None:
        assert self.disk_fault
        try:
            if self._core.stale:
                self._reopen()
            job.result, job.refusal = read_only(self._core, job.work, self.disk_fault), None
        except Refusal as refusal:
            job.refusal = refusal
        except Exception as error:
            self._core.stale = True
            if not is_disk_fault(error):
                log.exception("a call failed")
            job.refusal = rolled_back(error)

    def _reopen(self) -> None:
        self._core = self._core.reopened()
        for listener in self.after_reopening if self.disk_fault else ():
            listener(self._core)

    def _note_fault(self, fault: str | None) -> None:
        if fault and not self.disk_fault:
            log.error("%s. Until then nothing is sent, received or promised", fault)
        elif self.disk_fault and not fault:
            log.info("the disk takes writes again")
        self.disk_fault = fault


def read_only(core: Core, work: Callable[[Core], T], disk_fault: str) -> T:
    """Work with no turn around it, refused if it writes. Reopen the core before its next turn."""
    core.clock.tick()
    core.record.one("PRAGMA query_only = ON")
    try:
        with core.record.transaction():
            return work(core)
    except sqlite3.Error as error:
        core.stale = True
        if not is_disk_fault(error):
            raise
        raise Refusal(_STORAGE_FAILED, f"nothing was done: {disk_fault}") from None


def rolled_back(error: Exception) -> Refusal:
    if is_damage(error):
        return Damaged.by(error)
    if isinstance(error, sqlite3.DatabaseError):
        return Refusal(
            _STORAGE_FAILED, f"nothing was done: the record says {error}; check the disk"
        )
    return Refusal("internal_error", "nothing was done: a bug; the daemon's log has more")


def _awaited(jobs: Sequence[_Job[Any]]) -> list[_Job[Any]]:
    return [job for job in jobs if job.is_awaited]


def _unwritable(error: Exception) -> str:
    return f"the record cannot be written ({error}); make room, or check the disk"
