"""Takes turns on the core, and keeps calls for help going while the disk takes no writes.

After a write fails, new events are kept in memory. The core then only hears calls for help and the
owner's `ack`, raises alerts and replies to callers. It sends no frame, so no other node is promised
anything that a crash could lose. Once the disk takes writes again, those events are saved, and any
call goes to the team as if the radio had been out of range.

This is synchronous, so that the daemon and the simulations run the same code.
"""

import logging
import sqlite3
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, TypeVar

from ...providers.contract.errors import Refusal
from ..core import Core
from ..kernel.executor import Errand
from ..kernel.home import Disk
from ..kernel.part import Outbound
from ..kernel.record.disk import is_disk_fault

T = TypeVar("T")

STORAGE_FAILED = "storage_failed"
# After a failed turn, timers wait this long, so that a full disk does not spin the CPU.
REST_S = 5.0

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Need:
    """What a piece of work may use while the disk takes no writes."""

    NOTHING: ClassVar["Need"]
    MEMORY: ClassVar["Need"]

    memory: bool = False
    """Whether it may write to memory, to be saved later. If not, it runs only if someone waits for
    it, and is refused if it writes."""
    reserve: Callable[[Core], bool] = lambda core: False
    """Whether it may use the disk space that is kept for a call for help."""


Need.NOTHING, Need.MEMORY = Need(), Need(memory=True)


@dataclass
class Job(Generic[T]):
    """A piece of work for one turn, and its result."""

    work: Callable[[Core], T]
    need: Need = Need.NOTHING
    is_awaited: bool = True
    result: T = field(init=False)
    refusal: Refusal | None = None

    def run(self, core: Core) -> None:
        try:
            self.result, self.refusal = self.work(core), None
        except Refusal as refusal:
            self.refusal = refusal

    def outcome(self) -> T:
        if self.refusal:
            raise self.refusal
        return self.result


class Keeper:
    def __init__(self, core: Core, disk: Disk) -> None:
        self.core = core
        self.disk_fault: str | None = None
        """Why the disk takes no writes and what to do about it, or None while it takes them."""
        self._disk = disk
        self._running: list[Errand] = []
        """As of the last turn."""
        self._reader: Core | None = None
        self._note_fault(disk.write_fault())

    def serve(self, jobs: Sequence[Job[Any]]) -> list[Outbound]:
        """One turn. Returns what may go out. After an error, mark the core as stale."""
        if self.disk_fault:
            self._try_disk(jobs)
        if self.disk_fault:
            return self._serve_from_memory(jobs)
        try:
            return self._take_turn(jobs)
        except sqlite3.Error as error:
            if not is_disk_fault(error):
                raise
            self.core.stale = True
            self._note_fault(self._disk.write_fault() or _unwritable(error))
        return self.serve(jobs) if self._spends_reserve(jobs) else self._serve_from_memory(jobs)

    def wait_s(self) -> float | None:
        """Until the next turn is due, if nothing else happens."""
        wake_at, now = self.core.wake_at(), self.core.clock.now()
        waits = [REST_S] if self.disk_fault else []
        return min(waits if wake_at is None else [*waits, max(0.0, wake_at - now)], default=None)

    def _take_turn(self, jobs: Sequence[Job[Any]]) -> list[Outbound]:
        self._freshen()
        self.core.disk, self.core.disk_fault = self._disk, self.disk_fault
        with self.core.turn() as transmissions:
            for job in jobs:
                job.run(self.core)
        self._running = [*self.core.executor.errands.running.values()]
        return transmissions

    def _freshen(self) -> None:
        if self.core.stale:
            self.core = self.core.reopened()
            if self.disk_fault:  # The errands' tasks are still running, and will answer.
                self.core.executor.errands.resume(self._running)

    def _move_to_memory(self) -> None:
        self._freshen()
        if not self.core.record.is_in_memory:
            self.core.record.continue_in_memory()

    def _serve_from_memory(self, jobs: Sequence[Job[Any]]) -> list[Outbound]:
        self._move_to_memory()
        transmissions = self._take_turn([job for job in jobs if job.need.memory])
        for job in jobs:
            if job.is_awaited and not job.need.memory:
                self._read(job)
        return transmissions

    def _read(self, job: Job[Any]) -> None:
        """Uses a second core, since a refused write would lose the first one's queued texts."""
        assert self.disk_fault
        reader, core = self._reader, self.core
        if not reader or reader.stale or _state(reader) != _state(core):
            reader = core.reopened()
            reader.executor.errands.resume(self._running)
        try:
            job.result, job.refusal = read_only(reader, job.work, self.disk_fault), None
        except Refusal as refusal:
            job.refusal = refusal
        except Exception:
            log.exception("a call failed")
            job.refusal, reader.stale = bug(), True
        self._reader = reader

    def _try_disk(self, jobs: Sequence[Job[Any]]) -> None:
        self._move_to_memory()
        if self._disk.write_fault() and (
            not self._spends_reserve(jobs) or self._disk.write_fault()
        ):
            return
        try:
            self.core.record.return_to_disk()
        except sqlite3.Error as error:
            if not is_disk_fault(error):
                raise
        else:
            self._reader = None
            self._note_fault(None)

    def _spends_reserve(self, jobs: Sequence[Job[Any]]) -> bool:
        return any(job.need.reserve(self.core) for job in jobs) and self._disk.spend_reserve()

    def _note_fault(self, fault: str | None) -> None:
        if fault and not self.disk_fault:
            log.error("%s. Until then only calls for help are taken", fault)
        elif self.disk_fault and not fault:
            log.info("the disk takes writes again")
        self.disk_fault = fault


def read_only(core: Core, work: Callable[[Core], T], disk_fault: str) -> T:
    """Does work outside any turn. If it writes, it is refused and the core becomes stale."""
    core.clock.tick()
    core.record.one("PRAGMA query_only = ON")
    try:
        with core.record.transaction():
            return work(core)
    except sqlite3.Error as error:
        core.stale = True
        if not is_disk_fault(error):
            raise
        raise Refusal(STORAGE_FAILED, f"nothing was done: {disk_fault}") from None
    finally:
        core.record.one("PRAGMA query_only = OFF")


def bug() -> Refusal:
    return Refusal("internal_error", "nothing was done: a bug; the daemon's log has more")


def _state(core: Core) -> object:
    return core.record.length, core.links


def _unwritable(error: Exception) -> str:
    return f"the record cannot be written ({error}); make room, or check the disk"
