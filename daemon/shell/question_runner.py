"""Puts the questions that wait to the agent singly, so the owner waits behind one at most."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import NoReturn

import trio

from ...providers.contract.errors import Refusal
from ..core import Core
from ..executor import Job
from ..turns import Turns


class QuestionRunner:
    def __init__(self, turns: Turns, take_up: Callable[[Job], Awaitable[object]]) -> None:
        self._turns = turns
        self._take_up = take_up
        self._waiting = trio.Event()
        turns.after_commit.append(self._look)

    async def run(self) -> NoReturn:
        while True:
            await self._waiting.wait()
            self._waiting = trio.Event()
            with suppress(Refusal):  # The turn was rolled back, and the next good one wakes us.
                if job := await self._turns.call(lambda core: core.questions.take()):
                    await self._take_up(job)
                    await self._turns.call(lambda core: core.questions.finish())

    def _look(self, core: Core) -> None:
        if core.questions.are_waiting or core.questions.thinking:
            self._waiting.set()
