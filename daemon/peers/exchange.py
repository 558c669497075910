"""Takes in every `Content.CALL` bundle, and sees each peer's request through to its answer.

Only a request is ever answered. A challenge earns at most one confirmation, and an answer earns
nothing, so no two nodes can keep each other talking.
"""

from dataclasses import replace

from pydantic import ValidationError

from ...mesh import facts
from ...providers.contract.errors import Failure
from ..agent.planning.questions import AskAgent, Questions
from ..kernel.authority import HOUR_S, Actor
from ..kernel.authority.gaps import doubt_about
from ..kernel.authority.reserved import ADMIN, ASK_AGENT
from ..kernel.executor import Executor, Jobs, JobState, Plan, PlannedStep
from ..kernel.record import Event, Record
from ..kernel.words.invalid import first_fault
from ..mail.address_book import AddressBook
from ..mail.inbox import Inbox
from ..mail.post import Post
from . import wire
from .answers import DENIED, INVALID, answer_for, failed
from .asked import Asked
from .asking import AdministerPeer, AskPeer, CallPeer
from .challenges import Challenges
from .replies import Replies
from .requests import Incoming, Phase, Requests

# For each peer. Budgets count only what the gate lets run; these bound the rest.
MAX_OPEN = 8
MAX_REQUESTS_AN_HOUR = 120
MAX_REFUSALS_AN_HOUR = 5


class Exchange:
    def __init__(
        self,
        record: Record,
        executor: Executor,
        jobs: Jobs,
        questions: Questions,
        book: AddressBook,
        post: Post,
        inbox: Inbox,
    ) -> None:
        self._record = record
        self._gate = executor.gate
        self._catalogue = executor.catalogue
        self._jobs = jobs
        self._questions = questions
        self._followed_to: int | None = None
        self.replies = replies = Replies(executor, book, post)
        self._requests = Requests(record, replies)
        self._challenges = Challenges(self._requests, executor, record.clock)
        self.asked = Asked(record, post, replies, inbox)
        asking = (each(self.asked, book.contacts) for each in (AskPeer, CallPeer, AdministerPeer))
        self.actions = [replies, AskAgent(), *asking]

    def wake_at(self) -> float | None:
        return self._challenges.wake_at()

    def advance(self) -> None:
        void_at = self.wake_at()
        is_due = void_at is not None and self._record.clock.now() >= void_at
        if is_due or self._followed_to != self._record.length:
            for request in self._requests.open():
                self._follow(request)
            self._followed_to = self._record.length

    def hear(self, fact: facts.Received, event: Event) -> None:
        try:
            ref, message = wire.decode(fact.data)
        except ValueError:
            return  # It may have been an answer, so it gets none.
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
        recent = [each.phase for each in self._requests.lately(peer, HOUR_S)]
        if refusal := self._refusal(peer, call, len(recent)):
            if recent.count(Phase.REFUSED) < MAX_REFUSALS_AN_HOUR:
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

    def _refusal(self, peer: str, call: wire.Request, recent: int) -> wire.Answer | None:
        """The grant comes first, so a peer without one cannot even learn what exists."""
        providers = self._catalogue.providers(call.action)
        if not providers or not self._gate.offers(Actor(f"peer:{peer}"), call.action):
            return DENIED
        try:
            next(iter(providers.values())).arguments.model_validate(call.args)
        except ValidationError as error:
            return failed(INVALID, first_fault(error))
        is_full = recent >= MAX_REQUESTS_AN_HOUR or not self._has_room(peer, call.action)
        return failed(Failure.QUOTA) if is_full else None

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
