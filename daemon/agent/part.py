from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING

from ..core import Core
from ..kernel.executor import Job, JobState
from ..kernel.keeping import NO_JOB, Expiry, Salvage
from ..kernel.part import Part
from .grants import starting_grants
from .views import VIEWS

if TYPE_CHECKING:
    import trio

    from ..shell.turns import Turns
    from .thinking.agent_loop import AgentLoop

WITH_THE_MODEL = (JobState.QUEUED, JobState.THINKING)
_NO_INSTANCE = "NOT IN (SELECT id FROM instances)"


def serve_agent(nursery: "trio.Nursery", turns: "Turns", core: Core) -> Callable[[], "AgentLoop"]:
    """Runs the agent's loop from when the agent has started, or the returned function is called.

    Call it before the first turn.
    """
    limits = core.config.model

    @cache
    def agent_loop() -> "AgentLoop":
        from .thinking.agent_loop import AgentLoop
        from .thinking.model_host import ModelHost

        loop = AgentLoop(turns, ModelHost(nursery, limits))
        nursery.start_soon(loop.run)
        return loop

    def follow(core: Core) -> None:
        if core.has_started("agent"):
            agent_loop()

    if core.has_started("agent"):
        from .service import Agent

        core[Agent].runs.warm_up()
    turns.after_commit.append(follow)
    return agent_loop


def _connect(core: Core) -> None:
    def start_for(job: Job) -> None:
        if job.state in WITH_THE_MODEL:
            core.start("agent")

    core.jobs.on_change.append(start_for)
    for job in core.jobs.active(*WITH_THE_MODEL):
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
    sentences={
        "agent.answered": "a request was put to the model {model}",
        "package.added": "{name} was added as {version}",
        "package.removed": "{name} {version} was removed",
        "signer.trusted": "the key {id} may sign packages",
        "signer.dropped": "the key {id} is no longer trusted",
        "instance.made": "the instance {name} was made of {package} {version}",
        "instance.changed": "the instance {name} was changed",
        "instance.deleted": "an instance was deleted",
        "entry.kept": "a workspace kept a {kind} of {size} bytes",
        "entry.dropped": "entries of a workspace were erased",
        "entry.swapped": "a workspace was filled from a checkpoint or an archive",
        "entry.shared": "who may read an artifact was set",
        "wake.set": "an instance was given a wake",
        "wake.moved": "the wake noted how far it has got",
        "wake.removed": "the wake was removed",
        "run.ordered": "a run was ordered",
        "session.opened": "a session was opened",
        "session.set_up": "its tools and options were set",
        "session.said": "messages were added to a session",
        "session.ran": "its turn is with job {job}",
        "session.stopped": "its turn stopped with {stop}",
        "session.closed": "a session was closed",
        "session.erased": "its messages were erased",
        "model.chosen": "a model was chosen",
        "model.connected": "the model server {name} was set to {url}",
        "model.disconnected": "the model server {name} was removed",
        "model.opened": "the request may go to the model server {name}: {rule}",
        "model.withheld": "the request was kept from the model server {name}: {rule}",
        "mcp.listed": "the MCP server {name} listed its tools, with the hash {hash}",
        "mcp.accepted": "the owner accepted tools of {name}, with the hash {hash}",
        "mcp.removed": "the MCP server {name} was removed",
    },
)
