"""One connection to a radio's client API, whatever carries it."""

import random
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Protocol

import trio
from google.protobuf.message import DecodeError

from ..contract.links import NotSent
from .configuration import Configuration
from .protobufs import admin_pb2, channel_pb2, mesh_pb2, portnums_pb2, telemetry_pb2

# Every radio reports its metrics each minute, so a healthy one needs no asking and an idle link
# wakes about that often. After a longer silence comes a heartbeat, then a handshake (nothing
# answers a heartbeat before 2.7.4): a mute radio is given up after SILENCE + 2 * ANSWER = 105 s.
_SILENCE_S = 65
# A radio hangs up on a host that has said nothing for 15 minutes.
_HEARTBEAT_S = 600
# A BLE read can block for about this long.
_ANSWER_S = 20
# A radio that rebooted behind a serial port still answers heartbeats, but delivers no packets,
# not even those metrics, until it is greeted again.
_NO_PACKETS_S = 150
# Time enough for a table of 250 nodes over BLE.
_HANDSHAKE_S = 90
# Packets that waited for a host follow the handshake in one burst, which a silence this long ends.
_BACKLOG_GAP_S = 0.3
_BACKLOG_S = 5
# The radio may poll its input only every 250 ms, and writing flash stalls it for seconds.
_QUEUE_STATUS_S = 10
_READ_S = 5

_REFUSALS = {
    6: "it does not have the channel",
    7: "the packet is too large",
    9: "it has used up its duty cycle",
    32: "its transmit queue is full",
    33: "its LoRa chip is not working",
    34: "it cannot transmit, or could not encrypt",
    39: "it lacks the key of the other radio",
}


class Transport(Protocol):
    """Whole messages to and from a radio. Both calls raise `OSError` once it is gone."""

    async def send(self, message: mesh_pb2.ToRadio) -> None:
        """Never called by two tasks at once."""

    async def receive(self) -> mesh_pb2.FromRadio:
        """Skips what it cannot decode, and loses nothing when cancelled."""


@dataclass(slots=True)
class _Outstanding:
    """The packet whose answer is awaited: its queue status, or its reply if it wants one."""

    packet_id: int
    answered: trio.Event = field(default_factory=trio.Event)
    result: int = 0
    wants_reply: bool = False
    reply: bytes = b""

    def take(self, message: mesh_pb2.FromRadio) -> bool:
        """Keep the message if it is the answer."""
        data, status = message.packet.decoded, message.queueStatus
        if self.packet_id == (data.request_id if self.wants_reply else status.mesh_packet_id):
            self.result = status.res
            self.reply = b"" if data.portnum == portnums_pb2.ROUTING_APP else data.payload
            self.answered.set()
        return self.answered.is_set()


class Session:
    """One task calls `handshake` and `next_packet`; one other at a time may send or read."""

    def __init__(
        self,
        transport: Transport,
        on_notice: Callable[[mesh_pb2.ClientNotification], None] = lambda notice: None,
    ) -> None:
        self._transport = transport
        self._on_notice = on_notice
        self._writing = trio.Lock()
        self._outstanding: _Outstanding | None = None
        self._heard_at = self._packet_at = self._heartbeat_at = trio.current_time()

    async def handshake(self, configuration: Configuration) -> list[mesh_pb2.MeshPacket]:
        """Fill in the configuration, and return the packets kept while nobody was listening."""
        backlog: list[mesh_pb2.MeshPacket] = []
        try:
            with trio.fail_after(_HANDSHAKE_S):
                await self._read_configuration(configuration, backlog)
                if not configuration.is_whole:
                    await self._read_configuration(configuration, backlog)
        except trio.TooSlowError:
            raise ConnectionError("it does not answer") from None
        await self._read_backlog(configuration, backlog)
        self._packet_at = self._heartbeat_at = trio.current_time()
        return backlog

    async def next_packet(self) -> mesh_pb2.MeshPacket | None:
        """The next packet, or None when the radio may have died or rebooted: shake hands again."""
        while True:
            with trio.move_on_at(min(self._heartbeat_due_at(), self._doubt_at())):
                while not (message := await self._receive()).rebooted:
                    if message.HasField("packet"):
                        self._packet_at = trio.current_time()
                        return message.packet
                return None
            now = trio.current_time()
            if now >= self._doubt_at():
                return None
            if now >= self._heartbeat_due_at():
                self._heartbeat_at = now
                await self._write(mesh_pb2.ToRadio(heartbeat=mesh_pb2.Heartbeat(nonce=_fresh_id())))

    async def send(self, packet: mesh_pb2.MeshPacket) -> None:
        """Return once the radio has queued the packet. It keeps few answers, so wait for each."""
        try:
            with trio.fail_after(_QUEUE_STATUS_S):
                result = (await self._submit(packet)).result
        except (OSError, trio.TooSlowError):
            raise NotSent("The radio did not say whether it took the packet.") from None
        if result:
            cause = _REFUSALS.get(result, f"error {result}")
            raise NotSent(f"The radio refused the packet: {cause}.")

    async def read_channel(self, address: int, index: int) -> channel_pb2.Channel | None:
        """What a slot of this radio holds now, or None if it does not say. It uses no air."""
        request = _channel_request(address, index)
        with trio.move_on_after(_READ_S), suppress(OSError, DecodeError):
            answer = admin_pb2.AdminMessage.FromString((await self._submit(request)).reply)
            if answer.HasField("get_channel_response"):
                return answer.get_channel_response
        return None

    async def count_nodes(self, address: int) -> int | None:
        """How many entries its table has, its own too, or None if it does not say."""
        question = telemetry_pb2.Telemetry(local_stats=telemetry_pb2.LocalStats())
        request = mesh_pb2.MeshPacket(to=address)
        request.decoded.portnum, request.decoded.want_response = portnums_pb2.TELEMETRY_APP, True
        request.decoded.payload = question.SerializeToString()
        with trio.move_on_after(_READ_S), suppress(OSError, DecodeError):
            answer = telemetry_pb2.Telemetry.FromString((await self._submit(request)).reply)
            return answer.local_stats.num_total_nodes or None
        return None

    async def instruct(self, address: int, message: admin_pb2.AdminMessage) -> None:
        """As `command`, but beside `next_packet`, and it waits until the radio has acted on it."""
        await self.send(_admin_packet(address, message))
        # The radio acts on commands in order and queues only four, so its next reply shows that
        # this one is done.
        await self.read_channel(address, 0)

    async def command(
        self, address: int, message: admin_pb2.AdminMessage, *, wants_reply: bool = False
    ) -> admin_pb2.AdminMessage:
        """Give this radio an admin message, while no task is in `next_packet`. It uses no air."""
        packet = _admin_packet(address, message)
        packet.decoded.want_response = wants_reply
        try:
            with trio.fail_after(_QUEUE_STATUS_S):
                outstanding = await self._post(packet)
                while not outstanding.answered.is_set():
                    if (await self._receive()).rebooted:
                        raise ConnectionError("it has restarted")
            return admin_pb2.AdminMessage.FromString(outstanding.reply)
        except (OSError, DecodeError, trio.TooSlowError):
            raise NotSent("The radio did not say whether it took the command.") from None

    def _heartbeat_due_at(self) -> float:
        has_been_asked = self._heartbeat_at >= self._heard_at + _SILENCE_S
        routine_at = self._heartbeat_at + _HEARTBEAT_S
        return routine_at if has_been_asked else min(routine_at, self._heard_at + _SILENCE_S)

    def _doubt_at(self) -> float:
        return min(self._heard_at + _SILENCE_S + _ANSWER_S, self._packet_at + _NO_PACKETS_S)

    async def _submit(self, packet: mesh_pb2.MeshPacket) -> _Outstanding:
        outstanding = await self._post(packet)
        await outstanding.answered.wait()
        return outstanding

    async def _post(self, packet: mesh_pb2.MeshPacket) -> _Outstanding:
        packet.id = packet.id or _fresh_id()
        outstanding = _Outstanding(packet.id, wants_reply=packet.decoded.want_response)
        self._outstanding = outstanding
        await self._write(mesh_pb2.ToRadio(packet=packet))
        return outstanding

    async def _read_configuration(
        self, configuration: Configuration, backlog: list[mesh_pb2.MeshPacket]
    ) -> None:
        nonce = _fresh_id()
        await self._write(mesh_pb2.ToRadio(want_config_id=nonce))
        while True:
            with trio.fail_after(_ANSWER_S):
                message = await self._receive()
            if message.config_complete_id == nonce:
                return
            if message.rebooted:
                nonce = _fresh_id()
                await self._write(mesh_pb2.ToRadio(want_config_id=nonce))
            elif message.HasField("packet"):
                backlog.append(message.packet)
            else:
                configuration.absorb(message)

    async def _read_backlog(
        self, configuration: Configuration, backlog: list[mesh_pb2.MeshPacket]
    ) -> None:
        """Nothing marks its end, so ask the radio a question: the reply queues up behind it.

        A managed radio gives no reply, and one whose queue is full drops it. Then a silence counts.
        """
        question = _channel_request(configuration.address or 0, 0)
        question.id = _fresh_id()
        if configuration.address and not configuration.is_managed:
            await self._write(mesh_pb2.ToRadio(packet=question))
        with trio.move_on_after(_BACKLOG_S) as burst:
            burst_end = burst.deadline
            while True:
                burst.deadline = min(burst_end, trio.current_time() + _BACKLOG_GAP_S)
                message = await self._receive()
                if message.packet.decoded.request_id == question.id:
                    return
                if message.HasField("packet"):
                    backlog.append(message.packet)

    async def _receive(self) -> mesh_pb2.FromRadio:
        message = await self._transport.receive()
        self._heard_at = trio.current_time()
        if message.HasField("clientNotification"):
            self._on_notice(message.clientNotification)
        if self._outstanding and self._outstanding.take(message):
            self._outstanding = None
        return message

    async def _write(self, message: mesh_pb2.ToRadio) -> None:
        with trio.move_on_after(_ANSWER_S):
            async with self._writing:
                return await self._transport.send(message)
        raise ConnectionError("it has stopped reading")


def _admin_packet(address: int, message: admin_pb2.AdminMessage) -> mesh_pb2.MeshPacket:
    """With no sender, a radio takes it as its own host's and asks for no session key."""
    data = mesh_pb2.Data(portnum=portnums_pb2.ADMIN_APP, payload=message.SerializeToString())
    return mesh_pb2.MeshPacket(to=address, decoded=data)


def _channel_request(address: int, index: int) -> mesh_pb2.MeshPacket:
    request = _admin_packet(address, admin_pb2.AdminMessage(get_channel_request=index + 1))
    request.decoded.want_response = True
    return request


def _fresh_id() -> int:
    """Radios drop a repeated id, and give meanings to small ones: heartbeat 1 transmits."""
    return random.randrange(1 << 20, 1 << 32)
