"""MCP both ways: other people's tool servers, and what an outside assistant is offered."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Annotated

from pydantic import Field, StringConstraints

from ....providers.contract.actions import Effect
from ....providers.contract.errors import Failure, Refusal
from ....providers.mcp.servers import Definition, Server, list_tools
from ...core import Core
from ...kernel.words.names import require_known
from ...serve.api.callers import Caller
from ...serve.api.table import OPERATIONS, Json, Runtime, ShortName, operation
from ..service import Agent
from ..tools.tool_calls import Tool, ToolServer, credentials

Word = Annotated[str, StringConstraints(max_length=4096, pattern=r"^[^\x00]*$")]
Variable = Annotated[str, StringConstraints(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]

# Beside the caller's actions. None of them decides a held step or changes anyone's rights.
_FOR_ASSISTANTS = """
    status contact.list mail.inbox mail.outbox trace sensor.list sensor.history app.list app.view
""".split()  # noqa: SIM905
_PRESS = "app.press"


@operation("mcp.add")
async def add(
    runtime: Runtime,
    name: ShortName,
    command: Annotated[list[Word], Field(min_length=1, max_length=256)],
    env: dict[Variable, Word] | None = None,
    secrets: dict[Variable, ShortName] | None = None,
    timeout_s: Annotated[float, Field(ge=1, le=600)] = 30,
    memory_mib: Annotated[int, Field(ge=16, le=1 << 20)] = 512,
) -> Json:
    """Run a stdio MCP server once to list its tools. None is used until `mcp.accept`."""
    server = Server(command, env or {}, secrets or {}, timeout_s, memory_mib)
    await runtime.turns.call(lambda core: core[Agent].tool_servers.require_room(name))
    listing = await _listing(runtime, name, server)
    host = await runtime.turns.call(lambda c: c[Agent].tool_servers.add(name, server, listing))
    return _show(host)


@operation("mcp.review")
async def review(runtime: Runtime, name: ShortName) -> Json:
    """List a server's tools afresh. Those that have changed are withdrawn, with their grants."""
    host = await runtime.turns.call(lambda core: core[Agent].tool_servers.get(name))
    listing = await _listing(runtime, name, host.server)
    return await runtime.turns.call(lambda c: _show(c[Agent].tool_servers.relist(name, listing)))


@operation("mcp.accept", offline=True)
def accept(core: Core, name: ShortName, hash: str, tools: tuple[str, ...] = ()) -> Json:
    """Make actions of the reviewed tools, or of some, and grant them to the agent at tier 3."""
    listed = core[Agent].tool_servers.get(name).tools
    usable = {t.definition["name"].lower(): t.action for t in listed if not t.fault(listed)}
    wanted = [each.lower() for each in tools] or usable
    require_known("tool", wanted, usable)
    actions = {usable[each] for each in wanted}
    return _show(core[Agent].tool_servers.accept(name, hash.strip().lower(), actions))


@operation("mcp.list", offline=True)
def servers(core: Core) -> list[Json]:
    """Each MCP server, with its tools as they were last listed."""
    return [_show(host) for host in core[Agent].tool_servers]


@operation("mcp.remove", offline=True)
def remove(core: Core, name: ShortName) -> Json:
    """Forget a server, and end every grant for its tools or that names it."""
    core[Agent].tool_servers.remove(name)
    return {"name": name}


@operation("mcp.offers")
def offers(core: Core, caller: Caller) -> list[Json]:
    """The operations and actions that `waypost mcp` shows to the caller's assistant."""
    if caller.as_owner:
        mend = "waypost token new NAME --allow mail.inbox"
        reason = f"an assistant may not act as the owner; give it a token of its own: {mend}"
        raise Refusal(Failure.DENIED_CAPABILITY, reason)
    operations = [
        {
            "kind": "operation",
            "name": name,
            "summary": OPERATIONS[name].handler.__doc__,
            "arguments": OPERATIONS[name].parameters.model_json_schema(),
            "reads_only": name != _PRESS,
        }
        for name in (*_FOR_ASSISTANTS, _PRESS)
        if caller.reaches(core, name)
    ]
    return operations + [
        {
            "kind": "action",
            "name": action.name,
            "summary": action.summary,
            "arguments": action.arguments.model_json_schema(),
            "reads_only": action.effect is Effect.READ,
        }
        for action in core.executor.catalogue.offered(caller.actor)
    ]


async def _listing(runtime: Runtime, name: str, server: Server) -> Sequence[Definition]:
    given = await runtime.turns.call(lambda core: credentials(server, core.secret))
    try:
        return await list_tools(server, given)
    except Refusal as refusal:
        raise Refusal(refusal.code, f"{name}: {refusal}") from None


def _show(host: ToolServer) -> Json:
    listed = {tool.action for tool in host.tools}
    gone = [tool for tool in host.accepted if tool.action not in listed]
    return {
        "name": host.name,
        **asdict(host.server),
        "hash": host.hash,
        "tools": [_show_tool(host, tool) for tool in (*host.tools, *gone)],
    }


def _show_tool(host: ToolServer, tool: Tool) -> Json:
    before = next((each for each in host.accepted if each.action == tool.action), None)
    fault = None
    if tool not in host.tools:
        state = "gone"
    elif before == tool:
        state = "accepted"
    elif fault := tool.fault(host.tools):
        state = "unusable"
    else:
        state = "changed" if before else "new"
    return {
        "action": tool.action,
        "state": state,
        "reason": fault,
        "pin": tool.pin,
        "definition": tool.definition,
        "was": before.definition if before and state == "changed" else None,
    }
