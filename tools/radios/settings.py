"""What an owner can set on a modelled radio."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches

from ...mesh.airtime import Modem
from ...profiles.lora import presets, regions
from ...providers.contract.errors import Refusal
from ...providers.meshtastic.firmware import Version, parse_version, preset_modem
from .packets import PRIVATE, PUBLIC, Channel

FIRMWARES = {"2.7": "2.7.26", "2.8": "2.8.0"}


@dataclass(frozen=True, slots=True)
class Settings:
    """The defaults make for quick tests: the fastest preset, in a region with no duty cycle."""

    region: str = "US"
    """One of the profiles' regions, or UNSET."""
    preset: str = "SHORT_TURBO"
    firmware: str = "2.7"
    channels: tuple[Channel | None, ...] = (PUBLIC, PRIVATE)
    """By slot; None leaves one empty."""
    hop_limit: int = 3
    licensed: bool = False
    tx_enabled: bool = True
    rebroadcast_mode: str = "ALL"
    role: str = "CLIENT"
    max_nodes: int = 100
    """The size of its node table, its own entry included."""

    def __post_init__(self) -> None:
        check_choice("region", self.region, [*regions(), "UNSET"])
        check_choice("preset", self.preset, presets())
        check_choice("firmware", self.firmware, FIRMWARES)
        check_choice("mode", self.rebroadcast_mode, ["ALL", "NONE", "CORE_PORTNUMS_ONLY"])
        check_choice("role", self.role, ["CLIENT", "CLIENT_MUTE", "ROUTER", "ROUTER_LATE"])

    @property
    def is_router(self) -> bool:
        return self.role in ("ROUTER", "ROUTER_LATE")

    @property
    def version(self) -> Version:
        return parse_version(FIRMWARES[self.firmware])

    @property
    def duty_cycle(self) -> float:
        return regions()[self.region].duty_cycle

    @property
    def modem(self) -> Modem:
        return preset_modem(regions()[self.region], presets()[self.preset], self.version)


def check_choice(what: str, name: str, known: Iterable[str]) -> None:
    choices = list(known)
    if name not in choices:
        folded = {choice.casefold(): choice for choice in choices}
        likely = [folded[match] for match in get_close_matches(name[:40].casefold(), folded)]
        mend = ", ".join(likely or choices[:40])
        raise Refusal(f"unknown_{what}", f"There is no {what} {name!r}; try {mend}.")
