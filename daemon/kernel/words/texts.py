"""Whether a text says anything, and holding it to a number of bytes."""

import unicodedata

from ....providers.contract.errors import Refusal

_JOINER = "\u200d"
_FLAG_LETTERS = range(0x1F1E6, 0x1F200)
_SKIN_TONES = range(0x1F3FB, 0x1F400)
_TAGS = range(0xE0020, 0xE0080)


def says_nothing(text: str) -> bool:
    """It has no letter, digit or symbol: only spaces, punctuation and invisible characters."""
    return not any(unicodedata.category(each)[0] in "LNS" for each in text)


def check_text(text: str, max_bytes: int) -> None:
    if not text.strip():
        raise Refusal("empty_text", "the text is empty; write something")
    if (size := len(text.encode())) > max_bytes:
        raise Refusal("too_long", f"the text has {size} bytes; shorten it to {max_bytes}")


def cut(text: str, max_bytes: int) -> tuple[str, str]:
    """What fits, and the rest. It cuts at a line or word if one is near, else at a character."""
    end = len(text[:max_bytes].encode()[:max_bytes].decode(errors="ignore"))
    if end == len(text):
        return text, ""
    for gap in "\n ":
        if (after := text.rfind(gap, end // 2, end + 1)) > 0:
            return text[:after], text[after + 1 :]
    end = next((at for at in range(end, 0, -1) if _starts_character(text, at)), end)
    return text[:end], text[end:]


def shortened(text: str, max_bytes: int) -> str:
    fits = len(text.encode()) <= max_bytes
    return text if fits else cut(text, max_bytes - len("…".encode()))[0] + "…"


def _starts_character(text: str, at: int) -> bool:
    """False at an accent, a skin tone or half a flag, which belongs to what comes before."""
    point = ord(text[at])
    if point in _FLAG_LETTERS:
        start = next((i for i in range(at, 0, -1) if ord(text[i - 1]) not in _FLAG_LETTERS), 0)
        return (at - start) % 2 == 0
    is_mark = unicodedata.category(text[at]).startswith("M")
    return not (
        is_mark or point in _SKIN_TONES or point in _TAGS or _JOINER in text[at - 1 : at + 1]
    )
