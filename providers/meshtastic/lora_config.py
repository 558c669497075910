"""What a firmware version makes of the LoRa settings that it holds. No I/O.

`primary` is the name of the radio's primary channel, which picks the default frequency slot.
"""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import TypeVar

from ...mesh.airtime import Modem
from ...profiles.lora import Choice, Preset, Region, presets, regions
from .firmware import (
    CHECKS_LORA,
    Version,
    default_slot,
    format_version,
    has,
    parse_version,
    preset_in_force,
    preset_modem,
    slot_count,
    slot_frequency_hz,
)
from .protobufs import config_pb2
from .tuning import Tuning, tolerance_hz

LoRa = config_pb2.Config.LoRaConfig
_Choice = TypeVar("_Choice", bound=Choice)

# The config holds whole kilohertz, and these stand for the chips' odd bandwidths.
_ROUNDED_BANDWIDTHS_HZ = {
    31: 31_250,
    62: 62_500,
    200: 203_125,
    400: 406_250,
    800: 812_500,
    1600: 1_625_000,
}
_ROUNDED_FROM_2_8_HZ = {8: 7_800, 10: 10_400, 16: 15_600, 21: 20_800, 42: 41_700}
_CODING_RATES = range(5, 9)


def region_of(lora: LoRa) -> Region | None:
    return _numbered(regions(), lora.region)


def preset_of(lora: LoRa) -> Preset | None:
    return _numbered(presets(), lora.modem_preset) if lora.use_preset else None


def _numbered(table: Mapping[str, _Choice], number: int) -> _Choice | None:
    return next((each for each in table.values() if each.number == number), None)


def tuning_of(lora: LoRa, version: Version, primary: str) -> Tuning:
    """Firmware runs a region that it lacks as US, and a preset that it lacks as LONG_FAST."""
    region, preset = _region_in_force(lora, version), None
    if lora.use_preset:
        preset = preset_in_force(region, preset_of(lora) or presets()["LONG_FAST"], version)
        modem = _with_coding_rate(preset_modem(region, preset, version), lora, version)
    else:
        modem = _custom_modem(lora, version)
    slots = slot_count(region, modem.bandwidth_hz, version)
    if lora.channel_num:
        slot = (lora.channel_num - 1) % slots + 1
    else:
        slot = default_slot(region, primary or unnamed_channel(lora, version), slots)
    frequency_hz = _hz(lora.override_frequency) or slot_frequency_hz(
        region, modem.bandwidth_hz, slot
    )
    # A small offset makes up for a board's crystal, and so keeps the radio on the frequency.
    if abs(offset_hz := _hz(lora.frequency_offset)) > tolerance_hz(modem.bandwidth_hz):
        frequency_hz += offset_hz
    return Tuning(region, preset, modem, slot, frequency_hz)


def unnamed_channel(lora: LoRa, version: Version) -> str:
    """What the firmware calls a channel with no name."""
    if not lora.use_preset:
        return "Custom"
    if (preset := preset_of(lora)) is None or not has(version, preset):
        return "Invalid"
    return preset_in_force(_region_in_force(lora, version), preset, version).title


def region_fault(lora: LoRa, version: Version, primary: str) -> str | None:
    """Why the radio is not in a region that is known here, and the mend."""
    region = region_of(lora)
    if region and has(version, region):
        return None
    if lora.region == LoRa.UNSET:
        return (
            "The radio has no region, so it neither sends nor receives; give the one where you "
            "are as --region REGION to `waypost team join` or `waypost team invite`, or stop the "
            "daemon and run: waypost radio setup --region REGION"
        )
    if version >= CHECKS_LORA and region is None:
        return (
            f"The duty cycle of the radio's region (number {lora.region}) is unknown here; "
            "upgrade Waypost, or choose another: waypost radio setup --region REGION"
        )
    if region and region.faulty_from and version >= parse_version(region.faulty_from):
        effect = "runs it with the wrong bandwidth"
    else:
        frequency = tuning_of(lora, version, primary).settings["MHz"]
        effect = f"transmits as in the US, on {frequency} MHz with no duty cycle"
    return (
        f"The radio is set to the region {region.name if region else lora.region}, "
        f"{lacking(region, version)}, so it {effect}, which may be unlawful where you are; "
        "change its firmware, or its region: waypost radio setup --region REGION"
    )


def modem_fault(lora: LoRa, version: Version, primary: str) -> str | None:
    """Why the radio's speed is unknown, or not the one that it shows, and the mend."""
    mend = "choose a preset, as in: waypost radio setup --preset LONG_FAST"
    if not lora.use_preset:
        if lora.coding_rate in _CODING_RATES and 5 <= lora.spread_factor <= 12 and lora.bandwidth:
            return None
        return (
            "The radio's custom modem settings are incomplete, so airtime cannot be counted; "
            f"{mend}"
        )
    preset = preset_of(lora)
    if preset and has(version, preset):
        return None
    if version >= CHECKS_LORA and preset is None:
        return (
            f"The airtime of the radio's preset (number {lora.modem_preset}) is unknown here; "
            f"upgrade Waypost, or {mend}"
        )
    return (
        f"The radio is set to the preset {preset.name if preset else lora.modem_preset}, "
        f"{lacking(preset, version)}, so it runs {tuning_of(lora, version, primary)} and hears no "
        f"radio that has that preset; change its firmware, or {mend}"
    )


def lacking(choice: Choice | None, version: Version) -> str:
    """A clause that says which firmware would have it."""
    clause = f"which its firmware ({format_version(version)}) lacks"
    if choice is None:
        return clause
    is_too_old = version < parse_version(choice.first)
    span = f"it came with {choice.first}" if is_too_old else f"it ended with {choice.last}"
    return f"{clause} ({span})"


def _region_in_force(lora: LoRa, version: Version) -> Region:
    region = region_of(lora)
    return region if region and has(version, region) else regions()["US"]


def _custom_modem(lora: LoRa, version: Version) -> Modem:
    """Gaps are filled from LONG_FAST, as 2.8 fills them."""
    rounded = _ROUNDED_BANDWIDTHS_HZ | (_ROUNDED_FROM_2_8_HZ if version >= (2, 8) else {})
    usual = presets()["LONG_FAST"]
    return Modem(
        lora.spread_factor if 5 <= lora.spread_factor <= 12 else usual.spreading_factor,
        rounded.get(lora.bandwidth, lora.bandwidth * 1000) or usual.bandwidth_hz,
        lora.coding_rate if lora.coding_rate in _CODING_RATES else usual.coding_rate,
    )


def _with_coding_rate(modem: Modem, lora: LoRa, version: Version) -> Modem:
    if lora.coding_rate not in _CODING_RATES or version < (2, 7, 18):
        return modem
    # From 2.8 a coding rate of the owner's can only add to the preset's.
    least = modem.coding_rate if version >= (2, 8) else 0
    return replace(modem, coding_rate=max(least, lora.coding_rate))


def _hz(mhz: float) -> int:
    return round(mhz * 1e6) if math.isfinite(mhz) else 0
