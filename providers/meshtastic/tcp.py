"""A radio on Wi-Fi or Ethernet, or meshtasticd."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import trio

from .framing import FramedStream
from .protobufs import mesh_pb2
from .session import Transport

_CONNECT_S = 10


@asynccontextmanager
async def connect(host: str, port: int) -> AsyncIterator[Transport]:
    try:
        with trio.fail_after(_CONNECT_S):
            stream = await trio.open_tcp_stream(host, port)
    except trio.TooSlowError:
        raise ConnectionError(f"no answer from {host} port {port}") from None
    except OSError as error:
        raise ConnectionError(f"{_cause(error)} at {host} port {port}") from None
    async with stream:
        yield FramedStream(stream, mesh_pb2.FromRadio)


def _cause(error: OSError) -> str:
    """Trio hangs the failure of each address that it tried on a general error."""
    attempts = error.__cause__
    if isinstance(attempts, ExceptionGroup) and isinstance(attempts.exceptions[0], OSError):
        return os.strerror(attempts.exceptions[0].errno or 0).lower()
    return (error.strerror or str(error)).lower()
