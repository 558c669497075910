"""Re-derives a job from the record. It calls no model and no provider, and writes nothing."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import zip_longest
from typing import Any

import cbor2

from ....providers.contract.errors import Failure
from ....providers.contract.models import Call
from ...kernel.authority import (
    Actor,
    Decision,
    Grant,
    Grants,
    Request,
    Shortfall,
    Situation,
    Switch,
    Tier,
    Verdict,
    judge,
)
from ...kernel.authority.grants import serving
from ...kernel.authority.rules import needing_grants
from ...kernel.executor import Job, Plan, PlannedStep
from ...kernel.record import Event, Record
from ..planning.calls import extended


@dataclass(frozen=True, slots=True, kw_only=True)
class Policy:
    """Changes to the policy that stood at each step. With none, it is that policy."""

    today: bool = False
    without: Collection[str] = ()
    tiers: Mapping[str, Tier] = field(default_factory=dict)
    switches: Mapping[Switch, bool] = field(default_factory=dict)


AS_RECORDED = Policy()


Difference = tuple[int, PlannedStep | None, PlannedStep | None]
"""A place in a plan, the step that was recorded there, and the one that the answers give."""


@dataclass(slots=True)
class Planning:
    answers: int = 0
    differences: list[Difference] = field(default_factory=list)
    edited: set[int] = field(default_factory=set)
    """The steps that the owner changed, which no answer accounts for."""


@dataclass(frozen=True, slots=True)
class Ruling:
    """One time that a step came before the gate."""

    step_id: str
    recorded: Decision
    replayed: Decision
    spent: Collection[str]
    """The grants that are taken to have had no quota left."""


class Replay:
    def __init__(self, record: Record, grants: Grants, job: Job) -> None:
        self._record = record
        self._grants = grants
        self._job = job

    def planning(self) -> Planning:
        """Each version of the plan must be the one before, plus the model's answers since."""
        found = Planning()
        before: Sequence[PlannedStep] = ()
        exchanges: list[Any] = []
        for event in self._record.stream(self._job.id):
            if event.kind == "agent.answered":
                found.answers += 1
                exchanges.append(cbor2.loads(self._record.blob(event.blobs["exchange"])))
            elif event.kind == "job.planned":
                plan = Plan.from_bytes(self._record.blob(event.blobs["plan"]))
                if plan.model and (exchanges or len(plan.steps) != len(before)):
                    derived = before
                    for call in _calls(exchanges, plan.objective):
                        derived = extended(derived, call)
                    found.differences += _differences(plan.steps, derived)
                elif before:
                    found.edited |= {index for index, *_ in _differences(plan.steps, before)}
                before, exchanges = plan.steps, []
        return found

    def rulings(self, policy: Policy = AS_RECORDED) -> list[Ruling]:
        rows = self._record.rows("SELECT seq FROM steps WHERE job = ? ORDER BY seq", self._job.id)
        return [self._ruling(self._record.event(seq), policy) for (seq,) in list(rows)]

    def _ruling(self, proposed: Event, policy: Policy) -> Ruling:
        data = proposed.data
        request = Request.from_data(proposed.principal, data)
        failure = Failure(data["failure"]) if data["failure"] else None
        recorded = Decision(Verdict.from_word(data["verdict"]), data["rule"], failure)
        then = self._grants.as_of(proposed.seq)
        spent = {
            each: Shortfall(f"grant {each} had no quota left", None)
            for each in _passed_over(then, recorded)
        }
        by_use: dict[tuple[Actor, str], list[Grant]] = {}
        for grant in _amended([*self._grants] if policy.today else then, request, policy):
            by_use.setdefault((grant.actor, grant.action), []).append(grant)
        switches = dict.fromkeys(map(Switch, data["switches"]), True) | dict(policy.switches)
        situation = Situation(
            now=self._record.clock.now() if policy.today else proposed.at,
            grants=partial(serving, by_use),
            shortfall=lambda paying: next((spent[g.id] for g in paying if g.id in spent), None),
            switches=frozenset(switch for switch, is_on in switches.items() if is_on),
            ceiling=Tier(data["ceiling"]),
            revoked=failure is Failure.REVOKED_SIGNER,
        )
        replayed = judge(request, situation)
        if spent and judge(request, replace(situation, shortfall=lambda _: None)) == replayed:
            spent = {}
        return Ruling(proposed.stream, recorded, replayed, [*spent])


def _calls(exchanges: Sequence[Any], objective: str) -> list[Call]:
    """An answer to the whole request overrides those to its clauses."""
    whole = [each for each in exchanges if each["request"] == objective]
    answers = (each["answer"] for each in whole[-1:] or exchanges)
    calls = (answer["call"] for answer in answers if answer)
    return [Call(call["tool"], call["args"]) for call in calls if call]


def _differences(
    recorded: Sequence[PlannedStep], derived: Sequence[PlannedStep]
) -> Iterator[Difference]:
    for index, (one, other) in enumerate(zip_longest(recorded, derived)):
        if not (one and other and (one.action, one.args) == (other.action, other.args)):
            yield index, one, other


def _passed_over(grants: Sequence[Grant], recorded: Decision) -> list[str]:
    """The gate falls back to a lower grant when a higher one's own quota has run out."""
    return [
        higher.id
        for used in grants
        if used.id in recorded.rule and recorded.verdict >= Verdict.HOLD
        for higher in grants
        if (higher.actor, higher.action) == (used.actor, used.action)
        and higher.tier > used.tier
        and higher.limits
    ]


def _amended(grants: Sequence[Grant], request: Request, policy: Policy) -> list[Grant]:
    """Another tier keeps each grant's scope. An actor that has no grant gets an unscoped one."""
    kept = [grant for grant in grants if grant.id not in policy.without]
    if (tier := policy.tiers.get(request.action)) is None:
        return kept
    kept = [replace(each, tier=tier) if each.action == request.action else each for each in kept]
    holders = {grant.actor for grant in kept if grant.action == request.action}
    lacking = (actor for actor in needing_grants(request.actor) if actor not in holders)
    return kept + [Grant(actor, request.action, tier, id="supposed") for actor in lacking]
