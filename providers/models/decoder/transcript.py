"""The text that the model continues: the tools, their examples, then the request.

    Request: Tell Ivo the bridge is out
    Action: message.send
    to: Ivo
    text: the bridge is out

It is plain lines because JSON's punctuation costs tokens and teaches a small model nothing.
"""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from ...contract.models import ENTITY, Example, Tool

Schema = Mapping[str, Any]

END = "\n"
UNSAID = "?"
"""Stands for an argument that the request does not give."""

NO_TOOL = Tool(
    "none",
    "Anything else.",
    {},
    [
        Example("How tall is the Eiffel Tower?", {}),
        Example("order me a large pizza", {}),
        Example("Got any good jokes?", {}),
        Example("I have to be in Lyon by 5, which train should I take?", {}),
        Example("Put on a film for the kids", {}),
        Example("what is the price of gold right now", {}),
        Example("thanks, that is all", {}),
    ],
)


def prefix(tools: Sequence[Tool]) -> str:
    """Everything before the request. It holds no contact, so it changes only with the tools."""
    lines = ["Each request is followed by its action, with arguments copied from it.", "Actions:"]
    lines += [f"{t.name}({', '.join(arguments(t))}): {spell(t.description)}" for t in tools]
    # Each tool's examples are spread evenly, since a small model favours whatever came last.
    shots = [
        ((index + 0.5) / len(tool.examples), _shot(tool, example))
        for tool in tools
        for index, example in enumerate(tool.examples)
    ]
    return END.join(lines) + "".join(shot for _, shot in sorted(shots))


def _shot(tool: Tool, example: Example) -> str:
    lines = [label(name) + value(example.args.get(name, UNSAID)) for name in arguments(tool)]
    return question(example.request) + value(tool.name) + "".join(lines)


def question(request: str) -> str:
    return label("Request") + value(request) + label("Action")


def label(name: str) -> str:
    return f"{END}{name}:"


def value(content: Any) -> str:
    return " " + spell(content)


def spell(content: Any) -> str:
    """On one line, so that no text can pose as a further line of the transcript."""
    return " ".join(content.split()) if isinstance(content, str) else json.dumps(content)


def arguments(tool: Tool) -> dict[str, Schema]:
    """In the order of decoding: entities, other choices, then spans of the words that are left."""
    found = {
        name: _resolve(schema, tool.parameters)
        for name, schema in tool.parameters.get("properties", {}).items()
    }
    return dict(sorted(found.items(), key=lambda item: (ENTITY not in item[1], is_span(item[1]))))


def is_span(schema: Schema) -> bool:
    return schema.get("type") == "string" and not {ENTITY, "enum", "const"} & schema.keys()


def _resolve(schema: Schema, root: Schema) -> Schema:
    """Sees through the way pydantic writes an optional argument and an enum."""
    schema = {**schema.get("anyOf", [{}])[0], **schema}
    return {**root.get("$defs", {}).get(schema.get("$ref", "").rpartition("/")[2], {}), **schema}
