"""How much more it costs to use a hub that is ten times the usual size."""

import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from functools import partial
from statistics import median

import trio

from ..stage import Daemon, open_stage
from . import Bench, Figure
from .grown import Size, contact_name, grow
from .process import cpu_s, resident_mib

USUAL = Size(messages=10_000, contacts=100, held=1_000)
TENFOLD = Size(messages=100_000, contacts=1_000, held=10_000)
_STARTS, _CALLS, _PAGE = 7, 100, 50
_START_CPU, _CONVERSATIONS = "CPU time for a start", f"{_PAGE} conversations"
_TARGET, _TIGHTER_TARGETS = 1.5, {_START_CPU: 1.2, _CONVERSATIONS: 1.2}
_TEXT = "the north gate is open"


async def measure(bench: Bench) -> list[Figure]:
    async with open_stage(bench.folder) as stage:
        hubs = [stage.make(name, (await stage.radios.start(name)).url) for name in ("Usual", "Big")]
        for hub, size in zip(hubs, (USUAL, TENFOLD), strict=True):
            grow(hub.home, size, _TEXT)
        return await compare(*hubs)


async def compare(usual: Daemon, big: Daemon) -> list[Figure]:
    """They take turns, so that whatever else the machine does falls on both alike."""
    samples: dict[tuple[str, str], dict[Daemon, list[float]]] = defaultdict(
        lambda: {usual: [], big: []}
    )
    for hub in (usual, big) * _STARTS:
        await hub.kill()
        samples["a start, until the radio link is up", "ms"][hub] += [await _ms(partial(_up, hub))]
        samples[_START_CPU, "ms"][hub] += [1000 * cpu_s(hub)]
        samples["memory", "MiB"][hub] += [resident_mib(hub)]
        await hub.kill()
    for hub in usual, big:
        await _up(hub)
    for number in range(_CALLS):
        for hub in usual, big:
            calls = {
                "sending": partial(hub.send, contact_name(number % USUAL.contacts), _TEXT),
                f"a page of {_PAGE} from the inbox": partial(hub.call, "mail.inbox", limit=_PAGE),
                f"a page of {_PAGE} from the outbox": partial(hub.call, "mail.outbox", limit=_PAGE),
                _CONVERSATIONS: partial(hub.call, "conversation.list", limit=_PAGE),
                "status": partial(hub.call, "status"),
            }
            for what, call in calls.items():
                samples[what, "ms"][hub] += [await _ms(call)]
    figures = []
    for (what, unit), by_hub in samples.items():
        small, large = median(by_hub[usual]), median(by_hub[big])
        target = _TIGHTER_TARGETS.get(what, _TARGET)
        figures += [
            Figure(f"{what}, at the usual size", small, unit),
            Figure(f"{what}, at ten times that", large, unit),
            Figure(f"{what}, against the usual", large / small, "×", at_most=target),
        ]
    return figures


async def _up(hub: Daemon) -> None:
    with trio.fail_after(120):
        await hub.start()
        await hub.links_are("up")


async def _ms(work: Callable[[], Awaitable[object]]) -> float:
    started = time.perf_counter()
    await work()
    return 1000 * (time.perf_counter() - started)
