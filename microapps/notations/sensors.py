"""In English, a name that a rule watches and nothing declares is a sensor, and means its value."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, get_args

from ..language import syntax
from ..language.syntax import Binary, Call, Expression, Get, Literal, Name, Template, Unary
from ..manifest.components import AnyComponent, Rows
from ..manifest.model import Manifest
from ..wording import Fault
from .placed import Placed

_BUILT_IN = ("now", "it", "id", "at", "by", "was", "key", "total", "text")
_WATCHED = ("when", "changed")
# The components that show one value. In those over a table, a name is a row's field.
_SHOWN = {
    part.keyword(): part.model_fields[part.keyword()].annotation
    for part in get_args(AnyComponent)
    if not issubclass(part, Rows)
}
_EXPRESSIONS = (*_WATCHED, "until", "if", "stale", *(k for k in _SHOWN if _SHOWN[k] == Expression))
_TEMPLATES = ("reply", *(k for k in _SHOWN if _SHOWN[k] == Template))

Swap = Mapping[Expression, Expression]


def declare(data: Placed) -> None:
    """Adds each such sensor's query. It gives text if it is compared with text or only changes."""
    declared = {*_BUILT_IN, *_declared(data)}
    swap: dict[Expression, Expression] = {}
    for rule in data.get("rules", ()):
        for key in rule.keys() & _WATCHED:
            for name, kind in _operands(syntax.parse_expression(rule[key])):
                if name not in declared:
                    declared.add(name)
                    queries = data.setdefault("queries", Placed(rule.offset))
                    queries.put(name, _query(name, kind), rule.offset)
                    swap[Name(name)] = Get(Name(name), "value")
    if swap:
        _rewrite(data, swap)


def implicit(manifest: Manifest) -> dict[str, Any]:
    """Its data without the queries that `declare` might put back; the caller checks."""
    data = manifest.to_data()
    queries = data.get("queries", {})
    names = [n for n in queries if queries[n] in (_query(n, "number"), _query(n, "text"))]
    _rewrite(data, {Get(Name(name), "value"): Name(name) for name in names})
    return data | {"queries": {name: queries[name] for name in queries if name not in names}}


def _query(name: str, kind: str) -> dict[str, Any]:
    return {"from": f"sensors.{name}", "fields": {"value": kind}}


def _declared(data: Mapping[str, Any]) -> Iterator[str]:
    for section in ("inputs", "state", "values", "queries", "records"):
        yield from data.get(section, ())
    for section in ("queries", "records"):
        for table in data.get(section, {}).values():
            yield from table.get("fields", ())


def _operands(tree: Expression, kind: str = "text") -> Iterator[tuple[str, str]]:
    match tree:
        case Name(name):
            yield name, kind
        case Binary(_, Name(name), Literal(str())) | Binary(_, Literal(str()), Name(name)):
            yield name, "text"
        case Binary() | Unary():
            for child in syntax.children(tree):
                yield from _operands(child, "number")


def _rewrite(data: dict[str, Any], swap: Swap) -> None:
    def walk(part: Any, key: str, parent: str) -> Any:
        if isinstance(part, list):
            return [walk(item, "", key) for item in part]
        if isinstance(part, dict):
            part.update({name: walk(value, name, key) for name, value in part.items()})
            return part
        if parent in ("with", "set") or key in _TEMPLATES:
            return _swapped_text(part, syntax.parse_template, swap)
        return _swapped_text(part, syntax.parse_expression, swap) if key in _EXPRESSIONS else part

    for section in data.keys() & {"rules", "view"}:
        data[section] = walk(data[section], section, "")
    for form in data.get("forms", {}).values():
        form.update({key: walk(form[key], key, "") for key in form.keys() & {"with", "do"}})


def _swapped_text(text: str, parse: Callable[[str], Any], swap: Swap) -> str:
    with suppress(Fault):  # It is reported, with its path, when the manifest is checked.
        return str(_swapped(parse(text), swap))
    return text


def _swapped(tree: Any, swap: Swap) -> Any:
    if tree in swap:
        return swap[tree]
    match tree:
        case Template(parts):
            return Template(tuple(_swapped(part, swap) for part in parts))
        case Call(_, args):
            return replace(tree, args=tuple(_swapped(arg, swap) for arg in args))
        case Unary(_, operand):
            return replace(tree, operand=_swapped(operand, swap))
        case Binary(op, left, right):
            return Binary(op, _swapped(left, swap), _swapped(right, swap))
    return tree
