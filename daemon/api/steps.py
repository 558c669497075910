"""Running any action, deciding held steps, and the grants behind them."""

from typing import Any

from ...providers.contract.actions import State
from ...providers.contract.errors import Refusal
from ..authority import OWNER, Grant
from ..core import Core
from ..executor import Step
from .table import Json, operation


def show_step(core: Core, step: Step) -> Json:
    return {
        "id": step.id,
        "action": step.action,
        "args": step.args,
        "summary": core.executor.describe(step),
        "actor": str(step.actor),
        "held": step.held,
        "state": step.state,
        "reason": step.reason,
        "age_s": core.clock.now() - step.created_at,
    }


def show_accepted(core: Core, step: Step) -> Json:
    """A step that was turned down stays on the record, and its caller gets the reason."""
    if step.state in (State.REJECTED, State.FAILED):
        raise Refusal("denied" if step.state is State.REJECTED else "failed", step.reason)
    return show_step(core, step)


@operation("step.run")
def run(core: Core, action: str, args: dict[str, Any]) -> Json:
    """Run an action as the owner, whose own command is its confirmation."""
    return show_accepted(core, core.executor.submit(OWNER, action, args))


@operation("step.held")
def held(core: Core) -> list[Json]:
    """The steps that wait for the owner's decision."""
    return [show_step(core, step) for step in core.executor.steps.held()]


@operation("step.approve")
def approve(core: Core, id: str) -> Json:
    """Run a held step, once."""
    return show_accepted(core, core.executor.approve(id))


@operation("step.deny")
def deny(core: Core, id: str) -> Json:
    """Reject a held step."""
    return show_step(core, core.executor.deny(id))


@operation("step.undo")
def undo(core: Core, id: str) -> Json:
    """Take back a reversible step."""
    return show_step(core, core.executor.undo(id))


@operation("grant.list", offline=True)
def grants(core: Core) -> list[Json]:
    """All authority that anyone but the owner has."""
    return [show_grant(core, grant) for grant in core.grants]


@operation("grant.revoke", offline=True)
def revoke(core: Core, id: str) -> Json:
    """End a grant at once."""
    grant = core.grants.revoke(id.strip().lower())
    core.apply_grants()
    return show_grant(core, grant)


def show_grant(core: Core, grant: Grant) -> Json:
    return {
        "id": grant.id,
        "actor": str(grant.actor),
        "action": grant.action,
        "tier": grant.tier,
        "destinations": grant.destinations and [*map(core.book.contacts.label, grant.destinations)],
        "fields": grant.fields,
        "expires_in_s": grant.expires_at and grant.expires_at - core.clock.now(),
        "limits": {
            resource: {"amount": limit.amount, "per_s": limit.per_s}
            for resource, limit in grant.limits.items()
        },
    }
