"""An agent as one client may use it: its tools and options, and whether a setup fits them."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from ....providers.contract.errors import Refusal
from ....providers.contract.models import ENTITY, Call, Tool
from ...kernel.authority.reserved import CALL_CLIENT, WORKSPACE
from ..packages import inputs
from ..packages.archive import containers
from ..packages.inputs import spelt
from ..packages.package import Package
from ..packages.schemas import Schema, is_unbounded, schema_fault, value_fault
from .store import packed
from .wire import Setup, ToolSpec, invalid

MAX_TOOLS_BYTES = 256 << 10
MAX_SCHEMA_VALUES = 8000
"""Checking takes time for each, and mail waits meanwhile."""

_CAPABILITIES: dict[str, Any] = {
    "history": {"compacted": {}, "full": {}},
    "stream": {"delta": {}, "message": {}, "none": {}},
    "application": {"tools": {}},
}


@dataclass(frozen=True, slots=True)
class Offer:
    package: Package
    tools: Sequence[Tool]
    """Those that the package asks for, and that this client's instance is granted."""
    locked: Collection[str]

    @property
    def options(self) -> dict[str, dict[str, Any]]:
        """The inputs that a caller may set. The owner's stored values are not shown."""
        schema = self.package.input_schema
        closed = {*self.locked, *inputs.secret_fields(schema)}
        fields = inputs.fields(schema).items()
        return {name: _option(name, part) for name, part in fields if name not in closed}

    def to_json(self) -> dict[str, Any]:
        package = self.package
        return {
            "name": package.name,
            "version": package.version,
            "title": package.manifest.display_name or package.name,
            "description": package.description,
            "tools": [
                {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
                for tool in self.tools
            ],
            "options": [*self.options.values()],
            "capabilities": _CAPABILITIES,
        }

    def values(self, setup: Setup) -> dict[str, Any]:
        """As a run's input. An option at its default is not given, so the owner's value holds."""
        given = (setup.agent.options or {}).items()
        fields = inputs.fields(self.package.input_schema).items()
        defaults = {name: _option(name, part)["default"] for name, part in fields}
        changed = {name: text for name, text in given if text != defaults.get(name)}
        if locked := changed.keys() & {*self.locked}:
            raise invalid(f"agent.options: the owner has locked {min(locked)}; send its default")
        return inputs.checked(self.package.input_schema, changed)

    def check(self, setup: Setup, before: Setup | None = None) -> None:
        """A tool that has lost its grant may stay on, so that its session can go on without it."""
        self.values(setup)
        offered = [tool.name for tool in self.tools]
        for name in setup.trust:
            if name not in offered and not (before and name in before.trust):
                there = ", ".join(offered) or "none, until `waypost token allow` gives some"
                raise invalid(f"agent.tools: {name!r} is not on offer; there are {there}")
        own = [spec.name for spec in setup.tools or ()]
        names = Counter([*(tool.name for tool in setup.agent.tools or ()), *own])
        for name, count in names.items():
            is_taken = name in offered or name == CALL_CLIENT or name.startswith(WORKSPACE)
            if count > 1 or (name in own and is_taken and not (before and before.is_own(name))):
                raise invalid(f"tools: the name {name!r} is taken; each tool needs its own")
        if not before or setup.tools != before.tools:
            _check_specs(setup.tools or ())


def as_tool(spec: ToolSpec) -> Tool:
    """`{}` is a common way to say that a tool takes nothing."""
    return Tool(spec.name, spec.description, {"type": "object", "properties": {}} | spec.parameters)


def call_fault(setup: Setup, call: Call) -> str | None:
    """The gate knows no schema of a client's tool, and a model server may ignore one."""
    for spec in setup.tools or ():
        if spec.name == call.tool and not is_unbounded(spec.parameters):
            return value_fault(as_tool(spec).parameters, call.args)
    return None


def _check_specs(specs: Sequence[ToolSpec]) -> None:
    if len(packed([spec.to_json() for spec in specs])) > MAX_TOOLS_BYTES:
        raise Refusal("too_large", f"tools: together they may have {MAX_TOOLS_BYTES:,} bytes")
    if sum(len(p) for spec in specs for _, p in containers(spec.parameters)) > MAX_SCHEMA_VALUES:
        raise Refusal("too_large", f"tools: their schemas may have {MAX_SCHEMA_VALUES:,} values")
    for index, spec in enumerate(specs):
        if fault := _parameters_fault(as_tool(spec).parameters):
            raise invalid(f"tools.{index}.parameters: {fault}")


def _parameters_fault(schema: Schema) -> str | None:
    from ....providers.models.decoder.schemas import MAX_PARTS, is_usable

    if fault := schema_fault(schema):
        return fault
    # A model would fill it with the name of a contact or a sensor, which takes a grant to see.
    if any(isinstance(part, dict) and ENTITY in part for _, part in containers(schema)):
        return f"{ENTITY} is only for the node's own tools"
    if not is_usable(schema):  # No model would ever be offered it.
        return f"has a $ref to nowhere, a pattern that Python lacks, or over {MAX_PARTS:,} parts"
    return None


def _option(name: str, schema: Schema) -> dict[str, Any]:
    default = spelt(schema.get("default", ""))
    option: dict[str, Any] = {"type": "text", "name": name, "default": default}
    if values := schema.get("enum", [True, False] * (schema.get("type") == "boolean")):
        option |= {"type": "select", "options": [*dict.fromkeys([default, *map(spelt, values)])]}
    return option | {key: schema[key] for key in ("title", "description") if key in schema}
