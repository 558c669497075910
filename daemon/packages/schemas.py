"""Checks values against a package's JSON Schemas, which a stranger wrote.

No reference is ever fetched, and no schema can keep the node busy for long.
"""

import copy
import time
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from .archive import containers

Schema = Mapping[str, Any]

_PATIENCE_S = 1.0
_MAX_FAULT_CHARS = 200


def schema_fault(schema: Schema) -> str | None:
    from jsonschema import Draft202012Validator

    if schema.get("type") != "object" or not isinstance(schema.get("properties"), dict):
        return 'should have "type": "object" and "properties"'
    for _, part in containers(schema):
        for keyword in ("$ref", "$dynamicRef") if isinstance(part, dict) else ():
            if isinstance(target := part.get(keyword), str) and not target.startswith("#"):
                return f"refers to {target[:80]!r}, outside itself; copy that part in"
    return value_fault(Draft202012Validator.META_SCHEMA, schema)


def is_unbounded(schema: Schema) -> bool:
    """The library matches these patterns itself, with no limit of time."""
    return any(isinstance(p, dict) and "patternProperties" in p for _, p in containers(schema))


def value_fault(schema: Schema, value: object) -> str | None:
    import regex
    from jsonschema import Draft202012Validator, ValidationError, validators
    from jsonschema.exceptions import best_match
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    deadline = time.thread_time() + _PATIENCE_S

    def pattern(_validator: object, wanted: str, text: object, _schema: object) -> Iterator[Any]:
        if isinstance(text, str) and not regex.search(wanted, text, timeout=_PATIENCE_S):
            yield ValidationError(f"{text!r} does not match {wanted!r}")

    def in_time(keyword: Any, *arguments: object) -> Any:
        if time.thread_time() > deadline:
            raise TimeoutError
        return keyword(*arguments)

    keywords = {**Draft202012Validator.VALIDATORS, "pattern": pattern}
    timed = {name: partial(in_time, keyword) for name, keyword in keywords.items()}
    validator = validators.extend(Draft202012Validator, timed)  # type: ignore[no-untyped-call]
    try:
        error = best_match(validator(_one_dialect(schema), registry=Registry()).iter_errors(value))
    except (TimeoutError, RecursionError):
        return "the schema takes too long to check; simplify it"
    except (Unresolvable, regex.error, ArithmeticError, AttributeError, TypeError):
        return "the schema has a broken reference, pattern or number"
    if error is None:
        return None
    place = ".".join(map(str, error.absolute_path))
    return f"{place}: {error.message}".removeprefix(": ")[:_MAX_FAULT_CHARS]


def _one_dialect(schema: Schema) -> Schema:
    """At `$schema` the library would change to a validator without our limits."""
    schema = copy.deepcopy(schema)
    for _, part in containers(schema):
        if isinstance(part, dict) and isinstance(part.get("$schema"), str):
            del part["$schema"]
    return schema
