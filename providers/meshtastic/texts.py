"""Stock texts, their ACKs and radios' names, to and from packets. No I/O."""

from collections.abc import Sequence

from google.protobuf.message import DecodeError

from ..contract.links import NotSent
from ..contract.texts import StockRadio, Text, TextAnswer, TextAnswered, TextHeard
from .firmware import BROADCAST, MAX_HOPS
from .medium import RadioMedium
from .origins import hops_taken, sender_of
from .ports import WaypointNames, words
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
    _Error.RATE_LIMIT_EXCEEDED: "the radio takes a text only every 2 s",
}
_PASSING_FAILURES = (_Error.RATE_LIMIT_EXCEEDED, _Error.PKI_SEND_FAIL_PUBLIC_KEY)


def wrap(text: Text, medium: RadioMedium, own: mesh_pb2.User | None) -> mesh_pb2.MeshPacket:
    hops = min(text.hop_limit, MAX_HOPS)
    packet = mesh_pb2.MeshPacket(id=text.id, decoded=_content(text, own), hop_limit=hops)
    # With no sender, the firmware's complaint about a text that came too soon goes on the air.
    setattr(packet, "from", medium.address)
    if isinstance(text.to, StockRadio):
        packet.to = text.to.number
        packet.want_ack = hops > 0  # It would raise a limit of 0 to the radio's own.
        if text.text is not None:
            # Naming the key makes the radio refuse, rather than use another or the channel's.
            packet.pki_encrypted, packet.public_key = True, text.to.key
    elif text.to and text.to in medium.channels:
        packet.to, packet.channel = BROADCAST, medium.channels.index(text.to)
    else:
        raise NotSent(f"The radio has no channel named {text.to!r}.")
    return packet


def _content(text: Text, own: mesh_pb2.User | None) -> mesh_pb2.Data:
    if text.text is not None:
        return mesh_pb2.Data(portnum=portnums_pb2.TEXT_MESSAGE_APP, payload=text.text.encode())
    if own is None:
        raise NotSent("The radio's own name could not be read.")
    # Asking the radio to send it would meet its limit of one in ten minutes, and draw replies.
    return mesh_pb2.Data(portnum=portnums_pb2.NODEINFO_APP, payload=own.SerializeToString())


def stock_radio(number: int, user: mesh_pb2.User) -> StockRadio:
    return StockRadio(number, _whole(user.public_key), user.long_name, user.short_name)


def _whole(key: bytes) -> bytes:
    return key if len(key) == _KEY_BYTES else b""


def claimed_user(data: mesh_pb2.Data) -> mesh_pb2.User | None:
    if data.portnum != portnums_pb2.NODEINFO_APP:
        return None
    try:
        return mesh_pb2.User.FromString(data.payload)
    except DecodeError:
        return None


def text_heard(
    packet: mesh_pb2.MeshPacket,
    own: int,
    channels: Sequence[str],
    has_waited: bool,
    waypoints: WaypointNames | None = None,
) -> TextHeard | None:
    if (found := words(packet.decoded, packet.rx_time, waypoints)) is None:
        return None
    is_direct = packet.to == own
    channel = dict(enumerate(channels)).get(packet.channel) or f"slot {packet.channel}"
    return TextHeard(
        number=sender_of(packet),
        text=found.text,
        key=_whole(packet.public_key) if is_direct and packet.pki_encrypted else b"",
        channel=None if is_direct else channel,
        kind=found.kind,
        subject=found.subject,
        id=packet.id,
        answers=packet.decoded.reply_id,
        hops=hops_taken(packet, 0),
        received_at=packet.rx_time if has_waited and packet.rx_time else None,
    )


def routing_error(data: mesh_pb2.Data) -> _Error.ValueType | None:
    """None unless it is an ACK or a NAK."""
    if data.portnum != portnums_pb2.ROUTING_APP:
        return None
    try:
        return mesh_pb2.Routing.FromString(data.payload).error_reason
    except DecodeError:
        return None


def text_answered(text_id: int, error: _Error.ValueType, is_own: bool) -> TextAnswered:
    """`is_own` if our radio says so, and not the one that the text was for."""
    if error == _Error.NONE:
        return TextAnswered(text_id, TextAnswer.REPEATED if is_own else TextAnswer.ACKNOWLEDGED)
    if not is_own or error == _Error.MAX_RETRANSMIT:
        answer = TextAnswer.IN_DOUBT
    else:
        answer = TextAnswer.NOT_TAKEN if error in _PASSING_FAILURES else TextAnswer.FAILED
    return TextAnswered(text_id, answer, _FAILURES.get(error, f"radio error {error}"))
