"""One connection to a broker. paho speaks MQTT 5 into memory, and trio does all the I/O."""

import secrets
import ssl
from collections import deque
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any, NoReturn

import trio
from paho.mqtt.client import Client, MQTTMessage, error_string
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode, MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from ..network.dialing import CONNECT_S, dial
from .broker import Broker, Message

MAX_PACKET_BYTES = 64 * 1024
"""The broker is asked to keep longer messages to itself."""
_KEEPALIVE_S = 60
# A broker waits one and a half keepalives for a ping, so looking three times in each is enough.
_LOOKS_A_KEEPALIVE = 3
_WRITE_S = 30


class _Buffers:
    """What paho takes for its socket."""

    def __init__(self) -> None:
        self.unread = bytearray()
        self.unsent = bytearray()

    def recv(self, buffer_size: int) -> bytes:
        if buffer_size > MAX_PACKET_BYTES:
            raise ConnectionError("the packet is too long")
        if not (data := bytes(self.unread[:buffer_size])):
            raise BlockingIOError
        del self.unread[:buffer_size]
        return data

    def send(self, buffer: bytes) -> int:
        self.unsent += buffer
        return len(buffer)

    def close(self) -> None:
        """The stream is closed by whoever opened it."""

    def setblocking(self, flag: bool) -> None:
        """It never blocks."""


class _Client(Client):
    def __init__(self) -> None:
        name = f"waypost{secrets.token_hex(8)}"  # 23 letters: all that a broker has to accept.
        super().__init__(CallbackAPIVersion.VERSION2, name, protocol=MQTTProtocolVersion.MQTTv5)
        self.buffers = _Buffers()

    def _create_socket(self) -> Any:
        """paho's own would block the daemon while it resolves, connects and shakes hands."""
        return self.buffers


class Session:
    """Any of `dialing.FAILURES` ends it. One task may receive while others publish."""

    def __init__(self, stream: trio.abc.Stream) -> None:
        self._stream = stream
        self._writing = trio.StrictFIFOLock()
        self._messages: deque[MQTTMessage] = deque()
        self._verdicts: list[ReasonCode] = []
        self._client = client = _Client()
        client.on_message = lambda _client, _data, message: self._messages.append(message)
        client.on_connect = lambda _client, _data, _flags, code, _more: self._verdicts.append(code)
        client.on_subscribe = lambda _client, _data, _id, codes, _more: self._verdicts.extend(codes)

    async def log_in(self, broker: Broker, password: bytes | None) -> None:
        if broker.user:
            self._client.username_pw_set(broker.user, password.decode() if password else None)
        limits = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
        limits.MaximumPacketSize = MAX_PACKET_BYTES
        self._client.connect(broker.host, broker.port, _KEEPALIVE_S, properties=limits)
        await self._await_consent("the login")

    async def subscribe(self, topic: str, retained: bool) -> None:
        """With `retained`, the message that the broker kept for the topic comes first."""
        kept = (
            SubscribeOptions.RETAIN_SEND_ON_SUBSCRIBE
            if retained
            else SubscribeOptions.RETAIN_DO_NOT_SEND
        )
        self._client.subscribe(topic, options=SubscribeOptions(retainHandling=kept))
        await self._await_consent(f"the topic {topic}")

    async def publish(self, topic: str, payload: bytes) -> None:
        """At most once."""
        self._client.publish(topic, payload)
        await self._write()

    async def receive(self) -> Message:
        while not self._messages:
            await self._read()
        message = self._messages.popleft()
        return Message(bytes(message.payload), is_retained=bool(message.retain))

    async def keep_alive(self) -> NoReturn:
        while True:
            await trio.sleep((self._client.keepalive or _KEEPALIVE_S) / _LOOKS_A_KEEPALIVE)
            if self._client.loop_misc() or not self._client.socket():
                raise ConnectionError("it stopped answering")
            await self._write()

    async def _await_consent(self, subject: str) -> None:
        with trio.fail_after(CONNECT_S):
            await self._write()
            while not self._verdicts:
                await self._read()
        if (verdict := self._verdicts.pop()).is_failure:
            raise ConnectionError(f"it refused {subject} ({str(verdict).lower()})")

    async def _read(self) -> None:
        unread = self._client.buffers.unread
        if not self._client.socket() or not (data := await self._stream.receive_some()):
            raise ConnectionError("it closed the connection")
        unread += data
        while unread and self._client.socket():
            if (code := self._parse()) and not self._verdicts:
                raise ConnectionError(error_string(code).lower().rstrip("."))

    def _parse(self) -> MQTTErrorCode:
        try:
            return self._client.loop_read()
        except Exception:  # noqa: BLE001  paho lets all kinds of errors out on malformed packets.
            raise ConnectionError("it does not speak MQTT 5") from None

    async def _write(self) -> None:
        unsent = self._client.buffers.unsent
        async with self._writing:
            data, unsent[:] = bytes(unsent), b""
            with trio.move_on_after(_WRITE_S):
                return await self._stream.send_all(data)
            await trio.aclose_forcefully(self._stream)  # Half a packet may have gone.
            raise trio.TooSlowError


@asynccontextmanager
async def open_session(broker: Broker, credentials: Mapping[str, bytes]) -> AsyncIterator[Session]:
    trust = _trust(broker) if broker.tls else None
    async with await dial(broker.host, broker.port) as tcp, trio.open_nursery() as nursery:
        session = Session(
            trio.SSLStream(tcp, trust, server_hostname=broker.host, https_compatible=True)
            if trust
            else tcp
        )
        await session.log_in(broker, credentials.get(broker.password_name))
        nursery.start_soon(session.keep_alive)
        yield session
        nursery.cancel_scope.cancel()


def _trust(broker: Broker) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=broker.ca_file)
    except OSError:
        raise ConnectionError(f"{broker.ca_file} is not a readable PEM certificate") from None
