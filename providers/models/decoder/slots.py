"""A tool's arguments as a flat list of places, each of which takes one plain value."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from jsonschema import Draft202012Validator

from ...contract.models import ENTITY, Tool
from . import schemas
from .schemas import Schema

MAX_ITEMS = 32

Path = tuple[str | int, ...]


@dataclass(frozen=True)
class Slot:
    path: Path
    schema: Schema
    required: bool
    about: str = ""
    most: int = 0
    """The longest that its list may be, if it is an item of one."""

    @property
    def name(self) -> str:
        steps = self.path[:-1] if self.most else self.path
        return ".".join(step if isinstance(step, str) else str(step + 1) for step in steps)

    @property
    def index(self) -> int:
        return self.path[-1] if isinstance(self.path[-1], int) else 0

    @cached_property
    def entity_kind(self) -> str | None:
        return next((form[ENTITY] for form in schemas.forms(self.schema) if ENTITY in form), None)

    @cached_property
    def is_text(self) -> bool:
        return not self.entity_kind and any(
            form.get("type") == "string" and ENTITY not in form and schemas.listed(form) is None
            for form in schemas.forms(self.schema)
        )

    @cached_property
    def is_compound(self) -> bool:
        """An item that has slots of its own, such as an object in a list."""
        return bool(self.most and _container(self.schema))

    def parts(self) -> list["Slot"]:
        return list(_slots(self.path, self.schema, self.required and not self.index, self.about))

    def following(self) -> list["Slot"]:
        """The list's next item, if it may have one."""
        path = (*self.path[:-1], self.index + 1)
        return [replace(self, path=path)] if self.index + 1 < self.most else []

    def admits(self, value: Any) -> bool:
        return Draft202012Validator(self.schema).is_valid(value)


def slots(tool: Tool) -> list[Slot]:
    """In the order of decoding.

    Names come first, so that no text can take one for itself. The text that is longest in the
    examples comes last: it is easiest to find as what the other arguments leave.
    """
    found = list(_slots((), {"type": "object", **schemas.inlined(tool.parameters)}, True, ""))
    lengths = {
        slot.path: sum(len(str(value_at(e.args, slot.path) or "")) for e in tool.examples)
        for slot in found
        if slot.is_text and len(slot.path) == 1 and tool.examples
    }
    longest = max(lengths, key=lambda path: lengths[path], default=None)
    return sorted(found, key=lambda slot: (not slot.entity_kind, slot.path == longest))


def _container(schema: Schema) -> Schema | None:
    forms = schemas.forms(schema)
    is_container = forms and forms[0].get("type") in ("object", "array")
    return forms[0] if is_container else None


def _slots(path: Path, schema: Schema, required: bool, about: str) -> Iterator[Slot]:
    about = schema.get("description", about)
    form = _container(schema)
    if form is None:
        yield Slot(path, schema, required, about)
    elif form["type"] == "object":
        for name, part in form.get("properties", {}).items():
            needed = required and name in form.get("required", ())
            yield from _slots((*path, name), part, needed, "")
    elif "prefixItems" in form:
        for index, part in enumerate(form["prefixItems"]):
            yield from _slots((*path, index), part, required, about)
    elif most := min(MAX_ITEMS, form.get("maxItems", MAX_ITEMS)):
        yield Slot((*path, 0), form.get("items", {}), required, about, most)


def value_at(args: Any, path: Path) -> Any:
    for step in path:
        if isinstance(args, Mapping):
            args = args.get(step)
        else:
            in_list = isinstance(args, list | tuple) and isinstance(step, int) and step < len(args)
            args = args[step] if in_list else None
    return args


def assemble(values: Mapping[Path, Any]) -> Any:
    """The objects and lists that have these values at these paths."""
    if () in values:
        return values[()]
    parts = {
        step: assemble({path[1:]: value for path, value in values.items() if path[0] == step})
        for step in dict.fromkeys(path[0] for path in values)
    }
    return list(parts.values()) if any(isinstance(step, int) for step in parts) else parts
