"""A host's admin messages to its own radio. Whatever the model cannot follow is ignored."""

import secrets
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from math import inf
from typing import Any

from google.protobuf.unknown_fields import UnknownFieldSet

from ...providers.contract.errors import Refusal
from ...providers.meshtastic.firmware import CHANNEL_SLOTS
from ...providers.meshtastic.lora_config import preset_of, region_of
from ...providers.meshtastic.protobufs import admin_pb2, channel_pb2, config_pb2
from . import bands, handshake
from .packets import Channel, Result
from .radio import Radio
from .settings import SIGNATURE_POLICIES, Settings

_Message = admin_pb2.AdminMessage
_PASSKEY_LIFE_S = 150


class Admin:
    """A change reads back at once, but inside a transaction it is saved only by the commit."""

    def __init__(self, radio: Radio, restart: Callable[[], None]) -> None:
        self._radio = radio
        self._restart = restart
        self._is_editing = False
        self._passkey, self._passkey_drawn_s = b"", -inf

    def obey(self, message: _Message) -> _Message | Result:
        """The answer, for a host that wants one."""
        radio = self._radio
        match message.WhichOneof("payload_variant"):
            case "set_channel" if 0 <= message.set_channel.index < CHANNEL_SLOTS:
                self._change(_with_channel(radio.settings, message.set_channel))
            case "set_config":
                with suppress(Refusal, ValueError, IndexError, TypeError):  # Left out, or no name.
                    return self._set_config(message.set_config)
            case "begin_edit_settings":
                self._is_editing = True
            case "commit_edit_settings":
                self._is_editing = False
                radio.nodes.save()
                self._change(radio.settings, needs_restart=True)
            case "reboot_seconds" if message.reboot_seconds >= 0:
                radio.after(message.reboot_seconds, self._restart)
            case "set_time_only":
                radio.knows_time = True
            case _:
                self._edit_nodes(message)
        if (answer := self._look_up(message)) is None:
            return Result.OK
        if radio.uptime_s > self._passkey_drawn_s + _PASSKEY_LIFE_S:
            self._passkey, self._passkey_drawn_s = secrets.token_bytes(8), radio.uptime_s
        answer.session_passkey = self._passkey
        return answer

    def _look_up(self, message: _Message) -> _Message | None:
        radio = self._radio
        match message.WhichOneof("payload_variant"):
            case "get_channel_request" if 0 < message.get_channel_request <= CHANNEL_SLOTS:
                slot = list(handshake.channels(radio.settings))[message.get_channel_request - 1]
                return _Message(get_channel_response=slot)
            case "get_owner_request":
                return _Message(get_owner_response=radio.user)
            case "get_config_request":
                for section in handshake.config(radio):
                    if section.ListFields()[0][0].number == message.get_config_request + 1:
                        return _Message(get_config_response=section)
        return None

    def _edit_nodes(self, message: _Message) -> None:
        nodes = self._radio.nodes
        match message.WhichOneof("payload_variant"):
            case "add_contact":
                contact = message.add_contact
                user = contact.user if contact.HasField("user") else None
                nodes.add_contact(contact.node_num, user, self._radio.unix_s)
            case "remove_by_nodenum":
                nodes.remove(message.remove_by_nodenum)
            case "set_favorite_node":
                nodes.set_favorite(message.set_favorite_node, True)
            case "remove_favorite_node":
                nodes.set_favorite(message.remove_favorite_node, False)

    def _set_config(self, config: config_pb2.Config) -> Result:
        old = self._radio.settings
        if config.HasField("device"):
            new = _with_device(old, config.device)
            self._change(new, needs_restart=new != old)
        elif config.HasField("security") and old.is_2_8:
            self._change(_with_security(old, config.security), needs_restart=True)
        elif config.HasField("lora"):
            new = _with_lora(old, config.lora)
            if new.is_2_8 and bands.lacks_chip(new):
                return Result.BAD_REQUEST
            is_retuned = replace(new, hop_limit=old.hop_limit, tx_enabled=old.tx_enabled) != old
            self._change(bands.vet(old, new), needs_restart=is_retuned and not old.is_2_8)
        return Result.OK

    def _change(self, settings: Settings, needs_restart: bool = False) -> None:
        self._radio.change(settings)
        if not self._is_editing:
            self._radio.save()
            if needs_restart:
                self._radio.after(settings.reboot_delay_s, self._restart)


def _with_channel(settings: Settings, slot: channel_pb2.Channel) -> Settings:
    if slot.index == 0 and slot.role == slot.DISABLED:
        return settings  # The radio's own packets need a primary channel.
    channels = [*settings.channels, *[None] * (slot.index + 1 - len(settings.channels))]
    channel = Channel(slot.settings.name, slot.settings.psk)
    channels[slot.index] = None if slot.role == slot.DISABLED else channel
    return replace(settings, channels=tuple(channels))


def _with_device(settings: Settings, device: config_pb2.Config.DeviceConfig) -> Settings:
    """A new role's own mode overrules the one that came with it."""
    mode = device.RebroadcastMode.Name(device.rebroadcast_mode)
    return replace(settings, rebroadcast_mode=mode).changed(role=device.Role.Name(device.role))


def _with_lora(settings: Settings, lora: config_pb2.Config.LoRaConfig) -> Settings:
    """The profiles know numbers that the installed protobufs have no name for."""
    region, preset = region_of(lora), preset_of(lora)
    return replace(
        settings,
        region=region.name if region else lora.RegionCode.Name(lora.region),
        preset=preset.name if preset else lora.ModemPreset.Name(lora.modem_preset),
        hop_limit=lora.hop_limit,
        coding_rate=lora.coding_rate if 5 <= lora.coding_rate <= 8 else 5,
        tx_enabled=lora.tx_enabled or (settings.region == "UNSET" and lora.region != lora.UNSET),
    )


def _with_security(settings: Settings, security: config_pb2.Config.SecurityConfig) -> Settings:
    unknown: Any = UnknownFieldSet(security)
    fields = {field.field_number: field.data for field in unknown}
    policy = SIGNATURE_POLICIES[fields.get(handshake.POLICY_FIELD, 0)]
    return replace(settings, signature_policy=policy)
