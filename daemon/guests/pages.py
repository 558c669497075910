"""Cutting a text into pages that a stock radio can carry."""

import unicodedata

from ...providers.contract.texts import MAX_TEXT_BYTES

_JOINER = "\u200d"
_FLAG_LETTERS = range(0x1F1E6, 0x1F200)
_SKIN_TONES = range(0x1F3FB, 0x1F400)
_TAGS = range(0xE0020, 0xE0080)
_NUMBER_BYTES = len(" (99/99)")


def cut(text: str, max_bytes: int) -> tuple[str, str]:
    """What fits and the rest: parted after a line or word if one is near, else a character."""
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


def pages(text: str) -> list[str]:
    """Numbered if there are several, since the air may lose or reorder them."""
    if len(text.encode()) <= MAX_TEXT_BYTES:
        return [text]
    parts = []
    while text:
        part, text = cut(text, MAX_TEXT_BYTES - _NUMBER_BYTES)
        parts.append(part)
    return [f"{part} ({number}/{len(parts)})" for number, part in enumerate(parts, 1)]


def _starts_character(text: str, at: int) -> bool:
    """As a reader sees one: an accent, a skin tone or half a flag stays with what it follows."""
    point = ord(text[at])
    if point in _FLAG_LETTERS:
        start = next((i for i in range(at, 0, -1) if ord(text[i - 1]) not in _FLAG_LETTERS), 0)
        return (at - start) % 2 == 0
    is_mark = unicodedata.category(text[at]).startswith("M")
    return not (
        is_mark or point in _SKIN_TONES or point in _TAGS or _JOINER in text[at - 1 : at + 1]
    )
