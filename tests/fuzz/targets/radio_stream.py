"""Bytes from a radio's serial port or socket. Nothing is refused: noise is skipped."""

import json
import math

from waypost.providers.contract.texts import PinnedKeys, StockRadio
from waypost.providers.meshtastic.configuration import Configuration, Unusable
from waypost.providers.meshtastic.framing import Deframer, frame
from waypost.providers.meshtastic.key_places import Places
from waypost.providers.meshtastic.node_table import NodeTable
from waypost.providers.meshtastic.protobufs import mesh_pb2, telemetry_pb2
from waypost.providers.meshtastic.readings import readings
from waypost.providers.meshtastic.stock import StockTraffic

FromRadio = mesh_pb2.FromRadio


def _packet(port, payload):
    payload = payload if isinstance(payload, bytes) else payload.SerializeToString()
    data = {"portnum": port, "payload": payload, "request_id": 9}
    return FromRadio(packet={"from": 5, "to": 4, "decoded": data})


_USER = mesh_pb2.User(long_name="Zoë", short_name="Z", public_key=bytes(32))
_LORA = {"region": "EU_868", "tx_enabled": True, "hop_limit": 3}
_HANDSHAKE = [
    FromRadio(my_info={"my_node_num": 4}),
    FromRadio(metadata={"firmware_version": "2.7.18.abc"}),
    FromRadio(channel={"index": 1, "role": 2, "settings": {"name": "waypost", "psk": bytes(16)}}),
    FromRadio(config={"lora": _LORA | {"use_preset": True, "modem_preset": 3}}),
]
MESSAGES = [
    *_HANDSHAKE,
    FromRadio(config={"lora": _LORA | {"bandwidth": 62, "spread_factor": 9, "coding_rate": 5}}),
    FromRadio(config={"device": {"role": "SENSOR", "rebroadcast_mode": "LOCAL_ONLY"}}),
    FromRadio(config={"power": {"is_power_saving": True}}),
    FromRadio(node_info={"num": 5, "user": _USER}),
    _packet("TEXT_MESSAGE_APP", b"\x94\xc3\0\1hi"),
    _packet("NODEINFO_APP", _USER),
    _packet("ROUTING_APP", mesh_pb2.Routing(error_reason=5)),
    _packet("POSITION_APP", mesh_pb2.Position(latitude_i=1 << 28, longitude_i=-5, altitude=9)),
    _packet("TELEMETRY_APP", telemetry_pb2.Telemetry(device_metrics={"voltage": 3.7})),
]
_QUIET = bytes(600)
"""Longer than any frame, so that it ends whatever the noise began."""


def seeds():
    frames = [frame(message) for message in MESSAGES]
    yield from (b"\x20" + each for each in frames)
    yield from (b"\7INFO | boot\r\n".join([b"", *frames]), b"\1\x94\xc3\1")


def check(data):
    size, stream = max(data[:1] or b"\1") or 1, data[1:] + _QUIET + frame(MESSAGES[0])
    whole = _messages([stream])
    assert whole[-1] == MESSAGES[0], "noise swallowed a later frame"
    pieces = [stream[at : at + size] for at in range(0, len(data), size)]
    pieces.append(stream[len(pieces) * size :])
    assert _messages(pieces) == whole, "what is read depends on how the bytes arrive"
    assert _messages(pieces, stalling=True)[-1] == MESSAGES[0]
    _understand(whole)


def _messages(pieces, stalling=False):
    deframer, found = Deframer(FromRadio), []
    for piece in pieces:
        deframer.feed(piece)
        found += iter(deframer.next_message, None)
        if stalling and deframer.is_mid_frame and deframer.skip_false_start():
            found += iter(deframer.next_message, None)
    return found


def _understand(messages):
    """As the link does: a handshake that they may amend, and then each packet."""
    configuration = Configuration()
    for message in (*_HANDSHAKE, *messages):
        configuration.absorb(message)
    configuration.checks("waypost")
    try:
        medium = configuration.medium()
    except Unusable:
        return
    configuration.tuning("waypost")
    assert 0 < medium.airtime_s(medium.max_frame_bytes, None) < math.inf
    table = NodeTable(configuration, Places(lambda: 0.0), lambda: None)
    stock = StockTraffic(configuration, table, 1, {9: 5})
    table.pin(PinnedKeys((StockRadio(5, b"k" * 32),)))
    for message in messages:
        json.dumps(readings(message.packet.decoded), allow_nan=False)
        list(stock.hear(message.packet))
        for command in table.commands():
            command.SerializeToString()
    table.problem()
