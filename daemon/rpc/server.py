"""Serves the table of operations to the node's owner."""

import json
import logging
import os
import pwd
import socket
import struct
from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping
from contextlib import aclosing, suppress
from functools import partial
from typing import Any, NoReturn

import trio

from ...providers.contract.errors import Refusal
from ..home import Home

Dispatch = Callable[[str, Mapping[str, Any]], Awaitable[object]]

MAX_REQUEST_BYTES = 1 << 20
_HANG_UP_POLL_S = 0.2
_REFUSED = -32000
_STANDARD_ERRORS = {
    "parse_error": -32700,
    "invalid_request": -32600,
    "unknown_method": -32601,
    "invalid_params": -32602,
    "internal_error": -32603,
}

log = logging.getLogger(__name__)


async def serve(
    home: Home, dispatch: Dispatch, task_status: trio.TaskStatus[Any] = trio.TASK_STATUS_IGNORED
) -> NoReturn:
    """The caller holds the home's lock, so a socket found there is a dead daemon's."""
    home.socket.unlink(missing_ok=True)
    try:
        with trio.socket.socket(socket.AF_UNIX) as listener:
            with home.socket_address() as address:
                await listener.bind(address)
            admin_group = home.admin_group()
            home.socket.chmod(0o600 if admin_group is None else 0o660)
            listener.listen()
            await trio.serve_listeners(
                partial(_converse, dispatch, admin_group),
                [trio.SocketListener(listener)],
                task_status=task_status,
            )
    finally:
        home.socket.unlink(missing_ok=True)


def _is_owner(stream: trio.SocketStream, admin_group: int | None) -> bool:
    credentials = stream.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, struct.calcsize("iII"))
    _pid, uid, gid = struct.unpack("iII", credentials)
    if uid in (0, os.getuid()):
        return True
    try:
        return admin_group in os.getgrouplist(pwd.getpwuid(uid).pw_name, gid)
    except KeyError:
        return False


async def _converse(dispatch: Dispatch, admin_group: int | None, stream: trio.SocketStream) -> None:
    with suppress(trio.BrokenResourceError):
        try:
            if not _is_owner(stream, admin_group):
                raise Refusal("denied", "only this node's user and admin group may use its socket")
            async with aclosing(_lines(stream)) as lines:
                async for line in lines:
                    if line.strip() and (
                        reply := await _answer_unless_gone(dispatch, line, stream)
                    ):
                        await _send(stream, reply)
        except Refusal as refusal:
            await _send(stream, _error(None, refusal))


async def _lines(stream: trio.SocketStream) -> AsyncGenerator[bytes, None]:
    unfinished = b""
    async for chunk in stream:
        *lines, unfinished = (unfinished + chunk).split(b"\n")
        for line in lines:
            yield line
        if len(unfinished) > MAX_REQUEST_BYTES:
            raise Refusal("invalid_request", f"a request may have {MAX_REQUEST_BYTES} bytes")
    yield unfinished


async def _answer_unless_gone(
    dispatch: Dispatch, line: bytes, stream: trio.SocketStream
) -> dict[str, Any] | None:
    """Slow work, such as a model's, stops when its caller hangs up, as on Ctrl-C."""
    reply = None

    async def watch() -> None:
        with suppress(OSError):
            while True:
                await trio.sleep(_HANG_UP_POLL_S)
                await stream.socket.send(b"")  # It fails after a close, but not a half-close.
        nursery.cancel_scope.cancel()

    async with trio.open_nursery() as nursery:
        nursery.start_soon(watch)
        reply = await _answer(dispatch, line)
        nursery.cancel_scope.cancel()
    return reply


async def _answer(dispatch: Dispatch, line: bytes) -> dict[str, Any] | None:
    try:
        request = _parse(line)
    except Refusal as refusal:
        return _error(None, refusal)
    request_id = request.get("id")
    try:
        result = await dispatch(request["method"], request.get("params") or {})
        reply = {"jsonrpc": "2.0", "id": request_id, "result": result}
    except Refusal as refusal:
        reply = _error(request_id, refusal)
    except Exception:  # One operation's bug must not take the node's mail down with it.
        log.exception("%s failed", request["method"])
        reply = _error(request_id, Refusal("internal_error", "a bug; the daemon's log has more"))
    return reply if "id" in request else None


def _parse(line: bytes) -> dict[str, Any]:
    try:
        request = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise Refusal("parse_error", f"the line is not JSON: {error}") from None
    match request:
        case {"jsonrpc": "2.0", "method": str()} if isinstance(request.get("params") or {}, dict):
            return dict(request)
    raise Refusal(
        "invalid_request", 'send one object with "jsonrpc": "2.0", a "method" and named "params"'
    )


def _error(request_id: object, refusal: Refusal) -> dict[str, Any]:
    number = _STANDARD_ERRORS.get(refusal.code, _REFUSED)
    error = {"code": number, "message": str(refusal), "data": {"code": refusal.code}}
    return {"jsonrpc": "2.0", "id": request_id, "error": error}


async def _send(stream: trio.SocketStream, reply: Mapping[str, Any]) -> None:
    await stream.send_all(json.dumps(reply).encode() + b"\n")
