"""Replaying a job from the record, as it ran or under another policy."""

from collections.abc import Iterator, Sequence

from ....providers.contract.errors import Refusal
from ...core import Core
from ...kernel.authority import Decision, Switch, Tier, Verdict
from ...kernel.executor import Job, PlannedStep
from ...kernel.words.names import require_known
from ...serve.api.table import Json, operation
from ...serve.operations.jobs import show_job
from ..autonomy.replay import AS_RECORDED, Planning, Policy, Replay, Ruling


@operation("job.replay", offline=True)
def replay(
    core: Core,
    id: str,
    today: bool = False,
    without: tuple[str, ...] = (),
    tiers: dict[str, Tier] | None = None,
    halted: bool | None = None,
    shadow: bool | None = None,
) -> Json:
    """Re-derive a job's plan and verdicts with no model and no effect, or try another policy."""
    job = core.jobs.get(id)
    switches = {Switch.HALT: halted, Switch.SHADOW: shadow}
    policy = Policy(
        today=today,
        without=tuple(_grant_id(core, each) for each in without),
        tiers={_action(core, name): tier for name, tier in (tiers or {}).items()},
        switches={switch: is_on for switch, is_on in switches.items() if is_on is not None},
    )
    run = Replay(core.record, core.grants, job)
    planning, rulings = run.planning(), run.rulings()
    steps = [_show_ruling(core, ruling) for ruling in rulings]
    if policy != AS_RECORDED:
        is_reached = True
        for step, ruling in zip(steps, run.rulings(policy), strict=True):
            step["otherwise"] = _show_decision(ruling.replayed) | {"reached": is_reached}
            is_reached = is_reached and ruling.replayed.verdict >= Verdict.HOLD
    return {
        "job": show_job(core, job),
        "same": not planning.differences and all(step["same"] for step in steps),
        "answers": planning.answers,
        "plan_differences": [
            {"step": index + 1, "recorded": show_call(recorded), "derived": show_call(derived)}
            for index, recorded, derived in planning.differences
        ],
        "steps": steps,
        "unreached": [show_call(each) for each in job.plan.steps[len(core.jobs.entered(job)) :]],
        "on_trust": [*_on_trust(job, planning, rulings)],
    }


def _grant_id(core: Core, typed: str) -> str:
    """It may have been revoked since."""
    grant_id = typed.strip().lower()
    if not any(event.kind == "grant.given" for event in core.record.stream(grant_id)):
        raise Refusal("unknown_id", f"no grant ever had the id {typed!r}; see `waypost grants`")
    return grant_id


def _action(core: Core, typed: str) -> str:
    require_known("action", [name := typed.strip().lower()], core.executor.catalogue.names())
    return name


def show_call(planned: PlannedStep | None) -> Json | None:
    return {"action": planned.action, "args": planned.shown_args} if planned else None


def _show_decision(decision: Decision) -> Json:
    return {"verdict": decision.verdict.word, "rule": decision.rule}


def _show_ruling(core: Core, ruling: Ruling) -> Json:
    step = core.executor.steps.get(ruling.step_id)
    return {
        "id": step.id,
        "action": step.action,
        "summary": core.executor.describe(step),
        "state": step.state,
        "recorded": _show_decision(ruling.recorded),
        "replayed": _show_decision(ruling.replayed),
        "same": ruling.recorded.verdict is ruling.replayed.verdict,
        "otherwise": None,
    }


def _on_trust(job: Job, planning: Planning, rulings: Sequence[Ruling]) -> Iterator[str]:
    if not (planning.answers or job.plan.model):
        yield f"the plan, which came from {job.plan.planner} and no model"
    for index in sorted(planning.edited):
        yield f"your change to step {index + 1}"
    if rulings:
        yield "that budgets allowed each step, and whether the asker's key was trusted"
        yield "how names and times were resolved, what providers returned, and your approvals"
    for ruling in rulings:
        for grant_id in ruling.spent:
            yield f"that grant {grant_id} had no quota left for step {ruling.step_id}"
