"""Requests that wait for the model with no caller on the line, and get it one at a time.

Each is a job from the start: a peer's, a guest's, a package's run, or any that a budget has paused.
So it can be listed, paused and cancelled, and it outlasts a restart.
"""

from collections.abc import Callable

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

MAX_QUESTIONS = 8
MAX_QUESTIONS_EACH = 2


class Words(Arguments):
    text: str = Field(description="the request", pattern=r"\S")


class AskAgent(LocalAction[Words]):
    """Only the leave to use the model: each step that it proposes passes the gate by itself."""

    name = ASK_AGENT
    summary = "Put a request to this node's agent, from a contact's node"
    provider = "peers"
    effect = Effect.READ
    arguments = Words

    def describe(self, args: Words) -> str:
        return f'Ask the agent: "{args.text}"'

    def perform(self, permit: Permit, args: Words) -> Outcome:
        return Outcome(State.COMMITTED, "queued for the model")


class Questions:
    def __init__(self, jobs: Jobs, gate: Gate, runs: Runs) -> None:
        self._runs = runs
        self._jobs = jobs
        self._gate = gate
        self.thinking: str | None = None
        """The job that the shell is at work on. It may be done, and yet get more steps."""
        self.are_waiting = bool(jobs.active(JobState.QUEUED, JobState.THINKING))
        """Whether the shell should call `take`."""
        self.on_finish: list[Callable[[Job], None]] = []
        jobs.on_change.append(self._notice)

    def has_room(self, principal: str) -> bool:
        """A paused question takes up its asker's room, but nobody else's."""
        in_line = self._jobs.active(JobState.QUEUED, JobState.THINKING)
        paused = [job for job in self._jobs.active(JobState.PAUSED) if job.plan.is_unfinished]
        own = sum(job.actor.principal == principal for job in in_line + paused)
        return len(in_line) < MAX_QUESTIONS and own < MAX_QUESTIONS_EACH

    def add(self, principal: str, text: str, labels: Labels = UNLABELLED) -> Job:
        plan = Plan(text, (), AGENT, is_unfinished=True, labels=labels)
        return self._jobs.open(new_id(), Actor(principal, AGENT), plan)

    def take(self) -> Job | None:
        """The oldest that is still allowed. It is on disk as taken, so it is never put twice."""
        self.finish()
        for job in self._jobs.active(JobState.QUEUED):
            may_ask = self._gate.readable(Actor(job.actor.principal), ASK_AGENT, ())
            if may_ask or self._runs.find(job.id):
                self.thinking = job.id
                return self._jobs.hand_to_model(job)
            self._jobs.fail(
                job, f"its asker may no longer use {ASK_AGENT}", Failure.DENIED_CAPABILITY
            )
        self.are_waiting = False
        return None

    def finish(self) -> None:
        job_id, self.thinking = self.thinking, None
        for job in self._jobs.active(JobState.THINKING):
            if self._runs.may_resume(job.id):
                self._jobs.open(job.id, job.actor, job.plan)
            else:
                reason = "the node stopped while its model was at work"
                self._jobs.fail(job, reason, Failure.TIMEOUT)
        if job_id:
            for listener in self.on_finish:
                listener(self._jobs.get(job_id))

    def _notice(self, job: Job) -> None:
        self.are_waiting |= job.state is JobState.QUEUED
