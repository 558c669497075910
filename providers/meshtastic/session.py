"""One connection to a radio's client API, whatever carries it."""

import random
from dataclasses import dataclass, field
from typing import Protocol

import trio

from ..contract.links import NotSent
from .configuration import Configuration
from .protobufs import mesh_pb2

# A mute radio is given up after at most SILENCE + HEARTBEAT + ANSWER = 112 s, and an idle one
# costs two wakes a heartbeat.
_HEARTBEAT_S = 30
# Before 2.7.4 nothing answers a heartbeat, but every radio reports its metrics each minute.
_SILENCE_S = 62
# A BLE read can block for about this long.
_ANSWER_S = 20
# A radio that rebooted behind a serial port still answers heartbeats, but delivers no packets,
# not even those metrics, until it is greeted again.
_NO_PACKETS_S = 150
# Time enough for a table of 250 nodes over BLE.
_HANDSHAKE_S = 90
# Packets that waited for a host follow the handshake in one burst, and nothing else marks them.
_BACKLOG_GAP_S = 0.3
_BACKLOG_S = 5
# The radio may poll its input only every 250 ms, and writing flash stalls it for seconds.
_QUEUE_STATUS_S = 10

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
    packet_id: int
    answered: trio.Event = field(default_factory=trio.Event)
    result: int = 0


class Session:
    """One task calls `handshake` and `next_packet`; one other at a time may call `send`."""

    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self._writing = trio.Lock()
        self._outstanding: _Outstanding | None = None
        self._heard_at = self._packet_at = self._heartbeat_at = trio.current_time()

    async def handshake(self) -> tuple[Configuration, list[mesh_pb2.MeshPacket]]:
        """The radio's configuration, and the packets that it kept while nobody was listening."""
        configuration = Configuration()
        backlog: list[mesh_pb2.MeshPacket] = []
        try:
            with trio.fail_after(_HANDSHAKE_S):
                await self._ask(configuration, backlog)
                if not configuration.is_whole:
                    await self._ask(configuration, backlog)
        except trio.TooSlowError:
            raise ConnectionError("it does not answer") from None
        with trio.move_on_after(_BACKLOG_S) as burst:
            burst_end = burst.deadline
            while True:
                burst.deadline = min(burst_end, trio.current_time() + _BACKLOG_GAP_S)
                if (message := await self._receive()).HasField("packet"):
                    backlog.append(message.packet)
        self._packet_at = self._heartbeat_at = trio.current_time()
        return configuration, backlog

    async def next_packet(self) -> mesh_pb2.MeshPacket | None:
        """The next packet, or None when the radio may have died or rebooted: shake hands again."""
        while True:
            with trio.move_on_at(self._heartbeat_at + _HEARTBEAT_S):
                while not (message := await self._receive()).rebooted:
                    if message.HasField("packet"):
                        self._packet_at = trio.current_time()
                        return message.packet
                return None
            now = self._heartbeat_at = trio.current_time()
            if now - self._heard_at > _SILENCE_S or now - self._packet_at > _NO_PACKETS_S:
                return None
            await self._write(mesh_pb2.ToRadio(heartbeat=mesh_pb2.Heartbeat(nonce=_fresh_id())))

    async def send(self, packet: mesh_pb2.MeshPacket) -> None:
        """Return once the radio has queued the packet. It keeps few answers, so wait for each."""
        packet.id = _fresh_id()
        outstanding = self._outstanding = _Outstanding(packet.id)
        try:
            await self._write(mesh_pb2.ToRadio(packet=packet))
            with trio.fail_after(_QUEUE_STATUS_S):
                await outstanding.answered.wait()
        except (OSError, trio.TooSlowError):
            raise NotSent("The radio did not say whether it took the packet.") from None
        if outstanding.result:
            cause = _REFUSALS.get(outstanding.result, f"error {outstanding.result}")
            raise NotSent(f"The radio refused the packet: {cause}.")

    async def _ask(self, configuration: Configuration, backlog: list[mesh_pb2.MeshPacket]) -> None:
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

    async def _receive(self) -> mesh_pb2.FromRadio:
        message = await self._transport.receive()
        self._heard_at = trio.current_time()
        if self._outstanding and message.queueStatus.mesh_packet_id == self._outstanding.packet_id:
            self._outstanding.result = message.queueStatus.res
            self._outstanding.answered.set()
            self._outstanding = None
        return message

    async def _write(self, message: mesh_pb2.ToRadio) -> None:
        with trio.move_on_after(_ANSWER_S):
            async with self._writing:
                return await self._transport.send(message)
        raise ConnectionError("it has stopped reading")


def _fresh_id() -> int:
    """Radios drop a repeated id, and give meanings to small ones: heartbeat 1 transmits."""
    return random.randrange(1 << 20, 1 << 32)
