"""Getting in: a token, or the cookie that a one-time link leaves in a browser."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

import trio
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from ....providers.contract.errors import Refusal
from ...core import Core
from ..api import Runtime
from ..api.callers import authenticate
from ..operations.tokens import PAIRING_PATH

T = TypeVar("T")

CONSOLE = "/console/"
MAX_GUESSES = 10
_GUESS_WINDOW_S = 60.0
_MAX_GUESSERS = 4096
_COOKIE_S = 400 * 86400  # The longest that browsers allow.


class Guesses:
    """Wrong secrets by address. One that is repeated, as by a revoked phone, counts once."""

    def __init__(self) -> None:
        self._wrong: dict[str, set[int]] = {}
        self._reset_at = 0.0

    def require_few(self, address: str) -> None:
        if len(self._of(address)) >= MAX_GUESSES:
            raise Refusal("too_many", "too many wrong tokens came from here; wait a minute")

    def note(self, address: str, secret: str) -> None:
        wrong = self._of(address)
        if not self._wrong:
            self._reset_at = trio.current_time() + _GUESS_WINDOW_S
        if wrong or len(self._wrong) < _MAX_GUESSERS:
            self._wrong.setdefault(address, wrong).add(hash(secret))

    def _of(self, address: str) -> set[int]:
        if self._wrong and trio.current_time() >= self._reset_at:
            self._wrong.clear()
        return self._wrong.get(address, set())


def runtime_of(request: Request) -> Runtime:
    runtime: Runtime = request.app.state.runtime
    return runtime


async def principal_of(request: Request) -> str:
    """Raises `Refusal`, which the app turns into a 401 or 429."""
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    secret = token.strip() if scheme.lower() == "bearer" else request.cookies.get(_cookie(request))
    if not secret:
        raise Refusal(
            "unauthenticated", "pair this browser with `waypost console`, or send a Bearer token"
        )
    return await _try(request, secret, partial(authenticate, secret=secret))


async def _pair(request: Request) -> Response:
    if request.method == "HEAD" or "prefetch" in request.headers.get("sec-purpose", ""):
        return Response(status_code=503)  # A browser's prefetch must not use the link up.
    code = request.path_params["code"]
    _device, secret = await _try(request, code, lambda core: core.clients.pair(code))
    response = RedirectResponse(CONSOLE, 303)
    is_tls = request.scope["scheme"] == "https"
    # Lax, since Strict would withhold it from the very redirect when the link came from a page.
    response.set_cookie(_cookie(request), secret, _COOKIE_S, secure=is_tls, httponly=True)
    return response


async def _try(request: Request, secret: str, check: Callable[[Core], T]) -> T:
    guesses: Guesses = request.app.state.guesses
    address = request.client.host if request.client else ""
    guesses.require_few(address)
    try:
        return await runtime_of(request).turns.call(check)
    except Refusal as refusal:
        if refusal.code == "unauthenticated":
            guesses.note(address, secret)
        raise


def _cookie(request: Request) -> str:
    """Cookies ignore ports, and one host may run several nodes."""
    return f"waypost-{request.scope['server'][1]}"


ROUTES = [Route(PAIRING_PATH + "{code}", _pair)]
