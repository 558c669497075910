"""How a package's run differs from a plain request: what it is offered, and when it is over."""

from collections.abc import Sequence
from dataclasses import replace

from ...providers.contract.errors import Failure, Refusal
from ...providers.contract.models import Call, Prompt, Tool
from ..authority.reserved import WORKSPACE
from ..executor import Catalogue, Plan
from ..executor.plans import MAX_STEPS
from ..instances import Brief
from ..instances.runs import OUTPUT
from ..packages.schemas import value_fault
from .planning import extended

MAX_OUTPUTS = 3


def briefed(prompt: Prompt, brief: Brief, catalogue: Catalogue) -> Prompt:
    """Of what is granted, only what the package asks for; and the tools of its workspace."""
    tools = [t for t in prompt.tools if not t.name.startswith(WORKSPACE) and _is_asked(t, brief)]
    for action in catalogue.each_action():
        if action.name.startswith(WORKSPACE) and brief.asks_for(action.name):
            schema = brief.output_schema if action.name == OUTPUT else None
            parameters = schema or action.arguments.model_json_schema()
            about = schema.get("description") if schema else None
            examples = brief.examples if schema else action.examples
            tools.append(Tool(action.name, about or action.summary, parameters, examples))
    if brief.is_concluding:
        tools = [tool for tool in tools if tool.name == OUTPUT]
    return replace(prompt, tools=tools, instructions=brief.instructions, domain=brief.domain)


def settled(calls: Sequence[Call]) -> list[Call]:
    """An output that lacks something is kept, and then fails its check."""
    return [replace(call, missing=()) if call.tool == OUTPUT else call for call in calls]


def continued(plan: Plan, calls: Sequence[Call], brief: Brief, wants_more: bool) -> Plan:
    """With the labels of what the model was shown, and whether it must be asked again."""
    outputs = [step.args for step in plan.steps if step.action == OUTPUT]
    if not calls:
        goes_on = brief.output_schema is not None and not brief.is_concluding
    elif calls[-1].tool == OUTPUT:
        may_retry = len(outputs) < MAX_OUTPUTS and outputs[-1] not in outputs[:-1]
        goes_on = may_retry and bool(value_fault(brief.output_schema or {}, outputs[-1]))
    else:
        goes_on = brief.output_schema is not None or (wants_more and plan.has_room)
    is_unfinished = goes_on and len(plan.steps) < MAX_STEPS
    return replace(plan, labels=brief.labels, is_unfinished=is_unfinished)


def require_asked(plan: Plan, brief: Brief) -> None:
    for step in plan.steps:
        if not brief.asks_for(step.action):
            raise Refusal(Failure.DENIED_CAPABILITY, f"its package does not ask for {step.action}")


def _is_asked(tool: Tool, brief: Brief) -> bool:
    return all(brief.asks_for(step.action) for step in extended((), Call(tool.name, {})))
