"""The firmware's side of the client API for one modelled radio, in protobufs. No I/O."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from hashlib import shake_128

from google.protobuf.message import DecodeError

from ...providers.contract.errors import Refusal
from ...providers.meshtastic.firmware import CHANNEL_SLOTS
from ...providers.meshtastic.protobufs import (
    admin_pb2,
    channel_pb2,
    config_pb2,
    mesh_pb2,
    portnums_pb2,
    telemetry_pb2,
)
from . import packets
from .air import QUEUE_PACKETS
from .nodes import Node
from .packets import AirPacket, Channel, Request, Result
from .radio import HOST_QUEUE_PACKETS, RATE_LIMITS_S, Radio
from .settings import FIRMWARES, Settings
from .timeline import Timeline

_REMEMBERED_IDS = 20
_PAYLOAD_BUFFER_BYTES = 233
_METRICS_INTERVAL_S = 60
_NOISE_FLOOR_DBM = -114
_RESTART_DELAY_S = 0.1  # The firmware takes 7 s. This is time enough to answer first.
_WITHOUT_NODES, _ONLY_NODES = 69420, 69421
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
        self.restart: Callable[[Settings], None] = lambda settings: None
        """Called when a host's change of config needs a restart, with the new settings."""
        self.boot()
        radio.to_host = self._deliver
        timeline.after(_METRICS_INTERVAL_S, self._report_metrics)

    def boot(self) -> None:
        self.disconnect()
        self._packets.clear()
        self._edits: Settings | None = None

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
                self._replies = deque(self._handshake(message.want_config_id))
                replays = self._radio.settings.version >= (2, 8)
                self._replay = deque(self._last_reports.values() if replays else ())
                self._is_greeted = True
            case "heartbeat" if message.heartbeat.nonce == _ANNOUNCING_HEARTBEAT:
                self._radio.announce()
            case "heartbeat":
                self._report_queue(0, Result.OK)
            case "packet" if message.packet.to == self._radio.number:
                self._report_queue(message.packet.id, Result.OK)
                if message.packet.decoded.portnum == portnums_pb2.ADMIN_APP:
                    self._administer(message.packet)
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
        data, now_s = packet.decoded, self._timeline.now_s
        if len(data.payload) > _PAYLOAD_BUFFER_BYTES or packet.id in self._recent_ids:
            return
        if packet.id:
            self._recent_ids.append(packet.id)
        if now_s < self._last_sent_s.get(data.portnum, -60) + RATE_LIMITS_S.get(data.portnum, 0):
            if data.portnum == packets.TEXT_PORT:
                self._radio.tell_host(packet.id, Result.RATE_LIMIT_EXCEEDED)
            self._report_queue(packet.id, Result.OK)
            return
        self._last_sent_s[data.portnum] = now_s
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
        )
        self._report_queue(packet.id, self._radio.send(request))

    def _administer(self, packet: mesh_pb2.MeshPacket) -> None:
        """Channels, region and rebroadcast mode. Config is taken only inside a transaction.

        Whatever the model cannot follow is ignored.
        """
        radio = self._radio
        try:
            message = admin_pb2.AdminMessage.FromString(packet.decoded.payload)
        except DecodeError:
            return
        match message.WhichOneof("payload_variant"):
            case "get_channel_request" if 0 < message.get_channel_request <= CHANNEL_SLOTS:
                slot = list(self._channels())[message.get_channel_request - 1]
                answer = admin_pb2.AdminMessage(get_channel_response=slot)
                self._tell_host(portnums_pb2.ADMIN_APP, answer.SerializeToString(), packet.id)
            case "set_channel" if 0 <= message.set_channel.index < CHANNEL_SLOTS:
                radio.settings = _with_channel(radio.settings, message.set_channel)
            case "begin_edit_settings":
                self._edits = radio.settings
            case "set_config" if self._edits:
                with suppress(Refusal, ValueError):  # A choice that is left out, or has no name.
                    self._edits = _with_config(self._edits, message.set_config)
            case "commit_edit_settings" if self._edits:
                radio.settings = replace(self._edits, channels=radio.settings.channels)
                self._timeline.after(_RESTART_DELAY_S, self.restart, radio.settings)
            case _:
                self._edit_nodes(message)

    def _edit_nodes(self, message: admin_pb2.AdminMessage) -> None:
        radio = self._radio
        match message.WhichOneof("payload_variant"):
            case "add_contact" if message.add_contact.HasField("user"):
                radio.nodes.add_contact(message.add_contact.node_num, message.add_contact.user)
            case "remove_by_nodenum":
                radio.nodes.remove(message.remove_by_nodenum)
            case "set_favorite_node":
                radio.nodes.set_favorite(message.set_favorite_node, True)
            case "remove_favorite_node":
                radio.nodes.set_favorite(message.remove_favorite_node, False)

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
            rx_snr=snr_db,
            relay_node=packet.relayer & 0xFF,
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
        if packet.channel is None:
            received.pki_encrypted, received.public_key = True, packet.sender_key
        else:
            received.channel = self._radio.settings.channels.index(packet.channel)
        return received

    def _report_metrics(self) -> None:
        self._timeline.after(_METRICS_INTERVAL_S, self._report_metrics)
        if self._packets or not self._is_greeted:
            return
        metrics = self._radio.metrics()
        payload = telemetry_pb2.Telemetry(device_metrics=metrics).SerializeToString()
        self._tell_host(packets.TELEMETRY_PORT, payload)

    def _tell_host(self, port: int, payload: bytes, request_id: int = 0) -> None:
        number, channel = self._radio.number, self._radio.settings.channels[0]
        packet = AirPacket(number, 0, number, port, payload, channel, request_id=request_id)
        self._deliver(packet, 0.0)

    def _handshake(self, nonce: int) -> Iterator[mesh_pb2.FromRadio]:
        radio = self._radio
        if nonce != _ONLY_NODES:
            yield mesh_pb2.FromRadio(my_info=mesh_pb2.MyNodeInfo(my_node_num=radio.number))
        yield _node_info(Node(radio.number, radio.user, is_favorite=True, last_heard=radio.unix_s))
        if nonce != _ONLY_NODES:
            version = f"{FIRMWARES[radio.settings.firmware]}.virtual"
            metadata = mesh_pb2.DeviceMetadata(firmware_version=version, hasPKC=True)
            yield mesh_pb2.FromRadio(metadata=metadata)
            yield from (mesh_pb2.FromRadio(channel=slot) for slot in self._channels())
            yield from (mesh_pb2.FromRadio(config=section) for section in self._config())
        if nonce != _WITHOUT_NODES:
            yield from map(_node_info, radio.nodes)
        yield mesh_pb2.FromRadio(config_complete_id=nonce)

    def _channels(self) -> Iterator[channel_pb2.Channel]:
        channels = dict(enumerate(self._radio.settings.channels))
        for index in range(CHANNEL_SLOTS):
            slot = channel_pb2.Channel(index=index)
            if channel := channels.get(index):
                slot.role = slot.SECONDARY if index else slot.PRIMARY
                slot.settings.name = channel.name
                slot.settings.psk = b"" if self._radio.settings.licensed else channel.key
            yield slot

    def _config(self) -> Iterator[config_pb2.Config]:
        config, settings = config_pb2.Config, self._radio.settings
        mode = config.DeviceConfig.RebroadcastMode.Value(settings.rebroadcast_mode)
        yield config(device=config.DeviceConfig(role=self._radio.user.role, rebroadcast_mode=mode))
        yield config(
            lora=config.LoRaConfig(
                use_preset=True,
                modem_preset=config.LoRaConfig.ModemPreset.Value(settings.preset),
                region=config.LoRaConfig.RegionCode.Value(settings.region),
                hop_limit=settings.hop_limit,
                tx_enabled=settings.tx_enabled,
            )
        )
        yield config(security=config.SecurityConfig(public_key=self._radio.key))


def _node_info(node: Node) -> mesh_pb2.FromRadio:
    info = mesh_pb2.NodeInfo(
        num=node.number,
        user=node.user,
        snr=node.snr_db,
        last_heard=node.last_heard,
        channel=node.channel_index,
        hops_away=node.hops_away,
        is_favorite=node.is_favorite,
    )
    return mesh_pb2.FromRadio(node_info=info)


def _with_channel(settings: Settings, slot: channel_pb2.Channel) -> Settings:
    if slot.index == 0 and slot.role == slot.DISABLED:
        return settings  # The radio's own packets need a primary channel.
    channels = [*settings.channels, *[None] * (slot.index + 1 - len(settings.channels))]
    channel = Channel(slot.settings.name, slot.settings.psk)
    channels[slot.index] = None if slot.role == slot.DISABLED else channel
    return replace(settings, channels=tuple(channels))


def _with_config(settings: Settings, config: config_pb2.Config) -> Settings:
    if config.HasField("device"):
        mode = config.device.RebroadcastMode.Name(config.device.rebroadcast_mode)
        role = config.device.Role.Name(config.device.role)
        return replace(settings, rebroadcast_mode=mode, role=role)
    if config.HasField("lora"):
        lora = config.lora
        return replace(
            settings,
            region=lora.RegionCode.Name(lora.region),
            preset=lora.ModemPreset.Name(lora.modem_preset),
            hop_limit=lora.hop_limit,
            tx_enabled=lora.tx_enabled,
        )
    return settings
