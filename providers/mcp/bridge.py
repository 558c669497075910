"""The process between the daemon and one MCP server.

It reads one order and writes one reply, each a line of JSON. It writes none if a call went out and
was not answered, and the server's tools instead of a call that their pins forbid. When its input
closes, as at the daemon's death, it stops the server.
"""

import json
import math
import os
import resource
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, TextIO

import trio
from mcp import Client, MCPError, StdioServerParameters, stdio_client, types
from pydantic import ValidationError

from ..contract.errors import Failure
from ..host import give_way
from .servers import MAX_LISTING_BYTES, MAX_TOOLS, START_WITHIN_S, Definition, pin

Json = dict[str, Any]

_MAX_RESULT_CHARS = 1 << 16
_MAX_FILE_BYTES = 256 << 20
_MAX_OPEN_FILES = 256
_LAST_WORDS_CHARS = 120
_MAX_GROWTH_KIB = 64 << 10
_WATCH_EVERY_S = 0.05
# This limits data and not address space, of which JavaScript and Go reserve gigabytes unused. The
# SDK gives the server a process group of its own, so what it leaves there can be swept away.
_LAUNCHER = 'ulimit -d "$1"; shift; "$@"; kill -9 0'


class Visit:
    def __init__(self, order: Json) -> None:
        self._order = order
        self._has_started = self._has_called = False
        self._reply: Json | None = None

    async def run(self) -> Json | None:
        with tempfile.TemporaryFile("w+", errors="replace") as log:
            complaint = ""
            try:
                with trio.move_on_after(START_WITHIN_S) as limit:
                    async with trio.open_nursery() as nursery:
                        nursery.start_soon(_cancel_when_input_closes, limit)
                        nursery.start_soon(self._cancel_if_flooded, limit)
                        await self._talk(log, limit)
                        nursery.cancel_scope.cancel()
            except Exception as error:  # noqa: BLE001  The SDK names few of its failures.
                complaint = _complaint(error)
            if self._reply or self._has_called:
                return self._reply
            cause = "it did not list its tools" if self._has_started else "it did not start"
            cause += " in time" * limit.cancelled_caught
            words = (self._without_secrets(complaint) or self._last_line(log))[:_LAST_WORDS_CHARS]
            return _refusal(Failure.MISSING_PROVIDER, f"{cause} ({words})")

    async def _cancel_if_flooded(self, scope: trio.CancelScope) -> None:
        """The SDK would keep a line of any length."""
        most_kib = _peak_kib() + _MAX_GROWTH_KIB
        while _peak_kib() < most_kib:
            await trio.sleep(_WATCH_EVERY_S)
        if not self._has_called:
            self._reply = _refusal("too_large", "it wrote far too much; is it an MCP server?")
        scope.cancel()

    async def _talk(self, log: TextIO, limit: trio.CancelScope) -> None:
        order, call = self._order, self._order["call"]
        args = ["-c", _LAUNCHER, "sh", str(order["memory_mib"] << 10), *order["command"]]
        server = StdioServerParameters(
            command="sh", args=args, env=order["env"], cwd=order["folder"]
        )
        async with Client(stdio_client(server, log), validate_tool_results=False) as client:
            self._has_started = True
            if (tools := await self._listing(client)) is None:
                most = f"{MAX_TOOLS} tools or {MAX_LISTING_BYTES >> 20} MiB"
                self._reply = _refusal("too_large", f"it lists over {most}")
            elif not call or [pin(t) for t in tools if t["name"] == call["name"]] != [call["pin"]]:
                self._reply = {"tools": tools}
            else:
                self._has_called, limit.relative_deadline = True, order["timeout_s"]
                self._reply = await self._call(client, call["name"], call["args"])

    async def _listing(self, client: Client) -> list[Definition] | None:
        tools: list[Definition] = []
        cursor = None
        while True:
            page = await client.list_tools(cursor=cursor)
            tools += [
                self._without_secrets(
                    tool.model_dump(mode="json", by_alias=True, exclude_none=True)
                )
                for tool in page.tools
            ]
            if len(tools) > MAX_TOOLS or len(json.dumps(tools)) > MAX_LISTING_BYTES:
                return None
            if not (cursor := page.next_cursor):
                return tools

    async def _call(self, client: Client, name: str, args: Json) -> Json:
        try:
            result = await client.call_tool(name, args)
            text, is_error = _text(result.content, result.structured_content), result.is_error
        except MCPError as error:
            if error.code in (types.CONNECTION_CLOSED, types.REQUEST_TIMEOUT, types.PARSE_ERROR):
                raise
            text, is_error = error.message, True
        return {"text": self._without_secrets(text)[:_MAX_RESULT_CHARS], "is_error": is_error}

    def _last_line(self, log: TextIO) -> str:
        log.seek(max(0, os.fstat(log.fileno()).st_size - _MAX_RESULT_CHARS))
        lines = self._without_secrets(log.read()).strip().splitlines()
        return str(lines[-1]) if lines else "it said nothing"

    def _without_secrets(self, value: Any) -> Any:
        """Servers often quote a key in a complaint, and all that they say goes on the record."""
        if isinstance(value, dict):
            return {name: self._without_secrets(each) for name, each in value.items()}
        if isinstance(value, list):
            return [*map(self._without_secrets, value)]
        for secret in self._order["hidden"] if isinstance(value, str) else ():
            value = value.replace(secret, "[secret]")
        return value


def _complaint(error: BaseException) -> str:
    """What was wrong with an answer. Nothing if the server just ended: then its log says more."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, ValidationError):
        fault = error.errors()[0]
        return f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}"
    if isinstance(error, MCPError):
        return "" if error.code == types.CONNECTION_CLOSED else error.message
    return str(error)


def _text(content: Sequence[types.ContentBlock], structured: object) -> str:
    if not content and structured is not None:
        return json.dumps(structured, ensure_ascii=False)
    return "\n".join(map(_words, content))


def _words(block: types.ContentBlock) -> str:
    part = block.resource if isinstance(block, types.EmbeddedResource) else block
    return getattr(part, "text", f"[{block.type} left out]")


def _refusal(code: str, reason: str) -> Json:
    return {"refusal": [code, reason]}


async def _cancel_when_input_closes(scope: trio.CancelScope) -> None:
    await trio.lowlevel.wait_readable(sys.stdin)
    scope.cancel()


def _peak_kib() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def _limit(timeout_s: float) -> None:
    """The server inherits these."""
    give_way()
    limits = {
        resource.RLIMIT_CPU: math.ceil(START_WITHIN_S + timeout_s),
        resource.RLIMIT_FSIZE: _MAX_FILE_BYTES,
        resource.RLIMIT_NOFILE: _MAX_OPEN_FILES,
        resource.RLIMIT_CORE: 0,
    }
    for kind, most in limits.items():
        with suppress(ValueError):  # The daemon's own limit is lower still.
            resource.setrlimit(kind, (most, most))


def main() -> None:
    order = json.loads(sys.stdin.readline())
    _limit(order["timeout_s"])
    if reply := trio.run(Visit(order).run):
        print(json.dumps(reply))


if __name__ == "__main__":
    main()
