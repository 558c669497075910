"""Names, as they are stored and as they are compared."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from difflib import get_close_matches

from ...mesh.identity import MAX_NAME_BYTES
from ...providers.contract.errors import Refusal

_JOINERS = dict.fromkeys([0x200C, 0x200D])  # Invisible, yet emoji and some scripts need them.
_EMOJI_STYLE = dict.fromkeys([0xFE0E, 0xFE0F])  # Keyboards differ on whether they add these.


def tidy_name(name: str) -> str:
    name = " ".join(name.split())
    if not name or not name.translate(_JOINERS).isprintable():
        raise Refusal("invalid_name", f"{name!r} cannot be a name; use visible characters")
    if len(name.encode()) > MAX_NAME_BYTES:
        raise Refusal("invalid_name", f"a name may have {MAX_NAME_BYTES} bytes; pick a shorter one")
    return name


def fold_name(name: str) -> str:
    """Equal for names that differ only in case, spacing or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", name).translate(_EMOJI_STYLE).casefold().split())


def short_name(typed: str) -> str:
    """For a server or a secret, whose name becomes part of others."""
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,31}", name := typed.strip().lower()):
        raise Refusal("invalid_name", f"{typed!r} should be 1 to 32 letters, digits, - and _")
    return name


def require_known(kind: str, typed: Iterable[str], known: Collection[str]) -> None:
    for name in typed:
        if name not in known:
            close = get_close_matches(name, known, n=1, cutoff=0.8)
            mend = f"did you mean {close[0]}?" if close else f"use {', '.join(known)}"
            raise Refusal(f"unknown_{kind}", f"there is no {kind} {name!r}; {mend}")
