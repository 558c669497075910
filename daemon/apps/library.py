"""The apps that ship with Waypost."""

from collections.abc import Mapping
from importlib.resources import files


def library() -> Mapping[str, str]:
    """Each manifest's source, by the app's name."""
    folder = files("waypost.microapps") / "library"
    return {
        entry.name.removesuffix(".yaml"): entry.read_text(encoding="utf-8")
        for entry in sorted(folder.iterdir(), key=str)
        if entry.name.endswith(".yaml")
    }
