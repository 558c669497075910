"""Which packets 2.8 believes, of those that it can read."""

from zlib import crc32

from ...providers.meshtastic.firmware import BROADCAST
from .introductions import read_user
from .nodes import NodeTable
from .packets import NODEINFO_PORT, AirPacket


def is_believed(packet: AirPacket, nodes: NodeTable, policy: str) -> bool:
    """A packet that is not is neither delivered, relayed nor acknowledged."""
    if not packet.is_signed:
        if packet.channel is None or policy == "COMPATIBLE":
            return True
        is_suspect = packet.to == BROADCAST and packet.has_room_for_signature
        return policy != "STRICT" and not (is_suspect and packet.sender in nodes.signers)
    key = nodes.key_of(packet.sender)
    if not key and packet.port != NODEINFO_PORT:
        return policy != "STRICT"
    # A first NodeInfo vouches for itself, if the sender's number is the CRC-32 of the key in it.
    if not key and (user := read_user(packet)) and crc32(user.public_key) == packet.sender:
        key = user.public_key
    if key != packet.sender_key:
        return False
    nodes.signers.add(packet.sender)
    return True
