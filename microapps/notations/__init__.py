"""Three ways to write one manifest: the YAML source, blocks for editors, and controlled English."""

import re
from typing import Literal

from ..manifest.document import Document
from .placed import Written

Notation = Literal["yaml", "blocks", "english"]

_COMMENTS = r"(?>(?:[\s\ufeff]+|#[^\n]*)*)"


def notation_of(source: str) -> Notation:
    """Told by the text, since an editor's box and a radio package have no file name."""
    if re.match(r"[\s\ufeff]*\{", source) and re.search(r'"block"\s*:', source):
        return "blocks"
    has_key = re.search(r"(?im)^[ \t]*name[ \t]*:", source)
    return "english" if re.match(rf"{_COMMENTS}\w+\s+[^\s:]", source) and not has_key else "yaml"


def document(source: str, origin: str) -> Document | Written:
    """A manifest's plain data, which can blame a line of `source`. Raises `Refusal`."""
    source = source.removeprefix("\ufeff")
    match notation_of(source):
        case "blocks":
            from .blocks import read
        case "english":
            from .english import read
        case _:
            return Document(source, origin)
    return Written(source, origin, read)
