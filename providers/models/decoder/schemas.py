"""What the decoder needs to know of a JSON Schema. The `jsonschema` library judges validity."""

import json
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from jsonschema import Draft202012Validator, SchemaError

from ...contract.models import ENTITY

Schema = Mapping[str, Any]

MAX_PARTS = 2000
"""In one schema with its references written out."""

_PARTS = ("items", "additionalProperties", "not", "if", "then", "else", "contains")
_LISTS = ("anyOf", "oneOf", "allOf", "prefixItems")


def is_usable(schema: Schema) -> bool:
    return _is_usable(json.dumps(schema))


@lru_cache(256)
def _is_usable(text: str) -> bool:
    try:
        Draft202012Validator.check_schema(json.loads(text))
        return '"$ref": "' not in json.dumps(inlined(json.loads(text)))
    except (SchemaError, LookupError, TypeError, ValueError, RecursionError):
        return False


def inlined(root: Schema) -> dict[str, Any]:
    """Without references, so that none is ever fetched. A recursive one admits no value."""
    budget = iter(range(MAX_PARTS))

    def expand(schema: Any, within: tuple[str, ...]) -> Any:
        if next(budget, None) is None:
            raise ValueError("the schema is too large")
        if not isinstance(schema, Mapping):
            return {} if schema else {"enum": []}
        own = {k: v for k, v in schema.items() if k not in ("$defs", "definitions", "$dynamicRef")}
        if reference := own.pop("$ref", None):
            target = reference not in within and _target(root, reference)
            return expand(target, (*within, reference)) | expand(own, within)
        own |= {key: expand(own[key], within) for key in _PARTS if key in own}
        own |= {key: [expand(part, within) for part in own[key]] for key in _LISTS if key in own}
        if "properties" in own:
            own["properties"] = {n: expand(p, within) for n, p in own["properties"].items()}
        return own

    return dict(expand(root, ()))


def _target(root: Any, reference: str) -> Any:
    anchor, *steps = reference.split("/")
    if anchor != "#":
        raise LookupError(reference)
    for step in steps:
        root = root[step]
    return root


def forms(schema: Schema) -> list[Schema]:
    """The kinds of value that it takes besides null, each as a schema with at most one type."""
    own = {key: value for key, value in schema.items() if key not in ("anyOf", "oneOf", "allOf")}
    for part in schema.get("allOf", ()):
        merged = {**own.get("properties", {}), **part.get("properties", {})}
        own = {**part, **own} | ({"properties": merged} if merged else {})
    parts = own.get("anyOf") or schema.get("anyOf") or schema.get("oneOf")
    if parts and "properties" not in own:
        own.pop("anyOf", None)
        return [form for part in parts for form in forms({**own, **part})]
    if ENTITY in own or "enum" in own or "const" in own:
        return [own]
    kinds = own.get("type") or ("object" if "properties" in own else ["number", "string"])
    kinds = [kinds] if isinstance(kinds, str) else kinds
    return [own | {"type": kind} for kind in kinds if kind != "null"]


def listed(form: Schema) -> list[Any] | None:
    """Its values, if it lists them."""
    if "const" in form:
        return [form["const"]]
    values = form.get("enum", [True, False] if form.get("type") == "boolean" else None)
    return None if values is None else [value for value in values if value is not None]
