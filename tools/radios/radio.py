"""The firmware of one radio in the CLIENT role: sending, flooding, retries and ACKs.

It follows the source of Meshtastic 2.7.26, and of 2.8 for the size of signed broadcasts and for
hiding what cannot be decrypted. docs/virtual-radios.md lists what is left out.
"""

from collections import OrderedDict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from random import Random

from google.protobuf.message import DecodeError

from ...providers.meshtastic.firmware import (
    BROADCAST,
    MAX_HOPS,
    MAX_PACKET_BYTES,
    SIGNS_BROADCASTS,
    packet_bytes,
)
from ...providers.meshtastic.protobufs import config_pb2, mesh_pb2, telemetry_pb2
from .air import Air, Transceiver
from .nodes import NodeTable
from .packets import (
    ALERT_PORT,
    NODEINFO_PORT,
    POSITION_PORT,
    ROUTING_PORT,
    TELEMETRY_PORT,
    TEXT_PORT,
    TRACEROUTE_PORT,
    WAYPOINT_PORT,
    AirPacket,
    Request,
    Result,
    usual_key,
)
from .settings import Settings
from .stock import SOMEWHERE, Place, StockBroadcasts
from .timeline import Args

HOST_QUEUE_PACKETS = 32
RATE_LIMITS_S = {
    TEXT_PORT: 2,
    POSITION_PORT: 10,
    WAYPOINT_PORT: 10,
    ALERT_PORT: 10,
    TELEMETRY_PORT: 10,
    TRACEROUTE_PORT: 30,
}
"""The least time between two packets that a client may send on a port."""

_BACKGROUND, _DEFAULT, _RELIABLE, _TEXT, _ACK = 10, 64, 70, 100, 120
_NEVER_PKI = (POSITION_PORT, NODEINFO_PORT, ROUTING_PORT, TRACEROUTE_PORT)
_REMEMBERED_PACKETS = 200
_POLITE_UTILISATION = 0.25

_Key = tuple[int, int]


@dataclass(slots=True)
class _Retry:
    packet: AirPacket
    priority: int
    tries_left: int
    tells_host: bool
    busy_s: float = 0.0
    """The channel's total busy time that the current wait already allows for."""


class Radio:
    def __init__(self, air: Air, number: int, settings: Settings) -> None:
        self.number = number
        self.key = usual_key(number)
        self.short_name = f"{number & 0xFFFF:04x}"
        self.long_name = f"Meshtastic {self.short_name}"
        self.nodes = NodeTable(air.timeline)
        self.battery = telemetry_pb2.DeviceMetrics(battery_level=101)  # None is fitted.
        self.to_host: Callable[[AirPacket, float], None] = lambda packet, snr_db: None
        self.transceiver = Transceiver(air, self._receive)
        self._air = air
        self._timeline = air.timeline
        # Each packet seen, with the radios heard to relay it if it is a unicast.
        self._seen: OrderedDict[_Key, tuple[int, ...]] = OrderedDict()
        self._retries: dict[_Key, _Retry] = {}
        self._next_hops: dict[int, int] = {}
        self._chatter: Random | None = None
        self._stock: StockBroadcasts | None = None
        self._life = 0
        self.boot(settings)

    @property
    def user(self) -> mesh_pb2.User:
        """What its NodeInfo says."""
        return mesh_pb2.User(
            id=f"!{self.number:08x}",
            long_name=self.long_name,
            short_name=self.short_name,
            macaddr=self.key[:6],
            hw_model=mesh_pb2.PORTDUINO,
            is_licensed=self.settings.licensed,
            role=config_pb2.Config.DeviceConfig.Role.Value(self.settings.role),
            public_key=self.key,
            is_unmessagable=self.settings.is_router,
        )

    @property
    def keyed(self) -> frozenset[int]:
        """The radios whose public keys this one holds."""
        return frozenset(node.number for node in self.nodes if node.key)

    @property
    def unix_s(self) -> int:
        return int(self._air.start_unix_s + self._timeline.now_s)

    def metrics(self) -> telemetry_pb2.DeviceMetrics:
        now_s = self._timeline.now_s
        metrics = telemetry_pb2.DeviceMetrics(
            channel_utilization=100 * self.transceiver.utilisation.share(now_s),
            air_util_tx=100 * self.transceiver.sent.share(now_s),
            uptime_seconds=int(now_s - self._booted_s),
        )
        metrics.MergeFrom(self.battery)
        return metrics

    def boot(self, settings: Settings) -> None:
        self.switch_off()
        self.settings = settings
        self._is_2_8 = settings.version >= SIGNS_BROADCASTS
        self._booted_s = self._timeline.now_s
        self.nodes.load(settings)
        if self._stock:
            self._stock.start()
        if settings.region != "UNSET":
            self._duty_cycle = settings.duty_cycle
            self.transceiver.switch_on(settings.region, settings.modem)

    def switch_off(self) -> None:
        """Lose the queue, the retries and the hour's airtime. Routes are in flash."""
        self._life += 1
        self.transceiver.switch_off()
        self._seen.clear()
        self._retries.clear()

    def after(self, delay_s: float, call: Callable[[*Args], object], *args: *Args) -> None:
        """Set a timer that is lost with the power."""
        life = self._life
        self._timeline.after(delay_s, lambda: life == self._life and call(*args))

    def meet(self, other: "Radio") -> None:
        """Hold another radio's name and key, as if it had been heard long ago."""
        if other.number != self.number:
            self.nodes.preload(other.number, other.user, self.unix_s)

    def behave_as_stock(
        self, *, place: Place = SOMEWHERE, position: bool | None = None, telemetry: bool = False
    ) -> None:
        """Make the firmware's own broadcasts, as if it had booted now, and after each boot.

        The defaults are the version's: only 2.7 sends its position unless told otherwise.
        """
        sends_position = not self._is_2_8 if position is None else position
        self._stock = StockBroadcasts(self, place if sends_position else None, telemetry)
        self._stock.start()

    def announce(self) -> None:
        """Broadcast the radio's name and public key."""
        self.flood(NODEINFO_PORT, self.user.SerializeToString())

    def send(self, request: Request) -> Result:
        """Queue a packet of this radio's own. OK says nothing of whether it was transmitted."""
        if self.transceiver.tuning is None or not self.settings.tx_enabled:
            return Result.TRANSMIT_DISABLED
        packet = self._wrap(request)
        if result := self._objection(request, packet):
            self.tell_host(packet.id, result)
            return result
        priority = request.priority or _priority(request)
        self._remember(packet)
        if request.want_ack or (packet.next_hop and packet.hop_limit):
            tries = 3 if request.want_ack else 2
            self._watch(_Retry(packet, priority, tries - 1, packet.port != ROUTING_PORT))
        return Result.OK if self.transceiver.enqueue(packet, priority) else Result.QUEUE_FULL

    def chatter(self, mean_interval_s: float | None, position: bytes, seed: int) -> None:
        """Flood a position at random times from now on, or stop if the interval is None."""
        self._chatter = random = Random(f"{seed} {self.number}")

        def report(interval_s: float, is_due: bool) -> None:
            if self._chatter is random:
                if is_due and self.has_air_to_spare():
                    self.flood(POSITION_PORT, position)
                self._timeline.after(random.expovariate(1 / interval_s), report, interval_s, True)

        if mean_interval_s:
            report(mean_interval_s, False)

    def flood(self, port: int, payload: bytes) -> Result:
        """Broadcast on the primary channel, as the firmware's own modules do."""
        hop_limit = self.settings.hop_limit
        return self.send(Request(port, payload, hop_limit=hop_limit, priority=_BACKGROUND))

    def can_read(self, packet: AirPacket) -> bool:
        if packet.channel is None:
            keys = self.nodes.key_of(packet.sender), self.key
            return packet.to == self.number and keys == (packet.sender_key, packet.to_key)
        return packet.channel in self.settings.channels

    def tell_host(self, packet_id: int, result: Result) -> None:
        """Give the host a routing packet from its own radio, which uses no air."""
        number, channel = self.number, self.settings.channels[0]
        notice = AirPacket(number, self._new_id(), number, ROUTING_PORT, result.payload, channel)
        self._timeline.after(0, self.to_host, notice._replace(request_id=packet_id), 0.0)

    def _new_id(self) -> int:
        return self._air.random.getrandbits(32) or 1

    def _wrap(self, request: Request) -> AirPacket:
        to, settings = request.to, self.settings
        pki = to != BROADCAST and request.port not in _NEVER_PKI and not settings.licensed
        channels, index = settings.channels, request.channel_index
        hops = request.hop_limit if request.hop_limit <= MAX_HOPS else 3
        if request.want_ack and not hops:
            hops = settings.hop_limit
        size_bytes = packet_bytes(
            request.port,
            len(request.payload),
            pki=pki,
            sign=self._is_2_8 and to == BROADCAST,
            extra_bytes=5 * (bool(request.request_id) + bool(request.emoji))
            + 2 * request.want_response,
        )
        return AirPacket(
            sender=self.number,
            id=request.id or self._new_id(),
            to=to,
            port=request.port,
            payload=request.payload,
            channel=None if pki or index >= len(channels) else channels[index],
            size_bytes=size_bytes,
            hop_start=hops,
            hop_limit=hops,
            want_ack=request.want_ack and to != BROADCAST,
            request_id=request.request_id,
            want_response=request.want_response,
            next_hop=self._next_hops.get(to, 0),
            relayer=self.number,
            sender_key=self.key,
            to_key=self.nodes.key_of(to) if pki else b"",
            emoji=request.emoji,
        )

    def _objection(self, request: Request, packet: AirPacket) -> Result:
        if self._is_over_duty():
            return Result.DUTY_CYCLE_LIMIT
        if not any(self.settings.channels[request.channel_index : request.channel_index + 1]):
            return Result.NO_CHANNEL
        if packet.size_bytes > MAX_PACKET_BYTES:
            return Result.TOO_LARGE
        if packet.channel is None and not packet.to_key:
            return Result.PKI_SEND_FAIL_PUBLIC_KEY
        if request.to_key and request.to_key != packet.to_key:
            return Result.PKI_FAILED
        return Result.OK

    def _is_over_duty(self) -> bool:
        """The firmware counts only what it has sent, so a full queue can overshoot the limit."""
        return self.transceiver.sent.share(self._timeline.now_s) > self._duty_cycle

    def has_air_to_spare(self) -> bool:
        now_s, chip = self._timeline.now_s, self.transceiver
        return (
            chip.tuning is not None
            and chip.utilisation.share(now_s) < _POLITE_UTILISATION
            and chip.sent.share(now_s) < self._duty_cycle / 2
        )

    def _watch(self, retry: _Retry) -> None:
        chip, packet = self.transceiver, retry.packet
        airtime_s = chip.airtime_s(packet)
        retry.busy_s = chip.utilisation.total_s + airtime_s
        self._retries[packet.sender, packet.id] = retry
        wait_s = 2 * airtime_s + (chip.contention_slots() + 48) * chip.slot_s + 4.5
        self._timeline.after(wait_s, self._retry, retry)

    def _retry(self, retry: _Retry) -> None:
        packet = retry.packet
        if self._retries.get((packet.sender, packet.id)) is not retry:
            return
        # The wait grows by the airtime of everything else sent or heard meanwhile.
        if (others_s := self.transceiver.utilisation.total_s - retry.busy_s) > 1e-6:
            retry.busy_s += others_s
            self._timeline.after(others_s, self._retry, retry)
        elif retry.tries_left:
            retry.tries_left -= 1
            if not retry.tries_left:
                self._next_hops.pop(packet.to, None)
                packet = packet._replace(next_hop=0)
            if not self._is_over_duty():
                self.transceiver.enqueue(packet, retry.priority)
            self._watch(retry)
        else:
            del self._retries[packet.sender, packet.id]
            if retry.tells_host:
                self.tell_host(packet.id, Result.MAX_RETRANSMIT)

    def _stop_retrying(self, key: _Key) -> _Retry | None:
        if retry := self._retries.pop(key, None):
            self.transceiver.cancel(*key)
        return retry

    def _remember(self, packet: AirPacket) -> None:
        self._seen[packet.sender, packet.id] = (packet.relayer,)
        if len(self._seen) > _REMEMBERED_PACKETS:
            self._seen.popitem(last=False)

    def _receive(self, packet: AirPacket, snr_db: float) -> None:
        if (packet.sender, packet.id) in self._seen or packet.sender == self.number:
            self._receive_again(packet, snr_db)
            return
        self._remember(packet)
        readable = self.can_read(packet)
        if readable and self._drops_port(packet.port):
            return
        if readable and packet.port == NODEINFO_PORT and packet.channel:
            with suppress(DecodeError):
                user = mesh_pb2.User.FromString(packet.payload)
                self.nodes.learn(packet.sender, user, self.settings.channels.index(packet.channel))
        if readable and packet.request_id:
            self._notice_answer(packet)
        if packet.to == self.number:
            self._acknowledge(packet)
        elif packet.hop_limit:
            self._relay(packet, snr_db)
        if packet.to in (BROADCAST, self.number) and (readable or not self._is_2_8):
            if readable:
                self.nodes.hear(packet.sender, self.unix_s, packet.hops, snr_db)
            self.to_host(packet, snr_db)

    def _receive_again(self, packet: AirPacket, snr_db: float) -> None:
        key = packet.sender, packet.id
        if packet.to != BROADCAST and key in self._seen:
            self._seen[key] += (packet.relayer,)
        if packet.relayer == packet.sender:  # Its origin is retrying, so has heard nothing back.
            if packet.to == self.number:
                self._acknowledge(packet, is_repeat=True)
            elif packet.hop_limit and not self.transceiver.queued(*key):
                self._relay(packet, snr_db)
            return
        if self._retries and (retry := self._stop_retrying(key)) and retry.tells_host:
            self.tell_host(packet.id, Result.OK)
        if self.transceiver.queue and (waiting := self.transceiver.queued(*key)):
            self.transceiver.cancel(*key)
            if packet.hop_limit - 1 > waiting.packet.hop_limit:
                self._relay(packet, snr_db)

    def _drops_port(self, port: int) -> bool:
        return port >= 256 and self.settings.rebroadcast_mode == "CORE_PORTNUMS_ONLY"

    def _notice_answer(self, answer: AirPacket) -> None:
        """An ACK or reply ends the work on its request, and shows a way to whoever sent it."""
        key = answer.to, answer.request_id
        if answer.relayer == answer.sender or answer.relayer in self._seen.get(key, ()):
            self._next_hops[answer.sender] = answer.relayer
        self._retries.pop(key, None)
        self.transceiver.cancel(*key)

    def _relay(self, packet: AirPacket, snr_db: float) -> None:
        if packet.next_hop and packet.next_hop != self.number:
            return
        settings = self.settings
        is_mute = settings.rebroadcast_mode == "NONE" or settings.role == "CLIENT_MUTE"
        if is_mute or not settings.tx_enabled or self._is_over_duty():
            return
        next_hop = self._next_hops.get(packet.to, 0)
        copy = packet._replace(
            hop_limit=packet.hop_limit - 1,
            next_hop=0 if next_hop == packet.relayer else next_hop,
            relayer=self.number,
        )
        priority = _ACK if packet.port == ROUTING_PORT else _DEFAULT
        if copy.next_hop and (copy.hop_limit or copy.want_ack):
            self._watch(_Retry(copy, priority, 1, tells_host=False))
        self.transceiver.enqueue(copy, priority, snr_db)

    def _acknowledge(self, packet: AirPacket, is_repeat: bool = False) -> None:
        readable = self.can_read(packet)
        # A radio that was named as the next hop answers its neighbour, to stop the retries.
        must_answer = packet.want_ack or (packet.next_hop and packet.hop_limit)
        if not must_answer or (self._is_2_8 and not readable):
            return
        result = Result.OK
        if not readable:
            has_tried = packet.channel or self.nodes.key_of(packet.sender)
            result = Result.NO_CHANNEL if has_tried else Result.PKI_UNKNOWN_PUBKEY
        goes_back = packet.want_ack and not packet.request_id and not is_repeat
        channels = self.settings.channels
        self.send(
            Request(
                ROUTING_PORT,
                result.payload,
                to=packet.sender,
                channel_index=channels.index(packet.channel) if packet.channel and readable else 0,
                hop_limit=self._hops_back(packet) if goes_back else 0,
                want_ack=goes_back and readable and packet.port == TEXT_PORT,
                priority=_ACK,
                request_id=packet.id,
            )
        )

    def _hops_back(self, packet: AirPacket) -> int:
        if not packet.hop_start:
            return 0
        return max(packet.hops, min(packet.hops + 2, self.settings.hop_limit))


def _priority(request: Request) -> int:
    if request.port == TEXT_PORT:
        return _TEXT
    return _RELIABLE if request.want_ack else _DEFAULT
