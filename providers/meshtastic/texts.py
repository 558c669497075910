"""Stock texts, their ACKs and radios' names, to and from packets. No I/O."""

from collections.abc import Mapping

from google.protobuf.message import DecodeError

from ..contract.links import NotSent
from ..contract.texts import (
    Introduced,
    StockRadio,
    Text,
    TextAnswer,
    TextAnswered,
    TextEvent,
    TextHeard,
)
from .firmware import BROADCAST
from .medium import RadioMedium
from .protobufs import mesh_pb2, portnums_pb2

_KEY_BYTES = 32
_Error = mesh_pb2.Routing.Error
_FAILURES = {
    _Error.MAX_RETRANSMIT: "their radio did not answer",
    _Error.NO_CHANNEL: "the radio with that number could not open it",
    _Error.PKI_UNKNOWN_PUBKEY: "their radio lacks this radio's key",
    _Error.PKI_FAILED: "this radio holds another key for that number",
    _Error.PKI_SEND_FAIL_PUBLIC_KEY: "this radio lacks their key",
    _Error.DUTY_CYCLE_LIMIT: "this radio has used up its duty cycle",
}


def wrap(text: Text, medium: RadioMedium) -> mesh_pb2.MeshPacket:
    data = mesh_pb2.Data(portnum=portnums_pb2.TEXT_MESSAGE_APP, payload=text.text.encode())
    hops = min(text.hop_limit, medium.max_hops)
    packet = mesh_pb2.MeshPacket(id=text.id, decoded=data, hop_limit=hops)
    # With no sender, the firmware's complaint about a text that came too soon goes on the air.
    setattr(packet, "from", medium.address)
    if isinstance(text.to, StockRadio):
        # Naming the key makes the radio refuse, rather than use another or the channel's.
        packet.to, packet.pki_encrypted, packet.public_key = text.to.number, True, text.to.key
        packet.want_ack = hops > 0  # It would raise a limit of 0 to the radio's own.
    elif text.to and text.to in medium.channels:
        packet.to, packet.channel = BROADCAST, medium.channels.index(text.to)
    else:
        raise NotSent(f"The radio has no channel named {text.to!r}.")
    return packet


def stock_radio(number: int, user: mesh_pb2.User) -> StockRadio:
    return StockRadio(number, _whole(user.public_key), user.long_name, user.short_name)


def _whole(key: bytes) -> bytes:
    return key if len(key) == _KEY_BYTES else b""


def text_event(
    packet: mesh_pb2.MeshPacket, medium: RadioMedium, sent: Mapping[int, int]
) -> TextEvent | None:
    """`sent` gives the destination of each recent text by its id."""
    sender, data = getattr(packet, "from"), packet.decoded
    try:
        if data.portnum == portnums_pb2.ROUTING_APP and data.request_id in sent:
            return _answered(packet, medium.address, sent[data.request_id])
        if sender in (0, BROADCAST, medium.address):
            return None
        if data.portnum == portnums_pb2.NODEINFO_APP:
            return Introduced((stock_radio(sender, mesh_pb2.User.FromString(data.payload)),))
    except DecodeError:
        return None
    return _heard(packet, medium) if data.portnum == portnums_pb2.TEXT_MESSAGE_APP else None


def _heard(packet: mesh_pb2.MeshPacket, medium: RadioMedium) -> TextHeard:
    is_direct = packet.to == medium.address
    channel = dict(enumerate(medium.channels)).get(packet.channel) or f"slot {packet.channel}"
    return TextHeard(
        number=getattr(packet, "from"),
        text=packet.decoded.payload.decode(errors="replace").strip("\a\0"),
        key=_whole(packet.public_key) if is_direct and packet.pki_encrypted else b"",
        channel=None if is_direct else channel,
        is_reaction=bool(packet.decoded.emoji),
    )


def _answered(packet: mesh_pb2.MeshPacket, own: int, destination: int) -> TextAnswered | None:
    sender, text_id = getattr(packet, "from"), packet.decoded.request_id
    error = mesh_pb2.Routing.FromString(packet.decoded.payload).error_reason
    if sender not in (own, destination):
        return None
    if error == _Error.NONE:
        return TextAnswered(
            text_id, TextAnswer.REPEATED if sender == own else TextAnswer.ACKNOWLEDGED
        )
    if error == _Error.RATE_LIMIT_EXCEEDED:
        return TextAnswered(text_id, TextAnswer.NOT_TAKEN, "the radio takes a text only every 2 s")
    has_left = sender != own or error == _Error.MAX_RETRANSMIT
    answer = TextAnswer.IN_DOUBT if has_left else TextAnswer.FAILED
    return TextAnswered(text_id, answer, _FAILURES.get(error, f"radio error {error}"))
