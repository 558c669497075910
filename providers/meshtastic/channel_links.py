"""Meshtastic's links for sharing channels: a protobuf in the fragment of a URL. No I/O."""

from base64 import b64decode, urlsafe_b64encode
from collections.abc import Sequence
from dataclasses import dataclass, field

from google.protobuf.message import DecodeError

from ...profiles.lora import Region
from ..contract.errors import Refusal
from .lora_config import LoRa, region_of
from .protobufs import apponly_pb2, channel_pb2
from .tuning import Tuning, tolerance_hz

# With `add`, apps keep the channels that a radio already has.
_PREFIX = "https://meshtastic.org/e/?add=true#"


@dataclass(frozen=True, slots=True)
class ChannelLink:
    settings: Sequence[channel_pb2.ChannelSettings] = field(repr=False)
    lora: LoRa | None = None
    primary: str | None = None
    """The name of its maker's primary channel. A link that only adds channels does not say."""

    @property
    def region(self) -> Region | None:
        return region_of(self.lora or LoRa())


def make_link(settings: channel_pb2.ChannelSettings, lora: LoRa, tuning: Tuning) -> str:
    """The LoRa settings go along because some clients apply them even when there are none."""
    shared = apponly_pb2.ChannelSet(settings=[settings], lora_config=lora)
    # The default slot follows the primary channel and the firmware, and the link holds neither.
    shared.lora_config.channel_num = tuning.slot
    for own in ("override_duty_cycle", "ignore_incoming"):
        shared.lora_config.ClearField(own)
    if abs(lora.frequency_offset) * 1e6 <= tolerance_hz(tuning.modem.bandwidth_hz):
        shared.lora_config.ClearField("frequency_offset")
    return _PREFIX + urlsafe_b64encode(shared.SerializeToString()).decode().rstrip("=")


def read_link(link: str) -> ChannelLink:
    """A link holds keys, so no message repeats it."""
    link = "".join(link.split())
    fragment = link.partition("#")[2].partition("?")[0].rstrip("=>\"'.")
    try:
        data = b64decode(fragment + "=" * (-len(fragment) % 4), altchars=b"-_", validate=True)
        shared = apponly_pb2.ChannelSet.FromString(data)
    except (ValueError, DecodeError):
        shared = apponly_pb2.ChannelSet()
    if not shared.settings:
        raise Refusal(
            "invalid_channel_link",
            "That is not a whole Meshtastic channel link; copy all of it, from "
            "https://meshtastic.org/e/ to its end, and put it in quotes.",
        )
    only_adds = link.startswith("#") or "add=true" in link.lower()  # A team's code drops the URL.
    lora = shared.lora_config if shared.HasField("lora_config") else None
    return ChannelLink(shared.settings, lora, None if only_adds else shared.settings[0].name)
