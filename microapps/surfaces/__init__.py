"""One view tree, drawn for each surface."""

from ...providers.contract.errors import Refusal
from ..view import View
from ..wording import unknown
from .text import as_json, plain

SURFACES = {"terminal": plain, "json": as_json}


def render(view: View, surface: str) -> str:
    if (draw := SURFACES.get(surface.strip().lower())) is None:
        raise Refusal("unknown_surface", unknown("surface", surface, SURFACES))
    return draw(view)
