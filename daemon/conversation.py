"""The agent loop. The model thinks between turns, so mail flows however long it takes."""

import os
from functools import partial

import trio

from ..providers.contract.models import Answer, Call
from .agents.assistant import Thought
from .agents.model_host import ModelHost
from .agents.planning import clauses
from .authority import Actor
from .core import Core
from .executor import Job, JobState
from .executor.plans import MAX_STEPS
from .turns import Turns

_MAX_CLAUSES = 4


class Conversations:
    def __init__(self, turns: Turns, models: ModelHost) -> None:
        self._turns = turns
        self.models = models

    async def ask(self, actor: Actor, job_id: str, request: str, dry_run: bool = False) -> Job:
        thought, answers = await self._first_answers(actor, job_id, request)
        while True:
            calls = [answer.call for answer in answers if answer.call]
            job = await self._turns.call(partial(_act, thought, request, calls, dry_run))
            may_go_on = job.state is JobState.DONE and len(job.plan.steps) < MAX_STEPS - 1
            if not (may_go_on and answers[-1].wants_results):
                return job
            thought, answer = await self._think(actor, job_id, request)
            if answer.call is None:
                return job
            answers = [answer]

    async def _first_answers(
        self, actor: Actor, job_id: str, request: str
    ) -> tuple[Thought, list[Answer]]:
        """One for each clause if every clause is a whole request, or else one for all of it."""
        parts, answers = clauses(request), []
        for part in parts if 1 < len(parts) <= _MAX_CLAUSES else ():
            thought, answer = await self._think(actor, job_id, part)
            if answer.call is None or answer.call.missing:
                break
            answers.append(answer)
        if len(answers) < len(parts):
            thought, answer = await self._think(actor, job_id, request)
            answers = [answer]
        return thought, answers

    async def _think(self, actor: Actor, job_id: str, request: str) -> tuple[Thought, Answer]:
        thought = await self._turns.call(
            lambda core: core.assistant.begin_thought(actor, job_id, request)
        )
        answer, started = None, trio.current_time()
        try:
            answer = await self.models.propose(thought.model, thought.prompt)
            return thought, answer
        finally:
            # An upper bound that no model can talk down: every core, for all that time.
            cpu_s = (trio.current_time() - started) * len(os.sched_getaffinity(0))
            await self._turns.call(lambda core: core.assistant.end_thought(thought, answer, cpu_s))


def _act(thought: Thought, request: str, calls: list[Call], dry_run: bool, core: Core) -> Job:
    return core.assistant.act(thought, request, calls, dry_run)
