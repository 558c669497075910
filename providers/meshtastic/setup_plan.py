"""What `waypost radio setup` would change on a radio. No I/O.

Of the LoRa settings it writes only the region, and only where there is none, so it cannot raise
the power or lift a duty cycle. A link gives a channel's name and key, and nothing else.
"""

import secrets
from copy import deepcopy
from dataclasses import dataclass, field
from typing import NamedTuple

from ...profiles.lora import regions
from ..contract.errors import Refusal
from .channel_links import make_link
from .configuration import HAM_MODE, Configuration, Unusable
from .protobufs import admin_pb2, apponly_pb2, channel_pb2, config_pb2, mesh_pb2

_LoRa = config_pb2.Config.LoRaConfig
_Channel = channel_pb2.Channel
_NAME_BYTES = 11
_PRIVATE_KEY_BYTES = (16, 32)
_TUNING = ("region", "modem_preset", "channel_num", "override_frequency", "use_preset")


@dataclass(slots=True)
class Survey(Configuration):
    """A configuration that does keep the channels' keys."""

    channels: dict[int, _Channel] = field(default_factory=dict, repr=False)

    def absorb(self, message: mesh_pb2.FromRadio) -> None:
        Configuration.absorb(self, message)
        if message.HasField("channel"):
            self.channels[message.channel.index] = message.channel


@dataclass(frozen=True, slots=True)
class Wish:
    channel: str
    join: apponly_pb2.ChannelSet | None = field(default=None, repr=False)
    region: str | None = None


class Change(NamedTuple):
    description: str
    message: admin_pb2.AdminMessage


def changes(radio: Survey, wish: Wish) -> list[Change]:
    """Empty once the radio is as wished. Raises `Refusal` where it cannot be made so."""
    if radio.is_licensed:
        raise Refusal("ham_mode", HAM_MODE)
    steps = _channel(radio, wish), _rebroadcast_mode(radio), _region(radio, wish.region)
    needed = [change for change in steps if change]
    if needed and radio.is_managed:
        raise Refusal(
            "managed_radio",
            "The radio is in managed mode and takes no changes here; ask its administrator.",
        )
    return needed


def link_for_others(radio: Survey, wish: Wish) -> str | None:
    """None while the radio has no region, which some clients would copy from the link."""
    index = radio.find_channel(wish.channel)
    assert index is not None and radio.lora is not None
    if radio.lora.region == _LoRa.UNSET:
        return None
    return make_link(radio.channels[index].settings, radio.lora)


def problems(radio: Survey, wish: Wish) -> list[str]:
    """What would still keep mail from moving, and is for the owner to mend."""
    found = [radio.warning(wish.channel)]
    try:
        radio.medium()
    except Unusable as problem:
        found.append(str(problem))
    if wish.join and wish.join.HasField("lora_config"):
        theirs = wish.join.lora_config
        if differing := [
            key for key in _TUNING if getattr(theirs, key) != getattr(radio.lora, key)
        ]:
            found.append(
                f"The link comes from a radio with another {' and '.join(differing)}, so the two "
                "may not hear each other; make their LoRa settings match in the Meshtastic app."
            )
    return [problem for problem in found if problem]


def _channel(radio: Survey, wish: Wish) -> Change | None:
    if not 0 < len(wish.channel.encode()) <= _NAME_BYTES:
        raise Refusal(
            "invalid_channel",
            f"A channel's name has 1 to {_NAME_BYTES} bytes; choose another than {wish.channel!r}.",
        )
    if wish.join:
        offered, whose = _offered(wish.join, wish.channel), "the link's key"
        name, key = offered.name, offered.psk
    else:
        name, key, whose = wish.channel, secrets.token_bytes(32), "a new random key"
    if (index := radio.find_channel(name)) is None:
        slot = _Channel(index=_free_slot(radio), role=_Channel.SECONDARY)
        slot.settings.module_settings.position_precision = 0
        description = f"Add the channel {name!r} in slot {slot.index}, with {whose}."
    else:
        slot = deepcopy(radio.channels[index])
        is_private = len(slot.settings.psk) in _PRIVATE_KEY_BYTES
        if (slot.settings.name, slot.settings.psk) == (name, key) or (is_private and not wish.join):
            return None
        description = (
            f"Give the channel {name!r} in slot {index} {whose}. Radios with its old key will be "
            "cut off."
        )
    slot.settings.name, slot.settings.psk = name, key
    return Change(description, admin_pb2.AdminMessage(set_channel=slot))


def _offered(link: apponly_pb2.ChannelSet, name: str) -> channel_pb2.ChannelSettings:
    private = [each for each in link.settings if each.name and len(each.psk) in _PRIVATE_KEY_BYTES]
    for each in private:
        if each.name.casefold() == name.casefold():
            return each
    names = " or ".join(repr(each.name) for each in private)
    mend = f"to use {names}, name it with --channel" if private else "ask for another link"
    raise Refusal("unknown_channel", f"The link has no private channel named {name!r}; {mend}.")


def _free_slot(radio: Survey) -> int:
    for index, slot in sorted(radio.slots.items()):
        if index and not slot.is_enabled:
            return index
    raise Refusal(
        "no_free_slot",
        "All of the radio's channel slots are taken; delete one in the Meshtastic app.",
    )


def _rebroadcast_mode(radio: Survey) -> Change | None:
    if radio.device is None or radio.device.rebroadcast_mode != radio.device.CORE_PORTNUMS_ONLY:
        return None
    config = config_pb2.Config(device=radio.device)
    config.device.rebroadcast_mode = config.device.ALL
    return Change(
        "Change the rebroadcast mode from CORE_PORTNUMS_ONLY, which drops mail, to ALL.",
        admin_pb2.AdminMessage(set_config=config),
    )


def _region(radio: Survey, typed: str | None) -> Change | None:
    assert radio.lora is not None
    if typed is None:
        return None
    known = set(_LoRa.RegionCode.keys())
    free = {_bare(name): name for name in known & set(regions()) if not regions()[name].licensed}
    if (name := free.get(_bare(typed))) is None:
        choices = ", ".join(sorted(free.values()))
        raise Refusal(
            "unknown_region", f"There is no licence-free region {typed!r}; try {choices}."
        )
    region = _LoRa.RegionCode.Value(name)
    if radio.lora.region == region:
        return None
    if radio.lora.region != _LoRa.UNSET:
        raise Refusal(
            "region_is_set",
            "The radio has a region already, and another could raise its power or duty cycle; "
            "if it is wrong, change it in the Meshtastic app.",
        )
    config = config_pb2.Config(lora=radio.lora)
    config.lora.region = region
    return Change(
        f"Set the region to {name}. The radio will start to transmit, within that region's limits.",
        admin_pb2.AdminMessage(set_config=config),
    )


def _bare(region: str) -> str:
    return "".join(filter(str.isalnum, region.upper()))
