"""The text that the model continues: the tools, their examples, then the request.

    Request: Tell Ivo the bridge is out
    Action: message.send
    to: Ivo
    text: the bridge is out

It is plain lines because JSON's punctuation costs tokens and teaches a small model nothing.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ...contract.models import Example, Prompt, Tool
from . import schemas
from .lessons import LESSONS, NO_TOOL, Lesson
from .slots import Slot, slots, value_at

END = "\n"
COMMA = ","
UNSAID = "?"
"""Stands for an argument that the request does not give."""

SHOTS = 2, 3, 14
"""Examples shown for a tool with no, one and more arguments. The rest still serve as cues."""
MAX_SHOTS = 110
"""For all tools together."""
MAX_ABOUT_CHARS = 160
MAX_TASK_CHARS = 600

_TASK = "Each request is followed by its action, with arguments copied from it."


def lessons_for(tools: Sequence[Tool]) -> Sequence[Lesson]:
    return () if all(tool.examples for tool in tools) else LESSONS


def shots(tools: Sequence[Tool]) -> list[tuple[Tool, Example]]:
    """Each tool's examples are spread evenly, since a small model favours whatever came last."""
    if not any(tool.examples for tool in tools):
        return []
    counts = [min(len(t.examples), SHOTS[min(len(slots(t)), len(SHOTS) - 1)]) for t in tools]
    counts.append(min(len(NO_TOOL.examples), SHOTS[-1]))
    while sum(counts) > MAX_SHOTS and max(counts) > 1:
        counts[counts.index(max(counts))] -= 1
    placed = [
        ((index + 0.5) / count, tool, example)
        for tool, count in zip([*tools, NO_TOOL], counts, strict=True)
        for index, example in enumerate(tool.examples[:count])
    ]
    return [(tool, example) for _, tool, example in sorted(placed, key=lambda shot: shot[0])]


def prefix(tools: Sequence[Tool]) -> tuple[str, str]:
    """All before the request: what other tools would share, and the rest. It holds no contact."""
    lessons = [_offer(lesson.tools) + _lesson(lesson) for lesson in lessons_for(tools)]
    examples = [_shot(tool, example.request, example.args) for tool, example in shots(tools)]
    return _TASK + "".join(lessons), _offer(tools) + "".join(examples)


def form_prefix(form: Tool) -> tuple[str, str]:
    """For a tool that must be called, so that no example of declining is needed."""
    if not form.examples:
        return prefix([form])
    shown = form.examples[: SHOTS[-1]]
    return _brief(form.description), "".join(_shot(form, e.request, e.args) for e in shown)


def task(tools: Sequence[Tool], prompt: Prompt) -> str:
    """The request, after its instructions unless examples show what is wanted.

    They are private, and so no part of the prefix, which is saved.
    """
    orders = spell(prompt.instructions)[:MAX_TASK_CHARS] if lessons_for(tools) else ""
    return (_label("Task") + value(orders) if orders else "") + question(prompt.request)


def _offer(tools: Sequence[Tool]) -> str:
    lines = [
        f"{END}{spell(tool.name)}({', '.join(slot.name for slot in slots(tool))}): "
        + _brief(tool.description)
        for tool in [*tools, NO_TOOL]
    ]
    return _label("Actions") + "".join(lines)


def _lesson(lesson: Lesson) -> str:
    if lesson.call is None:
        return _shot(NO_TOOL, lesson.request, {})
    [tool] = (tool for tool in lesson.tools if tool.name == lesson.call.tool)
    return _shot(tool, lesson.request, lesson.call.args)


def _shot(tool: Tool, request: str, args: Mapping[str, Any]) -> str:
    return question(request) + value(tool.name) + "".join(_lines(tool, slots(tool), args))


def _lines(tool: Tool, places: Sequence[Slot], args: Mapping[str, Any]) -> Iterator[str]:
    for slot in places:
        given = value_at(args, slot.path)
        if slot.is_compound:
            yield from _lines(
                tool, slot.parts() + ([] if given is None else slot.following()), args
            )
        elif given is None:
            yield lead(tool, slot) + value(UNSAID)
        else:
            items = value_at(args, slot.path[:-1]) if slot.most else [given]
            yield lead(tool, slot) + COMMA.join(map(value, items))


def question(request: str) -> str:
    return _label("Request") + value(request) + _label("Action")


def lead(tool: Tool, slot: Slot) -> str:
    """What comes before a value. With no example to go by, it says what is wanted."""
    if slot.most and slot.index:
        return COMMA
    if tool.examples:
        return _label(slot.name)
    values = [v for form in schemas.forms(slot.schema) for v in schemas.listed(form) or ()]
    notes = [_brief(slot.about).rstrip("."), _brief("/".join(map(spell, values)))]
    about = "; ".join(filter(None, [*notes, "list" if slot.most else ""]))
    return _label(f"{slot.name} ({about})" if about else slot.name)


def _label(name: str) -> str:
    return f"{END}{spell(name)}:"


def _brief(text: str) -> str:
    return spell(text)[:MAX_ABOUT_CHARS].rstrip()


def value(content: Any) -> str:
    return " " + spell(content)


def spell(content: Any) -> str:
    """On one line, so that no text can pose as a further line of the transcript."""
    return " ".join(content.split()) if isinstance(content, str) else json.dumps(content)
