"""Visits a stdio server: starts it, asks one thing and stops it. `bridge` does the talking."""

import hashlib
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import trio

from ..contract.errors import Failure, Refusal
from ..extras import require_extra

Definition = Mapping[str, Any]
"""A tool as its server lists it."""

MAX_TOOLS = 256
MAX_LISTING_BYTES = 1 << 20
START_WITHIN_S = 60.0
_STOP_WITHIN_S = 10.0
# For the bridge's own start on a slow host, and its end.
_SLACK_S = 30.0


@dataclass(frozen=True, slots=True)
class Server:
    command: Sequence[str]
    env: Mapping[str, str] = field(default_factory=dict)
    secrets: Mapping[str, str] = field(default_factory=dict)
    """By variable, the name of the stored secret that it is set to."""
    timeout_s: float = 30
    memory_mib: int = 512

    @property
    def visit_s(self) -> float:
        return START_WITHIN_S + self.timeout_s + _SLACK_S


class NoAnswer(Exception):
    """The call may have reached the server, so nobody knows what it did."""


class NotAsPinned(Exception):
    """The call was not made, since the server now lists these."""

    def __init__(self, listing: Sequence[Definition]) -> None:
        self.listing = listing


def pin(definition: Definition) -> str:
    return hashlib.sha256(json.dumps(definition, sort_keys=True).encode()).hexdigest()


async def list_tools(server: Server, credentials: Mapping[str, str]) -> list[Definition]:
    try:
        with trio.fail_after(server.visit_s):
            tools: list[Definition] = (await _visit(server, credentials, None))["tools"]
    except (NoAnswer, trio.TooSlowError):
        raise Refusal(Failure.MISSING_PROVIDER, "it did not list its tools") from None
    return tools


async def call_tool(
    server: Server, credentials: Mapping[str, str], tool: Definition, args: Mapping[str, Any]
) -> tuple[str, bool]:
    """The result and whether it is an error. The server must still list `tool` as it is."""
    call = {"name": tool["name"], "pin": pin(tool), "args": args}
    reply = await _visit(server, credentials, call)
    if "tools" in reply:
        raise NotAsPinned(reply["tools"])
    return reply["text"], reply["is_error"]


async def _visit(
    server: Server, credentials: Mapping[str, str], call: Mapping[str, Any] | None
) -> dict[str, Any]:
    require_extra("mcp", "mcp")
    with tempfile.TemporaryDirectory(prefix="waypost-mcp-", ignore_cleanup_errors=True) as scratch:
        env = {"PATH": os.environ.get("PATH", os.defpath), "LANG": "C.UTF-8"}
        env |= {"HOME": scratch, "TMPDIR": scratch}
        order = {
            "command": server.command,
            "env": {**env, **server.env, **credentials},
            "folder": scratch,
            "hidden": [*credentials.values()],
            "timeout_s": server.timeout_s,
            "memory_mib": server.memory_mib,
            "call": call,
        }
        bridge = await trio.lowlevel.open_process(
            [sys.executable, "-P", "-m", f"{__package__}.bridge"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        assert bridge.stdio
        try:
            await bridge.stdio.send_all(json.dumps(order).encode() + b"\n")
            output = b"".join([chunk async for chunk in bridge.stdio])
        finally:
            await _stop(bridge)
    if not output.endswith(b"\n"):
        raise NoAnswer
    reply: dict[str, Any] = json.loads(output)
    if "refusal" in reply:
        raise Refusal(*reply["refusal"])
    return reply


async def _stop(bridge: trio.Process) -> None:
    assert bridge.stdio
    with trio.move_on_after(_STOP_WITHIN_S, shield=True):
        await bridge.stdio.aclose()  # Its cue to stop the server.
        await bridge.wait()
    bridge.kill()
    with trio.move_on_after(_STOP_WITHIN_S, shield=True):
        await bridge.wait()
