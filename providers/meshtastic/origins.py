"""Where a packet really came from, and how far. No I/O."""

from .addressing import Received
from .firmware import BROADCAST
from .protobufs import mesh_pb2


def sender_of(packet: mesh_pb2.MeshPacket) -> int:
    return int(getattr(packet, "from"))


def hops_taken(packet: mesh_pb2.MeshPacket, if_unknown: int) -> int:
    """Firmware before 2.3 leaves hop_start at 0, so its distance is unknown."""
    hops = packet.hop_start - packet.hop_limit
    return hops if hops >= 0 else if_unknown


def as_received(packet: mesh_pb2.MeshPacket, hops_if_unknown: int) -> Received:
    return Received(
        sender=sender_of(packet),
        id=packet.id,
        hops=hops_taken(packet, hops_if_unknown),
        repeater=packet.relay_node,
        port=packet.decoded.portnum,
        payload=packet.decoded.payload,
        is_unicast=packet.to != BROADCAST,
        is_answer=bool(packet.decoded.request_id),
    )


def is_nearby(packet: mesh_pb2.MeshPacket) -> bool:
    """Whether a radio of this mesh has just sent it, and not one somewhere on the internet."""
    is_from_mqtt = packet.via_mqtt or packet.transport_mechanism == packet.TRANSPORT_MQTT
    has_sender = sender_of(packet) not in (0, BROADCAST)
    return has_sender and not is_from_mqtt and not is_replayed(packet)


def came_over_the_air(packet: mesh_pb2.MeshPacket) -> bool:
    """Anyone can put our radio's number on a packet, so that alone does not make it ours."""
    return bool(packet.transport_mechanism or packet.rx_snr or packet.rx_rssi)


def is_replayed(packet: mesh_pb2.MeshPacket) -> bool:
    """After a handshake, 2.8 passes off each node's last position and readings as just heard.

    Over BLE that lasts for minutes. A real packet has a signal strength, and has no priority,
    which is never on the air.
    """
    claims_lora = packet.transport_mechanism == packet.TRANSPORT_LORA
    return claims_lora and packet.priority == packet.BACKGROUND and not packet.rx_rssi
