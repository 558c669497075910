"""The cheapest way to wrap a frame for one radio, and its price. No I/O, so drills share it."""

from dataclasses import dataclass
from math import sqrt

from ...mesh.airtime import Modem
from ...mesh.medium import Crowd
from .firmware import (
    BROADCAST,
    MAX_HOPS,
    MAX_PACKET_BYTES,
    SIGNS_BROADCASTS,
    Version,
    packet_bytes,
    text_tries,
)

PORT = 256
"""Meshtastic's PRIVATE_APP, which the firmware never rate-limits."""
SIGN_PORT = 5
"""ROUTING_APP. The firmware never seals it to one radio, and even a ROUTER repeats it."""
_TEXT_PORT = 1
_REQUEST_ID_BYTES = 5

_REPEATS_EVERY_COPY: Version = (2, 8)
"""From here a radio remembers nothing that it cannot read, and so never gives way."""
_TAKES_FIRST_HOPS: tuple[Version, Version] = (2, 7, 13), (2, 8)
"""2.8 learns a route only from a packet that came over the air."""
_USUAL_NEIGHBOURS = 14
# Fitted to modelled towns: the repeats at each hop where radios give way, over the root of the
# number of neighbours; and where they do not, the share of those in range who hear a copy.
_REPEATS_FACTOR = 1.15
_HEARD_IN_A_STORM = 0.55


@dataclass(frozen=True, slots=True)
class RadioMedium:
    """A radio as a `Medium`.

    Up to firmware 2.7 a broadcast on the channel is the smallest packet, but only a unicast can be
    given to one repeater. 2.8 adds a 66-byte signature to a broadcast that has room for one, so
    there a PKI unicast, at 12 bytes, wins for short frames. No frame asks for the radio's ACK,
    which costs a packet and proves nothing.
    """

    address: int
    modem: Modem
    duty_cycle: float
    max_hops: int
    version: Version
    keyed: frozenset[int] = frozenset()
    """The radios that this one can reach by PKI."""
    max_frame_bytes: int = 219
    """What a PKI unicast holds, so that a frame fits whichever way it is sent."""
    channels: tuple[str, ...] = ()
    max_answer_hops = MAX_HOPS

    @property
    def text_tries(self) -> int:
        return text_tries(self.version)

    @property
    def repeats_every_copy(self) -> bool:
        return self.version >= _REPEATS_EVERY_COPY

    @property
    def takes_first_hops(self) -> bool:
        """Whether its host can tell it which neighbour is to repeat a unicast."""
        return _TAKES_FIRST_HOPS[0] <= self.version < _TAKES_FIRST_HOPS[1]

    def destination(self, frame_bytes: int, to: int | None, hop_limit: int = 0) -> int:
        """What to put in the packet's `to`, from which the radio picks the encryption."""
        if to is None or (frame_bytes and to not in self.keyed):
            return BROADCAST
        if not frame_bytes or (hop_limit and self.takes_first_hops):
            return to
        is_smaller = self._size(frame_bytes, to, 0) < self._size(frame_bytes, BROADCAST, 0)
        return to if is_smaller else BROADCAST

    def names_request(self, frame_bytes: int, hop_limit: int) -> bool:
        """Whether a unicast has the need and the room to name the packet that it follows."""
        size = packet_bytes(PORT, frame_bytes, pki=True, extra_bytes=_REQUEST_ID_BYTES)
        return bool(frame_bytes and hop_limit) and size <= MAX_PACKET_BYTES

    def airtime_s(self, frame_bytes: int, to: int | None, hop_limit: int = 0) -> float:
        destination = self.destination(frame_bytes, to, hop_limit)
        return self.modem.airtime_s(self._size(frame_bytes, destination, hop_limit))

    def transmissions(
        self, frame_bytes: int, to: int | None, hop_limit: int, crowd: Crowd
    ) -> float:
        """An estimate, which takes the repeaters to run this radio's firmware."""
        unheard = 0 if crowd.is_all else min(_USUAL_NEIGHBOURS, len(self.keyed))
        neighbours = max(1, crowd.heard, unheard)
        if frame_bytes and self.repeats_every_copy:
            growth = max(1, _HEARD_IN_A_STORM * neighbours)
            return 1 + neighbours * sum(growth**hop for hop in range(hop_limit))
        each_hop = min(neighbours, _REPEATS_FACTOR * sqrt(neighbours))
        if frame_bytes and self.destination(frame_bytes, to, hop_limit) != BROADCAST and hop_limit:
            return 2 + (hop_limit - 1) * each_hop
        return 1 + hop_limit * each_hop

    def text_airtime_s(self, text_bytes: int, is_direct: bool) -> float:
        sign = not is_direct and self.version >= SIGNS_BROADCASTS
        return self.modem.airtime_s(packet_bytes(_TEXT_PORT, text_bytes, pki=is_direct, sign=sign))

    def _size(self, frame_bytes: int, destination: int, hop_limit: int) -> int:
        sign = destination == BROADCAST and self.version >= SIGNS_BROADCASTS
        if not frame_bytes:
            return packet_bytes(SIGN_PORT, 0, sign=sign)
        if destination == BROADCAST:
            return packet_bytes(PORT, frame_bytes, sign=sign)
        extra_bytes = _REQUEST_ID_BYTES * self.names_request(frame_bytes, hop_limit)
        return packet_bytes(PORT, frame_bytes, pki=True, extra_bytes=extra_bytes)
