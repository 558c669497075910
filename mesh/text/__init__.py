"""Message text as bytes for the air, under a codec that is frozen by its id."""

from . import words
from .table import frozen_table

RAW = 0
WORDS = 1


def pack(text: str) -> tuple[int, bytes]:
    """Return the id (0 to 7) of the codec that makes `text` shortest, and the bytes."""
    raw = text.encode()
    packed = words.encode(frozen_table(), text)
    return (WORDS, packed) if len(packed) < len(raw) else (RAW, raw)


def unpack(codec: int, data: bytes, max_bytes: int) -> str:
    """Reverse `pack`. Raise ValueError unless `data` is text of at most `max_bytes` in UTF-8."""
    if codec == RAW:
        text = data.decode()
    elif codec == WORDS:
        text = words.decode(frozen_table(), data, max_chars=max_bytes)
    else:
        raise ValueError(f"unknown text codec {codec}")
    if len(text.encode()) > max_bytes:
        raise ValueError(f"text is longer than {max_bytes} bytes")
    return text
