"""What `waypost radio setup` would change on a radio. No I/O.

Of the LoRa settings it writes the preset, and the region only where there is no usable one, so it
does not raise the power or lift a duty cycle.
"""

import secrets
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ..contract.errors import Refusal
from .channel_links import ChannelLink, make_link
from .configuration import HAM_MODE, Configuration, Unusable
from .firmware import NEWEST, allowed_presets
from .lora_config import LoRa, modem_fault, preset_of, region_fault, region_of, tuning_of
from .lora_plan import planned
from .protobufs import admin_pb2, channel_pb2, config_pb2, mesh_pb2
from .signatures import Security, SignaturePolicy, with_policy
from .tuning import differences, how_to_match, shares_band

_Channel = channel_pb2.Channel
_NAME_BYTES = 11
_PRIVATE_KEY_BYTES = (16, 32)


@dataclass(slots=True)
class Survey(Configuration):
    """A configuration that does keep the radio's and the channels' keys."""

    channels: dict[int, _Channel] = field(default_factory=dict, repr=False)
    security: Security | None = field(default=None, repr=False)

    def absorb(self, message: mesh_pb2.FromRadio) -> None:
        Configuration.absorb(self, message)
        if message.HasField("channel"):
            self.channels[message.channel.index] = message.channel
        elif message.config.HasField("security"):
            self.security = message.config.security


@dataclass(frozen=True, slots=True)
class Wish:
    channel: str
    join: ChannelLink | None = None
    region: str | None = None
    preset: str | None = None
    may_relax_signatures: bool = False
    """Only where the owner is shown the changes first."""


class Change(NamedTuple):
    description: str
    message: admin_pb2.AdminMessage
    if_refused: str = "Try it in the Meshtastic app."


def changes(radio: Survey, wish: Wish) -> list[Change]:
    """Empty once the radio is as wished. Raises `Refusal` where it cannot be made so."""
    if radio.is_licensed:
        raise Refusal("ham_mode", HAM_MODE)
    steps = (
        _channel(radio, wish),
        _rebroadcast_mode(radio),
        _policy(radio, wish),
        _lora(radio, wish),
    )
    needed = [change for change in steps if change]
    if needed and radio.is_managed:
        raise Refusal(
            "managed_radio",
            "The radio is in managed mode and takes no changes here; ask its administrator.",
        )
    return needed


def foreseen(radio: Survey, needed: list[Change]) -> Survey:
    """The radio as it will be after the changes."""
    radio = deepcopy(radio)
    for message in (each.message for each in needed):
        if message.HasField("set_channel"):
            radio.absorb(mesh_pb2.FromRadio(channel=message.set_channel))
        else:
            radio.absorb(mesh_pb2.FromRadio(config=message.set_config))
    return radio


def pinned(radio: Survey, wish: Wish) -> Wish:
    """The wish, naming the preset that the owner was shown, so that no other passes for success."""
    preset = preset_of(change.message.set_config.lora) if (change := _lora(radio, wish)) else None
    return replace(wish, preset=preset.name) if preset else wish


def preset_to_join(radio: Survey, link: ChannelLink) -> str | None:
    """The preset of the link's maker, if this radio can take it and needs it to hear them."""
    region, preset = region_of(radio.lora or LoRa()), preset_of(link.lora or LoRa())
    if not (region and preset and link.region) or (radio.on_air and not _mismatch(radio, link)):
        return None
    is_of_use = shares_band(region, {"region": link.region.name})
    return preset.name if is_of_use and preset in allowed_presets(region, radio.version) else None


def power_repair(before: Survey, after: Survey) -> Change | None:
    """A radio that tries a region and gives it up stays at that region's power for good."""
    assert before.lora is not None and after.lora is not None
    if after.lora.region != LoRa.UNSET or after.lora.tx_power == before.lora.tx_power:
        return None
    config = config_pb2.Config(lora=after.lora)
    config.lora.tx_power = before.lora.tx_power
    return Change(
        "The radio gave up the region but kept its power limit, so that is being put back.",
        admin_pb2.AdminMessage(set_config=config),
    )


def link_for_others(radio: Survey, wish: Wish) -> str | None:
    """None while the radio's region or preset is unusable, since some clients copy them."""
    index, tuning = radio.find_channel(wish.channel), radio.on_air
    assert index is not None and radio.lora is not None
    return make_link(radio.channels[index].settings, radio.lora, tuning) if tuning else None


def problems(radio: Survey, wish: Wish) -> list[str]:
    """What would still keep mail from moving, and is for the owner to mend."""
    found = [radio.warning(wish.channel)]
    try:
        radio.medium()
    except Unusable as problem:
        found.append(_lacks_region(radio, wish.join) or str(problem))
    if wish.join:
        found.append(_mismatch(radio, wish.join))
    return [problem for problem in found if problem]


def _lacks_region(radio: Survey, link: ChannelLink | None) -> str | None:
    """A region that is given without the link would not bring the link's preset."""
    if not (link and link.region and radio.lora and radio.lora.region == LoRa.UNSET):
        return None
    return (
        f"The radio has no region, so it neither sends nor receives. The link is from "
        f"{link.region.name}; if that is where you are, run this again with --region "
        f"{link.region.name}, which also takes the link's preset."
    )


def _mismatch(radio: Survey, link: ChannelLink) -> str | None:
    lora, primary = link.lora, link.primary or ""
    if radio.on_air is None or lora is None or lora.region == LoRa.UNSET:
        return None
    # A link does not name its maker's firmware. This radio's is the best guess where one is needed.
    for version in (NEWEST, radio.version) if lora.channel_num else (radio.version, NEWEST):
        if not (region_fault(lora, version, primary) or modem_fault(lora, version, primary)):
            break
    else:
        return (
            "The link's region or preset is unknown here, so the two radios may not hear each "
            "other; compare `waypost doctor` on both."
        )
    own, theirs = radio.on_air.settings, tuning_of(lora, version, primary).settings
    if not (found := differences(own, theirs)):
        return None
    named = [f"{each.setting} ({each.theirs} there, {each.own} here)" for each in found]
    if own["region"] != theirs["region"] and found[0].setting == "frequency":
        named.insert(0, f"region ({theirs['region']} there, {own['region']} here)")
    is_guess = link.primary is None and not (lora.channel_num or lora.override_frequency)
    doubt = " Its frequency is a guess, which holds if its primary channel has no name."
    return (
        f"The link comes from a radio with another {' and '.join(named)}, so the two will not "
        f"hear each other; {how_to_match(own, theirs)}.{doubt if is_guess else ''}"
    )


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


def _offered(link: ChannelLink, name: str) -> channel_pb2.ChannelSettings:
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


def _policy(radio: Survey, wish: Wish) -> Change | None:
    if not wish.may_relax_signatures or radio.signature_policy != SignaturePolicy.STRICT:
        return None
    assert radio.security is not None
    # The radio's keys go back as they came: firmware may take a missing key as a wish for new ones.
    config = config_pb2.Config(security=with_policy(radio.security, SignaturePolicy.BALANCED))
    return Change(
        "Change the signature policy from STRICT, which drops mail, to BALANCED. The radio will "
        "take unsigned packets again, except those that it knows their sender would have signed.",
        admin_pb2.AdminMessage(set_config=config),
    )


def _lora(radio: Survey, wish: Wish) -> Change | None:
    old = radio.lora
    assert old is not None
    theirs = wish.join.lora if wish.join else None
    new = planned(old, radio.version, wish.region, wish.preset, theirs)
    if new == old:
        return None
    region, preset = region_of(new), preset_of(new)
    assert region is not None
    told = []
    if is_new_region := new.region != old.region:
        told.append(f"Set the region to {region.name}.")
    if preset and preset != preset_of(old):
        told.append(f"Set the preset to {preset.name}.")
    if new.channel_num != old.channel_num:
        told.append(f"Use the default frequency slot, as there will be no slot {old.channel_num}.")
    if is_new_region:
        told.append("The radio will transmit within that region's limits.")
    change = Change(" ".join(told), admin_pb2.AdminMessage(set_config=config_pb2.Config(lora=new)))
    if is_new_region:
        band = f"{region.from_mhz:g} to {region.to_mhz:g} MHz"
        return change._replace(if_refused=f"Check that its LoRa chip is made for {band}.")
    return change
