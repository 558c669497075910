"""The agent loop. The model thinks between turns, so mail flows however long it takes."""

import math
import os
from collections.abc import Callable
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NoReturn

import trio

from ....providers.contract.errors import Failure, Refusal
from ....providers.contract.models import Answer, Prompt
from ...core import Core
from ...kernel.authority import Actor
from ...kernel.executor import Job, JobState, Plan
from ...kernel.words.ids import new_id
from ...shell.keeper import Need
from ...shell.turns import Turns
from ..grants import AGENT
from ..planning.assistant import Thought
from ..planning.calls import clauses
from ..planning.questions import Question
from ..service import Agent
from .live_text import LiveText
from .model_host import ModelHost
from .remote_models import RemoteModels
from .replies import Voice, answer_to

_MAX_CLAUSES = 4
_SETTLE_WITHIN_S = 2.0


def _take(core: Core) -> Question | None:
    return core[Agent].questions.take()


class AgentLoop:
    """Puts questions to the model, one thought at a time. `Questions` says which, and how often."""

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

    async def run(self) -> NoReturn:
        def look(core: Core) -> None:
            if core[Agent].questions.are_waiting:
                waiting.set()

        waiting = trio.Event()
        self._turns.after_commit.append(look)
        while True:
            with suppress(Refusal):  # The turn was rolled back, and the next good one wakes us.
                await self.empty_queue()
            await waiting.wait()
            waiting = trio.Event()

    async def empty_queue(self, take: Callable[[Core], Question | None] = _take) -> None:
        """It takes them singly, so a caller waits behind one of them at most."""
        while question := await self._turns.call(take):
            with suppress(Refusal):  # Its job says why, or is settled by the next `take`.
                await self._see_through(question)

    async def ask(self, actor: Actor, job_id: str, request: str, dry_run: bool = False) -> Job:
        """Returns when the job has ended or waits. Raises if it ended with no plan."""
        turns, question = self._turns, Question(job_id, actor, Plan(request, (), AGENT), dry_run)
        try:
            await turns.call(lambda core: core[Agent].questions.in_hand.add(job_id), Need.MEMORY)
            return await self._see_through(question)
        finally:
            with trio.move_on_after(_SETTLE_WITHIN_S, shield=True):
                await turns.submit(lambda core: core[Agent].questions.release(job_id), Need.MEMORY)

    async def consult(self, actor: Actor, prompt: Prompt) -> Answer:
        """A question with tools of its own. It is paid for like any other, and nothing is run."""
        own = replace(prompt, domain=str(actor))
        _, answer = await self._think(actor, new_id(), prompt.request, own)
        return answer

    async def _see_through(self, question: Question) -> Job:
        """Puts a question that is in hand to the model, until its job is no longer `thinking`."""
        job_id = question.id
        while True:
            job = await self._put(question)
            if job.state in (JobState.RUNNING, JobState.UNDOING):  # A provider may be at work.
                await self._turns.until(
                    lambda core: not (core.jobs.find(job_id) and core.jobs.is_working(job_id))
                )
            job = await self._turns.call(
                lambda core: core[Agent].questions.keep_if_thinking(job_id), Need.MEMORY
            )
            if job.state is not JobState.THINKING:
                return job
            question = Question.of(job)

    async def _put(self, question: Question) -> Job:
        """Records what the model answers, or why it gave no answer."""
        try:
            thought, answers = await self._answers(question)
            return await self._turns.call(partial(_act, question, thought, answers))
        except Refusal as refusal:
            job = await self._turns.call(partial(_give_up, question, refusal))
            if not job.plan.steps and job.state is not JobState.PAUSED:
                raise
            return job

    async def _answers(self, question: Question) -> tuple[Thought, list[Answer]]:
        """One for each clause if every clause is a whole request, or else one for all of it."""
        plan, think = question.plan, partial(self._think, question.actor, question.id)
        parts = clauses(plan.objective) if plan.planner == AGENT and not plan.steps else []
        answers = []
        for part in parts if 1 < len(parts) <= _MAX_CLAUSES else ():
            thought, answer = await think(part)
            if answer.call is None or answer.call.missing:
                break
            answers.append(answer)
            if len(answers) == len(parts):
                return thought, answers
        thought, answer = await think(plan.objective)
        return thought, [answer]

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
                # An upper bound, so nothing rests on the model's word: every core, all that time.
                cpu_s = max(0, trio.current_time() - started) * len(os.sched_getaffinity(0))
                # A caller who hangs up still pays.
                with trio.move_on_after(_SETTLE_WITHIN_S, shield=True):
                    await self._turns.call(
                        lambda core: core[Agent].assistant.end_thought(thought, answer, cpu_s)
                    )

    async def _ask_local(self, model: Path, thought: Thought, prompt: Prompt) -> Answer:
        voice = Voice(
            partial(self.models.propose, model), lambda *args: self.models.write(model, *args)
        )
        return await answer_to(prompt, voice, thought.brief, self.live_text, thought.job)


def _act(question: Question, thought: Thought, answers: list[Answer], core: Core) -> Job:
    if thought.prompt.dialogue:
        return core[Agent].sessions.hear(thought, answers[-1])
    calls = [answer.call for answer in answers if answer.call]
    return core[Agent].assistant.act(question, thought, calls)


def _give_up(question: Question, refusal: Refusal, core: Core) -> Job:
    return core[Agent].assistant.give_up(question, refusal)
