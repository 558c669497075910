"""The firmware's side of the client API for one modelled radio, in protobufs. No I/O."""

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from hashlib import shake_128

from google.protobuf.message import DecodeError

from ...providers.meshtastic.firmware import last_byte
from ...providers.meshtastic.protobufs import admin_pb2, mesh_pb2, telemetry_pb2
from . import handshake, packets
from .admin import Admin
from .air import QUEUE_PACKETS
from .packets import AirPacket, Request, Result
from .radio import HOST_QUEUE_PACKETS, RATE_LIMITS_S, Radio
from .timeline import Timeline

_REMEMBERED_IDS = 20
_PAYLOAD_BUFFER_BYTES = 233
_METRICS_INTERVAL_S = 60
_NOISE_FLOOR_DBM = -114
_ANNOUNCING_HEARTBEAT = 1
_REPLAYED_PORTS = (packets.POSITION_PORT, packets.TELEMETRY_PORT)


class ClientApi:
    def __init__(self, radio: Radio, timeline: Timeline, wake: Callable[[], None]) -> None:
        """`wake` is told when there is more to read."""
        self._radio = radio
        self._timeline = timeline
        self._wake = wake
        self._replies: deque[mesh_pb2.FromRadio] = deque()
        self._packets: deque[mesh_pb2.MeshPacket] = deque()
        self._last_reports: dict[tuple[int, int], mesh_pb2.MeshPacket] = {}
        """Other radios' positions and readings, which 2.8 replays after each handshake."""
        self._replay: deque[mesh_pb2.MeshPacket] = deque()
        self._recent_ids: deque[int] = deque(maxlen=_REMEMBERED_IDS)
        self._last_sent_s: dict[int, float] = {}
        self.restart: Callable[[], None] = lambda: None
        """Called when the radio restarts itself."""
        self.boot()
        radio.to_host = self._deliver
        radio.nodes.crash = lambda: radio.after(0, self.restart)
        timeline.after(_METRICS_INTERVAL_S, self._report_metrics)

    def boot(self) -> None:
        self.disconnect()
        self._packets.clear()
        self._admin = Admin(self._radio, lambda: self.restart())

    def disconnect(self) -> None:
        """Packets for the host keep queueing, and follow the next handshake."""
        self._is_greeted = False
        self._replies.clear()
        self._recent_ids.clear()
        self._last_sent_s.clear()

    def read(self) -> mesh_pb2.FromRadio | None:
        if self._replies:
            return self._replies.popleft()
        if self._is_greeted and (waiting := self._packets or self._replay):
            return mesh_pb2.FromRadio(packet=waiting.popleft())
        return None

    def write(self, message: mesh_pb2.ToRadio) -> None:
        match message.WhichOneof("payload_variant"):
            case "want_config_id":
                self._replies = deque(handshake.messages(self._radio, message.want_config_id))
                self._replay = deque(self._last_reports.values() if self._radio.is_2_8 else ())
                self._is_greeted = True
            case "heartbeat" if message.heartbeat.nonce == _ANNOUNCING_HEARTBEAT:
                self._radio.introductions.offer(want_response=True, is_urgent=True)
            case "heartbeat":
                self._report_queue(0, Result.OK)
            case "packet" if message.packet.to == self._radio.number:
                self._report_queue(message.packet.id, Result.OK)
                if message.packet.decoded.portnum == packets.ADMIN_PORT:
                    self._administer(message.packet)
                elif _asks_for_readings(message.packet.decoded):
                    self._answer_with_readings(message.packet)
                elif message.packet.decoded.portnum == packets.TRACEROUTE_PORT:
                    self._take_route(message.packet.decoded)
            case "packet":
                self._submit(message.packet)
            case "disconnect":
                self.disconnect()
        self._wake()

    def publish(self, port: int, payload: bytes) -> None:
        """Give a reading to the host and to the mesh, as the firmware's sensor modules do."""
        self._tell_host(port, payload)
        self._radio.flood(port, payload)

    def _submit(self, packet: mesh_pb2.MeshPacket) -> None:
        data = packet.decoded
        if len(data.payload) > _PAYLOAD_BUFFER_BYTES or packet.id in self._recent_ids:
            return
        if packet.id:
            self._recent_ids.append(packet.id)
        if not self._take_turn(data.portnum):
            if data.portnum == packets.TEXT_PORT:
                self._radio.tell_host(packet.id, Result.RATE_LIMIT_EXCEEDED)
            self._report_queue(packet.id, Result.OK)
            return
        request = Request(
            port=data.portnum,
            payload=data.payload,
            to=packet.to,
            channel_index=packet.channel,
            hop_limit=packet.hop_limit,
            want_ack=packet.want_ack,
            id=packet.id,
            priority=packet.priority,
            request_id=data.request_id,
            want_response=data.want_response,
            to_key=packet.public_key if packet.pki_encrypted else b"",
            emoji=data.emoji,
            reply_id=data.reply_id,
        )
        result = self._radio.send(request)
        self._report_queue(packet.id, result)
        if result is Result.DUTY_CYCLE_LIMIT:
            notice = mesh_pb2.ClientNotification(
                reply_id=packet.id, level=mesh_pb2.LogRecord.WARNING, message="Duty cycle spent."
            )
            self._replies.append(mesh_pb2.FromRadio(clientNotification=notice))

    def _take_turn(self, port: int) -> bool:
        now_s = self._timeline.now_s
        if now_s < self._last_sent_s.get(port, -60) + RATE_LIMITS_S.get(port, 0):
            return False
        self._last_sent_s[port] = now_s
        return True

    def _take_route(self, data: mesh_pb2.Data) -> None:
        if self._take_turn(data.portnum) and data.request_id:
            with suppress(DecodeError):
                route = mesh_pb2.RouteDiscovery.FromString(data.payload).route
                self._radio.router.learn_route(route)

    def _administer(self, packet: mesh_pb2.MeshPacket) -> None:
        try:
            answer = self._admin.obey(admin_pb2.AdminMessage.FromString(packet.decoded.payload))
        except DecodeError:
            return
        if not isinstance(answer, Result):
            self._tell_host(packets.ADMIN_PORT, answer.SerializeToString(), packet.id)
        elif packet.decoded.want_response:
            self._tell_host(packets.ROUTING_PORT, answer.payload, packet.id)
        elif packet.want_ack:
            self._tell_host(packets.ROUTING_PORT, Result.OK.payload, packet.id)

    def _report_queue(self, packet_id: int, result: Result) -> None:
        free = QUEUE_PACKETS - len(self._radio.transceiver.queue)
        status = mesh_pb2.QueueStatus(
            res=result, free=free, maxlen=QUEUE_PACKETS, mesh_packet_id=packet_id
        )
        self._replies.append(mesh_pb2.FromRadio(queueStatus=status))
        if packet_id and not free:
            self._timeline.after(1, self._report_room)

    def _report_room(self) -> None:
        if len(self._radio.transceiver.queue) < QUEUE_PACKETS:
            self._report_queue(0, Result.OK)
            self._wake()
        else:
            self._timeline.after(1, self._report_room)

    def _deliver(self, packet: AirPacket, snr_db: float) -> None:
        if packet.relayer and packet.port in _REPLAYED_PORTS and self._radio.can_read(packet):
            report = self._as_received(packet, snr_db)
            report.priority, report.rx_rssi = report.BACKGROUND, 0
            self._last_reports[packet.sender, packet.port] = report
        if len(self._packets) >= HOST_QUEUE_PACKETS:
            if packet.port != packets.TEXT_PORT:
                return
            self._packets.popleft()
        self._packets.append(self._as_received(packet, snr_db))
        self._wake()

    def _as_received(self, packet: AirPacket, snr_db: float) -> mesh_pb2.MeshPacket:
        received = mesh_pb2.MeshPacket(
            to=packet.to,
            id=packet.id,
            hop_start=packet.hop_start,
            hop_limit=packet.hop_limit,
            want_ack=packet.want_ack,
            rx_time=self._radio.unix_s,
            rx_snr=snr_db,
            relay_node=packet.relayer and last_byte(packet.relayer),
        )
        setattr(received, "from", packet.sender)
        if packet.relayer:
            received.transport_mechanism = received.TRANSPORT_LORA
            received.rx_rssi = round(_NOISE_FLOOR_DBM + snr_db)
        if not self._radio.can_read(packet):
            received.encrypted = shake_128(packet.payload).digest(packet.size_bytes - 16)
            return received
        received.decoded.portnum = packet.port  # type: ignore[assignment]
        received.decoded.payload = packet.payload
        received.decoded.request_id = packet.request_id
        received.decoded.want_response = packet.want_response
        received.decoded.emoji = packet.emoji
        received.decoded.reply_id = packet.reply_id
        if packet.channel is None:
            received.pki_encrypted, received.public_key = True, packet.sender_key
        else:
            received.channel = self._radio.channel_index(packet)
        return received

    def _report_metrics(self) -> None:
        self._timeline.after(_METRICS_INTERVAL_S, self._report_metrics)
        if self._is_greeted and not self._packets:
            self._tell_metrics()

    def _answer_with_readings(self, request: mesh_pb2.MeshPacket) -> None:
        try:
            asked = telemetry_pb2.Telemetry.FromString(request.decoded.payload)
        except DecodeError:
            return
        if asked.HasField("local_stats"):
            stats = telemetry_pb2.LocalStats(num_total_nodes=len([*self._radio.nodes]) + 1)
            payload = telemetry_pb2.Telemetry(local_stats=stats).SerializeToString()
            self._tell_host(packets.TELEMETRY_PORT, payload, request.id)
        else:
            self._tell_metrics(request.id)

    def _tell_metrics(self, request_id: int = 0) -> None:
        metrics = self._radio.metrics()
        payload = telemetry_pb2.Telemetry(device_metrics=metrics).SerializeToString()
        self._tell_host(packets.TELEMETRY_PORT, payload, request_id)

    def _tell_host(self, port: int, payload: bytes, request_id: int = 0) -> None:
        if not self._radio.settings.channels:
            return
        number, channel = self._radio.number, self._radio.settings.channels[0]
        packet = AirPacket(number, 0, number, port, payload, channel, request_id=request_id)
        self._deliver(packet, 0.0)


def _asks_for_readings(data: mesh_pb2.Data) -> bool:
    return data.portnum == packets.TELEMETRY_PORT and data.want_response
