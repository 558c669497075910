"""Reviewing, installing and using micro-apps."""

from ... import microapps
from ...providers.contract.errors import Refusal
from ..apps.installed import App
from ..apps.library import library
from ..core import Core
from .steps import show_accepted
from .table import Json, operation


def _show(app: App) -> Json:
    manifest = app.manifest
    return {
        "name": manifest.name,
        "title": app.code.title,
        "description": manifest.description,
        "hash": manifest.hash,
        "inputs": {name: app.inputs.get(name) for name in manifest.inputs},
        "authority": app.authority.describe(),
        "grant_days": app.authority.grant_days,
    }


def _source(name: str, source: str | None) -> str:
    bundled = library()
    if source is None and name.strip().lower() not in bundled:
        raise Refusal(
            "unknown_app", f"{name!r} is no file or bundled app; see `waypost app list --library`"
        )
    return bundled[name.strip().lower()] if source is None else source


@operation("app.list", offline=True)
def installed(core: Core) -> list[Json]:
    """The installed apps."""
    return [_show(core.apps.get(name)) for name in core.apps.names()]


@operation("app.library", offline=True)
def bundled(core: Core) -> list[Json]:
    """The apps that ship with Waypost."""
    return [_show(App(core.apps.parse(source, name), {})) for name, source in library().items()]


@operation("app.review", offline=True)
def review(
    core: Core, name: str, source: str | None = None, inputs: dict[str, str] | None = None
) -> Json:
    """Validate a manifest's `source`, or the bundled app `name`, and show what it could do."""
    text = _source(name, source)
    if inputs is None:
        return _show(App(core.apps.parse(text, name), {}))
    return _show(core.apps.bind(text, name, inputs))


@operation("app.install", offline=True)
def install(core: Core, name: str, inputs: dict[str, str], source: str | None = None) -> Json:
    """Install an app, and grant it exactly what `app.review` shows."""
    return _show(core.apps.install(_source(name, source), name, inputs))


@operation("app.remove", offline=True)
def remove(core: Core, name: str) -> Json:
    """Remove an app and its grants."""
    return _show(core.apps.remove(name))


@operation("app.preview", offline=True)
def preview(core: Core, name: str, surface: str, source: str | None = None) -> str:
    """Render an app on its own fixtures, installed or not."""
    if source is None and name.strip().lower() in core.apps.names():
        code = core.apps.get(name).code
    else:
        code = core.apps.parse(_source(name, source), name)
    return microapps.render(microapps.preview(code), surface)


@operation("app.view")
def view(core: Core, name: str, surface: str = "json") -> str:
    """Render an installed app on what it may read."""
    return microapps.render(core.apps.view(name), surface)


@operation("app.press")
def press(core: Core, name: str, button: str, values: dict[str, str] | None = None) -> Json:
    """Put a button's action to the gate, under the app's grant."""
    return show_accepted(core, core.apps.press(name, button, values or {}))
