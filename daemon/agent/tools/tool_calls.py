"""An MCP server and its tools, and the action that calls one of them."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import trio
from pydantic import ConfigDict

from ....providers.contract.actions import (
    Arguments,
    Binding,
    ExternalAction,
    Outcome,
    Permit,
    State,
)
from ....providers.contract.errors import Failure, Refusal
from ....providers.mcp.servers import Definition, NotAsPinned, Server, call_tool, pin
from ...kernel.secret_store import SecretReader
from ..packages.schemas import as_typed, is_unbounded, schema_fault, value_fault

PARTY = "mcp:"
"""Begins a server's name as the destination of a grant."""
SHORT_PIN = 12
_MAX_SUMMARY_CHARS = 300


@dataclass(frozen=True)
class Tool:
    server: str
    definition: Definition = field(compare=False)  # To Python, 1 and true are the same.
    pin: str = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "pin", pin(self.definition))

    @property
    def action(self) -> str:
        return f"mcp.{self.server}.{self.definition['name'].lower()}"

    @property
    def schema(self) -> dict[str, Any]:
        return {"properties": {}, **self.definition["inputSchema"]}

    def fault(self, beside: Sequence["Tool"]) -> str | None:
        """Why it cannot become an action."""
        if not re.fullmatch(r"[\w./-]{1,128}", self.definition["name"], re.ASCII):
            return "its name should have at most 128 letters, digits and any of _ . / -"
        if sum(each.action == self.action for each in beside) > 1:
            return "another tool has the same name"
        if is_unbounded(self.schema):
            return "its schema has patternProperties, which could keep the node busy"
        if fault := schema_fault(self.schema):
            return f"its schema: {fault}"
        return None


@dataclass(frozen=True, slots=True)
class ToolServer:
    name: str
    server: Server
    tools: Sequence[Tool] = ()
    """As it last listed them."""
    accepted: Sequence[Tool] = ()
    """As the owner last accepted them."""

    @property
    def party(self) -> str:
        return PARTY + self.name

    @property
    def serving(self) -> list[Tool]:
        listed = {*self.tools}
        return [tool for tool in self.accepted if tool in listed]

    @property
    def hash(self) -> str:
        """Of all that a review shows."""
        return pin({"tools": sorted(tool.pin for tool in self.tools)})[:SHORT_PIN]

    def __bytes__(self) -> bytes:
        lists = ([tool.definition for tool in each] for each in (self.tools, self.accepted))
        return json.dumps([asdict(self.server), *lists]).encode()

    @classmethod
    def from_bytes(cls, name: str, stored: bytes) -> "ToolServer":
        server, *lists = json.loads(stored)
        return cls(name, Server(**server), *([Tool(name, d) for d in each] for each in lists))


class CallTool(ExternalAction[Arguments]):
    """It runs at most once and has no undo, since nothing can check what a server claims."""

    def __init__(
        self,
        host: ToolServer,
        tool: Tool,
        secret: SecretReader,
        slots: trio.CapacityLimiter,
        on_change: Callable[[str, Sequence[Definition]], None],
    ) -> None:
        self._server, self._tool, self._secret, self._slots = host.server, tool, secret, slots
        self._on_change = on_change
        self.name = tool.action
        about = tool.definition.get("description") or tool.definition["name"]
        self.summary = " ".join(about.split())[:_MAX_SUMMARY_CHARS]
        # With the pin in it, an approval's fingerprint covers the definition too.
        self.provider = f"{host.party}@{tool.pin[:SHORT_PIN]}"
        self.discloses_to = [host.party]
        self.timeout_s = host.server.visit_s
        self.arguments = _arguments(tool.schema)

    def bind(self, args: Arguments) -> Binding[Arguments]:
        schema = self._tool.schema
        values = {name: as_typed(schema, name, each) for name, each in args.model_dump().items()}
        if fault := value_fault({"unevaluatedProperties": False, **schema}, values):
            raise Refusal("invalid_arguments", f"{self.name}: {fault}")
        return Binding(self.arguments.model_validate(values))

    def describe(self, args: Arguments) -> str:
        shown = json.dumps(args.model_dump(), ensure_ascii=False)
        return f"Call {self._tool.definition['name']} of {self._tool.server} with {shown}"

    async def execute(self, permit: Permit, args: Arguments) -> Outcome:
        try:
            async with self._slots:
                given, values = credentials(self._server, self._secret), args.model_dump()
                text, is_error = await call_tool(self._server, given, self._tool.definition, values)
        except NotAsPinned as change:
            cause = "the server no longer lists the tool"  # It may be only unwell.
            if any(each["name"] == self._tool.definition["name"] for each in change.listing):
                cause = "the tool has changed since you accepted it, and is withdrawn"
                self._on_change(permit.step_id, change.listing)
            mend = f"waypost mcp review {self._tool.server}"
            raise Refusal(Failure.STALE_DATA, f"{cause}; see `{mend}`") from None
        if is_error:
            return Outcome(State.FAILED, text)
        return Outcome(State.COMMITTED, "done", result=text)


def credentials(server: Server, secret: SecretReader) -> dict[str, str]:
    return {variable: secret(name) for variable, name in server.secrets.items()}


def _arguments(schema: dict[str, Any]) -> type[Arguments]:
    # A property's schema may be just `true` or `false`, which those who read ours do not expect.
    properties: dict[str, Any] = {
        n: {} if p is True else p for n, p in schema["properties"].items() if p is not False
    }

    class Described(Arguments):
        model_config = ConfigDict(extra="allow")

        @classmethod
        def model_json_schema(cls, *args: Any, **options: Any) -> dict[str, Any]:
            return schema | {"properties": properties}

    return Described
