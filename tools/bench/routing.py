"""How much of what can arrive each router delivers, how soon, and for how much airtime."""

from collections.abc import Iterator
from dataclasses import replace

from ...profiles.lora import regions
from ..drills.observer import Score
from ..drills.plan import ROUTERS, Plan
from . import Bench, Figure
from .drills import Timed, plans, timed

# Half of the airtime that the 36-node trace took before searching had a budget, in seconds, by
# firmware and by the time between positions.
_CROWD_TARGETS_S = {
    ("2.7", 300): 4250, ("2.7", 3600): 11_271, ("2.7", 0): 15_541,
    ("2.8", 300): 7315, ("2.8", 3600): 22_600, ("2.8", 0): 33_867,
}  # fmt: skip
# Epidemic's copies grow with the crowd, so the same thrift is a smaller share of a larger drill.
_CROWD_NODES, _SHARE_IN_A_CROWD, _SHARE_AMONG_FEW = 36, 1 / 3, 0.8


async def measure(bench: Bench) -> list[Figure]:
    figures: list[Figure] = []
    for plan in plans(bench):
        # The targets for delivery and cost are set for the real traces, as their files have them.
        figures += _compare(plan, has_targets=bench.data is not None)
        if bench.data is not None and len(plan.nodes) == _CROWD_NODES:
            figures += _in_every_setting(plan)
    return figures


def _in_every_setting(plan: Plan) -> Iterator[Figure]:
    for (firmware, chatter_s), target_s in _CROWD_TARGETS_S.items():
        score = timed(replace(plan, firmware=firmware, chatter_s=chatter_s), "waypost").score
        chatter = f"chatter every {chatter_s} s" if chatter_s else "silent"
        title, share = f"{plan.name}, {firmware}, {chatter}", score.delivered / score.possible
        yield Figure(f"{title}: delivered of those that can arrive", 100 * share, "%", at_least=90)
        yield Figure(f"{title}: airtime", score.airtime_s, "s", at_most=target_s)
        yield from (replace(each, name=f"{title}: {each.name}") for each in _safety(plan, score))


def _compare(plan: Plan, has_targets: bool) -> Iterator[Figure]:
    runs = {router: timed(plan, router) for router in ROUTERS}
    title = f"{plan.name}, {len(plan.nodes)} nodes, chatter every {plan.chatter_s:.0f} s"
    epidemic = runs["epidemic"].score
    yield Figure(f"{title}: can arrive", epidemic.possible, f"of {epidemic.sent}")
    for router, run in runs.items():
        results = _results(plan, run, epidemic)
        if not (has_targets and router == "waypost"):
            results = (replace(each, at_most=None, at_least=None) for each in results)
        for figure in (*results, *_safety(plan, run.score)):
            yield replace(figure, name=f"{title}, {router}: {figure.name}")


def _results(plan: Plan, run: Timed, epidemic: Score) -> Iterator[Figure]:
    score = run.score
    yield Figure("delivered", score.delivered, "")
    yield Figure("receipted", score.receipted, "")
    if score.delivered and score.latency_p50_s is not None and score.latency_p95_s is not None:
        share = 100 * score.delivered / score.possible
        yield Figure("delivered of those that can arrive", share, "%", at_least=90)
        yield Figure("median latency", score.latency_p50_s / 3600, "h")
        yield Figure("95th percentile of latency", score.latency_p95_s / 3600, "h")
        yield Figure("airtime for each delivery", each_s := score.airtime_s / score.delivered, "s")
        if epidemic.delivered:
            ratio = each_s / (epidemic.airtime_s / epidemic.delivered)
            target = _SHARE_IN_A_CROWD if len(plan.nodes) >= _CROWD_NODES else _SHARE_AMONG_FEW
            yield Figure("that airtime against epidemic's", ratio, "×", at_most=target)
    yield Figure("run time", run.cpu_s, "s of CPU", at_most=120)


def _safety(plan: Plan, score: Score) -> Iterator[Figure]:
    limit = regions()[plan.region].duty_percent
    yield Figure("duplicates", score.duplicates, "", at_most=0)
    yield Figure("false receipts", score.false_receipts, "", at_most=0)
    yield Figure("busiest radio's worst hour", 100 * score.max_duty, "%", at_most=limit)
