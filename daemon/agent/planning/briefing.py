"""How a package's run differs from a plain request: what it is offered, and when it is over."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from ....providers.contract.actions import Effect
from ....providers.contract.errors import Failure, Refusal
from ....providers.contract.models import Call, Example, Prompt, Tool
from ...kernel.authority.reserved import WORKSPACE
from ...kernel.executor import Catalogue, Plan, PlannedStep
from ..instances import Brief
from ..instances.runs import KEEP, OUTPUT, REPLY, asks_for
from ..packages.schemas import value_fault
from .calls import extended

MAX_OUTPUTS = 3

_BY_CODE = REPLY, KEEP


def asked_tools(granted: Sequence[Tool], asked: Collection[str]) -> list[Tool]:
    """Those whose every step is of an action that is asked for, leaving out the workspace's."""
    return [
        tool
        for tool in granted
        if all(asks_for(asked, step.action) for step in extended((), Call(tool.name, {})))
        and not tool.name.startswith(WORKSPACE)
    ]


def briefed(prompt: Prompt, brief: Brief, catalogue: Catalogue) -> Prompt:
    """Of what is granted, only what the package asks for; and the tools of its workspace."""
    tools = asked_tools(prompt.tools, brief.actions)
    for action in catalogue.each_action():
        is_own = action.name.startswith(WORKSPACE) and action.name not in _BY_CODE
        if is_own and brief.asks_for(action.name):
            schema = brief.output_schema if action.name == OUTPUT else None
            parameters = schema or action.arguments.model_json_schema()
            about = schema.get("description") if schema else None
            taught = [Example(each.request, each.output) for each in brief.extension.examples]
            examples = taught if schema else action.examples
            tools.append(Tool(action.name, about or action.summary, parameters, examples))
    if brief.is_concluding:
        tools = [tool for tool in tools if tool.name == OUTPUT and brief.output_schema]
    return replace(
        prompt,
        tools=tools,
        must_call=bool(brief.output_schema) and len(tools) == 1,
        instructions=brief.instructions,
        domain=brief.domain,
    )


def settled(calls: Sequence[Call]) -> list[Call]:
    """An output that lacks something is kept, and then fails its check."""
    return [replace(call, missing=()) if call.tool == OUTPUT else call for call in calls]


def continued(
    plan: Plan, calls: Sequence[Call], brief: Brief, wants_more: bool, catalogue: Catalogue
) -> Plan:
    """The plan, with the labels of what the model was shown and whether to ask it again."""
    outputs = [step.args for step in plan.steps if step.action == OUTPUT]
    is_result = False
    if not calls:
        goes_on = brief.output_schema is not None and not brief.is_concluding
    elif calls[-1].tool == OUTPUT:
        may_retry = len(outputs) < MAX_OUTPUTS and outputs[-1] not in outputs[:-1]
        is_result = not value_fault(brief.output_schema or {}, outputs[-1])
        goes_on = may_retry and not is_result
    elif calls[-1].tool == REPLY:
        is_result, goes_on = True, False
    else:
        # After a read, the run has yet to reply with what it found. An effect needs no reply.
        providers = catalogue.providers(calls[-1].tool).values()
        is_untold = brief.replies and any(each.effect is Effect.READ for each in providers)
        goes_on = brief.output_schema is not None or is_untold or (wants_more and plan.has_room)
    keeping = [PlannedStep(KEEP, {})] if is_result and brief.extension.keep else []
    is_unfinished = goes_on and len(plan.steps) < brief.max_steps
    steps = [*plan.steps, *keeping]
    return replace(plan, steps=steps, labels=brief.labels, is_unfinished=is_unfinished)


def require_asked(plan: Plan, brief: Brief) -> None:
    for step in plan.steps:
        if not brief.asks_for(step.action):
            raise Refusal(Failure.DENIED_CAPABILITY, f"its package does not ask for {step.action}")
