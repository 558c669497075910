"""Running a package's evaluations, each on a fresh copy of an instance."""

from functools import partial

import trio

from ....providers.contract.errors import Refusal
from ...core import Core
from ...kernel.authority import OWNER, Payer, Resource
from ...kernel.words.names import require_known
from ...sensors.energy import Work
from ...sensors.service import Sensing
from ...serve.api.table import Json, Runtime, operation
from ...shell.turns import Turns
from ..instances import Run
from ..instances.sandbox import Copy
from ..packages.evaluations import EVALUATIONS, Case, Given
from ..planning.questions import Question
from ..service import Agent
from .instances import show_version
from .runs import instance_for, show

NO_MODEL = "evaluations need a local model; see `waypost model pull`"


@operation("agent.evaluate")
async def evaluate(runtime: Runtime, agent: str) -> Json:
    """Run a package's evaluations on copies of an instance, or of an agent's usual one."""

    def take(core: Core) -> tuple[Copy, Json]:
        instance = instance_for(core, agent)
        about = {"agent": instance.package, "version": instance.version}
        return Copy.of(core, instance), about | show_version(core, instance)

    copy, about = await runtime.turns.call(take)
    if not copy.package.evaluations:
        raise Refusal("no_evaluations", f"{copy.package.name} has no {EVALUATIONS}; add one")
    if not copy.has_model:
        raise Refusal("no_model", NO_MODEL)
    return about | {"cases": await try_cases(runtime, copy)}


async def try_cases(runtime: Runtime, copy: Copy) -> list[Json]:
    return [await _try(runtime, copy, case) for case in copy.package.evaluations]


async def _try(runtime: Runtime, copy: Copy, case: Case) -> Json:
    await runtime.turns.call(lambda core: core[Sensing].energy.require(Work.MODEL))
    try:
        sandbox = await trio.to_thread.run_sync(copy.open, case.given or Given())
    except Refusal as refusal:
        faults = [f"its `given` is unfit: {refusal}"]
    else:
        turns = Turns(sandbox, lambda transmission: None)
        async with trio.open_nursery() as nursery:
            nursery.start_soon(turns.run)
            try:
                run = await turns.call(partial(_order, copy, case))
                await runtime.agent.on(turns).empty_queue(_next_question)
                faults = list(case.faults(await turns.call(partial(show, id=run.id))))
            except Refusal as refusal:
                faults = [str(refusal)]
            cost = await turns.call(lambda core: core[Agent].instances.spent(copy.instance.actor))
            nursery.cancel_scope.cancel()
        await runtime.turns.submit(partial(_charge, cost))
    return {"request": case.request, "input": case.input, "passed": not faults, "faults": faults}


def _order(copy: Copy, case: Case, core: Core) -> Run:
    # A misspelt name under `never` would always pass.
    require_known("action", case.never, core.executor.catalogue.names())
    return core[Agent].runs.order(copy.instance, case.request, case.input)


def _next_question(core: Core) -> Question | None:
    """Nothing leaves a sandbox, so whatever is held there is approved."""
    while held := core.executor.steps.held():
        core.executor.approve(held[0].id)
        core.jobs.advance()
    return core[Agent].questions.take()


def _charge(cost: dict[str, float], core: Core) -> None:
    """Charges the real node for the model's work, which is all that a sandbox really did."""
    real = {name.value: cost.get(name, 0) for name in (Resource.TOKENS, Resource.CPU)}
    core.gate.budgets.reserve(Payer(OWNER.principal), real)
    core[Sensing].energy.charge_cpu(Work.MODEL, real[Resource.CPU])
