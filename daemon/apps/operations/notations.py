"""A micro-app in another notation."""

from ....microapps import load
from ....microapps.notations import Notation
from ....microapps.notations.writing import write
from ...core import Core
from ...serve.api.table import Json, operation
from ..service import Apps


@operation("app.convert", offline=True)
def convert(core: Core, name: str, to: Notation, source: str | None = None) -> Json:
    """A named app, or a `source` in any notation, as `yaml`, `blocks` or `english`."""
    # What a source names need not be installed here: only `app.review` asks for that.
    manifest = (core[Apps].find(name) if source is None else load(source, name)).manifest
    return {"name": manifest.name, "hash": manifest.hash, "to": to, "source": write(manifest, to)}
