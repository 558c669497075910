"""MCP both ways: serving an outside assistant, and using other people's tool servers."""

import difflib
import os
import shlex
import shutil
from pathlib import Path
from typing import Any

import click

from ...daemon.serve.rpc import client
from ...providers.contract.errors import Refusal
from .calls import call, home
from .options import pairs_option, seconds
from .output import NodeGroup, laid_bare, print_table, reports, say

_TOKEN = "WAYPOST_TOKEN"


@click.group(cls=NodeGroup, invoke_without_command=True)
@click.pass_context
def mcp(ctx: click.Context) -> None:
    """Serve an outside assistant, or use an MCP server's tools.

    With no command it is an MCP server on standard input and output, which may do what the token
    in WAYPOST_TOKEN is allowed.
    """
    if ctx.invoked_subcommand:
        return
    if not (token := os.environ.get(_TOKEN, "").strip()):
        mend = "waypost token new assistant --allow mail.inbox"
        raise Refusal("unauthenticated", f"set {_TOKEN} to the assistant's token; make one: {mend}")
    with client.connect(home(), token) as connection:
        connection.call("mcp.offers", {})
    import trio

    from ...providers.extras import require_extra

    require_extra("mcp", "mcp")
    from ..mcp_server import Gateway

    trio.run(Gateway(home(), token).serve)


@mcp.calls("mcp.review NAME", "Ask a server for its tools again, and show what is new or changed.")
def _show_review(server: dict[str, Any]) -> None:
    say(f"{server['name']} runs: {shlex.join(server['command'])}")
    for tool in server["tools"]:
        say(
            f"{tool['action']}: {tool['state']}" + (f", {tool['reason']}" if tool["reason"] else "")
        )
        lines = _lines(tool["definition"]) if tool["state"] in ("new", "changed") else []
        if tool["was"]:
            lines = list(difflib.unified_diff(_lines(tool["was"]), lines, lineterm=""))[2:]
        for line in lines:
            say(f"    {line}")
    if any(tool["state"] in ("new", "changed") for tool in server["tools"]):
        say(f"If you trust what you read: waypost mcp accept {server['name']} {server['hash']}")


def _lines(definition: dict[str, Any]) -> list[str]:
    """The whole definition with invisible letters spelled out, since any of it steers a model."""
    import yaml

    lines = yaml.safe_dump(definition, allow_unicode=True).splitlines()
    return [*map(laid_bare, lines)]


@mcp.command()
@click.argument("name")
@click.argument("command", nargs=-1, required=True)
@pairs_option("--env", metavar="VAR=VALUE", help="Set a variable.")
@pairs_option(
    "--secret",
    "secrets",
    metavar="VAR=NAME",
    help="Set a variable to what `waypost secret NAME` stored.",
)
@click.option("--timeout", default="30s", callback=seconds, show_default=True, help="For a call.")
@click.option("--memory", default=512, metavar="MIB", show_default=True, help="For each process.")
@reports(_show_review)
def add(command: tuple[str, ...], timeout: float, memory: int, **params: object) -> object:
    """Run a stdio server once, and show its tools for review. Put -- before its COMMAND."""
    if not (program := shutil.which(command[0])):
        raise Refusal("no_program", f"{command[0]!r} is not a program; give its path, unquoted")
    # The server runs in an empty folder.
    args = [str(Path(w).absolute()) if _is_local_path(w) else w for w in command[1:]]
    whole = [str(Path(program).absolute()), *args]
    return call("mcp.add", command=whole, timeout_s=timeout, memory_mib=memory, **params)


def _is_local_path(word: str) -> bool:
    """A bare word may be a module or a subcommand, even if a folder here has that name."""
    return ("." in word or "/" in word) and os.path.exists(word)  # noqa: PTH110  It never raises.


@mcp.calls("mcp.accept NAME HASH", "Make actions of the tools that a review with this HASH showed.")
@click.option("--tool", "tools", multiple=True, metavar="NAME", help="Accept only this tool.")
def _show_accepted(server: dict[str, Any]) -> None:
    actions = [tool["action"] for tool in server["tools"] if tool["state"] == "accepted"]
    say(f"Accepted: {', '.join(actions) or 'nothing'}.")
    say("The agent's calls wait for your approval, unless you `waypost grant ACTION --tier 4`.")


@mcp.calls("mcp.list", "List the servers' tools, as they were last reviewed.")
def _show_servers(servers: list[dict[str, Any]]) -> None:
    rows = [
        (server["name"], tool["action"], tool["state"], tool["pin"][:12])
        for server in servers
        for tool in server["tools"] or [{"action": "", "state": "no tools", "pin": ""}]
    ]
    empty = "No MCP servers. Add one: waypost mcp add NAME -- COMMAND"
    print_table(["server", "action", "state", "pin"], rows, empty)


@mcp.calls("mcp.remove NAME", "Forget a server, and end its grants.")
def _show_removed(server: dict[str, Any]) -> None:
    say(f"Removed {server['name']}, its tools and their grants.")
