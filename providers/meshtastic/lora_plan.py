"""The region and preset that setup would give a radio. No I/O."""

from collections.abc import Iterable
from copy import deepcopy

from ...profiles.lora import Preset, Region, presets, regions
from ..contract.errors import Refusal
from .firmware import CHECKS_LORA, Version, allowed_presets, has, slot_count
from .lora_config import LoRa, lacking, preset_of, region_of, tuning_of


def planned(
    lora: LoRa, version: Version, region: str | None, preset: str | None, theirs: LoRa | None
) -> LoRa:
    """The settings with the region and preset as typed. `theirs` are those of a radio to join."""
    new = deepcopy(lora)
    if region is None and preset is None:
        return new
    band = _region(lora, version, region)
    is_new_region = band.number != lora.region
    new.region = LoRa.RegionCode.ValueType(band.number)
    if preset is not None:
        _set_preset(new, _typed_preset(band, version, preset))
    elif is_new_region and lora.use_preset:
        _set_preset(new, _first_preset(lora, band, version, theirs))
    if new != lora and version >= CHECKS_LORA:
        # It would refuse the whole change over a slot that is no longer there.
        bandwidth_hz = tuning_of(new, version, "").modem.bandwidth_hz
        if new.channel_num > slot_count(band, bandwidth_hz, version):
            new.channel_num = 0
    return new


def region_spelt(typed: str) -> Region | None:
    """Letter case, spaces and punctuation do not count."""
    return next((each for each in regions().values() if _bare(each.name) == _bare(typed)), None)


def preset_spelt(typed: str) -> Preset | None:
    bare = _bare(typed).replace("RANGE", "")  # The apps write "Long Range - Fast".
    spelt = (each for each in presets().values() if bare in (_bare(each.name), _bare(each.title)))
    return next(spelt, None)


def _set_preset(lora: LoRa, preset: Preset) -> None:
    if preset != preset_of(lora):
        lora.use_preset, lora.modem_preset = True, LoRa.ModemPreset.ValueType(preset.number)
        lora.coding_rate = preset.coding_rate  # Or the old one would override the preset's.


def _region(lora: LoRa, version: Version, typed: str | None) -> Region:
    usable = [each for each in regions().values() if not each.licensed and has(version, each)]
    present = region_of(lora)
    if typed is None:
        if present is None or present not in usable:
            raise Refusal("needs_region", "A preset depends on the region; give --region as well.")
        return present
    region = region_spelt(typed)
    if region is None or region.licensed:
        raise Refusal(
            "unknown_region", f"There is no licence-free region {typed!r}; try {_names(usable)}."
        )
    if region not in usable:
        raise Refusal(
            "unsupported_region",
            f"The radio cannot use the region {region.name}, {lacking(region, version)}; "
            f"change its firmware, or choose yours from {_names(usable)}.",
        )
    if present in usable and present != region:
        raise Refusal(
            "region_is_set",
            "The radio has a region already, and another could raise its power or duty cycle; "
            "if it is wrong, change it in the Meshtastic app.",
        )
    return region


def _typed_preset(region: Region, version: Version, typed: str) -> Preset:
    allowed = allowed_presets(region, version)
    if (preset := preset_spelt(typed)) is None:
        raise Refusal("unknown_preset", f"There is no preset {typed!r}; try {_names(allowed)}.")
    if preset in allowed:
        return preset
    if not has(version, preset):
        cause = lacking(preset, version)
    elif preset.bandwidth_hz > region.width_hz:
        cause = f"which is wider than the band of {region.name}"
    else:
        cause = f"which the firmware does not allow in {region.name}"
    raise Refusal(
        "unsupported_preset",
        f"The radio cannot use the preset {preset.name}, {cause}; try {_names(allowed)}.",
    )


def _first_preset(lora: LoRa, region: Region, version: Version, theirs: LoRa | None) -> Preset:
    """That of the radio to join, or else the one that the firmware would keep or take."""
    own = preset_of(lora)
    is_new = lora.region == LoRa.UNSET and own == presets()["LONG_FAST"]
    if is_new and region.name == "US" and version >= (2, 8, 1):
        own = presets()["LONG_TURBO"]
    allowed = allowed_presets(region, version)
    liked = (preset_of(theirs or LoRa()), own)
    return next((each for each in liked if each and each in allowed), allowed[0])


def _names(choices: Iterable[Region | Preset]) -> str:
    return ", ".join(sorted(each.name for each in choices))


def _bare(name: str) -> str:
    return "".join(filter(str.isalnum, name.upper()))
