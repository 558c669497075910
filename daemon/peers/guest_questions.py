"""A guest's `ask`. It waits for the model as a peer's question does, but only in memory."""

from collections import deque

from ...providers.contract.actions import State
from ...providers.contract.errors import Failure
from ..agents.assistant import AGENT
from ..authority import Actor
from ..authority.reserved import ASK_AGENT
from ..executor import Executor, Job, Jobs
from ..guests.commands import Command, Reply, Visit
from ..guests.desk import Desk
from ..ids import new_id
from .answers import DENIED, answer_for, failed, in_words
from .questions import MAX_QUESTIONS, Question
from .wire import Status


class GuestQuestions:
    def __init__(self, executor: Executor, jobs: Jobs, desk: Desk) -> None:
        self._executor = executor
        self._jobs = jobs
        self._desk = desk
        self._queue: deque[Visit] = deque()
        self._askers: dict[str, Visit] = {}
        """By job, until it has ended."""
        self._thinking: str | None = None
        self.commands = [Command("ask", self._ask, "TEXT", listed=self._may_ask)]
        jobs.on_change.append(self._follow)

    @property
    def are_waiting(self) -> bool:
        return bool(self._queue)

    def take(self) -> Question | None:
        while self._queue:
            if self._may_ask(visit := self._queue.popleft()):
                self._thinking = new_id()
                self._askers[self._thinking] = visit
                return Question(Actor(visit.actor.principal, AGENT), self._thinking, visit.text)
        return None

    def finish(self) -> None:
        job_id, self._thinking = self._thinking, None
        if jobs := self._jobs.select("id = ?", job_id):
            self._follow(jobs[0])
        elif visit := self._askers.pop(job_id or "", None):
            self._desk.reply(visit, f"The agent {in_words(failed(None))}.")

    def _may_ask(self, visit: Visit) -> bool:
        return self._executor.gate.offers(visit.actor, ASK_AGENT)

    def _ask(self, visit: Visit) -> Reply:
        if not self._may_ask(visit):
            return "This hub's agent is not open to you. Send help for what is."
        if not visit.text:
            return "Send: ask TEXT"
        if len(self._queue) >= MAX_QUESTIONS or any(
            each.actor == visit.actor for each in self._queue
        ):
            return "The agent is busy. Ask again later."
        step = self._executor.submit(visit.actor, ASK_AGENT, {"text": visit.text})
        if step.state is not State.COMMITTED:
            self._executor.stop(step, "a guest's question does not wait for approval")
            refusal = failed(step.failure) if step.failure is Failure.QUOTA else DENIED
            return f"The agent {in_words(refusal)}."
        self._queue.append(visit)
        return None

    def _follow(self, job: Job) -> None:
        if job.id == self._thinking or (visit := self._askers.get(job.id)) is None:
            return
        if answer := answer_for(job, self._jobs.entered(job), self._executor.gate):
            words = in_words(answer)
            self._desk.reply(
                visit, f"The agent {words}." if answer.status is Status.FAILED else words
            )
            if answer.status is not Status.HELD:
                del self._askers[job.id]
