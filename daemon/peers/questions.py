"""Peers' questions for the agent. They wait in a short queue, and get the model one at a time."""

from dataclasses import dataclass, replace

from pydantic import Field

from ...providers.contract.actions import Arguments, Effect, LocalAction, Outcome, Permit, State
from ...providers.contract.errors import Failure
from ..agents.assistant import AGENT
from ..authority import Actor, Gate
from ..authority.reserved import ASK_AGENT
from ..executor import Jobs
from ..ids import new_id
from ..record import Clock
from .answers import DENIED, INTERRUPTED, failed
from .requests import Incoming, Phase, Requests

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


@dataclass(frozen=True, slots=True)
class Question:
    actor: Actor
    job: str
    text: str


class Questions:
    def __init__(self, requests: Requests, jobs: Jobs, gate: Gate, clock: Clock) -> None:
        self._requests = requests
        self._jobs = jobs
        self._gate = gate
        self._clock = clock
        self.thinking: str | None = None
        """The job that the shell is at work on. Any other that the disk says so of was cut off."""
        self.are_waiting = False
        """Whether the shell should call `take`."""

    def has_room(self, peer: str) -> bool:
        askers = [each.peer for each in self._in(Phase.ENTERED, Phase.QUEUED, Phase.THINKING)]
        return len(askers) < MAX_QUESTIONS and askers.count(peer) < MAX_QUESTIONS_EACH

    def take(self) -> Question | None:
        """The oldest that is still allowed. It is on disk as taken, so it is never put twice."""
        self.finish()
        for request in self._in(Phase.QUEUED):
            job = self._jobs.get(request.id)
            if self._gate.is_revoked(request.principal) or not self._gate.offers(
                job.actor, ASK_AGENT
            ):
                self._requests.answer(request, DENIED)
            elif self._clock.now() >= job.expires_at:
                self._requests.answer(request, failed(Failure.EXPIRED))
            else:
                self.thinking = new_id()
                self._requests.move(replace(request, job=self.thinking), Phase.THINKING)
                text = self._jobs.entered(job)[0].args["text"]
                return Question(Actor(request.principal, AGENT), self.thinking, text)
        self.are_waiting = False
        return None

    def finish(self) -> None:
        self.thinking = None
        for request in self._in(Phase.THINKING):
            self.hand_to_job(request)

    def hand_to_job(self, request: Incoming) -> Incoming | None:
        """Once the model is done with it. Its job has the plan, or else why there is none."""
        if request.job == self.thinking:
            return None
        if self._jobs.select("id = ?", request.job):
            return self._requests.move(request, Phase.RUNNING)
        self._requests.answer(request, failed(INTERRUPTED))
        return None

    def _in(self, *phases: Phase) -> list[Incoming]:
        return [each for each in self._requests.open() if each.phase in phases]
