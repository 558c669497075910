"""The view tree: what an app shows now, with every value resolved and no surface in mind."""

import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from .manifest import Actions, Component, Condition, Manifest, Table, Text
from .template import fill

Row = Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class TextNode:
    text: str
    type: Literal["text"] = "text"


@dataclass(frozen=True, slots=True)
class TableNode:
    label: str
    state: Literal["ready", "empty", "denied"]
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    """Newest first."""
    notice: str
    """Why rows are absent or left out, if they are."""
    type: Literal["table"] = "table"


@dataclass(frozen=True, slots=True)
class FieldNode:
    name: str
    label: str
    type: str
    optional: bool


@dataclass(frozen=True, slots=True)
class ButtonNode:
    name: str
    label: str
    fields: Sequence[FieldNode]


@dataclass(frozen=True, slots=True)
class ActionsNode:
    buttons: Sequence[ButtonNode]
    type: Literal["actions"] = "actions"


Node = TextNode | TableNode | ActionsNode


@dataclass(frozen=True, slots=True)
class View:
    app: str
    title: str
    children: Sequence[Node]


def build_view(
    manifest: Manifest, inputs: Mapping[str, str], rows: Mapping[str, Sequence[Row]]
) -> View:
    """`rows` holds each query's rows, oldest first. A query that it lacks shows as denied."""
    return View(manifest.name, manifest.title, [_node(p, inputs, rows) for p in manifest.view])


def preview(manifest: Manifest) -> View:
    """The view on the app's own fixtures, which needs no grant."""
    inputs = {name: manifest.fixtures.inputs.get(name, f"<{name}>") for name in manifest.inputs}
    queries = [part.query for part in manifest.view if isinstance(part, Table)]
    return build_view(manifest, inputs, {q: manifest.fixtures.rows.get(q, []) for q in queries})


def _node(part: Component, inputs: Mapping[str, str], rows: Mapping[str, Sequence[Row]]) -> Node:
    match part:
        case Text():
            return TextNode(fill(part.text, inputs))
        case Table():
            return _table(part, inputs, rows.get(part.query))
        case Actions():
            return _actions(part)


def _actions(row: Actions) -> ActionsNode:
    buttons = []
    for name, button in row.buttons.items():
        fields = [FieldNode(n, f.label or n, f.type, f.optional) for n, f in button.fields.items()]
        buttons.append(ButtonNode(name, button.label, fields))
    return ActionsNode(buttons)


def _table(table: Table, inputs: Mapping[str, str], rows: Sequence[Row] | None) -> TableNode:
    columns = [column.label for column in table.columns]
    if rows is None:
        notice = f"Not allowed to read {table.query}; install the app again to allow it."
        return TableNode(table.label, "denied", columns, [], notice)
    chosen = _newest_first(table, inputs, rows)
    if not chosen:
        return TableNode(table.label, "empty", columns, [], table.empty)
    cells = [
        [_FORMATS[column.format](_value(row, column.field)) for column in table.columns]
        for row in chosen[: table.limit]
    ]
    older = len(chosen) - len(cells)
    return TableNode(table.label, "ready", columns, cells, f"And {older} older." if older else "")


def _newest_first(table: Table, inputs: Mapping[str, str], rows: Sequence[Row]) -> list[Row]:
    chosen = list(reversed(rows))
    for condition in table.where:
        chosen = _matching(condition, inputs, chosen)
    if not table.newest_per:
        return chosen
    newest: dict[str, Row] = {}
    for row in chosen:
        newest.setdefault(_value(row, table.newest_per), row)
    return list(newest.values())


def _matching(condition: Condition, inputs: Mapping[str, str], rows: list[Row]) -> list[Row]:
    wanted = _comparable(fill(condition.equals or condition.starts_with or "", inputs))
    test = str.__eq__ if condition.starts_with is None else str.startswith
    return [row for row in rows if test(_comparable(_value(row, condition.field)), wanted)]


def _comparable(text: str) -> str:
    """People also type by hand what a button would send, in their keyboard's own way."""
    return unicodedata.normalize("NFKC", text).casefold()


def _value(row: Row, field: str) -> str:
    return "" if row.get(field) is None else str(row[field])


def _age(seconds: str) -> str:
    try:
        minutes = int(float(seconds)) // 60
    except (ValueError, OverflowError):
        return seconds
    if minutes < 1:
        return "just now"
    if minutes < 120:
        return f"{minutes} min ago"
    return f"{minutes // 60} h ago" if minutes < 48 * 60 else f"{minutes // (24 * 60)} days ago"


# Only a receipt from the recipient may read as an arrival. The other states are plain already.
_DELIVERY = {
    "pending": "waiting to go",
    "provider_accepted": "on air, no receipt yet",
    "relay_custody": "with a relay, no receipt yet",
    "partially_delivered": "delivered to some",
    "expired": "no receipt in time",
}

_FORMATS: dict[str, Callable[[str], str]] = {
    "text": str,
    "age": _age,
    "delivery": lambda state: _DELIVERY.get(state, state),
}
