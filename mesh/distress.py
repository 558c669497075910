"""The body of an emergency message. Send it as `Content.DISTRESS`, with `urgent` set."""

import re
import struct
from dataclasses import dataclass
from enum import IntEnum
from typing import Self

from .position import Position, span
from .text import pack, unpack

MAX_DISTRESS_TEXT_BYTES = 140
"""With a position and a battery level, this still fits one frame when offered to a relay."""

_HEAD = struct.Struct(">BH")
_PLACE = struct.Struct(">3s3sH")
_KIND_BITS, _TEST, _HAS_POSITION, _HAS_BATTERY, _CODEC_SHIFT = 0b11, 0b100, 0b1000, 0b10000, 5
_HALF_RANGE = (1 << 23) - 1  # three bytes for each of latitude and longitude: within 1.2 m
_OLDEST_MINUTES = 0xFFFF

# The layout has no room for a position's precision, and a node that knew nothing of it would show
# a rough position as exact. So it ends the text, in words that such a node shows to its owner.
_PRECISE = " [precise fix]"
_PRECISION = re.compile(r" \[(?:precise fix|position ±([1-9]\d{0,4}) (k?)m)]\Z", re.ASCII)


class DistressKind(IntEnum):
    CALL = 0
    ACKNOWLEDGE = 1
    """A person has seen the call, which is more than its receipt says."""
    STAND_DOWN = 2


@dataclass(frozen=True, slots=True, kw_only=True)
class Distress:
    """Making or parsing a bad one raises `ValueError`."""

    kind: DistressKind
    incident: int
    """Two bytes that the caller chooses, and that answers repeat."""
    text: str = ""
    """Beyond `text_room(position)`, its end is lost on the way."""
    position: Position | None = None
    battery_percent: int | None = None
    test: bool = False
    """It travels like a real one, and must be shown as a test."""

    def __post_init__(self) -> None:
        place = self.position or Position(0, 0)
        if len(self.text.encode()) > MAX_DISTRESS_TEXT_BYTES:
            raise ValueError(
                f"a call for help may take {MAX_DISTRESS_TEXT_BYTES} bytes; shorten it"
            )
        if not (abs(place.latitude) <= 90 and abs(place.longitude) <= 180 and place.age_s >= 0):
            raise ValueError("that position is not on Earth; give latitude, then longitude")
        if not 0 <= (self.battery_percent or 0) <= 100:
            raise ValueError("a battery level is from 0 to 100; leave it out if unknown")
        if not 0 <= self.incident <= 0xFFFF:
            raise ValueError("an incident's number is from 0 to 65535")

    def __bytes__(self) -> bytes:
        codec, text = pack(self._text_with_precision())
        flags, details = self.kind | _TEST * self.test | codec << _CODEC_SHIFT, b""
        if place := self.position:
            flags |= _HAS_POSITION
            minutes = round(min(place.age_s / 60, _OLDEST_MINUTES))
            details += _PLACE.pack(
                _angle(place.latitude, 90), _angle(place.longitude, 180), minutes
            )
        if self.battery_percent is not None:
            flags |= _HAS_BATTERY
            details += bytes([self.battery_percent])
        return _HEAD.pack(flags, self.incident) + details + text

    def _text_with_precision(self) -> str:
        text, room = self.text, text_room(self.position)
        if len(text.encode()) > room:
            text = text.encode()[: room - len("…".encode())].decode(errors="ignore") + "…"
        return text + _precision(self.position)

    @classmethod
    def parse(cls, data: bytes) -> Self:
        position = battery = None
        try:
            (flags, incident), rest = _HEAD.unpack_from(data), data[_HEAD.size :]
            if flags & _HAS_POSITION:
                (north, east, minutes), rest = _PLACE.unpack_from(rest), rest[_PLACE.size :]
                position = Position(_degrees(north, 90), _degrees(east, 180), minutes * 60.0, None)
            if flags & _HAS_BATTERY:
                (battery,), rest = struct.unpack_from("B", rest), rest[1:]
        except struct.error:
            raise ValueError("the call for help is cut short") from None
        text = unpack(flags >> _CODEC_SHIFT, rest, MAX_DISTRESS_TEXT_BYTES)
        if position and (said := _PRECISION.search(text)):
            text = text[: said.start()]
            position = position._replace(within_m=int(said[1] or 0) * (1000 if said[2] else 1))
        return cls(
            kind=DistressKind(flags & _KIND_BITS),
            incident=incident,
            text=text,
            position=position,
            battery_percent=battery,
            test=bool(flags & _TEST),
        )


def text_room(position: Position | None) -> int:
    """The bytes of text that fit beside its precision."""
    return MAX_DISTRESS_TEXT_BYTES - len(_precision(position).encode())


def _precision(position: Position | None) -> str:
    if position is None or position.within_m is None:
        return ""
    return f" [position ±{span(position.within_m)}]" if position.within_m else _PRECISE


def _angle(degrees: float, limit: int) -> bytes:
    return round(degrees / limit * _HALF_RANGE).to_bytes(3, signed=True)


def _degrees(angle: bytes, limit: int) -> float:
    return int.from_bytes(angle, signed=True) / _HALF_RANGE * limit
