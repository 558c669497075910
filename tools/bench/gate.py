"""How long the gate takes when all of a thousand grants are for the one action asked."""

import time
from statistics import median

from ...daemon.agents.assistant import ASSISTANT
from ...daemon.authority import DAY_S, Grant, Limit, Request, Tier, Verdict
from ...daemon.core import Core
from . import Bench, Figure
from .world import World

_GRANTS = 1000


async def measure(bench: Bench) -> list[Figure]:
    node = World(bench.folder).node("Hub")
    times_ms = node.do(_decide_often)
    node.stop()
    return [Figure(f"one decision with {_GRANTS} grants", median(times_ms), "ms", at_most=1)]


def _decide_often(core: Core) -> list[float]:
    keys = [f"{number:064x}" for number in range(_GRANTS)]
    for key in keys:
        quota = {"actions": Limit(20, DAY_S)}
        core.grants.give(Grant(ASSISTANT, "message.send", Tier.AUTONOMOUS, [key], limits=quota))
    times_ms = []
    for key in keys:
        request = Request(
            actor=ASSISTANT,
            action="message.send",
            provider="mesh",
            destinations=[key],
            cost={"actions": 1, "storage_bytes": 100},
        )
        started = time.perf_counter()
        verdict = core.gate.decide(request).verdict
        times_ms.append(1000 * (time.perf_counter() - started))
        assert verdict is Verdict.RUN
    return times_ms
