"""What a radio tells of itself in the handshake, and whether Waypost may send through it."""

from dataclasses import dataclass, field
from hashlib import blake2b

from ..contract.links import Check
from .firmware import CHANNEL_SLOTS, MAX_HOPS, Version, parse_version
from .lora_config import LoRa, modem_fault, region_fault, tuning_of, unnamed_channel
from .medium import RadioMedium
from .protobufs import channel_pb2, config_pb2, mesh_pb2
from .signatures import SignaturePolicy, policy_of
from .tuning import Tuning

DEFAULT_CHANNEL = "waypost"
HAM_MODE = (
    "The radio is set up for licensed (ham) use, where sealed mail is not allowed; "
    "turn off 'Licensed amateur radio' in the Meshtastic app and use a free band."
)
HOW_TO_ADD = "run `waypost radio setup`, with --join LINK if your group has the channel already."

_Device = config_pb2.Config.DeviceConfig
_SLEEPING_ROLES = (_Device.TRACKER, _Device.SENSOR, _Device.TAK_TRACKER)
_STRICT = (
    "The radio's signature policy is STRICT, so it drops all mail from radios before firmware 2.8, "
    "longer mail from any radio, and the ACKs of guests; run `waypost radio setup`."
)
_NO_HOPS = (
    "The radio's hop limit is 0, so no radio repeats what it sends, and new mail reaches only "
    "radios in direct range; run `meshtastic --set lora.hop_limit 3`."
)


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
    is_primary: bool = False

    @classmethod
    def of(cls, channel: channel_pb2.Channel) -> "Slot":
        settings = channel.settings
        mark = blake2b(settings.psk, digest_size=3, person=b"wp1 channel").hexdigest()
        is_enabled, is_primary = channel.role != channel.DISABLED, channel.role == channel.PRIMARY
        return cls(settings.name, is_enabled, len(settings.psk), mark, is_primary)


@dataclass(slots=True)
class Configuration:
    """The handshake also holds the radio's private key and channel keys. None is kept."""

    address: int | None = None
    version: Version = ()
    lora: LoRa | None = None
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
    signature_policy: int = SignaturePolicy.COMPATIBLE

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
                self.signature_policy = policy_of(message.config.security)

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

    @property
    def channel_names(self) -> tuple[str, ...]:
        """By slot. A channel with no name is called after the preset, such as LongFast."""
        unnamed = unnamed_channel(self.lora or LoRa(), self.version)
        slots = (self.slots.get(index) for index in range(CHANNEL_SLOTS))
        return tuple((slot.name or unnamed) if slot and slot.is_enabled else "" for slot in slots)

    @property
    def on_air(self) -> Tuning | None:
        """None unless the radio runs the region and the modem settings that it shows."""
        if self.region_fault() or self._modem_fault():
            return None
        return tuning_of(self.lora or LoRa(), self.version, self._primary)

    @property
    def _primary(self) -> str:
        return next((slot.name for slot in self.slots.values() if slot.is_primary), "")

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
        if (tuning := self.on_air) is None:
            raise Unusable(self.region_fault() or self._modem_fault())
        if tuning.region.licensed or self.is_licensed:
            raise Unusable(HAM_MODE)
        if not self.lora.tx_enabled:
            raise Unusable(
                "The radio has transmitting turned off; run: meshtastic --set lora.tx_enabled true"
            )
        # The owner's override_duty_cycle lifts the firmware's limit, never ours.
        return RadioMedium(
            address=self.address,
            modem=tuning.modem,
            duty_cycle=tuning.region.duty_cycle,
            max_hops=min(self.lora.hop_limit, MAX_HOPS),
            version=self.version,
            keyed=frozenset(num for num, node in self.nodes.items() if node.user.public_key),
            channels=self.channel_names,
        )

    def warning(self, channel: str) -> str | None:
        found = self._deafness(), self._strictness(), self._exposure(channel)
        return " ".join(filter(None, found)) or None

    def tuning(self, channel: str) -> dict[str, str]:
        """Without the channel, frames take the radio's primary one."""
        slot, tuning = self.slots.get(self.find_channel(channel) or 0), self.on_air
        found = {"channel": slot.name or "(primary)", "channel key": slot.key_mark} if slot else {}
        return found | (tuning.settings if tuning else {})

    def checks(self, channel: str) -> tuple[Check, ...]:
        deafness, exposure = self._deafness(), self._exposure(channel)
        slot = self.slots.get(self.find_channel(channel) or 0)
        has_no_hops = self.lora is not None and self.lora.hop_limit == 0
        private = f"{channel!r} is private, and its key has the mark {slot and slot.key_mark}"
        return (
            *self._lora_checks(),
            *([Check("hop limit", "warning", _NO_HOPS)] if has_no_hops else []),
            Check("channel", "warning" if exposure else "ok", exposure or private),
            Check("relay mode", "fault" if deafness else "ok", deafness or "it lets mail in"),
            *([Check("signatures", "fault", _STRICT)] if self._strictness() else []),
        )

    def _lora_checks(self) -> tuple[Check, ...]:
        if fault := self.region_fault():
            return (Check("region", "fault", fault),)
        tuning = tuning_of(self.lora or LoRa(), self.version, self._primary)
        region, fault = tuning.region, self._modem_fault()
        return (
            Check("region", "ok", f"{region.name}, with a duty cycle of {region.duty_percent:g}%"),
            Check("preset", "fault" if fault else "ok", fault or str(tuning)),
        )

    def region_fault(self) -> str | None:
        return region_fault(self.lora or LoRa(), self.version, self._primary)

    def _modem_fault(self) -> str | None:
        return modem_fault(self.lora or LoRa(), self.version, self._primary)

    def _strictness(self) -> str | None:
        """No cause to block: the radio still sends, and still hears a guest's call for help."""
        return _STRICT if self.signature_policy == SignaturePolicy.STRICT else None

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
