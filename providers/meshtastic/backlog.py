"""Keeps the texts that a radio hands over while a command, and not the daemon, is its client."""

from dataclasses import dataclass
from functools import partial

from .configuration import Configuration
from .protobufs import mesh_pb2
from .texts import stock_radio, text_heard
from .transports import Connect, tapped


@dataclass(frozen=True, slots=True)
class WaitingText:
    radio: str
    name: str
    """What that radio calls itself, which proves nothing. Empty if unknown."""
    channel: str | None
    """None for a direct text."""
    text: str


class Backlog:
    """Stands between a command and the radio."""

    def __init__(self, connect: Connect) -> None:
        self.connect: Connect = partial(tapped, connect, self._hear)
        self._radio = Configuration()
        self._texts: list[WaitingText] = []

    def take(self) -> list[WaitingText]:
        """Those that have come since the last call."""
        texts, self._texts = self._texts, []
        return texts

    def _hear(self, message: mesh_pb2.FromRadio) -> None:
        self._radio.absorb(message)
        own, channels = self._radio.address or 0, self._radio.channel_names
        heard = text_heard(message.packet, own, channels, has_waited=True)
        if heard and heard.number != own:
            node = self._radio.nodes.get(heard.number, mesh_pb2.NodeInfo())
            sender = stock_radio(heard.number, node.user)
            self._texts.append(WaitingText(sender.id, sender.name, heard.channel, heard.text))
