"""A guest's `ask`. It waits for the model as a peer's does, but a restart loses its answer."""

from ...providers.contract.actions import State
from ...providers.contract.errors import Failure
from ..agents.questions import Questions
from ..authority.reserved import ASK_AGENT
from ..executor import Executor, Job, Jobs
from ..guests.commands import Command, Reply, Visit
from ..guests.desk import Desk
from .answers import DENIED, answer_for, failed, in_words
from .wire import Status


class GuestQuestions:
    def __init__(self, executor: Executor, jobs: Jobs, questions: Questions, desk: Desk) -> None:
        self._executor = executor
        self._jobs = jobs
        self._desk = desk
        self._questions = questions
        self._askers: dict[str, Visit] = {}
        """By job, until it has ended."""
        self.commands = [Command("ask", self._ask, "TEXT", listed=self._may_ask)]
        jobs.on_change.append(self._follow)
        questions.on_finish.append(self._follow)

    def _may_ask(self, visit: Visit) -> bool:
        return self._executor.gate.offers(visit.actor, ASK_AGENT)

    def _ask(self, visit: Visit) -> Reply:
        if not self._may_ask(visit):
            return "This hub's agent is not open to you. Send help for what is."
        if not visit.text:
            return "Send: ask TEXT"
        if not self._questions.has_room(visit.actor.principal):
            return "The agent is busy. Ask again later."
        step = self._executor.submit(visit.actor, ASK_AGENT, {"text": visit.text})
        if step.state is not State.COMMITTED:
            self._executor.stop(step, "a guest's question does not wait for approval")
            refusal = failed(step.failure) if step.failure is Failure.QUOTA else DENIED
            return f"The agent {in_words(refusal)}."
        self._askers[self._questions.add(visit.actor.principal, visit.text).id] = visit
        return None

    def _follow(self, job: Job) -> None:
        if job.id == self._questions.thinking or (visit := self._askers.get(job.id)) is None:
            return
        if answer := answer_for(job, self._jobs.entered(job), self._executor.gate):
            words = in_words(answer)
            self._desk.reply(
                visit, f"The agent {words}." if answer.status is Status.FAILED else words
            )
            if answer.status is not Status.HELD:
                del self._askers[job.id]
