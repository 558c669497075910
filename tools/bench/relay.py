"""What a relay costs its host."""

import time
from collections.abc import Awaitable, Callable
from statistics import median

import trio

from ..stage import open_stage
from . import Bench, Figure
from .idle import IDLE_MIB
from .process import resident_mib

_RUNS = 7
_START_S = 0.5  # Half of what 0.1.0 takes on the machine that docs/figures.md names.


async def measure(bench: Bench) -> list[Figure]:
    async with open_stage(bench.folder, preset="SHORT_FAST") as stage:
        ana, relay, _ = await stage.team("Ana", "Relay", "Ben")
        stage.meet(ana, relay)
        with trio.fail_after(120):
            await ana.reaches(await ana.send("Ben", "the north gate is open"), "relay_custody")
        holding_mib = resident_mib(relay)
        await ana.kill()

        async def start() -> None:
            await relay.start()
            await relay.links_are("up")

        ready_s = []
        for _run in range(_RUNS):
            await relay.kill()
            ready_s.append(await _timed(start))
        status_s = [await _timed(lambda: relay.cli("status")) for _run in range(_RUNS)]
    return [
        Figure("from start until the radio link is up", median(ready_s), "s", at_most=_START_S),
        Figure("resident memory with a bundle in custody", holding_mib, "MiB", at_most=IDLE_MIB),
        Figure("waypost status", median(status_s), "s", at_most=0.3),
    ]


async def _timed(work: Callable[[], Awaitable[object]]) -> float:
    started = time.perf_counter()
    await work()
    return time.perf_counter() - started
