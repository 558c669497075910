"""The firmware of one radio: who it is, what it sends, and what it does with what it hears.

It follows Meshtastic 2.7.26 and 2.8, to whose recorded answers the tests hold it.
docs/virtual-radios.md lists what is left out.
"""

from collections.abc import Callable
from dataclasses import replace
from random import Random
from zlib import crc32

from ...providers.meshtastic.firmware import BROADCAST, MAX_HOPS, MAX_PACKET_BYTES, packet_bytes
from ...providers.meshtastic.protobufs import config_pb2, mesh_pb2, telemetry_pb2
from . import bands
from .air import Air, Transceiver
from .introductions import Introductions
from .nodes import NodeTable
from .packets import (
    ADMIN_PORT,
    ALERT_PORT,
    NODEINFO_PORT,
    POSITION_PORT,
    ROUTING_PORT,
    TELEMETRY_PORT,
    TEXT_PORT,
    TRACEROUTE_PORT,
    WAYPOINT_PORT,
    AirPacket,
    Priority,
    Request,
    Result,
    usual_key,
    usual_priority,
)
from .routing import Router
from .settings import Settings
from .signatures import is_believed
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

_NEVER_PKI = (POSITION_PORT, NODEINFO_PORT, ROUTING_PORT, TRACEROUTE_PORT)
_CORE_PORTS = (*_NEVER_PKI, TEXT_PORT, ADMIN_PORT, WAYPOINT_PORT, ALERT_PORT, TELEMETRY_PORT)


class Radio:
    def __init__(
        self, air: Air, number: int, settings: Settings, posing_as: int | None = None
    ) -> None:
        """`number` decides its key, and is its number until it runs 2.8 with a region."""
        self.number = posing_as or number
        self.key = b""
        """Its public key, which it makes when it is first given a region."""
        self._key_to_make = usual_key(number)
        self._is_impostor = posing_as is not None
        self.short_name = f"{number & 0xFFFF:04x}"
        self.long_name = f"Meshtastic {self.short_name}"
        self.nodes = NodeTable(air.timeline)
        self.battery = telemetry_pb2.DeviceMetrics(battery_level=101)  # None is fitted.
        self.to_host: Callable[[AirPacket, float], None] = lambda packet, snr_db: None
        self.transceiver = Transceiver(air, self._receive)
        self._air = air
        self._timeline = air.timeline
        self.router = Router(self, air.timeline)
        self.introductions = Introductions(self, air.timeline)
        self._chatter: Random | None = None
        self._stock: StockBroadcasts | None = None
        self._life = 0
        self._duty_cycle = 1.0
        self.boot(settings)

    @property
    def user(self) -> mesh_pb2.User:
        """What its NodeInfo says."""
        return mesh_pb2.User(
            id=f"!{self.number:08x}",
            long_name=self.long_name,
            short_name=self.short_name,
            macaddr=self.key[:6],
            hw_model=mesh_pb2.HardwareModel.Value(self.settings.hardware),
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
        """0 while it does not know the time."""
        return int(self._air.start_unix_s + self._timeline.now_s) if self.knows_time else 0

    @property
    def uptime_s(self) -> int:
        return int(self._timeline.now_s - self._booted_s)

    def metrics(self) -> telemetry_pb2.DeviceMetrics:
        now_s = self._timeline.now_s
        metrics = telemetry_pb2.DeviceMetrics(
            channel_utilization=100 * self.transceiver.utilisation.share(now_s),
            air_util_tx=100 * self.transceiver.sent.share(now_s),
            uptime_seconds=self.uptime_s,
        )
        metrics.MergeFrom(self.battery)
        return metrics

    def boot(self, settings: Settings) -> None:
        """Start with these settings in flash."""
        self.switch_off()
        self._booted_s = self._timeline.now_s
        self.is_2_8, self.knows_time = settings.is_2_8, settings.has_clock
        self.change(
            replace(settings, has_2_4_ghz=True) if settings.region == "LORA_24" else settings
        )
        self._renumber()
        self.saved = self.settings
        """What it would start with."""
        self._tune()
        self.nodes.load(settings)
        if self._stock:
            self._stock.start()

    def change(self, settings: Settings) -> None:
        """Take new settings, which reach neither the chip nor the flash until `save`."""
        self.settings = settings
        if not self.key and settings.region != "UNSET":
            self.key = self._key_to_make
            if settings.version >= (2, 8, 1):
                self._renumber()

    def save(self) -> None:
        settings = self.settings = bands.as_tuned(self.settings)
        # It finds that it lacks the chip for its region only when it starts again.
        self.saved = replace(settings, region="UNSET") if bands.lacks_chip(settings) else settings
        if self.is_on:
            self._tune()

    def switch_off(self) -> None:
        """Lose the queue, the retries, the hour's airtime and whatever was not saved."""
        self._life += 1
        self.is_on = False
        self.transceiver.switch_off()
        self.router.switch_off()
        self.introductions.switch_off()

    def _renumber(self) -> None:
        if self.is_2_8 and self.key and not self._is_impostor:
            self.number = crc32(self.key)

    def _tune(self) -> None:
        self.is_on = True
        self.transceiver.relays_early = self.settings.role == "ROUTER"
        if tuning := bands.tune(self.settings):
            self._duty_cycle = tuning.duty_cycle
            self.transceiver.tune(tuning)
        else:
            self.transceiver.tuning = None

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
        sends_position = not self.is_2_8 if position is None else position
        self._stock = StockBroadcasts(self, place if sends_position else None, telemetry)
        self._stock.start()

    def announce(self) -> None:
        """Broadcast the radio's name and public key, whatever the firmware's throttle says."""
        self.flood(NODEINFO_PORT, self.user.SerializeToString())

    def send(self, request: Request) -> Result:
        """Queue a packet of this radio's own. OK says nothing of whether it was transmitted."""
        if self.transceiver.tuning is None or not self.settings.tx_enabled:
            return Result.TRANSMIT_DISABLED
        packet = self._wrap(request)
        if result := self._objection(request, packet):
            self.tell_host(packet.id, result)
            return result
        priority = request.priority or usual_priority(request)
        return (
            Result.OK if self.router.send(packet, priority, request.want_ack) else Result.QUEUE_FULL
        )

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
        return self.send(Request(port, payload, hop_limit=hop_limit, priority=Priority.BACKGROUND))

    def can_read(self, packet: AirPacket) -> bool:
        if packet.channel is None:
            keys = self.nodes.key_of(packet.sender), self.key
            return packet.to == self.number and keys == (packet.sender_key, packet.to_key)
        return packet.channel in self.settings.channels

    def channel_index(self, packet: AirPacket) -> int:
        """The slot that a packet came by, or 0 if by none."""
        channels = self.settings.channels
        return (
            channels.index(packet.channel) if packet.channel and packet.channel in channels else 0
        )

    def tell_host(self, packet_id: int, result: Result) -> None:
        """Give the host a routing packet from its own radio, which uses no air."""
        number, channel = self.number, self.settings.channels[0]
        notice = AirPacket(number, self.new_id(), number, ROUTING_PORT, result.payload, channel)
        self._timeline.after(0, self.to_host, notice._replace(request_id=packet_id), 0.0)

    def new_id(self) -> int:
        return self._air.random.getrandbits(32) or 1

    def _wrap(self, request: Request) -> AirPacket:
        to, settings = request.to, self.settings
        pki = to != BROADCAST and request.port not in _NEVER_PKI and not settings.licensed
        channels, index = settings.channels, request.channel_index
        if not (index or pki) and (node := self.nodes.get(to)):
            index = node.channel_index
        hops = request.hop_limit if request.hop_limit <= MAX_HOPS else 3
        if request.want_ack and not hops:
            hops = settings.hop_limit
        size_bytes = packet_bytes(
            request.port,
            len(request.payload),
            pki=pki,
            extra_bytes=5
            * (bool(request.request_id) + bool(request.emoji) + bool(request.reply_id))
            + 2 * request.want_response,
        )
        packet = AirPacket(
            sender=self.number,
            id=request.id or self.new_id(),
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
            relayer=self.number,
            sender_key=self.key,
            to_key=self.nodes.key_of(to) if pki else b"",
            emoji=request.emoji,
            reply_id=request.reply_id,
        )
        is_signed = self.is_2_8 and to == BROADCAST and packet.has_room_for_signature
        return packet.with_signature() if is_signed else packet

    def _objection(self, request: Request, packet: AirPacket) -> Result:
        if self.is_over_duty():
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

    def is_over_duty(self, part: float = 1.0) -> bool:
        """The firmware counts only what it has sent, so a full queue can overshoot the limit."""
        return self.transceiver.sent.share(self._timeline.now_s) > self._duty_cycle * part

    def is_air_busy(self, share: float = 0.25) -> bool:
        return self.transceiver.utilisation.share(self._timeline.now_s) >= share

    def has_air_to_spare(self) -> bool:
        is_tuned = self.transceiver.tuning is not None
        return is_tuned and not (self.is_air_busy() or self.is_over_duty(part=0.5))

    def _receive(self, packet: AirPacket, snr_db: float) -> None:
        if self.is_2_8:
            if not self.can_read(packet):
                self.router.relay_unread(packet, snr_db)
                return
            is_own = packet.sender == self.number
            if not (is_own or is_believed(packet, self.nodes, self.settings.signature_policy)):
                return
        if self.router.is_new(packet, snr_db):
            self._handle(packet, snr_db, self.can_read(packet))

    def _handle(self, packet: AirPacket, snr_db: float, readable: bool) -> None:
        is_choosy = self.settings.rebroadcast_mode == "CORE_PORTNUMS_ONLY"
        if readable and is_choosy and packet.port not in _CORE_PORTS:
            return
        is_answered = readable and packet.port == NODEINFO_PORT and self.introductions.hear(packet)
        if readable and packet.request_id:
            self.router.notice_answer(packet)
        if packet.to != self.number:
            self.router.relay(packet, snr_db, readable)
        elif not is_answered:
            self.router.acknowledge(packet, readable)
        if packet.to in (BROADCAST, self.number):
            if readable:
                self._notice_sender(packet, snr_db)
            self.to_host(packet, snr_db)

    def _notice_sender(self, packet: AirPacket, snr_db: float) -> None:
        if packet.port == ROUTING_PORT and packet.payload == Result.PKI_UNKNOWN_PUBKEY.payload:
            self.introductions.offer(packet.sender, self.channel_index(packet), is_urgent=True)
        node = self.nodes.hear(packet.sender, self.unix_s, packet.hops, snr_db)
        if node and node.user is None:
            self.introductions.greet(packet)
