"""A signed run of events, as archives and exports hold them. Anyone can check one.

A file is one or more spans, each following on from the last; docs/record.md gives the layout.
"""

import struct
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, BinaryIO, NoReturn

import cbor2

from ....mesh.identity import SIGNATURE_BYTES, Identity, is_signed
from ....providers.contract.errors import Refusal
from .events import Event, chain_hash, salted_hash

MAX_BYTES = 64 << 20
"""Of one span, compressed or not. Those that we write are far smaller."""
MAX_DEPTH = 200

_MAGIC = b"waypost span"
_VERSION = 1
_HEAD = struct.Struct(f">{len(_MAGIC)}sB32sI")  # magic, version, the node's key, the body's size
_REFERENCE_TAGS = (25, 29)


@dataclass(frozen=True, slots=True)
class Span:
    key: str
    previous: bytes
    """The chain's hash before the first event."""
    rows: Sequence[Sequence[Any]]
    """Each event's columns, as they are hashed."""
    content: Mapping[bytes, Sequence[bytes]]
    """The salt and content of the blobs that it discloses, by id."""

    @property
    def first(self) -> int:
        return int(self.rows[0][0])

    @property
    def last(self) -> int:
        return int(self.rows[-1][0])

    def hash(self, until: int | None = None) -> bytes:
        """The chain's hash after the event `until`, or after the span's last."""
        count = None if until is None else until + 1 - self.first
        return reduce(chain_hash, self.rows[:count], self.previous)

    def events(self) -> Iterator[Event]:
        return (Event.from_row(row, _load) for row in self.rows)

    def disclosed(self, event: Event) -> dict[str, Any]:
        """The event's texts and a step's arguments, by role, as far as the span holds them."""
        held = {role: self.content[it][1] for role, it in event.blobs.items() if it in self.content}
        return {
            role: _load(content)[1] if role == "call" else content.decode()
            for role, content in held.items()
        }

    def signed(self, identity: Identity) -> bytes:
        body = zlib.compress(cbor2.dumps([self.previous, self.rows, self.content]))
        data = _HEAD.pack(_MAGIC, _VERSION, bytes.fromhex(self.key), len(body)) + body
        return data + identity.sign(_MAGIC, data.removeprefix(_MAGIC))


def read_spans(files: Iterable[BinaryIO]) -> Iterator[Span]:
    """Raises `Refusal` unless one key signed them all, and they are one unbroken chain."""
    earlier = None
    for file in files:
        head = file.read(_HEAD.size)
        while True:
            span = _read(head, file)
            if earlier and span.key != earlier.key:
                raise _invalid(file, "another node signed it than what came before")
            if earlier and (span.first, span.previous) != (earlier.last + 1, earlier.hash()):
                raise _invalid(file, f"event {span.first} does not follow on from {earlier.last}")
            yield (earlier := span)
            if not (head := file.read(_HEAD.size)):
                break


def _read(head: bytes, file: BinaryIO) -> Span:
    if len(head) < _HEAD.size or not head.startswith(_MAGIC):
        raise _invalid(file, "it is not from `waypost record export`, or is damaged")
    _, version, key, size = _HEAD.unpack(head)
    if version != _VERSION:
        raise _invalid(file, "it is from a newer Waypost; upgrade to check it")
    body = file.read(min(size, MAX_BYTES))
    signed = head.removeprefix(_MAGIC) + body
    if not is_signed(key.hex(), _MAGIC, signed, file.read(SIGNATURE_BYTES)):
        raise _invalid(file, "it was altered or cut short, since its signature does not fit")
    try:
        span = Span(key.hex(), *_load(zlib.decompressobj().decompress(body, MAX_BYTES)))
        is_sound = _is_sound(span)
    except (zlib.error, cbor2.CBORError, ValueError, TypeError, LookupError, AttributeError):
        is_sound = False
    if not is_sound:
        raise _invalid(file, "it is signed, but its events or their texts are not as recorded")
    return span


def _is_sound(span: Span) -> bool:
    events = [*span.events()]
    named = {blob for event in events for blob in event.blobs.values()}
    return (
        isinstance(span.previous, bytes)
        and all([*map(type, row)] == [int, float, float, str, str, str, bytes] for row in span.rows)
        and all(row[0] == seq for seq, row in enumerate(span.rows, span.first))
        and all(blob in named and salted_hash(*text) == blob for blob, text in span.content.items())
        # Each must be printable. Python refuses to print a number of thousands of digits.
        and all(repr((each, {**each.data, **span.disclosed(each)})) for each in events)
    )


def _load(data: bytes) -> Any:
    """Anyone can sign a span, and by references a few bytes could hold a loop, or gigabytes."""
    refused = dict.fromkeys(_REFERENCE_TAGS, _refuse_reference)
    return cbor2.loads(data, max_depth=MAX_DEPTH, semantic_decoders=refused)


def _refuse_reference(*_: object) -> NoReturn:
    raise ValueError("it refers to itself")


def _invalid(file: BinaryIO, why: str) -> Refusal:
    return Refusal("invalid_span", f"{file.name} does not verify: {why}")
