"""Names, as they are stored and as they are compared."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable
from difflib import get_close_matches
from typing import TypeVar

from ....mesh.identity import MAX_NAME_BYTES
from ....providers.contract.errors import Refusal

T = TypeVar("T")

_JOINERS = dict.fromkeys([0x200C, 0x200D])  # Invisible, yet emoji and some scripts need them.
_EMOJI_STYLE = dict.fromkeys([0xFE0E, 0xFE0F])  # Keyboards differ on whether they add these.
_PLAINER = str.maketrans(
    dict.fromkeys("\u2018\u2019\u201a\u201b\u02bb\u02bc\u2032", "'")
    | dict.fromkeys("\u201c\u201d\u201e", '"')
    | dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2015\u2212", "-")
    | {"\u3002": "."}
    # Unicode does not count these letters as accented, though people type them so.
    | {"\u0131": "i", "ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "æ": "ae", "œ": "oe"}
)
_LONE_ACUTE = " \u0301"  # What NFKC makes of the accent key, which many use as an apostrophe.
_OFTEN_LEFT_OFF = re.compile(
    "[\u0300-\u036f"  # Accents. The marks of Indic scripts, Thai and kana make another word.
    "\u05b0-\u05bd\u05c1\u05c2\u0640\u064b-\u0655"  # Hebrew's and Arabic's vowel points.
    "\ufe00-\ufe0f]"  # Variation selectors.
)


def tidy_name(name: str) -> str:
    name = " ".join(name.split())
    if not name or not name.translate(_JOINERS).isprintable():
        raise Refusal("invalid_name", f"{name!r} cannot be a name; use visible characters")
    if len(name.encode()) > MAX_NAME_BYTES:
        raise Refusal("invalid_name", f"a name may have {MAX_NAME_BYTES} bytes; pick a shorter one")
    return name


def name_key(name: str) -> str:
    """Equal for one and the same name, whatever its case, spacing or Unicode form.

    Things are stored under it, so it must never change.
    """
    if not name.isascii():
        name = unicodedata.normalize("NFKC", name).translate(_EMOJI_STYLE)
    return " ".join(name.casefold().split())


def fold_name(name: str) -> str:
    """Equal for the ways in which keyboards and people write a name. Two names may fold alike."""
    key = name_key(name)
    plain = key if key.isascii() else _plainer(key)
    return plain.replace("`", "'").lstrip("@ ").rstrip(". ") or key


def _plainer(key: str) -> str:
    letters = _OFTEN_LEFT_OFF.sub("", unicodedata.normalize("NFD", key.replace(_LONE_ACUTE, "'")))
    visible = "".join(each for each in letters if unicodedata.category(each) != "Cf")
    return " ".join(unicodedata.normalize("NFC", visible.translate(_PLAINER)).split())


def closest(typed: str, things: Iterable[T], names: Callable[[T], Iterable[str]]) -> list[T]:
    """Those that have just this name, or else those with a name that folds like it."""
    key, folded = name_key(typed), fold_name(typed)
    alike = [each for each in things if folded in map(fold_name, names(each))]
    return [each for each in alike if key in map(name_key, names(each))] or alike


def ambiguous(typed: str, options: Iterable[str]) -> Refusal:
    listed = " or ".join(options)
    return Refusal("ambiguous_name", f"{typed.strip()!r} could be {listed}; say which")


def short_name(typed: str) -> str:
    """Checks the name of a server or a secret, which is used inside longer names."""
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,31}", name := typed.strip().lower()):
        raise Refusal("invalid_name", f"{typed!r} should be 1 to 32 letters, digits, - and _")
    return name


def require_known(kind: str, typed: Iterable[str], known: Collection[str]) -> None:
    for name in typed:
        if name not in known:
            close = get_close_matches(name, known, n=1, cutoff=0.8)
            mend = f"did you mean {close[0]}?" if close else f"use {', '.join(known)}"
            raise Refusal(f"unknown_{kind}", f"there is no {kind} {name!r}; {mend}")
