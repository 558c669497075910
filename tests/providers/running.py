"""A link with nothing above it but a list of what it reported."""

import socket

import trio

from waypost.mesh import Heard, Packet
from waypost.providers.contract.links import Down, Up
from waypost.providers.links import open_link


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Running:
    def __init__(self, nursery, url, credentials=None):
        self.link = open_link(url, "waypost", credentials)
        self._events_in, self._events = trio.open_memory_channel(10_000)
        self._scope = trio.CancelScope()
        self._stopped = trio.Event()
        nursery.start_soon(self._run)

    async def _run(self):
        with self._scope:
            await self.link.run(self._events_in)
        self._stopped.set()

    async def stop(self):
        self._scope.cancel()
        await self._stopped.wait()

    async def next(self, kind):
        with trio.fail_after(150):
            while not isinstance(event := await self._events.receive(), kind):
                pass
        return event

    async def up(self):
        event = await self.next(Up)
        self.address = event.medium.address
        return event

    async def down(self):
        return (await self.next(Down)).reason

    async def frame(self):
        while (heard := await self.next(Heard)).frame is None:
            pass
        return heard.address, heard.frame

    async def send(self, frame, to=None):
        await self.link.send(Packet(frame, to and to.address, 0))
