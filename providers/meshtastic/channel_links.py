"""Meshtastic's links for sharing channels: a protobuf in the fragment of a URL. No I/O."""

from base64 import b64decode, urlsafe_b64encode

from google.protobuf.message import DecodeError

from ..contract.errors import Refusal
from .protobufs import apponly_pb2, channel_pb2, config_pb2

# With `add`, apps keep the channels that a radio already has.
_PREFIX = "https://meshtastic.org/e/?add=true#"


def make_link(settings: channel_pb2.ChannelSettings, lora: config_pb2.Config.LoRaConfig) -> str:
    """The LoRa settings go along because some clients apply them even when there are none."""
    shared = apponly_pb2.ChannelSet(settings=[settings], lora_config=lora)
    for own in ("override_duty_cycle", "frequency_offset", "ignore_incoming"):
        shared.lora_config.ClearField(own)
    return _PREFIX + urlsafe_b64encode(shared.SerializeToString()).decode().rstrip("=")


def read_link(link: str) -> apponly_pb2.ChannelSet:
    """A link holds keys, so no message repeats it."""
    fragment = "".join(link.split()).partition("#")[2].partition("?")[0].rstrip("=>\"'.")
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
    return shared
