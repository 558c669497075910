"""A run is one order to an instance. It is a job of the same id, which queues for the model."""

import json
import sqlite3
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import reduce
from operator import or_
from typing import Any

import cbor2

from ...providers.contract.actions import UNLABELLED, Labels, State
from ...providers.contract.errors import Failure, Refusal
from ...providers.contract.models import Example
from ..authority.reserved import WORKSPACE
from ..executor import Job, Jobs, JobState, Plan, Step
from ..executor.jobs import ACTIVE
from ..ids import new_id
from ..packages import inputs
from ..packages.inputs import Values
from ..packages.package import Package
from ..packages.schemas import Schema
from ..record import Event, Record, View
from .attachments import attached
from .instances import VIA, Instance, Instances
from .workspace import Entry, Kind, Workspace

OUTPUT = WORKSPACE + "output"
LOG = WORKSPACE + "log"
ACCEPTED = "it fits the schema"
"""The reason of an output's step, if the output is valid."""
MAX_TIMEOUT_S = 3600.0
MAX_ORDER_BYTES = 64 << 10
MAX_WAITING = 16
"""Of one instance."""

_MAX_RESUMES = 2  # The model may be what brings the node down.
_ANY = "*"
_REQUEST_CHARS = 2000
# A tool of the format brings those without which it would be of no use.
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


@dataclass(frozen=True, slots=True)
class Brief:
    """What a package and a workspace add to the one agent loop."""

    domain: str
    instructions: str
    actions: Collection[str]
    """Those that the package asks for. The workspace's need no grant, and the others do."""
    output_schema: Schema | None
    examples: Sequence[Example]
    """Of the output."""
    labels: Labels
    """Of all that the model is shown."""
    time_left_s: float
    is_concluding: bool
    """Whether all that is left is to give the output."""

    def asks_for(self, action: str) -> bool:
        return asks_for(self.actions, action)


RUNS = View(
    "runs",
    """id TEXT PRIMARY KEY, instance TEXT, version TEXT, has_schema INTEGER, timeout_s REAL,
    input BLOB""",
    indexes=["(instance)"],
)


@RUNS.on("run.ordered")
def _add_run(sql: sqlite3.Connection, event: Event) -> None:
    sql.execute(
        "INSERT INTO runs VALUES (:id, :instance, :version, :has_schema, :timeout_s, :input)",
        {"id": event.stream, **event.data, **event.blobs},
    )


@RUNS.on("actor.forgotten")
def _drop_runs(sql: sqlite3.Connection, event: Event) -> None:
    sql.executemany("DELETE FROM runs WHERE id = ?", [(each,) for each in event.data["jobs"]])


def asked_actions(package: Package) -> list[str]:
    manifest = package.manifest
    tools = [each for tool in manifest.runtime_tools for each in (tool, *_BRINGS.get(tool, ()))]
    tools += ["output"] * bool(manifest.output) + ["skill"] * bool(manifest.dependencies.skills)
    return list(dict.fromkeys([*manifest.extension.actions, *(WORKSPACE + each for each in tools)]))


def asks_for(asked: Collection[str], action: str) -> bool:
    return action in asked or (_ANY in asked and not action.startswith(WORKSPACE))


class Runs:
    def __init__(self, record: Record, instances: Instances, jobs: Jobs) -> None:
        self._record = record
        self._jobs = jobs
        self.instances = instances

    def order(
        self,
        instance: Instance,
        text: str,
        given: Values,
        labels: Labels = UNLABELLED,
        planner: str = "",
    ) -> Run:
        """Checks it and queues it. `labels` say where the text and the input came from."""
        package = self.instances.package(instance)
        self.instances.skills(instance)  # A draft may have come to need what is not here.
        values = inputs.resolve(package.input_schema, *self.instances.values(instance), given)
        attached(package, values, self.instances.workspace(instance))
        request = text.strip() or _lines(values) or package.text.strip()[:_REQUEST_CHARS]
        if len(stored := cbor2.dumps(values)) + len(request.encode()) > MAX_ORDER_BYTES:
            raise Refusal(
                "too_large", f"a request and its input may have {MAX_ORDER_BYTES:,} bytes"
            )
        if sum(job.actor == instance.actor for job in self._jobs.active(*ACTIVE)) >= MAX_WAITING:
            mend = "see `waypost job list`"
            raise Refusal(Failure.QUOTA, f"{MAX_WAITING} of its runs are waiting already; {mend}")
        data = {
            "instance": instance.id,
            "version": instance.version,
            "has_schema": package.output_schema is not None,
            "timeout_s": min(package.manifest.timeout, MAX_TIMEOUT_S),
        }
        run_id = new_id()
        self.instances.add(instance)
        self._record.append(
            run_id, "run.ordered", instance.principal, data, blobs={"input": stored}
        )
        plan = Plan(request, (), planner or VIA + instance.name, is_unfinished=True, labels=labels)
        self._jobs.open(run_id, instance.actor, plan)
        return self.get(run_id)

    def select(self, condition: str, *values: object) -> list[Run]:
        return [
            Run(
                *(row["id"], self.instances.get(row["instance"]), row["version"]),
                *(cbor2.loads(self._record.blob(row["input"])), self._jobs.get(row["id"])),
                *(bool(row["has_schema"]), row["timeout_s"]),
            )
            for row in list(self._record.rows(f"SELECT * FROM runs WHERE {condition}", *values))
        ]

    def find(self, run_id: str) -> Run | None:
        return next(iter(self.select("id = ?", run_id.strip().lower())), None)

    def get(self, run_id: str) -> Run:
        if run := self.find(run_id):
            return run
        raise Refusal("unknown_id", f"no run has the id {run_id!r}; see `waypost instance runs`")

    def brief(self, job_id: str) -> Brief | None:
        """None for a job that is no run. It is made afresh for each thought."""
        if (run := self.find(job_id)) is None:
            return None
        instance, plan, answers = run.instance, run.job.plan, self._answers(job_id)
        package, workspace = self.instances.package(instance), self.instances.workspace(instance)
        pins, files = workspace.entries(Kind.PIN), attached(package, run.input, workspace)
        sections = {
            "Skills": _lines({s.name: s.description for s in self.instances.skills(instance)}),
            "Input": _lines(run.input),
            "Files": _contents(workspace, files),
            "Pinned": _contents(workspace, pins),
        }
        parts = (f"## {title}\n\n{text}" for title, text in sections.items() if text)
        is_through = bool(plan.model) and not (self.wants_more(job_id) and plan.has_room)
        return Brief(
            domain=instance.id,
            instructions="\n\n".join([package.text.strip(), *parts]),
            actions=asked_actions(package),
            output_schema=package.output_schema,
            examples=[Example(e.request, e.output) for e in package.manifest.extension.examples],
            labels=reduce(or_, (entry.labels for entry in (*pins, *files)), plan.labels),
            time_left_s=max(0.0, run.timeout_s - sum(each.data["took_s"] for each in answers)),
            is_concluding=run.has_schema and is_through,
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

    def state(self, run: Run) -> RunState:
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

    def _answers(self, job_id: str) -> list[Event]:
        return [each for each in self._record.stream(job_id) if each.kind == "agent.answered"]


def _lines(values: Mapping[str, Any]) -> str:
    return "\n".join(
        f"{name}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
        for name, value in values.items()
    )


def _contents(workspace: Workspace, entries: Sequence[Entry]) -> str:
    return _lines({each.name: workspace.read(each).decode(errors="replace") for each in entries})
