"""The cheapest way to wrap a frame for one radio, and its price. No I/O, so drills share it."""

from dataclasses import dataclass

from ...mesh.airtime import Modem
from .firmware import BROADCAST, MAX_HOPS, SIGNS_BROADCASTS, Version, packet_bytes, text_tries

PORT = 256
"""Meshtastic's PRIVATE_APP, which the firmware never rate-limits."""
_TEXT_PORT = 1


@dataclass(frozen=True, slots=True)
class RadioMedium:
    """A radio as a `Medium`.

    Up to firmware 2.7 a broadcast on the channel is always cheapest. 2.8 adds a 66-byte signature
    to a broadcast that has room for one, so there a PKI unicast, at 12 bytes, wins for short
    frames. Nothing asks for the radio's ACK, which costs a frame and proves nothing.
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

    def destination(self, frame_bytes: int, to: int | None) -> int:
        """What to put in the packet's `to`, from which the radio picks the encryption."""
        if to in self.keyed and self._size(frame_bytes, to) < self._size(frame_bytes, BROADCAST):
            return to
        return BROADCAST

    def airtime_s(self, frame_bytes: int, to: int | None) -> float:
        return self.modem.airtime_s(self._size(frame_bytes, self.destination(frame_bytes, to)))

    def text_airtime_s(self, text_bytes: int, is_direct: bool) -> float:
        sign = not is_direct and self.version >= SIGNS_BROADCASTS
        return self.modem.airtime_s(packet_bytes(_TEXT_PORT, text_bytes, pki=is_direct, sign=sign))

    def _size(self, frame_bytes: int, destination: int) -> int:
        if destination == BROADCAST:
            return packet_bytes(PORT, frame_bytes, sign=self.version >= SIGNS_BROADCASTS)
        return packet_bytes(PORT, frame_bytes, pki=True)
