"""Jobs: each request's plan, as it can be read before approval, and steering it."""

from collections import defaultdict
from typing import Any

from ....providers.contract.actions import Action, ExternalAction
from ....providers.contract.errors import Failure, Refusal
from ...core import Core
from ...kernel.authority import Verdict
from ...kernel.executor import Job, JobState, PlannedStep, Proposal
from ...kernel.executor.jobs import ACTIVE
from ...mail.service import Mail
from ...sensors.service import Sensing
from ..api.table import Json, PageSize, operation
from .steps import show_step


def show_job(core: Core, job: Job) -> Json:
    return {
        "id": job.id,
        "objective": job.plan.objective,
        "actor": core[Mail].book.actor_label(job.actor),
        "planner": job.plan.planner,
        "model": job.plan.model,
        "state": job.state,
        "held": job.state is JobState.RUNNING and not core.jobs.is_working(job.id),
        "reason": job.reason,
        "failure": job.failure,
        "ambiguity": job.reason if job.failure is Failure.AMBIGUITY else None,
        "age_s": core.clock.now() - job.created_at,
    }


def show_planned(core: Core, job: Job, index: int) -> Json:
    """A step as it ran or waits, or else as the gate would take it now."""
    planned = job.plan.steps[index]
    step = core.executor.steps.find(planned.id)
    shown: Json = {"id": planned.id, "action": planned.action, "args": planned.shown_args}
    shown |= {"summary": planned.action, "state": "planned", "held": False, "result": None}
    try:
        shown |= _forecast(core, core.jobs.forecast(job, planned))
    except Refusal as refusal:
        shown["reason"] = str(refusal)
    if step:
        shown |= show_step(core, step) | {"needs_approval": step.held}
        if action := core.executor.catalogue.get(step.action, step.provider):
            shown |= _declared(action)
    return shown | _dependencies(job, planned, index)


def _declared(action: Action[Any]) -> Json:
    return {
        "provider": action.provider,
        "effect": action.effect,
        "undo": action.reversal,
        "timeout_s": action.timeout_s if isinstance(action, ExternalAction) else None,
    }


def _dependencies(job: Job, planned: PlannedStep, index: int) -> Json:
    sources = {name: f"step {source + 1}" for name, source in planned.inputs.items()}
    return {
        "after": [job.plan.steps[index - 1].id] if index else [],
        "inputs": {name: sources.get(name, "the request") for name in planned.args},
    }


def _forecast(core: Core, proposal: Proposal) -> Json:
    action, request = proposal.action, proposal.request
    sending = core[Mail].sending
    mail = sending.outgoing("", "", proposal.binding.args) if action is sending else None
    airtime = {"airtime_s": core[Mail].post.engine.quote(mail).airtime_s} if mail else {}
    return _declared(action) | {
        "args": proposal.args,
        "summary": action.describe(proposal.binding.args),
        "provider_choice": proposal.choice,
        "fields": request.fields,
        "destinations": [*map(core[Mail].book.contacts.label, request.destinations)],
        "route_policy": mail.policy if mail else None,
        "cost": {**request.cost, **airtime},
        "needs_approval": proposal.decision.verdict is Verdict.HOLD,
        "reason": proposal.decision.rule,
    }


@operation("job.show", offline=True)
def show(core: Core, id: str) -> Json:
    """The whole plan: steps, inputs, providers, effects, costs, approvals and undos."""
    job = core.jobs.get(id)
    steps = [show_planned(core, job, index) for index in range(len(job.plan.steps))]
    thoughts = (each for each in core.record.stream(job.id) if each.kind == "agent.answered")
    costs = [{**each.data["cost"], "wakes": 1} for each in thoughts]
    cost: dict[str, float] = defaultdict(float)
    for part in costs + [step.get("cost", {}) for step in steps]:
        for resource, amount in part.items():
            cost[resource] += amount
    cost["energy_j"] = core[Sensing].energy.estimate_j(
        cost["airtime_s"], cost["cpu_s"], cost["wakes"]
    )
    expires_in_s = job.expires_at - core.clock.now() if job.state in ACTIVE else None
    return show_job(core, job) | {"steps": steps, "cost": cost, "expires_in_s": expires_in_s}


@operation("job.list", offline=True)
def jobs(core: Core, limit: PageSize = 50) -> list[Json]:
    """The latest jobs, oldest first."""
    latest = core.jobs.select("TRUE ORDER BY rowid DESC LIMIT ?", limit or -1)
    return [show_job(core, job) for job in reversed(latest)]


@operation("job.pause")
def pause(core: Core, id: str) -> Json:
    """Start no further step of a job."""
    return show_job(core, core.jobs.pause(id))


@operation("job.resume")
def resume(core: Core, id: str) -> Json:
    """Carry on with a paused job."""
    return show_job(core, core.jobs.resume(id))


@operation("job.cancel")
def cancel(core: Core, id: str) -> Json:
    """End a job, and undo what it did as far as that can be done."""
    return show_job(core, core.jobs.cancel(id))


@operation("job.edit")
def edit(core: Core, step: str, args: dict[str, Any]) -> Json:
    """Change the arguments of a step that has not run. It must be approved anew."""
    return show(core, core.jobs.edit(step, args).id)
