"""Changing an instance, upgrading it, and taking either back by an undo or a restore."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated

from pydantic import Field

from ....providers.contract.errors import Refusal
from ...core import Core
from ...kernel.authority import OWNER, Actor
from ...kernel.authority.reserved import WORKSPACE
from ...kernel.executor.jobs import ACTIVE
from ...mail.service import Mail
from ...serve.api.table import Json, Runtime, operation
from ..instances import Instance
from ..instances.lineage import MAX_TEXT_CHARS, Change, Lineage, Link, Subject
from ..instances.runs import asks_for
from ..instances.sandbox import Copy
from ..instances.snapshots import Snapshots
from ..instances.workspace import MAX_CAP_BYTES
from ..packages import inputs, versions
from ..packages.store import DRAFT
from ..service import Agent
from ..tools.changes import MAX_WHY_CHARS
from .evaluations import NO_MODEL, try_cases
from .instances import show_instance

Why = Annotated[str, Field(max_length=MAX_WHY_CHARS)]


def _lineage(core: Core, instance: Instance) -> Lineage:
    return Lineage(core[Agent].instances.workspace(instance))


def _show(core: Core, link: Link) -> Json:
    events = core.record.stream(link.change.step or "")
    approvers = [Actor(each.principal) for each in events if each.kind == "step.approved"]
    return link.change.model_dump(mode="json") | {
        "number": int(link.number),
        "time": link.entry.time,
        "approved_by": next(map(core[Mail].book.actor_label, approvers), None),
        "authors": [
            core[Mail].book.actor_label(Actor(e)) for e in sorted(link.entry.labels.authors)
        ],
        "undone": link.is_undone,
    }


@operation("instance.lineage", offline=True)
def lineage(core: Core, instance: str) -> list[Json]:
    """Each change to an instance, oldest first, with who made it and why."""
    return [
        _show(core, link) for link in _lineage(core, core[Agent].instances.get(instance)).links()
    ]


@operation("instance.teach", offline=True)
def teach(
    core: Core,
    instance: str,
    text: Annotated[str, Field(pattern=r"\S", max_length=MAX_TEXT_CHARS)],
    skill: Annotated[str, Field(max_length=64)] = "",
    why: Why = "",
) -> Json:
    """Give an instance an instruction of its own, or a named skill."""
    subject = Subject.SKILL if skill else Subject.INSTRUCTION
    change = Change(subject=subject, name=skill, text=text, by=OWNER.principal, why=why)
    return _show(core, _lineage(core, core[Agent].instances.get(instance)).add(change))


@operation("instance.undo", offline=True)
def undo(core: Core, instance: str, number: int, why: Why = "") -> Json:
    """Take back one change or upgrade. What runs did under it stays."""
    found = core[Agent].instances.get(instance)
    change = _lineage(core, found).undoable(number).change
    earlier = _before(core, found, change) if change.subject is Subject.UPGRADE else found
    undoing = Change(subject=Subject.UNDO, name=str(number), by=OWNER.principal, why=why)
    # A full workspace must not keep a bad change in force.
    link = _lineage(core, replace(found, cap_bytes=2 * MAX_CAP_BYTES)).add(undoing)
    if earlier != found:
        core[Agent].instances.change(earlier)
    _withdraw(core, found, change)
    return _show(core, link)


@operation("instance.restore", offline=True)
def restore(core: Core, instance: str, name: str = "latest") -> Json:
    """Put an instance's workspace, lineage and version back as a checkpoint has them."""
    _require_rest(core, found := core[Agent].instances.get(instance))
    earlier = _lineage(core, found).in_force(Subject.PROCEDURE)
    restored = Snapshots(core[Agent].instances, core[Agent].packages).restore(found, name)
    kept = [link.change for link in _lineage(core, restored).in_force(Subject.PROCEDURE)]
    for link in earlier:
        if link.change not in kept:
            _withdraw(core, restored, link.change)
    return show_instance(core, restored)


def _withdraw(core: Core, instance: Instance, change: Change) -> None:
    """A procedure is the one change that is kept outside the lineage too."""
    if change.subject is Subject.PROCEDURE and (
        saved := core[Agent].procedures.find(instance.actor, change.name)
    ):
        core[Agent].procedures.remove(saved)


def _before(core: Core, instance: Instance, upgrade: Change) -> Instance:
    assert upgrade.before
    links = _lineage(core, instance).links()
    latest = [e for e in links if e.change.subject is Subject.UPGRADE and not e.is_undone][-1]
    if latest.change != upgrade:
        raise Refusal("no_undo", f"it was upgraded again since; undo {latest.number} first")
    _require_rest(core, instance)
    earlier = replace(instance, version=upgrade.before[0], skills=upgrade.before[1])
    (
        core[Agent].instances.package(earlier),
        core[Agent].instances.skills(earlier),
    )  # Either may have been removed.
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
    kept = _lineage(core, old).in_force(*{*Subject} - {Subject.UPGRADE, Subject.UNDO})
    review: Json = {
        "instance": old.name,
        "from": old.version,
        "to": version,
        "authority": authority,
    }
    review |= {"skills": {n: v for n, v in new.skills.items() if old.skills.get(n) != v}}
    review |= {"kept": len(kept), "concerns": _concerns(core, new, authority)}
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
    schema, (stored, _) = (
        core[Agent].instances.package(new).input_schema,
        core[Agent].instances.values(new),
    )
    try:
        inputs.checked(schema, stored)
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
    _lineage(core, old).add(change)
    core[Agent].instances.change(new)
