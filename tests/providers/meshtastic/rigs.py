"""One virtual radio behind each real transport, with the same handles to mistreat it by."""

import os
import tty
from contextlib import asynccontextmanager

import trio

from tests.providers.meshtastic.bluez import ADDRESS, BlueZ
from waypost.providers.meshtastic.framing import frame
from waypost.providers.meshtastic.protobufs import mesh_pb2
from waypost.providers.meshtastic.side_loop import side_loop


class TcpRig:
    def __init__(self, radio):
        self.radio = radio
        self.url = radio.url

    async def unplug(self):
        self.radio.switch_off()

    async def plug(self):
        self.radio.reboot()

    async def reboot(self, **changes):
        self.radio.reboot(**changes)


class SerialRig(TcpRig):
    """A pseudo-terminal behind a symbolic link, as udev names a port under /dev/serial/by-id."""

    def __init__(self, radio, folder, nursery):
        self.radio = radio
        self.path = folder / "usb-Espressif_USB_JTAG_serial_debug_unit_F4:12:FA#1-if00"
        self.url = f"serial://{self.path}"
        self.noise = b""
        """Comes before each frame."""
        self.received = b""
        self._nursery = nursery

    async def unplug(self):
        self.path.unlink()
        self._plugged.cancel()
        self.radio.switch_off()

    async def plug(self):
        self.radio.reboot()
        await self._nursery.start(self._serve)

    async def reboot(self, **changes):
        """The port stays open, as it does behind a USB-to-serial chip."""
        self.radio.reboot(**changes)
        os.write(
            self._cable.fileno(), b"ets Jul 29 2019\r\n" + frame(mesh_pb2.FromRadio(rebooted=True))
        )

    async def send_all(self, data):
        await self._cable.send_all(self.noise + data)

    async def receive_some(self):
        self.received += (data := await self._cable.receive_some())
        return data

    async def _serve(self, task_status):
        far_end, self.port = os.openpty()
        tty.setraw(self.port)
        self.path.symlink_to(os.ttyname(self.port))
        with os.fdopen(self.port, "rb"), trio.CancelScope() as self._plugged:
            async with trio.lowlevel.FdStream(far_end) as self._cable:
                task_status.started()
                while True:
                    await self.radio.serve(self)
                    await trio.lowlevel.checkpoint()


class BleRig(TcpRig):
    def __init__(self, radio, loop):
        self.radio = radio
        self.url = f"ble://{ADDRESS.lower()}"
        self.loop = loop
        self.bluez = BlueZ(radio.url)

    async def unplug(self):
        self.bluez.is_in_range = False
        self.radio.switch_off()

    async def plug(self):
        self.radio.reboot()
        self.bluez.is_in_range = True


@asynccontextmanager
async def over_tcp(radio, folder):
    yield TcpRig(radio)


@asynccontextmanager
async def over_serial(radio, folder):
    async with trio.open_nursery() as nursery:
        rig = SerialRig(radio, folder, nursery)
        await rig.plug()
        yield rig
        nursery.cancel_scope.cancel()


@asynccontextmanager
async def over_ble(radio, folder):
    async with side_loop() as loop:
        rig = BleRig(radio, loop)
        await loop.call(rig.bluez.start())
        try:
            yield rig
        finally:
            with trio.CancelScope(shield=True):
                await loop.call(rig.bluez.stop())


RIGS = {"tcp": over_tcp, "serial": over_serial, "ble": over_ble}
