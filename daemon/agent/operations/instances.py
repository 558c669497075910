"""Instances: making, keeping, moving and deleting them."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import Base64Bytes, Field

from ....providers.contract.errors import Refusal
from ...core import Core
from ...kernel.authority import Actor
from ...kernel.slices import Slices, outside
from ...mail.service import Mail
from ...serve.api.table import Json, operation
from ...serve.operations.actors import principal_of
from ...serve.operations.authority import show_grant
from ...upkeep.service import Upkeep
from ..instances import Instance, Kind
from ..instances.instances import store_values, usual_name
from ..instances.workspace import MAX_CAP_BYTES
from ..service import Agent
from .packages import encoded

_STREAMS_IN_ONE_TURN = 500


def names_of(core: Core, principals: Iterable[str]) -> list[str]:
    return [core[Mail].book.actor_label(Actor(each)) for each in principals]


def show_version(core: Core, instance: Instance) -> Json:
    instances = core[Agent].instances
    return {"handle": instances.handle(instance), "later": instances.later(instance)}


def _summary(core: Core, instance: Instance) -> Json:
    return {
        "id": instance.id,
        "name": instance.name,
        "for": core[Mail].book.actor_label(Actor(instance.principal)),
        "agent": instance.package,
        "version": instance.version,
        "used_bytes": core[Agent].instances.workspace(instance).used_bytes(),
        "cap_bytes": instance.cap_bytes,
    }


def show_instance(core: Core, instance: Instance) -> Json:
    values, locked = core[Agent].instances.values(instance)
    checkpoints = core[Agent].instances.workspace(instance).entries(Kind.CHECKPOINT)
    return _summary(core, instance) | {
        **show_version(core, instance),
        "input": core[Agent].instances.package(instance).input_schema,
        "skills": instance.skills,
        "model": instance.model,
        "values": values,
        "locked": locked,
        "actions": core[Agent].runs.asked(instance),
        "grants": [show_grant(core, grant) for grant in core.grants.of(instance.actor)],
        "checkpoints": [entry.name for entry in checkpoints],
        "spent": core[Agent].instances.spent(instance.actor),
    }


@operation("instance.new", offline=True)
def new(core: Core, agent: str, name: str | None = None, who: str = "owner") -> Json:
    """Make an instance of an agent for one person or team. It is granted nothing."""
    package, version = core[Agent].packages.find(agent)
    name, principal = name or usual_name(package), principal_of(core, who)
    planned = core[Agent].instances.plan(name, principal, package, version)
    return show_instance(core, core[Agent].instances.add(planned))


@operation("instance.list", offline=True)
def list_instances(core: Core) -> list[Json]:
    """Every instance, with how full its workspace is."""
    return [_summary(core, each) for each in core[Agent].instances.select()]


@operation("instance.show", offline=True)
def show(core: Core, instance: str) -> Json:
    """An instance's stored inputs, grants, model, checkpoints and costs."""
    return show_instance(core, core[Agent].instances.get(instance))


@operation("instance.set", offline=True)
def set_up(
    core: Core,
    instance: str,
    values: dict[str, Any] | None = None,
    lock: bool = False,
    unset: tuple[str, ...] = (),
    model: str | None = None,
    cap_bytes: Annotated[int, Field(ge=0, le=MAX_CAP_BYTES)] | None = None,
) -> Json:
    """Store inputs for one instance, or set its cap or its model. An empty model is the node's."""
    found = changed = core[Agent].instances.get(instance)
    if model and not (Path(model).is_absolute() and Path(model).is_file()):
        raise Refusal("no_model", f"{model} is not a file's full path; see docs/models.md")
    if model is not None:
        changed = replace(changed, model=model or None)
    if cap_bytes is not None:
        changed = replace(changed, cap_bytes=cap_bytes)
    workspace = core[Agent].instances.workspace(changed)
    store_values(workspace, core[Agent].instances.package(found), values or {}, lock, unset)
    return show_instance(core, found if changed == found else core[Agent].instances.change(changed))


@operation("instance.checkpoint", offline=True)
def checkpoint(core: Core, instance: str, name: str = "latest") -> Slices[Json]:
    """Keep a copy of an instance's workspace, in place of any of that name."""
    found = core[Agent].instances.get(instance)
    yield from core[Agent].snapshots.checkpoint(found, name)
    return show_instance(core, found)


@operation("instance.export", offline=True)
def export(core: Core, instance: str) -> Slices[Json]:
    """An instance and its packages in base64, with no grant, key or run."""
    found = core[Agent].instances.get(instance)
    archive = yield from core[Agent].snapshots.export(found)
    return _summary(core, found) | {"archive": (yield from outside(encoded, archive))}


@operation("instance.import", offline=True)
def adopt(
    core: Core, archive: Base64Bytes, name: str | None = None, who: str = "owner"
) -> Slices[Json]:
    """Take in an exported instance. It is granted nothing."""
    adopted = yield from core[Agent].snapshots.adopt(archive, principal_of(core, who), name)
    return show_instance(core, adopted)


@operation("instance.delete", offline=True)
def delete(core: Core, instance: str) -> Slices[Json]:
    """Erase an instance's workspace, checkpoints, runs, wakes and procedures; end its grants."""
    instances = core[Agent].instances
    found = _at_rest(core, instance)
    history = yield from instances.history(found.actor)
    if len(history) > _STREAMS_IN_ONE_TURN:
        yield from core[Upkeep].erasures.erase(found.principal, history)
    deleted = _summary(core, found := _at_rest(core, found.id))
    instances.delete(found)
    core.gate.budgets.lift(str(found.actor))
    yield from instances.leftovers.erase()
    return deleted


def _at_rest(core: Core, instance: str) -> Instance:
    found = core[Agent].instances.get(instance)
    in_hand = map(core.jobs.find, core[Agent].questions.in_hand)
    if any(job and job.actor == found.actor for job in in_hand):
        raise Refusal("busy", f"the model is at work for {found.name}; try again after that")
    return found
