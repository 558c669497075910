"""Small declarative apps: plain values in, plain values out. The daemon does all the I/O."""

from .authority import ActionUse, Authority, QueryUse, authority
from .document import MAX_MANIFEST_BYTES
from .forms import bind_inputs, press
from .manifest import Manifest
from .parse import parse_manifest
from .render import SURFACES, render
from .view import View, build_view, preview

__all__ = [
    "MAX_MANIFEST_BYTES",
    "SURFACES",
    "ActionUse",
    "Authority",
    "Manifest",
    "QueryUse",
    "View",
    "authority",
    "bind_inputs",
    "build_view",
    "parse_manifest",
    "press",
    "preview",
    "render",
]
