"""The drills that benchmarks run, and the running of one against the clock."""

import time
from typing import NamedTuple

from ...providers.contract.errors import Refusal
from ..drills import files
from ..drills.observer import Score
from ..drills.plan import Plan
from ..drills.runner import run
from ..drills.scenarios import SCENARIOS
from . import Bench


class Timed(NamedTuple):
    score: Score
    cpu_s: float


def plans(bench: Bench) -> list[Plan]:
    """The data's drills, or else the bundled scenarios, with the fewest nodes first."""
    if bench.data is None:
        found = [scenario(1) for scenario in SCENARIOS.values()]
    elif not (found := [files.load(path) for path in sorted(bench.data.glob("drills/*.toml"))]):
        raise Refusal("no_drills", f"{bench.data} has no drills/*.toml; check --data, or omit it.")
    return sorted(found, key=lambda plan: len(plan.nodes))


def timed(plan: Plan, router: str) -> Timed:
    started = time.process_time()
    score = run(plan, router).score
    return Timed(score, time.process_time() - started)
