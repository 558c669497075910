"""Puts a session's call to the gate, and says what came of it."""

import json
from contextlib import suppress
from dataclasses import dataclass, replace

from ....providers.contract.actions import (
    UNLABELLED,
    Labels,
    State,
)
from ....providers.contract.errors import Refusal
from ....providers.contract.models import Call
from ...kernel.authority import OWNER, Actor, Verdict
from ...kernel.authority.reserved import CALL_CLIENT
from ...kernel.executor import Executor, Job, Jobs, JobState, Step
from ..instances.runs import ACCEPTED, OUTPUT, labels_after
from ..planning.calls import extended
from .store import Session
from .wire import ToolUse


@dataclass(frozen=True, slots=True)
class Ending:
    result: str
    reply: str | None = None
    """The node's own words, since a model could claim an effect that did not take place."""
    labels: Labels = UNLABELLED


class ToolCalls:
    """Each call is the one step of its run's job."""

    def __init__(self, executor: Executor, jobs: Jobs) -> None:
        self._executor = executor
        self._jobs = jobs

    def start(self, session: Session, job: Job, use: ToolUse, is_permitted: bool = False) -> None:
        """`is_permitted` if the client has seen this very call, and said yes to it."""
        call = Call(use.name, use.input)
        if session.setup.is_own(use.name):
            call = Call(CALL_CLIENT, {"tool": use.name, "input": use.input})
        plan = replace(job.plan, steps=extended((), call), is_unfinished=False)
        for step in self._jobs.entered(self._jobs.open(job.id, job.actor, plan)):
            if step.held and self._may_confirm(step, is_permitted):
                with suppress(Refusal):  # The step says why.
                    self._executor.approve(step.id, by=session.client)

    def ending(self, session: Session, job: Job, use: ToolUse) -> Ending | None:
        """For a job that has stopped or waits. None if the client is now to run its own tool."""
        steps, is_own = self._jobs.entered(job), session.setup.is_own(use.name)
        labels = labels_after(steps, job.plan.labels)
        if job.state is JobState.DONE:
            return None if is_own else replace(self._done(steps[-1]), labels=labels)
        if job.state is JobState.RUNNING and not is_own:
            words = f"{self._executor.describe(steps[-1])}\nIt waits for the node's owner"
            words += f", as step {steps[-1].id}: {steps[-1].reason}"
        else:
            reason = job.reason or steps[-1].reason
            if job.state in (JobState.RUNNING, JobState.PAUSED):  # Nobody would get its result.
                self._jobs.fail(job, reason, job.failure)
            words = f"{use.name} did not go through: {reason}"
        return Ending(words, words, labels)

    def _done(self, step: Step) -> Ending:
        if step.action == OUTPUT and step.reason == ACCEPTED:
            return Ending(step.reason, json.dumps(step.args, ensure_ascii=False))
        words = self._executor.describe(step)
        if step.state is State.COMMITTED:
            words = f"Done. {words}"
        else:
            words += f"\nIt is {step.state}: {step.reason}"
        is_read = self._executor.only_reads(step)
        return Ending(step.result or words, None if is_read else step.result or words)

    def _may_confirm(self, step: Step, is_permitted: bool) -> bool:
        """A client may approve only a call that its own grants would let it run unasked.

        A tool that it merely trusts is approved without its seeing the call. So that does not
        count after a stranger's text, nor for the owner, whom the gate would let do anything.
        """
        person, origin = Actor(step.actor.principal), step.origin
        if is_permitted:
            origin = origin._replace(labels=replace(origin.labels, authors=frozenset()))
        elif person == OWNER:
            return False
        action = self._executor.action_of(step)
        proposal = self._executor.catalogue.propose(person, action, step.args, origin)
        return proposal.decision.verdict is Verdict.RUN
