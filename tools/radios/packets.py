"""Packets as the model sees them. Nothing is encrypted: a packet names the key that it needs."""

from enum import IntEnum
from hashlib import sha256
from typing import NamedTuple

from ...providers.meshtastic.firmware import BROADCAST, MAX_PACKET_BYTES

TEXT_PORT = 1
POSITION_PORT = 3
NODEINFO_PORT = 4
ROUTING_PORT = 5
ADMIN_PORT = 6
WAYPOINT_PORT = 8
ALERT_PORT = 11
TELEMETRY_PORT = 67
TRACEROUTE_PORT = 70

_SIGNATURE_BYTES = 66


class Result(IntEnum):
    """The firmware's codes, as `queueStatus` and routing packets give them."""

    OK = 0
    MAX_RETRANSMIT = 5
    NO_CHANNEL = 6
    TOO_LARGE = 7
    DUTY_CYCLE_LIMIT = 9
    QUEUE_FULL = 32
    BAD_REQUEST = 32
    TRANSMIT_DISABLED = 34
    PKI_FAILED = 34
    PKI_UNKNOWN_PUBKEY = 35
    RATE_LIMIT_EXCEEDED = 38
    PKI_SEND_FAIL_PUBLIC_KEY = 39

    @property
    def payload(self) -> bytes:
        """A `Routing` protobuf with this as its `error_reason`."""
        return bytes((0x18, self))


class Priority(IntEnum):
    BACKGROUND = 10
    DEFAULT = 64
    RELIABLE = 70
    RESPONSE = 80
    HIGH = 100
    ACK = 120


class Channel(NamedTuple):
    name: str
    key: bytes


PUBLIC = Channel("", b"\x01")
PRIVATE = Channel("waypost", b"virtual radios keep no secrets..")


def usual_key(number: int) -> bytes:
    """The public key of a radio that had this number on 2.7, and copies nobody's."""
    return sha256(number.to_bytes(4)).digest()


class Request(NamedTuple):
    """What a host asks its radio to send."""

    port: int
    payload: bytes
    to: int = BROADCAST
    channel_index: int = 0
    hop_limit: int = 0
    want_ack: bool = False
    id: int = 0
    priority: int = 0
    request_id: int = 0
    want_response: bool = False
    to_key: bytes = b""
    """If given, the only key that it may be encrypted to."""
    emoji: int = 0
    reply_id: int = 0
    """The text that it replies or reacts to."""


class AirPacket(NamedTuple):
    sender: int
    id: int
    to: int
    port: int
    payload: bytes
    channel: Channel | None
    """None when it is encrypted to the key of the radio that it is for."""
    size_bytes: int = 0
    hop_start: int = 0
    hop_limit: int = 0
    want_ack: bool = False
    request_id: int = 0
    want_response: bool = False
    next_hop: int = 0
    """The last byte of the one radio that may relay it, or 0 for any."""
    relayer: int = 0
    """The radio that transmitted this copy."""
    sender_key: bytes = b""
    to_key: bytes = b""
    emoji: int = 0
    reply_id: int = 0
    is_signed: bool = False

    @property
    def has_room_for_signature(self) -> bool:
        return self.size_bytes + _SIGNATURE_BYTES <= MAX_PACKET_BYTES

    def with_signature(self) -> "AirPacket":
        return self._replace(is_signed=True, size_bytes=self.size_bytes + _SIGNATURE_BYTES)

    def without_signature(self) -> "AirPacket":
        return self._replace(is_signed=False, size_bytes=self.size_bytes - _SIGNATURE_BYTES)

    @property
    def hops(self) -> int:
        return self.hop_start - self.hop_limit


class Transmission(NamedTuple):
    at_s: float
    airtime_s: float
    packet: AirPacket
    frequency_mhz: float = 0.0


def usual_priority(packet: Request | AirPacket) -> Priority:
    if packet.port == ROUTING_PORT:
        return Priority.ACK
    if packet.port == TEXT_PORT:
        return Priority.HIGH
    if packet.request_id:
        return Priority.RESPONSE
    return Priority.RELIABLE if packet.want_ack or packet.want_response else Priority.DEFAULT
