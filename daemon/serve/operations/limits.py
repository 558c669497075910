"""The nested budgets of agents, apps and peers."""

import math
from dataclasses import asdict

from ....providers.contract.errors import Refusal
from ...agent.service import Agent
from ...core import Core
from ...kernel.authority import DAY_S, OWNER, Actor, Cap, Limit, Resource
from ...kernel.authority.budgets import EACH_JOB, EACH_OTHER, NODE
from ...kernel.words.names import require_known
from ...mail.service import Mail
from ..api.table import Json, operation
from .actors import find_actors
from .authority import Amount, Window

_SHARED = (EACH_OTHER, EACH_JOB)


@operation("limit.list", offline=True)
def limits(core: Core) -> list[Json]:
    """The nested budgets, with the use of those that are one account."""
    budgets = core.gate.budgets
    return [
        {
            "scope": core[Mail].book.actor_label(Actor(scope)),
            "resource": resource,
            **asdict(limit),
            "used": budgets.used(scope, resource) if limit.per_s and scope not in _SHARED else None,
        }
        for (scope, resource), limit in budgets.limits.items()
        if limit.amount < math.inf
    ]


@operation("limit.set", offline=True)
def set_limit(
    core: Core, scope: str, resource: str, amount: Amount | None, per_s: Window = DAY_S
) -> list[Json]:
    """Limit `node`, `owner`, `others`, `job`, `agent:NAME`, a contact or a job. Null lifts it."""
    kinds: dict[str, Resource | Cap] = {each: each for each in (*Resource, *Cap)}
    require_known("resource", [resource], kinds)
    kind, word = kinds[resource], scope.strip().lower()
    if word.startswith("agent:"):
        word = str(core[Agent].instances.get(word.removeprefix("agent:")).actor)
    elif word not in (NODE, OWNER.principal, *_SHARED) and not core.jobs.find(word):
        word = find_actors(core, scope)[0].principal
    if kind in (Cap.HOPS, Cap.RELAY_STORAGE) and word != NODE:
        raise Refusal("invalid_params", f"{kind} is limited for the whole node; use the scope node")
    if kind in (Cap.HELD, Cap.LIFETIME) and word.startswith("agent:"):
        raise Refusal("invalid_params", f"{kind} is not limited by instance; use another scope")
    if kind is Cap.LIFETIME and word == EACH_JOB and amount is None:
        raise Refusal("invalid_params", "held steps must expire; give a long time, such as 30d")
    if kind is Cap.LIFETIME and amount == 0:
        raise Refusal("invalid_params", "every job would expire unrun; to stop them: waypost halt")
    limit = Limit(math.inf if amount is None else amount, 0 if isinstance(kind, Cap) else per_s)
    core.gate.budgets.set(word, kind, limit)
    core.apply_grants()
    return limits(core)
