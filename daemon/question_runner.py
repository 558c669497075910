"""Puts peers' questions to the agent, one at a time, so the owner waits behind one at the most."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import NoReturn

import trio

from ..providers.contract.errors import Refusal
from .authority import Actor
from .core import Core
from .turns import Turns

Ask = Callable[[Actor, str, str], Awaitable[object]]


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
                await self._put_next()

    def _look(self, core: Core) -> None:
        if core.peers.questions.are_waiting:
            self._waiting.set()

    async def _put_next(self) -> None:
        if question := await self._turns.call(lambda core: core.peers.questions.take()):
            with suppress(Refusal):  # Its job says why.
                await self._ask(question.actor, question.job, question.text)
            await self._turns.call(lambda core: core.peers.questions.finish())
