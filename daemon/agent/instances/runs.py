"""A run is one order to an instance. It is a job of the same id, which queues for the model."""

import json
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import reduce
from operator import or_
from typing import Any

import cbor2

from ....providers.contract.actions import UNLABELLED, Labels, State
from ....providers.contract.errors import Failure, Refusal
from ...core import Core
from ...kernel.authority import Actor
from ...kernel.authority.reserved import WORKSPACE
from ...kernel.executor import Job, JobState, Plan, Step
from ...kernel.executor.jobs import ACTIVE
from ...kernel.executor.plans import MAX_STEPS
from ...kernel.record import Event, from_row
from ...kernel.words.ids import new_id
from ...kernel.words.texts import says_nothing
from ..packages import inputs
from ..packages.inputs import Values
from ..packages.manifest import MAX_TIMEOUT_S, Extension
from ..packages.package import Package
from ..packages.schemas import Schema
from ..packages.store import bundled
from .attachments import attached
from .instances import VIA, Instance, Instances
from .lineage import Change, Lineage, Subject
from .reads import Finding, findings, opening_steps
from .workspace import Entry, Kind, Workspace

OUTPUT = WORKSPACE + "output"
LOG = WORKSPACE + "log"
REPLY = WORKSPACE + "reply"
KEEP = WORKSPACE + "keep"
ACCEPTED = "it fits the schema"
"""The reason of an output's step, if the output is valid."""
MAX_ORDER_BYTES = 64 << 10
MAX_WAITING = 16
"""Of one instance."""

_MAX_RESUMES = 2  # After that it is given up, since its prompt may be what crashes the node.
_ANY = "*"
_REQUEST_CHARS = 2000
# A package that asks for one of these tools also gets the tools that make it useful.
_BRINGS = {"note": ["recall_memory"], "publish_document": ["read", "write"]}


class RunState(StrEnum):
    RUNNING = "running"
    HELD = "held"
    """It waits for an approval or a budget."""
    DONE = "done"
    FAILED = "failed"
    PROPOSED = "proposed"


@dataclass(frozen=True, slots=True)
class Run:
    id: str
    instance: Instance
    version: str
    input: Values
    job: Job
    has_schema: bool
    timeout_s: float
    parent: str | None = None
    step: str | None = None
    """The step of its parent that waits for it."""
    actions: Sequence[str] | None = None
    """The actions that its parent let it have."""


@dataclass(frozen=True, slots=True)
class Brief:
    """What a run's package and workspace add to its prompt, and what they limit."""

    domain: str
    instructions: str
    actions: Collection[str]
    """Those that the package asks for. The workspace's need no grant, and the others do."""
    output_schema: Schema | None
    extension: Extension
    findings: Sequence[Finding]
    """One for each of the reads that it opens with."""
    labels: Labels
    """Of all that the model is shown."""
    time_left_s: float
    is_concluding: bool
    """Whether all that is left is to give the output, or the reply."""

    def asks_for(self, action: str) -> bool:
        return asks_for(self.actions, action)

    @property
    def replies(self) -> bool:
        return self.extension.answer != "none" and not self.output_schema

    @property
    def max_steps(self) -> int:
        return _max_steps(self.extension)


def asked_actions(package: Package) -> list[str]:
    manifest = package.manifest
    tools = [each for tool in manifest.runtime_tools for each in (tool, *_BRINGS.get(tool, ()))]
    tools += ["output"] * bool(manifest.output) + ["skill"] * bool(manifest.dependencies.skills)
    ours = manifest.extension
    tools += ["reply"] * (not manifest.output and ours.answer != "none")
    tools += ["keep"] * bool(ours.keep)
    named = [*ours.actions, *(read.action for read in ours.reads)]
    return list(dict.fromkeys([*named, *(WORKSPACE + each for each in tools)]))


def _works_on_its_request(package: Package) -> bool:
    """Whether it needs a text to work on. Given only its prompt, a model would make one up."""
    ours = package.manifest.extension
    fills_a_form = package.output_schema is not None and not (ours.reads or ours.actions)
    looks_it_up = any("$request" in read.args.values() for read in ours.reads)
    return fills_a_form or looks_it_up or _ANY in ours.actions


def _max_steps(extension: Extension) -> int:
    """Leaves room for a last step that keeps the result."""
    return MAX_STEPS - bool(extension.keep)


def labels_after(steps: Sequence[Step], before: Labels) -> Labels:
    """Those of whatever has read the results of these steps."""
    return reduce(or_, (step.result_labels for step in steps), before)


def asks_for(asked: Collection[str], action: str) -> bool:
    return action in asked or (_ANY in asked and not action.startswith(WORKSPACE))


class Runs:
    """Orders runs, and reads back what each is shown, has done and has found."""

    def __init__(
        self, core: Core, instances: Instances, saved_plan: Callable[[Actor, str], Plan | None]
    ) -> None:
        self._record, self._jobs, self._catalogue = core.record, core.jobs, core.executor.catalogue
        self._saved_plan = saved_plan
        self.instances = instances

    def warm_up(self) -> None:
        """Loads what a run needs, so that the first is as quick as the rest."""
        if self._record.one("SELECT 1 FROM instances"):
            bundled()  # Reading them takes the libraries for schemas and versions.

    def order(
        self,
        instance: Instance,
        text: str,
        given: Values,
        labels: Labels = UNLABELLED,
        planner: str = "",
    ) -> Run:
        """Checks it and queues it. `labels` say where the text and the input came from."""
        request, values = self.check(instance, text, given)
        if not self.has_room(instance):
            mend = "see `waypost job list`"
            raise Refusal(Failure.QUOTA, f"{MAX_WAITING} of its runs are waiting already; {mend}")
        package = self.instances.package(instance)
        saved = None if planner else self._saved_plan(instance.actor, request)
        for step in saved.steps if saved else ():
            if not asks_for(self.asked(instance), step.action):
                cause = f"that procedure uses {step.action}, which its package does not ask for"
                raise Refusal(Failure.DENIED_CAPABILITY, cause)
        reads, actor = package.manifest.extension.reads, instance.actor
        steps = opening_steps(reads, {**values, "request": request}, actor, self._catalogue)
        plan = saved or Plan(request, steps, planner or VIA + instance.name, is_unfinished=True)
        terms = {
            "has_schema": package.output_schema is not None,
            "timeout_s": min(package.manifest.timeout, MAX_TIMEOUT_S),
        }
        plan = replace(plan, labels=plan.labels | labels)
        return self._open(self.instances.add(instance), plan, values, terms)

    def delegate(self, parent: Run, step: Step, request: str, actions: Sequence[str]) -> Run:
        """It starts with the labels of all that its parent has read, and the time that is left."""
        instance, labels = parent.instance, step.origin.labels
        plan = Plan(request, (), VIA + instance.name, is_unfinished=True, labels=labels)
        terms = {"has_schema": False, "timeout_s": self._time_left_s(parent)}
        kin = {"parent": parent.id, "step": step.id, "actions": json.dumps(actions)}
        return self._open(instance, plan, parent.input, terms | kin)

    def check(
        self, instance: Instance, text: str, given: Values, is_more_to_come: bool = False
    ) -> tuple[str, Values]:
        """The request and the input that a run would have."""
        package = self.instances.package(instance)
        self.instances.skills(instance)  # A draft may have come to need what is not here.
        values = inputs.resolve(package.input_schema, *self.instances.values(instance), given)
        attached(package, values, self.instances.workspace(instance))
        is_given = any(not says_nothing(inputs.spelt(each)) for each in [text, *values.values()])
        if not (is_given or is_more_to_come) and _works_on_its_request(package):
            raise Refusal("empty_text", f"{instance.name} has nothing to work on; give it a text")
        request = text.strip() or _lines(values) or package.text.strip()[:_REQUEST_CHARS]
        if len(cbor2.dumps(values)) + len(request.encode()) > MAX_ORDER_BYTES:
            raise Refusal(
                "too_large", f"a request and its input may have {MAX_ORDER_BYTES:,} bytes"
            )
        return request, values

    def has_room(self, instance: Instance) -> bool:
        return sum(job.actor == instance.actor for job in self._jobs.active(*ACTIVE)) < MAX_WAITING

    def _open(
        self, instance: Instance, plan: Plan, values: Values, terms: Mapping[str, Any]
    ) -> Run:
        data = {"instance": instance.id, "version": instance.version, **terms}
        run_id, blobs = new_id(), {"input": cbor2.dumps(values)}
        self._record.append(run_id, "run.ordered", instance.principal, data, blobs=blobs)
        self._jobs.open(run_id, instance.actor, plan)
        return self.get(run_id)

    def select(self, condition: str, *values: object) -> list[Run]:
        rows = list(self._record.rows(f"SELECT * FROM runs WHERE {condition}", *values))
        return [
            from_row(
                Run,
                row,
                instance=self.instances.get(row["instance"]),
                input=cbor2.loads(self._record.blob(row["input"])),
                job=self._jobs.get(row["id"]),
                has_schema=bool(row["has_schema"]),
                actions=row["actions"] and json.loads(row["actions"]),
            )
            for row in rows
        ]

    def find(self, run_id: str) -> Run | None:
        return next(iter(self.select("id = ?", run_id.strip().lower())), None)

    def get(self, run_id: str) -> Run:
        if run := self.find(run_id):
            return run
        raise Refusal("unknown_id", f"no run has the id {run_id!r}; see `waypost instance runs`")

    def before(self, run: Run) -> Run | None:
        """The instance's previous one, leaving out subagents'."""
        earlier = "instance = ? AND parent ISNULL AND rowid < (SELECT rowid FROM runs WHERE id = ?)"
        found = self.select(f"{earlier} ORDER BY rowid DESC LIMIT 1", run.instance.id, run.id)
        return found[0] if found else None

    def sponsors(self, job_id: str) -> tuple[str, Actor | None]:
        """The job whose budget a job spends, and the instance's actor if it is a run."""
        row = self._record.one(
            "SELECT coalesce(parent, runs.id), principal, name FROM runs"
            " JOIN instances ON instances.id = instance WHERE runs.id = ?",
            job_id,
        )
        return (row[0], Actor(row[1], VIA + row[2])) if row else (job_id, None)

    def asked(self, instance: Instance) -> list[str]:
        """What its package asks for, and the tools that the owner has let it ask for since."""
        added = self.instances.lineage(instance).in_force(Subject.TOOL)
        asked = asked_actions(self.instances.package(instance))
        return list(dict.fromkeys([*asked, *(link.change.name for link in added)]))

    def actions(self, run: Run) -> list[str]:
        asked = self.asked(run.instance)
        return asked if run.actions is None else [e for e in run.actions if asks_for(asked, e)]

    def brief(self, job_id: str) -> Brief | None:
        """None for a job that is no run. It is made afresh for each thought."""
        if (run := self.find(job_id)) is None:
            return None
        instance, plan = run.instance, run.job.plan
        package, workspace = self.instances.package(instance), self.instances.workspace(instance)
        pins, files = workspace.entries(Kind.PIN), attached(package, run.input, workspace)
        taught = Lineage(workspace).taught()
        sections = {
            "Also": "\n".join(_lesson(link.change) for link in taught),
            "Skills": _lines({s.name: s.description for s in self.instances.skills(instance)}),
            "Input": _lines(run.input),
            "Files": _contents(workspace, files),
            "Pinned": _contents(workspace, pins),
        }
        parts = (f"## {title}\n\n{text}" for title, text in sections.items() if text)
        extension = Extension(answer="none") if run.parent else package.manifest.extension
        handle = self.instances.handle(instance)
        found = findings(extension.reads, self._jobs.entered(run.job), handle, self._catalogue)
        shown = [*pins, *files, *(link.entry for link in taught)]
        labels = [*(each.labels for each in shown), *(each.labels for each in found)]
        has_room = len(plan.steps) < _max_steps(extension) - 1
        return Brief(
            domain=instance.id,
            instructions="\n\n".join([package.text.strip(), *parts]),
            actions=self.actions(run),
            output_schema=None if run.parent else package.output_schema,
            extension=extension,
            findings=found,
            labels=reduce(or_, labels, plan.labels),
            time_left_s=self._time_left_s(run),
            is_concluding=bool(plan.model) and not (self.wants_more(job_id) and has_room),
        )

    def wants_more(self, job_id: str) -> bool:
        """Whether the model, in its last answer, asked to see the result."""
        return any(each.data["wants_more"] for each in self._answers(job_id)[-1:])

    def may_resume(self, job_id: str) -> bool:
        """After the node stopped in the middle of a thought. Its steps so far are not repeated."""
        events = self._record.stream(job_id)
        begun = sum(each.data.get("state") == JobState.THINKING for each in events)
        return bool(self.find(job_id)) and begun - len(self._answers(job_id)) <= _MAX_RESUMES

    def steps(self, run: Run, action: str) -> list[Step]:
        entered = self._jobs.entered(run.job)
        return [s for s in entered if s.action == action and s.state is State.COMMITTED]

    def output(self, run: Run) -> Step | None:
        """The step of its last output, whose arguments are that output, valid or not."""
        return next(reversed(self.steps(run, OUTPUT)), None)

    def result(self, run: Run) -> tuple[str, Labels]:
        """Its output, its reply or what its steps found, with the labels of all it has read."""
        steps, output = self._jobs.entered(run.job), self.output(run)
        found = "\n".join(step.result or f"{step.action}: {step.state}" for step in steps)
        labels = labels_after(steps, run.job.plan.labels)
        return _lines(output.args) if output else self.reply(run) or found, labels

    def reply(self, run: Run) -> str | None:
        return next((step.result for step in self.steps(run, REPLY)), None)

    def state(self, run: Run) -> RunState:
        for child in self.select("parent = ?", run.id):
            if child.job.state in ACTIVE:
                return self.state(child)
        match run.job.state:
            case JobState.QUEUED | JobState.THINKING:
                return RunState.RUNNING
            case JobState.RUNNING | JobState.PAUSED | JobState.UNDOING:
                return RunState.RUNNING if self._jobs.is_working(run.id) else RunState.HELD
            case JobState.PROPOSED:
                return RunState.PROPOSED
            case JobState.DONE if not run.has_schema:
                return RunState.DONE
            case JobState.DONE if (step := self.output(run)) and step.reason == ACCEPTED:
                return RunState.DONE
        return RunState.FAILED

    def _time_left_s(self, run: Run) -> float:
        family = self._record.rows("SELECT id FROM runs WHERE ?1 = id OR ?1 = parent", run.id)
        took_s = sum(e.data["took_s"] for (each,) in list(family) for e in self._answers(each))
        return float(max(0.0, run.timeout_s - took_s))

    def _answers(self, job_id: str) -> list[Event]:
        return [each for each in self._record.stream(job_id) if each.kind == "agent.answered"]


def _lesson(change: Change) -> str:
    return f"Skill {change.name}: {change.text}" if change.name else change.text


def _lines(values: Mapping[str, Any]) -> str:
    return "\n".join(f"{name}: {inputs.spelt(value)}" for name, value in values.items())


def _contents(workspace: Workspace, entries: Sequence[Entry]) -> str:
    return _lines({each.name: workspace.read(each).decode(errors="replace") for each in entries})
