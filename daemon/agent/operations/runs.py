"""Running an agent's instance, and what its runs gave."""

from functools import partial
from typing import Any

from ....providers.contract.errors import Refusal
from ...core import Core
from ...kernel.authority import OWNER, Actor
from ...serve.api.table import Json, PageSize, Runtime, operation
from ..instances import Instance, Run, RunState
from ..instances.instances import VIA
from ..instances.runs import ACCEPTED, LOG
from ..service import Agent
from .agent import show_answer
from .instances import show_version


def show_run(core: Core, run: Run) -> Json:
    runs, answer = core[Agent].runs, show_answer(core, run.job)
    state, output = runs.state(run), runs.output(run)
    fault = output and output.result
    lacking = "it gave no output" if state is RunState.FAILED else ""
    return {
        "id": run.id,
        "instance": run.instance.name,
        "instance_id": run.instance.id,
        "agent": run.instance.package,
        "version": run.version,
        "parent": run.parent,
        "state": state,
        "reason": run.job.reason or fault or lacking,
        "failure": run.job.failure,
        "request": run.job.plan.objective,
        "input": run.input,
        "output": output and output.args,
        "output_valid": output and output.reason == ACCEPTED,
        "log": [{"level": "info", **step.args} for step in runs.steps(run, LOG)],
        "steps": answer["steps"],
        "reply": runs.reply(run) or answer["reply"],
        "age_s": core.clock.now() - run.job.created_at,
    }


def instance_for(core: Core, typed: str) -> Instance:
    """A package's name means only the owner's instance. Another person's would leak the text."""
    word, instances = typed.strip().lower(), core[Agent].instances
    own = instances.of(Actor(OWNER.principal, VIA + word))
    if instance := own if instances.is_usual(word) else instances.find(word):
        return instance
    name, version = core[Agent].packages.find(typed)
    instance = instances.usual(OWNER.principal, name, version)
    if "@" in typed.strip()[1:] and instance.version != version:
        mend = f"for {version}, make another: waypost instance new {typed} --name NAME"
        raise Refusal("other_version", f"{instance.name} is at {instance.version}; {mend}")
    return instance


@operation("run.start", offline=True)
def start(core: Core, agent: str, text: str = "", input: dict[str, Any] | None = None) -> Json:
    """Queue a run of an instance, or of an agent's usual one, which is made when first needed."""
    return show_run(core, core[Agent].runs.order(instance_for(core, agent), text, input or {}))


@operation("agent.run")
async def run(
    runtime: Runtime, agent: str, text: str = "", input: dict[str, Any] | None = None
) -> Json:
    """As `run.start`, but answer when the run has ended or is held. It outlasts its caller."""
    run_id = (await runtime.turns.call(partial(start, agent=agent, text=text, input=input)))["id"]

    def is_at_rest(core: Core) -> bool:
        found = core[Agent].runs.find(run_id)
        return not found or core[Agent].runs.state(found) is not RunState.RUNNING

    def show_end(core: Core) -> Json:
        found = core[Agent].runs.get(run_id)
        return show_run(core, found) | show_version(core, found.instance)

    await runtime.turns.until(is_at_rest)
    return await runtime.turns.call(show_end)


@operation("run.show", offline=True)
def show(core: Core, id: str) -> Json:
    """A run's input, steps, log and output, which is kept even if it is not valid."""
    return show_run(core, core[Agent].runs.get(id))


@operation("run.list", offline=True)
def list_runs(core: Core, instance: str, limit: PageSize = 20) -> list[Json]:
    """An instance's latest runs, oldest first."""
    found, newest = core[Agent].instances.get(instance), "instance = ? ORDER BY rowid DESC LIMIT ?"
    latest = core[Agent].runs.select(newest, found.id, limit or -1)
    return [show_run(core, each) for each in reversed(latest)]
