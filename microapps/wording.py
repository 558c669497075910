"""Other people's text, made safe to print, and the words for an author's mistakes."""

import difflib
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager

# Control codes drive a terminal, direction overrides reorder what is around them, and a lone
# surrogate cannot be printed. Joiners stay: emoji and several scripts need them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_STRAIGHT = str.maketrans("\u2018\u2019\u02bc\u201c\u201d\u201e", "'''" + '"""')
_PLAIN_LETTERS = str.maketrans("`\u0131øłđ", "'iold")
# Accents, and what cannot be seen. The marks of Indic scripts, Thai and kana make another word.
_LEFT_OFF = re.compile("[\u0300-\u036f\u200b-\u200f\ufe00-\ufe0f\ufeff]")
_AROUND = " .,:;!¡。'\"«»"

Path = tuple[str | int, ...]


class Fault(ValueError):
    """A mistake in a manifest, at a path below the part that was being checked."""

    def __init__(self, problem: str, *path: str | int) -> None:
        super().__init__(problem)
        self.path: Path = path


@contextmanager
def within(*path: str | int) -> Iterator[None]:
    """Place any `Fault` that is raised inside below `path`."""
    try:
        yield
    except Fault as fault:
        fault.path = (*path, *fault.path)
        raise


def dotted(path: Path) -> str:
    steps = "".join(f"[{p + 1}]" if isinstance(p, int) else f".{p[:40]}" for p in path)
    return steps[1:] or "manifest"


def fold(text: str) -> str:
    """Equal for texts that differ only by letter case, spacing or keyboard."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).translate(_STRAIGHT)


def loose(text: str) -> str:
    """As `fold`, without the accents, dashes and outer marks that keyboards add or leave off."""
    letters = unicodedata.normalize("NFD", fold(text).translate(_PLAIN_LETTERS))
    words = re.sub(r"(?<=\w)[-_\u2010-\u2015](?=\w)", " ", _LEFT_OFF.sub("", letters))
    return unicodedata.normalize("NFC", words.strip(_AROUND)) or fold(text)


def meant(typed: str, known: Collection[str]) -> str | None:
    """The one of `known` that is spelt so, or else the only one that is loosely so."""
    for spelling in (fold, loose):
        wanted = spelling(typed)
        if len(found := [each for each in known if spelling(each) == wanted]) == 1:
            return found[0]
    return typed if typed in known else None


def one_line(text: str) -> str:
    """Return `text` as one line that can neither move the cursor nor pose as another line."""
    return _UNPRINTABLE.sub("\ufffd", " ".join(text.split()))


def printable(text: str) -> str:
    """As `one_line`, for each of its lines."""
    return "\n".join(map(one_line, text.splitlines()))


def quoted(text: str) -> str:
    """Cite what someone typed, briefly enough for an error message."""
    return repr(text if len(text) <= 40 else text[:40] + "…")


def unknown(kind: str, name: str, known: Iterable[str]) -> str:
    """Say that there is no such name, and offer the nearest or else all that there are."""
    names = list(known)
    if near := difflib.get_close_matches(name.lower(), names, n=1):
        mend = f"did you mean {near[0]!r}?"
    else:
        mend = f"choose from {', '.join(names)}" if names else "there are none here, so remove it"
    return f"unknown {kind} {quoted(name)}; {mend}"


def require(kind: str, name: str, known: Iterable[str], *path: str | int) -> None:
    if name not in known:
        raise Fault(unknown(kind, name, known), *path)


def listed(words: Iterable[str]) -> str:
    *others, last = map(repr, words)
    return f"{', '.join(others)} and {last}" if others else last
