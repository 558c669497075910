"""A bundle may be days old. An admin action runs only once its sender shows it is there now."""

import os
from dataclasses import dataclass
from hmac import compare_digest

from ...providers.contract.actions import State
from ...providers.contract.errors import Failure
from ..kernel.authority import Actor
from ..kernel.executor import Executor
from ..kernel.record import Clock
from ..kernel.words.ids import new_id
from . import wire
from .answers import DENIED, failed
from .channel import CHALLENGE_LIFE_S
from .requests import Incoming, Requests
from .wire import Answer, Status


@dataclass(frozen=True, slots=True)
class _Issued:
    call: wire.Request
    nonce: bytes
    void_at: float


class Challenges:
    def __init__(self, requests: Requests, executor: Executor, clock: Clock) -> None:
        self._requests = requests
        self._executor = executor
        self._clock = clock
        self._issued: dict[str, _Issued] = {}
        """Only in memory, since the node clock may not count the time that a restart took."""

    def issue(self, request: Incoming, call: wire.Request) -> None:
        nonce = os.urandom(wire.NONCE_BYTES)
        self._issued[request.id] = _Issued(call, nonce, self._clock.now() + CHALLENGE_LIFE_S)
        self._requests.reply(request, wire.Challenge(nonce))

    def confirm(self, peer: str, ref: bytes, nonce: bytes) -> None:
        request = self._requests.find(peer, ref)
        if request is None or not self._is_live(request):
            return
        issued = self._issued.pop(request.id)
        is_met = compare_digest(nonce, issued.nonce)
        self._requests.answer(request, self._run(request, issued.call) if is_met else DENIED)

    def end_if_void(self, request: Incoming) -> None:
        if not self._is_live(request):
            self._issued.pop(request.id, None)
            self._requests.answer(request, failed(Failure.EXPIRED))

    def wake_at(self) -> float | None:
        return min((each.void_at for each in self._issued.values()), default=None)

    def _is_live(self, request: Incoming) -> bool:
        issued = self._issued.get(request.id)
        return issued is not None and self._clock.now() < issued.void_at

    def _run(self, request: Incoming, call: wire.Request) -> Answer:
        """It must run now or not at all, so it is a single step: a job would wait for budget."""
        proposal = self._executor.catalogue.consider(
            Actor(request.principal), call.action, call.args
        )
        step = self._executor.enter(new_id(), proposal, [request.last_event])
        if step.held:
            self._executor.stop(step, "it cannot wait for an approval, since it would be late")
            return failed(Failure.DENIED_CAPABILITY, "it is halted, or your grant is below tier 4")
        if step.state is State.COMMITTED:
            return Answer(Status.DONE, text=step.result or "")
        return failed(step.failure, step.reason if step.started else "")
