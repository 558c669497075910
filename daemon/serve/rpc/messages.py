"""JSON-RPC requests and replies, the same on the socket and over HTTP."""

import json
import logging
import math
import re
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from ....providers.contract.errors import Refusal

Message = dict[str, Any]
Dispatch = Callable[[str, Mapping[str, Any]], Awaitable[object]]

MAX_REQUEST_BYTES = 1 << 20
MAX_OWNER_REQUEST_BYTES = 48 << 20
"""On the socket, where a request may hold an archive."""
_REFUSED = -32000
_STANDARD_ERRORS = {
    "parse_error": -32700,
    "invalid_request": -32600,
    "unknown_method": -32601,
    "invalid_params": -32602,
    "internal_error": -32603,
}
_BYTE_ORDER_MARK = "\ufeff"
_MAX_NESTING = 64
_MAX_VALUES = 50_000
"""Parsed, an empty list takes thirty times its bytes."""
# Possessive groups need no memory. Before 3.11.5 they overrun only a string that is never closed.
_TOO_MANY_VALUES = re.compile(rb'(?:(?:[^",[{]++|"(?:[^"\\]++|\\.)*+")*+[,[{]){%d}' % _MAX_VALUES)

log = logging.getLogger(__name__)


async def answer(dispatch: Dispatch, text: bytes) -> Message | None:
    """None for a notification."""
    try:
        request = _parse(text)
    except Refusal as refusal:
        return error_reply(None, refusal)
    request_id = request.get("id")
    try:
        result = await dispatch(request["method"], request.get("params") or {})
        reply = {"jsonrpc": "2.0", "id": request_id, "result": result}
    except Refusal as refusal:
        reply = error_reply(request_id, refusal)
    except Exception:  # One operation's bug must not take the node's mail down with it.
        log.exception("%s failed", request["method"])
        bug = Refusal("internal_error", "a bug; the daemon's log has more")
        reply = error_reply(request_id, bug)
    return reply if "id" in request else None


def error_reply(request_id: object, refusal: Refusal) -> Message:
    return {"jsonrpc": "2.0", "id": request_id, "error": error_object(refusal)}


def error_object(refusal: Refusal) -> Message:
    return {
        "code": _STANDARD_ERRORS.get(refusal.code, _REFUSED),
        "message": str(refusal),
        "data": {"code": refusal.code, "failure": refusal.failure},
    }


def too_large(limit: int = MAX_REQUEST_BYTES) -> Refusal:
    return Refusal("invalid_request", f"a request may have {limit} bytes")


def parse_json(text: bytes) -> Any:
    if len(text) >= _MAX_VALUES and _TOO_MANY_VALUES.match(text):
        raise Refusal("invalid_request", f"a request may hold {_MAX_VALUES:,} values; split it")
    try:
        request = _DECODER.decode(text.decode().removeprefix(_BYTE_ORDER_MARK))
    except RecursionError:
        raise _too_deep() from None
    except ValueError as error:
        raise Refusal("parse_error", f"the request is not JSON: {error}") from None
    if text.count(b"[") + text.count(b"{") >= _MAX_NESTING:
        _require_shallow(request)
    return request


def _finite(number: str) -> float:
    """Python would take NaN and 1e999, which no reply or record could then hold as JSON."""
    if not math.isfinite(value := float(number)):
        raise ValueError(f"{number[:20]} is not finite")
    return value


_DECODER = json.JSONDecoder(parse_float=_finite, parse_constant=_finite)


def _parse(text: bytes) -> Message:
    match request := parse_json(text):
        case {"jsonrpc": "2.0", "method": str()} if isinstance(request.get("params") or {}, dict):
            return dict(request)
    raise Refusal(
        "invalid_request", 'send one object with "jsonrpc": "2.0", a "method" and named "params"'
    )


def _require_shallow(request: object) -> None:
    """Deeper values would overflow the stack inside a turn, and so undo others' work in it."""
    level = [request]
    for _ in range(_MAX_NESTING):
        containers = (each for each in level if isinstance(each, dict | list))
        level = [
            v for each in containers for v in (each.values() if isinstance(each, dict) else each)
        ]
        if not level:
            return
    raise _too_deep()


def _too_deep() -> Refusal:
    return Refusal("invalid_request", f"a request may be nested {_MAX_NESTING} deep")
