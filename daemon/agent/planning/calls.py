"""What a model is offered, and how its calls become a plan's steps."""

import re
from collections.abc import Sequence
from typing import Any

from ....providers.contract.models import CONTACT, ENTITY, Call, Example, Tool
from ...kernel.authority import Actor
from ...kernel.executor import Catalogue, PlannedStep
from ...kernel.executor.plans import RESULT_OF
from ...kernel.words.names import fold_name
from ...sensors.reading import SENSOR

# A small model cannot chain calls, but it can choose a chain that has a name.
_REPORT = Tool(
    "sensor.report",
    "Send a sensor's reading to a contact",
    {
        "type": "object",
        "properties": {
            "to": {"type": "string", "description": "who gets it", ENTITY: CONTACT},
            "sensor": {"type": "string", "description": "which sensor", ENTITY: SENSOR},
        },
        "required": ["to", "sensor"],
    },
    (
        Example("Tell Ivo the cistern level", {"to": "Ivo", "sensor": "cistern"}),
        Example("send rosa the wind speed", {"to": "rosa", "sensor": "wind speed"}),
        Example("Let Amir know how full the silo is", {"to": "Amir", "sensor": "silo"}),
        Example("Send the freezer reading to Wen", {"to": "Wen", "sensor": "freezer"}),
        Example("text the latest river value to Bea", {"to": "Bea", "sensor": "river"}),
        Example(
            "Please message Jonas the current cellar temperature",
            {"to": "Jonas", "sensor": "cellar"},
        ),
        Example("report the boiler status to Ines", {"to": "Ines", "sensor": "boiler"}),
    ),
)
_THEN = re.compile(r"[,;.]?\s+(?:and\s+)?then\s+", re.IGNORECASE)


def tools_for(actor: Actor, catalogue: Catalogue, has_sensors: bool) -> list[Tool]:
    tools = [
        Tool(action.name, action.summary, action.arguments.model_json_schema(), action.examples)
        for action in catalogue.offered(actor)
        if has_sensors or action.name != "sensor.read"
    ]
    if {"sensor.read", "message.send"} <= {tool.name for tool in tools}:
        tools.append(_REPORT)
    return tools


def spelt_in(texts: Sequence[str], names: Sequence[str]) -> list[str]:
    """The names that occur in these texts. A contact's own name could carry an injected order."""
    read = _folded(" ".join(texts))
    return [name for name in names if _folded(name) in read]


def _folded(text: str) -> str:
    return fold_name(text.replace("_", " "))


def clauses(request: str) -> list[str]:
    """The parts of `do this, then that`. Whether each is a request is for the model to say."""
    return [part for part in _THEN.split(request) if part.strip()]


def extended(steps: Sequence[PlannedStep], call: Call) -> Sequence[PlannedStep]:
    if call.tool != _REPORT.name:
        return [*steps, PlannedStep(call.tool, dict(call.args))]
    message: dict[str, Any] = {"to": call.args.get("to"), "text": {RESULT_OF: len(steps)}}
    reading = PlannedStep("sensor.read", {"sensor": call.args.get("sensor")})
    return [*steps, reading, PlannedStep("message.send", message)]
