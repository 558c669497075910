"""What a radio tells of itself in the handshake, and whether Waypost may send through it."""

from dataclasses import dataclass, field, replace
from hashlib import blake2b

from ...mesh.airtime import Modem
from ...profiles.lora import Region, presets, regions
from ..contract.links import Check
from .firmware import CHANNEL_SLOTS, MAX_HOPS, Version, parse_version, preset_modem
from .medium import RadioMedium
from .protobufs import channel_pb2, config_pb2, mesh_pb2

DEFAULT_CHANNEL = "waypost"
HAM_MODE = (
    "The radio is set up for licensed (ham) use, where sealed mail is not allowed; "
    "turn off 'Licensed amateur radio' in the Meshtastic app and use a free band."
)
HOW_TO_ADD = "run `waypost radio setup`, with --join LINK if your group has the channel already."

_LoRa = config_pb2.Config.LoRaConfig
_Device = config_pb2.Config.DeviceConfig
_SLEEPING_ROLES = (_Device.TRACKER, _Device.SENSOR, _Device.TAK_TRACKER)
_REGION_NAMES = {number: name for name, number in _LoRa.RegionCode.items()}
_PRESET_NAMES = {number: name for name, number in _LoRa.ModemPreset.items()}
# The config holds whole kilohertz, and these stand for the chips' odd bandwidths.
_ROUNDED_BANDWIDTHS_HZ = {
    8: 7_800,
    10: 10_400,
    16: 15_625,
    21: 20_800,
    31: 31_250,
    42: 41_700,
    62: 62_500,
    200: 203_125,
    400: 406_250,
    800: 812_500,
    1600: 1_625_000,
}


class Unusable(Exception):
    """The radio must not send as it is set up. The message names the cause and the mend."""


@dataclass(frozen=True, slots=True)
class Slot:
    name: str
    is_enabled: bool
    key_bytes: int
    """0 is no encryption, and 1 picks a key that everyone knows."""
    key_mark: str = ""
    """Tells two keys apart, and is no help in finding either."""

    @classmethod
    def of(cls, channel: channel_pb2.Channel) -> "Slot":
        settings = channel.settings
        mark = blake2b(settings.psk, digest_size=3, person=b"wp1 channel").hexdigest()
        return cls(settings.name, channel.role != channel.DISABLED, len(settings.psk), mark)


@dataclass(slots=True)
class Configuration:
    """The handshake also holds the radio's private key and channel keys. None is kept."""

    address: int | None = None
    version: Version = ()
    lora: config_pb2.Config.LoRaConfig | None = None
    licensed: bool | None = None
    device: config_pb2.Config.DeviceConfig | None = None
    saves_power: bool = False
    is_managed: bool = False
    """A managed radio ignores its host's admin messages."""
    slots: dict[int, Slot] = field(default_factory=dict)
    user: mesh_pb2.User | None = None
    """The radio's own name and public key."""
    nodes: dict[int, mesh_pb2.NodeInfo] = field(default_factory=dict)
    """Its table of other radios, by number."""

    def absorb(self, message: mesh_pb2.FromRadio) -> None:
        match message.WhichOneof("payload_variant"):
            case "my_info":
                self.address = message.my_info.my_node_num
            case "metadata":
                self.version = parse_version(message.metadata.firmware_version)
            case "node_info" if message.node_info.num == self.address:
                self.user = message.node_info.user
                self.licensed = self.user.is_licensed
            case "node_info":
                self.nodes[message.node_info.num] = message.node_info
            case "channel":
                self.slots[message.channel.index] = Slot.of(message.channel)
            case "config" if message.config.HasField("lora"):
                self.lora = message.config.lora
            case "config" if message.config.HasField("device"):
                self.device = message.config.device
            case "config" if message.config.HasField("power"):
                self.saves_power = message.config.power.is_power_saving
            case "config" if message.config.HasField("security"):
                self.is_managed = message.config.security.is_managed

    @property
    def is_whole(self) -> bool:
        """False when line noise may have cost a message that matters."""
        parts = (self.address, self.lora, self.licensed, self.device)
        return None not in parts and bool(self.version) and self.has_every_slot

    @property
    def has_every_slot(self) -> bool:
        return len(self.slots) >= CHANNEL_SLOTS

    @property
    def is_licensed(self) -> bool:
        if self.licensed is not None:
            return self.licensed
        # A name cut mid-character makes the radio's own entry undecodable. Ham mode erases every
        # channel key, so any key rules it out.
        return not any(slot.key_bytes for slot in self.slots.values())

    def find_channel(self, name: str) -> int | None:
        """Slots differ between radios and can be reordered, so only the name identifies one."""
        enabled = {index: slot.name for index, slot in self.slots.items() if slot.is_enabled}
        exact = [index for index, found in enabled.items() if found == name]
        loose = [index for index, found in enabled.items() if found.casefold() == name.casefold()]
        return min(exact or loose, default=None)

    def medium(self) -> RadioMedium:
        """Raises `Unusable` when sending would be unlawful, futile or impossible to price."""
        if self.address is None or self.lora is None:
            raise ConnectionError("it left its number or LoRa settings out of the handshake")
        region = _region(self.lora)
        if region.licensed or self.is_licensed:
            raise Unusable(HAM_MODE)
        if not self.lora.tx_enabled:
            raise Unusable(
                "The radio has transmitting turned off; run: meshtastic --set lora.tx_enabled true"
            )
        modem = _modem(self.lora, region, self.version)
        # The owner's override_duty_cycle lifts the firmware's limit, never ours.
        return RadioMedium(
            address=self.address,
            modem=modem,
            duty_cycle=region.duty_cycle,
            max_hops=min(self.lora.hop_limit, MAX_HOPS),
            version=self.version,
            keyed=frozenset(num for num, node in self.nodes.items() if node.user.public_key),
            channels=self.channel_names,
        )

    @property
    def channel_names(self) -> tuple[str, ...]:
        """The stock apps call a channel with no name after the preset, such as LongFast."""
        lora = self.lora or _LoRa()
        preset = _PRESET_NAMES.get(lora.modem_preset, "") if lora.use_preset else ""
        unnamed = preset.title().replace("_", "").replace("Moderate", "Mod") or "Custom"
        slots = (self.slots.get(index) for index in range(CHANNEL_SLOTS))
        return tuple((slot.name or unnamed) if slot and slot.is_enabled else "" for slot in slots)

    def warning(self, channel: str) -> str | None:
        return " ".join(filter(None, (self._deafness(), self._exposure(channel)))) or None

    def tuning(self, channel: str) -> dict[str, str]:
        """For a radio that is usable. Without the channel, frames take its primary one."""
        lora, slot = self.lora or _LoRa(), self.slots.get(self.find_channel(channel) or 0)
        preset = _PRESET_NAMES[lora.modem_preset] if lora.use_preset else "custom"
        found = {"channel": slot.name or "(primary)", "channel key": slot.key_mark} if slot else {}
        return found | {"region": _REGION_NAMES[lora.region], "preset": preset}

    def checks(self, channel: str) -> tuple[Check, ...]:
        deafness, exposure = self._deafness(), self._exposure(channel)
        slot = self.slots.get(self.find_channel(channel) or 0)
        private = f"{channel!r} is private, and its key has the mark {slot and slot.key_mark}"
        return (
            self._region_check(),
            Check("channel", "warning" if exposure else "ok", exposure or private),
            Check("relay mode", "fault" if deafness else "ok", deafness or "it lets mail in"),
        )

    def _region_check(self) -> Check:
        try:
            region = _region(self.lora or _LoRa())
        except Unusable as problem:
            return Check("region", "fault", str(problem))
        return Check("region", "ok", f"{region.name}, with a duty cycle of {region.duty_cycle:.0%}")

    def _deafness(self) -> str | None:
        device = self.device or _Device()
        if device.rebroadcast_mode == device.CORE_PORTNUMS_ONLY:
            origin = " (the ROUTER role sets that)" if device.role == device.ROUTER else ""
            return (
                f"The radio's rebroadcast mode is CORE_PORTNUMS_ONLY{origin}, so it drops all "
                "incoming mail; run `waypost radio setup`."
            )
        if device.rebroadcast_mode == device.KNOWN_ONLY:
            return (
                "The radio's rebroadcast mode is KNOWN_ONLY, so it drops mail from radios that are "
                "not in its node list; run `meshtastic --set device.rebroadcast_mode LOCAL_ONLY`."
            )
        if self.saves_power and device.role in _SLEEPING_ROLES:
            return (
                f"As a {_Device.Role.Name(device.role)} that saves power, the radio sleeps between "
                "its reports and hears no mail; run `meshtastic --set device.role CLIENT`."
            )
        return None

    def _exposure(self, channel: str) -> str | None:
        index = self.find_channel(channel)
        if index is None:
            return (
                f"The radio has no channel named {channel!r}, so mail uses its primary channel. "
                "It stays sealed, but all on that channel see who sends and when, and routers "
                f"that know the channel drop it. To add one, {HOW_TO_ADD}"
            )
        if self.slots[index].key_bytes <= 1:
            return (
                f"The channel {channel!r} has no secret key of its own, so others can see who "
                "sends and when; run `waypost radio setup` and share the channel again."
            )
        return None


def _region(lora: config_pb2.Config.LoRaConfig) -> Region:
    if lora.region == _LoRa.UNSET:
        raise Unusable(
            "The radio has no region, so it neither sends nor receives; set yours, as in: "
            "waypost radio setup --region EU_868"
        )
    name = _REGION_NAMES.get(lora.region, str(lora.region))
    if name not in regions():
        raise Unusable(
            f"The duty cycle of the radio's region ({name}) is unknown here; "
            "upgrade Waypost and the meshtastic package."
        )
    return regions()[name]


def _modem(lora: config_pb2.Config.LoRaConfig, region: Region, version: Version) -> Modem:
    has_coding_rate = 5 <= lora.coding_rate <= 8
    if not lora.use_preset:
        if not (has_coding_rate and 5 <= lora.spread_factor <= 12 and lora.bandwidth):
            raise Unusable(
                "The radio's custom modem settings are incomplete, so airtime cannot be counted; "
                "run: meshtastic --set lora.use_preset true"
            )
        bandwidth_hz = _ROUNDED_BANDWIDTHS_HZ.get(lora.bandwidth, lora.bandwidth * 1000)
        return Modem(lora.spread_factor, bandwidth_hz, lora.coding_rate)
    name = _PRESET_NAMES.get(lora.modem_preset, str(lora.modem_preset))
    if name not in presets():
        raise Unusable(
            f"The airtime of the radio's preset ({name}) is unknown here; "
            "choose another, or upgrade Waypost and the meshtastic package."
        )
    modem = preset_modem(region, presets()[name], version)
    if not has_coding_rate or version < (2, 7, 18):
        return modem
    # From 2.8 a coding rate of the owner's can only add to the preset's.
    least = modem.coding_rate if version >= (2, 8) else 0
    return replace(modem, coding_rate=max(least, lora.coding_rate))
