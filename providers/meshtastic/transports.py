"""Chooses what carries the client API, and imports that alone."""

from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass
from functools import partial

from . import urls
from .protobufs import mesh_pb2
from .session import Transport

Connect = Callable[[], AbstractAsyncContextManager[Transport]]
"""Opens one connection. Raises `OSError`, whose message is a cause for people to read."""


def connector(url: str) -> Connect:
    match urls.parse(url):
        case urls.TcpAddress(host, port):
            from . import tcp

            return partial(tcp.connect, host, port)
        case urls.SerialAddress(path):
            from . import serial_port

            return partial(serial_port.connect, path)
        case urls.BleAddress(address):
            from . import ble

            return partial(ble.connect, address)


@asynccontextmanager
async def tapped(
    connect: Connect, listener: Callable[[mesh_pb2.FromRadio], None]
) -> AsyncIterator[Transport]:
    """A radio hands over each packet only once, so this shows them to a listener on the way."""
    async with connect() as transport:
        yield _Tap(transport, listener)


@dataclass(frozen=True, slots=True)
class _Tap:
    transport: Transport
    listener: Callable[[mesh_pb2.FromRadio], None]

    async def send(self, message: mesh_pb2.ToRadio) -> None:
        await self.transport.send(message)

    async def receive(self) -> mesh_pb2.FromRadio:
        self.listener(message := await self.transport.receive())
        return message
