"""A micro-app in another notation."""

from ....microapps import load
from ....microapps.notations import Notation
from ....microapps.notations.writing import write
from ...core import Core
from ...kernel.slices import Slices, outside
from ...serve.api.table import Json, operation
from ..service import Apps


@operation("app.convert", offline=True)
def convert(core: Core, name: str, to: Notation, source: str | None = None) -> Slices[Json]:
    """A named app, or a `source` in any notation, as `yaml`, `blocks` or `english`."""
    # What a source names need not be installed here: only `app.review` asks for that.
    app = core[Apps].find(name).code if source is None else (yield from outside(load, source, name))
    written = yield from outside(write, app.manifest, to)
    return {"name": app.manifest.name, "hash": app.manifest.hash, "to": to, "source": written}
