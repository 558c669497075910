"""A job is a plan being carried out. It resumes from the record, and never needs the model again.

If a step fails, the steps before it are undone in reverse order, as far as they can be.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import reduce
from operator import or_
from typing import Any

from ....providers.contract.actions import State
from ....providers.contract.errors import Failure, Refusal
from ..authority import Actor, Cap, Payer, Verdict
from ..authority.reserved import DELEGATE
from ..record import Record, View
from .catalogue import Proposal
from .executor import Executor
from .plans import MAX_STEPS, Plan, PlannedStep
from .steps import UNSUCCESSFUL, Origin, Step


class JobState(StrEnum):
    QUEUED = "queued"
    """Its plan is unfinished, and it waits for the model."""
    THINKING = "thinking"
    RUNNING = "running"
    PAUSED = "paused"
    UNDOING = "undoing"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"
    PROPOSED = "proposed"
    """It was only shown: a dry run, in shadow, or under a grant to propose."""


_CAN_END = (JobState.QUEUED, JobState.THINKING, JobState.RUNNING, JobState.PAUSED)
ACTIVE = (*_CAN_END, JobState.UNDOING)


@dataclass(frozen=True, slots=True)
class Job:
    id: str
    actor: Actor
    plan: Plan
    state: JobState
    reason: str
    failure: Failure | None
    created_at: float
    expires_at: float
    last_event: int


JOBS = View(
    "jobs",
    """id TEXT PRIMARY KEY, principal TEXT, via TEXT, plan BLOB, created_at REAL, expires_at REAL,
    last_event INTEGER, state TEXT DEFAULT 'running', reason BLOB, failure TEXT, wake_at REAL""",
    indexes=["(wake_at) WHERE wake_at IS NOT NULL", "(state)"],
    stream="id",
)
JOBS.run_on(
    "job.planned",
    """INSERT INTO jobs (id, principal, via, plan, created_at, expires_at, last_event)
    VALUES (:stream, :by, :via, :plan, :at, :expires_at, :seq)
    ON CONFLICT (id) DO UPDATE SET plan = :plan, last_event = :seq""",
)
JOBS.run_on(
    "job.changed",
    """UPDATE jobs SET state = :state, reason = :reason, failure = :failure, wake_at = :wake_at
    WHERE id = :stream""",
    reason=None,
)


class Jobs:
    """Takes each job forward a step at a time, or back after a failure."""

    def __init__(self, record: Record, executor: Executor) -> None:
        self._record = record
        self._executor = executor
        self._steps = executor.steps
        self._to_move = {job.id for job in self.active(JobState.RUNNING, JobState.UNDOING)}
        self._steps.on_result = self._to_move.add
        self.on_change: list[Callable[[Job], None]] = []

    def select(self, condition: str, *values: object) -> list[Job]:
        rows = list(self._record.rows(f"SELECT * FROM jobs WHERE {condition}", *values))
        return [
            Job(
                id=row["id"],
                actor=Actor(row["principal"], row["via"]),
                plan=Plan.from_bytes(self._record.blob(row["plan"])),
                state=JobState(row["state"]),
                reason=self._record.blob(row["reason"]).decode() if row["reason"] else "",
                failure=Failure(row["failure"]) if row["failure"] else None,
                created_at=row["created_at"],
                expires_at=row["expires_at"],
                last_event=row["last_event"],
            )
            for row in rows
        ]

    def active(self, *states: JobState) -> list[Job]:
        """Oldest first."""
        return self.select(f"state IN ({', '.join('?' * len(states))}) ORDER BY +rowid", *states)

    def find(self, job_id: str) -> Job | None:
        return next(iter(self.select("id = ?", job_id.strip().lower())), None)

    def get(self, job_id: str) -> Job:
        if job := self.find(job_id):
            return job
        raise Refusal("unknown_id", f"no job has the id {job_id!r}; see `waypost job list`")

    def entered(self, job: Job) -> list[Step]:
        """The steps that have reached the gate so far."""
        return [step for each in job.plan.steps if (step := self._steps.find(each.id))]

    def is_working(self, job_id: str) -> bool:
        """Whether it will go further with nobody's help, as soon as a provider answers."""
        job = self.get(job_id)
        return job.state in (JobState.RUNNING, JobState.UNDOING) and not any(
            _waits(step) or self._executor.errands.is_in_doubt(step.id)
            for step in self.entered(job)
        )

    def forecast(self, job: Job, planned: PlannedStep) -> Proposal:
        """What the gate would say now, given what the job has read so far."""
        step = self._steps.find(planned.id)
        args, origin = (step.args, step.origin) if step else (planned.shown_args, self._origin(job))
        return self._executor.catalogue.consider(job.actor, planned.action, args, origin)

    def rehearse(self, actor: Actor, plan: Plan, dry_run: bool = False) -> None:
        """Checks every step first, so that a bad last step is found before the first runs."""
        for index, planned in enumerate(plan.steps):
            try:
                proposal = self._executor.catalogue.consider(
                    actor, planned.action, planned.shown_args
                )
                decision = proposal.decision
                is_doomed = index and decision.failure is not Failure.QUOTA
                if decision.verdict is Verdict.DENY and (dry_run or is_doomed):
                    raise Refusal(decision.failure or "denied", decision.rule)
            except Refusal as refusal:
                place = f"step {index + 1}, {planned.action}: " if plan.steps[1:] else ""
                raise Refusal(refusal.code, f"{place}{refusal}") from None

    def open(
        self,
        job_id: str,
        actor: Actor,
        plan: Plan,
        state: JobState = JobState.RUNNING,
        reason: str = "",
        failure: Failure | None = None,
        resume_at: float | None = None,
    ) -> Job:
        """Records a plan, or a longer one for the same job, and takes it as far as it goes."""
        if len(plan.steps) > MAX_STEPS:
            raise Refusal(Failure.QUOTA, f"a plan may have {MAX_STEPS} steps; ask for less at once")
        lifetime_s = self._executor.gate.budgets.cap(Cap.LIFETIME, Payer(actor.principal, job_id))
        data = {"via": actor.via, "expires_at": self._record.clock.now() + lifetime_s}
        self._record.append(
            job_id, "job.planned", actor.principal, data, blobs={"plan": bytes(plan)}
        )
        if state is JobState.UNDOING:
            self._abort(self.get(job_id), reason, failure)
        else:
            self._change(job_id, state, reason, failure, resume_at)
        return self._move(job_id)

    def hand_to_model(self, job: Job) -> Job:
        self._change(job.id, JobState.THINKING)
        return self.get(job.id)

    def fail(self, job: Job, reason: str, failure: Failure | None) -> Job:
        self._abort(job, reason, failure)
        return self._move(job.id)

    def write_off(self, job: Job, reason: str) -> None:
        """Ends it where it stands, and undoes nothing."""
        self._change(job.id, JobState.FAILED, reason, Failure.TIMEOUT)

    def pause(self, job_id: str) -> Job:
        """What is already under way goes on; no further step starts."""
        job = self._in_state(job_id, JobState.QUEUED, JobState.RUNNING, JobState.PAUSED)
        self._change(job.id, JobState.PAUSED, "the owner paused it")
        return self.get(job.id)

    def resume(self, job_id: str) -> Job:
        job = self._in_state(job_id, JobState.PAUSED)
        self._change(job.id, JobState.RUNNING)
        return self._move(job.id)

    def cancel(self, job_id: str) -> Job:
        return self.fail(self._in_state(job_id, *_CAN_END), _CANCELLED, None)

    def retry_budgets(self) -> None:
        """After a limit or a grant has changed. They meet the gate again as the turn ends."""
        for job in self.select("state = ? AND failure = ?", JobState.PAUSED, Failure.QUOTA):
            self._change(job.id, JobState.RUNNING)
            self._to_move.add(job.id)

    def edit(self, step_id: str, changes: Mapping[str, Any]) -> Job:
        """The changed step gets a new id, so no approval of the old one can reach it."""
        for job in self.active(JobState.RUNNING, JobState.PAUSED):
            for planned in job.plan.steps:
                step = self._steps.find(planned.id)
                if planned.id == step_id.strip().lower() and (step is None or step.held):
                    changed = PlannedStep(planned.action, {**planned.args, **changes})
                    self.forecast(job, changed)
                    if step:
                        self._executor.stop(step, "the owner changed it")
                    return self._replace(job, planned, changed)
        raise Refusal(
            "too_late", f"{step_id!r} is no step that has yet to run; see `waypost job show JOB`"
        )

    def wake_at(self) -> float | None:
        query = "SELECT min(wake_at) FROM jobs WHERE wake_at IS NOT NULL"
        return self._record.clock.now() if self._to_move else self._record.one(query)[0]

    def advance(self) -> None:
        now = self._record.clock.now()
        for job in self.select("wake_at <= ?", now):
            if now >= job.expires_at:
                self._abort(job, _LIFETIME_ENDED, Failure.EXPIRED)
            else:
                self._change(job.id, JobState.RUNNING)
            self._to_move.add(job.id)
        while self._to_move:
            if self.find(job_id := self._to_move.pop()):
                self._move(job_id)

    def _move(self, job_id: str) -> Job:
        if (job := self.get(job_id)).state is JobState.RUNNING:
            self._go_forward(job)
        if (job := self.get(job_id)).state is JobState.UNDOING:
            self._go_back(job)
        return self.get(job_id)

    def _go_forward(self, job: Job) -> None:
        for planned in job.plan.steps:
            step = self._steps.find(planned.id) or self._enter(job, planned)
            if step is None or _waits(step) or self._executor.errands.is_open(step.id):
                return
            if step.failure is Failure.STALE_DATA and not step.started:
                self._replace(job, planned, PlannedStep(planned.action, planned.args))
                return
            if step.state in UNSUCCESSFUL:
                self._abort(job, step.reason, step.failure)
                return
        self._change(job.id, JobState.QUEUED if job.plan.is_unfinished else JobState.DONE)

    def _enter(self, job: Job, planned: PlannedStep) -> Step | None:
        if self._record.clock.now() >= job.expires_at:
            self._abort(job, _LIFETIME_ENDED, Failure.EXPIRED)
            return None
        try:
            proposal = self._consider(job, planned)
        except Refusal as refusal:
            self._abort(job, str(refusal), refusal.failure)
            return None
        decision = proposal.decision
        if decision.failure is Failure.QUOTA:
            self._change(job.id, JobState.PAUSED, decision.rule, Failure.QUOTA, decision.until)
            return None
        step = self._executor.enter(planned.id, proposal, [job.last_event])
        if decision.verdict is Verdict.PROPOSE:
            self._change(job.id, JobState.PROPOSED, decision.rule)
            return None
        return step

    def _consider(self, job: Job, planned: PlannedStep) -> Proposal:
        earlier, args = self.entered(job), dict(planned.args)
        for name, index in planned.inputs.items():
            if not 0 <= index < len(earlier) or earlier[index].result is None:
                raise Refusal(
                    "invalid_arguments", f"{name} needs a result that no earlier step has"
                )
            args[name] = earlier[index].result
        return self._executor.catalogue.consider(job.actor, planned.action, args, self._origin(job))

    def _origin(self, job: Job) -> Origin:
        read = (step.result_labels for step in self.entered(job))
        return Origin(job.id, reduce(or_, read, job.plan.labels))

    def _replace(self, job: Job, old: PlannedStep, new: PlannedStep) -> Job:
        plan = replace(job.plan, steps=[new if each is old else each for each in job.plan.steps])
        if job.state is JobState.PAUSED and job.failure is None:
            return self.open(job.id, job.actor, plan, job.state, job.reason)
        return self.open(job.id, job.actor, plan)

    def _abort(self, job: Job, reason: str, failure: Failure | None) -> None:
        self._change(job.id, JobState.UNDOING, reason, failure)
        for step in self.entered(job):
            self._executor.stop(step, reason)

    def _go_back(self, job: Job) -> None:
        standing = []
        for step in reversed(self.entered(job)):
            if self._executor.can_undo(step) and step.failure is not Failure.FAILED_COMPENSATION:
                self._try_undo(step)
            if self._executor.errands.is_open(step.id):
                return
            step = self._steps.get(step.id)
            if self._has_effect(step):
                standing.append(step)
        state = JobState.CANCELLED if job.reason == _CANCELLED else JobState.FAILED
        if not standing:
            self._change(job.id, state, job.reason, job.failure)
            return
        undo_failed = any(step.failure is Failure.FAILED_COMPENSATION for step in standing)
        reason = f"{job.reason}; not taken back: {', '.join(step.id for step in standing)}"
        failure = Failure.FAILED_COMPENSATION if undo_failed else Failure.PARTIAL_EFFECT
        self._change(job.id, state, reason, failure)

    def _try_undo(self, step: Step) -> None:
        try:
            self._executor.undo(step.id)
        except Refusal as refusal:
            reason = f"its undo failed: {refusal}"
            self._executor.end(step, step.state, reason, Failure.FAILED_COMPENSATION)

    def _has_effect(self, step: Step) -> bool:
        is_read = self._executor.only_reads(step)
        return step.started and not is_read and step.state not in {*UNSUCCESSFUL, State.COMPENSATED}

    def _in_state(self, job_id: str, *states: JobState) -> Job:
        job = self.get(job_id)
        if job.state not in states:
            raise Refusal("too_late", f"job {job.id} is {job.state}, so nothing was done")
        return job

    def _change(
        self,
        job_id: str,
        state: JobState,
        reason: str = "",
        failure: Failure | None = None,
        resume_at: float | None = None,
    ) -> None:
        principal, expires_at = self._record.one(
            "SELECT principal, expires_at FROM jobs WHERE id = ?", job_id
        )
        data = {
            "state": state.value,
            "failure": failure and failure.value,
            "wake_at": min(expires_at, resume_at or expires_at) if state in _CAN_END else None,
        }
        words = {"reason": reason.encode()} if reason else {}  # It may quote the request.
        self._record.append(job_id, "job.changed", principal, data, blobs=words)
        for listener in self.on_change:
            listener(self.get(job_id))


def _waits(step: Step) -> bool:
    """Whether it waits for the owner, or for a subagent. Either way its job frees the model."""
    return step.held or (step.action == DELEGATE and step.under_way)


_CANCELLED = "the owner cancelled it"
_LIFETIME_ENDED = "the plan's lifetime ended"
