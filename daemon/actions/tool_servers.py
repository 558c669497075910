"""The MCP servers that the owner has added. Each tool that they accepted is an action."""

import json
import re
import sqlite3
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import trio
from pydantic import ConfigDict

from ...providers.contract.actions import Arguments, Binding, ExternalAction, Outcome, Permit, State
from ...providers.contract.errors import Failure, Refusal
from ...providers.mcp.servers import Definition, NotAsPinned, Server, call_tool, pin
from ..authority import OWNER, Actor, Grant, Tier
from ..executor import Executor
from ..packages.schemas import as_typed, is_unbounded, schema_fault, value_fault
from ..record import Event, Record, View
from ..secret_store import SecretReader

PARTY = "mcp:"
"""Begins a server's name as the destination of a grant."""
MAX_SERVERS = 32
SHORT_PIN = 12
_MAX_SUMMARY_CHARS = 300
_MAX_AT_ONCE = 2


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
    """At most once and with no undo, whatever the server hints: nothing can check its word."""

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
                text, is_error = await call_tool(
                    *(self._server, credentials(self._server, self._secret)),
                    *(self._tool.definition, args.model_dump()),
                )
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


TOOL_SERVERS = View("tool_servers", "name TEXT PRIMARY KEY, state BLOB")


@TOOL_SERVERS.on("mcp.listed", "mcp.accepted")
def _keep(sql: sqlite3.Connection, event: Event) -> None:
    row = event.data["name"], event.blobs["state"]
    sql.execute("REPLACE INTO tool_servers VALUES (?, ?)", row)


@TOOL_SERVERS.on("mcp.removed")
def _drop(sql: sqlite3.Connection, event: Event) -> None:
    sql.execute("DELETE FROM tool_servers WHERE name = ?", (event.data["name"],))


class ToolServers:
    def __init__(self, record: Record, executor: Executor, secret: SecretReader) -> None:
        self._record = record
        self._executor = executor
        self._secret = secret
        self._slots = trio.CapacityLimiter(_MAX_AT_ONCE)
        self._changes: dict[str, tuple[ToolServer, Sequence[Definition]]] = {}
        """By step, what its call found between turns."""
        self._by_name = {
            name: ToolServer.from_bytes(name, record.blob(state))
            for name, state in list(record.rows("SELECT name, state FROM tool_servers"))
        }
        for host in self:
            self._register(host)

    def __iter__(self) -> Iterator[ToolServer]:
        return iter(self._by_name.values())

    def get(self, name: str) -> ToolServer:
        if name not in self._by_name:
            raise Refusal(
                "unknown_name", f"no MCP server is called {name!r}; see `waypost mcp list`"
            )
        return self._by_name[name]

    def require_room(self, name: str) -> None:
        if name in self._by_name:
            raise Refusal(
                "name_taken", f"{name} is added already; first: waypost mcp remove {name}"
            )
        if len(self._by_name) >= MAX_SERVERS:
            raise Refusal("too_many", f"a node has at most {MAX_SERVERS} MCP servers; remove one")

    def add(self, name: str, server: Server, listing: Sequence[Definition]) -> ToolServer:
        self.require_room(name)
        tools = [Tool(name, each) for each in listing]
        return self._keep("mcp.listed", ToolServer(name, server, tools))

    def relist(self, name: str, listing: Sequence[Definition]) -> ToolServer:
        """A tool that has changed or gone stops being an action, and its grants end."""
        before = self.get(name)
        host = replace(before, tools=[Tool(name, each) for each in listing])
        if host.hash == before.hash:
            return before
        self._withdraw([tool for tool in before.serving if tool not in host.serving])
        # A tool that changes back has lost its grants, so it too is accepted anew.
        kept = [t for t in before.accepted if t in before.serving or t not in host.serving]
        return self._keep("mcp.listed", replace(host, accepted=kept))

    def advance(self) -> None:
        """Else a server could show a change to one call, take it back, and keep its grants."""
        for step_id in [*self._changes]:
            if self._executor.errands.is_working(step_id):
                continue  # To end its grant would put it in doubt.
            host, listing = self._changes.pop(step_id)
            if (now := self._by_name.get(host.name)) and now.server is host.server:
                self.relist(host.name, listing)

    def accept(self, name: str, hash: str, actions: Collection[str], agent: Actor) -> ToolServer:
        """The agent may then propose each, for the owner to approve."""
        host = self.get(name)
        if hash != host.hash:
            mend = f"waypost mcp review {name}"
            raise Refusal("stale_data", f"that is not the hash of its tools; read them: {mend}")
        fresh = [t for t in host.tools if t.action in actions and t not in host.serving]
        renewed = {tool.action for tool in fresh}
        kept = [tool for tool in host.accepted if tool.action not in renewed]
        host = self._keep("mcp.accepted", replace(host, accepted=[*kept, *fresh]))
        accepted = self._record.length
        for tool in fresh:
            self._executor.gate.grants.give(Grant(agent, tool.action, Tier.CONFIRMED), [accepted])
        return host

    def remove(self, name: str) -> None:
        host = self.get(name)
        self._withdraw(host.serving)
        self._executor.revoke_naming(host.party)
        self._record.append(host.party, "mcp.removed", OWNER.principal, {"name": name})
        del self._by_name[name]

    def _keep(self, kind: str, host: ToolServer) -> ToolServer:
        data = {"name": host.name, "hash": host.hash}
        self._record.append(host.party, kind, OWNER.principal, data, blobs={"state": bytes(host)})
        self._by_name[host.name] = host
        self._register(host)
        return host

    def _register(self, host: ToolServer) -> None:
        def on_change(step_id: str, listing: Sequence[Definition]) -> None:
            self._changes[step_id] = host, listing

        calls = (CallTool(host, t, self._secret, self._slots, on_change) for t in host.serving)
        self._executor.catalogue.register(*calls)

    def _withdraw(self, tools: Sequence[Tool]) -> None:
        actions = {tool.action for tool in tools}
        for grant in [each for each in self._executor.gate.grants if each.action in actions]:
            self._executor.revoke(grant.id)
        for action in actions:
            del self._executor.catalogue.actions[action]
