"""What the firmware makes of a packet and of its modem settings, by version. No I/O."""

import re
from dataclasses import replace

from ...mesh.airtime import Modem
from ...profiles.lora import Preset, Region, presets

Version = tuple[int, ...]

BROADCAST = 0xFFFF_FFFF
MAX_HOPS = 7
MAX_PACKET_BYTES = 255
CHANNEL_SLOTS = 8
SIGNS_BROADCASTS: Version = (2, 8)

_HEADER_BYTES = 16
_BITFIELD_BYTES = 2
_PKI_BYTES = 12
_SIGNATURE_BYTES = 66


def parse_version(text: str) -> Version:
    """`2.7.26.54e0d8d` gives (2, 7, 26). Text with no version in it sorts before every version."""
    match = re.match(r"\d{1,4}(\.\d{1,4}){0,2}", text)
    return tuple(map(int, match[0].split("."))) if match else ()


def text_tries(version: Version) -> int:
    """How often the radio transmits a direct text that gets no ACK."""
    return 5 if version >= (2, 8, 1) else 3


def packet_bytes(
    port: int, payload_bytes: int, *, pki: bool = False, sign: bool = False, extra_bytes: int = 0
) -> int:
    """The size on air. A signature is left off when it does not fit, as the firmware does."""
    data_bytes = _tagged_varint_bytes(port) + _tagged_varint_bytes(payload_bytes) + payload_bytes
    size = _HEADER_BYTES + data_bytes + _BITFIELD_BYTES + extra_bytes + (_PKI_BYTES if pki else 0)
    signed_size = size + _SIGNATURE_BYTES
    return signed_size if sign and signed_size <= MAX_PACKET_BYTES else size


def _tagged_varint_bytes(value: int) -> int:
    return 2 if value < 128 else 3


def preset_in_force(region: Region, preset: Preset, version: Version) -> Preset:
    """The firmware quietly runs LONG_FAST in place of a preset that it cannot honour."""
    retired = preset.name == "VERY_LONG_SLOW" and version >= (2, 6)
    return presets()["LONG_FAST"] if retired or preset.bandwidth_hz > region.width_hz else preset


def preset_modem(region: Region, preset: Preset, version: Version) -> Modem:
    preset = preset_in_force(region, preset, version)
    modem = Modem(preset.spreading_factor, preset.bandwidth_hz, preset.coding_rate)
    if region.wide:
        return replace(modem, bandwidth_hz=round(modem.bandwidth_hz * 3.25), preamble_symbols=12)
    return modem
