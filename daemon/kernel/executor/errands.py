"""Steps that act outside the record. Each attempt is on disk before it begins.

When an attempt's outcome is unknown, after a timeout or a crash, a read or an idempotent effect is
tried again. An at-most-once effect is looked up, and failing that put to the owner.
"""

import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from ....providers.contract.actions import Effect, ExternalAction, Labels, Outcome, Permit, State
from ....providers.contract.errors import Failure, Refusal
from ....providers.notifiers import SHOW
from ..authority import Verdict
from ..record import Event, Record, View
from .catalogue import Catalogue
from .costs import Costs, believable
from .steps import Step, Steps

MAX_ATTEMPTS = 3
MAX_RESULT_CHARS = 16_384
_MAX_REASON_CHARS = 200
_FIRST_RETRY_S = 5.0
_BELIEVABLE = {State.COMMITTED, State.PROVIDER_ACCEPTED, State.FAILED}


class Task(StrEnum):
    EXECUTE = "execute"
    LOOK_UP = "look_up"
    COMPENSATE = "compensate"
    ASK_OWNER = "ask_owner"


@dataclass(frozen=True, slots=True)
class Errand:
    """One attempt at an outside action, for the shell to run between turns."""

    task: Task
    action: ExternalAction[Any]
    permit: Permit
    args: Any
    attempt: int
    """The event that began it, so that an answer to an earlier attempt is told apart."""

    async def run(self) -> Outcome | None:
        if self.task is Task.COMPENSATE:
            await self.action.compensate(self.permit, self.args)
            return Outcome(State.COMPENSATED, f"undone: {self.action.reversal}")
        work = self.action.execute if self.task is Task.EXECUTE else self.action.look_up
        return await work(self.permit, self.args)


ERRANDS = View(
    "errands", "id TEXT PRIMARY KEY, task TEXT, attempts INTEGER, due_at REAL, running INTEGER"
)
ERRANDS.run_on(
    "errand.queued", "REPLACE INTO errands VALUES (:stream, :task, :attempts, :due_at, NULL)"
)
ERRANDS.run_on(
    "errand.begun",
    "UPDATE errands SET attempts = attempts + 1, due_at = NULL, running = :seq WHERE id = :stream",
)
ERRANDS.run_on("errand.ended", "DELETE FROM errands WHERE id = :stream")


class Errands:
    """Queues errands, begins each attempt, and decides what follows from its answer."""

    def __init__(self, record: Record, catalogue: Catalogue, steps: Steps, costs: Costs) -> None:
        self._record = record
        self._costs = costs
        self._catalogue = catalogue
        self._steps = steps
        self.running: dict[int, Errand] = {}
        """By attempt. After each commit, the shell starts and cancels its tasks to match."""

    def is_open(self, step_id: str) -> bool:
        return self._row(step_id) is not None

    def is_in_doubt(self, step_id: str) -> bool:
        row = self._row(step_id)
        return row is not None and row["task"] == Task.ASK_OWNER

    def is_working(self, step_id: str) -> bool:
        """Whether a provider has yet to answer, with no help from the owner."""
        return self.is_open(step_id) and not self.is_in_doubt(step_id)

    def in_doubt(self) -> list[Step]:
        rows = self._record.rows("SELECT id FROM errands WHERE task = ?", Task.ASK_OWNER)
        return [self._steps.get(step_id) for (step_id,) in list(rows)]

    def wake_at(self) -> float | None:
        at: float | None = self._record.one(f"SELECT min(due_at) FROM {self._allowed()}")[0]
        return at

    def queue(self, permit: Permit, task: Task, attempts: int = 0) -> None:
        delay_s = _FIRST_RETRY_S * 4 ** (attempts - 1) if attempts else 0
        due_at = None if task is Task.ASK_OWNER else self._record.clock.now() + delay_s
        data = {"task": task.value, "attempts": attempts, "due_at": due_at}
        self._append(permit, "errand.queued", data)

    def advance(self) -> None:
        for row in list(self._record.rows("SELECT * FROM errands WHERE running")):
            if row["running"] not in self.running:
                self._unanswered(self._steps.get(row["id"]), row, "the node stopped")
        now = self._record.clock.now()
        for row in list(
            self._record.rows(f"SELECT * FROM {self._allowed()} WHERE due_at <= ?", now)
        ):
            step, task = self._steps.get(row["id"]), Task(row["task"])
            try:
                self._begin(step, task)
            except Refusal as refusal:
                self._refused(step, task, refusal, earlier_attempts=row["attempts"])

    def resume(self, errands: Iterable[Errand]) -> None:
        """Tells a reopened core of the attempts that are still running."""
        for errand in errands:
            if self._record.one("SELECT 1 FROM errands WHERE running = ?", errand.attempt):
                self.running[errand.attempt] = errand

    def finish(self, attempt: int, answer: Outcome | Refusal | None) -> None:
        """None is no answer: a timeout, a broken provider, or a look-up that could not tell."""
        if (errand := self.running.pop(attempt, None)) is None:
            return
        step = self._steps.get(errand.permit.step_id)
        if isinstance(answer, Outcome):
            self._close(step, answer if errand.task is Task.COMPENSATE else _vetted(answer, errand))
        elif answer is None:
            self._unanswered(step, self._row(step.id), f"{step.provider} gave no answer in time")
        else:
            quoted = Refusal(answer.code, _quoted(step.provider, str(answer)))
            self._refused(step, errand.task, quoted, self._row(step.id)["attempts"] - 1)

    def abandon(self, step: Step, reason: str) -> None:
        """Cancels it, unless its effect may have happened already. Then that is looked up."""
        row = self._row(step.id)
        if row["task"] != Task.EXECUTE:
            return
        self.running.pop(row["running"], None)
        if not row["attempts"]:
            self._close(step, Outcome(State.CANCELLED, reason, cost=self._costs.unspent(step)))
        elif self._effect(step) is Effect.READ:
            self._close(step, Outcome(State.CANCELLED, reason))
        else:
            self.queue(step.permit, Task.LOOK_UP)

    def give_up(self, cause: str) -> None:
        """Stops trying every errand, for when the record of their attempts has been lost."""
        for row in list(self._record.rows("SELECT * FROM errands WHERE task != ?", Task.ASK_OWNER)):
            self._stop_trying(self._steps.get(row["id"]), Task(row["task"]), cause)

    def resolve(self, step_id: str, happened: bool) -> Step:
        step = self._steps.get(step_id)
        if not self.is_in_doubt(step.id):
            raise Refusal("not_in_doubt", f"the outcome of {step.id} is not in doubt")
        state, verb = (
            (State.COMMITTED, "happened") if happened else (State.FAILED, "did not happen")
        )
        self._close(step, Outcome(state, f"the owner says that it {verb}"))
        return self._steps.get(step.id)

    def _allowed(self) -> str:
        """SQL for those that may begin. With no disk only alerts may: a repeat is harmless."""
        is_alert = f"(SELECT action FROM steps WHERE steps.id = errands.id) = '{SHOW}'"
        return (
            f"(SELECT * FROM errands WHERE {is_alert})" if self._record.is_in_memory else "errands"
        )

    def _begin(self, step: Step, task: Task) -> None:
        action = self._catalogue.find(step.action, step.provider)
        assert isinstance(action, ExternalAction)
        if task is Task.EXECUTE and (objection := self._objection(step, action)):
            self.abandon(step, objection)
            return
        event = self._append(step.permit, "errand.begun", {"task": task.value})
        args = action.arguments.model_validate(step.args)
        self.running[event.seq] = Errand(task, action, step.permit, args, event.seq)

    def _objection(self, step: Step, action: ExternalAction[Any]) -> str | None:
        """Each attempt passes the gate again, since a grant may have ended meanwhile."""
        proposal = self._catalogue.propose(step.actor, action, step.args, step.origin, paid=True)
        if proposal.fingerprint(step.salt) != step.fingerprint:
            return "its destination or arguments changed"
        enough = Verdict.HOLD if self._steps.start_of(step).data["approved"] else Verdict.RUN
        return proposal.decision.rule if proposal.decision.verdict < enough else None

    def _refused(self, step: Step, task: Task, refusal: Refusal, earlier_attempts: int) -> None:
        """A refusal says that this attempt did nothing. It says nothing of an earlier one."""
        if task is Task.LOOK_UP:
            self._unanswered(step, self._row(step.id), str(refusal))
        elif task is Task.EXECUTE and earlier_attempts and self._effect(step) is not Effect.READ:
            self.queue(step.permit, Task.LOOK_UP)
        else:
            self._close(step, _failed(step, task, str(refusal), refusal.failure))

    def _unanswered(self, step: Step, row: sqlite3.Row, cause: str) -> None:
        task, effect = Task(row["task"]), self._effect(step)
        if task is Task.EXECUTE and effect is Effect.AT_MOST_ONCE:
            self.queue(step.permit, Task.LOOK_UP)
        elif task is not Task.LOOK_UP and row["attempts"] < MAX_ATTEMPTS:
            self.queue(step.permit, task, row["attempts"])
        else:
            self._stop_trying(step, task, cause)

    def _stop_trying(self, step: Step, task: Task, cause: str) -> None:
        if task is Task.COMPENSATE or self._effect(step) is Effect.READ:
            self._close(step, _failed(step, task, cause, Failure.TIMEOUT))
        else:
            self.queue(step.permit, Task.ASK_OWNER)
            reason = (
                f"it may or may not have happened ({cause}); say which: waypost resolve {step.id}"
            )
            doubt = Outcome(State.PENDING, reason, Failure.TIMEOUT)
            self._steps.report(step.id, doubt, [step.last_event])

    def _close(self, step: Step, outcome: Outcome) -> None:
        ended = self._append(step.permit, "errand.ended", {})
        self._steps.report(step.id, outcome, [ended.seq])
        self._costs.settle(step, outcome)

    def _effect(self, step: Step) -> Effect:
        action = self._catalogue.get(step.action, step.provider)
        return action.effect if action else Effect.AT_MOST_ONCE

    def _row(self, step_id: str) -> Any:
        query = "SELECT * FROM errands WHERE id = ?"
        return self._record.one(query, step_id) if self._record.has_rows(ERRANDS) else None

    def _append(self, permit: Permit, kind: str, data: dict[str, Any]) -> Event:
        return self._record.append(
            permit.step_id, kind, permit.principal, data, causes=[permit.event]
        )


def _vetted(claim: Outcome, errand: Errand) -> Outcome:
    """A provider's outcome, less any claim of delivery, lower cost or trusted text."""
    provider = errand.action.provider
    return Outcome(
        claim.state if claim.state in _BELIEVABLE else State.PROVIDER_ACCEPTED,
        _quoted(provider, claim.reason),
        result=claim.result and _storable(claim.result, MAX_RESULT_CHARS),
        labels=claim.labels | Labels(frozenset([f"provider:{provider}"])),
        cost=believable(claim.cost, errand.action, errand.args),
    )


def _quoted(provider: str, words: str) -> str:
    return f"{provider} says: {_storable(words, _MAX_REASON_CHARS)}"


def _storable(text: str, max_chars: int) -> str:
    """JSON can carry half of a surrogate pair, which UTF-8 cannot."""
    return text[:max_chars].encode(errors="replace").decode()


def _failed(step: Step, task: Task, reason: str, failure: Failure | None) -> Outcome:
    if task is Task.COMPENSATE:
        return Outcome(step.state, f"its undo failed: {reason}", Failure.FAILED_COMPENSATION)
    return Outcome(State.FAILED, reason, failure)
