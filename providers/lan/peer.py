"""One connection between two hubs: a greeting each way, then frames, each after its length."""

from collections.abc import Awaitable, Callable
from struct import Struct
from typing import NoReturn

import trio

from ...mesh.medium import Heard
from ..network.dialing import CONNECT_S
from ..network.medium import ADDRESS, MAX_FRAME_BYTES

GREETING = b"waypost\x01"
"""Its last byte is the version. The sender's address follows."""
LENGTH = Struct(">H")
# An empty frame says "still here". Two may go missing, and a dead peer shows within two minutes.
HEARTBEAT_S, SILENCE_S = 45, 110
# The engine keeps 128 bundles in flight, and the longest has 16 KiB.
MAX_UNSENT_BYTES = 2 << 20


class Peer:
    def __init__(self, stream: trio.abc.Stream) -> None:
        self.address = 0
        self._stream = stream
        self._unread = bytearray()
        self._unsent = bytearray()
        self._has_unsent = trio.Event()

    async def greet(self, own_address: int) -> None:
        with trio.fail_after(CONNECT_S):
            await self._stream.send_all(GREETING + ADDRESS.pack(own_address))
            if await self._read(len(GREETING)) != GREETING:
                raise ConnectionError("it is not a hub, or runs another version of this link")
            (self.address,) = ADDRESS.unpack(await self._read(ADDRESS.size))

    def queue(self, frame: bytes) -> None:
        """A peer that falls behind loses frames, as on the air, and holds up nobody else."""
        if len(self._unsent) < MAX_UNSENT_BYTES:
            self._unsent += LENGTH.pack(len(frame)) + frame
            self._has_unsent.set()

    async def run(self, hear: Callable[[Heard], Awaitable[None]]) -> None:
        """Ends only with some of `dialing.FAILURES`, in a group."""
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._write)
            while True:
                (size,) = LENGTH.unpack(await self._read(LENGTH.size))
                if size > MAX_FRAME_BYTES:
                    raise ConnectionError("it sent a frame that is too long")
                await hear(Heard(self.address, 0, await self._read(size) or None))

    async def _read(self, size: int) -> bytes:
        while len(self._unread) < size:
            with trio.fail_after(SILENCE_S):
                if not (more := await self._stream.receive_some()):
                    raise ConnectionError("it closed the connection")
            self._unread += more
        data = bytes(self._unread[:size])
        del self._unread[:size]
        return data

    async def _write(self) -> NoReturn:
        while True:
            with trio.move_on_after(HEARTBEAT_S):
                await self._has_unsent.wait()
            data, self._unsent, self._has_unsent = self._unsent, bytearray(), trio.Event()
            with trio.fail_after(SILENCE_S):
                await self._stream.send_all(data or LENGTH.pack(0))
