"""A serial line that loses input as an ESP32-S3's own USB port does, in virtual time."""

from contextlib import asynccontextmanager

import pytest
import trio.testing

from tests.providers.meshtastic.helpers import Host
from waypost.mesh.medium import Heard, Packet
from waypost.providers.contract.links import Up
from waypost.providers.contract.texts import MAX_TEXT_BYTES, StockRadio, Text, TextHeard
from waypost.providers.meshtastic import serial_port
from waypost.providers.meshtastic.link import RadioLink
from waypost.tools.radios.packets import usual_key


class NativeUsb:
    """The radio's end of the line. It is looked at four times a second, and holds 256 bytes."""

    def __init__(self, line, first_look_s):
        self.send_all = line.send_all
        self._line = line
        self._look_at = trio.current_time() + first_look_s

    async def receive_some(self):
        data = await self._line.receive_some()
        while self._look_at <= trio.current_time():
            self._look_at += 0.25
        with trio.move_on_at(self._look_at, shield=True):
            while more := await self._line.receive_some():
                data += more
        return data[:256]


@pytest.mark.parametrize("first_look_s", [0.01, 0.12, 0.24])
async def test_a_greeting_and_the_longest_messages_fit_the_radios_input_buffer(
    radios, nursery, first_look_s, autojump_clock
):
    @asynccontextmanager
    async def connect():
        near, far = trio.testing.memory_stream_pair()
        nursery.start_soon(radios["ana"].serve, NativeUsb(far, first_look_s))
        yield await serial_port.wake(near)

    ana, ben = Host(nursery, None, link=RadioLink(connect, "waypost")), Host(nursery, radios["ben"])
    await ana.next(Up, within_s=5)
    await ben.next(Up)
    await ana.link.send(Packet(bytes(219), None, 3))
    assert (await ben.next(Heard)).frame == bytes(219)
    number, text = radios["ben"].number, "x" * MAX_TEXT_BYTES
    to = StockRadio(number, usual_key(number), "ben", "ben")
    await ana.link.send_text(Text(id=1 << 30, to=to, text=text, hop_limit=3))
    await trio.sleep(5)
    assert [heard.text for heard in ben.stock if isinstance(heard, TextHeard)] == [text]
