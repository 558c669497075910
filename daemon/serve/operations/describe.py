"""The handshake, and the table of operations as OpenRPC."""

from functools import cache
from importlib.metadata import version

from pydantic import TypeAdapter

from ....providers.contract.errors import Refusal
from ...core import Core
from ...kernel.authority.gaps import current_era
from ...kernel.slices import Slices, outside
from ..api.callers import Caller
from ..api.calling import KEY, MAX_KEY_CHARS
from ..api.reach import Reach, reach_of
from ..api.table import OPERATIONS, Json, Operation, operation

VERSION = 1
"""It changes only when something is taken away or changes its meaning."""


@operation("hello", offline=True)
def hello(core: Core, caller: Caller, versions: tuple[int, ...] = (VERSION,)) -> Slices[Json]:
    """Agree on a version, and learn who the caller is and what it may use."""
    if VERSION not in versions:
        raise Refusal(
            "unsupported_version", f"this node speaks version {VERSION}; upgrade the older side"
        )
    names = yield from outside(sorted, OPERATIONS)  # The first time, this imports them all.
    return {
        "version": VERSION,
        "node": core.config.name,
        "caller": {"name": caller.name, "principal": caller.principal, "owner": caller.as_owner},
        "operations": [name for name in names if caller.reaches(core, name)],
        "actions": [action.name for action in core.executor.catalogue.offered(caller.actor)],
        "seq": core.record.length,
        "era": current_era(core.record),
    }


@operation("rpc.discover", offline=True)
def discover(core: Core) -> Slices[Json]:
    """This table as an OpenRPC document."""
    return (yield from outside(_document))


@cache
def _document() -> Json:
    schemas: Json = {}
    methods = [_method(each, schemas) for _name, each in sorted(OPERATIONS.items())]
    return {
        "openrpc": "1.3.2",
        "info": {"title": "Waypost", "version": version("waypost"), "x-rpc-version": VERSION},
        "methods": methods,
        "components": {"schemas": schemas},
    }


def _method(operation: Operation, schemas: Json) -> Json:
    where = "#/components/schemas/{model}"
    parameters = operation.parameters.model_json_schema(ref_template=where)
    result = TypeAdapter(operation.result_type).json_schema(ref_template=where)
    schemas |= parameters.get("$defs", {}) | result.pop("$defs", {})
    required, reach = parameters.get("required", ()), reach_of(operation.name)
    if reach is not Reach.SOCKET:
        parameters["properties"][KEY] = {"type": "string", "maxLength": MAX_KEY_CHARS}
    return {
        "name": operation.name,
        "summary": " ".join((operation.handler.__doc__ or "").split()),
        "paramStructure": "by-name",
        "params": [
            {"name": name, "required": name in required, "schema": schema}
            for name, schema in sorted(
                parameters["properties"].items(), key=lambda each: each[0] not in required
            )
        ],
        "result": {"name": "result", "schema": result},
        "x-reach": reach,
    }
