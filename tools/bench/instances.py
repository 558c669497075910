"""What a thousand agent instances cost at rest, how soon one is ready, and a full one's search."""

import random
import string
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from statistics import median

import trio

from ...daemon.agent.instances import Kind
from ...daemon.agent.instances.memory import recall
from ...daemon.agent.instances.occasions import NewMail, Schedule
from ...daemon.agent.instances.wakes import Order
from ...daemon.agent.packages.archive import write_json
from ...daemon.agent.packages.bundle import Bundle
from ...daemon.agent.packages.package import Package
from ...daemon.agent.service import Agent
from ...daemon.agent.thinking.agent_loop import AgentLoop
from ...daemon.agent.thinking.model_host import ModelHost
from ...daemon.core import Core
from ...daemon.kernel.authority import OWNER, Grant, Tier
from ...daemon.kernel.home import Home
from ...daemon.kernel.slices import finish
from ...daemon.serve import node
from ...daemon.shell.turns import Turns
from ...providers.contract.models import Answer, Call, Prompt
from ..stage import Daemon
from . import Bench, Figure
from .process import cpu_ms, resident_mib, wakes_a_second

_INPUT = {"place": "east well"}
_INSTANCES = 1000
_RESUMED = 50
_FORM = {"schema": {"type": "object", "properties": {"place": {"type": "string"}}}}
_MANIFEST = {
    "name": "@bench/log",
    "version": "1.0.0",
    "type": "agent",
    "schema_version": "2.0",
    "display_name": "Log",
    "author": "Waypost",
    "input": _FORM,
    "output": _FORM,
    "runtime_tools": ["note", "pin"],
    "_meta": {"waypost": {"actions": ["status.read"]}},
}


async def measure(bench: Bench) -> list[Figure]:
    empty, full = (_prepared(bench.folder / str(count), count) for count in (0, _INSTANCES))
    wakes = {}

    async def watch(daemon: Daemon) -> None:
        wakes[daemon] = await wakes_a_second(daemon)

    try:
        for daemon in (empty, full):
            await daemon.start()
        async with trio.open_nursery() as nursery:
            for daemon in (empty, full):
                nursery.start_soon(watch, daemon)
        added_mib = resident_mib(full) - resident_mib(empty)
    finally:
        for daemon in (empty, full):
            await daemon.kill()
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        first, *later = fresh.submit(_resume_some, full.home.path).result()
    wall_ms, used_ms = map(median, zip(*later, strict=True))
    return [
        Figure(f"memory that {_INSTANCES} idle instances add", added_mib, "MiB", at_most=5),
        Figure("wakes that they add", wakes[full] - wakes[empty], "/s", at_most=0),
        Figure("from an order until the model is asked, median", wall_ms, "ms", at_most=50),
        Figure("the same in CPU time", used_ms, "ms"),
        Figure("the first order after a start", first[0], "ms", at_most=50),
        Figure("the same in CPU time", first[1], "ms"),
        *_search_a_full_workspace(empty.home),
    ]


def _search_a_full_workspace(home: Home) -> list[Figure]:
    """Each is the CPU time of one turn, during which the radio waits."""
    core = node.open_core(home)

    def timed(work: Callable[[Core], object]) -> float:
        return cpu_ms(partial(core.perform, work), runs=1)

    instances = core[Agent].instances
    planned = instances.plan("full", OWNER.principal, "@bench/log", "1.0.0")
    workspace = instances.workspace(core.perform(lambda _: instances.add(planned)))
    words, text = _made_up_text(workspace.cap_bytes)
    put_ms, turns_ms = timed(lambda _: workspace.keep(Kind.FILE, "book", text)), []
    while core[Agent].indexer.wake_at() is not None:
        turns_ms.append(timed(lambda _: None))

    def search(rank: int, _core: Core) -> object:
        return recall(workspace, " ".join(words[rank * each] for each in (1, 10, 100)), 5)

    searches_ms = [timed(partial(search, rank)) for rank in range(1, 100, 5)]
    drop_ms = timed(lambda _: workspace.drop(workspace.entries()))
    core.close()
    return [
        Figure("putting in a file that fills a workspace, CPU time", put_ms, "ms"),
        Figure(f"the longest of {len(turns_ms)} turns that index it", max(turns_ms), "ms"),
        Figure("searching it for three words, median", median(searches_ms), "ms"),
        Figure("the longest search", max(searches_ms), "ms"),
        Figure("erasing it with its index", drop_ms, "ms"),
    ]


def _made_up_text(size: int) -> tuple[list[str], bytes]:
    """Paragraphs of words as unevenly common as a language's, and those words, commonest first."""
    rng = random.Random(0)
    words = [
        "".join(rng.choices(string.ascii_lowercase, k=rng.randint(3, 9))) for _ in range(20_000)
    ]
    said = rng.choices(words, [1 / rank for rank in range(1, len(words) + 1)], k=size // 5)
    paragraphs = (" ".join(said[at : at + 40]) for at in range(0, len(said), 40))
    return words, "\n\n".join(paragraphs).encode()[:size]


def _prepared(folder: Path, count: int) -> Daemon:
    """Each instance has a grant, a pin, ten notes, a wake on mail and a monthly one."""
    node.create(home := Home(folder), "Hub", [])
    core = node.open_core(home)
    with core.turn():
        agent = core[Agent]
        package = Package.of({"manifest.json": write_json(_MANIFEST), "prompt.md": b"Keep a log."})
        finish(agent.packages.add(Bundle(package)))
        agent.assistant.choose_model(folder / "unused.gguf")
        for number in range(count):
            planned = agent.instances.plan(str(number), OWNER.principal, package.name, "1.0.0")
            workspace = agent.instances.workspace(agent.instances.add(planned))
            core.grants.give(Grant(planned.actor, "status.read", Tier.OBSERVE))
            for on in NewMail(), Schedule(cron="@monthly", timezone="UTC"):
                agent.wakes.add(planned, Order(on=on, text="check", input=_INPUT, tell=False))
            workspace.keep(Kind.PIN, "checkpoint", b"17")
            for note in range(10):
                workspace.keep(Kind.NOTE, str(note), b"The east well was dry again today.")
    core.close()
    return Daemon("Hub", home)


def _now_ms() -> tuple[float, float]:
    return 1000 * time.perf_counter(), 1000 * time.process_time()


@dataclass
class _Stopwatch(ModelHost):
    """Stands where the model does, and notes when it is asked."""

    asked_at: list[tuple[float, float]] = field(default_factory=list)

    async def propose(self, path: Path, prompt: Prompt) -> Answer:
        self.asked_at.append(_now_ms())
        return Answer(Call("workspace.output", {}), 1)


def _resume_some(folder: Path) -> list[tuple[float, float]]:
    """Wall and CPU time for each, on the real loop and the real disk."""

    def order(name: str, core: Core) -> str:
        return core[Agent].runs.order(core[Agent].instances.get(name), "check", _INPUT).id

    def has_output(run_id: str, core: Core) -> bool:
        runs = core[Agent].runs
        return bool(runs.output(runs.get(run_id))) and not core[Agent].questions.in_hand

    async def main() -> list[tuple[float, float]]:
        core = node.open_core(Home(folder))
        core[Agent].runs.warm_up()  # As a daemon does.
        turns, model, times = Turns(core, print), _Stopwatch(), []
        async with trio.open_nursery() as nursery:
            nursery.start_soon(turns.run)
            nursery.start_soon(AgentLoop(turns, model).run)
            for number in range(0, _INSTANCES, _INSTANCES // _RESUMED):
                await trio.sleep(0.1)
                wall, cpu = _now_ms()
                run_id = await turns.call(partial(order, str(number)))
                await turns.until(partial(has_output, run_id))
                times.append((model.asked_at[-1][0] - wall, model.asked_at[-1][1] - cpu))
            nursery.cancel_scope.cancel()
        return times

    return trio.run(main)
