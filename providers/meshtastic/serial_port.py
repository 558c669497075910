"""A radio on a USB cable. pyserial sets the port up, and trio reads it without polling."""

import errno
import os
import termios
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import serial
import trio
from serial.tools import list_ports

from .framing import FramedStream, frame
from .protobufs import mesh_pb2
from .session import Transport

_BAUD = 115_200
# It wakes a sleeping ESP32, and is long enough to finish any half frame that an earlier client
# left in the radio's parser, which has no timeout.
_FILLER = b"\xc3" * 512
# An ESP32 with USB of its own keeps this much input and drops the rest, with no flow control. Idle,
# the firmware empties that buffer every 250 ms.
_BUFFER_BYTES = 256
_EMPTIED_S = 0.3
_FILLER_S = 2
_SETTLE_S = 0.1
_BY_ID = Path("/dev/serial/by-id")
_CAUSES = {
    errno.ENOENT: "nothing is plugged in at {path} (`waypost radio scan` lists what is)",
    errno.EACCES: "this user may not open {path} (add it to the group dialout, and log in again)",
    errno.EPERM: "the service may not open {path} (allow it with DeviceAllow= in its unit)",
    errno.EBUSY: "another program holds {path}",
    errno.EWOULDBLOCK: "another program holds {path}",
}


@asynccontextmanager
async def connect(path: str) -> AsyncIterator[Transport]:
    """The path is looked up afresh each time, so a by-id link follows a replugged radio."""
    port = await trio.to_thread.run_sync(_open, path)
    try:
        async with trio.lowlevel.FdStream(os.dup(port.fileno())) as stream:
            yield await wake(stream)
    finally:
        with trio.CancelScope(shield=True):
            await _take_leave(port)
            await trio.to_thread.run_sync(port.close)


async def wake(line: trio.abc.Stream) -> Transport:
    """Readies the radio at the far end of a line for its first message."""
    paced = trio.StapledStream(_Paced(line), line)
    with trio.move_on_after(_FILLER_S), suppress(trio.BrokenResourceError):
        await paced.send_all(_FILLER)
    await trio.sleep(_EMPTIED_S)
    return FramedStream(paced, mesh_pb2.FromRadio)


class _Paced(trio.abc.SendStream):
    """Writes a buffer's worth at a time. Between messages, the wait for an answer is the pause."""

    def __init__(self, line: trio.abc.SendStream) -> None:
        self._line = line

    async def send_all(self, data: bytes | bytearray | memoryview) -> None:
        for start in range(0, len(data), _BUFFER_BYTES):
            if start:
                await trio.sleep(_EMPTIED_S)
            await self._line.send_all(data[start : start + _BUFFER_BYTES])

    async def wait_send_all_might_not_block(self) -> None:
        await self._line.wait_send_all_might_not_block()

    async def aclose(self) -> None:
        await self._line.aclose()


def usb_ports() -> list[tuple[str, str]]:
    """Each USB serial port's most lasting path, and its description. None is opened."""
    lasting = {link.resolve(): str(link) for link in _BY_ID.glob("*")}
    return sorted(
        (lasting.get(Path(port.device), port.device), port.description)
        for port in list_ports.comports()
        if port.vid is not None
    )


def _open(path: str) -> serial.Serial:
    """DTR and RTS stay asserted: a change resets an ESP32, and an nRF52 is mute without DTR."""
    try:
        port = serial.Serial(path, _BAUD, exclusive=True)
    except (OSError, termios.error) as error:
        cause = _CAUSES.get(getattr(error, "errno", 0), "{path} is not a working serial port")
        raise ConnectionError(cause.format(path=path)) from None
    try:
        settings = termios.tcgetattr(port)
        settings[2] &= ~termios.HUPCL  # Or closing would drop both lines.
        settings[6][termios.VMIN] = 1  # Or a read that finds nothing would look like the end.
        termios.tcsetattr(port, termios.TCSANOW, settings)
    except termios.error:
        port.close()
        raise ConnectionError(f"{path} was unplugged") from None
    return port


async def _take_leave(port: serial.Serial) -> None:
    """A radio cannot see its port close, and would go on writing packets to nobody."""
    with suppress(OSError):
        os.write(port.fileno(), frame(mesh_pb2.ToRadio(disconnect=True)))
        await trio.sleep(_SETTLE_S)
    # The kernel would wait 30 s for a hung board to take what is left.
    with suppress(OSError, termios.error):
        if port.out_waiting:
            port.reset_output_buffer()
