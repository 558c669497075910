"""Asks a radio how long it has been running. It uses no air."""

import random

import trio

from .protobufs import mesh_pb2, portnums_pb2, telemetry_pb2
from .session import Transport

_ANSWER_S = 5


async def read_uptime_s(transport: Transport, address: int) -> int | None:
    """As of the radio's last reading, which it takes each minute. None if it does not say."""
    question = telemetry_pb2.Telemetry(device_metrics=telemetry_pb2.DeviceMetrics())
    data = mesh_pb2.Data(
        portnum=portnums_pb2.TELEMETRY_APP, payload=question.SerializeToString(), want_response=True
    )
    packet = mesh_pb2.MeshPacket(to=address, id=random.randrange(1, 1 << 32), decoded=data)
    with trio.move_on_after(_ANSWER_S):
        await transport.send(mesh_pb2.ToRadio(packet=packet))
        while (answer := (await transport.receive()).packet.decoded).request_id != packet.id:
            pass
        if answer.portnum == portnums_pb2.TELEMETRY_APP:
            return telemetry_pb2.Telemetry.FromString(answer.payload).device_metrics.uptime_seconds
    return None
