"""Meshtastic's regions and modem presets, by the names that its firmware gives them."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cache
from pathlib import Path
from typing import Any


@dataclass(frozen=True, slots=True)
class Choice:
    """A region or a preset: one value of a setting, which only some firmware versions have."""

    name: str
    _: KW_ONLY
    number: int
    """Its value in the protobufs. The `meshtastic` package lacks the newest."""
    first: str = ""
    """The first version that has it. Empty if it is older than 2.5."""
    last: str = ""
    """The last version that has it, where "2.7" takes in every 2.7. Empty if the newest has it."""


@dataclass(frozen=True, slots=True)
class Region(Choice):
    from_mhz: float
    to_mhz: float
    duty_percent: float
    power_dbm: int
    wide: bool = False
    """Uses the 2.4 GHz chip, which widens every preset."""
    licensed: bool = False
    """An amateur band, where encryption is forbidden."""
    faulty_from: str = ""
    """A version before `first` from which the firmware knew the region, but ran it wrongly."""
    presets: Sequence[str] = ()
    """The only ones allowed, the default first. Empty allows those that no region lists."""
    spacing_hz: int = 0
    """Between two frequency slots."""
    padding_hz: int = 0
    """On each side of the signal, within its slot."""
    slot: int = 0
    """The default frequency slot, from 1. With 0, the primary channel's name picks it."""

    def __post_init__(self) -> None:
        if not (0 < self.from_mhz < self.to_mhz and 0 < self.duty_percent <= 100):
            raise ValueError(f"impossible band or duty cycle in {self}")

    @property
    def duty_cycle(self) -> float:
        return self.duty_percent / 100

    @property
    def width_hz(self) -> int:
        return round((self.to_mhz - self.from_mhz) * 1e6)


@dataclass(frozen=True, slots=True)
class Preset(Choice):
    spreading_factor: int
    bandwidth_hz: int
    coding_rate: int
    spelling: str = ""
    """Its `title`, where that is irregular."""

    def __post_init__(self) -> None:
        if not (5 <= self.spreading_factor <= 12 and 5 <= self.coding_rate <= 8):
            raise ValueError(f"impossible spreading factor or coding rate in {self}")
        if self.bandwidth_hz <= 0:
            raise ValueError(f"impossible bandwidth in {self}")

    @property
    def title(self) -> str:
        """As in LongFast. A channel with no name goes by this one."""
        return self.spelling or self.name.title().replace("_", "")


@cache
def regions() -> Mapping[str, Region]:
    return {name: Region(name, **row) for name, row in read_table("regions").items()}


@cache
def presets() -> Mapping[str, Preset]:
    return {name: Preset(name, **row) for name, row in read_table("presets").items()}


def read_table(name: str) -> dict[str, Any]:
    with Path(__file__).with_name(f"{name}.toml").open("rb") as file:
        return dict(tomllib.load(file)[name])
