"""A network as the engine sees it: everyone is a neighbour, and sending costs no airtime."""

import secrets
from dataclasses import dataclass, field
from struct import Struct

from ...mesh.medium import Crowd

ADDRESS = Struct(">I")
MAX_FRAME_BYTES = 20 * 1024
"""Holds the longest bundle whole."""


@dataclass(frozen=True, slots=True)
class Network:
    address: int = field(default_factory=lambda: secrets.randbits(8 * ADDRESS.size))
    """New at each start. Peers learn it from the engine's roll call."""
    max_frame_bytes = MAX_FRAME_BYTES
    max_hops = max_answer_hops = 0
    duty_cycle = 1.0

    def airtime_s(self, frame_bytes: int, to: int | None, hop_limit: int = 0) -> float:
        return 0.0

    def transmissions(
        self, frame_bytes: int, to: int | None, hop_limit: int, crowd: Crowd
    ) -> float:
        return 1
