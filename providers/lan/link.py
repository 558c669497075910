"""A `Link` to the hubs that we dial, that dial us, or that discovery finds."""

from collections.abc import Iterator
from contextlib import AsyncExitStack
from functools import partial
from itertools import cycle
from typing import NoReturn

import trio

from ...mesh.medium import Heard, Packet
from ...mesh.values import LinkKind
from ..contract.links import Down, LinkEvent, NotSent, Up
from ..network.dialing import FAILURES, dial, keep_trying
from ..network.medium import MAX_FRAME_BYTES, Network
from .endpoint import Endpoint
from .peer import Peer

MAX_PEERS = 64
"""Of those that dial us, and again of those that we find."""


class LanLink:
    _events: trio.abc.SendChannel[LinkEvent]

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._network = Network()
        self._peers: set[Peer] = set()
        self._callers = trio.CapacityLimiter(MAX_PEERS)
        self._state: Up | Down = Down("Not connected yet.")

    async def run(self, events: trio.abc.SendChannel[LinkEvent]) -> NoReturn:
        self._events = events
        await keep_trying(self._listen if self._endpoint.listens else self._call, self._report_down)

    async def send(self, packet: Packet) -> None:
        await trio.lowlevel.checkpoint_if_cancelled()
        if isinstance(self._state, Down):
            raise NotSent(self._state.reason)
        if len(packet.frame) > MAX_FRAME_BYTES:
            raise NotSent(f"A frame holds at most {MAX_FRAME_BYTES} bytes.")
        for peer in self._peers:
            if packet.to in (None, peer.address):
                peer.queue(packet.frame)

    async def _call(self) -> None:
        async with await dial(self._endpoint.host, self._endpoint.port) as stream:
            await self._converse(await self._greeted(stream), we_dialled=True)

    async def _listen(self) -> None:
        endpoint = self._endpoint
        async with AsyncExitStack() as opened:
            listeners = await trio.open_tcp_listeners(endpoint.port, host=endpoint.host)
            for listener in listeners:
                await opened.enter_async_context(listener)
            await self._report_up()
            async with trio.open_nursery() as nursery:
                nursery.start_soon(trio.serve_listeners, self._answer, listeners)
                if endpoint.discovers:
                    from .discovery import discover

                    await discover(endpoint, self._network.address, self._call_found, MAX_PEERS)

    async def _answer(self, stream: trio.SocketStream) -> None:
        if not self._callers.available_tokens:
            return
        try:
            async with self._callers:
                await self._converse(await self._greeted(stream), we_dialled=False)
        except* FAILURES:
            pass  # Whoever dialled will again, and is the one to report it.

    async def _call_found(self, address: int, hosts: list[str], port: int) -> None:
        async def call(untried: Iterator[str]) -> None:
            async with await dial(next(untried), port) as stream:
                peer = await self._greeted(stream)
                if peer.address == address:
                    await self._converse(peer, we_dialled=True)
                else:  # It has restarted since, and announces itself anew.
                    calling.cancel()

        with trio.CancelScope() as calling:
            await keep_trying(partial(call, cycle(hosts)))

    async def _greeted(self, stream: trio.SocketStream) -> Peer:
        peer = Peer(stream)
        await peer.greet(self._network.address)
        return peer

    async def _converse(self, peer: Peer, we_dialled: bool) -> None:
        self._peers.add(peer)
        try:
            # The engine answers `Up` with a roll call, from which both hubs learn of the other.
            # Only our own dialling causes one, so that a stranger cannot.
            if we_dialled:
                await self._report_up()
            await self._events.send(Heard(peer.address, 0))
            await peer.run(self._events.send)
        finally:
            self._peers.remove(peer)

    async def _report_up(self) -> None:
        self._state = Up(self._network, kind=LinkKind.LAN)
        await self._events.send(self._state)

    async def _report_down(self, cause: str) -> None:
        down = Down(
            f"Cannot listen on {self._endpoint}: {cause}. Check the address, or take another port."
            if self._endpoint.listens
            else f"Cannot reach the hub at {self._endpoint}: {cause}. Check that it listens there."
        )
        if down != self._state:
            self._state = down
            await self._events.send(down)
