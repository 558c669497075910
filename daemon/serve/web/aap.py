"""The Agent Application Protocol: each endpoint is one operation, as whoever holds the token."""

import json
from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from typing import Any

import trio
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from ....providers.contract.errors import Refusal
from ...agent.operations.sessions import Progress, follow_turn
from ...agent.sessions.wire import Stop
from ..api import dispatch
from ..api.table import Json
from ..rpc.messages import parse_json
from .door import principal_of, runtime_of
from .rpc import body_of, cancel_on_hang_up

_MODES = ("delta", "message", "none")
_PING_S = 10.0

Follow = Callable[[Callable[[Progress], Awaitable[None]]], Awaitable[Stop]]


async def _client(request: Request) -> str:
    """Cookies are not accepted here, so a web page cannot make a browser call these routes."""
    if request.headers.get("authorization", "").partition(" ")[0].lower() != "bearer":
        raise Refusal(
            "unauthenticated", "send Authorization: Bearer TOKEN; `waypost token new` makes one"
        )
    return await principal_of(request)


async def _object(request: Request) -> Json:
    body = parse_json(await body_of(request))
    if not isinstance(body, dict):
        raise Refusal("invalid_request", "the body should be one JSON object")
    return body


def _route(method: str, path: str, operation: str, status: int = 200, query: str = "") -> Route:
    async def endpoint(request: Request) -> Response:
        client = await _client(request)
        params = await _object(request) if method == "POST" else {}
        if value := request.query_params.get(query):
            params[query] = value
        result = await dispatch(
            runtime_of(request), client, operation, params | request.path_params
        )
        return Response(status_code=status) if result is None else JSONResponse(result, status)

    return Route(path, endpoint, methods=[method])


async def _turn(request: Request) -> Response:
    runtime, client, params = runtime_of(request), await _client(request), await _object(request)
    if (mode := params.pop("stream", "none")) not in _MODES:
        raise Refusal("invalid_params", f"stream: should be one of {', '.join(_MODES)}")
    begun = await dispatch(runtime, client, "session.turn", params | request.path_params)
    follow = partial(follow_turn, runtime, client, request.path_params["id"], begun["after"])
    if mode != "none":
        return _TurnStream(follow, in_pieces=mode == "delta")
    messages: list[Json] = []

    async def collect(progress: Progress) -> None:
        messages.extend(progress.messages)

    return JSONResponse({"stopReason": await follow(collect), "messages": messages})


class _TurnStream(Response):
    """If the client hangs up, this stream ends but the session's turn goes on."""

    def __init__(self, follow: Follow, in_pieces: bool) -> None:
        self._follow = follow
        self._in_pieces = in_pieces
        self._sent = ""
        """What has been sent so far of the message that is being written."""
        self._ping_at = 0.0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def deliver(progress: Progress) -> None:
            frames = b"".join(self._frames(progress))
            if frames or trio.current_time() >= self._ping_at:
                await write(frames or b": ping\n\n")

        async def write(body: bytes, more: bool = True) -> None:
            self._ping_at = trio.current_time() + _PING_S
            await send({"type": "http.response.body", "body": body, "more_body": more})

        headers = [(b"content-type", b"text/event-stream")]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        async with trio.open_nursery() as nursery:
            nursery.start_soon(cancel_on_hang_up, receive, nursery.cancel_scope)
            await write(_frame("turn_start"))
            try:
                stop = await self._follow(deliver)
            except Refusal:  # The session or the token is gone.
                stop = Stop.ERROR
            await write(_frame("turn_stop", stopReason=stop), more=False)
            nursery.cancel_scope.cancel()

    def _frames(self, progress: Progress) -> Iterator[bytes]:
        for message in progress.messages:
            content = message["content"]
            if message["role"] == "tool":
                yield _frame("tool_result", toolCallId=message["toolCallId"], content=content)
            elif not isinstance(content, str):
                for call in content:
                    yield _frame("tool_call", **{k: v for k, v in call.items() if k != "type"})
            elif self._in_pieces:
                yield from self._rest_of(content)
            else:
                yield _frame("text", text=content)
            self._sent = ""
        if self._in_pieces and progress.draft:
            yield from self._rest_of(progress.draft)

    def _rest_of(self, text: str) -> Iterator[bytes]:
        """If the model broke off, the text is the reason, and does not begin with what was sent."""
        rest = text[len(self._sent) :] if text.startswith(self._sent) else f"\n\n{text}"
        self._sent = text
        if rest:
            yield _frame("text_delta", delta=rest)


def _frame(name: str, /, **data: Any) -> bytes:
    return f"event: {name}\ndata: {json.dumps(data)}\n\n".encode()


ROUTES = [
    _route("GET", "/meta", "session.agents"),
    _route("GET", "/sessions", "session.list", query="after"),
    _route("POST", "/sessions", "session.open", 201),
    _route("GET", "/sessions/{id}", "session.show"),
    _route("DELETE", "/sessions/{id}", "session.delete", 204),
    _route("GET", "/sessions/{id}/history", "session.history", query="type"),
    Route("/sessions/{id}/turns", _turn, methods=["POST"]),
]
