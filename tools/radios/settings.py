"""What an owner can set on a modelled radio."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any

from ...mesh.airtime import Modem
from ...profiles.lora import presets, regions
from ...providers.contract.errors import Refusal
from ...providers.meshtastic.firmware import Version, parse_version, preset_modem
from .packets import PRIVATE, PUBLIC, Channel

FIRMWARES = {"2.7": "2.7.26", "2.8": "2.8.0", "2.8.1": "2.8.1"}
SIGNATURE_POLICIES = ("COMPATIBLE", "BALANCED", "STRICT")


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
    hardware: str = "PORTDUINO"
    """The model that it claims to be, which changes nothing else."""
    max_nodes: int = 100
    """The size of its node table, its own entry included."""
    coding_rate: int = 0
    """From 5 to 8 it overrules the preset's, though on 2.8 only upwards."""
    signature_policy: str = "COMPATIBLE"
    """Only 2.8 has one."""
    has_2_4_ghz: bool = False
    """Whether its chip can follow a host into LORA_24. One that starts there has such a chip."""
    has_clock: bool = True
    """Without one, as without GPS, it knows no time from boot until its host sets it."""
    reboot_delay_s: float = 7.0

    def __post_init__(self) -> None:
        check_choice("region", self.region, [*regions(), "UNSET"])
        check_choice("preset", self.preset, presets())
        check_choice("firmware", self.firmware, FIRMWARES)
        check_choice("mode", self.rebroadcast_mode, ["ALL", "NONE", "CORE_PORTNUMS_ONLY"])
        check_choice("role", self.role, ["CLIENT", "CLIENT_MUTE", "ROUTER", "ROUTER_LATE"])
        check_choice("policy", self.signature_policy, SIGNATURE_POLICIES)

    def changed(self, **changes: Any) -> "Settings":
        """Apply an owner's choices, with the defaults that follow from them.

        The preset `DEFAULT` is the one that a new radio is given in its region.
        """
        if changes.get("role") == "ROUTER" != self.role:
            changes.setdefault("rebroadcast_mode", "CORE_PORTNUMS_ONLY")
        if changes.get("preset") != "DEFAULT":
            return replace(self, **changes)
        settings = replace(self, **{**changes, "preset": "LONG_FAST"})
        is_turbo = settings.region == "US" and settings.version >= (2, 8, 1)
        return replace(settings, preset="LONG_TURBO") if is_turbo else settings

    @property
    def is_2_8(self) -> bool:
        return self.firmware != "2.7"

    @property
    def is_router(self) -> bool:
        return self.role in ("ROUTER", "ROUTER_LATE")

    @property
    def version(self) -> Version:
        return parse_version(FIRMWARES[self.firmware])

    @property
    def duty_cycle(self) -> float:
        """This and `modem` are as named. `bands.tune` says what the radio makes of them."""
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
