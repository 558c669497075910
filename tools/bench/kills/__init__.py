"""Real daemons are killed 1,000 times under traffic and loss, and then held to their word."""

import os
from collections import Counter
from collections.abc import Sequence

import trio

from .. import Bench, Figure
from .audit import Decision, Evidence, Fault, Kind, audit
from .storm import Moment, Storm

_SEEDS = range(10)
_KILLS_EACH = 100


async def measure(bench: Bench) -> list[Figure]:
    storms = [Storm(seed, _KILLS_EACH) for seed in _SEEDS]
    gathered: list[Evidence] = []
    cores = trio.Semaphore(len(os.sched_getaffinity(0)))

    async def run(storm: Storm) -> None:
        async with cores:
            gathered.append(await storm.blow(bench.folder / str(storm.seed)))

    async with trio.open_nursery() as nursery:
        for storm in storms:
            nursery.start_soon(run, storm)
    return figures(storms, gathered)


def figures(storms: Sequence[Storm], gathered: Sequence[Evidence]) -> list[Figure]:
    moments = sum((storm.moments for storm in storms), Counter[Moment]())
    faults = sum(map(audit, gathered), Counter[Fault]())
    promises = [promise for evidence in gathered for promise in evidence.promises]
    asked = Counter((each.kind, each.decision) for each in promises)
    doubts = [e.effects.get(p.text, 0) for e in gathered for p in e.promises if p.in_doubt]
    counts = {
        "kills": moments.total(),
        **{f"  {moment}": moments[moment] for moment in Moment},
        "calls cut off, and made again": sum(storm.cut_off for storm in storms),
        "messages sent by the owner": asked[Kind.MESSAGE, Decision.NOT_NEEDED],
        "messages approved": asked[Kind.MESSAGE, Decision.APPROVED],
        "messages that the relay took": sum(len(each.handed_over) for each in gathered),
        "reminders approved": asked[Kind.REMINDER, Decision.APPROVED],
        "outside effects approved": asked[Kind.PUMP, Decision.APPROVED],
        "  reported as in doubt, and had happened": sum(map(bool, doubts)),
        "  reported as in doubt, and had not": doubts.count(0),
        "steps denied, or approved too late": sum(asked[kind, Decision.DENIED] for kind in Kind),
    }
    return [
        *(Figure(name, count, "") for name, count in counts.items()),
        *(Figure(fault, faults[fault], "", at_most=0) for fault in Fault),
    ]
