"""A run's inputs: the schema's default, then the owner's stored value, then the caller's."""

import json
from collections.abc import Collection, Mapping
from typing import Any

from ....providers.contract.errors import Refusal
from .schemas import Schema, as_typed, fields_alone, value_fault

Values = Mapping[str, Any]


def fields(schema: Schema) -> dict[str, Schema]:
    return {name: p if isinstance(p, dict) else {} for name, p in schema["properties"].items()}


def secret_fields(schema: Schema) -> list[str]:
    return [
        name
        for name, part in fields(schema).items()
        if part.get("writeOnly") or part.get("format") == "password"
    ]


def file_fields(schema: Schema) -> list[str]:
    def is_file(part: Any) -> bool:
        return isinstance(part, dict) and part.get("format") == "uri" and "contentMediaType" in part

    return [name for name, p in fields(schema).items() if is_file(p) or is_file(p.get("items"))]


def checked(schema: Schema, given: Values) -> dict[str, Any]:
    """Some of the inputs. Text, as from a command line, becomes the type that its field has."""
    known, values = fields(schema), {}
    for name, value in given.items():
        if name not in known:
            raise _refusal(f"there is no {name!r}; there are {', '.join(known) or 'none'}")
        if name in secret_fields(schema):
            raise _refusal(f"{name} is a secret, which may enter no prompt; leave it out")
        values[name] = as_typed(schema, name, value)
        if fault := value_fault(fields_alone(schema), {name: values[name]}):
            raise _refusal(fault)
    return values


def resolve(schema: Schema, stored: Values, locked: Collection[str], given: Values) -> Values:
    for name in given:
        if name in locked:
            raise Refusal("locked_input", f"the owner has locked {name}; leave it out")
    kept = {name: stored[name] for name in _settable(schema) if name in stored}
    values = _defaults(schema) | kept | checked(schema, given)
    if fault := value_fault(schema, values):
        raise _refusal(fault)
    return values


def default_fault(schema: Schema) -> str | None:
    return value_fault(fields_alone(schema), _defaults(schema))


def spelt(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _settable(schema: Schema) -> dict[str, Schema]:
    secret = set(secret_fields(schema))
    return {name: part for name, part in fields(schema).items() if name not in secret}


def _defaults(schema: Schema) -> dict[str, Any]:
    return {name: part["default"] for name, part in _settable(schema).items() if "default" in part}


def _refusal(fault: str) -> Refusal:
    return Refusal("invalid_input", f"input: {fault}")
