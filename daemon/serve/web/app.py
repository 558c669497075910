"""The routes, behind the guards."""

from collections.abc import Sequence

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.types import ASGIApp

from ....providers.contract.errors import Refusal
from ..api import Runtime
from . import aap, console, door, rpc
from .guards import Guards, refused


def make_app(runtime: Runtime, names: Sequence[str]) -> ASGIApp:
    app = Starlette(
        routes=[
            Route("/", _to_console),
            *rpc.ROUTES,
            *aap.ROUTES,
            *door.ROUTES,
            Mount(door.CONSOLE, routes=console.ROUTES),
        ],
        exception_handlers=dict.fromkeys([Refusal, HTTPException, ClientDisconnect], _on_error),
    )
    app.state.runtime, app.state.guesses = runtime, door.Guesses()
    return Guards(app, names)


async def _on_error(request: Request, error: Exception) -> Response:
    if isinstance(error, Refusal):
        return refused(request, error)
    if isinstance(error, HTTPException):
        code = "wrong_method" if error.status_code == 405 else "unknown_path"
        return refused(request, Refusal(code, f"{request.method} is not served at this path"))
    return Response(status_code=400)  # The client has hung up, and will not read it.


async def _to_console(request: Request) -> Response:
    return RedirectResponse(door.CONSOLE)
