"""A subagent is a run of its parent's instance, with a fresh context and fewer actions.

It is the same actor to the gate and the same job to the ledger, so it has nothing of its own.
"""

from pydantic import Field

from ....providers.contract.actions import Arguments, Effect, Outcome, Permit, State
from ....providers.contract.errors import Failure, Refusal
from ....providers.contract.models import Example
from ...core import Core
from ...kernel.authority.reserved import DELEGATE, SELF
from ...kernel.executor import Job, JobState
from ...kernel.executor.jobs import ACTIVE
from ..instances import Runs
from ..instances.runs import OUTPUT, asks_for
from .run_tool import RunTool

_KEPT_BACK = (DELEGATE, OUTPUT, SELF)


class Task(Arguments):
    request: str = Field(description="the task", pattern=r"\S", max_length=2000)
    actions: list[str] = Field(default=[], description="all that it may use", max_length=32)


class Delegate(RunTool[Task]):
    """It changes nothing itself: each step of the subagent's meets the gate."""

    name = DELEGATE
    summary = "Hand a task to a subagent"
    effect = Effect.READ
    arguments = Task
    examples = (Example("Have a subagent check the silo", {"request": "check the silo"}),)

    def __init__(self, core: Core, runs: Runs) -> None:
        super().__init__(core, runs)
        core.jobs.on_change.append(self._report)

    def describe(self, args: Task) -> str:
        return f'Have a subagent do this: "{args.request}"'

    def perform(self, permit: Permit, args: Task) -> Outcome:
        step = self._steps.get(permit.step_id)
        parent = self._runs.find(step.origin.job or "")
        if not (parent and asks_for(held := self._runs.actions(parent), DELEGATE)):
            raise Refusal(Failure.DENIED_CAPABILITY, f"its package does not ask for {DELEGATE}")
        passable = [
            name
            for name in self._core.executor.catalogue.names()
            if asks_for(held, name) and not name.startswith(_KEPT_BACK)
        ]
        if not {*args.actions} <= {*passable}:
            raise Refusal(Failure.DENIED_CAPABILITY, "a subagent can have only what its parent has")
        child = self._runs.delegate(parent, step, args.request, args.actions or passable)
        return Outcome(State.PENDING, f"run {child.id} is at it")

    def abort(self, permit: Permit) -> None:
        for child in self._runs.select("step = ?", permit.step_id):
            if child.job.state in ACTIVE and child.job.state is not JobState.UNDOING:
                self._core.jobs.cancel(child.id)

    def _report(self, job: Job) -> None:
        if job.state in ACTIVE or not (child := self._runs.find(job.id)) or not child.step:
            return
        if job.state is JobState.DONE:
            text, labels = self._runs.result(child)
            outcome = Outcome(State.COMMITTED, f"run {job.id} is done", None, text, labels)
        else:  # Its reason may quote its request, and a step's reason cannot be erased.
            outcome = Outcome(
                State.FAILED, f"its subagent's run {job.id} is {job.state}", job.failure
            )
        self._steps.report(child.step, outcome, [job.last_event])
