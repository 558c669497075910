"""The drills that benchmarks run, and the running of one for its time or its airtime."""

import time
from collections.abc import Sequence
from typing import NamedTuple

from ...providers.contract.errors import Refusal
from ..drills import files
from ..drills.observer import Score
from ..drills.plan import Contact, Message, Plan
from ..drills.runner import Outcome, run
from ..drills.scenarios import SCENARIOS
from ..radios.settings import Settings
from . import Bench

RADIO = Settings("US", "LONG_FAST")
"""On which airtime is priced, ours and others'. It has no duty cycle, so that nothing waits."""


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


def lossless(
    contacts: Sequence[Contact],
    messages: Sequence[Message],
    duration_s: float,
    chatter_s: float = 0,
    firmware: str = RADIO.firmware,
) -> Outcome:
    """Waypost on `RADIO` with no loss. Raises `Refusal` unless every message is receipted."""
    plan = Plan(
        name="lossless",
        duration_s=duration_s,
        contacts=tuple(contacts),
        messages=tuple(messages),
        region=RADIO.region,
        preset=RADIO.preset,
        firmware=firmware,
        chatter_s=chatter_s,
    )
    outcome = run(plan, "waypost")
    if missing := len(messages) - outcome.score.receipted:
        raise Refusal("failed", f"{missing} messages got no receipt, so no figure would be fair.")
    return outcome
