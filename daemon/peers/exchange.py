"""Takes in every `Content.CALL` bundle, and sees each peer's request through to its answer.

Only a request is ever answered. A challenge earns at most one confirmation, and an answer earns
nothing, so no two nodes can keep each other talking.
"""

from dataclasses import replace

from pydantic import ValidationError

from ...mesh import facts
from ...providers.contract.errors import Failure
from ..agent.planning.questions import Questions
from ..core import Core
from ..kernel.authority import HOUR_S, Actor, Limit
from ..kernel.authority.gaps import doubt_about
from ..kernel.authority.reserved import ADMIN, ASK_AGENT
from ..kernel.executor import JobState, Plan, PlannedStep
from ..kernel.record import Event
from ..kernel.words.invalid import first_fault
from ..mail.service import Mail
from . import wire
from .answers import DENIED, INVALID, answer_for, failed
from .asked import Asked
from .challenges import Challenges
from .channel import PeerChannel
from .requests import Incoming, Phase, Requests

# For each peer. Budgets count only what the gate lets run; these bound the rest.
MAX_OPEN = 8
MAX_REQUESTS_AN_HOUR = 120
MAX_REFUSALS_AN_HOUR = 5


class Exchange:
    def __init__(self, core: Core, channel: PeerChannel, questions: Questions) -> None:
        self._record, self._ledger, self._jobs = core.record, core.ledger, core.jobs
        self._gate, self._catalogue = core.gate, core.executor.catalogue
        self._questions = questions
        self._followed_to: int | None = None
        self._requests = Requests(core.record, channel)
        self._challenges = Challenges(self._requests, core.executor, core.clock)
        self.asked = Asked(core.record, channel, core[Mail].inbox)

    def wake_at(self) -> float | None:
        return self._challenges.wake_at()

    def advance(self) -> None:
        void_at = self.wake_at()
        is_due = void_at is not None and self._record.clock.now() >= void_at
        if is_due or self._followed_to != self._record.length:
            for request in self._requests.open():
                self._follow(request)
            self._followed_to = self._record.length

    def hear(self, said: tuple[bytes, wire.Message], fact: facts.Received, event: Event) -> None:
        ref, message = said
        match message:
            case wire.Request():
                self._take(fact, ref, message, event.seq)
            case wire.Confirmation(nonce):
                self._challenges.confirm(fact.sender, ref, nonce)
            case wire.Challenge(nonce):
                self.asked.take_challenge(fact.sender, ref, nonce, event.seq)
            case wire.Answer():
                self.asked.take_answer(fact, ref, message, event.seq)

    def _take(self, fact: facts.Received, ref: bytes, call: wire.Request, cause: int) -> None:
        if self._requests.find(peer := fact.sender, ref):
            return
        if refusal := self._refusal(peer, call):
            if self._admit(peer, "refusals", MAX_REFUSALS_AN_HOUR):
                self._requests.reply(self._requests.add(peer, ref, Phase.REFUSED, cause), refusal)
        elif call.action.startswith(ADMIN):
            self._challenges.issue(self._requests.add(peer, ref, Phase.CHALLENGED, cause), call)
        else:
            phase = Phase.ENTERED if call.action == ASK_AGENT else Phase.RUNNING
            request = self._requests.add(peer, ref, phase, cause)
            doubt = doubt_about(self._record, fact.written_at)
            plan = Plan(call.action, [PlannedStep(call.action, call.args)], "peer", labels=doubt)
            self._jobs.open(request.id, Actor(request.principal), plan)
            self._follow(request)

    def _refusal(self, peer: str, call: wire.Request) -> wire.Answer | None:
        """None counts it as taken. Grants are checked first, so that nobody learns what exists."""
        providers = self._catalogue.providers(call.action)
        if not providers or not self._gate.offers(Actor(f"peer:{peer}"), call.action):
            return DENIED
        try:
            next(iter(providers.values())).arguments.model_validate(call.args)
        except ValidationError as error:
            return failed(INVALID, first_fault(error))
        has_room = self._has_room(peer, call.action)
        is_admitted = has_room and self._admit(peer, "requests", MAX_REQUESTS_AN_HOUR)
        return None if is_admitted else failed(Failure.QUOTA)

    def _admit(self, peer: str, resource: str, most_an_hour: int) -> bool:
        principal = f"peer:{peer}"
        return self._ledger.admit(principal, resource, (principal, Limit(most_an_hour, HOUR_S)))

    def _has_room(self, peer: str, action: str) -> bool:
        """Challenges count apart, so that held requests cannot bar the way to approving them."""
        alike = sum(
            each.peer == peer and (each.phase is Phase.CHALLENGED) == action.startswith(ADMIN)
            for each in self._requests.open()
        )
        return alike < MAX_OPEN and (
            action != ASK_AGENT or self._questions.has_room(f"peer:{peer}")
        )

    def _follow(self, request: Incoming) -> None:
        if request.phase is Phase.CHALLENGED:
            self._challenges.end_if_void(request)
        else:
            job = self._jobs.get(request.job)
            steps = self._jobs.entered(job)
            if request.phase is Phase.ENTERED and job.state is JobState.DONE:
                text = steps[0].args["text"]
                question = self._questions.add(request.principal, text, job.plan.labels)
                self._requests.move(replace(request, job=question.id), Phase.RUNNING)
            elif answer := answer_for(job, steps, self._gate):
                self._requests.answer(request, answer)
