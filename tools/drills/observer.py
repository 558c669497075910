"""Measures a drill from outside the nodes: by their inboxes, their claims and the air."""

from collections import defaultdict, deque
from dataclasses import dataclass
from functools import lru_cache
from math import ceil

from ...mesh.wire.frames import decode
from ...providers.meshtastic.firmware import BROADCAST
from ...providers.meshtastic.medium import PORT
from ..radios.packets import POSITION_PORT, ROUTING_PORT, AirPacket, Transmission
from .plan import Plan

_HOUR_S = 3600


@dataclass(frozen=True, slots=True, kw_only=True)
class Score:
    """docs/drills.md defines each figure."""

    sent: int
    possible: int
    delivered: int
    receipted: int
    duplicates: int
    false_receipts: int
    garbled: int
    transmissions: int
    airtime_s: float
    max_duty: float
    latency_p50_s: float | None
    latency_p95_s: float | None


class _BusiestHour:
    """The most airtime in any 3600 s. That hour always ends as a transmission does."""

    def __init__(self) -> None:
        self.airtime_s = 0.0
        self._recent: deque[Transmission] = deque()
        self._recent_s = 0.0

    def add(self, transmission: Transmission) -> None:
        recent = self._recent
        recent.append(transmission)
        self._recent_s += transmission.airtime_s
        start_s = transmission.at_s + transmission.airtime_s - _HOUR_S
        while recent[0].at_s + recent[0].airtime_s <= start_s:
            self._recent_s -= recent.popleft().airtime_s
        self.airtime_s = max(self.airtime_s, self._recent_s - max(0.0, start_s - recent[0].at_s))


class Observer:
    """Messages are known by their index in the plan."""

    def __init__(self, plan: Plan) -> None:
        self._messages = plan.messages
        self.sent_s: dict[int, float] = {}
        self.delivered_s: dict[int, float] = {}
        self.receipted_s: dict[int, float] = {}
        self.airtime_by_minute_s: defaultdict[int, float] = defaultdict(float)
        self.airtime_by_kind_s: defaultdict[str, float] = defaultdict(float)
        self.aired_bytes = 0
        self._arrived: set[int] = set()
        self._duplicates = self._false_receipts = self._garbled = self._transmissions = 0
        self._hours: defaultdict[int, _BusiestHour] = defaultdict(_BusiestHour)

    def see_arrival(self, now_s: float, node: str, index: int | None, text: str) -> None:
        message = None if index is None else self._messages[index]
        if index is None or message is None or (message.recipient, message.text) != (node, text):
            self._garbled += 1
        elif index in self._arrived:
            self._duplicates += 1
        else:
            self._arrived.add(index)
            if now_s <= message.at_s + message.ttl_s:
                self.delivered_s[index] = now_s

    def see_receipt(self, now_s: float, index: int) -> None:
        if index not in self._arrived:
            self._false_receipts += 1
        elif index in self.delivered_s:
            self.receipted_s.setdefault(index, now_s)

    def see_transmission(self, transmission: Transmission) -> None:
        packet = transmission.packet
        if packet.port == POSITION_PORT:
            return
        self._transmissions += 1
        self.aired_bytes += packet.size_bytes
        self.airtime_by_minute_s[int(transmission.at_s // 60)] += transmission.airtime_s
        self.airtime_by_kind_s[_kind(packet)] += transmission.airtime_s
        if packet.relayer == packet.sender and packet.port != ROUTING_PORT:
            self._hours[packet.sender].add(transmission)

    @property
    def latencies_s(self) -> list[float]:
        return sorted(at_s - self.sent_s[index] for index, at_s in self.delivered_s.items())

    def score(self, possible: int) -> Score:
        busiest_s = max((hour.airtime_s for hour in self._hours.values()), default=0.0)
        return Score(
            sent=len(self.sent_s),
            possible=possible,
            delivered=len(self.delivered_s),
            receipted=len(self.receipted_s),
            duplicates=self._duplicates,
            false_receipts=self._false_receipts,
            garbled=self._garbled,
            transmissions=self._transmissions,
            airtime_s=round(sum(self.airtime_by_minute_s.values()), 3),
            max_duty=round(busiest_s / _HOUR_S, 6),
            latency_p50_s=_percentile(self.latencies_s, 50),
            latency_p95_s=_percentile(self.latencies_s, 95),
        )


def _kind(packet: AirPacket) -> str:
    if packet.port == PORT:
        return _leading_item(packet.payload)
    if packet.port == ROUTING_PORT:
        sign = "arrival" if packet.to == BROADCAST else "knock"
        return "ack" if packet.request_id else sign
    return "text"


@lru_cache(maxsize=64)
def _leading_item(frame: bytes) -> str:
    return next((type(item).__name__.lower() for item in decode(frame)), "empty")


def _percentile(ordered: list[float], percent: int) -> float | None:
    """By nearest rank, so the figure is a latency that a message really had."""
    return round(ordered[ceil(len(ordered) * percent / 100) - 1], 3) if ordered else None
