"""One view tree, drawn for each surface. Each makes people's text safe in the way that it needs."""

import base64
from collections.abc import Callable

from ...providers.contract.errors import Refusal
from ..view import View
from ..wording import unknown
from . import radio, text


def _terminal(view: View) -> str:
    from .terminal import terminal

    return terminal(view)


def _html(view: View) -> str:
    from .html import page

    return page(view)


def _eink(view: View) -> str:
    from .eink import png

    return base64.b64encode(png(view)).decode()


SURFACES: dict[str, Callable[[View], str]] = {
    "terminal": _terminal,
    "html": _html,
    "radio": lambda view: radio.pages(view)[0],
    "eink": _eink,
    "notification": lambda view: text.notification(view).args["text"],
    "json": text.as_json,
}


def render(view: View, surface: str) -> str:
    """For `radio` the first page, and for `eink` a PNG in base64."""
    if (draw := SURFACES.get(surface.strip().lower().replace("-", ""))) is None:
        raise Refusal("unknown_surface", unknown("surface", surface, SURFACES))
    return draw(view)
