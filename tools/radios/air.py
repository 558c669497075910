"""The shared air, and each radio's turn on it: range, loss, collisions and listening first."""

from bisect import insort
from collections import deque
from collections.abc import Callable
from functools import cache
from itertools import count
from random import Random
from typing import NamedTuple

from ...mesh.airtime import Modem
from ...providers.meshtastic.firmware import MAX_PACKET_BYTES
from .bands import Tuning
from .packets import AirPacket, Transmission
from .timeline import Timeline

QUEUE_PACKETS = 16
# Range is all or nothing here, so each contact draws the strength that orders its relays.
_SNR_RANGE_DB = (-15.0, 10.0)
_CAPTURE_DB = 6


class Air:
    def __init__(self, seed: int, loss: float = 0.0, start_unix_s: float = 1.8e9) -> None:
        self.timeline = Timeline()
        self.start_unix_s = start_unix_s
        self.random = Random(seed)
        self.loss = loss
        """The chance that one radio misses one transmission, on top of collisions."""
        self.on_transmission: Callable[[Transmission], None] = lambda transmission: None


class Meter:
    """The share of a sliding window that was busy, in buckets as the firmware keeps it."""

    __slots__ = ("_bucket_s", "_buckets", "_window_s", "total_s")

    def __init__(self, window_s: float, buckets: int) -> None:
        self.total_s = 0.0
        self._window_s = window_s
        self._bucket_s = window_s / buckets
        # When each bucket that was used began, and the total before it.
        self._buckets: deque[tuple[float, float]] = deque(maxlen=buckets)

    def add(self, now_s: float, busy_s: float) -> None:
        buckets = self._buckets
        if not buckets or now_s - buckets[-1][0] >= self._bucket_s:
            buckets.append((now_s - now_s % self._bucket_s, self.total_s))
        self.total_s += busy_s

    def share(self, now_s: float) -> float:
        buckets = self._buckets
        while buckets and now_s - buckets[0][0] >= self._window_s:
            buckets.popleft()
        return (self.total_s - buckets[0][1]) / self._window_s if buckets else 0.0


class _Queued(NamedTuple):
    """Sorts as the firmware's queue does: by priority, then relays first, then oldest first."""

    rank: int
    is_own: bool
    order: int
    packet: AirPacket
    snr_db: float
    not_before_s: float = 0.0


class Transceiver:
    """A half-duplex LoRa chip and its transmit queue.

    Of transmissions that overlap at a listener, only one that is 6 dB above the rest is heard.
    """

    def __init__(self, air: Air, deliver: Callable[[AirPacket, float], None]) -> None:
        self.listeners: dict[Transceiver, float] = {}
        """Those that hear this one, and at what SNR."""
        self.queue: list[_Queued] = []
        self._air = air
        self._timeline = air.timeline
        self._deliver = deliver
        self._order = count()
        self._airtimes_s: tuple[float, ...] = ()
        self.slot_s = 0.0
        self.relays_early = False
        """A ROUTER's relays go before everyone else's."""
        self._frequency_mhz = 0.0
        self._busy_from_s = self._busy_until_s = 0.0
        # When each transmission of the current busy spell ends, and its SNR.
        self._signals: list[tuple[float, float]] = []
        self.switch_off()

    def switch_off(self) -> None:
        self.tuning: str | None = None
        """Radios hear each other only when this is equal."""
        self.queue.clear()
        self.sent = Meter(3600, 60)
        self.utilisation = Meter(60, 6)
        self._sending: Transmission | None = None
        self._receiving: Transmission | None = None
        self._timer: int | None = None

    def tune(self, tuning: Tuning) -> None:
        modem, self._frequency_mhz = tuning.modem, tuning.frequency_mhz
        self.tuning = f"{tuning.frequency_mhz} {modem.spreading_factor} {modem.bandwidth_hz}"
        self.slot_s = int(2500 * modem.symbol_s + 7.6) / 1000
        self._airtimes_s = _airtime_table(modem)

    def airtime_s(self, packet: AirPacket) -> float:
        return self._airtimes_s[packet.size_bytes]

    def reach(self, listener: "Transceiver", in_range: bool, snr_db: float | None = None) -> None:
        """Set whether the listener hears this one. The other direction is its own matter."""
        if not in_range:
            self.listeners.pop(listener, None)
        elif snr_db is not None:
            self.listeners[listener] = snr_db
        elif listener not in self.listeners:
            self.listeners[listener] = self._air.random.uniform(*_SNR_RANGE_DB)

    def enqueue(self, packet: AirPacket, priority: int, snr_db: float = 0.0) -> bool:
        """A full queue evicts its last entry for a higher priority, and otherwise refuses."""
        if len(self.queue) >= QUEUE_PACKETS:
            if -priority >= self.queue[-1].rank:
                return False
            self.queue.pop()
        is_own = packet.sender == packet.relayer
        insort(self.queue, _Queued(-priority, is_own, next(self._order), packet, snr_db))
        self._wait_for_turn()
        return True

    def queued(self, sender: int, packet_id: int) -> _Queued | None:
        for entry in self.queue:
            if entry.packet.id == packet_id and entry.packet.sender == sender:
                return entry
        return None

    def cancel(self, sender: int, packet_id: int) -> bool:
        if entry := self.queued(sender, packet_id):
            self.queue.remove(entry)
            if not self.queue:
                self._timer = None
        return entry is not None

    def defer(self, entry: _Queued) -> None:
        """Put a relay last, and after the latest moment at which a client would send it."""
        if not entry.not_before_s:
            self.queue.remove(entry)
            wait_s = (16 + (1 << _window_bits(entry.snr_db))) * self.slot_s
            insort(self.queue, entry._replace(rank=0, not_before_s=self._timeline.now_s + wait_s))

    def contention_slots(self) -> int:
        """The window from which an own packet draws its wait. It grows with the channel's use."""
        return 8 << int(5 * min(1.0, self.utilisation.share(self._timeline.now_s)))

    def _wait_for_turn(self) -> None:
        if self._timer is not None or self._sending or not self.queue:
            return
        head, draw = self.queue[0], self._air.random.random()
        if head.is_own:
            slots = int(draw * self.contention_slots())
        elif self.relays_early:
            slots = int(draw * 2 * _window_bits(head.snr_db))
        else:
            slots = 16 + int(draw * (1 << _window_bits(head.snr_db)))
        self._timer = next(self._order)
        self._timeline.after(slots * self.slot_s, self._take_turn, self._timer)

    def _take_turn(self, timer: int) -> None:
        if timer != self._timer:
            return
        self._timer = None
        now_s = self._timeline.now_s
        # Detecting a preamble takes a slot, so radios that pick the same slot collide.
        if self._busy_from_s + self.slot_s * 0.999 <= now_s < self._busy_until_s:
            return  # The end of what it hears starts a new wait.
        if now_s < self.queue[0].not_before_s:
            self._timer = timer
            self._timeline.at(self.queue[0].not_before_s, self._take_turn, timer)
        else:
            self._transmit(self.queue.pop(0).packet)

    def _transmit(self, packet: AirPacket) -> None:
        now_s, airtime_s = self._timeline.now_s, self._airtimes_s[packet.size_bytes]
        end_s = now_s + airtime_s
        self._sending = transmission = Transmission(now_s, airtime_s, packet, self._frequency_mhz)
        self._receiving = None
        audience = [other for other in self.listeners if other.tuning == self.tuning]
        for other in audience:
            if other._busy_until_s > now_s:
                other._overlap(transmission, self.listeners[other])
            else:
                other._receiving = None if other._sending else transmission
                other.utilisation.add(now_s, airtime_s)
                other._busy_from_s, other._busy_until_s = now_s, end_s
                other._signals = [(end_s, self.listeners[other])]
        self._air.on_transmission(transmission)
        self._timeline.after(airtime_s, self._finish, transmission, audience)

    def _overlap(self, transmission: Transmission, snr_db: float) -> None:
        now_s, end_s = transmission.at_s, transmission.at_s + transmission.airtime_s
        self._signals = [signal for signal in self._signals if signal[0] > now_s]
        loudest_db = max(signal[1] for signal in self._signals)
        if snr_db >= loudest_db + _CAPTURE_DB and not self._sending:
            self._receiving = transmission
        elif loudest_db < snr_db + _CAPTURE_DB:
            self._receiving = None
        self._signals.append((end_s, snr_db))
        self.utilisation.add(now_s, max(0.0, end_s - self._busy_until_s))
        self._busy_until_s = max(end_s, self._busy_until_s)

    def _finish(self, transmission: Transmission, audience: list["Transceiver"]) -> None:
        for other in audience:
            if other.queue:
                other._timer = None
                other._wait_for_turn()
        if self._sending is not transmission:
            return  # The power went mid-packet.
        self._sending = None
        self.sent.add(self._timeline.now_s, transmission.airtime_s)
        self.utilisation.add(self._timeline.now_s, transmission.airtime_s)
        draw, loss = self._air.random.random, self._air.loss
        for other in audience:
            if other._receiving is transmission and other in self.listeners and draw() >= loss:
                other._deliver(transmission.packet, self.listeners[other])
        self._wait_for_turn()


def _window_bits(snr_db: float) -> int:
    """Those who heard a packet faintly are likely furthest away, so they relay it first."""
    return 3 + int(max(0.0, snr_db + 20) / 6)


@cache
def _airtime_table(modem: Modem) -> tuple[float, ...]:
    return tuple(modem.airtime_s(size) for size in range(MAX_PACKET_BYTES + 1))
