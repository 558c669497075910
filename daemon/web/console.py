"""The console's files. They hold nothing of the node's: the page calls /rpc as any client does."""

from pathlib import Path

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from ...microapps.surfaces.html import STYLESHEET


async def _app_styles(request: Request) -> Response:
    return Response(STYLESHEET, media_type="text/css")


ROUTES: list[BaseRoute] = [
    Route("/app.css", _app_styles),
    Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True)),
]
