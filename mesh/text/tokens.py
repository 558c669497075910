"""Text cut into words and marks, each folded to lower case, with a shape that restores it.

Letters and their cases are fixed here, not taken from Unicode's tables, which change with Python.
"""

import re
from enum import IntEnum

LOWER, TITLE, UPPER = CASES = range(3)


class Kind(IntEnum):
    """Groups of tokens that are alike in their case and in the spaces around them."""

    BLANK = 0
    WORD = 1
    NAME = 2
    SPELLED = 3
    CASELESS = 4
    UNSPACED = 5
    SUFFIX = 6
    DIGIT = 7
    STOP = 8
    PAUSE = 9
    JOINER = 10
    OPENER = 11
    SYMBOL = 12


# Latin-1, Greek and Cyrillic capitals whose small letter is 32 code points further on.
_CAPITALS = [("A", "Z"), ("À", "Ö"), ("Ø", "Þ"), ("Α", "Ρ"), ("Σ", "Ω"), ("А", "Я")]
_TO_LOWER = {c: c + 32 for first, last in _CAPITALS for c in range(ord(first), ord(last) + 1)}
_TO_UPPER = {small: capital for capital, small in _TO_LOWER.items()}

_CAPITAL = "".join(f"{first}-{last}" for first, last in _CAPITALS)
_MARK = (
    "\0-`{-\xbf\xd7\xf7"  # ASCII and Latin-1, but for their small letters
    "\u060c\u061f\u0964"  # Arabic comma and question mark, Devanagari stop
    "\u2000-\u2bff\u3000-\u303f\ufe00-\U0001ffff"  # punctuation, symbols, emoji
)
_SMALL = f"[^{_CAPITAL}{_MARK}]"
_SUFFIX = "['’](?:[stmdSTMD]|re|ve|ll|RE|VE|LL)(?![A-Za-z])"

split = re.compile(
    f"( ?)([{_CAPITAL}]?{_SMALL}+|[{_CAPITAL}]+(?!{_SMALL})|{_SUFFIX}|.)", re.S
).findall
"""Cuts text into pairs of a space or none, and a piece."""


def fold(piece: str) -> tuple[str, int]:
    token = piece.translate(_TO_LOWER)
    if token == piece:
        return token, LOWER
    return token, TITLE if token[1:] == piece[1:] else UPPER


def unfold(token: str, case: int) -> str:
    if case == LOWER:
        return token
    return (
        token[0].translate(_TO_UPPER) + token[1:] if case == TITLE else token.translate(_TO_UPPER)
    )
