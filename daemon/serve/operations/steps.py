"""Running any action, deciding held steps, and their receipts."""

from typing import Any

from ....providers.contract.actions import State
from ....providers.contract.errors import Refusal
from ...core import Core
from ...kernel.authority import Actor
from ...kernel.executor import Step
from ...mail.service import Mail
from ..api.callers import Caller
from ..api.table import Json, Runtime, operation


def show_step(core: Core, step: Step) -> Json:
    return {
        "id": step.id,
        "action": step.action,
        "args": step.args,
        "summary": core.executor.describe(step),
        "actor": core[Mail].book.actor_label(step.actor),
        "job": step.origin.job,
        "failure": step.failure,
        "result": step.result,
        "held": step.held,
        "in_doubt": core.executor.errands.is_in_doubt(step.id),
        "working": core.executor.errands.is_working(step.id),
        "state": step.state,
        "reason": step.reason,
        "age_s": core.clock.now() - step.created_at,
    }


def show_accepted(core: Core, step: Step) -> Json:
    """A step that was turned down stays on the record, and its caller gets the reason."""
    if step.state in (State.REJECTED, State.FAILED):
        raise Refusal(step.failure or step.state, step.reason)
    return show_step(core, step)


def own_step(core: Core, caller: Caller, step_id: str) -> Step:
    step = core.executor.steps.find(step_id)
    if step is None or not (caller.as_owner or step.actor.principal == caller.principal):
        raise not_yours(step_id)
    return step


def not_yours(id: str) -> Refusal:
    return Refusal("unknown_id", f"nothing of yours has the id {id!r}")


def _step_id(core: Core, typed: str) -> str:
    """Refuses a job's id: the job may have moved on to a step that the owner has not read."""
    if job := core.jobs.find(typed):
        raise Refusal(
            "unknown_id", f"that is a job; `waypost job show {job.id}` has its steps' ids"
        )
    return typed


@operation("step.run")
def run(core: Core, caller: Caller, action: str, args: dict[str, Any]) -> Json:
    """Put an action to the gate as the caller. The owner's own command is its confirmation."""
    caller.require_action(core, action)
    return show_accepted(core, core.executor.submit(caller.actor, action, args))


@operation("step.wait")
async def wait(runtime: Runtime, caller: Caller, id: str) -> Json:
    """Wait while an outside provider is `working` on one of the caller's steps."""
    step = await runtime.turns.call(lambda core: own_step(core, caller, id))
    await runtime.turns.until(lambda core: not core.executor.errands.is_working(step.id))
    return await runtime.turns.call(lambda c: show_accepted(c, c.executor.steps.get(step.id)))


@operation("step.held", offline=True)
def held(core: Core) -> list[Json]:
    """The steps that wait for the owner's decision."""
    return [show_step(core, step) for step in core.executor.undecided()]


@operation("step.approve")
def approve(core: Core, caller: Caller, id: str) -> Json:
    """Run a held step, once."""
    return show_accepted(core, core.executor.approve(_step_id(core, id), caller.principal))


@operation("step.deny")
def deny(core: Core, id: str) -> Json:
    """Reject a held step."""
    return show_step(core, core.executor.deny(_step_id(core, id)))


@operation("step.undo")
def undo(core: Core, id: str) -> Json:
    """Take back a reversible step."""
    return show_step(core, core.executor.undo(_step_id(core, id)))


@operation("step.resolve")
def resolve(core: Core, id: str, happened: bool) -> Json:
    """Say what became of a step whose outcome nobody could find out."""
    return show_step(core, core.executor.errands.resolve(id, happened))


def show_receipt(core: Core, step: Step) -> Json:
    events = {event.kind: event.data for event in core.record.stream(step.id)}
    lost = {"choice": "", "rule": "unknown, since the record was damaged", "destinations": []}
    proposed, started = events.get("step.proposed", lost), events.get("step.started", {})
    authors, private = step.origin.labels.to_data()
    plan = job.plan if (job := core.jobs.find(step.origin.job or "")) else None
    action = core.executor.catalogue.get(step.action, step.provider)
    return {
        "planner": plan.planner if plan else step.actor.via or step.actor.principal,
        "model": plan.model if plan else None,
        "inputs": {
            "args": step.args,
            "authors": [core[Mail].book.actor_label(Actor(each)) for each in authors],
            "private": private,
        },
        "provider": step.provider,
        "provider_choice": proposed["choice"],
        "authority": {
            "rule": proposed["rule"],
            "grants": started.get("grants", []),
            "approved": "step.approved" in events,
        },
        "destinations": [*map(core[Mail].book.contacts.label, proposed["destinations"])],
        "cost": started.get("cost", {}) | events.get("step.result", {}).get("cost", {}),
        "result": {"state": step.state, "reason": step.reason, "failure": step.failure},
        "compensation": action.reversal if action else None,
    }
