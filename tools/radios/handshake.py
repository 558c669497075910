"""What a radio tells a host that connects: itself, its channels, its config and its nodes."""

from collections.abc import Iterator

from ...profiles.lora import presets, regions
from ...providers.meshtastic.firmware import CHANNEL_SLOTS
from ...providers.meshtastic.protobufs import channel_pb2, config_pb2, mesh_pb2
from .nodes import Node
from .radio import Radio
from .settings import FIRMWARES, SIGNATURE_POLICIES, Settings

POLICY_FIELD = 9
"""The signature policy's place in `SecurityConfig`. The installed protobufs lack it."""

_WITHOUT_NODES, _ONLY_NODES = 69420, 69421


def messages(radio: Radio, nonce: int) -> Iterator[mesh_pb2.FromRadio]:
    if nonce != _ONLY_NODES:
        yield mesh_pb2.FromRadio(my_info=mesh_pb2.MyNodeInfo(my_node_num=radio.number))
    yield _node_info(Node(radio.number, radio.user, is_favorite=True, last_heard=radio.unix_s))
    if nonce != _ONLY_NODES:
        version = f"{FIRMWARES[radio.settings.firmware]}.virtual"
        metadata = mesh_pb2.DeviceMetadata(firmware_version=version, hasPKC=True)
        yield mesh_pb2.FromRadio(metadata=metadata)
        yield from (mesh_pb2.FromRadio(channel=slot) for slot in channels(radio.settings))
        yield from (mesh_pb2.FromRadio(config=section) for section in config(radio))
    if nonce != _WITHOUT_NODES:
        yield from map(_node_info, radio.nodes)
    yield mesh_pb2.FromRadio(config_complete_id=nonce)


def channels(settings: Settings) -> Iterator[channel_pb2.Channel]:
    in_use = dict(enumerate(settings.channels))
    for index in range(CHANNEL_SLOTS):
        slot = channel_pb2.Channel(index=index)
        if channel := in_use.get(index):
            slot.role = slot.SECONDARY if index else slot.PRIMARY
            slot.settings.name = channel.name
            slot.settings.psk = b"" if settings.licensed else channel.key
        yield slot


def config(radio: Radio) -> Iterator[config_pb2.Config]:
    section, settings = config_pb2.Config, radio.settings
    mode = section.DeviceConfig.RebroadcastMode.Value(settings.rebroadcast_mode)
    yield section(device=section.DeviceConfig(role=radio.user.role, rebroadcast_mode=mode))
    region = regions().get(settings.region)
    yield section(
        lora=section.LoRaConfig(
            use_preset=True,
            modem_preset=section.LoRaConfig.ModemPreset.ValueType(
                presets()[settings.preset].number
            ),
            region=section.LoRaConfig.RegionCode.ValueType(region.number if region else 0),
            coding_rate=settings.coding_rate,
            hop_limit=settings.hop_limit,
            tx_enabled=settings.tx_enabled,
        )
    )
    security = section.SecurityConfig(public_key=radio.key)
    if settings.is_2_8 and (policy := SIGNATURE_POLICIES.index(settings.signature_policy)):
        security.MergeFromString(bytes((POLICY_FIELD << 3, policy)))
    yield section(security=security)


def _node_info(node: Node) -> mesh_pb2.FromRadio:
    info = mesh_pb2.NodeInfo(
        num=node.number,
        user=node.user,
        snr=node.snr_db,
        last_heard=node.last_heard,
        channel=node.channel_index,
        hops_away=node.hops_away,
        is_favorite=node.is_favorite,
    )
    return mesh_pb2.FromRadio(node_info=info)
