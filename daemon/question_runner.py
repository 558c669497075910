"""Puts peers' and guests' questions to the agent singly, so the owner waits behind one at most."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from operator import attrgetter
from typing import NoReturn

import trio

from ..providers.contract.errors import Refusal
from .authority import Actor
from .core import Core
from .peers.guest_questions import GuestQuestions
from .peers.questions import Questions
from .turns import Turns

Ask = Callable[[Actor, str, str], Awaitable[object]]
Queue = Callable[[Core], Questions | GuestQuestions]

_QUEUES: tuple[Queue, ...] = (attrgetter("peers.questions"), attrgetter("guest_questions"))


class QuestionRunner:
    def __init__(self, turns: Turns, ask: Ask) -> None:
        self._turns = turns
        self._ask = ask
        self._waiting = trio.Event()
        turns.after_commit.append(self._look)

    async def run(self) -> NoReturn:
        while True:
            await self._waiting.wait()
            self._waiting = trio.Event()
            with suppress(Refusal):  # The turn was rolled back, and the next good one wakes us.
                for queue in _QUEUES:
                    await self._put_next(queue)

    def _look(self, core: Core) -> None:
        if any(queue(core).are_waiting for queue in _QUEUES):
            self._waiting.set()

    async def _put_next(self, queue: Queue) -> None:
        if question := await self._turns.call(lambda core: queue(core).take()):
            with suppress(Refusal):  # Its job says why.
                await self._ask(question.actor, question.job, question.text)
            await self._turns.call(lambda core: queue(core).finish())
