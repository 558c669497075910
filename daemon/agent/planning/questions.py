"""Which jobs the model is asked about, and when it is asked again.

A job that needs the model is queued. Whoever takes it has it in hand, and puts it to the model for
as long as it is `thinking`. Each time that a job in hand needs the model again, it is `thinking`
again at once. When it ends, or waits for a person or a budget, it is released.

A caller's own request is in hand from the start, and has no job until the model has answered. So it
waits behind no queue, and leaves nothing to be run if its caller hangs up.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

from pydantic import Field

from ....providers.contract.actions import (
    UNLABELLED,
    Arguments,
    Effect,
    Labels,
    LocalAction,
    Outcome,
    Permit,
    State,
)
from ....providers.contract.errors import Failure
from ...kernel.authority import Actor, Gate
from ...kernel.authority.reserved import ASK_AGENT
from ...kernel.executor import Job, Jobs, JobState, Plan
from ...kernel.words.ids import new_id
from ..grants import AGENT
from ..instances import Runs
from ..part import WITH_THE_MODEL

MAX_QUESTIONS = 8
MAX_QUESTIONS_EACH = 2


class Words(Arguments):
    text: str = Field(description="the request", pattern=r"\S")


class AskAgent(LocalAction[Words]):
    """Only permission to use the model: each step that it proposes passes the gate by itself."""

    name = ASK_AGENT
    summary = "Put a request to this node's agent, from a contact's node"
    provider = "peers"
    effect = Effect.READ
    arguments = Words

    def describe(self, args: Words) -> str:
        return f'Ask the agent: "{args.text}"'

    def perform(self, permit: Permit, args: Words) -> Outcome:
        return Outcome(State.COMMITTED, "queued for the model")


@dataclass(frozen=True, slots=True)
class Question:
    """A request that is to be put to the model, with its plan so far."""

    id: str
    """Its job's."""
    actor: Actor
    plan: Plan
    dry_run: bool = False

    @classmethod
    def of(cls, job: Job) -> Self:
        return cls(job.id, job.actor, job.plan)


class Questions:
    def __init__(self, jobs: Jobs, gate: Gate, runs: Runs) -> None:
        self._runs = runs
        self._jobs = jobs
        self._gate = gate
        self.in_hand: set[str] = set()
        """By id. The model may still be at work on one that was cancelled."""
        self._taken = ""
        """The one that was last taken from the queue."""
        self._may_have_strays = True
        """Whether a job may be `thinking` that nobody has in hand."""
        self.are_waiting = bool(jobs.active(*WITH_THE_MODEL))
        """Whether the shell should call `take`."""
        self.on_release: list[Callable[[Job], None]] = []
        jobs.on_change.append(self._notice)

    def take_over(self, former: Self) -> None:
        self.in_hand, self._taken = {*former.in_hand}, former._taken

    def has_room(self, principal: str) -> bool:
        """A paused question counts against its asker's limit, but not against the queue's."""
        in_line = self._jobs.active(*WITH_THE_MODEL)
        paused = [job for job in self._jobs.active(JobState.PAUSED) if job.plan.is_unfinished]
        own = sum(job.actor.principal == principal for job in in_line + paused)
        return len(in_line) < MAX_QUESTIONS and own < MAX_QUESTIONS_EACH

    def add(self, principal: str, text: str, labels: Labels = UNLABELLED) -> Job:
        """Queues a request that no caller waits for, such as a peer's or a guest's."""
        plan = Plan(text, (), AGENT, is_unfinished=True, labels=labels)
        return self._jobs.open(new_id(), Actor(principal, AGENT), plan)

    def take(self) -> Question | None:
        """The oldest that is still allowed. It is on disk as taken, so it is never put twice."""
        self.release(self._taken)
        self.advance()
        for job in self._jobs.active(JobState.QUEUED):
            may_ask = self._gate.readable(Actor(job.actor.principal), ASK_AGENT, ())
            if may_ask or self._runs.find(job.id):
                self._taken = job.id
                self.in_hand.add(job.id)
                return Question.of(self._jobs.hand_to_model(job))
            reason = f"its asker may no longer use {ASK_AGENT}"
            self._jobs.fail(job, reason, Failure.DENIED_CAPABILITY)
        self.are_waiting = False
        return None

    def keep_if_thinking(self, job_id: str) -> Job:
        """Releases the job, unless it needs the model again."""
        if (job := self._jobs.get(job_id)).state is not JobState.THINKING:
            self.release(job_id)
        return job

    def release(self, job_id: str) -> None:
        """It writes nothing, so it works on a failed disk. `advance` does the rest."""
        if job_id in self.in_hand:
            self.in_hand.remove(job_id)
            self._may_have_strays = True
            if job := self._jobs.find(job_id):
                for listener in self.on_release:
                    listener(job)

    def advance(self) -> None:
        """Settles the jobs that a restart, a hang-up or a failed turn left `thinking`."""
        strays = self._jobs.active(JobState.THINKING) if self._may_have_strays else []
        self._may_have_strays = False
        for job in [each for each in strays if each.id not in self.in_hand]:
            if self._runs.may_resume(job.id):
                self._jobs.open(job.id, job.actor, job.plan)
            elif job.plan.steps and not self._runs.find(job.id):
                self._jobs.open(job.id, job.actor, replace(job.plan, is_unfinished=False))
            else:
                reason = "the node stopped while its model was at work"
                self._jobs.fail(job, reason, Failure.TIMEOUT)

    def _notice(self, job: Job) -> None:
        if job.id not in self.in_hand:
            self.are_waiting |= job.state is JobState.QUEUED
        elif job.state is JobState.QUEUED:
            self._jobs.hand_to_model(job)
        elif job.state is JobState.DONE and self._goes_on(job):
            plan = replace(job.plan, is_unfinished=True)
            self._jobs.open(job.id, job.actor, plan, JobState.QUEUED)

    def _goes_on(self, job: Job) -> bool:
        """A run's plan says beforehand that it is unfinished, so a run goes on after an approval
        or a restart. A plain request goes on only while it is in hand."""
        return job.plan.has_room and not self._runs.find(job.id) and self._runs.wants_more(job.id)
