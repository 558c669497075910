"""Other people's text, made safe to print, and suggestions for mistyped names."""

import difflib
import re
from collections.abc import Iterable

# Control codes drive a terminal, direction overrides reorder what is around them, and a lone
# surrogate cannot be printed. Joiners stay: emoji and several scripts need them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def one_line(text: str) -> str:
    """Return `text` as one line that can neither move the cursor nor pose as another line."""
    return _UNPRINTABLE.sub("\ufffd", " ".join(text.split()))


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
