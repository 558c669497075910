"""Meshtastic's regions and modem presets, by the names that its firmware gives them."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any


@dataclass(frozen=True, slots=True)
class Region:
    name: str
    from_mhz: float
    to_mhz: float
    duty_percent: float
    power_dbm: int
    wide: bool = False
    """Uses the 2.4 GHz chip, which widens every preset."""
    licensed: bool = False
    """An amateur band, where encryption is forbidden."""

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
class Preset:
    name: str
    spreading_factor: int
    bandwidth_hz: int
    coding_rate: int

    def __post_init__(self) -> None:
        if not (5 <= self.spreading_factor <= 12 and 5 <= self.coding_rate <= 8):
            raise ValueError(f"impossible spreading factor or coding rate in {self}")
        if self.bandwidth_hz <= 0:
            raise ValueError(f"impossible bandwidth in {self}")


@cache
def regions() -> Mapping[str, Region]:
    return {name: Region(name, **row) for name, row in _table("regions").items()}


@cache
def presets() -> Mapping[str, Preset]:
    return {name: Preset(name, **row) for name, row in _table("presets").items()}


def _table(name: str) -> dict[str, Any]:
    with Path(__file__).with_name(f"{name}.toml").open("rb") as file:
        return dict(tomllib.load(file)[name])
