"""The console's pages, mounted at /console/. They reach the node only through `door.call`."""

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import BaseRoute, Route

from .door import call


async def _home(request: Request) -> Response:
    hello = await call(request, "hello")
    return PlainTextResponse(f"{hello['caller']['name']} is paired with {hello['node']}.")


ROUTES: list[BaseRoute] = [Route("/", _home)]
