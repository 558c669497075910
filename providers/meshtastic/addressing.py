"""How each of the engine's packets is addressed, from what has been heard of its listener.

A flood across a town is a dozen transmissions, and often misses. So a unicast names the neighbour
that repeated its listener's packets to us, and only that one repeats it. No I/O; drills share it.
"""

from dataclasses import dataclass, field, replace
from math import inf
from typing import NamedTuple

from ...mesh import Heard, Packet, Recent, Sign
from .firmware import BROADCAST, last_byte
from .medium import PORT, SIGN_PORT, RadioMedium

# The firmware takes one traceroute from its host in 30 s, and a first hop is given as one.
_FIRST_HOP_GAP_S = 31.0
_PATH_LIFE_S = 6 * 3600.0
# A radio that lacks our key drops our unicasts without a word.
_UNANSWERED_UNICASTS = 3
_FIRST_DOUBT_S, _LONGEST_DOUBT_S = 120.0, 6 * 3600.0
_REMEMBERED_RADIOS = 512


class Received(NamedTuple):
    """A packet that the radio gave its host."""

    sender: int
    id: int
    hops: int
    repeater: int
    """The last byte of the number of whichever radio we heard it from, or 0 if unknown."""
    port: int
    """0 if the radio could not open it."""
    payload: bytes
    is_unicast: bool
    is_answer: bool

    def heard(self) -> Heard:
        if self.port != SIGN_PORT:
            return Heard(self.sender, self.hops, self.payload if self.port == PORT else None)
        if self.is_answer or self.payload:
            return Heard(self.sender, self.hops, sign=Sign.ANSWER)
        return Heard(self.sender, self.hops, sign=Sign.KNOCK if self.is_unicast else Sign.ARRIVAL)


class Envelope(NamedTuple):
    """The fields of the radio's packet around a frame or a sign."""

    to: int
    port: int
    want_ack: bool = False
    request_id: int = 0
    first_hop: int | None = None
    """The radio is to be told this first: the last byte of the one radio that may repeat it."""


class _Path(NamedTuple):
    """The way by which a radio's packet came, in the fewest hops of late."""

    repeater: int = 0
    hops: float = inf
    at: float = -inf


@dataclass(slots=True)
class _Other:
    """What is known of another radio."""

    path: _Path = field(default_factory=_Path)
    is_path_dropped: bool = False
    is_peer: bool = False
    """Whether a frame or a knock has passed between us. A stranger's key changes no price."""
    showed_its_key: bool = False
    has_our_key: bool = False
    doubt_s: float = _FIRST_DOUBT_S
    last_id: int = 0
    last_frame: bytes = b""
    unanswered: int = 0
    """Our unicasts since that frame of its own."""


class Addressing:
    def __init__(self, medium: RadioMedium) -> None:
        self._medium = medium
        self._keyed = medium.keyed
        self._doubted_until: dict[int, float] = {}
        self._others: Recent[int, _Other] = Recent(_REMEMBERED_RADIOS)
        self._first_hop_at = -inf
        self._last_unicast = BROADCAST, b""

    def medium(self, now: float) -> RadioMedium:
        """With the prices that hold now. It is the same object for as long as they do."""
        if self._doubted_until and min(self._doubted_until.values()) <= now:
            self._doubted_until = {n: at for n, at in self._doubted_until.items() if at > now}
            self._reprice()
        return self._medium

    def learn_key(self, number: int) -> None:
        """Our radio holds this one's key, and has likely given it ours."""
        other = self._other(number)
        other.showed_its_key, other.unanswered = True, 0
        if other.is_peer and number not in self._medium.keyed:
            self._doubted_until.pop(number, None)
            self._keyed |= {number}
            self._reprice()

    def doubt_key(self, now: float, number: int) -> None:
        """One of the two radios may lack the other's key, so frames go by broadcast for a while."""
        if number in self._keyed and number not in self._doubted_until:
            other = self._other(number)
            self._doubted_until[number] = now + other.doubt_s
            other.doubt_s = min(4 * other.doubt_s, _LONGEST_DOUBT_S)
            other.has_our_key, other.unanswered = False, 0
            self._reprice()

    def hear(self, now: float, packet: Received) -> None:
        other = self._other(packet.sender)
        has_failed = other.unanswered > 1 or other.is_path_dropped
        if packet.hops <= other.path.hops or has_failed or now - other.path.at > _PATH_LIFE_S:
            other.path, other.is_path_dropped = _Path(packet.repeater, packet.hops, now), False
        if packet.port == PORT:
            self._hear_frame(now, packet)

    def wrap(self, now: float, medium: RadioMedium, packet: Packet) -> Envelope:
        """`medium` is the one by which the engine priced the packet."""
        frame, hop_limit = packet.frame, packet.hop_limit
        to = medium.destination(len(frame), packet.to, hop_limit)
        if packet.to is not None:
            self._peer(packet.to)
        if to == BROADCAST:
            self._note_broadcast(now, frame)
            return Envelope(to, PORT if frame else SIGN_PORT)
        if not frame:
            return Envelope(to, SIGN_PORT, want_ack=True, first_hop=self._drop_path(now, to))
        other = self._other(to)
        self._note_unicast(now, to, frame)
        has_path = 0 < other.path.hops <= hop_limit and other.path.repeater
        return Envelope(
            to,
            PORT,
            request_id=other.last_id if medium.names_request(len(frame), hop_limit) else 0,
            first_hop=other.path.repeater if has_path and self._take_first_hop(now) else None,
        )

    def _hear_frame(self, now: float, packet: Received) -> None:
        other = self._peer(packet.sender)
        if packet.is_unicast:
            other.has_our_key, other.doubt_s = True, _FIRST_DOUBT_S
            self.learn_key(packet.sender)
        elif other.unanswered and packet.payload == other.last_frame:
            self.doubt_key(now, packet.sender)  # It asks again, so has not read our answer.
        other.last_id, other.last_frame, other.unanswered = packet.id, packet.payload, 0

    def _note_unicast(self, now: float, number: int, frame: bytes) -> None:
        other, self._last_unicast = self._other(number), (number, frame)
        other.unanswered += 1
        if other.unanswered >= _UNANSWERED_UNICASTS and not other.has_our_key:
            self.doubt_key(now, number)

    def _note_broadcast(self, now: float, frame: bytes) -> None:
        """The engine has given up on a unicast, if it broadcasts the same frame."""
        number, unicast = self._last_unicast
        if frame and frame == unicast:
            self.doubt_key(now, number)

    def _drop_path(self, now: float, number: int) -> int | None:
        """A next hop that repeats a knock is kept for good, even if it leads nowhere.

        One that stays silent is forgotten, and the radio floods. So name the far radio itself.
        """
        other = self._other(number)
        if other.is_path_dropped or not 0 < other.path.hops < inf or not self._take_first_hop(now):
            return None
        other.is_path_dropped = True
        return last_byte(number)

    def _take_first_hop(self, now: float) -> bool:
        if not self._medium.takes_first_hops or now - self._first_hop_at < _FIRST_HOP_GAP_S:
            return False
        self._first_hop_at = now
        return True

    def _peer(self, number: int) -> _Other:
        other = self._other(number)
        was_stranger, other.is_peer = not other.is_peer, True
        if was_stranger and other.showed_its_key:
            self.learn_key(number)
        return other

    def _other(self, number: int) -> _Other:
        other = self._others.get(number) or _Other()
        self._others.put(number, other)
        return other

    def _reprice(self) -> None:
        self._medium = replace(self._medium, keyed=self._keyed.difference(self._doubted_until))
