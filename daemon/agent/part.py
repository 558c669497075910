from ..core import Core
from ..kernel.executor import Job, JobState
from ..kernel.keeping import NO_JOB, Expiry, Salvage
from ..kernel.part import Part
from .grants import starting_grants
from .views import VIEWS

_NO_INSTANCE = "NOT IN (SELECT id FROM instances)"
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
    expiry=Expiry(
        model_text=["SELECT id FROM thoughts WHERE at < ?"],
        open_jobs=["SELECT job FROM sessions"],
        needed=["SELECT id FROM runs WHERE parent IN open_jobs"],
    ),
    salvage=Salvage(
        orphans={
            "runs": f"id {NO_JOB} OR instance {_NO_INSTANCE}",
            "wakes": f"instance {_NO_INSTANCE} OR progress ISNULL",
            "woken": "run NOT IN (SELECT id FROM runs)",
            "sessions": f"instance {_NO_INSTANCE} OR job {NO_JOB}",
            "pieces": "entry NOT IN (SELECT id FROM entries)",
        },
        content=["runs", "woken"],
    ),
)
