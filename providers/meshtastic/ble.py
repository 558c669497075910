"""A radio over Bluetooth LE, through bleak and BlueZ.

Each connection has a loop of its own. bleak keeps its picture of BlueZ by loop, so one that went
stale when bluetoothd restarted is never used for the next try.
"""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import partial

import trio
from bleak import BleakAdapter, BleakClient, BleakScanner, exc
from bleak.backends.device import BLEDevice
from dbus_fast.errors import DBusFastError
from google.protobuf.message import DecodeError

from .protobufs import mesh_pb2
from .session import Transport
from .side_loop import SideLoop, side_loop

SERVICE = "6ba1b218-15a8-461f-9fa8-5dcae273eafd"
TO_RADIO = "f75c76d2-129e-4dad-a1dd-7866124401e7"
FROM_RADIO = "2c55e69e-4993-11ed-b878-0242ac120002"
FROM_NUM = "ed9da18c-a800-4f66-a670-aa7547e34453"

# Together these keep tries within 30 s of each other. BlueZ can stall on either for ever.
_CONNECT_S = 20
_DISCONNECT_S = 3
# More than a handshake with the largest node table and backlog.
_UNREAD_MESSAGES = 1024
_NEEDS_BOND = (
    exc.BleakGATTProtocolErrorCode.INSUFFICIENT_AUTHENTICATION,
    exc.BleakGATTProtocolErrorCode.INSUFFICIENT_AUTHORIZATION,
    exc.BleakGATTProtocolErrorCode.INSUFFICIENT_ENCRYPTION,
)
_NO_BLUEZ = "BlueZ is not running (start it: sudo systemctl enable --now bluetooth)"


@asynccontextmanager
async def connect(address: str) -> AsyncIterator[Transport]:
    async with side_loop() as loop:
        inbox, unread = trio.open_memory_channel[bytes](_UNREAD_MESSAGES)
        gatt = _Gatt(address, loop, inbox)
        try:
            with trio.move_on_after(_CONNECT_S) as patience:
                await loop.call(gatt.open())
            if patience.cancelled_caught:
                raise ConnectionError(
                    f"{address} does not answer over Bluetooth, which a radio turns off while it "
                    "has a phone, a serial client or Wi-Fi"
                )
            yield _Transport(gatt, loop, unread)
        finally:
            with trio.move_on_after(_DISCONNECT_S, shield=True), suppress(OSError):
                await loop.call(gatt.close())


async def scan(duration_s: float) -> list[tuple[str, str]]:
    """The address and name of each radio that advertises, or that this machine holds already."""

    async def listen() -> list[BLEDevice]:
        with _plain_errors():
            held = await _held_radios()
            return held + await BleakScanner.discover(duration_s, service_uuids=[SERVICE])

    async with side_loop() as loop:
        with trio.move_on_after(duration_s + _CONNECT_S):
            found = await loop.call(listen())
            return sorted({device.address: device.name or "" for device in found}.items())
    raise ConnectionError("BlueZ does not answer")


class _Transport:
    """Trio's side of a connection."""

    def __init__(
        self, gatt: "_Gatt", loop: SideLoop, unread: trio.abc.ReceiveChannel[bytes]
    ) -> None:
        self._gatt = gatt
        self._loop = loop
        self._unread = unread

    async def send(self, message: mesh_pb2.ToRadio) -> None:
        await self._loop.call(self._gatt.write(message.SerializeToString()))

    async def receive(self) -> mesh_pb2.FromRadio:
        async for data in self._unread:
            with suppress(DecodeError):
                return mesh_pb2.FromRadio.FromString(data)
        raise ConnectionError(self._gatt.cause_of_end)


class _Gatt:
    """asyncio's side of a connection. It closes the inbox when the connection ends."""

    def __init__(self, address: str, loop: SideLoop, inbox: trio.MemorySendChannel[bytes]) -> None:
        self.cause_of_end = "the Bluetooth connection dropped"
        self._address = address
        self._loop = loop
        self._inbox = inbox
        self._client: BleakClient | None = None
        self._may_have_more = asyncio.Event()
        self._reader: asyncio.Task[None] | None = None

    async def open(self) -> None:
        with _plain_errors(self._address):
            # After a crash BlueZ keeps the connection, and a connected radio does not advertise.
            held = {device.address: device for device in await _held_radios()}
            self._client = client = BleakClient(
                held.get(self._address, self._address),
                lambda _: self._end(),
                services=[SERVICE],
                timeout=2 * _CONNECT_S,  # Trio's deadline comes first.
            )
            await client.connect()
            await client.start_notify(FROM_NUM, lambda *_: self._may_have_more.set())
        self._reader = asyncio.create_task(self._read(client))

    async def write(self, data: bytes) -> None:
        assert self._client
        with _plain_errors(self._address):
            await self._client.write_gatt_char(TO_RADIO, data, response=True)
        self._may_have_more.set()  # The radio does not notify during a handshake.

    async def close(self) -> None:
        if self._reader:
            self._reader.cancel()
        if self._client:
            with _plain_errors(self._address):
                await self._client.disconnect()

    async def _read(self, client: BleakClient) -> None:
        """Notifications are merged, so each means: read until a read comes back empty."""
        try:
            with _plain_errors(self._address):
                while await self._may_have_more.wait():
                    self._may_have_more.clear()
                    while data := await client.read_gatt_char(FROM_RADIO):
                        self._loop.tell_trio(partial(self._deliver, bytes(data)))
        except OSError as error:
            self.cause_of_end = str(error)
        finally:
            self._end()

    def _deliver(self, data: bytes) -> None:
        try:
            self._inbox.send_nowait(data)
        except (trio.WouldBlock, trio.ClosedResourceError):
            self._inbox.close()

    def _end(self) -> None:
        if self._reader:  # Until then, bleak drops and retries connections by itself.
            self._loop.tell_trio(self._inbox.close)


async def _held_radios() -> list[BLEDevice]:
    adapter = await BleakAdapter.get()
    return await adapter.get_connected_devices([SERVICE])


@contextmanager
def _plain_errors(address: str = "") -> Iterator[None]:
    """Turn the failures of bleak and D-Bus into a `ConnectionError` that people can act on."""
    try:
        yield
    except (exc.BleakError, DBusFastError, OSError, EOFError) as error:
        raise ConnectionError(_cause(error, address)) from None


def _cause(error: Exception, address: str) -> str:
    unpaired = f"{address} wants its PIN first (run: bluetoothctl pair {address})"
    match error:
        case exc.BleakGATTProtocolError() if error.args[0] in _NEEDS_BOND:
            return unpaired
        case exc.BleakDBusError(dbus_error="org.bluez.Error.NotPermitted"):
            return unpaired
        case exc.BleakDBusError(dbus_error="org.freedesktop.DBus.Error.ServiceUnknown"):
            return _NO_BLUEZ
        case FileNotFoundError() | ConnectionRefusedError():
            return _NO_BLUEZ
        case exc.BleakBluetoothNotAvailableError():
            return f"this machine has no usable Bluetooth ({error.args[0].rstrip('.')})"
        case exc.BleakCharacteristicNotFoundError():
            return f"{address} is not a Meshtastic radio"
    return f"Bluetooth failed ({str(error) or type(error).__name__})"
