"""What an event is, and how it and its blobs are hashed."""

from collections.abc import Callable, Mapping, Sequence
from hashlib import blake2b
from typing import Any, NamedTuple

import cbor2

SALT_BYTES = 16


class Event(NamedTuple):
    seq: int
    at: float
    """The node clock, which orders and times everything."""
    wall: float
    """What the host took the Unix time to be. Only ever shown."""
    stream: str
    kind: str
    principal: str
    causes: Sequence[int]
    """The events that produced this one; none if the world did it."""
    data: Mapping[str, Any]
    blobs: Mapping[str, bytes]
    """Ids of private content by role. The content can be erased and the chain still holds."""
    erases: Sequence[bytes]

    def columns(self) -> tuple[object, ...]:
        body = cbor2.dumps([self.causes, self.data, self.blobs, self.erases])
        return self.seq, self.at, self.wall, self.stream, self.kind, self.principal, body

    @classmethod
    def from_row(cls, row: Any, load: Callable[[bytes], Any] = cbor2.loads) -> "Event":
        """From its `columns`, which may be followed by its hash."""
        return cls._make((*row[:6], *load(row[6])))


def chain_hash(previous: bytes, columns: Sequence[object]) -> bytes:
    return blake2b(cbor2.dumps([previous, *columns]), digest_size=32).digest()


def salted_hash(salt: bytes, content: bytes) -> bytes:
    """Names content without letting anyone confirm a guess at it once the salt is gone."""
    return blake2b(content, key=salt, digest_size=16).digest()
