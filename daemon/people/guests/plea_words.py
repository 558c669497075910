"""Tells a plea for help from everyday talk, however it is typed. The words are in the TOML file.

Missing a plea is far worse than waking the owner for nothing, and calling out the whole team for
nothing lies between. So a text needs little to be doubtful, and much to be clear.
"""

import re
import tomllib
import unicodedata
from enum import IntEnum
from functools import cache
from pathlib import Path

from ...kernel.words.names import fold_name


class Plea(IntEnum):
    NONE = 0
    DOUBTFUL = 1
    CLEAR = 2


# For each list: what one of its entries counts, and how many of them count.
_WEIGHTS = {
    "signals": (4, 1),
    "cries": (6, 1),
    "asks": (2, 1),
    "needs": (2, 1),
    "grave": (4, 2),
    "harms": (2, 2),
    "hints": (1, 3),
    "hurries": (1, 2),
    "calm": (-3, 2),
}
_SIGNS = [name for name, (weight, _) in _WEIGHTS.items() if weight > 0]
_DOUBTFUL_FROM = 4
_FEW_WORDS = 3

_BELL = re.compile(r"🔔|\a|alert bell( character)?", re.I)
"""The stock apps' bell button, and the words that it types."""
_MORSE_SOS = re.compile(r"(\.\.\.|…) ?(-{3}|[—–]-?) ?(\.\.\.|…)")
_OPENING = r"(?:(?:please|pls|plz|hub|hey|hi|hello|urgent|por favor|bitte|[^\w 🆘]) )*"
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\u1100-\u11ff"
"""Scripts that put no spaces between words, or join endings to them."""
_ARABIC = "\u0600-\u06ff"


def weigh(text: str) -> Plea:
    words = _words(_BELL.sub(" ", _MORSE_SOS.sub(" sos ", text)))
    rest = _list("innocent").sub("_", words)
    found = {name: len({each[0] for each in _list(name).finditer(rest)}) for name in _WEIGHTS}
    if _opening_signal().match(words):
        is_idiom = not (_opening_signal().match(rest) or any(found[name] for name in _SIGNS))
        return Plea.DOUBTFUL if is_idiom else Plea.CLEAR
    if words.startswith("sos") and any(_list(name).match(words[3:]) for name in _SIGNS):
        return Plea.CLEAR  # The space was missed.
    if re.fullmatch(r"[^\w!]*help[\s.?]*", _letters(text)) and words == "help":
        return Plea.DOUBTFUL if text.isupper() else Plea.NONE  # Unless shouted, it is the command.
    score = sum(weight * min(found[name], most) for name, (weight, most) in _WEIGHTS.items())
    asks = any(found[name] for name in ("signals", "cries", "asks"))
    is_brief = len(words.split()) <= _FEW_WORDS and not found["calm"]
    opens = bool(_list("asks").match(rest))
    if asks:
        # Someone who opens with "help", shouts it or says nothing else is seldom chatting.
        score += 2 * opens + (text.isupper() or "!" in text) + is_brief
    if asks and not found["calm"] and _is_sure(found, is_brief, opens):
        return Plea.CLEAR
    # People are hurt on training runs too, so no calm word outweighs these.
    is_grave = found["grave"] or (found["needs"] and found["harms"])
    rings = bool(_BELL.search(text)) and (not words or "\a" in text or "character" in text.lower())
    return Plea.DOUBTFUL if is_grave or score >= _DOUBTFUL_FROM or rings else Plea.NONE


def has_sign(text: str) -> bool:
    """Whether it holds any word of trouble, in whatever sense."""
    words = _words(text)
    return any(_list(name).search(words) for name in _SIGNS)


def is_calm(text: str) -> bool:
    """Whether it speaks of a chore, a plan or the like, and of no harm."""
    words = _words(text)
    is_harmed = _list("grave").search(words) or _list("harms").search(words)
    return bool(_list("calm").search(words)) and not is_harmed


def _is_sure(found: dict[str, int], is_brief: bool, opens: bool) -> bool:
    """A pile of weak signs is never enough to call the team."""
    is_harmed = found["harms"] and (found["needs"] or found["signals"] or is_brief or opens)
    is_bare = is_brief and (found["signals"] or found["needs"])
    return bool(found["cries"] or found["grave"] or is_harmed or is_bare)


def _letters(text: str) -> str:
    """Folded as a name is, and also without apostrophes and the marks of any script."""
    parts = unicodedata.normalize("NFD", fold_name(text)).replace("'", "")
    return "".join(each for each in parts if unicodedata.category(each) != "Mn")


def _words(text: str) -> str:
    """Plain words with single spaces between. An emoji is a word, and `heeelp` is `help`."""
    spaced = (
        f" {each} " if kind == "So" else each if kind[0] in "LNM" else " "
        for each in _letters(text)
        if (kind := unicodedata.category(each))
    )
    return re.sub(r"([^\d\W])\1{2,}", r"\1", " ".join("".join(spaced).split()))


@cache
def _lists() -> dict[str, str]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


@cache
def _list(name: str) -> re.Pattern[str]:
    entries = (_pattern(each.strip()) for each in re.split(r",\s", _lists()[name]))
    start = rf"(?:(?<!\w)|(?=[{_UNSPACED}{_ARABIC}])|(?<=[{_UNSPACED}]))"
    end = rf"(?:(?!\w)|(?<=[{_UNSPACED}])|(?=[{_UNSPACED}]))"
    return re.compile(f"{start}(?:{'|'.join(entries)}){end}")


def _pattern(entry: str) -> str:
    stems = re.sub(r"(?<=\w)(?<!\\w)\*", r"\\w*", entry).replace("… ", r"(?:\w+ ){0,3}")
    return _letters(stems)


@cache
def _opening_signal() -> re.Pattern[str]:
    return re.compile(_OPENING + _list("signals").pattern)
