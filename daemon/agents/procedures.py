"""Plans saved by name, whose steps later pass the same gate with no model."""

import sqlite3
from dataclasses import dataclass, replace

from ...providers.contract.errors import Failure, Refusal
from ..authority import OWNER, Actor
from ..executor import Job, Jobs, Plan
from ..ids import new_id
from ..names import fold_name, tidy_name
from ..record import Event, Record, View

PROCEDURES = View(
    "procedures", "key TEXT PRIMARY KEY, name TEXT, principal TEXT, via TEXT, job TEXT, plan BLOB"
)


@PROCEDURES.on("procedure.saved")
def _add_procedure(sql: sqlite3.Connection, event: Event) -> None:
    sql.execute(
        "INSERT INTO procedures VALUES (:key, :name, :principal, :via, :job, :plan)",
        {**event.data, **event.blobs},
    )


@PROCEDURES.on("procedure.removed")
def _remove_procedure(sql: sqlite3.Connection, event: Event) -> None:
    sql.execute("DELETE FROM procedures WHERE key = ?", (event.data["key"],))


@dataclass(frozen=True, slots=True)
class Procedure:
    name: str
    actor: Actor
    job: str
    """The job that it was saved from."""
    plan: Plan
    """With its arguments as they were asked for, so that each run binds them afresh."""


class Procedures:
    def __init__(self, record: Record, jobs: Jobs) -> None:
        self._record = record
        self._jobs = jobs

    def all(self) -> list[Procedure]:
        rows = list(self._record.rows("SELECT * FROM procedures ORDER BY key"))
        return [self._procedure(row) for row in rows]

    def get(self, name: str) -> Procedure:
        return self._procedure(self._require_row(name))

    def save(self, name: str, job_id: str) -> Procedure:
        name, job = tidy_name(name), self._jobs.get(job_id)
        if self._row(name):
            raise Refusal(
                "name_taken", f"a procedure is called {name!r}; remove it, or pick another name"
            )
        if job.actor == OWNER:
            raise Refusal("unfit_plan", f"job {job.id} ran past every grant; save an agent's job")
        if not job.plan.steps:
            raise Refusal("unfit_plan", f"job {job.id} has no steps; see `waypost job list`")
        self._require_unswayed(job)
        self._jobs.rehearse(job.actor, job.plan)
        data = {"key": fold_name(name), "name": name, "job": job.id}
        self._record.append(
            *("procedures", "procedure.saved", OWNER.principal),
            data | {"principal": job.actor.principal, "via": job.actor.via},
            causes=[job.last_event],
            blobs={"plan": bytes(job.plan)},
        )
        return self.get(name)

    def remove(self, name: str) -> Procedure:
        row = self._require_row(name)
        procedure = self._procedure(row)
        self._record.append(
            *("procedures", "procedure.removed", OWNER.principal, {"key": row["key"]}),
            erases=[row["plan"]],
        )
        return procedure

    def run(self, name: str) -> Job:
        saved = self.get(name)
        return self._jobs.open(new_id(), saved.actor, self._afresh(saved))

    def plan_for(self, actor: Actor, request: str) -> Plan | None:
        """If the request is just the name of one of this actor's."""
        saved = self.find(actor, request)
        return self._afresh(saved) if saved else None

    def find(self, actor: Actor, name: str) -> Procedure | None:
        saved = self._procedure(row) if (row := self._row(name)) else None
        return saved if saved and saved.actor == actor else None

    def _afresh(self, saved: Procedure) -> Plan:
        """Its steps get new ids, so no approval of an earlier run reaches them."""
        self._jobs.rehearse(saved.actor, saved.plan)
        steps = [replace(step, id=new_id()) for step in saved.plan.steps]
        return Plan(
            saved.plan.objective, steps, f"procedure:{saved.name}", labels=saved.plan.labels
        )

    def _require_unswayed(self, job: Job) -> None:
        """A run is labelled by what it reads, and a later run may no longer find the same text.

        So a step that the model chose after reading labelled text would come out clean.
        """
        lengths = [len(plan.steps) for plan in self._plans(job)]
        seen = max((n for n in lengths if n < len(job.plan.steps)), default=0)
        for step in self._jobs.entered(job)[:seen]:
            labels = step.result_labels
            is_foreign = bool(labels.authors - {OWNER.principal, job.actor.principal})
            if is_foreign or labels.private:
                text = "text that someone else wrote" if is_foreign else "private text"
                raise Refusal(
                    Failure.PROMPT_INJECTION if is_foreign else Failure.UNSAFE_DESTINATION,
                    f"step {seen + 1} was chosen after reading {text}, so it cannot be saved; "
                    "ask for it in your own words with `waypost ask --dry-run`, and save that job",
                )

    def _plans(self, job: Job) -> list[Plan]:
        planned = (each for each in self._record.stream(job.id) if each.kind == "job.planned")
        return [Plan.from_bytes(self._record.blob(each.blobs["plan"])) for each in planned]

    def _row(self, name: str) -> sqlite3.Row | None:
        query = "SELECT * FROM procedures WHERE key = ?"
        row: sqlite3.Row | None = self._record.one(query, fold_name(name))
        return row

    def _require_row(self, name: str) -> sqlite3.Row:
        if row := self._row(name):
            return row
        raise Refusal(
            "unknown_procedure", f"no procedure is called {name!r}; see `waypost procedure list`"
        )

    def _procedure(self, row: sqlite3.Row) -> Procedure:
        plan = Plan.from_bytes(self._record.blob(row["plan"]))
        return Procedure(row["name"], Actor(row["principal"], row["via"]), row["job"], plan)
