"""What the firmware makes of a packet and of its modem settings, by version. No I/O."""

import re
from dataclasses import replace

from ...mesh.airtime import Modem
from ...profiles.lora import Choice, Preset, Region, presets, regions

Version = tuple[int, ...]

BROADCAST = 0xFFFF_FFFF
MAX_HOPS = 7
MAX_PACKET_BYTES = 255
CHANNEL_SLOTS = 8
SIGNS_BROADCASTS: Version = (2, 8)
NEWEST: Version = (2, 8, 1)
CHECKS_LORA: Version = (2, 8)
"""From here the firmware refuses or corrects LoRa settings that it cannot run."""

_HEADER_BYTES = 16
_BITFIELD_BYTES = 2
_PKI_BYTES = 12
_SIGNATURE_BYTES = 66


def format_version(version: Version) -> str:
    return ".".join(map(str, version)) or "of unknown version"


def parse_version(text: str) -> Version:
    """`2.7.26.54e0d8d` gives (2, 7, 26). Text with no version in it sorts before every version."""
    match = re.match(r"\d{1,4}(\.\d{1,4}){0,2}", text)
    return tuple(map(int, match[0].split("."))) if match else ()


def text_tries(version: Version) -> int:
    """How often the radio transmits a direct text that gets no ACK."""
    return 5 if version >= (2, 8, 1) else 3


def last_byte(number: int) -> int:
    """How a packet's header names a repeater. 0 stands for none."""
    return number & 0xFF or 0xFF


def packet_bytes(
    port: int, payload_bytes: int, *, pki: bool = False, sign: bool = False, extra_bytes: int = 0
) -> int:
    """The size on air. A signature is left off when it does not fit, as the firmware does."""
    data_bytes = _tagged_varint_bytes(port)
    if payload_bytes:
        data_bytes += _tagged_varint_bytes(payload_bytes) + payload_bytes
    size = _HEADER_BYTES + data_bytes + _BITFIELD_BYTES + extra_bytes + (_PKI_BYTES if pki else 0)
    signed_size = size + _SIGNATURE_BYTES
    return signed_size if sign and signed_size <= MAX_PACKET_BYTES else size


def _tagged_varint_bytes(value: int) -> int:
    return 2 if value < 128 else 3


def has(version: Version, choice: Choice) -> bool:
    """Whether this firmware has the region or preset."""
    last = parse_version(choice.last)
    return parse_version(choice.first) <= version and version[: len(last)] <= last


def allowed_presets(region: Region, version: Version) -> list[Preset]:
    """Those that the firmware runs as asked in this region, the default first."""
    listed = {name for each in regions().values() for name in each.presets}
    common = sorted(presets().keys() - listed, key=lambda name: presets()[name].number)
    offered = (presets()[name] for name in region.presets or common)
    return [each for each in offered if preset_in_force(region, each, version) == each]


def preset_in_force(region: Region, preset: Preset, version: Version) -> Preset:
    """The firmware quietly runs LONG_FAST in place of a preset that it cannot honour."""
    is_honoured = has(version, preset) and preset.bandwidth_hz <= region.width_hz
    return preset if is_honoured else presets()["LONG_FAST"]


def preset_modem(region: Region, preset: Preset, version: Version) -> Modem:
    preset = preset_in_force(region, preset, version)
    modem = Modem(preset.spreading_factor, preset.bandwidth_hz, preset.coding_rate)
    if region.wide:
        return replace(modem, bandwidth_hz=round(modem.bandwidth_hz * 3.25), preamble_symbols=12)
    return modem


def slot_count(region: Region, bandwidth_hz: int, version: Version) -> int:
    """2.8 rounds where 2.7 rounds down, so in some bands one name gives them different slots."""
    slots = (region.width_hz + region.spacing_hz) / _slot_width_hz(region, bandwidth_hz)
    return max(1, int(slots + 0.5 if version >= (2, 8) else slots))


def default_slot(region: Region, primary_name: str, slots: int) -> int:
    """Slots count from 1. The hash is djb2."""
    digest = 5381
    for byte in primary_name.encode():
        digest = (digest * 33 + byte) & 0xFFFF_FFFF
    return region.slot or digest % slots + 1


def slot_frequency_hz(region: Region, bandwidth_hz: int, slot: int) -> int:
    first_hz = region.from_mhz * 1e6 + region.padding_hz + bandwidth_hz / 2
    return round(first_hz + (slot - 1) * _slot_width_hz(region, bandwidth_hz))


def _slot_width_hz(region: Region, bandwidth_hz: int) -> int:
    return region.spacing_hz + 2 * region.padding_hz + bandwidth_hz
