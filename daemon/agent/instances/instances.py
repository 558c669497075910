"""Makes, changes and deletes instances. Each is one actor to the gate, with grants of its own."""

import json
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from ....providers.contract.errors import Refusal
from ...core import Core
from ...kernel.authority import OWNER, Actor
from ...kernel.authority.reserved import SELF, WORKSPACE
from ...kernel.executor import JobState, Step
from ...kernel.record import Event, from_row
from ...kernel.slices import Slices
from ...kernel.words.ids import new_id
from ..packages import inputs, versions
from ..packages.inputs import Values
from ..packages.package import Package
from ..packages.store import DEFAULT, DRAFT, PackageStore, Pins
from .leftovers import Leftovers
from .lineage import Lineage
from .workspace import DEFAULT_CAP_BYTES, Kind, Workspace

VIA = "agent:"
DEFAULT_NAME = "assistant"


@dataclass(frozen=True, slots=True)
class Instance:
    id: str
    name: str
    principal: str
    """Whom it acts for. A principal's instances have different names."""
    package: str
    version: str
    skills: Pins
    model: str | None = None
    """None for the node's."""
    cap_bytes: int = DEFAULT_CAP_BYTES

    @property
    def actor(self) -> Actor:
        return Actor(self.principal, VIA + self.name)


def usual_name(package: str) -> str:
    return package.partition("/")[2][:58]


class Instances:
    """Every instance on this node, with its package, workspace and stored inputs."""

    def __init__(self, core: Core, packages: PackageStore) -> None:
        self._record, self._executor, self._jobs = core.record, core.executor, core.jobs
        self._packages = packages
        self.leftovers = Leftovers(core.record)
        self.on_delete: list[Callable[[Instance], None]] = []

    def select(self, condition: str = "TRUE", *values: object) -> list[Instance]:
        query = f"SELECT * FROM instances WHERE {condition} ORDER BY name, principal"
        rows = self._record.rows(query, *values)
        return [from_row(Instance, row, skills=json.loads(row["skills"])) for row in rows]

    def of(self, actor: Actor) -> Instance | None:
        name = actor.via.removeprefix(VIA) if actor.via and actor.via.startswith(VIA) else None
        found = self.select("name = ? AND principal = ?", name, actor.principal)
        return found[0] if found else None

    def find(self, typed: str) -> Instance | None:
        """By id or name. Where several have the name, it means the owner's."""
        found = self.select("?1 IN (id, name)", word := typed.strip().lower())
        if word == DEFAULT_NAME:  # Any client may have one.
            found = [each for each in found if each.principal == OWNER.principal]
        if found[1:] and not (found := [e for e in found if e.principal == OWNER.principal]):
            raise Refusal("ambiguous_name", "several have that name; see `waypost instance list`")
        return found[0] if found else None

    def get(self, typed: str) -> Instance:
        if instance := self.find(typed):
            return instance
        mend = "see `waypost instance list`"
        if self.is_usual(word := typed.strip().lower()):
            mend = f"that agent has no instance yet, so run: waypost instance new {word}"
        raise Refusal("unknown_instance", f"there is no {typed!r}; {mend}")

    def is_usual(self, name: str) -> bool:
        """Whether an instance of that name is named after a package."""
        return name in map(usual_name, self._packages.names())

    def handle(self, instance: Instance) -> str:
        """What to call it in a command. A bare name would mean the owner's instance."""
        return instance.name if instance.principal == OWNER.principal else instance.id

    def later(self, instance: Instance) -> str | None:
        """The latest published version of its package, if that is higher than its own."""
        if instance.version == DRAFT:
            return None
        held = self._packages.versions(instance.package)
        return next((e for e in held[-1:] if versions.compare(e, instance.version) > 0), None)

    def using(self, package: str, version: str) -> list[Instance]:
        return [
            each
            for each in self.select()
            if version == {**each.skills, each.package: each.version}.get(package)
        ]

    def check_name(self, name: str, principal: str, package: str) -> str:
        name = name.strip().lower()
        if not re.fullmatch(r"[a-z0-9][a-z0-9-]{0,63}", name):
            raise Refusal("invalid_name", "an instance's name is up to 64 letters, digits and -")
        # The assistant's grants are there before its instance is, and no other may inherit them.
        is_reserved = name == DEFAULT_NAME and package != DEFAULT
        if is_reserved or self.of(Actor(principal, VIA + name)):
            raise Refusal("name_taken", f"the name {name} is taken; give the instance another")
        return name

    def plan(
        self, name: str, principal: str, package: str, version: str, skills: Pins | None = None
    ) -> Instance:
        """An instance that is not added yet. Its skills stay at these versions from now on."""
        name = self.check_name(name, principal, package)
        pins = self._pins(self._packages.get(package, version)) if skills is None else skills
        return Instance(new_id(), name, principal, package, version, pins)

    def usual(self, principal: str, package: str, version: str) -> Instance:
        """The principal's instance that is named after the package. A first run adds a new one."""
        name = usual_name(package) + "-draft" * (version == DRAFT)
        found = self.of(Actor(principal, VIA + name))
        if found and found.package == package:
            return found
        return self.plan(name, principal, package, version)

    def for_client(self, principal: str, package: str, version: str) -> Instance:
        """The one for a client's sessions. It is named after the client, to avoid a wrong grant."""
        if principal == OWNER.principal or package == DEFAULT:
            return self.usual(principal, package, version)
        for found in self.select("principal = ? AND package = ?", principal, package):
            return found
        name = re.sub("[^a-z0-9]+", "-", f"{usual_name(package)[:40]}-{principal}".lower())
        return self.plan(name[:64].rstrip("-"), principal, package, version)

    def at(self, instance: Instance, version: str) -> Instance:
        """As it would be at another version of its package, with the latest skills that fit."""
        pins = self._pins(self._packages.get(instance.package, version))
        return replace(instance, version=version, skills=pins)

    def add(self, instance: Instance) -> Instance:
        """Unless it is there already. It gets no grants."""
        if not self.select("id = ?", instance.id):
            self._record.append(instance.id, "instance.made", instance.principal, asdict(instance))
        return instance

    def change(self, instance: Instance) -> Instance:
        self._record.append(instance.id, "instance.changed", instance.principal, asdict(instance))
        return instance

    def delete(self, instance: Instance) -> None:
        """`leftovers` then erases its workspace. What it did outside itself stays recorded."""
        self.forget_jobs(instance.actor)
        for grant in list(self._executor.gate.grants.of(instance.actor)):
            if instance.name != DEFAULT_NAME:  # `ask` needs the assistant's.
                self._executor.revoke(grant.id)
        for listener in self.on_delete:
            listener(instance)
        self.leftovers.keepers.add(instance.id)
        self._record.append(instance.id, "instance.deleted", instance.principal)

    def forget_jobs(self, actor: Actor, only: Collection[str] | None = None) -> None:
        """All its jobs, or `only` these. A step that had an effect stays, as the node's receipt."""
        record, executor, jobs = self._record, self._executor, self._jobs
        if only is not None:
            subagents = record.rows("SELECT id, parent FROM runs WHERE parent NOTNULL")
            only = {*only, *(each for each, parent in subagents if parent in only)}
        job_ids = [each for each in self._ids("jobs", actor) if only is None or each in only]

        def steps() -> list[Step]:
            found = map(executor.steps.get, self._ids("steps", actor))
            return [step for step in found if only is None or step.origin.job in only]

        self._require_no_errand(step.id for step in steps())
        for job in jobs.active(JobState.QUEUED, JobState.RUNNING, JobState.PAUSED):
            # A subagent's job ends with its parent's.
            if job.id in job_ids and jobs.get(job.id).state is job.state:
                jobs.cancel(job.id)
        step_ids = [step.id for step in steps() if not self._had_effect(step)]
        record.forget(actor.principal, [*job_ids, *step_ids])

    def history(self, actor: Actor) -> Slices[list[str]]:
        """The jobs and steps that `forget_jobs` would erase, so that many can go beforehand."""
        streams = self._ids("jobs", actor)
        for step_id in self._ids("steps", actor):
            self._require_no_errand([step_id])
            if (step := self._executor.steps.find(step_id)) and not self._had_effect(step):
                streams.append(step_id)
            yield None
        return streams

    def spent(self, actor: Actor) -> dict[str, float]:
        """By resource, over all of its jobs and steps that are still remembered."""
        rows = self._record.rows(
            """SELECT * FROM events WHERE kind IN ('agent.answered', 'step.started', 'step.result')
            AND stream IN (SELECT value FROM json_each(?)) ORDER BY seq""",
            json.dumps(self._ids("jobs", actor) + self._ids("steps", actor)),
        )
        bills: dict[object, dict[str, float]] = {}
        for event in map(Event.from_row, rows):
            if event.kind == "agent.answered":
                bills[event.seq] = {**event.data["cost"], "wakes": 1}
            else:  # A step's result corrects its estimate.
                bills.setdefault(event.stream, {}).update(event.data.get("cost", {}))
        total: Counter[str] = Counter()
        for bill in bills.values():
            total.update(bill)
        return dict(total)

    def package(self, instance: Instance) -> Package:
        return self._packages.get(instance.package, instance.version)

    def skills(self, instance: Instance) -> list[Package]:
        pins = self._pins(self.package(instance)) if instance.version == DRAFT else instance.skills
        return [self._packages.get(*pin) for pin in pins.items()]

    def model(self, actor: Actor) -> Path | None:
        instance = self.of(actor)
        return Path(instance.model) if instance and instance.model else None

    def workspace(self, instance: Instance) -> Workspace:
        return Workspace(self._record, instance.id, instance.principal, instance.cap_bytes)

    def lineage(self, instance: Instance) -> Lineage:
        return Lineage(self.workspace(instance))

    def settings(self, package: str) -> Workspace:
        """Where the owner's values for all of an agent's instances are kept."""
        return Workspace(self._record, package, OWNER.principal)

    def values(self, instance: Instance) -> tuple[Values, Collection[str]]:
        """The stored inputs, the instance's own over its agent's, and which of them are locked."""
        return stored_values(self.settings(instance.package), self.workspace(instance))

    def _ids(self, table: str, actor: Actor) -> list[str]:
        query = f"SELECT id FROM {table} WHERE principal = ? AND via = ?"
        return [each for (each,) in self._record.rows(query, actor.principal, actor.via)]

    def _require_no_errand(self, step_ids: Iterable[str]) -> None:
        if any(map(self._executor.errands.is_open, step_ids)):
            raise Refusal("busy", "one of its steps is with a provider; see `waypost job list`")

    def _had_effect(self, step: Step) -> bool:
        is_read = self._executor.only_reads(step)
        return step.started and not is_read and not step.action.startswith((WORKSPACE, SELF))

    def _pins(self, package: Package) -> Pins:
        if not package.is_agent:
            raise Refusal(
                "cannot_run", f"{package.name} is a skill; name it in an agent's manifest"
            )
        pins, obstacles = self._packages.resolve(package)
        if obstacles:
            raise Refusal("cannot_run", "; ".join(obstacles))
        return pins


def store_values(
    place: Workspace, package: Package, values: Values, locked: bool, unset: Collection[str]
) -> None:
    stored = {entry.name: entry for entry in place.entries(Kind.VALUE)}
    for name in unset:
        if name not in stored:
            there = ", ".join(stored) or "none"
            raise Refusal("invalid_input", f"{name!r} is not stored here; these are: {there}")
    if locked and not values:
        raise Refusal("invalid_input", "a lock needs a value; give NAME=VALUE with it")
    checked = inputs.checked(package.input_schema, values)
    place.drop([entry for name, entry in stored.items() if name in unset])
    for name, value in checked.items():
        place.keep(Kind.VALUE, name, json.dumps([value, locked]).encode())


def stored_values(*places: Workspace) -> tuple[Values, Collection[str]]:
    found = [(e.name, *json.loads(at.read(e))) for at in places for e in at.entries(Kind.VALUE)]
    return {name: value for name, value, _ in found}, sorted({n for n, _, lock in found if lock})
