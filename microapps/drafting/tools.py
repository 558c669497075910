"""A building block is a tool for the model, joined to the code that carries its call out."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ...providers.contract.models import CONTACT, ENTITY, Call, Example, Tool
from .request import ME, Data, Request, question

SENSOR = "sensor"

Schema = Mapping[str, Any]
WHO: Schema = {"type": "string", "description": "who is told (a contact, or 'me')", ENTITY: CONTACT}
WHICH: Schema = {
    "type": "string",
    "description": "which sensor (a name from `waypost sensor list`)",
    ENTITY: SENSOR,
}
LIMIT: Schema = {"type": "number", "description": "the limit, as a number"}


def text(description: str) -> Schema:
    return {"type": "string", "description": description}


def word(description: str) -> Schema:
    return {**text(description), "pattern": r"^\w+$"}


def one_of(description: str, *values: str) -> Schema:
    return {"type": "string", "description": description, "enum": list(values)}


@dataclass(frozen=True, slots=True)
class Block:
    tool: Tool
    build: Callable[..., Any]

    def arguments(self, call: Call, request: Request) -> Data:
        """For `build`. Raises a question if any is missing."""
        implied = {"to": ME} if "to" in call.missing and request.is_for_owner else {}
        if missing := [name for name in call.missing if name not in implied]:
            known = self.tool.parameters["properties"]
            raise question(" and ".join(known[name]["description"] for name in missing))
        return {**call.args, **implied}


def block(
    name: str,
    description: str,
    arguments: Mapping[str, Schema],
    *examples: Sequence[Any],
    optional: Sequence[str] = (),
) -> Callable[[Callable[..., Any]], Block]:
    """An example is a request, then its arguments in order, with None for one that it lacks."""
    required = [key for key in arguments if key not in optional]
    schema = {"type": "object", "properties": dict(arguments), "required": required}
    shown = [
        Example(request, {k: v for k, v in zip(arguments, args, strict=True) if v is not None})
        for request, *args in examples
    ]
    return lambda build: Block(Tool(name, description, schema, shown), build)
