"""Asking the agent."""

from dataclasses import asdict

from ....providers.contract.errors import Failure, Refusal
from ...apps.operations.drafts import draft_if_wanted
from ...core import Core
from ...kernel.authority import Actor
from ...kernel.executor import Job, JobState
from ...kernel.words.ids import new_id
from ...kernel.words.texts import says_nothing
from ...mail.reminders import Reminders
from ...sensors.service import Sensing
from ...serve.api.callers import Caller
from ...serve.api.table import Json, Runtime, operation
from ...serve.operations.jobs import show_planned
from ..grants import AGENT, ASSISTANT
from ..planning.calls import tools_for


@operation("agent.ask")
async def ask(runtime: Runtime, caller: Caller, text: str, dry_run: bool = False) -> Json:
    """Have the model plan a request, and run the plan as far as the gate allows."""
    if says_nothing(text):
        raise Refusal("empty_text", "the request is empty; say what you would like")
    actor = Actor(caller.actor.principal, AGENT)
    if actor == ASSISTANT and (drafted := await draft_if_wanted(runtime, text)):
        return drafted
    job = await runtime.agent.ask(actor, new_id(), text, dry_run)
    return await runtime.turns.call(lambda core: show_answer(core, core.jobs.get(job.id)))


def show_answer(core: Core, job: Job) -> Json:
    steps = [show_planned(core, job, index) for index in range(len(job.plan.steps))]
    reached = [step for step in steps if step["state"] != "planned"]
    match job.state:
        case JobState.PROPOSED:
            status, reply = "proposed", "\n".join(step["summary"] for step in steps)
        case JobState.RUNNING | JobState.DONE:
            waits = any(step["held"] or step["in_doubt"] for step in reached)
            status = "held" if waits else "done"
            reply = "\n".join(
                step["result"] or step["summary"].replace("\n", "\\n") for step in reached
            )
        case JobState.PAUSED | JobState.QUEUED | JobState.THINKING:
            status = "held"
            reply = f"Job {job.id} is {job.state}" + (f": {job.reason}" if job.reason else ".")
        case _:
            status, reply = "clarify" if job.failure is Failure.AMBIGUITY else "refused", job.reason
            steps = [step for step in steps if status == "clarify" and _lacks_only_a_time(step)]
    return {"status": status, "steps": steps, "reply": reply, "job": job.id, "failure": job.failure}


def _lacks_only_a_time(step: Json) -> bool:
    return step["action"] == Reminders.name and bool(step["args"].get("text"))


@operation("agent.tools", offline=True)
def tools(core: Core, with_sensors: bool = False) -> list[Json]:
    """The actions that the model is told of, or would be if the node had a sensor."""
    has_sensors = with_sensors or bool(core[Sensing].sensors.names())
    return [asdict(tool) for tool in tools_for(ASSISTANT, core.executor.catalogue, has_sensors)]
