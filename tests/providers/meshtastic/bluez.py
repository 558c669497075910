"""A stand-in for BlueZ with one radio in range, whose GATT service leads to a virtual radio.

It keeps the firmware's awkward habits: no notification during a handshake, one for many messages
after it, and a write dropped when it repeats the last.
"""

import asyncio
import os
from collections import deque
from urllib.parse import urlsplit

from dbus_fast import Message, MessageType, Variant
from dbus_fast.aio import MessageBus

from waypost.providers.meshtastic.framing import Deframer, frame
from waypost.providers.meshtastic.protobufs import mesh_pb2

ADDRESS = "F4:12:FA:9C:00:01"
NAME = "Meshtastic_0001"

_UUID = "6ba1b218-15a8-461f-9fa8-5dcae273eafd"
_ADAPTER = "/org/bluez/hci0"
_DEVICE = f"{_ADAPTER}/dev_{ADDRESS.replace(':', '_')}"
_SERVICE = f"{_DEVICE}/service0010"
_TO_RADIO, _FROM_RADIO, _FROM_NUM = (f"{_SERVICE}/char001{digit}" for digit in "135")
_SIGNATURES = {bool: "b", int: "n", list: "as", bytes: "ay", str: "s"}


def _objects():
    def characteristic(uuid, *flags):
        return "GattCharacteristic1", {"UUID": uuid, "Service": _SERVICE, "Flags": list(flags)}

    def device(address, name, uuid):
        names = {"Address": address, "Name": name, "Alias": name}
        return "Device1", {**names, "Adapter": _ADAPTER, "UUIDs": [uuid], "Connected": False}

    headphones = device("00:11:22:33:44:55", "Headphones", "0000110b-0000-1000-8000-00805f9b34fb")
    return {
        _ADAPTER: ("Adapter1", {"Powered": True, "Roles": ["central"]}),
        _DEVICE: ("Device1", device(ADDRESS, NAME, _UUID)[1] | {"ServicesResolved": False}),
        f"{_ADAPTER}/dev_00_11_22_33_44_55": headphones,
        _SERVICE: ("GattService1", {"UUID": _UUID, "Device": _DEVICE, "Primary": True}),
        _TO_RADIO: characteristic("f75c76d2-129e-4dad-a1dd-7866124401e7", "write"),
        _FROM_RADIO: characteristic("2c55e69e-4993-11ed-b878-0242ac120002", "read"),
        _FROM_NUM: characteristic("ed9da18c-a800-4f66-a670-aa7547e34453", "read", "notify"),
    }


def _variants(properties):
    return {
        name: Variant("o" if str(value).startswith("/org") else _SIGNATURES[type(value)], value)
        for name, value in properties.items()
    }


class BlueZ:
    """Its methods run on an asyncio loop. Tests may set its public attributes from any thread."""

    def __init__(self, radio_url):
        self.is_in_range = True
        self.errors = {}
        """A method's name, to the D-Bus error and text that answer it."""
        self.stalls = set()
        """The methods that never answer."""
        self._radio = urlsplit(radio_url)
        self._objects = _objects()
        self._unread = deque()
        self._tasks = set()
        self._writer = self._last_write = None
        self._scanners = set()
        self._is_shaking_hands = False

    @property
    def is_connected(self):
        return self._writer is not None

    async def start(self):
        self._bus = await MessageBus(os.environ["DBUS_SYSTEM_BUS_ADDRESS"]).connect()
        self._bus.add_message_handler(self._on_message)
        await self._bus.request_name("org.bluez")
        self._spawn(self._advertise())

    async def stop(self):
        self._drop()
        self._bus.disconnect()

    async def crash(self):
        """Leave the bus with no word of the connection that is lost."""
        self._bus.disconnect()
        writer, self._writer = self._writer, None
        self._scanners.clear()
        writer.close()

    async def connect(self):
        reader, self._writer = await asyncio.open_connection(self._radio.hostname, self._radio.port)
        self._change(_DEVICE, Connected=True, ServicesResolved=True)
        self._spawn(self._listen(reader, self._writer))

    def _spawn(self, coroutine):
        self._tasks.add(task := asyncio.create_task(coroutine))
        task.add_done_callback(self._tasks.discard)

    def _on_message(self, call):
        if call.message_type != MessageType.METHOD_CALL:
            return None
        if call.member not in self.stalls:
            self._spawn(self._answer(call))
        return True

    async def _answer(self, call):
        error = self.errors.get(call.member)
        if call.path.startswith(_SERVICE) and not self.is_connected:
            error = "org.bluez.Error.Failed", "Not connected"
        if error:
            self._bus.send(Message.new_error(call, *error))
        else:
            self._bus.send(Message.new_method_return(call, *await self._perform(call)))

    async def _perform(self, call):
        match call.member:
            case "GetManagedObjects":
                objects = {
                    path: {f"org.bluez.{interface}": _variants(properties)}
                    for path, (interface, properties) in self._objects.items()
                }
                return "a{oa{sa{sv}}}", [objects]
            case "StartDiscovery":
                self._scanners.add(call.sender)
            case "StopDiscovery":
                self._scanners.discard(call.sender)
            case "Connect":
                await self.connect()
            case "Disconnect":
                self._drop()
            case "ReadValue" if call.path == _FROM_RADIO:
                return "ay", [await self._read()]
            case "WriteValue" if call.path == _TO_RADIO:
                self._write(*call.body)
        return "", []

    async def _read(self):
        while self._is_shaking_hands and not self._unread and self.is_connected:
            await asyncio.sleep(0.005)  # The firmware has its next answer ready, or blocks.
        message = self._unread.popleft() if self._unread else mesh_pb2.FromRadio()
        self._is_shaking_hands &= not message.config_complete_id
        return message.SerializeToString()

    def _write(self, data, options):
        if options["type"].value == "request" and data != self._last_write:
            self._last_write = data
            message = mesh_pb2.ToRadio.FromString(bytes(data))
            self._is_shaking_hands |= bool(message.want_config_id)
            self._writer.write(frame(message))

    async def _listen(self, reader, writer):
        deframer = Deframer(mesh_pb2.FromRadio)
        try:
            while (data := await reader.read(4096)) and writer is self._writer:
                deframer.feed(data)
                self._unread += iter(deframer.next_message, None)
                if not self._is_shaking_hands:
                    self._change(_FROM_NUM, Value=bytes(4))
        except ConnectionError:
            pass
        if writer is self._writer:
            self._drop()

    def _drop(self):
        if self._writer:
            self._writer.close()
            self._writer = self._last_write = None
            self._is_shaking_hands = False
            self._unread.clear()
            self._change(_DEVICE, Connected=False, ServicesResolved=False)

    async def _advertise(self):
        while True:
            await asyncio.sleep(0.05)
            if self._scanners:
                self._change(f"{_ADAPTER}/dev_00_11_22_33_44_55", RSSI=-40)
                if self.is_in_range and not self.is_connected:
                    self._change(_DEVICE, RSSI=-60)

    def _change(self, path, **changes):
        interface, properties = self._objects[path]
        properties.update(changes)
        body = [f"org.bluez.{interface}", _variants(changes), []]
        names = "org.freedesktop.DBus.Properties", "PropertiesChanged"
        self._bus.send(Message.new_signal(path, *names, "sa{sv}as", body))
