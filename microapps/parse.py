"""From source text to a manifest whose every name refers to something that exists."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from pydantic import ValidationError

from .document import Document, Fault, Path
from .manifest import Actions, Button, Manifest, Table, Text
from .template import variables
from .wording import unknown

ActionSchemas = Mapping[str, Mapping[str, Any]]
QueryFields = Mapping[str, Sequence[str]]

_NEEDS_MAPPING = "should be 'key: value' lines; indent them below it"
_NEEDS_LIST = "should be a list; begin each item with '- '"
_PLAIN_WORDS = {
    "missing": "is missing; add it",
    "dict_type": _NEEDS_MAPPING,
    "model_type": _NEEDS_MAPPING,
    "list_type": _NEEDS_LIST,
    "tuple_type": _NEEDS_LIST,
    "string_type": "should be text; put it in quotes",
    "bool_parsing": "should be yes or no",
    "int_parsing": "should be a whole number, such as 20",
}


def parse_manifest(
    source: str, origin: str, actions: ActionSchemas, queries: QueryFields
) -> Manifest:
    """Validate `source` against the installed actions (by JSON Schema) and queries (by fields).

    Raises a `Refusal` that begins `origin:line: field:`.
    """
    document = Document(source, origin)
    try:
        manifest = Manifest.model_validate(document.data)
        _check_view(manifest, actions, queries)
        _check_fixtures(manifest, queries)
    except ValidationError as error:
        raise document.refusal(*_explain(error)) from None
    except Fault as fault:
        raise document.refusal(fault.path, str(fault)) from None
    return manifest


def _explain(error: ValidationError) -> tuple[Path, str]:
    first = error.errors()[0]
    path = tuple(part for part in first["loc"] if part != "[key]")
    if isinstance(fault := first.get("ctx", {}).get("error"), Fault):
        return path + fault.path, str(fault)
    return path, _PLAIN_WORDS.get(first["type"], first["msg"].removeprefix("Input "))


def _check_view(manifest: Manifest, actions: ActionSchemas, queries: QueryFields) -> None:
    buttons_seen: set[str] = set()
    for n, part in enumerate(manifest.view):
        match part:
            case Text():
                _check_template(part.text, manifest.inputs, ("view", n, "text"))
            case Table():
                _check_table(part, manifest.inputs, queries, ("view", n))
            case Actions():
                for name, button in part.buttons.items():
                    at = ("view", n, "buttons", name)
                    if name in buttons_seen:
                        raise Fault("another button has this name; rename one", *at)
                    buttons_seen.add(name)
                    _check_button(button, manifest.inputs, actions, at)


def _check_table(table: Table, inputs: Collection[str], queries: QueryFields, at: Path) -> None:
    _require("query", table.query, queries, (*at, "query"))
    fields = queries[table.query]
    for n, column in enumerate(table.columns):
        _require("field", column.field, fields, (*at, "columns", n, "field"))
    for n, test in enumerate(table.where):
        _require("field", test.field, fields, (*at, "where", n, "field"))
        _check_template(test.equals or test.starts_with or "", inputs, (*at, "where", n))
    if table.newest_per:
        _require("field", table.newest_per, fields, (*at, "newest_per"))


def _check_button(
    button: Button, inputs: Collection[str], actions: ActionSchemas, at: Path
) -> None:
    _require("action", button.action, actions, (*at, "action"))
    schema = actions[button.action]
    for name in button.fields:
        # Otherwise a press could replace a destination that the review showed as fixed.
        if name in inputs:
            raise Fault("an input has this name; rename one", *at, "fields", name)
    for name, template in button.args.items():
        _require("argument", name, schema.get("properties", ()), (*at, "args", name))
        _check_template(template, [*inputs, *button.fields], (*at, "args", name))
    for name in schema.get("required", ()):
        if not button.args.get(name):
            raise Fault(f"{button.action} needs this argument; add it", *at, "args", name)
    used = {name for template in button.args.values() for name in variables(template)}
    for name in button.fields:
        if name not in used:
            raise Fault(f"its value would be lost; use ${name} in args", *at, "fields", name)


def _check_fixtures(manifest: Manifest, queries: QueryFields) -> None:
    for name in manifest.fixtures.inputs:
        _require("input", name, manifest.inputs, ("fixtures", "inputs", name))
    for query, rows in manifest.fixtures.rows.items():
        at = ("fixtures", "rows", query)
        _require("query", query, queries, at)
        for n, row in enumerate(rows):
            for field in row:
                _require("field", field, queries[query], (*at, n, field))


def _check_template(template: str, known: Collection[str], at: Path) -> None:
    for name in variables(template):
        _require("variable", name, known, at)


def _require(kind: str, name: str, known: Collection[str], at: Path) -> None:
    if name not in known:
        raise Fault(unknown(kind, name, known), *at)
