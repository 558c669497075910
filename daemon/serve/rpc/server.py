"""Serves the table of operations on the socket: to the owner, and to anyone with a token."""

import json
import os
import pwd
import socket
import struct
from collections.abc import AsyncGenerator, Callable, Mapping
from contextlib import aclosing, suppress
from functools import partial
from typing import Any, NoReturn

import trio

from ....providers.contract.errors import Refusal
from ...kernel.authority import OWNER
from ...kernel.home import Home
from ..api import Runtime, dispatch
from ..api.callers import authenticate
from ..operations.events import follow
from .messages import (
    MAX_OWNER_REQUEST_BYTES,
    MAX_REQUEST_BYTES,
    Message,
    answer,
    error_object,
    error_reply,
    too_large,
)

_HANG_UP_POLL_S = 0.2


async def serve(
    home: Home, runtime: Runtime, task_status: trio.TaskStatus[Any] = trio.TASK_STATUS_IGNORED
) -> None:
    """The caller holds the home's lock, so a socket found there is a dead daemon's."""
    try:
        with trio.socket.socket(socket.AF_UNIX) as listener:
            await _bind(listener, home)
            admin_group = home.admin_group()
            home.socket.chmod(0o600 if admin_group is None else 0o660)
            listener.listen()
            hang_ups = _HangUps()
            converse = partial(_converse, runtime, admin_group, hang_ups)
            async with trio.open_nursery() as nursery:
                listeners = [trio.SocketListener(listener)]
                task_status.started(await nursery.start(trio.serve_listeners, converse, listeners))
                await hang_ups.run()
    finally:
        with suppress(OSError):  # The disk may have turned read-only.
            home.socket.unlink()


async def _bind(listener: trio.socket.SocketType, home: Home) -> None:
    try:
        home.socket.unlink(missing_ok=True)
        with home.socket_address() as address:
            await listener.bind(address)
    except OSError as error:
        raise Refusal(
            "storage_failed", f"{home.socket} cannot be made ({error.strerror}); check the disk"
        ) from None


def _is_owner(stream: trio.SocketStream, admin_group: int | None) -> bool:
    credentials = stream.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, struct.calcsize("iII"))
    _pid, uid, gid = struct.unpack("iII", credentials)
    if uid in (0, os.getuid()):
        return True
    try:
        return admin_group in os.getgrouplist(pwd.getpwuid(uid).pw_name, gid)
    except KeyError:
        return False


class _HangUps:
    """Stops slow work, such as a model's, when its caller hangs up, as on Ctrl-C."""

    def __init__(self) -> None:
        self._calls: dict[trio.SocketStream, trio.CancelScope] = {}
        self._called = trio.Event()

    def watch(self, stream: trio.SocketStream) -> trio.CancelScope:
        """The scope for one call. Afterwards, `forget` it."""
        self._calls[stream] = scope = trio.CancelScope()
        self._called.set()
        return scope

    def forget(self, stream: trio.SocketStream) -> None:
        del self._calls[stream]

    async def run(self) -> NoReturn:
        while True:
            if not self._calls:
                self._called = trio.Event()
                await self._called.wait()
            earlier = dict(self._calls)
            await trio.sleep(_HANG_UP_POLL_S)
            for stream, scope in earlier.items():
                try:
                    if self._calls.get(stream) is scope:
                        await stream.socket.send(b"")  # Fails after a close, not a half-close.
                except OSError:
                    scope.cancel()


async def _converse(
    runtime: Runtime, admin_group: int | None, hang_ups: _HangUps, stream: trio.SocketStream
) -> None:
    principal = OWNER.principal if _is_owner(stream, admin_group) else None
    with suppress(trio.BrokenResourceError):
        await _Connection(runtime, stream, principal, hang_ups).run()


class _Connection:
    """Answers calls in order, until one subscribes. From then on it carries only events."""

    def __init__(
        self, runtime: Runtime, stream: trio.SocketStream, principal: str | None, hang_ups: _HangUps
    ) -> None:
        self._hang_ups = hang_ups
        self._runtime = runtime
        self._stream = stream
        self._principal = principal
        self._subscription: Mapping[str, Any] | None = None

    async def run(self) -> None:
        try:
            async with aclosing(_lines(self._stream, self._most_bytes)) as lines:
                async for line in lines:
                    if line.strip() and (reply := await self._answer_unless_gone(line)):
                        await self._send(reply)
                    if self._subscription is not None:
                        await self._stream_events(self._subscription)
                        return
        except Refusal as refusal:
            await self._send(error_reply(None, refusal))

    def _most_bytes(self) -> int:
        return MAX_OWNER_REQUEST_BYTES if self._principal == OWNER.principal else MAX_REQUEST_BYTES

    async def _dispatch(self, method: str, params: Mapping[str, Any]) -> object:
        if method == "hello" and "token" in params:
            params, self._principal = dict(params), None  # A wrong token is not the owner either.
            secret = str(params.pop("token"))
            self._principal = await self._runtime.turns.call(partial(authenticate, secret=secret))
        if self._principal is None:
            raise Refusal("unauthenticated", "you are not this node's owner; `hello` takes a token")
        if method != "events.subscribe":
            return await dispatch(self._runtime, self._principal, method, params)
        probe = await dispatch(self._runtime, self._principal, "events.read", params)
        present = {"after": probe["seq"], "era": probe["era"]}
        self._subscription = {**params, **(present if params.get("after") is None else {})}
        return {"seq": self._subscription["after"]}

    async def _stream_events(self, params: Mapping[str, Any]) -> None:
        async def deliver(page: Message) -> None:
            await self._stream.send_all(b"".join(_notice("event", e) for e in page["events"]))
            await self._stream.send_all(_notice("head", {"seq": page["seq"], "era": page["era"]}))

        assert self._principal
        try:
            await follow(self._runtime, self._principal, params, deliver)
        except Refusal as refusal:
            await self._stream.send_all(_notice("end", error_object(refusal)))

    async def _answer_unless_gone(self, line: bytes) -> Message | None:
        reply = None
        with self._hang_ups.watch(self._stream):
            reply = await answer(self._dispatch, line)
        self._hang_ups.forget(self._stream)
        return reply

    async def _send(self, reply: Message) -> None:
        await self._stream.send_all(json.dumps(reply).encode() + b"\n")


def _notice(method: str, params: Message) -> bytes:
    return json.dumps({"jsonrpc": "2.0", "method": method, "params": params}).encode() + b"\n"


async def _lines(stream: trio.SocketStream, most: Callable[[], int]) -> AsyncGenerator[bytes, None]:
    unfinished = bytearray()
    async for chunk in stream:
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            line, unfinished = bytes(unfinished + end), bytearray()
            yield line
        unfinished += rest
        if len(unfinished) > most():
            raise too_large(most())
    yield bytes(unfinished)
