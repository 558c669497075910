"""A guest's `ask`. It waits for the model as a peer's does, but a restart loses its answer."""

from ...providers.contract.actions import State
from ...providers.contract.errors import Failure
from ..agent.planning.questions import Questions
from ..core import Core
from ..kernel.authority.reserved import ASK_AGENT
from ..kernel.executor import Job
from ..people.guests.commands import Reply, Visit
from ..people.service import People
from .answers import DENIED, answer_for, failed, in_words
from .wire import Status


class GuestQuestions:
    def __init__(self, core: Core, questions: Questions) -> None:
        self._executor, self._jobs, self._incoming = core.executor, core.jobs, core[People].incoming
        self._questions = questions
        self._askers: dict[str, Visit] = {}
        """By job, until it has ended."""
        core.jobs.on_change.append(self._follow)
        questions.on_release.append(self._follow)

    def ask(self, visit: Visit) -> Reply:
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
        if job.id in self._questions.in_hand or (visit := self._askers.get(job.id)) is None:
            return
        if answer := answer_for(job, self._jobs.entered(job), self._executor.gate):
            words = in_words(answer)
            self._incoming.reply(
                visit, f"The agent {words}." if answer.status is Status.FAILED else words
            )
            if answer.status is not Status.HELD:
                del self._askers[job.id]
