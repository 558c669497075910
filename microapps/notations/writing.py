"""A manifest in whichever notation is asked for."""

from ..app import to_yaml
from ..manifest.model import Manifest
from . import Notation, blocks, english


def write(manifest: Manifest, notation: Notation) -> str:
    """`load` reads it back as the same manifest."""
    if notation == "yaml":
        return to_yaml(manifest)
    return blocks.write(manifest) if notation == "blocks" else english.write(manifest)
