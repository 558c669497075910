"""The apps that ship with Waypost."""

from collections.abc import Mapping
from importlib.resources import files

_OUTDATED = {
    "e567f35945a353de4282c321a8249d89a71bbd3be0f83b8589cb5d24c61a976b",  # check-in 1
    "36a9bb5ef9dc81e9f88739c57a41f51f01bf01ae61ff397301c683125bf8085b",  # help-request 1
}


def library() -> Mapping[str, str]:
    """Each manifest's source, by the app's name."""
    folder = files("waypost.microapps") / "library"
    return {
        entry.name.removesuffix(".yaml"): entry.read_text(encoding="utf-8")
        for entry in sorted(folder.iterdir(), key=str)
        if entry.name.endswith(".yaml")
    }


def is_outdated(manifest_hash: str) -> bool:
    """Whether it is an earlier version of a bundled app. A copy that someone changed is not."""
    return manifest_hash in _OUTDATED
