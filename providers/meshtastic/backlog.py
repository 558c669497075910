"""Keeps the texts that a radio hands over while a command, and not the daemon, is its client."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from .configuration import Configuration
from .protobufs import mesh_pb2
from .session import Transport
from .texts import stock_radio, text_heard
from .transports import Connect


@dataclass(frozen=True, slots=True)
class WaitingText:
    radio: str
    name: str
    """What that radio calls itself, which proves nothing. Empty if unknown."""
    channel: str | None
    """None for a direct text."""
    text: str


class Backlog:
    """Stands between a command and the radio, which hands each packet over only once."""

    def __init__(self, connect: Connect) -> None:
        self._connect = connect
        self._radio = Configuration()
        self._texts: list[WaitingText] = []

    @asynccontextmanager
    async def connect(self) -> AsyncIterator[Transport]:
        async with self._connect() as self._transport:
            yield self

    async def send(self, message: mesh_pb2.ToRadio) -> None:
        await self._transport.send(message)

    async def receive(self) -> mesh_pb2.FromRadio:
        message = await self._transport.receive()
        self._radio.absorb(message)
        if message.HasField("packet"):
            self._hear(message.packet)
        return message

    def take(self) -> list[WaitingText]:
        """Those that have come since the last call."""
        texts, self._texts = self._texts, []
        return texts

    def _hear(self, packet: mesh_pb2.MeshPacket) -> None:
        own, channels = self._radio.address or 0, self._radio.channel_names
        if (heard := text_heard(packet, own, channels, has_waited=True)) and heard.number != own:
            node = self._radio.nodes.get(heard.number, mesh_pb2.NodeInfo())
            sender = stock_radio(heard.number, node.user)
            self._texts.append(WaitingText(sender.id, sender.name, heard.channel, heard.text))
