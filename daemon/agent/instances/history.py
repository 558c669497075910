"""One actor's jobs and steps: what they cost, and erasing all their words."""

from collections import Counter
from collections.abc import Collection

from ....providers.contract.errors import Refusal
from ...kernel.authority import Actor
from ...kernel.authority.reserved import SELF, WORKSPACE
from ...kernel.executor import Executor, Jobs, JobState, Step
from ...kernel.record import Event, Record

_ITS = "principal = ? AND via = ?"


def forget(
    record: Record,
    executor: Executor,
    jobs: Jobs,
    actor: Actor,
    only: Collection[str] | None = None,
) -> None:
    """All its jobs, or `only` these. A step that had an effect stays, as the node's receipt."""
    if only is not None:
        subagents = record.rows("SELECT id, parent FROM runs WHERE parent NOTNULL")
        only = {*only, *(each for each, parent in subagents if parent in only)}
    job_ids = [each for each in _ids(record, "jobs", actor) if only is None or each in only]

    def steps() -> list[Step]:
        return [s for s in _steps(record, executor, actor) if only is None or s.origin.job in only]

    if any(executor.errands.is_open(step.id) for step in steps()):
        raise Refusal("busy", "one of its steps is with a provider; see `waypost job list`")
    for job in jobs.active(JobState.QUEUED, JobState.RUNNING, JobState.PAUSED):
        # A subagent's job ends with its parent's.
        if job.id in job_ids and jobs.get(job.id).state is job.state:
            jobs.cancel(job.id)
    step_ids = [step.id for step in steps() if not _had_effect(executor, step)]
    record.forget(actor.principal, [*job_ids, *step_ids])


def spent(record: Record, actor: Actor) -> dict[str, float]:
    """By resource, over all that is still remembered of it."""
    rows = record.rows(
        f"""SELECT * FROM events WHERE kind IN ('agent.answered', 'step.started', 'step.result')
        AND stream IN (SELECT id FROM jobs WHERE {_ITS} UNION SELECT id FROM steps WHERE {_ITS})
        ORDER BY seq""",
        *_key(actor) * 2,
    )
    bills: dict[object, dict[str, float]] = {}
    for event in map(Event.from_row, rows):
        if event.kind == "agent.answered":
            bills[event.seq] = {**event.data["cost"], "wakes": 1}
        else:  # A step's result corrects its estimate.
            bills.setdefault(event.stream, {}).update(event.data.get("cost", {}))
    total: Counter[str] = Counter()
    for bill in bills.values():
        total.update(bill)
    return dict(total)


def _key(actor: Actor) -> tuple[str, str | None]:
    return actor.principal, actor.via


def _ids(record: Record, view: str, actor: Actor) -> list[str]:
    return [each for (each,) in record.rows(f"SELECT id FROM {view} WHERE {_ITS}", *_key(actor))]


def _steps(record: Record, executor: Executor, actor: Actor) -> list[Step]:
    return [executor.steps.get(each) for each in _ids(record, "steps", actor)]


def _had_effect(executor: Executor, step: Step) -> bool:
    is_read = executor.only_reads(step)
    return step.started and not is_read and not step.action.startswith((WORKSPACE, SELF))
