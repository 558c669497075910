import math
from contextlib import asynccontextmanager
from types import SimpleNamespace

import trio.testing

from waypost.providers.contract.links import Measured
from waypost.providers.contract.texts import StockRadio, TextEvent
from waypost.providers.meshtastic.framing import FramedStream
from waypost.providers.meshtastic.link import RadioLink
from waypost.providers.meshtastic.protobufs import mesh_pb2


def stock(radio):
    return StockRadio(radio.number, radio.model.key)


class Cable:
    """Reaches a virtual radio over memory streams, so that time can be virtual."""

    def __init__(self, nursery, radio):
        self.tries_at = []
        self.wrote_at = []
        self.read_s = 0
        self.is_deaf_to = lambda message: False
        self._nursery, self._radio = nursery, radio

    @asynccontextmanager
    async def connect(self):
        self.tries_at.append(trio.current_time())
        near, self.far_end = trio.testing.memory_stream_pair()
        self._nursery.start_soon(self._serve, self.far_end)
        self._stream = FramedStream(near, mesh_pb2.FromRadio)
        async with near:
            yield self

    async def _serve(self, stream):
        async with stream:
            await self._radio.serve(stream)

    async def send(self, message):
        self.wrote_at.append(trio.current_time())
        await self._stream.send(message)

    async def receive(self):
        await trio.sleep(self.read_s)
        while self.is_deaf_to(message := await self._stream.receive()):
            pass
        return message


class Host(Cable):
    """Runs a link, by default over its own cable, and keeps its events."""

    def __init__(self, nursery, radio, channel="waypost", link=None):
        super().__init__(nursery, radio)
        self.link = link or RadioLink(self.connect, channel)
        self.measured = []
        self.stock = []
        self._unread, self._events = trio.open_memory_channel(math.inf)
        nursery.start_soon(self.link.run, SimpleNamespace(send=self._sort))

    async def _sort(self, event):
        if isinstance(event, Measured):
            self.measured.append(event)
        elif isinstance(event, TextEvent):
            self.stock.append(event)
        else:
            await self._unread.send(event)

    def of(self, kind):
        """The events of one kind about stock radios."""
        return [event for event in self.stock if isinstance(event, kind)]

    async def next(self, kind, within_s=60):
        with trio.fail_after(within_s):
            event = await self._events.receive()
        assert isinstance(event, kind), event
        return event

    async def until(self, kind, within_s=60):
        """Skips events of other kinds."""
        with trio.fail_after(within_s):
            while not isinstance(event := await self._events.receive(), kind):
                pass
        return event

    async def stays_quiet(self, for_s=60):
        await trio.sleep(for_s)
        return self._events.statistics().current_buffer_used == 0
