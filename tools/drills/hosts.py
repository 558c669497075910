"""What is plugged into each radio in a drill. A host knows its own mail and what it hears."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from math import inf
from random import Random

from ... import mesh
from ...mesh import facts
from ...providers.meshtastic.addressing import Addressing, Received
from ...providers.meshtastic.firmware import last_byte
from ...providers.meshtastic.medium import PORT, RadioMedium
from ..radios.packets import PRIVATE, ROUTING_PORT, TEXT_PORT, AirPacket, Request, Result
from ..radios.radio import HOST_QUEUE_PACKETS, RATE_LIMITS_S, Radio
from ..radios.timeline import Timeline
from .observer import Observer
from .plan import Message

_LINK = "radio"
# Drills have no calendar, but a sender with a clock spends bytes on the date.
_START_UNIX_S = 1_800_000_000
_LEDGER_S = 62 * 60


@dataclass(slots=True)
class Arena:
    """What the hosts of one drill share."""

    timeline: Timeline
    observer: Observer
    seed: int
    keyed: frozenset[int]
    """The numbers of all radios, since each holds every other's key."""
    radios: dict[str, int] = field(default_factory=dict)
    cards: dict[str, mesh.Card] = field(default_factory=dict)
    indexes: dict[object, int] = field(default_factory=dict)
    """Which message each bundle or packet holds, to tell the observer."""


class Host(ABC):
    """While a host is stopped, its user's mail and its radio's packets wait for it."""

    def __init__(self, name: str, radio: Radio, arena: Arena) -> None:
        self.name, self.radio, self.arena = name, radio, arena
        self.clock_offset_s = 0.0
        self._is_running = False
        self._unsent: list[tuple[int, Message]] = []
        self.backlog: list[AirPacket] = []
        radio.to_host = self._from_radio
        arena.radios[name] = radio.number

    def start(self) -> None:
        self._is_running = True
        backlog, unsent, self.backlog, self._unsent = self.backlog, self._unsent, [], []
        for packet in backlog:
            if packet.port in (PORT, TEXT_PORT, ROUTING_PORT):
                self._hear(packet)
        for index, message in unsent:
            self.write(index, message)

    def stop(self) -> None:
        self._is_running = False

    def shift_clock(self, by_s: float) -> None:
        self.clock_offset_s += by_s

    def write(self, index: int, message: Message) -> None:
        left_s = message.ttl_s - (self.arena.timeline.now_s - message.at_s)
        if not self._is_running:
            self._unsent.append((index, message))
        elif left_s > 0:
            self._send(index, message._replace(ttl_s=left_s))

    def _from_radio(self, packet: AirPacket, snr_db: float) -> None:
        if self._is_running:
            self._hear(packet)
        elif len(self.backlog) < HOST_QUEUE_PACKETS:
            self.backlog.append(packet)
        elif packet.port == TEXT_PORT:
            self.backlog = [*self.backlog[1:], packet]

    @abstractmethod
    def _send(self, index: int, message: Message) -> None: ...

    @abstractmethod
    def _hear(self, packet: AirPacket) -> None: ...


class StockHost(Host):
    """The Meshtastic app: one direct message, which the firmware tries three times."""

    _free_at_s = 0.0

    def _send(self, index: int, message: Message) -> None:
        to, packet_id = self.arena.radios[message.recipient], index + 1
        request = Request(TEXT_PORT, message.text.encode(), to, want_ack=True, id=packet_id)
        self.arena.indexes[self.radio.number, packet_id] = index
        at_s = max(self.arena.timeline.now_s, self._free_at_s)
        self._free_at_s = at_s + RATE_LIMITS_S[TEXT_PORT]
        self.arena.timeline.at(at_s, self.radio.send, request)

    def _hear(self, packet: AirPacket) -> None:
        arena, now_s = self.arena, self.arena.timeline.now_s
        if packet.port == TEXT_PORT:
            index = arena.indexes.get((packet.sender, packet.id))
            arena.observer.see_arrival(now_s, self.name, index, packet.payload.decode())
        elif packet.port == ROUTING_PORT and packet.sender != self.radio.number:
            index = arena.indexes.get((self.radio.number, packet.request_id))
            if index is not None and packet.payload == Result.OK.payload:
                arena.observer.see_receipt(now_s, index)


class MeshHost(Host):
    """The real engine with its default settings, a dict for a disk and the link's own medium."""

    def __init__(self, name: str, radio: Radio, arena: Arena, router: mesh.Router) -> None:
        super().__init__(name, radio, arena)
        self._entropy = Random(f"{arena.seed} host {name}").randbytes
        self._identity = mesh.Identity(self._entropy(32))
        self._settings = mesh.Settings(name=f"node {radio.number}", router=router)
        self._rows: dict[bytes, bytes] = {}
        self._ledger: list[tuple[float, float]] = []
        self._alarm_s = inf
        arena.cards[name] = self._identity.card(self._settings.name, radio.number)

    def start(self) -> None:
        """A restart has the facts' rows but none of the hints, which is the worst that may be."""
        radio, settings = self.radio, self.radio.settings
        self._medium = RadioMedium(
            radio.number,
            settings.modem,
            settings.duty_cycle,
            settings.hop_limit,
            settings.version,
            self.arena.keyed,
        )
        self._addressing = Addressing(self._medium)
        self._channel_index = settings.channels.index(PRIVATE)
        rows = mesh.rows_in(dict(self._rows))
        self.engine = mesh.Engine(self._identity, self._entropy, rows, self._settings)
        for name, card in self.arena.cards.items():
            if name != self.name:
                self.engine.add_contact(card)
        self._ledger = [entry for entry in self._ledger if entry[0] > self._now - _LEDGER_S]
        self.engine.link_up(self._now, _LINK, self._medium, self._ledger)
        super().start()
        self._poll()

    def shift_clock(self, by_s: float) -> None:
        super().shift_clock(by_s)
        if self._is_running:
            self._poll()

    @property
    def _now(self) -> float:
        return self.arena.timeline.now_s + self.clock_offset_s

    def _send(self, index: int, message: Message) -> None:
        to = (self.arena.cards[message.recipient].key,)
        outgoing = mesh.Outgoing(
            id=str(index), to=to, payer="owner", text=message.text, ttl_s=message.ttl_s
        )
        self.engine.send(self._now, outgoing, _START_UNIX_S + self._now)
        self._poll()

    def _hear(self, packet: AirPacket) -> None:
        if packet.sender == self.radio.number:
            return
        received = Received(
            sender=packet.sender,
            id=packet.id,
            hops=packet.hops,
            repeater=last_byte(packet.relayer),
            port=packet.port,
            payload=packet.payload,
            is_unicast=packet.to == self.radio.number,
            is_answer=bool(packet.request_id),
        )
        self._addressing.hear(self._now, received)
        self.engine.hear(self._now, _LINK, received.heard())
        self._poll()

    def _poll(self) -> None:
        if (medium := self._addressing.medium(self._now)) is not self._medium:
            self._medium = medium
            self.engine.link_up(self._now, _LINK, medium)
        output = self.engine.poll(self._now, {})
        for fact in output.facts:
            self._store(fact.writes)
            self._show(fact)
        for transmission in output.transmissions:
            self._transmit(transmission)
        if (wake_at := self.engine.wake_at()) is not None:
            # The margin keeps rounding from waking the engine a hair early, for ever.
            alarm_s = wake_at - self.clock_offset_s + 1e-6
            if alarm_s < self._alarm_s:
                self._alarm_s = alarm_s
                self.arena.timeline.at(alarm_s, self._wake, alarm_s)

    def _wake(self, alarm_s: float) -> None:
        if alarm_s == self._alarm_s:
            self._alarm_s = inf
            if self._is_running:
                self._poll()

    def _store(self, writes: Mapping[bytes, bytes | None]) -> None:
        for key, value in writes.items():
            if value is None:
                self._rows.pop(key, None)
            else:
                self._rows[key] = value

    def _show(self, fact: facts.Fact) -> None:
        arena, now_s = self.arena, self.arena.timeline.now_s
        match fact:
            case facts.Sealed(bundle=bundle, message=message):
                arena.indexes[bundle] = int(message)
            case facts.Received(bundle=bundle, text=text):
                arena.observer.see_arrival(now_s, self.name, arena.indexes.get(bundle), text)
            case facts.Delivered(message=message):
                arena.observer.see_receipt(now_s, int(message))

    def _transmit(self, transmission: mesh.Transmission) -> None:
        packet = transmission.packet
        self._ledger.append((self._now, transmission.airtime_s))
        envelope = self._addressing.wrap(self._now, self._medium, packet)
        if envelope.first_hop:
            self.radio.router.learn_route([envelope.first_hop, envelope.to])
        request = Request(
            port=envelope.port,
            payload=packet.frame,
            to=envelope.to,
            channel_index=self._channel_index if packet.frame else 0,
            hop_limit=packet.hop_limit,
            want_ack=envelope.want_ack,
            request_id=envelope.request_id,
        )
        if self.radio.send(request):
            self.engine.refused(self._now, transmission)
