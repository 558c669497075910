"""Where a scenario is played: any radios that can be started, linked, cut off and listened to."""

from typing import NamedTuple, Protocol

import trio.testing

from waypost.tools.radios.packets import PRIVATE, PUBLIC


class Frame(NamedTuple):
    """What anyone could tell from the air, without a key."""

    by: str
    sender: int
    to: int
    size: int
    hop_limit: int
    channel: str
    """`public`, `private` for the virtual radios' own, or `pki`."""
    frequency_mhz: float
    airtime_s: float


class Ground(Protocol):
    firmware: str
    """`2.7` or `2.8`."""
    frames: list[Frame]
    """Each transmission so far, from the moment that it began."""

    async def start(self, name, firmware, max_nodes):
        """Switch on a radio as it comes from the factory, with no GPS, out of everyone's range."""

    async def connect(self, name):
        """A stream to its client API, once it has one."""

    def link(self, speaker, listener, snr_db):
        """Let one radio hear another."""

    async def cut_power(self, name, firmware):
        """Take its power with no warning, and start it again on this firmware."""


class VirtualGround:
    """Virtual radios, behind streams in memory so that time can be virtual too."""

    def __init__(self, nursery, radios, firmware):
        self.firmware = firmware
        self.frames = []
        self._nursery, self._radios = nursery, radios
        radios.air.on_transmission = self._see

    async def start(self, name, firmware, max_nodes):
        radio = await self._radios.start(
            name,
            port=None,
            long_name="Meshtastic abcd",
            swap_keys=False,
            firmware=firmware,
            max_nodes=max_nodes,
            region="UNSET",
            preset="LONG_FAST",
            channels=(PUBLIC,),
            has_clock=False,
        )
        radio.behave_as_stock(position=False)

    async def connect(self, name):
        async def serve(stream):
            async with stream:
                await self._radios[name].serve(stream)

        near, far = trio.testing.memory_stream_pair()
        self._nursery.start_soon(serve, far)
        return near

    def link(self, speaker, listener, snr_db):
        ends = self._radios[speaker].model.transceiver, self._radios[listener].model.transceiver
        ends[0].reach(ends[1], True, snr_db)

    async def cut_power(self, name, firmware):
        self._radios[name].reboot(firmware=firmware)

    def _see(self, sent):
        packet = sent.packet
        [by] = [radio.name for radio in self._radios if radio.number == packet.relayer]
        channel = {None: "pki", PUBLIC: "public", PRIVATE: "private"}[packet.channel]
        header = packet.sender, packet.to, packet.size_bytes, packet.hop_limit, channel
        self.frames.append(Frame(by, *header, sent.frequency_mhz, sent.airtime_s))
