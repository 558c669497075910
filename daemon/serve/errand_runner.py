"""Runs the executor's errands between turns, each under its timeout, and reports back."""

import logging
from collections.abc import Mapping
from contextlib import suppress

import trio

from ...providers.contract.actions import Outcome
from ...providers.contract.errors import Refusal
from ...providers.notifiers import SHOW
from ..kernel.executor import Errand
from ..shell.keeper import Need
from ..shell.turns import Turns

log = logging.getLogger(__name__)


class ErrandRunner:
    def __init__(self, nursery: trio.Nursery, turns: Turns) -> None:
        self._nursery = nursery
        self._turns = turns
        self._scopes: dict[int, trio.CancelScope] = {}
        turns.after_turn.append(lambda core: self._match(core.executor.errands.running))

    def _match(self, running: Mapping[int, Errand]) -> None:
        for attempt in self._scopes.keys() - running.keys():
            self._scopes.pop(attempt).cancel()
        for attempt in running.keys() - self._scopes.keys():
            self._scopes[attempt] = trio.CancelScope()
            self._nursery.start_soon(self._run, running[attempt], self._scopes[attempt])

    async def _run(self, errand: Errand, scope: trio.CancelScope) -> None:
        answer: Outcome | Refusal | None = None
        with scope, trio.move_on_after(errand.action.timeout_s):
            try:
                answer = await errand.run()
            except Refusal as refusal:
                answer = refusal
            except Exception as error:  # noqa: BLE001  Its message may hold private text.
                log.warning("%s broke with %s", errand.action.provider, type(error).__name__)
        need = Need.MEMORY if errand.action.name == SHOW else Need.NOTHING
        with suppress(Refusal):  # If a bug undoes this turn, the errand counts as unanswered.
            await self._turns.insist(
                lambda c: c.executor.errands.finish(errand.attempt, answer), need
            )
