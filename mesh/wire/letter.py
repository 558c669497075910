"""A letter: what is inside a bundle's seal."""

from io import BytesIO
from typing import NamedTuple

from .bundle import Malformed

SALT_BYTES = 3
MAX_CONTENT = 1023

_MINUTE_BYTES = 3
_FIRST_MINUTE_S = 1_735_689_600  # 2025-01-01 UTC; three bytes of minutes last until 2056
_CODEC_BITS, _HAS_GROUP, _CONTENT_SHIFT = 0b111, 0b1000, 4
_MAX_VARINT_BYTES = 7


def minute_of(wall_time: float | None) -> int:
    """The stamp for a Unix time: 0 when it is unknown or cannot be right."""
    minute = 0 if wall_time is None else int((wall_time - _FIRST_MINUTE_S) // 60)
    return minute if 0 < minute < 1 << 8 * _MINUTE_BYTES else 0


class Letter(NamedTuple):
    content: int
    codec: int
    sequence: int
    minute: int
    salt: bytes
    """Keeps nonces apart even if a node on a copied disk repeats a sequence number."""
    group: str | None
    body: bytes

    @property
    def written_at(self) -> float | None:
        return _FIRST_MINUTE_S + self.minute * 60.0 if self.minute else None

    def __bytes__(self) -> bytes:
        kind = self.content << _CONTENT_SHIFT | _HAS_GROUP * bool(self.group) | self.codec
        name = (self.group or "").encode()
        group = bytes([len(name)]) + name if name else b""
        stamp = self.minute.to_bytes(_MINUTE_BYTES)
        return _varint(kind) + _varint(self.sequence) + stamp + self.salt + group + self.body

    @classmethod
    def parse(cls, data: bytes) -> "Letter":
        source = BytesIO(data)
        kind, sequence = _read_varint(source), _read_varint(source)
        minute, salt = int.from_bytes(_read(source, _MINUTE_BYTES)), _read(source, SALT_BYTES)
        name = _read(source, _read(source, 1)[0]) if kind & _HAS_GROUP else b""
        return cls(
            content=kind >> _CONTENT_SHIFT,
            codec=kind & _CODEC_BITS,
            sequence=sequence,
            minute=minute,
            salt=salt,
            group=name.decode(errors="replace") or None,
            body=source.read(),
        )


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([128 | number & 127]) + _varint(number >> 7)


def _read_varint(source: BytesIO) -> int:
    number = 0
    for place in range(_MAX_VARINT_BYTES):
        (byte,) = _read(source, 1)
        number |= (byte & 127) << 7 * place
        if byte < 128:
            return number
    raise Malformed("number too long")


def _read(source: BytesIO, count: int) -> bytes:
    if len(data := source.read(count)) < count:
        raise Malformed("letter cut short")
    return data
