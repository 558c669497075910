"""Message text as bytes for the air, under a codec that is frozen by its id."""

RAW = 0


def pack(text: str) -> tuple[int, bytes]:
    """Return the id (0 to 7) of the codec that makes `text` shortest, and the bytes."""
    return RAW, text.encode()


def unpack(codec: int, data: bytes, max_bytes: int) -> str:
    """Reverse `pack`. Raise ValueError unless `data` is text of at most `max_bytes` in UTF-8."""
    if codec != RAW:
        raise ValueError(f"unknown text codec {codec}")
    if len(data) > max_bytes:
        raise ValueError(f"text is longer than {max_bytes} bytes")
    return data.decode()
