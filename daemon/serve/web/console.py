"""The console's files. They hold nothing of the node's: the page calls /rpc as any client does."""

from pathlib import Path

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from ....microapps.surfaces.html import STYLESHEET

_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_FOLDER = Path(__file__).with_name("static")
_FILES = {str(path.relative_to(_FOLDER)): path for path in _FOLDER.rglob("*.*")}


async def _app_styles(request: Request) -> Response:
    return Response(STYLESHEET, media_type="text/css")


async def _file(request: Request) -> Response:
    """Starlette's `StaticFiles` would cost threads and 1.5 MiB, for a few small files."""
    if not (path := _FILES.get(request.path_params["name"] or "index.html")):
        raise HTTPException(404)
    return Response(path.read_bytes(), media_type=_TYPES[path.suffix])


ROUTES = [Route("/app.css", _app_styles), Route("/{name:path}", _file)]
