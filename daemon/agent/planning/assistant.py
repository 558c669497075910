"""What the model is shown, what each thought costs, and what is done with its answer."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial, reduce
from pathlib import Path
from typing import Any

import cbor2

from ....providers.contract.actions import UNLABELLED
from ....providers.contract.errors import Failure, Refusal
from ....providers.contract.models import CONTACT, ENTITY, Answer, Call, Prompt
from ...core import Core
from ...kernel.authority import OWNER, Actor, Cap, Payer, Resource, Shortfall
from ...kernel.executor import Job, JobState, Plan
from ...mail.service import Mail
from ...sensors.energy import Work
from ...sensors.reading import SENSOR
from ...sensors.service import Sensing
from ..instances import Brief, Runs
from ..instances.runs import labels_after
from ..views import chosen_model
from . import briefing
from .calls import extended, spelt_in, tools_for
from .model_servers import CONSULT, ModelServer, ModelServers
from .questions import Question

# What one thought may cost, which is reserved before it and settled after.
_RESERVED = {Resource.TOKENS.value: 2000.0, Resource.CPU.value: 30.0, Resource.WAKES.value: 1.0}


@dataclass(frozen=True, slots=True)
class Thought:
    """One prompt for the model, whose cost is already reserved."""

    actor: Actor
    job: str
    model: Path | None
    """The local one."""
    prompt: Prompt
    reserved_at: float
    brief: Brief | None = None
    """If the job is a package's run."""
    servers: Sequence[ModelServer] = ()
    """The model servers that the gate lets see this prompt."""
    answered_by: ModelServer | None = None

    @property
    def model_name(self) -> str:
        return self.answered_by.party if self.answered_by else self.model.stem if self.model else ""

    def local_model(self) -> Path:
        if self.model is None:
            why = "no server answered" if self.servers else "no server may see this request"
            look = "waypost model servers" if self.servers else f"waypost trace {self.job}"
            mend = f"see `{look}`, or `waypost model pull` one"
            raise Refusal("no_model", f"{why}, and this node has no model; {mend}")
        return self.model

    @property
    def time_left_s(self) -> float:
        return self.brief.time_left_s if self.brief else math.inf


class OverBudget(Refusal):
    """The model may be asked later, so its job is only paused."""

    def __init__(self, shortfall: Shortfall) -> None:
        super().__init__(Failure.QUOTA, shortfall.reason)
        self.until = shortfall.until


class Assistant:
    """Begins and ends each thought in the core, and turns the model's calls into a plan."""

    def __init__(self, core: Core, runs: Runs) -> None:
        self._record, self._jobs, self._runs = core.record, core.jobs, runs
        self._catalogue = core.executor.catalogue
        self._gate, self._budgets = core.gate, core.gate.budgets
        self._book = core[Mail].book
        self._sensors, self._energy = core[Sensing].sensors, core[Sensing].energy
        self.servers = ModelServers(core.record, core.executor)

    @property
    def model_path(self) -> Path | None:
        return chosen_model(self._record)

    def choose_model(self, path: Path) -> None:
        self._record.append("model", "model.chosen", OWNER.principal, {"path": str(path)})

    def prompt(self, actor: Actor, request: str, results: Sequence[str] = ()) -> Prompt:
        names = spelt_in([request, *results], self._book.names())
        entities = {CONTACT: names, SENSOR: self._sensors.names()}
        tools = tools_for(actor, self._catalogue, bool(entities[SENSOR]))
        return Prompt(request, tools, entities, results, domain=str(actor))

    def require_able(self, actor: Actor, job_id: str) -> Path | None:
        """Refuses unless this actor may ask a model now. Returns its local model, if any."""
        model = self._runs.instances.model(actor) or self.model_path
        if model is None and not self._gate.offers(actor, CONSULT):
            mend = f"run: waypost model pull {self._energy.host.model}"
            if any(self.servers):
                mend = f"grant {CONSULT} to whoever asked, or {mend}"
            raise Refusal("no_model", f"this node has no model; {mend}")
        if self._gate.is_revoked(actor.principal):
            raise Refusal(Failure.REVOKED_SIGNER, "the key that asked is revoked or removed")
        self._energy.require(Work.MODEL)
        payer = Payer(actor.principal, job_id)
        # The weights are most of what a loaded model takes.
        size = model.stat().st_size if model and model.exists() else 0
        if size > self._budgets.cap(Cap.MEMORY, payer):
            raise OverBudget(Shortfall("the model exceeds memory_bytes; see `waypost limit`", None))
        if shortfall := self._budgets.shortfall(payer, _RESERVED):
            raise OverBudget(shortfall)
        return model

    def begin_thought(self, actor: Actor, job_id: str, request: str) -> Thought:
        brief, model = self._runs.brief(job_id), self.require_able(actor, job_id)
        self._budgets.reserve(Payer(actor.principal, job_id), _RESERVED)
        steps = self._jobs.entered(job) if (job := self._jobs.find(job_id)) else []
        # Never a step's reason: it may quote a provider, and only results carry labels.
        prompt = self.prompt(actor, request, [step.result or step.state.value for step in steps])
        if brief:
            prompt = briefing.briefed(prompt, brief, self._catalogue)
        shown = brief.labels if brief else job.plan.labels if job else UNLABELLED
        labels = labels_after(steps, shown)
        servers = self.servers.open_to(actor, job_id, labels)
        return Thought(actor, job_id, model, prompt, self._record.clock.now(), brief, servers)

    def end_thought(self, thought: Thought, answer: Answer | None, cpu_s: float) -> None:
        """A model that gave no answer keeps its reservation of tokens."""
        principal, cost = thought.actor.principal, {Resource.CPU.value: cpu_s}
        if answer:
            cost[Resource.TOKENS] = max(answer.tokens, len(thought.prompt.request.split()))
        exchange = {"request": thought.prompt.request, "answer": answer and asdict(answer)}
        data = {
            "model": thought.model_name,
            "cost": {str(name): n for name, n in cost.items()},
            "took_s": self._record.clock.now() - thought.reserved_at,
            "wants_more": bool(answer and answer.call and answer.wants_results),
        }
        blobs = {"exchange": cbor2.dumps(exchange)}
        event = self._record.append(thought.job, "agent.answered", principal, data, blobs=blobs)
        self._budgets.settle(Payer(principal, thought.job), _RESERVED, cost, thought.reserved_at)
        self._energy.charge_cpu(Work.MODEL, cpu_s, principal, [event.seq])

    def act(self, question: Question, thought: Thought, calls: Sequence[Call]) -> Job:
        """The calls are untrusted: they get only what the gate gives this actor."""
        if job := self._ended_meanwhile(question):
            return job
        earlier = question.plan.steps
        steps = reduce(extended, calls, earlier)
        plan = replace(question.plan, steps=steps, model=thought.model_name, is_unfinished=False)
        try:
            if brief := thought.brief:
                calls = briefing.settled(calls)
                wants_more = self._runs.wants_more(question.id)
                plan = briefing.continued(plan, calls, brief, wants_more, self._catalogue)
                briefing.require_asked(plan, brief)
            if calls or not (earlier or plan.is_unfinished):
                require_settled(thought.prompt, calls)
            if not earlier:
                self._jobs.rehearse(question.actor, plan, question.dry_run)
        except Refusal as refusal:
            return self._fail(question, plan, refusal)
        record = partial(self._jobs.open, question.id, question.actor, plan)
        return record(JobState.PROPOSED, "a dry run") if question.dry_run else record()

    def give_up(self, question: Question, refusal: Refusal) -> Job:
        """Records why the model could not be asked, or gave no answer."""
        if job := self._ended_meanwhile(question):
            return job
        if question.dry_run or not isinstance(refusal, OverBudget):
            return self._fail(question, question.plan, refusal)
        plan = replace(question.plan, is_unfinished=True)
        record = partial(self._jobs.open, question.id, question.actor, plan, JobState.PAUSED)
        return record(str(refusal), refusal.failure, resume_at=refusal.until)

    def _ended_meanwhile(self, question: Question) -> Job | None:
        """Its job, if that was cancelled or expired while the model was at work."""
        job = self._jobs.find(question.id)
        return job if job and job.state is not JobState.THINKING else None

    def _fail(self, question: Question, plan: Plan, refusal: Refusal) -> Job:
        """Any steps that have run are taken back."""
        return self._jobs.open(
            question.id, question.actor, plan, JobState.UNDOING, str(refusal), refusal.failure
        )


def require_settled(prompt: Prompt, calls: Sequence[Call]) -> None:
    if not calls:
        able = ", ".join(tool.name for tool in prompt.tools) or "nothing"
        raise Refusal(Failure.MISSING_PROVIDER, f"I cannot do that. I can do: {able}.")
    for call in calls:
        if call.missing:
            tool = next((tool for tool in prompt.tools if tool.name == call.tool), None)
            known = tool.parameters["properties"] if tool else {}
            wanted = " and ".join(_asked_for(name, known.get(name, {})) for name in call.missing)
            raise Refusal(Failure.AMBIGUITY, f"Please ask again, and say {wanted}.")


def _asked_for(name: str, schema: Mapping[str, Any]) -> str:
    hint = " (a name from `waypost contact list`)" if schema.get(ENTITY) == CONTACT else ""
    return f"{schema.get('description', name)}{hint}"
