"""Changing an instance, upgrading it, and taking either back by an undo or a restore."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated

from pydantic import Field

from ....providers.contract.errors import Refusal
from ...core import Core
from ...kernel.authority import OWNER
from ...kernel.authority.reserved import WORKSPACE
from ...kernel.executor.jobs import ACTIVE
from ...kernel.slices import Slices
from ...serve.api.table import Json, Runtime, operation
from ..instances import Instance
from ..instances.lineage import MAX_TEXT_CHARS, Change, Link, Subject
from ..instances.runs import asks_for
from ..instances.sandbox import Copy
from ..instances.workspace import MAX_CAP_BYTES
from ..packages import inputs, versions
from ..packages.store import DRAFT
from ..service import Agent
from ..tools.changes import MAX_WHY_CHARS
from .evaluations import NO_MODEL, try_cases
from .instances import names_of, show_instance

Why = Annotated[str, Field(max_length=MAX_WHY_CHARS)]


def _show(core: Core, link: Link) -> Json:
    events = core.record.stream(link.change.step or "")
    approvers = [each.principal for each in events if each.kind == "step.approved"]
    return link.change.model_dump(mode="json") | {
        "number": int(link.number),
        "time": link.entry.time,
        "approved_by": next(iter(names_of(core, approvers)), None),
        "authors": names_of(core, sorted(link.entry.labels.authors)),
        "undone": link.is_undone,
    }


@operation("instance.lineage", offline=True)
def lineage(core: Core, instance: str) -> list[Json]:
    """Each change to an instance, oldest first, with who made it and why."""
    instances = core[Agent].instances
    return [_show(core, link) for link in instances.lineage(instances.get(instance)).links()]


@operation("instance.teach", offline=True)
def teach(
    core: Core,
    instance: str,
    text: Annotated[str, Field(pattern=r"\S", max_length=MAX_TEXT_CHARS)],
    skill: Annotated[str, Field(max_length=64)] = "",
    why: Why = "",
) -> Json:
    """Give an instance an instruction of its own, or a named skill."""
    instances = core[Agent].instances
    subject = Subject.SKILL if skill else Subject.INSTRUCTION
    change = Change(subject=subject, name=skill, text=text, by=OWNER.principal, why=why)
    return _show(core, instances.lineage(instances.get(instance)).add(change))


@operation("instance.undo", offline=True)
def undo(core: Core, instance: str, number: int, why: Why = "") -> Json:
    """Take back one change or upgrade. What runs did under it stays."""
    instances = core[Agent].instances
    found = instances.get(instance)
    change = instances.lineage(found).undoable(number).change
    earlier = _before(core, found, change) if change.subject is Subject.UPGRADE else found
    undoing = Change(subject=Subject.UNDO, name=str(number), by=OWNER.principal, why=why)
    # A full workspace must not keep a bad change in force.
    link = instances.lineage(replace(found, cap_bytes=2 * MAX_CAP_BYTES)).add(undoing)
    if earlier != found:
        instances.change(earlier)
    _withdraw(core, found, change)
    return _show(core, link)


@operation("instance.restore", offline=True)
def restore(core: Core, instance: str, name: str = "latest") -> Slices[Json]:
    """Put an instance's workspace, lineage and version back as a checkpoint has them."""
    instances = core[Agent].instances
    snapshots, found = core[Agent].snapshots, instances.get(instance)
    _require_rest(core, found)
    with instances.leftovers.spare(found.principal) as spare:
        index = yield from snapshots.unpack(found, name, spare)
        _require_rest(core, found := instances.get(found.id))
        earlier = instances.lineage(found).in_force(Subject.PROCEDURE)
        restored = snapshots.restore(found, index, spare)
    kept = [link.change for link in instances.lineage(restored).in_force(Subject.PROCEDURE)]
    for link in earlier:
        if link.change not in kept:
            _withdraw(core, restored, link.change)
    shown = show_instance(core, restored)
    yield from instances.leftovers.erase()
    return shown


def _withdraw(core: Core, instance: Instance, change: Change) -> None:
    """A procedure is the one change that is kept outside the lineage too."""
    saved = core[Agent].procedures.find(instance.actor, change.name)
    if saved and change.subject is Subject.PROCEDURE:
        core[Agent].procedures.remove(saved)


def _before(core: Core, instance: Instance, upgrade: Change) -> Instance:
    assert upgrade.before
    links = core[Agent].instances.lineage(instance).links()
    latest = [e for e in links if e.change.subject is Subject.UPGRADE and not e.is_undone][-1]
    if latest.change != upgrade:
        raise Refusal("no_undo", f"it was upgraded again since; undo {latest.number} first")
    _require_rest(core, instance)
    earlier = replace(instance, version=upgrade.before[0], skills=upgrade.before[1])
    core[Agent].instances.package(earlier)  # Each of these refuses if it has been removed.
    core[Agent].instances.skills(earlier)
    return earlier


def _require_rest(core: Core, instance: Instance) -> None:
    """A run is of one version from its start to its end."""
    for job in core.jobs.active(*ACTIVE):
        if job.actor == instance.actor:
            mend = f"let it end, or: waypost job cancel {job.id}"
            raise Refusal("busy", f"a run of {instance.name} is under way; {mend}")


@dataclass(frozen=True, slots=True)
class _Upgrade:
    old: Instance
    copy: Copy
    """At the new version, with the old one's workspace."""
    review: Json


@operation("instance.upgrade")
async def upgrade(
    runtime: Runtime, instance: str, version: str = "", dry_run: bool = False, accept: bool = False
) -> Json:
    """Move an instance to a later version, unless something needs review. `accept` overrides."""
    if accept and not version:
        raise Refusal("invalid_params", "say which version you accept")
    plan = await runtime.turns.call(partial(_plan, instance, version))
    is_untried = bool(plan.copy.package.evaluations) and not plan.copy.has_model
    cases = [] if accept or is_untried else await try_cases(runtime, plan.copy)
    failed = sum(not case["passed"] for case in cases)
    concerns = [f"{failed} of {len(cases)} evaluations failed"] * bool(failed)
    concerns += [NO_MODEL] * is_untried + plan.review["concerns"]
    state = "review" if concerns and not accept else "ready" if dry_run else "upgraded"
    if state == "upgraded":
        passed = f"{len(cases)} of {len(cases)} evaluations passed" if cases else "no evaluations"
        why = "accepted without evaluations" if accept else passed
        await runtime.turns.call(partial(_apply, plan, why))
    return plan.review | {"state": state, "cases": cases, "concerns": concerns}


def _plan(typed: str, wanted: str, core: Core) -> _Upgrade:
    old = core[Agent].instances.get(typed)
    _, version = core[Agent].packages.find(f"{old.package}@{wanted}")
    if version == DRAFT:
        raise Refusal("is_draft", "a draft can change at any time; publish it first")
    new = core[Agent].instances.at(old, version)
    if new == old or (old.version != DRAFT and versions.compare(version, old.version) < 0):
        mend = "publish or import a later one; `waypost instance undo` goes back"
        raise Refusal("up_to_date", f"{old.name} is at {old.version} already; {mend}")
    _require_rest(core, old)
    authority = _authority(core, old, new)
    lasting = {*Subject} - {Subject.UPGRADE, Subject.UNDO}
    review = {
        "instance": old.name,
        "from": old.version,
        "to": version,
        "authority": authority,
        "skills": {n: v for n, v in new.skills.items() if old.skills.get(n) != v},
        "kept": len(core[Agent].instances.lineage(old).in_force(*lasting)),
        "concerns": _concerns(core, new, authority),
    }
    return _Upgrade(old, Copy.of(core, new), review)


def _authority(core: Core, old: Instance, new: Instance) -> Json:
    before, after = core[Agent].runs.asked(old), core[Agent].runs.asked(new)
    granted = {grant.action for grant in core.grants.of(old.actor)}
    added = [each for each in after if each not in before]
    return {
        "added": added,
        "removed": [each for each in before if each not in after],
        "ungranted": [e for e in added if e not in (*granted, "*") and not e.startswith(WORKSPACE)],
        "gained": sorted(e for e in granted if asks_for(after, e) and not asks_for(before, e)),
    }


def _concerns(core: Core, new: Instance, authority: Json) -> list[str]:
    concerns = [f"it would gain {each}, under a grant that it has" for each in authority["gained"]]
    stored, _locked = core[Agent].instances.values(new)
    try:
        inputs.checked(core[Agent].instances.package(new).input_schema, stored)
    except Refusal as refusal:
        concerns.append(f"a stored value no longer fits ({refusal})")
    return concerns


def _apply(plan: _Upgrade, why: str, core: Core) -> None:
    old, version = plan.old, plan.copy.instance.version
    new = core[Agent].instances.at(core[Agent].instances.get(old.id), version)
    is_as_tried = replace(new, principal=OWNER.principal) == plan.copy.instance
    if not is_as_tried or _plan(old.id, version, core).review != plan.review:
        raise Refusal("busy", f"{old.name} was changed meanwhile; try again")
    before = old.version, dict(old.skills)
    change = Change(
        subject=Subject.UPGRADE, name=version, by=OWNER.principal, why=why, before=before
    )
    core[Agent].instances.lineage(old).add(change)
    core[Agent].instances.change(new)
