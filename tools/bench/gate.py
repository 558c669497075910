"""How long the gate takes when all of a thousand grants are for the one action asked."""

import time
from collections.abc import Callable
from functools import partial
from statistics import median

from ...daemon.agent.grants import ASSISTANT
from ...daemon.core import Core
from ...daemon.kernel.authority import DAY_S, Grant, Limit, Payer, Request, Tier, Verdict
from . import Bench, Figure
from .world import World

_GRANTS = 1000
_QUOTA = {"actions": Limit(20, DAY_S)}


def _key(number: int) -> str:
    return f"{number:064x}"


_SPENT = "all of which fit, with the node's budget used up"
_EACH_SPENT = "all of which fit, each with its own quota used up"

# The scope of each grant by its number, and the verdict on a message to the last one's contact.
_CASES: dict[str, tuple[Callable[[int], list[str] | None], Verdict]] = {
    "only the last of which fits": (lambda number: [_key(number)], Verdict.RUN),
    "all of which fit": (lambda number: None, Verdict.RUN),
    _SPENT: (lambda number: None, Verdict.DENY),
    _EACH_SPENT: (lambda number: None, Verdict.DENY),
    "none of which fits": (lambda number: [_key(number + _GRANTS)], Verdict.DENY),
}


async def measure(bench: Bench) -> list[Figure]:
    world, figures = World(bench.folder), []
    for case in _CASES:
        node = world.node("Hub")
        if case == _SPENT:
            node.call("limit.set", scope="node", resource="actions", amount=0)
        times_ms = node.do(partial(_decide_often, case))
        node.stop()
        title = f"one decision with {_GRANTS} grants, {case}"
        figures.append(Figure(title, median(times_ms), "ms", at_most=1))
        if case == _EACH_SPENT:
            figures.append(Figure("the first of those, which finds them so", times_ms[0], "ms"))
    return figures


def _decide_often(case: str, core: Core) -> list[float]:
    scope, expected = _CASES[case]
    for grant in list(core.grants.held(ASSISTANT, "message.send")):
        core.grants.revoke(grant.id)
    for number in range(_GRANTS):
        grant = Grant(ASSISTANT, "message.send", Tier.AUTONOMOUS, scope(number), limits=_QUOTA)
        core.grants.give(grant)
        if case == _EACH_SPENT:
            core.gate.budgets.reserve(Payer(ASSISTANT.principal, grants=[grant]), {"actions": 20})
    request = Request(
        actor=ASSISTANT,
        action="message.send",
        provider="mesh",
        destinations=[_key(_GRANTS - 1)],
        cost={"actions": 1, "storage_bytes": 100},
    )
    times_ms = []
    for _ in range(1000):
        started = time.perf_counter()
        verdict = core.gate.decide(request).verdict
        times_ms.append(1000 * (time.perf_counter() - started))
        assert verdict is expected
    return times_ms
