"""A blocking client. It needs only the standard library, which keeps the CLI fast."""

import json
import socket
from typing import Any

from ...providers.contract.errors import Refusal
from ..home import Home


def call(home: Home, method: str, /, **params: object) -> Any:
    """Returns the operation's result, or raises its `Refusal`."""
    home.require_node()
    request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    try:
        with socket.socket(socket.AF_UNIX) as connection, home.socket_address() as address:
            connection.connect(address)
            connection.sendall(json.dumps(request).encode() + b"\n")
            with connection.makefile("rb") as replies:
                line = replies.readline()
    except (FileNotFoundError, ConnectionRefusedError):
        start = "waypost run" if home.admin_group() is None else "sudo systemctl start waypost"
        raise Refusal(
            "no_daemon", f"no daemon is running in {home.path}; start it: {start}"
        ) from None
    except (BrokenPipeError, ConnectionResetError):
        line = b""
    if not line.endswith(b"\n"):
        raise Refusal(
            "no_answer",
            "the daemon stopped before it answered; see `waypost outbox` before retrying",
        )
    reply = json.loads(line)
    if error := reply.get("error"):
        raise Refusal(error["data"]["code"], error["message"])
    return reply["result"]
