"""Items to bytes and back. Each layout is declared once, in `_LAYOUTS`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from struct import Struct
from struct import error as StructError
from typing import Any, Protocol

from . import items
from .bundle import HEADER_BYTES, MAX_BUNDLE_BYTES, Bundle, Header, Label, Malformed
from .items import Item

MIN_FRAME_BYTES = 219
"""Every link must carry this much: the most that fits in a Meshtastic PKI packet."""
MAX_LIST = 255

# The first byte of an item: version (2 bits), "a label stands in for the bundle" (1), kind (5).
_VERSION_1, _LABELLED = 0b0100_0000, 0b0010_0000


class UnknownKind(Malformed):
    """Perhaps from a later version. Its length is unknown, so the rest of the frame is skipped."""


class _Tail(Protocol):
    """An item's last field, when that has no fixed size."""

    def pack(self, value: Any) -> bytes: ...

    def unpack(self, frame: bytes, start: int) -> tuple[Any, int]:
        """The value, and where it ends."""


@dataclass(frozen=True)
class _Rest:
    """Runs to the end of the frame, which saves a length."""

    parse: Callable[[bytes], Any]
    pack: Callable[[Any], bytes]

    def unpack(self, frame: bytes, start: int) -> tuple[Any, int]:
        return self.parse(frame[start:]), len(frame)


@dataclass(frozen=True)
class _List:
    """A count, then that many rows."""

    row: Struct
    make: Callable[..., Any]

    def pack(self, value: tuple[tuple[Any, ...], ...]) -> bytes:
        return bytes([len(value)]) + b"".join(self.row.pack(*row) for row in value)

    def unpack(self, frame: bytes, start: int) -> tuple[Any, int]:
        rows, end = _counted(frame, start, self.row.size)
        return tuple(self.make(*row) for row in self.row.iter_unpack(rows)), end


class _Bitmap:
    """A count of bytes, then a little-endian set of bits."""

    def pack(self, value: tuple[int, ...]) -> bytes:
        size = max(value, default=0) // 8 + 1
        return bytes([size]) + sum(1 << index for index in value).to_bytes(size, "little")

    def unpack(self, frame: bytes, start: int) -> tuple[Any, int]:
        data, end = _counted(frame, start, 1)
        bits = int.from_bytes(data, "little")
        return tuple(index for index in range(bits.bit_length()) if bits >> index & 1), end


class _Labelled:
    _LAYOUT = Struct(">5s12s16sH")

    def pack(self, value: Label) -> bytes:
        return self._LAYOUT.pack(bytes(value.header), value.lock, value.digest, value.size_bytes)

    def unpack(self, frame: bytes, start: int) -> tuple[Any, int]:
        header, lock, digest, size = self._LAYOUT.unpack_from(frame, start)
        if not HEADER_BYTES < size <= MAX_BUNDLE_BYTES:
            raise Malformed("bundle size")
        return Label(Header.parse(header), lock, digest, size), start + self._LAYOUT.size


def _counted(frame: bytes, start: int, row_bytes: int) -> tuple[bytes, int]:
    if start >= len(frame) or (end := start + 1 + frame[start] * row_bytes) > len(frame):
        raise Malformed("list cut short")
    return frame[start + 1 : end], end


_WHOLE = _Rest(Bundle.parse, lambda bundle: bundle.data)
_LABEL = _Labelled()

_LAYOUTS: dict[type[Item], tuple[int, Struct, _Tail | None]] = {
    items.Deliver: (1, Struct(""), _WHOLE),
    items.Forward: (2, Struct(""), _WHOLE),
    items.Offer: (3, Struct(">HHBBB8s"), _WHOLE),
    items.Verdict: (4, Struct(">HH4sB?B8s"), None),
    items.Parcel: (5, Struct(">B"), _WHOLE),
    items.Receipt: (6, Struct(">12s"), None),
    items.Ended: (7, Struct(">?12s"), None),
    items.Notice: (8, Struct(">H?12s"), None),
    items.Thanks: (9, Struct(">H3s"), None),
    items.Seek: (10, Struct(">H?"), _List(Struct(">H3sB"), items.Want)),
    items.Bid: (11, Struct(">HH"), _List(Struct(">3sB"), items.Score)),
    items.Key: (12, Struct(">H?32s"), None),
    items.Unopened: (13, Struct(">3s"), None),
    items.Piece: (14, Struct(">4sB"), _Rest(bytes, bytes)),
    items.Missing: (15, Struct(">H4s"), _Bitmap()),
}
_BY_FIRST_BYTE: dict[int, tuple[Callable[..., Item], Struct, _Tail | None]] = {
    **{_VERSION_1 | kind: (cls, head, tail) for cls, (kind, head, tail) in _LAYOUTS.items()},
    **{
        _VERSION_1 | _LABELLED | kind: (cls, head, _LABEL)
        for cls, (kind, head, tail) in _LAYOUTS.items()
        if tail is _WHOLE
    },
}


def encode(item: Item) -> bytes:
    kind, head, tail = _LAYOUTS[type(item)]
    values = [getattr(item, name) for name in item.__match_args__]
    if tail is None:
        return bytes([_VERSION_1 | kind]) + head.pack(*values)
    *fixed, last = values
    if type(last) is Label:
        kind, tail = kind | _LABELLED, _LABEL
    return bytes([_VERSION_1 | kind]) + head.pack(*fixed) + tail.pack(last)


def must_be_last(encoded: bytes) -> bool:
    """Whether this item runs to the end of its frame."""
    return isinstance(_BY_FIRST_BYTE[encoded[0]][2], _Rest)


def decode(frame: bytes) -> Iterator[Item]:
    """Yield the items in turn, raising `Malformed` at the first that cannot be read."""
    start = 0
    while start < len(frame):
        if frame[start] not in _BY_FIRST_BYTE:
            raise UnknownKind(frame[start])
        make, head, tail = _BY_FIRST_BYTE[frame[start]]
        try:
            values = head.unpack_from(frame, start + 1)
            start += 1 + head.size
            if tail is not None:
                last, start = tail.unpack(frame, start)
                values += (last,)
        except StructError:
            raise Malformed("item cut short") from None
        yield make(*values)
