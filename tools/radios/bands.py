"""What each firmware makes of a region and a preset, whether or not it has them."""

from dataclasses import replace
from typing import NamedTuple

from ...mesh.airtime import Modem
from ...profiles.lora import presets, regions
from ...providers.meshtastic import firmware
from .settings import Settings

_SIBLINGS = ("EU_868", "EU_866", "EU_N_868")
"""2.8 moves a radio in one of these to another, if it is given that one's preset."""


class Tuning(NamedTuple):
    frequency_mhz: float
    modem: Modem
    duty_cycle: float
    """The limit that the radio itself enforces."""


def tune(settings: Settings) -> Tuning | None:
    """None if the radio neither sends nor hears."""
    if settings.region == "UNSET" or lacks_chip(settings):
        return None
    version, region, preset = (
        settings.version,
        regions()[settings.region],
        presets()[settings.preset],
    )
    if not firmware.has(version, region):
        region = regions()["US"]  # It takes the band of UNSET, which is the American one.
    modem = firmware.preset_modem(region, preset, version)
    if settings.coding_rate > (modem.coding_rate if settings.is_2_8 else 0):
        modem = replace(modem, coding_rate=settings.coding_rate)
    title = firmware.preset_in_force(region, preset, version).title
    primary = settings.channels[0] if settings.channels else None
    name = (primary and primary.name) or (title if firmware.has(version, preset) else "Invalid")
    slots = firmware.slot_count(region, modem.bandwidth_hz, version)
    slot = firmware.default_slot(region, name, slots)
    frequency_hz = firmware.slot_frequency_hz(region, modem.bandwidth_hz, slot)
    return Tuning(frequency_hz / 1e6, modem, region.duty_cycle)


def vet(old: Settings, new: Settings) -> Settings:
    """What a radio keeps of a host's LoRa config. 2.7 takes anything; 2.8 mends or drops it."""
    if not new.is_2_8 or new.region == "UNSET":
        return new

    def allowed(region: str) -> list[str]:
        return [each.name for each in firmware.allowed_presets(regions()[region], new.version)]

    if new.region != old.region:
        region = regions()[new.region]
        is_open = firmware.has(new.version, region) and (new.licensed or not region.licensed)
        return new if is_open and new.preset in allowed(new.region) else old
    for name in (new.region, *(_SIBLINGS if new.region in _SIBLINGS else ())):
        if new.preset in allowed(name):
            return replace(new, region=name)
    return replace(new, preset=allowed(new.region)[0])


def as_tuned(settings: Settings) -> Settings:
    """A preset that is too wide for the region reads back as LONG_FAST once it was tried."""
    region = regions().get(settings.region)
    is_too_wide = region and presets()[settings.preset].bandwidth_hz > region.width_hz
    return replace(settings, preset="LONG_FAST") if is_too_wide else settings


def lacks_chip(settings: Settings) -> bool:
    return settings.region == "LORA_24" and not settings.has_2_4_ghz
