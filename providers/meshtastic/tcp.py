"""A radio on Wi-Fi or Ethernet, or meshtasticd."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import trio

from ..network.dialing import cause_of, dial
from .framing import FramedStream
from .protobufs import mesh_pb2
from .session import Transport


@asynccontextmanager
async def connect(host: str, port: int) -> AsyncIterator[Transport]:
    try:
        stream = await dial(host, port)
    except trio.TooSlowError:
        raise ConnectionError(f"no answer from {host} port {port}") from None
    except OSError as error:
        raise ConnectionError(f"{cause_of(error)} at {host} port {port}") from None
    async with stream:
        yield FramedStream(stream, mesh_pb2.FromRadio)
