"""Checks values against a package's JSON Schemas, which a stranger wrote.

No reference is ever fetched, and no schema can keep the node busy for long.
"""

import copy
import json
import math
import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from contextvars import ContextVar
from functools import cache, partial
from typing import Any

from .archive import containers

Schema = Mapping[str, Any]

_PATIENCE_S = 1.0
_MAX_REPEATS = 100_000
_MAX_FAULT_CHARS = 200
_YES_NO = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_deadline: ContextVar[float] = ContextVar("deadline")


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


def fields_alone(schema: Schema) -> Schema:
    """Without what it asks of the fields together, such as which are required."""
    return {key: schema[key] for key in ("properties", "$defs", "definitions") if key in schema}


def as_typed(schema: Schema, name: str, value: object) -> object:
    """A command line or a form has only text, so `3` is a number where a text would not do."""
    if not isinstance(value, str) or not value_fault(fields_alone(schema), {name: value}):
        return value
    field = schema["properties"].get(name)
    if isinstance(field, dict) and field.get("type") == "string":
        return value
    if (word := value.strip().lower()) in _YES_NO:
        return _YES_NO[word]
    with suppress(ValueError, RecursionError):
        json.dumps(parsed := json.loads(value), allow_nan=False, ensure_ascii=False).encode()
        return parsed
    return value


def value_fault(schema: Schema, value: object) -> str | None:
    from jsonschema.exceptions import best_match
    from referencing.exceptions import Unresolvable

    validator = _bounded_validator()(_one_dialect(schema))
    _deadline.set(time.thread_time() + _PATIENCE_S)
    try:
        error = best_match(validator.iter_errors(value))
    except (TimeoutError, RecursionError):
        return "the schema takes too long to check; simplify it"
    except (Unresolvable, re.error, ArithmeticError, AttributeError, TypeError):
        return "the schema has a broken reference, pattern or number"
    if error is None:
        return None
    place = ".".join(map(str, error.absolute_path))
    return f"{place}: {error.message}".removeprefix(": ")[:_MAX_FAULT_CHARS]


@cache
def _bounded_validator() -> Callable[[Schema], Any]:
    from jsonschema import Draft202012Validator, ValidationError, validators
    from jsonschema_specifications import REGISTRY
    from referencing.jsonschema import DRAFT202012, EMPTY_REGISTRY

    def pattern(_validator: object, wanted: str, text: object, _schema: object) -> Iterator[Any]:
        if isinstance(text, str) and not _matches(wanted, text):
            yield ValidationError(f"{text!r} does not match {wanted!r}")

    def unique(_validator: object, wanted: bool, items: object, _schema: object) -> Iterator[Any]:
        """The library's own compares each pair."""
        texts = [json.dumps(i, sort_keys=True) for i in items] if isinstance(items, list) else []
        if wanted and len(set(texts)) < len(texts):
            yield ValidationError("an item is repeated")

    keywords = {**Draft202012Validator.VALIDATORS, "pattern": pattern, "uniqueItems": unique}
    timed = {name: partial(_in_time, keyword) for name, keyword in keywords.items()}
    meta_schemas = EMPTY_REGISTRY.with_resources(
        (uri, DRAFT202012.create_resource(_one_dialect(REGISTRY.contents(uri))))
        for uri in REGISTRY
        if "2020-12" in uri
    )
    validator = validators.extend(Draft202012Validator, timed)  # type: ignore[no-untyped-call]
    return partial(validator, registry=meta_schemas.crawl())


def _in_time(keyword: Callable[..., Any], *arguments: object) -> Any:
    if time.thread_time() > _deadline.get():
        raise TimeoutError
    return keyword(*arguments)


def _matches(pattern: str, text: str) -> bool:
    import regex  # It takes over 1 MiB, and few schemas have a pattern.

    if _repeats(pattern) > _MAX_REPEATS:
        raise TimeoutError
    try:
        return bool(regex.search(pattern, text, timeout=_PATIENCE_S))
    except regex.error as error:
        raise re.error(str(error)) from None


def _repeats(pattern: str) -> int:
    """A bound on how far compiling it unrolls, which no timeout covers."""
    counts = re.findall(r"(\)?)\s*\{\s*(\d{1,20})", pattern)
    groups = math.prod(max(1, int(count)) for closes, count in counts if closes)
    return groups * (1 + sum(int(count) for closes, count in counts if not closes))


def _one_dialect(schema: Schema) -> Schema:
    """At `$schema` the library would change to a validator without our limits."""
    schema = copy.deepcopy(schema)
    for _, part in containers(schema):
        if isinstance(part, dict) and isinstance(part.get("$schema"), str):
            del part["$schema"]
    return schema
