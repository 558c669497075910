"""A blocking client. It needs only the standard library, which keeps the CLI fast."""

import json
import socket
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO

from ....providers.contract.errors import Refusal
from ...kernel.home import Home


def call(home: Home, method: str, /, **params: object) -> Any:
    """Returns the operation's result, or raises its `Refusal`."""
    with connect(home) as connection:
        return connection.call(method, params)


class Connection:
    def __init__(self, plug: socket.socket, replies: BinaryIO) -> None:
        self._plug = plug
        self._replies = replies

    def call(self, method: str, params: Mapping[str, object]) -> Any:
        with suppress(ConnectionError):  # Its reason for hanging up may still be there to read.
            self._plug.sendall(encode_request(method, params) + b"\n")
        return result_of(self._receive())

    def subscribe(self, params: Mapping[str, object]) -> Iterator[tuple[str, Any]]:
        """Each notice, as `event`, `head` or `end`, with its content."""
        self.call("events.subscribe", params)
        while True:
            notice = self._receive()
            yield notice["method"], notice["params"]

    def _receive(self) -> Any:
        with suppress(ConnectionError):
            if (line := self._replies.readline()).endswith(b"\n"):
                return json.loads(line)
        raise Refusal(
            "no_answer",
            "the daemon stopped before it answered; see `waypost outbox` before retrying",
        )


@contextmanager
def connect(home: Home, token: str | None = None) -> Iterator[Connection]:
    home.require_node()
    with socket.socket(socket.AF_UNIX) as plug:
        try:
            with home.socket_address() as address:
                plug.connect(address)
        except (FileNotFoundError, ConnectionRefusedError):
            raise _why_silent(home) from None
        with plug.makefile("rb") as replies:
            connection = Connection(plug, replies)
            if token is not None:
                connection.call("hello", {"token": token})
            yield connection


def _why_silent(home: Home) -> Refusal:
    if home.is_locked() and home.is_read_only():
        return Refusal(
            "storage_failed",
            f"the disk of {home.path} is read-only, so its daemon takes only calls for help, and "
            "no command; repair the disk, or stop the daemon to read what it holds",
        )
    if home.is_locked():
        return Refusal("starting", f"the node in {home.path} is starting or busy; try again soon")
    start = "waypost run" if home.admin_group() is None else "sudo systemctl start waypost"
    return Refusal("no_daemon", f"no daemon is running in {home.path}; start it: {start}")


def encode_request(method: str, params: Mapping[str, object]) -> bytes:
    return json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode()


def result_of(reply: Mapping[str, Any]) -> Any:
    if error := reply.get("error"):
        raise refusal_from(error)
    return reply["result"]


def refusal_from(error: Mapping[str, Any]) -> Refusal:
    return Refusal(error["data"]["code"], error["message"])
