"""What every request passes first, and the headers that every response carries."""

import socket
from collections.abc import Sequence
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ....providers.contract.errors import Refusal
from ..rpc.messages import error_reply

CONTENT_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
    "connect-src 'self'; manifest-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'"
)
_HEADERS = {
    "content-security-policy": CONTENT_POLICY,
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "cache-control": "no-store",
}
_STATUSES = {
    "unauthenticated": 401,
    "cross_site": 403,
    "denied_capability": 403,
    "foreign_host": 403,
    "in_review": 403,
    "unknown_path": 404,
    "unknown_session": 404,
    "wrong_method": 405,
    "too_slow": 408,
    "conflict": 409,
    "too_large": 413,
    "not_json": 415,
    "quota": 429,
    "too_many": 429,
    "internal_error": 500,
    "energy_paused": 503,
    "no_model": 503,
    "storage_failed": 503,
}


class Guards:
    def __init__(self, app: ASGIApp, names: Sequence[str]) -> None:
        self._app = app
        own = socket.gethostname()
        self._names = {name.lower() for name in (*names, "localhost", own, f"{own}.local")}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        app = self._app
        if scope["type"] == "http":
            request = Request(scope)
            try:
                self._require_own_host(request)
                _require_same_origin(request)
            except Refusal as refusal:
                app = refused(request, refusal)
        await app(scope, receive, send_with_headers)

    def _require_own_host(self, request: Request) -> None:
        """Another site could point its own name at this address, and so be the same origin."""
        try:
            host = urlsplit(f"//{request.headers.get('host', '')}").hostname or ""
        except ValueError:
            host = ""
        if host.rstrip(".") not in {*self._names, request.scope["server"][0]}:
            raise Refusal(
                "foreign_host", "this node is not known by that name; see `names` in config.toml"
            )


def _require_same_origin(request: Request) -> None:
    """Another site may link to a page, and nothing more. Another port is another site."""
    headers = request.headers
    own = f"{request.scope['scheme']}://{headers['host']}"
    # Browsers send no Sec-Fetch headers over plain HTTP, but they do send Origin with a POST.
    is_link = request.method == "GET" and headers.get("sec-fetch-dest") == "document"
    is_foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site") and not is_link
    if is_foreign or headers.get("origin", own).lower() != own.lower():
        raise Refusal("cross_site", "another site's page may not call this node")


def refused(request: Request, refusal: Refusal) -> Response:
    """In words for a person who followed a link, and as its protocol's error for a program."""
    status = _STATUSES.get(refusal.code, 400)
    headers = {"www-authenticate": "Bearer"} if status == 401 else {}
    if "text/html" in request.headers.get("accept", ""):
        return PlainTextResponse(str(refusal), status, headers)
    if request.scope["path"].startswith(("/rpc", "/console")):
        return JSONResponse(error_reply(None, refusal), status, headers)
    words = str(refusal).encode(errors="replace").decode()  # It may quote the request.
    return JSONResponse({"error": words}, status, headers)
