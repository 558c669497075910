"""What those who share a call tell each other of it. docs/wire.md gives the format. No I/O."""

from typing import NamedTuple

import cbor2

from ....mesh import Distress, DistressKind
from ...kernel.words.texts import shortened
from ...mail.contacts import GUEST
from ...people.guests.radios import ID_BYTES
from .signals import SHORT_KEY_BYTES, short_key

PREFIX = b"\0"
"""News travels as `Content.APP` with an empty type, which version 0.1.0 drops with a receipt. It
gives none for a new content type, whose sender would then try for a day on the emergency budget."""
MAX_LISTED = 16
"""So many short keys fit one frame."""
_NAME_BYTES = 32


class Listing(NamedTuple):
    """From a caller: who else was called, and for which guest."""

    incident: int
    called: list[str]
    guest: str | None

    def __bytes__(self) -> bytes:
        guest = bytes.fromhex((self.guest or "").removeprefix(GUEST))
        return PREFIX + cbor2.dumps([0, self.incident, guest, *map(_packed, self.called)])


class Answer(NamedTuple):
    """The sender's own acknowledgement or stand-down of a call."""

    caller: str
    distress: Distress

    def __bytes__(self) -> bytes:
        return PREFIX + cbor2.dumps([1, _packed(self.caller), bytes(self.distress)])


class Hearsay(NamedTuple):
    """From a caller: an acknowledgement that they got."""

    by: str
    name: str
    distress: Distress

    def __bytes__(self) -> bytes:
        name = shortened(self.name, _NAME_BYTES)
        return PREFIX + cbor2.dumps([2, _packed(self.by), name, bytes(self.distress)])


News = Listing | Answer | Hearsay


def parse(data: bytes) -> News:
    """The keys in what it returns are short ones."""
    match cbor2.loads(data.removeprefix(PREFIX), max_depth=2):
        case [0, int(incident), bytes(guest), *called] if (
            0 <= incident <= 0xFFFF and len(guest) in (0, ID_BYTES) and len(called) <= MAX_LISTED
        ):
            return Listing(incident, [*map(_key, called)], GUEST + guest.hex() if guest else None)
        case [1, caller, bytes(said)]:
            if (distress := Distress.parse(said)).kind is not DistressKind.CALL:
                return Answer(_key(caller), distress)
        case [2, by, str(name), bytes(said)]:
            if (distress := Distress.parse(said)).kind is DistressKind.ACKNOWLEDGE:
                return Hearsay(_key(by), shortened(" ".join(name.split()), _NAME_BYTES), distress)
    raise ValueError("that is no news of a call")


def _packed(key: str) -> bytes:
    return bytes.fromhex(short_key(key))


def _key(packed: object) -> str:
    if not isinstance(packed, bytes) or len(packed) != SHORT_KEY_BYTES:
        raise ValueError("that is no short key")
    return packed.hex()
