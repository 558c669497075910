"""What each firmware makes of a region and a preset, whether or not it has them.

This is kept apart from what the link knows of them, so that the one can test the other.
"""

from dataclasses import replace
from typing import NamedTuple

from ...mesh.airtime import Modem
from ...profiles.lora import presets, regions
from ...providers.meshtastic.firmware import preset_modem
from .settings import Settings

_ANYWHERE = (
    "LONG_FAST",
    "LONG_SLOW",
    "LONG_MODERATE",
    "MEDIUM_SLOW",
    "MEDIUM_FAST",
    "SHORT_SLOW",
    "SHORT_FAST",
)
_PRESETS_OF_2_7 = (*_ANYWHERE, "SHORT_TURBO", "LONG_TURBO")
_EUROPEAN_PRESETS = {
    "EU_868": _ANYWHERE,
    "EU_866": ("LITE_FAST", "LITE_SLOW"),
    "EU_N_868": ("NARROW_SLOW", "NARROW_FAST"),
}
"""What 2.8 allows in each, with the default first. Another's preset moves the radio there."""


class Tuning(NamedTuple):
    frequency_mhz: float
    modem: Modem
    duty_cycle: float
    """The limit that the radio itself enforces."""


def tune(settings: Settings) -> Tuning | None:
    """None if the radio neither sends nor hears."""
    if settings.region == "UNSET" or _lacks_chip(settings):
        return None
    # 2.7 gives a region that it lacks the band of UNSET, which is the American one.
    region = regions()[settings.region if _has_region(settings) else "US"]
    has_preset = settings.is_2_8 or settings.preset in _PRESETS_OF_2_7
    preset = presets()[settings.preset if has_preset else "LONG_FAST"]
    if preset.bandwidth_hz > region.width_hz:
        preset = presets()["LONG_FAST"]
    modem = preset_modem(region, preset, settings.version)
    title = preset.name.replace("MODERATE", "MOD").title().replace("_", "")
    primary = settings.channels[0] if settings.channels else None
    name = (primary and primary.name) or (title if has_preset else "Invalid")
    gap_hz, margin_hz = {"EU_866": (400_000, 37_500), "EU_N_868": (0, 10_400)}.get(
        region.name, (0, 0)
    )
    slot_hz = gap_hz + 2 * margin_hz + modem.bandwidth_hz
    slots = (region.width_hz + gap_hz) / slot_hz
    count = max(1, round(slots) if settings.is_2_8 else int(slots))
    slot = 0 if region.name == "EU_N_868" else _hash(name) % count
    offset_hz = margin_hz + modem.bandwidth_hz / 2 + slot * slot_hz
    return Tuning(round(region.from_mhz + offset_hz / 1e6, 3), modem, region.duty_cycle)


def vet(old: Settings, new: Settings) -> Settings:
    """What a radio keeps of a host's LoRa config. 2.7 takes anything; 2.8 mends or drops it."""
    if not new.is_2_8:
        return new
    fits = new.preset in _presets_of_2_8(new.region)
    if new.region != old.region:
        return new if fits and _has_region(new) else old
    if fits:
        return new
    if new.region in _EUROPEAN_PRESETS:
        for region, allowed in _EUROPEAN_PRESETS.items():
            if new.preset in allowed:
                return replace(new, region=region)
    return replace(new, preset=_presets_of_2_8(new.region)[0])


def after_restart(settings: Settings) -> Settings:
    """The settings that a host reads back once the radio has tried them."""
    if _lacks_chip(settings):
        return replace(settings, region="UNSET")
    region = regions().get(settings.region)
    if region and presets()[settings.preset].bandwidth_hz > region.width_hz:
        return replace(settings, preset="LONG_FAST")
    return settings


def _lacks_chip(settings: Settings) -> bool:
    return settings.region == "LORA_24" and not settings.has_2_4_ghz


def _has_region(settings: Settings) -> bool:
    is_amateur = settings.region.startswith("ITU")
    if settings.is_2_8:
        return settings.region != "UA_868" and (settings.licensed or not is_amateur)
    return not is_amateur and settings.region not in ("EU_866", "EU_N_868")


def _presets_of_2_8(region: str) -> tuple[str, ...]:
    if region.startswith("ITU"):
        return ("TINY_FAST", "TINY_SLOW") if "_2M" in region else _EUROPEAN_PRESETS["EU_N_868"]
    return _EUROPEAN_PRESETS.get(region, (*_PRESETS_OF_2_7, "MEDIUM_TURBO"))


def _hash(name: str) -> int:
    """Bernstein's, by which the primary channel's name picks a frequency."""
    value = 5381
    for byte in name.encode():
        value = (value * 33 + byte) & 0xFFFF_FFFF
    return value
