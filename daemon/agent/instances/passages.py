"""Cuts a text into passages that can be quoted alone: paragraphs, items and rows."""

import re
from collections.abc import Iterator

from ..views import PIECE_BYTES

_MAX_BYTES = 500
# Until a blank line, a heading, an item or a row; if that is too far, a sentence's or word's end.
# A short one runs on into the next, which bounds their number.
_PASSAGE = re.compile(
    rb"""\S(?: .{23,499}? (?= \r?\n \s*? (?: \n | \#{1,6}[ ] | [-*+][ ] | \d+[.)][ ] | \| ) )
         | .{0,499} \Z | .{99,499} (?<=[.!?]) (?=\s) | .{99,499} (?=\r?\n) | .{99,499} (?=\s)
         | .{0,499} [\x80-\xbf]{0,3} )""",
    re.DOTALL | re.VERBOSE,
)
_HEADINGS = re.compile(
    rb"(?:\xef\xbb\xbf)?(?:\s*^(?:\xef\xbb\xbf)?#{1,6} [^\n]*)*\s*", re.MULTILINE
)
_HEADING = re.compile(rb"(?:\xef\xbb\xbf)?#{1,6} +([^\n]{0,120})")


def is_text(content: bytes) -> bool:
    try:
        return "\0" not in content.decode()
    except UnicodeDecodeError:
        return False


def starts(content: bytes, piece: int) -> Iterator[int]:
    """Where each passage of that piece begins."""
    at, end = (_edge(content, number * PIECE_BYTES) for number in (piece, piece + 1))
    while (skipped := _HEADINGS.match(content, at)) and (at := skipped.end()) < end:
        yield at
        at += len(_passage(content, at))


def text_at(content: bytes, start: int) -> str:
    return _passage(content, start).decode(errors="replace").strip()


def heading_at(content: bytes, start: int) -> str:
    """The last of a Markdown file's headings before that, if it is near."""
    floor = max(0, start - PIECE_BYTES // 4)
    line = content.rfind(b"\n#", floor, start) + 1
    found = _HEADING.match(content, line) if line or not floor else None
    return found[1].decode(errors="replace").strip() if found else ""


def _passage(content: bytes, start: int) -> bytes:
    found = _PASSAGE.match(content, start)
    assert found, "a passage starts at something other than a space"
    return found[0]


def _edge(content: bytes, near: int) -> int:
    """Just past a break, where there is one within a passage's length."""
    breaks = (content.find(mark, near, near + _MAX_BYTES) for mark in (b"\n\n", b"\n", b" "))
    return min(len(content), next((at for at in breaks if at >= 0), near)) if near else 0
