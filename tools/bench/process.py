"""What a daemon costs, as the kernel tells it, and how long a piece of work takes."""

import os
import re
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import Protocol

import trio

# Two of the radio's own reports, which come each minute.
IDLE_S = 120
# Long enough for trio to retire its spare threads, each of which wakes once to go.
_SETTLE_S = 15


class HasProcess(Protocol):
    @property
    def process(self) -> trio.Process | None: ...


def median_ms(
    work: Callable[[], object], runs: int = 9, clock: Callable[[], float] = time.perf_counter
) -> float:
    spans_s = []
    for _ in range(runs):
        started = clock()
        work()
        spans_s.append(clock() - started)
    return 1000 * median(spans_s)


cpu_ms = partial(median_ms, clock=time.process_time)


def cpu_s(daemon: HasProcess) -> float:
    fields = (_proc(daemon) / "stat").read_text().rpartition(")")[2].split()
    user, system = map(int, fields[11:13])
    return (user + system) / os.sysconf("SC_CLK_TCK")


def resident_mib(daemon: HasProcess) -> float:
    return _resident_mib(_proc(daemon))


def own_resident_mib() -> float:
    return _resident_mib(Path("/proc/self"))


def _resident_mib(process: Path) -> float:
    return _total(r"VmRSS:\s*(\d+)", process / "status") / 1024


async def wakes_a_second(daemon: HasProcess) -> float:
    """Leaves it alone, and counts each time that one of its threads went back to sleep."""
    await trio.sleep(_SETTLE_S)
    counts = {thread: _sleeps(thread) for thread in _threads(daemon)}
    before = sum(counts.values())
    # Sampled, since a thread's count ends with the thread.
    for _second in range(IDLE_S):
        await trio.sleep(1)
        counts |= {thread: count for thread in _threads(daemon) if (count := _sleeps(thread))}
    return (sum(counts.values()) - before) / IDLE_S


def _threads(daemon: HasProcess) -> list[Path]:
    return list((_proc(daemon) / "task").iterdir())


def _sleeps(thread: Path) -> int:
    try:
        return _total(r"\nvoluntary_ctxt_switches:\s*(\d+)", thread / "status")
    except (FileNotFoundError, ProcessLookupError):
        return 0


def _total(pattern: str, file: Path) -> int:
    return sum(map(int, re.findall(pattern, file.read_text())))


def _proc(daemon: HasProcess) -> Path:
    assert daemon.process
    return Path(f"/proc/{daemon.process.pid}")
