"""The operations as JSON-RPC over HTTP, and the record as server-sent events."""

import json
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import Any

import trio
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from ....providers.contract.errors import Refusal
from ..api import dispatch
from ..operations.events import follow
from ..rpc.messages import MAX_REQUEST_BYTES, Message, answer, error_object, too_large
from .door import principal_of, runtime_of
from .guards import refused

_BODY_S = 30.0


async def _call(request: Request) -> Response:
    principal = await principal_of(request)
    # A form cannot send this type, and another site's script would need a CORS grant to.
    if request.headers.get("content-type", "").split(";")[0].strip().lower() != "application/json":
        raise Refusal("not_json", "send the header Content-Type: application/json")
    reply = await answer(partial(dispatch, runtime_of(request), principal), await body_of(request))
    if reply is None:
        return Response(status_code=204)
    return Response(json.dumps(reply), media_type="application/json")


async def body_of(request: Request) -> bytes:
    body = bytearray()
    with trio.move_on_after(_BODY_S):
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_REQUEST_BYTES:
                break
        else:
            return bytes(body)
    if len(body) > MAX_REQUEST_BYTES:
        raise Refusal("too_large", str(too_large()))
    raise Refusal("too_slow", f"a request must arrive within {_BODY_S:.0f} s")


async def _events(request: Request) -> Response:
    query = request.query_params
    after, _, era = request.headers.get("last-event-id", "").partition("@")
    params = {
        "after": after or query.get("after"),
        "era": (era or None) if after else query.get("era"),
        "kinds": query.get("kinds", "").replace(",", " ").split(),
    }
    return _EventStream(request, await principal_of(request), params)


class _EventStream(Response):
    """Pushed from a task, since a generator must not yield inside trio's cancel scopes."""

    def __init__(self, request: Request, principal: str, params: Mapping[str, Any]) -> None:
        self._request = request
        self._follow: Callable[[Callable[[Message], Awaitable[None]]], Awaitable[None]] = partial(
            follow, runtime_of(request), principal, params
        )
        self._begun = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(cancel_on_hang_up, receive, nursery.cancel_scope)
            try:
                await self._follow(partial(self._deliver, send))
            except Refusal as refusal:
                if self._begun:
                    end = _frame("end", error_object(refusal))
                    await send({"type": "http.response.body", "body": end})
                else:
                    await refused(self._request, refusal)(scope, receive, send)
            nursery.cancel_scope.cancel()

    async def _deliver(self, send: Send, page: Message) -> None:
        if not self._begun:
            self._begun, headers = True, [(b"content-type", b"text/event-stream")]
            await send({"type": "http.response.start", "status": 200, "headers": headers})
        frames = [
            *(_frame("event", e) for e in page["events"]),
            _frame("head", {"seq": page["seq"], "era": page["era"]}),
        ]
        await send({"type": "http.response.body", "body": b"".join(frames), "more_body": True})


def _frame(name: str, data: Message) -> bytes:
    position = f"id: {data['seq']}@{data['era']}\n" if "seq" in data else ""
    return f"event: {name}\n{position}data: {json.dumps(data)}\n\n".encode()


async def cancel_on_hang_up(receive: Receive, scope: trio.CancelScope) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
    scope.cancel()


ROUTES = [Route("/rpc", _call, methods=["POST"]), Route("/rpc/events", _events)]
