"""The agent loop. The model thinks between turns, so mail flows however long it takes."""

import math
import os
from collections.abc import Awaitable, Callable
from copy import copy
from dataclasses import replace
from functools import partial
from pathlib import Path

import trio

from ....providers.contract.errors import Failure, Refusal
from ....providers.contract.models import Answer, Prompt
from ...core import Core
from ...kernel.authority import Actor
from ...kernel.executor import Job, JobState
from ...kernel.words.ids import new_id
from ...shell.turns import Turns
from ..grants import AGENT
from ..planning.assistant import Thought
from ..planning.calls import clauses
from ..service import Agent
from .live_text import LiveText
from .model_host import ModelHost
from .remote_models import RemoteModels
from .replies import Voice, answer_to

_MAX_CLAUSES = 4
_SETTLE_WITHIN_S = 2.0


class AgentLoop:
    def __init__(self, turns: Turns, models: ModelHost) -> None:
        self._turns = turns
        self.models = models
        self.live_text = LiveText()
        self.remote = RemoteModels(turns, self.live_text)
        # Waiting here, a request is neither timed out nor charged for the one that is ahead of it.
        self._thinking = trio.Lock()

    def on(self, turns: Turns) -> "AgentLoop":
        """For another core, such as a sandbox, which takes turns with this one at the model."""
        other = copy(self)
        other._turns = turns
        return other

    async def ask(self, actor: Actor, job_id: str, request: str, dry_run: bool = False) -> Job:
        """Returns when the job has ended or waits. Raises if it ended with no plan."""
        try:
            return await self._converse(actor, job_id, request, clauses(request), dry_run)
        except Refusal as refusal:
            job = await self._give_up(actor, job_id, request, refusal, dry_run)
            if not job.plan.steps and job.state is not JobState.PAUSED:
                raise
            return job

    async def take_up(self, job: Job) -> Job:
        """Finishes the plan of a job that has waited for the model."""
        request = job.plan.objective
        parts = [request] if job.plan.steps or job.plan.planner != AGENT else clauses(request)
        try:
            return await self._converse(job.actor, job.id, request, parts, dry_run=False)
        except Refusal as refusal:
            return await self._give_up(job.actor, job.id, request, refusal, dry_run=False)

    async def consult(self, actor: Actor, prompt: Prompt) -> Answer:
        """A question with tools of its own. It is paid for like any other, and nothing is run."""
        _, answer = await self._think(
            actor, new_id(), prompt.request, replace(prompt, domain=str(actor))
        )
        return answer

    async def _give_up(
        self, actor: Actor, job_id: str, request: str, refusal: Refusal, dry_run: bool
    ) -> Job:
        job = await self._turns.call(
            lambda core: core[Agent].assistant.give_up(actor, job_id, request, refusal, dry_run)
        )
        return await self._at_rest(job)

    async def _converse(
        self, actor: Actor, job_id: str, request: str, parts: list[str], dry_run: bool
    ) -> Job:
        thought, answers = await self._first_answers(actor, job_id, request, parts)
        while True:
            job = await self._turns.call(partial(_act, thought, request, answers, dry_run))
            job = await self._at_rest(job)
            # A run that needs the model again has gone back into the queue.
            may_go_on = job.state is JobState.DONE and job.plan.has_room and not thought.brief
            if not (may_go_on and answers[-1].wants_results):
                return job
            thought, answer = await self._think(actor, job_id, request)
            if answer.call is None:
                return job
            answers = [answer]

    async def _at_rest(self, job: Job) -> Job:
        """Waits for the providers that work between turns."""
        if job.state not in (JobState.RUNNING, JobState.UNDOING):
            return job
        await self._turns.until(
            lambda core: not (core.jobs.find(job.id) and core.jobs.is_working(job.id))
        )
        return await self._turns.call(lambda core: core.jobs.get(job.id))

    async def _first_answers(
        self, actor: Actor, job_id: str, request: str, parts: list[str]
    ) -> tuple[Thought, list[Answer]]:
        """One for each clause if every clause is a whole request, or else one for all of it."""
        answers = []
        for part in parts if 1 < len(parts) <= _MAX_CLAUSES else ():
            thought, answer = await self._think(actor, job_id, part)
            if answer.call is None or answer.call.missing:
                break
            answers.append(answer)
        if len(answers) < len(parts):
            thought, answer = await self._think(actor, job_id, request)
            answers = [answer]
        return thought, answers

    async def _think(
        self, actor: Actor, job_id: str, request: str, prompt: Prompt | None = None
    ) -> tuple[Thought, Answer]:
        async with self._thinking:
            thought = await self._turns.call(
                lambda core: core[Agent].sessions.inform(
                    core[Agent].assistant.begin_thought(actor, job_id, request)
                )
            )
            answer, started = None, math.inf
            try:
                with trio.move_on_after(thought.time_left_s):
                    # The gate has judged only the thought's own prompt.
                    if not prompt and (found := await self.remote.propose(thought)):
                        thought, answer = found
                        return thought, answer
                    model, started = thought.local_model(), trio.current_time()
                    answer = await self._ask_local(model, thought, prompt or thought.prompt)
                    return thought, answer
                raise Refusal(Failure.TIMEOUT, "the run has used up its package's timeout")
            finally:
                # An upper bound that no model can talk down: every core, for all that time.
                cpu_s = max(0, trio.current_time() - started) * len(os.sched_getaffinity(0))
                # A caller who hangs up still pays.
                with trio.move_on_after(_SETTLE_WITHIN_S, shield=True):
                    await self._turns.call(
                        lambda core: core[Agent].assistant.end_thought(thought, answer, cpu_s)
                    )

    async def _ask_local(self, model: Path, thought: Thought, prompt: Prompt) -> Answer:
        def write(prompt: Prompt, on_text: Callable[[str], None]) -> Awaitable[Answer]:
            return self.models.write(model, prompt, on_text)

        voice = Voice(partial(self.models.propose, model), write)
        return await answer_to(prompt, voice, thought.brief, self.live_text, thought.job)


def _act(thought: Thought, request: str, answers: list[Answer], dry_run: bool, core: Core) -> Job:
    if thought.prompt.dialogue:
        return core[Agent].sessions.hear(thought, answers[-1])
    calls = [answer.call for answer in answers if answer.call]
    return core[Agent].assistant.act(thought, request, calls, dry_run)
