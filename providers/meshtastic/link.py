"""A Meshtastic radio as a `Link`: stays connected, judges the radio's setup, carries frames."""

import math
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NoReturn

import trio

from ...mesh import Recent
from ...mesh.medium import Heard, Packet
from ..contract.links import Blocked, Check, Down, LinkEvent, Measured, NotSent, Up
from ..contract.texts import TEXT_GAP_S, PinnedKeys, RadioNotice, StockRadio, Text
from ..network.dialing import keep_trying
from .addressing import Addressing
from .configuration import DEFAULT_CHANNEL, HOW_TO_ADD, Configuration, Slot, Unusable
from .firmware import BROADCAST
from .key_supply import KeySupply
from .medium import RadioMedium
from .origins import as_received, came_over_the_air, is_nearby, is_replayed, sender_of
from .protobufs import mesh_pb2, portnums_pb2
from .readings import readings
from .session import Session
from .stock import StockTraffic
from .texts import claimed_user, wrap
from .transports import Connect, tapped

# How long a send waits for a handshake that is under way.
_SETTLE_S = 10
# Whoever takes our events may be waiting in `send` for the radio's answer, so reading from the
# radio must go on meanwhile. This is more than the longest backlog (100 packets).
_EVENTS_AHEAD = 256
# Some mends, such as a new channel, neither restart a radio nor end its connection.
_RECHECK_BLOCKED_S = 300
# One lost answer is noise. After this many in a row, the radio is taken for one that gives none.
_UNANSWERED_CHECKS = 2
_REMEMBERED_TEXTS = 256


@dataclass(slots=True)
class _Route:
    """All that sending needs, while the link is up."""

    session: Session
    stock: StockTraffic
    up: Up
    """The state as the handshake found it, without any warning about keys."""
    medium: RadioMedium
    channel_index: int
    slots: dict[int, Slot]
    """As they were at the handshake. Empty if the radio cannot be asked again."""
    addressing: Addressing
    off_primary: set[int]
    """The radios whose NodeInfo came on another channel, where the firmware would send a knock."""
    sending: trio.CancelScope = field(default_factory=trio.CancelScope)


class RadioLink:
    """A `Link` and a `TextLink`, over any transport."""

    def __init__(self, connect: Connect, channel: str) -> None:
        self._connect = connect
        self._channel = channel
        self._needs_channel = channel != DEFAULT_CHANNEL
        self._state: Up | Down | Blocked | None = None
        self._route: _Route | None = None
        self._unanswered_checks = 0
        self._settled = trio.Event()
        self._settled.set()
        self._listening = trio.CancelScope()
        self._holder = trio.StrictFIFOLock()
        self._holding = trio.CancelScope()
        self._turn = trio.StrictFIFOLock()
        self._text_turn = trio.StrictFIFOLock()
        self._next_text_at = -math.inf
        self._texts: Recent[int, int] = Recent(_REMEMBERED_TEXTS)
        """Where the latest texts went, by their ids."""
        self._keys = KeySupply()
        self._heard_on_loan: deque[mesh_pb2.MeshPacket] = deque(maxlen=_EVENTS_AHEAD)
        self._events, self._unread = trio.open_memory_channel[LinkEvent](_EVENTS_AHEAD)

    async def run(self, events: trio.abc.SendChannel[LinkEvent]) -> NoReturn:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(keep_trying, self._connect_once)
            nursery.start_soon(self._keys.run, self._supply_keys)
            async for event in self._unread:
                await events.send(event)
        raise AssertionError("the link's own channel is never closed")

    async def send(self, packet: Packet) -> None:
        async with self._sending() as route:
            if len(packet.frame) > route.medium.max_frame_bytes:
                raise NotSent(f"A frame holds at most {route.medium.max_frame_bytes} bytes.")
            try:
                await self._send(route, packet)
            finally:
                self._update(route)

    async def send_text(self, text: Text) -> None:
        async with self._text_turn:
            await trio.sleep_until(self._next_text_at)
            async with self._sending() as route:
                packet = wrap(text, route.medium, route.stock.user)
                if not isinstance(text.to, StockRadio):
                    await self._check_slot(route, packet.channel)
                else:
                    route.stock.prepare_to_reach(text.to, needs_key=packet.pki_encrypted)
                    with suppress(NotSent):  # The radio may hold the key all the same.
                        await self._keys.deliver(route.session, route.medium.address)
                self._texts.put(text.id, packet.to)
                try:
                    await route.session.send(packet)
                finally:
                    self._next_text_at = trio.current_time() + TEXT_GAP_S

    def pin(self, keys: PinnedKeys) -> None:
        self._keys.pin(keys)

    async def _supply_keys(self) -> None:
        await self._settled.wait()
        if self._route:
            async with self._sending() as route:
                await self._keys.deliver(route.session, route.medium.address)
                self._update(route)

    @asynccontextmanager
    async def _sending(self) -> AsyncIterator[_Route]:
        async with self._turn:
            with trio.move_on_after(_SETTLE_S):
                await self._settled.wait()
            route = self._route
            if route is None or not self._settled.is_set():
                known = isinstance(self._state, Down | Blocked) and self._state.reason
                raise NotSent(known or "The radio has not answered yet.")
            with trio.CancelScope() as route.sending:
                yield route
                return
            raise NotSent("The radio went away before it said whether it took the packet.")

    @asynccontextmanager
    async def lent(self) -> AsyncIterator[Connect]:
        """Lets go of the radio, which serves one client, and takes it back afterwards."""
        self._holding.cancel()
        async with self._holder:
            self._state = None  # So that whatever is found afterwards is reported.
            yield partial(tapped, self._connect, self._keep_for_later)

    def _keep_for_later(self, message: mesh_pb2.FromRadio) -> None:
        if message.HasField("packet"):
            self._heard_on_loan.append(message.packet)

    async def _check_slot(self, route: _Route, index: int) -> None:
        """Another client can reorder the channels, and the radio tells this one nothing."""
        if index not in route.slots:
            return
        channel = await route.session.read_channel(route.medium.address, index)
        self._unanswered_checks = 0 if channel else self._unanswered_checks + 1
        if self._unanswered_checks >= _UNANSWERED_CHECKS:
            route.slots.clear()
        elif channel is None or Slot.of(channel) != route.slots[index]:
            self._unsettle()
            self._listening.cancel()
            cause = "'s channels have changed" if channel else " did not say what its channels are"
            raise NotSent(f"The radio{cause}, so they are being read again.")

    def _unsettle(self) -> None:
        """Make sends wait for the coming handshake."""
        if self._settled.is_set():
            self._settled = trio.Event()

    async def _send(self, route: _Route, packet: Packet) -> None:
        now, medium = trio.current_time(), route.medium
        envelope = route.addressing.wrap(now, medium, packet)
        hop_limit = min(packet.hop_limit, medium.max_answer_hops)
        if envelope.first_hop:
            await route.session.send(_route_via(envelope.first_hop, envelope.to, medium.address))
        if not (packet.frame or await self._can_knock_in_public(route, envelope.to)):
            hop_limit = min(hop_limit, 1)
        channel = route.channel_index if packet.frame else 0
        await self._check_slot(route, channel)
        wrapped = mesh_pb2.MeshPacket(
            to=envelope.to, channel=channel, hop_limit=hop_limit, want_ack=envelope.want_ack
        )
        wrapped.decoded.portnum = envelope.port  # type: ignore[assignment]
        wrapped.decoded.payload, wrapped.decoded.request_id = packet.frame, envelope.request_id
        try:
            await route.session.send(wrapped)
        except NotSent:
            if packet.frame and envelope.to != BROADCAST:  # The radio may have lost the key.
                route.addressing.doubt_key(now, envelope.to)
            raise

    async def _can_knock_in_public(self, route: _Route, number: int) -> bool:
        """Where repeaters pass on every copy of what they cannot read, no other is cheap."""
        if number not in route.off_primary or not route.medium.repeats_every_copy:
            return True
        if not route.stock.table.clear_route(number):
            return False
        await self._keys.deliver(route.session, route.medium.address)
        route.off_primary.discard(number)
        return True

    async def _connect_once(self) -> None:
        try:
            # The scope covers the wait for the lock, or a second loan would queue behind the link.
            with trio.CancelScope() as self._holding:
                async with self._holder, self._connect() as transport:
                    await self._serve(Session(transport, self._pass_notice))
        except OSError as error:
            await self._report(Down(unreachable(error)))

    async def _serve(self, session: Session) -> NoReturn:
        try:
            while True:
                self._unsettle()
                configuration = Configuration()
                backlog = await session.handshake(configuration)
                self._listening = trio.CancelScope()
                stock = await self._adopt(session, configuration)
                self._settled.set()
                backlog[:0] = self._heard_on_loan
                self._heard_on_loan.clear()
                # What waited is of unknown age, so it gives neither presence nor readings.
                for waited in backlog:
                    if (heard := self._hear(waited)) and heard.frame is not None:
                        await self._events.send(heard)
                    await self._pass_stock(stock, waited, has_waited=True)
                await self._listen(session, stock, configuration.address)
        finally:
            if self._route:
                self._route.sending.cancel()
            self._route = None
            self._settled.set()

    async def _listen(self, session: Session, stock: StockTraffic, address: int | None) -> None:
        """Until the radio's configuration has to be read again."""
        self._listening.relative_deadline = math.inf if self._route else _RECHECK_BLOCKED_S
        with self._listening:
            while (packet := await session.next_packet()) is not None:
                for event in (self._hear(packet), _measured(packet, address)):
                    if event:
                        await self._events.send(event)
                await self._pass_stock(stock, packet, has_waited=is_replayed(packet))

    async def _pass_stock(
        self, stock: StockTraffic, packet: mesh_pb2.MeshPacket, has_waited: bool
    ) -> None:
        for event in stock.hear(packet, has_waited):
            await self._events.send(event)

    def _pass_notice(self, notice: mesh_pb2.ClientNotification) -> None:
        """A notice about a packet of ours is left out, since that packet's answer says as much."""
        if notice.message and not notice.reply_id:
            with suppress(trio.WouldBlock):
                self._events.send_nowait(RadioNotice(f"The radio says: {notice.message}"))

    async def _adopt(self, session: Session, configuration: Configuration) -> StockTraffic:
        table, sent = self._keys.read_table(configuration), self._texts.entries
        try:
            medium = configuration.medium()
            index = self._channel_index(configuration)
        except Unusable as problem:
            self._route, stock = None, StockTraffic(configuration, table, None, sent)
            await self._report(Blocked(str(problem), configuration.checks(self._channel)))
        else:
            stock = StockTraffic(configuration, table, index, sent)
            slots = {} if configuration.is_managed else dict(configuration.slots)
            warning = configuration.warning(self._channel)
            checks = configuration.checks(self._channel)
            up = Up(medium, warning, checks=checks, tuning=configuration.tuning(self._channel))
            off_primary = {number for number, node in configuration.nodes.items() if node.channel}
            self._route = _Route(
                session, stock, up, medium, index, slots, Addressing(medium), off_primary
            )
            await self._report(self._up(self._route, medium))
        await self._events.send(table.listed())
        return stock

    def _up(self, route: _Route, medium: RadioMedium) -> Up:
        up = replace(route.up, medium=medium)
        if problem := route.stock.table.problem():
            checks = (*up.checks, Check("keys", "warning", problem))
            return replace(up, warning=f"{up.warning or ''} {problem}".strip(), checks=checks)
        return up

    def _channel_index(self, configuration: Configuration) -> int:
        """Only a radio that never had the default channel falls back to its primary one."""
        index = configuration.find_channel(self._channel)
        if index is not None:
            self._needs_channel = True
        elif self._needs_channel:
            raise Unusable(
                f"The radio has no channel named {self._channel!r}, and mail will not take "
                f"another; correct the name, or {HOW_TO_ADD}"
            )
        return index or 0

    async def _report(self, state: Up | Down | Blocked) -> None:
        if state != self._state:
            self._state = state
            await self._events.send(state)

    def _hear(self, packet: mesh_pb2.MeshPacket) -> Heard | None:
        route, sender = self._route, sender_of(packet)
        if route is None or sender == route.medium.address or not is_nearby(packet):
            return None
        if user := claimed_user(packet.decoded):
            (route.off_primary.add if packet.channel else route.off_primary.discard)(sender)
        if packet.pki_encrypted or (user and user.public_key):
            route.addressing.learn_key(sender)
        received = as_received(packet, route.medium.max_hops)
        route.addressing.hear(trio.current_time(), received)
        if route.addressing.medium(trio.current_time()) is not route.medium:
            self._update(route)
        return received.heard()

    def _update(self, route: _Route) -> None:
        medium = route.addressing.medium(trio.current_time())
        is_current = route is self._route and isinstance(self._state, Up)
        if is_current and (state := self._up(route, medium)) != self._state:
            # If the change cannot be reported, keep the medium that the engine has priced.
            with suppress(trio.WouldBlock):
                self._events.send_nowait(state)
                route.medium, self._state = medium, state


def unreachable(error: OSError) -> str:
    mend = "Check its power, its address, and that no other app holds it"
    return f"Cannot reach the radio: {error}. {mend}."


def _measured(packet: mesh_pb2.MeshPacket, own_address: int | None) -> Measured | None:
    if not is_nearby(packet) or not (values := readings(packet.decoded)):
        return None
    if sender_of(packet) != own_address:
        return Measured(sender_of(packet), values)
    # Our own battery's reading pauses work, so a forged one must not count.
    return None if came_over_the_air(packet) else Measured(None, values)


def _route_via(first_hop: int, to: int, own_address: int) -> mesh_pb2.MeshPacket:
    """The answer that a traceroute would have brought. Only our radio gets it, off the air."""
    route = mesh_pb2.RouteDiscovery(route=[first_hop, to]).SerializeToString()
    answer = mesh_pb2.Data(portnum=portnums_pb2.TRACEROUTE_APP, payload=route, request_id=1)
    return mesh_pb2.MeshPacket(to=own_address, decoded=answer)
