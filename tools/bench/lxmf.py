"""Waypost beside LXMF, the mail of Reticulum, in one run. docs/figures.md gives the method."""

import time
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from statistics import median

import trio

from ..stage import open_stage
from . import Bench, Figure, lan, lxmf_air
from .airtime import field_texts
from .lxmf_air import Air
from .lxmf_stage import lxmf_node
from .process import HasProcess, cpu_s, resident_mib, wakes_a_second

_METHODS = ("OPPORTUNISTIC", "DIRECT")
_SENDERS = (1, 8, 64)
_TRIAL_TEXTS = 200
_DIRECT_TEXTS, _STORED_TEXTS = 200, 10
_STARTS = 5


async def measure(bench: Bench) -> list[Figure]:
    source, texts = field_texts(bench)
    direct, stored = _spread(texts, _DIRECT_TEXTS), _spread(texts, _STORED_TEXTS)
    figures = [Figure(f"texts, from {source}", len(direct), "")]
    # Counts and sizes do not depend on the load, so these two share their minutes.
    async with trio.open_nursery() as nursery:
        idle: list[Figure] = []
        await nursery.start(_idle, bench.folder, idle)
        figures += await _direct(bench.folder, direct)
        figures += await _stored(bench.folder, "one at a time", [[text] for text in stored])
        figures += await _stored(bench.folder, f"{len(stored)} at once", [stored])
    return [*figures, *idle, *await _starts(bench.folder), *await _rates(bench.folder)]


def _spread(texts: Sequence[str], count: int) -> Sequence[str]:
    return texts[:: max(1, len(texts) // count)][:count]


def _air(what: str, air: Air) -> list[Figure]:
    return [Figure(what, air.size_bytes, "B"), Figure(what, air.airtime_s, "s")]


async def _direct(scratch: Path, texts: Sequence[str]) -> list[Figure]:
    ours = await trio.to_thread.run_sync(lxmf_air.waypost_direct, texts)
    single, linked = [await lxmf_air.lxmf_direct(scratch, texts, each) for each in _METHODS]
    return [
        *_air("Waypost, a proved message", ours),
        *_air("LXMF, a proved message, opportunistic", single["mail"]),
        *_air("LXMF, a proved message, on an open link", linked["mail"]),
        *_air("LXMF, set-up: two announces", single["announce"]),
        *_air("LXMF, set-up: opening that link", linked["link"]),
    ]


async def _stored(scratch: Path, how: str, batches: Sequence[Sequence[str]]) -> list[Figure]:
    ours = await trio.to_thread.run_sync(lxmf_air.waypost_stored, batches)
    theirs = await lxmf_air.lxmf_stored(scratch, batches)
    return [
        *_air(f"Waypost, through a store and proved, {how}", ours),
        *_air(f"LXMF, through a store with no proof, {how}", theirs["mail"]),
        *_air(f"LXMF, set-up: two links to the store, {how}", theirs["link"]),
    ]


async def _idle(
    scratch: Path,
    figures: list[Figure],
    task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED,
) -> None:
    async def watch(name: str, node: HasProcess) -> None:
        wakes = await wakes_a_second(node)
        figures.append(Figure(f"{name}, an idle store's wakes", wakes, "/s"))
        figures.append(Figure(f"{name}, an idle store's memory", resident_mib(node), "MiB"))

    async with (
        open_stage(scratch / "idle") as stage,
        lxmf_node(scratch) as peer,
        lxmf_node(scratch, "store", dials=peer) as theirs,
    ):
        (ours,) = await stage.team("Store")
        task_status.started()
        async with trio.open_nursery() as nursery:
            nursery.start_soon(watch, "Waypost", ours)
            nursery.start_soon(watch, "LXMF", theirs)


async def _starts(scratch: Path) -> list[Figure]:
    ours_s, theirs_s = [], []
    async with open_stage(scratch / "starts") as stage, lxmf_node(scratch) as peer:
        (ours,) = await stage.team("Store")
        for _run in range(_STARTS):
            await ours.kill()
            started = time.perf_counter()
            await ours.start()
            await ours.links_are("up")
            ours_s.append(time.perf_counter() - started)
            started = time.perf_counter()
            async with lxmf_node(scratch, "store", dials=peer):
                theirs_s.append(time.perf_counter() - started)
    return [
        Figure("Waypost, from start until its radio is up", median(ours_s), "s"),
        Figure("LXMF, from start until its interface is up", median(theirs_s), "s"),
    ]


async def _rates(scratch: Path) -> list[Figure]:
    """LXMF runs in whichever way was quickest in a short trial."""
    rate, cpu = await lan.measure(Bench(scratch / "lan", None))
    figures = [
        Figure("Waypost, proved messages, synced to both disks first", rate.value, "/s"),
        Figure("Waypost, CPU time for one, in both nodes", cpu.value, "ms"),
    ]
    ways = list(product(_METHODS, _SENDERS))
    trials = await _pump(scratch, [], lan.TEXTS[:_TRIAL_TEXTS], ways)
    (method, senders), _best = max(zip(ways, trials, strict=True), key=lambda each: each[1])
    for roles, kept in (
        ([], "kept only in memory"),
        (["files"], "filed by the recipient afterwards"),
    ):
        ((a_second, cpu_ms),) = await _pump(scratch, roles, lan.TEXTS, [(method, senders)])
        way = f"{method.lower()}, from {senders} at once"
        figures.append(Figure(f"LXMF, proved messages, {kept} ({way})", a_second, "/s"))
        figures.append(Figure("LXMF, CPU time for one, in both nodes", cpu_ms, "ms"))
        if not roles:
            name, ratio = "Waypost's durable messages, against those", rate.value / a_second
            figures.append(Figure(name, ratio, "×", at_least=1.25))
    return figures


async def _pump(
    scratch: Path, roles: Sequence[str], texts: Sequence[str], ways: Sequence[tuple[str, int]]
) -> list[tuple[float, float]]:
    """For each way to send them: messages a second, and milliseconds of CPU for one."""
    results = []
    async with lxmf_node(scratch, *roles) as ben, lxmf_node(scratch, dials=ben) as ana:
        await ana.meet(ben)
        for method, senders in ways:
            await ana.call("send", ben.key, ["ready?"], method, 1)
            await ben.expect(["ready?"])
            started, cpu_before_s = time.perf_counter(), cpu_s(ana) + cpu_s(ben)
            await ana.call("send", ben.key, texts, method, senders)
            await ben.expect(texts)
            took_s, used_s = time.perf_counter() - started, cpu_s(ana) + cpu_s(ben) - cpu_before_s
            results.append((len(texts) / took_s, 1000 * used_s / len(texts)))
    return results
