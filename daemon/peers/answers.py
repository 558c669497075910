"""What a peer is told of its job. No reason leaves the node: reasons name people and things."""

from collections.abc import Sequence

from ...providers.contract.actions import State
from ...providers.contract.errors import Failure
from ..kernel.authority import Actor, Gate
from ..kernel.executor import Job, JobState, Step
from .wire import Answer, Status

INVALID = "invalid_arguments"
DENIED = Answer(Status.FAILED, Failure.DENIED_CAPABILITY.value)

_MEANINGS: dict[str, str] = {
    "": "its owner can see why",
    Failure.DENIED_CAPABILITY: "that is not granted to you, or does not exist; ask its owner",
    Failure.AMBIGUITY: "a name or a time was unclear; ask again in other words",
    Failure.MISSING_PROVIDER: "it has no model, or nothing granted to you does that",
    Failure.STALE_DATA: "what it has is out of date",
    Failure.QUOTA: "a budget or queue there is full for now",
    Failure.EXPIRED: "it was not confirmed or approved in time; ask again",
    Failure.TIMEOUT: "it took too long, or the node stopped meanwhile",
    Failure.PARTIAL_EFFECT: "only part of it was done",
    INVALID: "the arguments do not fit",
}


def in_words(answer: Answer) -> str:
    """A failure travels as a code, to save airtime, and the asker puts it into words."""
    if answer.status is Status.DONE:
        return answer.text or "done"
    if answer.status is Status.HELD:
        cause = "until its budget refills" if answer.failure else "for the owner"
        return f"held {cause}; the outcome will follow"
    meaning = answer.text or _MEANINGS.get(answer.failure, _MEANINGS[""])
    return f"failed ({answer.failure}): {meaning}" if answer.failure else f"failed: {meaning}"


def failed(failure: str | None, text: str = "") -> Answer:
    return Answer(Status.FAILED, str(failure or ""), text)


def answer_for(job: Job, steps: Sequence[Step], gate: Gate) -> Answer | None:
    """None while there is nothing to tell."""
    match job.state:
        case JobState.DONE:
            lines = (step.result or f"{step.action}: {step.state}" for step in steps)
            return Answer(Status.DONE, text="\n".join(lines))
        case JobState.PAUSED:
            return Answer(Status.HELD, str(job.failure or ""))
        case JobState.QUEUED | JobState.THINKING | JobState.RUNNING | JobState.UNDOING:
            return Answer(Status.HELD) if any(step.held for step in steps) else None
        case JobState.FAILED if _may_know_why(job, steps, gate):
            return failed(job.failure)
    return failed(Failure.PARTIAL_EFFECT) if job.failure is Failure.PARTIAL_EFFECT else DENIED


def _may_know_why(job: Job, steps: Sequence[Step], gate: Gate) -> bool:
    """Under a narrow grant, `no such sensor` and `not that sensor` must look the same."""
    peer = Actor(job.actor.principal)
    passed = {step.id for step in steps if step.started or step.state in _ONCE_HELD}
    return all(
        planned.id in passed
        or any(
            grant.fields is None and grant.destinations is None and grant.in_force(job.created_at)
            for grant in gate.grants.held(peer, planned.action)
        )
        for planned in job.plan.steps
    )


_ONCE_HELD = (State.EXPIRED, State.CANCELLED)
