"""A radio on Wi-Fi or Ethernet, or meshtasticd."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import trio

from ..network.dialing import cause_of, dial
from .framing import FramedStream
from .protobufs import mesh_pb2
from .session import Transport

_LEAVE_S = 1


@asynccontextmanager
async def connect(host: str, port: int) -> AsyncIterator[Transport]:
    try:
        stream = await dial(host, port)
    except trio.TooSlowError:
        raise ConnectionError(f"no answer from {host} port {port}") from None
    except OSError as error:
        raise ConnectionError(f"{cause_of(error)} at {host} port {port}") from None
    async with stream:
        transport = FramedStream(stream, mesh_pb2.FromRadio)
        try:
            yield transport
        finally:
            # meshtasticd does not see a socket close, and would write the next packet to nobody.
            with trio.move_on_after(_LEAVE_S, shield=True), suppress(OSError):
                await transport.send(mesh_pb2.ToRadio(disconnect=True))
