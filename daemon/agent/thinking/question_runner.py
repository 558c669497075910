"""Puts the questions that wait to the agent singly, so the owner waits behind one at most."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import NoReturn

import trio

from ....providers.contract.errors import Refusal
from ...core import Core
from ...kernel.executor import Job
from ...shell.turns import Turns
from ..service import Agent


class QuestionRunner:
    def __init__(self, turns: Turns, take_up: Callable[[Job], Awaitable[object]]) -> None:
        self._turns = turns
        self._take_up = take_up
        self._waiting = trio.Event()
        turns.after_commit.append(self._look)

    async def run(self) -> NoReturn:
        while True:
            self._waiting = trio.Event()
            with suppress(Refusal):  # The turn was rolled back, and the next good one wakes us.
                if job := await self._turns.call(lambda core: core[Agent].questions.take()):
                    await self._take_up(job)
                    await self._turns.call(lambda core: core[Agent].questions.finish())
            await self._waiting.wait()

    def _look(self, core: Core) -> None:
        if core[Agent].questions.are_waiting or core[Agent].questions.thinking:
            self._waiting.set()
