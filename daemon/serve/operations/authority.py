"""Grants and the halt switch."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from ....providers.contract.actions import Action, Effect
from ....providers.contract.errors import Refusal
from ...agent.service import Agent
from ...core import Core
from ...kernel.authority import DAY_S, Actor, Grant, Limit, Resource, Switch, Tier
from ...kernel.authority.reserved import ADMIN, barred
from ...kernel.executor.reading import TEXT, PrivateRead
from ...kernel.words.names import require_known
from ...mail.airtime import AIRTIME
from ...mail.service import Mail
from ...sensors.definition import sensor_key
from ...sensors.reading import ReadSensor
from ...sensors.service import Sensing
from ..api.table import Json, operation
from .actors import find_actors
from .rights import is_bound_to_contacts, is_operation, only_reads

Seconds = Annotated[float, Field(gt=0)]
Window = Annotated[float, Field(gt=0, le=DAY_S)]
Amount = Annotated[float, Field(ge=0)]

_AUTONOMY_S = 30 * DAY_S
_AUTONOMY_QUOTA = Limit(20, DAY_S)


class Quota(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)
    amount: Amount
    per_s: Window = DAY_S


@operation("grant.give", offline=True)
def give(
    core: Core,
    action: str,
    who: str = "agent",
    tier: Tier | None = None,
    to: tuple[str, ...] = (),
    fields: tuple[str, ...] = (),
    providers: tuple[str, ...] = (),
    starts_in_s: Seconds | None = None,
    for_s: Seconds | None = None,
    limits: dict[str, Quota] | None = None,
    replace: bool = False,
) -> list[Json]:
    """Let the agent, an app or a contact use an action. Tier 4 gets a quota and an expiry."""
    action = action.strip().lower()
    served_by = core.executor.catalogue.providers(action)
    require_known("action", [action], core.executor.catalogue.names())
    require_known("provider", providers, served_by)
    require_known("resource", limits or (), [*Resource, AIRTIME])
    if all(isinstance(each, PrivateRead) for each in served_by.values()):
        require_known("field", map(sensor_key, fields), [TEXT])
    if tier is None:
        tier = _usual_tier(next(iter(served_by.values())))
    budget = {name: Limit(each.amount, each.per_s) for name, each in (limits or {}).items()}
    if tier is Tier.AUTONOMOUS:
        budget, for_s = {Resource.ACTIONS.value: _AUTONOMY_QUOTA} | budget, for_s or _AUTONOMY_S
    starts_at = core.clock.now() + (starts_in_s or 0)
    grants = [
        Grant(
            actor,
            action,
            tier,
            destinations=[key for name in to for key in _destinations(core, name)] or None,
            fields=[*map(sensor_key, fields)] or None,
            providers=providers or None,
            starts_at=starts_at if starts_in_s else None,
            expires_at=for_s and starts_at + for_s,
            limits=budget,
        )
        for actor in _grantable(find_actors(core, who), action)
    ]
    if AIRTIME in budget and grants[0].actor.via:
        mend = f"limit {Resource.NETWORK} or {Resource.ACTIONS} instead"
        raise Refusal("invalid_params", f"the agent and apps use your own airtime; {mend}")
    for grant in grants:
        former = [each for each in core.grants.of(grant.actor) if replace and each.action == action]
        core.grants.give(grant)
        for each in former:
            core.executor.revoke(each.id)
    core.apply_grants()
    unknown = {*map(sensor_key, fields)} - {sensor.key for sensor in core[Sensing].sensors}
    doubts = {"unknown_sensors": sorted(unknown) if action == ReadSensor.name else []}
    return [show_grant(core, each) | _beside(core, each) | doubts for each in grants]


def _destinations(core: Core, name: str) -> Sequence[str]:
    """A contact or a group, or an outside server such as `mcp:NAME`."""
    if not (party := name.strip().lower()).startswith(("mcp:", "model:")):
        return core[Mail].book.reach(name).destinations
    servers = *core[Agent].tool_servers, *core[Agent].assistant.servers
    if all(server.party != party for server in servers):
        mend = "see `waypost mcp list` and `waypost model servers`"
        raise Refusal("unknown_name", f"no server is called {name!r}; {mend}")
    return [party]


def _beside(core: Core, grant: Grant) -> Json:
    return {"beside": [show_grant(core, each) for each in core.grants.beside(grant)]}


def _usual_tier(action: Action[Any]) -> Tier:
    if action.effect is Effect.READ:
        return Tier.OBSERVE
    # Admin actions are used when nobody is at the node, so nobody could confirm one.
    return Tier.AUTONOMOUS if action.name.startswith(ADMIN) else Tier.CONFIRMED


def _grantable(actors: list[Actor], action: str) -> list[Actor]:
    if reason := barred(actors[0], action):
        raise Refusal("not_grantable", f"{reason}; see --who in `waypost grant --help`")
    return [actor for actor in actors if not barred(actor, action)]


@operation("grant.list", offline=True)
def grants(core: Core) -> list[Json]:
    """All authority that anyone but the owner has."""
    return [show_grant(core, grant) for grant in core.grants]


@operation("grant.revoke", offline=True)
def revoke(core: Core, id: str) -> Json:
    """End a grant at once, and stop the work that is queued under it."""
    grant = core.executor.revoke(id.strip().lower())
    core.apply_grants()
    return show_grant(core, grant) | _beside(core, grant)


def show_grant(core: Core, grant: Grant) -> Json:
    now = core.clock.now()
    keys = grant.destinations if is_bound_to_contacts(grant) else None
    return {
        "id": grant.id,
        "actor": core[Mail].book.actor_label(grant.actor),
        "action": grant.action,
        "tier": grant.tier,
        "destinations": keys and [*map(core[Mail].book.contacts.label, keys)],
        "is_operation": is_operation(grant),
        "only_reads": only_reads(core, grant),
        "fields": grant.fields,
        "providers": grant.providers,
        "starts_in_s": grant.starts_at and grant.starts_at - now,
        "expires_in_s": grant.expires_at and grant.expires_at - now,
        "limits": {resource: asdict(limit) for resource, limit in grant.limits.items()},
    }


@operation("grant.explain", offline=True)
def explain(core: Core, action: str, args: dict[str, Any], who: str = "agent") -> Json:
    """What the gate would say to a call now, by which rule. Nothing is done."""
    actor, action = find_actors(core, who)[0], action.strip().lower()
    catalogue = core.executor.catalogue
    require_known("action", [action], catalogue.names())
    fields = next(iter(catalogue.providers(action).values())).arguments.model_fields
    needed = [name for name, field in fields.items() if field.is_required()]
    if not set(needed) <= set(args):
        example = " ".join(f"{name}=..." for name in needed)
        raise Refusal("invalid_arguments", f"the answer depends on the call; add {example}")
    proposal = catalogue.consider(actor, action, args)
    return {
        "actor": core[Mail].book.actor_label(actor),
        "summary": proposal.action.describe(proposal.binding.args),
        "verdict": proposal.decision.verdict.word,
        "rule": proposal.decision.rule,
        "failure": proposal.decision.failure,
        "provider": proposal.action.provider,
        "provider_choice": proposal.choice,
    }


@operation("action.list", offline=True)
def actions(core: Core) -> list[Json]:
    """Each action of each provider, with its effect class and its undo."""
    catalogue = core.executor.catalogue
    return [
        {
            "name": action.name,
            "summary": action.summary,
            "provider": action.provider,
            "arguments": action.arguments.model_json_schema(),
            "effect": action.effect,
            "undo": action.reversal,
        }
        for name in sorted(catalogue.names())
        for action in catalogue.providers(name).values()
    ]


@operation("authority.halt", offline=True)
def halt(core: Core, halted: bool = True) -> Json:
    """Make every step of every agent, app and peer wait for the owner's approval."""
    core.gate.switches.set(Switch.HALT, halted)
    return {"halted": halted}
