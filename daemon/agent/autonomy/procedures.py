"""Plans saved by name, whose steps later pass the same gate with no model."""

from dataclasses import dataclass, replace

from ....providers.contract.errors import Failure, Refusal
from ...kernel.authority import OWNER, Actor
from ...kernel.executor import Job, Jobs, Plan
from ...kernel.record import Record
from ...kernel.words.ids import new_id
from ...kernel.words.names import ambiguous, closest, name_key, tidy_name
from ..instances import Instance, Instances

_OF_ACTOR = "principal = ? AND via IS ?"


@dataclass(frozen=True, slots=True)
class Procedure:
    name: str
    actor: Actor
    job: str
    """The job that it was saved from."""
    plan: Plan
    """With its arguments as they were asked for, so that each run binds them afresh."""


class Procedures:
    """Each actor has its own names, so that no instance learns of or blocks another's."""

    def __init__(self, record: Record, jobs: Jobs, instances: Instances) -> None:
        self._record = record
        self._jobs = jobs
        instances.on_delete.append(self._remove_all)

    def all(self) -> list[Procedure]:
        return self._select("TRUE")

    def get(self, name: str, actor: Actor | None = None) -> Procedure:
        found = self._called(name, actor)
        if not found:
            mend = "see `waypost procedure list`"
            raise Refusal("unknown_procedure", f"no procedure is called {name!r}; {mend}")
        if len({name_key(each.name) for each in found}) > 1:
            raise ambiguous(name, (each.name for each in found))
        if found[1:]:
            raise Refusal("ambiguous_name", f"several are called {name!r}; add --who agent:NAME")
        return found[0]

    def save(self, name: str, job_id: str) -> Procedure:
        name, job = tidy_name(name), self._jobs.get(job_id)
        if self._called(name, job.actor):
            raise Refusal(
                "name_taken", f"a procedure is called {name!r}; remove it, or pick another name"
            )
        if job.actor == OWNER:
            raise Refusal("unfit_plan", f"job {job.id} ran past every grant; save an agent's job")
        if not job.plan.steps:
            raise Refusal("unfit_plan", f"job {job.id} has no steps; see `waypost job list`")
        self._require_unswayed(job)
        self._jobs.rehearse(job.actor, job.plan)
        data: dict[str, object] = {"key": name_key(name), "name": name, "job": job.id}
        data |= {"principal": job.actor.principal, "via": job.actor.via}
        causes, blobs = [job.last_event], {"plan": bytes(job.plan)}
        self._record.append(
            "procedures", "procedure.saved", OWNER.principal, data, causes=causes, blobs=blobs
        )
        return self.get(name, job.actor)

    def remove(self, saved: Procedure) -> Procedure:
        data = {"key": name_key(saved.name), "job": saved.job}
        query = "SELECT plan FROM procedures WHERE key = ? AND job = ?"
        erases = [*self._record.one(query, *data.values())]
        self._record.append("procedures", "procedure.removed", OWNER.principal, data, erases=erases)
        return saved

    def run(self, saved: Procedure) -> Job:
        return self._jobs.open(new_id(), saved.actor, self._afresh(saved))

    def plan_for(self, actor: Actor, request: str) -> Plan | None:
        """If the request is just the name of one of this actor's."""
        saved = self.find(actor, request)
        return self._afresh(saved) if saved else None

    def find(self, actor: Actor, name: str) -> Procedure | None:
        found = self._called(name, actor)
        return found[0] if len(found) == 1 else None

    def _called(self, name: str, actor: Actor | None) -> list[Procedure]:
        saved = self._select(_OF_ACTOR, actor.principal, actor.via) if actor else self.all()
        return closest(name, saved, lambda each: [each.name])

    def _afresh(self, saved: Procedure) -> Plan:
        """Its steps get new ids, so no approval of an earlier run reaches them."""
        self._jobs.rehearse(saved.actor, saved.plan)
        steps = [replace(step, id=new_id()) for step in saved.plan.steps]
        return Plan(
            saved.plan.objective, steps, f"procedure:{saved.name}", labels=saved.plan.labels
        )

    def _require_unswayed(self, job: Job) -> None:
        """Refuses a plan with a step that the model chose after reading labelled text.

        A later run may not find that text, and the step would then run without its labels.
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

    def _remove_all(self, instance: Instance) -> None:
        for saved in self._select(_OF_ACTOR, instance.actor.principal, instance.actor.via):
            self.remove(saved)

    def _select(self, condition: str, *values: object) -> list[Procedure]:
        query = f"SELECT * FROM procedures WHERE {condition} ORDER BY key, principal, via"
        return [
            Procedure(name, Actor(principal, via), job, Plan.from_bytes(self._record.blob(plan)))
            for _key, name, principal, via, job, plan in list(self._record.rows(query, *values))
        ]
