"""How long a LoRa packet occupies the air."""

from dataclasses import dataclass
from math import ceil

_SYNC_SYMBOLS = 4.25
_HEADER_SYMBOLS = 8
# From this symbol length on, the chip guards against drift and carries two bits fewer in each.
_LOW_DATA_RATE_SYMBOL_S = 0.016


@dataclass(frozen=True, slots=True)
class Modem:
    """LoRa settings, with the explicit header and CRC that Meshtastic always uses."""

    spreading_factor: int
    bandwidth_hz: int
    coding_rate: int
    """The denominator: 5 for 4/5, up to 8."""
    preamble_symbols: int = 16

    @property
    def symbol_s(self) -> float:
        return (1 << self.spreading_factor) / self.bandwidth_hz

    def airtime_s(self, packet_bytes: int) -> float:
        """Semtech's formula, for a whole packet with every header."""
        guard_bits = 2 if self.symbol_s >= _LOW_DATA_RATE_SYMBOL_S else 0
        bits = 8 * packet_bytes - 4 * self.spreading_factor + 44
        blocks = max(0, ceil(bits / (4 * (self.spreading_factor - guard_bits))))
        fixed_symbols = self.preamble_symbols + _SYNC_SYMBOLS + _HEADER_SYMBOLS
        return self.symbol_s * (fixed_symbols + self.coding_rate * blocks)
