"""How a radio floods, follows next hops, retries and acknowledges."""

from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ...providers.meshtastic.firmware import BROADCAST, last_byte, text_tries
from .packets import ROUTING_PORT, TEXT_PORT, AirPacket, Request, Result, usual_priority
from .timeline import Timeline

if TYPE_CHECKING:
    from .radio import Radio

_REMEMBERED_PACKETS = 200
_ROUTE_LIFE_S = 1800

_Key = tuple[int, int]


@dataclass(slots=True)
class _Retry:
    packet: AirPacket
    priority: int
    tries_left: int
    busy_s: float = 0.0
    """The channel's total busy time that the current wait already allows for."""


@dataclass(slots=True)
class _Path:
    """What a radio knows of a unicast that it transmitted, from which it may learn a route."""

    hop_limit: int
    was_named: bool
    """Whether this radio was the packet's next hop."""
    followers: tuple[int, ...] = ()
    """Those heard to relay it from here."""


class Router:
    def __init__(self, radio: "Radio", timeline: Timeline) -> None:
        self._radio = radio
        self._chip = radio.transceiver
        self._timeline = timeline
        self._seen: OrderedDict[_Key, _Path | None] = OrderedDict()
        self._retries: dict[_Key, _Retry] = {}

    def switch_off(self) -> None:
        self._seen.clear()
        self._retries.clear()

    def send(self, packet: AirPacket, priority: int, want_ack: bool) -> bool:
        """Queue one of the radio's own, and say whether there was room."""
        path = None
        if packet.to != BROADCAST:
            packet = packet._replace(next_hop=self._next_hop(packet.to))
            path = _Path(packet.hop_limit, was_named=False)
        self._remember((packet.sender, packet.id), path)
        if want_ack:
            is_direct_text = packet.port == TEXT_PORT and packet.to != BROADCAST
            tries = text_tries(self._radio.settings.version) if is_direct_text else 3
            self._watch(_Retry(packet, priority, tries - 1))
        elif packet.next_hop and packet.hop_limit:
            self._watch(_Retry(packet, priority, 1))
        return self._chip.enqueue(packet, priority)

    def is_new(self, packet: AirPacket, snr_db: float) -> bool:
        """Remember a packet, or else deal with it as a copy."""
        key = packet.sender, packet.id
        if key not in self._seen and packet.sender != self._radio.number:
            self._remember(key, None)
            return True
        if self._retries and self._stop_retrying(key) and packet.sender == self._radio.number:
            self._radio.tell_host(packet.id, Result.OK)
        path = self._seen.get(key)
        if path and 0 <= path.hop_limit - packet.hop_limit <= 1:
            path.followers += (packet.relayer,)
        if packet.relayer == packet.sender:
            self._answer_repeat(packet, snr_db)
        elif self._chip.queue and not (path and path.was_named):
            self._give_way(packet, snr_db)
        return False

    def notice_answer(self, answer: AirPacket) -> None:
        """An ACK or reply ends the work on its request, and shows a way to whoever sent it."""
        key = answer.to, answer.request_id
        path, node = self._seen.get(key), self._radio.nodes.get(answer.sender)
        if (
            path
            and node
            and (answer.relayer in path.followers or not (answer.hops or path.followers))
        ):
            node.next_hop, node.next_hop_s = answer.relayer, self._timeline.now_s
        self._retries.pop(key, None)
        self._cancel(key)

    def learn_route(self, route: Sequence[int]) -> None:
        """From a traceroute's answer that its own host gave it, which only 2.7 believes."""
        for number in () if self._radio.is_2_8 else route:
            if node := self._radio.nodes.get(number):
                node.next_hop = route[0]

    def relay(self, packet: AirPacket, snr_db: float, readable: bool) -> None:
        radio = self._radio
        if not self._may_relay(packet):
            return
        copy = packet._replace(hop_limit=packet.hop_limit - 1, relayer=radio.number)
        if packet.is_signed and readable and not radio.is_2_8:
            copy = copy.without_signature()  # 2.7 encodes it afresh, with the fields that it knows.
        priority = usual_priority(packet if readable else packet._replace(port=0, request_id=0))
        if packet.next_hop:
            copy = copy._replace(next_hop=self._next_hop(packet.to))
            if copy.next_hop and (copy.hop_limit or copy.want_ack):
                self._watch(_Retry(copy, priority, 1))
        if packet.to != BROADCAST:
            self._seen[packet.sender, packet.id] = _Path(copy.hop_limit, bool(packet.next_hop))
        self._chip.enqueue(copy, priority, snr_db)

    def relay_unread(self, packet: AirPacket, snr_db: float) -> None:
        """2.8 remembers nothing that it cannot read, so relays every copy until the hops end."""
        radio, settings = self._radio, self._radio.settings
        is_willing = settings.rebroadcast_mode == "ALL" or settings.version >= (2, 8, 1)
        is_others = radio.number not in (packet.sender, packet.to)
        if is_others and is_willing and not settings.licensed and self._may_relay(packet):
            copy = packet._replace(hop_limit=packet.hop_limit - 1, relayer=radio.number)
            self._chip.enqueue(copy, usual_priority(packet._replace(port=0, request_id=0)), snr_db)

    def acknowledge(self, packet: AirPacket, readable: bool) -> None:
        """Answer a new packet for this radio. An ACK of no hops just stops a neighbour."""
        if not packet.want_ack:
            if packet.next_hop == last_byte(self._radio.number) and packet.hop_limit:
                self._answer(packet, Result.OK, 0)
        elif not readable:
            has_tried = packet.channel or self._radio.nodes.key_of(packet.sender)
            result = Result.NO_CHANNEL if has_tried else Result.PKI_UNKNOWN_PUBKEY
            self._answer(packet, result, self.hops_back(packet))
        elif not packet.request_id:
            self._answer(packet, Result.OK, self.hops_back(packet), packet.port == TEXT_PORT)
        elif not packet.hops or packet.next_hop:
            self._answer(packet, Result.OK, 0)

    def hops_back(self, packet: AirPacket) -> int:
        if not packet.hop_start:
            return 0
        return max(packet.hops, min(packet.hops + 2, self._radio.settings.hop_limit))

    def _answer(self, packet: AirPacket, result: Result, hops: int, want_ack: bool = False) -> None:
        self._radio.send(
            Request(
                ROUTING_PORT,
                result.payload,
                to=packet.sender,
                channel_index=self._radio.channel_index(packet),
                hop_limit=hops,
                want_ack=want_ack,
                request_id=packet.id,
            )
        )

    def _answer_repeat(self, packet: AirPacket, snr_db: float) -> None:
        """Its origin is retrying, so has heard nothing back."""
        if packet.to == self._radio.number:
            if packet.want_ack:
                self._answer(packet, Result.OK, 0)
        elif packet.sender != self._radio.number and not self._chip.queued(
            packet.sender, packet.id
        ):
            self.relay(packet, snr_db, self._radio.can_read(packet))

    def _give_way(self, packet: AirPacket, snr_db: float) -> None:
        """Another radio has relayed what may be waiting here."""
        key, role = (packet.sender, packet.id), self._radio.settings.role
        if not (waiting := self._chip.queued(*key)):
            return
        if packet.hop_limit - 1 > waiting.packet.hop_limit:
            self._cancel(key)
            self.relay(packet, snr_db, self._radio.can_read(packet))
        elif role == "ROUTER_LATE":
            self._chip.defer(waiting)
        elif role != "ROUTER":
            self._cancel(key)

    def _may_relay(self, packet: AirPacket) -> bool:
        settings = self._radio.settings
        return (
            packet.hop_limit > 0
            and packet.next_hop in (0, last_byte(self._radio.number))
            and settings.rebroadcast_mode != "NONE"
            and settings.role != "CLIENT_MUTE"
            and settings.tx_enabled
            and not self._radio.is_over_duty()
        )

    def _next_hop(self, to: int) -> int:
        """2.8 lets a route grow old, and follows it only to a radio last heard directly."""
        nodes = self._radio.nodes
        if not (node := nodes.get(to)) or not node.next_hop:
            return 0
        if not self._radio.is_2_8:
            return last_byte(node.next_hop)
        hop, is_fresh = (
            nodes.get(node.next_hop),
            self._timeline.now_s < node.next_hop_s + _ROUTE_LIFE_S,
        )
        return last_byte(node.next_hop) if is_fresh and hop and hop.hops_away == 0 else 0

    def _remember(self, key: _Key, path: _Path | None) -> None:
        self._seen[key] = path
        if len(self._seen) > _REMEMBERED_PACKETS:
            self._seen.popitem(last=False)

    def _cancel(self, key: _Key) -> None:
        if self._chip.cancel(*key) and key in self._seen:
            self._seen[key] = None

    def _stop_retrying(self, key: _Key) -> bool:
        if not self._retries.pop(key, None):
            return False
        if key[0] == self._radio.number or not self._radio.settings.is_router:
            self._chip.cancel(*key)
        return True

    def _watch(self, retry: _Retry) -> None:
        chip, packet = self._chip, retry.packet
        airtime_s = chip.airtime_s(packet)
        retry.busy_s = chip.utilisation.total_s + airtime_s
        self._retries[packet.sender, packet.id] = retry
        wait_s = 2 * airtime_s + (chip.contention_slots() + 48) * chip.slot_s + 4.5
        self._timeline.after(wait_s, self._retry, retry)

    def _retry(self, retry: _Retry) -> None:
        radio, packet = self._radio, retry.packet
        if self._retries.get((packet.sender, packet.id)) is not retry:
            return
        # The wait grows by the airtime of everything else sent or heard meanwhile.
        if (others_s := self._chip.utilisation.total_s - retry.busy_s) > 1e-6:
            retry.busy_s += others_s
            self._timeline.after(others_s, self._retry, retry)
        elif retry.tries_left:
            retry.tries_left -= 1
            if not retry.tries_left and (node := radio.nodes.get(packet.to)):
                node.next_hop = 0  # The last try floods.
            if not radio.is_over_duty():
                copy = packet._replace(next_hop=self._next_hop(packet.to))
                self._chip.enqueue(copy, retry.priority)
            self._watch(retry)
        else:
            del self._retries[packet.sender, packet.id]
            if packet.sender == radio.number:
                radio.tell_host(packet.id, Result.MAX_RETRANSMIT)
