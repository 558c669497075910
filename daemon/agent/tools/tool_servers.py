"""The MCP servers that the owner has added. Each tool that they accepted is an action."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import trio

from ....providers.contract.errors import Refusal
from ....providers.mcp.servers import Definition, Server
from ...kernel.authority import OWNER, Grant, Tier
from ...kernel.executor import Executor
from ...kernel.record import Record
from ...kernel.secret_store import SecretReader
from ..grants import ASSISTANT
from .tool_calls import CallTool, Tool, ToolServer

MAX_SERVERS = 32
_MAX_AT_ONCE = 2


class ToolServers:
    def __init__(self, record: Record, executor: Executor, secret: SecretReader) -> None:
        self._record = record
        self._executor = executor
        self._secret = secret
        self._slots = trio.CapacityLimiter(_MAX_AT_ONCE)
        self._changes: dict[str, tuple[ToolServer, Sequence[Definition]]] = {}
        """By step: the server, and the changed listing that its call saw between turns."""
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
        """Records each change that a call saw, so a server cannot undo it and keep its grants."""
        for step_id in [*self._changes]:
            if self._executor.errands.is_working(step_id):
                continue  # Ending its grant now would leave the call's outcome in doubt.
            host, listing = self._changes.pop(step_id)
            if (now := self._by_name.get(host.name)) and now.server is host.server:
                self.relist(host.name, listing)

    def accept(self, name: str, hash: str, actions: Collection[str]) -> ToolServer:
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
            self._executor.gate.grants.give(
                Grant(ASSISTANT, tool.action, Tier.CONFIRMED), [accepted]
            )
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
            self._executor.catalogue.withdraw(action)
