"""The view tree: what an app shows now, with every value resolved and no surface in mind.

Its text is still other people's. Each surface makes it safe in the way that surface needs.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

State = Literal["ready", "empty", "stale", "denied", "loading", "partial", "error"]


@dataclass(frozen=True, slots=True)
class Item:
    cells: Sequence[str]
    done: bool | None = None
    x: float | None = None
    """In a chart, its place along the axis; in a map, kilometres east of the origin."""
    y: float | None = None
    """In a chart, its value; in a map, kilometres north."""


@dataclass(frozen=True, slots=True)
class FieldNode:
    name: str
    label: str
    type: str
    required: bool
    options: Sequence[str] = ()
    default: str = ""


@dataclass(frozen=True, slots=True)
class FormNode:
    name: str
    label: str
    keywords: Sequence[str]
    fields: Sequence[FieldNode]


@dataclass(frozen=True, slots=True)
class Node:
    type: str
    """The component's keyword."""
    label: str = ""
    state: State = "ready"
    notice: str = ""
    """The state in words, or how many rows were left out."""
    text: str = ""
    """All of a text, alert, metric or progress; the summary of a line chart."""
    level: str = ""
    fraction: float | None = None
    columns: Sequence[str] = ()
    items: Sequence[Item] = ()
    pixels: Sequence[str] = ()
    forms: Sequence[FormNode] = ()
    children: Sequence["Node"] = ()

    @property
    def name(self) -> str:
        """What a screen reader calls it."""
        return self.label or self.type.capitalize()

    @property
    def is_line_chart(self) -> bool:
        return self.type == "chart" and any(item.x is not None for item in self.items)

    def fallback(self) -> list[str]:
        """Its content as lines of text, without its children or forms."""
        if self.type == "image":
            return [f"Picture: {self.label}"]
        text = f"! {self.text}" if self.level in ("warning", "danger") else self.text
        items = [] if self.is_line_chart else [self._line(item) for item in self.items]
        if not items:
            said = f"{text} ({self.notice})" if text and self.notice else text or self.notice
            line = ": ".join(filter(None, [self.label, said]))
            return [line] if said or (line and self.children) else []
        return list(filter(None, [self.label and f"{self.label}:", text, *items, self.notice]))

    def _line(self, item: Item) -> str:
        mark = {True: "[x]", False: "[ ]", None: "-"}[item.done]
        return f"{mark} {(' | ' if self.columns else ': ').join(filter(None, item.cells))}"


@dataclass(frozen=True, slots=True)
class View:
    app: str
    title: str
    children: Sequence[Node]

    def nodes(self) -> Iterator[Node]:
        """Every node, in reading order."""
        waiting = list(reversed(self.children))
        while waiting:
            yield (node := waiting.pop())
            waiting += reversed(node.children)

    def forms(self) -> list[FormNode]:
        return list({form.name: form for node in self.nodes() for form in node.forms}.values())
