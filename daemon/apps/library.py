"""The apps that ship with Waypost."""

from collections.abc import Mapping
from importlib.resources import files

_OUTDATED = {
    "e567f35945a353de4282c321a8249d89a71bbd3be0f83b8589cb5d24c61a976b",  # check-in 1
    "36a9bb5ef9dc81e9f88739c57a41f51f01bf01ae61ff397301c683125bf8085b",  # help-request 1
    "bfd7f05a9193731169cb43ef081f0addcd2977a6fd1d8b92b12f2ba8219bb430",  # ics-213 1
    "1a47ea01d2e907de0c8d782467ecb2a5e8172e3e0d4e0308412da7ef445a698a",  # inventory 1
    "801b408a26c675163c8e8729d4512df500cedbd7bffc3097478e9e3685074ef3",  # positions 1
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
