from ..core import Core
from ..kernel.executor import Job, JobState
from ..kernel.part import Part
from .grants import starting_grants
from .views import VIEWS

_NEEDS_THE_MODEL = (JobState.QUEUED, JobState.THINKING)


def _connect(core: Core) -> None:
    def start_for(job: Job) -> None:
        if job.state in _NEEDS_THE_MODEL:
            core.start("agent")

    core.jobs.on_change.append(start_for)
    for job in core.jobs.active(*_NEEDS_THE_MODEL):
        start_for(job)


PART = Part(
    service="Agent",
    views=VIEWS,
    first_grants=starting_grants,
    is_optional=True,
    connect=_connect,
)
