"""What a radio really does on the air, and what keeps two radios apart. No I/O."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from ...mesh.airtime import Modem
from ...profiles.lora import Preset, Region, presets, regions
from .firmware import (
    NEWEST,
    allowed_presets,
    parse_version,
    preset_modem,
    slot_count,
    slot_frequency_hz,
)

Settings = Mapping[str, str]
"""By name, as a link reports them and a roster holds them. Any may be missing."""

LABELS = ("region", "preset")
"""Settings that only name what MHz, kHz and SF decide."""
_SET_PRESET = "run `waypost radio setup --preset {preset}`"


@dataclass(frozen=True, slots=True)
class Tuning:
    region: Region
    preset: Preset | None
    """None for modem settings of the owner's own."""
    modem: Modem
    slot: int
    """The frequency slot, from 1, unless the owner has overridden the frequency."""
    frequency_hz: int

    def __str__(self) -> str:
        modem = "SF{SF} at {kHz} kHz".format_map(self.settings)
        preset = f"{self.preset.name} ({modem})" if self.preset else modem
        return f"{preset} on {self.settings['MHz']} MHz"

    @property
    def settings(self) -> dict[str, str]:
        """The coding rate is not among them, since each frame's header tells it."""
        return {
            "region": self.region.name,
            "preset": self.preset.name if self.preset else "custom",
            "MHz": f"{self.frequency_hz / 1e6:.3f}",
        } | _modem_settings(self.modem)


class Difference(NamedTuple):
    setting: str
    own: str
    theirs: str


def tolerance_hz(bandwidth_hz: float) -> float:
    """A LoRa receiver follows a signal that is off by up to a quarter of its bandwidth."""
    return bandwidth_hz / 4


def differences(own: Settings, theirs: Settings) -> list[Difference]:
    """Every setting that keeps the two radios from hearing each other, and no other."""
    theirs = _spelt_out(theirs)
    found = []
    if _is_off_frequency(own, theirs):
        if "MHz" in theirs:
            found.append(Difference("frequency", f"{own['MHz']} MHz", f"{theirs['MHz']} MHz"))
        else:
            found.append(Difference("region", own["region"], theirs["region"]))
    for key, setting, form in ("kHz", "bandwidth", "{} kHz"), ("SF", "spreading factor", "SF{}"):
        if key in own and theirs.get(key, own[key]) != own[key]:
            found.append(Difference(setting, form.format(own[key]), form.format(theirs[key])))
    return found


def how_to_match(own: Settings, theirs: Settings, take_preset: str = _SET_PRESET) -> str:
    """The next step for a radio that differs. A new preset moves the frequency, so it is first."""
    theirs, region = _spelt_out(theirs), regions()[own["region"]]
    if not shares_band(region, theirs):
        return f"their band is not {region.name}, so correct the wrong region in the Meshtastic app"
    modem = {key: theirs.get(key, own[key]) for key in ("kHz", "SF")}
    if not modem.items() <= own.items():
        for preset in allowed_presets(region, NEWEST):
            if _modem_settings(preset_modem(region, preset, NEWEST)) == modem:
                return take_preset.format(preset=preset.name)
    elif slot := _slot_at(region, round(_hz(own["kHz"], 1e3)), _hz(theirs["MHz"], 1e6)):
        return f"set its frequency slot to {slot} in the Meshtastic app, with no override or offset"
    return "make its LoRa settings match in the Meshtastic app"


def _modem_settings(modem: Modem) -> dict[str, str]:
    return {"kHz": f"{modem.bandwidth_hz / 1e3:g}", "SF": str(modem.spreading_factor)}


def _spelt_out(settings: Settings) -> Settings:
    """A roster from the first release has only the labels."""
    region = regions().get(settings.get("region", ""))
    preset = presets().get(settings.get("preset", ""))
    if not (region and preset):
        return settings
    modem = preset_modem(region, preset, parse_version(preset.first))
    return {**_modem_settings(modem), **settings}


def _is_off_frequency(own: Settings, theirs: Settings) -> bool:
    if "MHz" not in own:
        return False
    if "MHz" not in theirs:
        return not shares_band(regions()[own["region"]], theirs)
    apart_hz = abs(_hz(own["MHz"], 1e6) - _hz(theirs["MHz"], 1e6))
    return apart_hz > tolerance_hz(_hz(own["kHz"], 1e3))


def shares_band(region: Region, theirs: Settings) -> bool:
    if "MHz" in theirs:
        return region.from_mhz * 1e6 <= _hz(theirs["MHz"], 1e6) <= region.to_mhz * 1e6
    other = regions().get(theirs.get("region", ""), region)
    return other.from_mhz < region.to_mhz and region.from_mhz < other.to_mhz


def _slot_at(region: Region, bandwidth_hz: int, frequency_hz: float) -> int | None:
    for slot in range(1, slot_count(region, bandwidth_hz, NEWEST) + 1):
        apart_hz = abs(slot_frequency_hz(region, bandwidth_hz, slot) - frequency_hz)
        if apart_hz <= tolerance_hz(bandwidth_hz):
            return slot
    return None


def _hz(text: str, unit_hz: float) -> float:
    """Another hub wrote the roster, so the text may be no number."""
    try:
        return float(text) * unit_hz
    except ValueError:
        return 0
