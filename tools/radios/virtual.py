"""Virtual radios: the model in real time, behind the firmware's client API on loopback.

async with virtual_radios() as radios:
    ana, ben = await radios.start("ana"), await radios.start("ben")
    radios.connect("ana", "ben")
    link = open_link(ana.url, "waypost")
"""

import os
import time
from collections import deque
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import replace
from itertools import permutations
from typing import Any, NoReturn
from zlib import crc32

import trio

from ...providers.contract.errors import Refusal
from ...providers.meshtastic.firmware import BROADCAST
from ...providers.meshtastic.framing import FramedStream
from ...providers.meshtastic.protobufs import mesh_pb2, portnums_pb2, telemetry_pb2
from .air import Air
from .client_api import ClientApi
from .packets import (
    POSITION_PORT,
    TELEMETRY_PORT,
    TEXT_PORT,
    Channel,
    Request,
    Transmission,
)
from .radio import Radio
from .settings import Settings, check_choice
from .stock import SOMEWHERE, Place

_HOST = "127.0.0.1"
_LOGGED_TRANSMISSIONS = 100_000
_POSITION = mesh_pb2.Position(
    latitude_i=465_580_000, longitude_i=79_080_000, altitude=1650, precision_bits=13
).SerializeToString()


class _Clock:
    """Keeps the model's time level with trio's."""

    def __init__(self, air: Air) -> None:
        self.timeline = air.timeline
        self._origin = trio.current_time()
        self._sleep = trio.CancelScope()

    @contextmanager
    def present(self) -> Iterator[None]:
        """Every touch of the model happens in here."""
        self.timeline.run_until(trio.current_time() - self._origin)
        yield
        self._sleep.deadline = self._origin + self.timeline.next_s

    async def run(self) -> NoReturn:
        while True:
            due_s = self.timeline.next_s
            with trio.CancelScope(deadline=self._origin + due_s) as self._sleep:
                await trio.sleep_forever()
            # The margin keeps rounding from leaving the event that woke us for ever just ahead.
            self.timeline.run_until(trio.current_time() - self._origin + 1e-6)


class VirtualRadio:
    """One radio, which serves one client at a time: a new one evicts the old."""

    def __init__(self, model: Radio, name: str, url: str, clock: _Clock) -> None:
        self.name = name
        self.url = url
        """Empty if it has no listener."""
        self.model = model
        self.connections = 0
        """How many clients it has accepted so far."""
        self._clock = clock
        self._readable = trio.Event()
        self._api = ClientApi(model, clock.timeline, lambda: self._readable.set())
        self._api.restart = lambda: self._boot(model.saved)
        self._client = trio.CancelScope()
        self._is_mute = False

    @property
    def number(self) -> int:
        return self.model.number

    @property
    def key(self) -> bytes:
        return self.model.key

    @property
    def is_on(self) -> bool:
        return self.model.is_on

    def hears(self, other: "VirtualRadio") -> bool:
        return self.model.transceiver in other.model.transceiver.listeners

    def send_position(self) -> None:
        """Flood one stock position packet, which tells the daemons in reach that it is here."""
        with self._clock.present():
            self.model.flood(POSITION_PORT, _POSITION)

    def send_telemetry(self, kind: str, **values: float) -> None:
        """Report readings to its host and the mesh, by Meshtastic's field names.

        `kind` is `device`, `environment`, `power` or `air_quality`. Device readings, such as
        `voltage`, also go into the metrics that its host gets each minute from now on.
        """
        fields: dict[str, Any] = {f"{kind}_metrics": values}
        telemetry = telemetry_pb2.Telemetry(**fields)
        self.model.battery.MergeFrom(telemetry.device_metrics)
        self._report(TELEMETRY_PORT, telemetry.SerializeToString())

    def send_fix(self, latitude: float, longitude: float, altitude: int | None = None) -> None:
        """Report a position to its host and the mesh."""
        position = mesh_pb2.Position(
            latitude_i=round(latitude * 1e7), longitude_i=round(longitude * 1e7), altitude=altitude
        )
        self._report(POSITION_PORT, position.SerializeToString())

    def send_detection(self, text: str) -> None:
        """Report a detection sensor's alert, such as `Gate detected`."""
        self._report(portnums_pb2.DETECTION_SENSOR_APP, text.encode())

    def _report(self, port: int, payload: bytes) -> None:
        with self._clock.present():
            self._api.publish(port, payload)

    def send_text(self, text: str, to: "VirtualRadio | None" = None, channel: int = 0) -> None:
        """Write to a channel or to one radio, as its owner's app does."""
        self.publish(TEXT_PORT, text.encode(), to=to, channel=channel, want_ack=True)

    def publish(
        self,
        port: int,
        payload: bytes,
        to: "VirtualRadio | None" = None,
        channel: int = 0,
        **fields: Any,
    ) -> None:
        """Send on any port, with any other fields of a `Request`. Its host is not told."""
        number, hop_limit = to.number if to else BROADCAST, self.model.settings.hop_limit
        request = Request(port, payload, number, channel, hop_limit)._replace(**fields)
        with self._clock.present():
            self.model.send(request)

    def behave_as_stock(
        self, *, place: Place = SOMEWHERE, position: bool | None = None, telemetry: bool = False
    ) -> None:
        """Make the firmware's own broadcasts from now on: see `Radio.behave_as_stock`."""
        with self._clock.present():
            self.model.behave_as_stock(place=place, position=position, telemetry=telemetry)

    def chatter(self, mean_interval_s: float | None) -> None:
        """Flood positions at random times from now on. None stops it."""
        with self._clock.present():
            self.model.chatter(mean_interval_s, _POSITION, seed=0)

    def announce(self) -> None:
        """Flood its name and public key, which the radios that hear it keep."""
        with self._clock.present():
            self.model.announce()

    def reset(self) -> None:
        """Drop the client's connection, as a Wi-Fi reset does. Packets wait for its return."""
        self._client.cancel()
        self._api.disconnect()

    def mute(self, is_mute: bool = True) -> None:
        """Ignore clients and tell them nothing, with the socket left open."""
        self._is_mute = is_mute
        self._readable.set()

    def switch_off(self) -> None:
        with self._clock.present():
            self.reset()
            self.model.switch_off()

    def reboot(self, **changes: Any) -> None:
        """Start afresh, also after `switch_off`, with any of the `Settings` changed.

        What was not saved is lost. An upgrade to 2.8 gives it a new number.
        """
        settings = self.model.saved.changed(**changes)
        with self._clock.present():
            self._boot(settings)

    def set_channels(self, *channels: Channel | None) -> None:
        """Change the slots behind its client's back, as an app does: there is no restart."""
        with self._clock.present():
            self.model.change(replace(self.model.settings, channels=channels))
            self.model.save()

    def _boot(self, settings: Settings) -> None:
        self.reset()
        self.model.boot(settings)
        self._api.boot()

    async def serve(self, stream: trio.abc.Stream) -> None:
        """Be the radio at the far end of a stream, until either side ends it."""
        if not self.is_on:
            return
        self.reset()
        self.connections += 1
        client = FramedStream(stream, mesh_pb2.ToRadio)
        async with trio.open_nursery() as nursery:
            self._client.cancel()
            self._client = nursery.cancel_scope
            nursery.start_soon(self._write_to, client)
            with suppress(OSError):
                while True:
                    message = await client.receive()
                    if not self._is_mute and not nursery.cancel_scope.cancel_called:
                        with self._clock.present():
                            self._api.write(message)
            if not nursery.cancel_scope.cancel_called:
                self.reset()

    async def _write_to(self, client: FramedStream[mesh_pb2.ToRadio]) -> None:
        with suppress(OSError):  # The reading side meets the same failure, and ends both.
            while True:
                await trio.lowlevel.checkpoint_if_cancelled()
                self._readable = trio.Event()
                if not self._is_mute and (message := self._api.read()) is not None:
                    await client.send(message)
                else:
                    await self._readable.wait()


class VirtualRadios:
    """Radios on one air. They start out of each other's range."""

    def __init__(self, nursery: trio.Nursery, settings: Settings, air: Air) -> None:
        self.air = air
        """Set `air.loss` at any time."""
        self.log: deque[Transmission] = deque(maxlen=_LOGGED_TRANSMISSIONS)
        """All that was on the air, with payloads as the hosts gave them."""
        air.on_transmission = self.log.append
        self._nursery = nursery
        self._settings = settings
        self._radios: dict[str, VirtualRadio] = {}
        self._clock = _Clock(air)
        nursery.start_soon(self._clock.run)

    def __getitem__(self, name: str) -> VirtualRadio:
        check_choice("radio", name, self._radios)
        return self._radios[name]

    def __iter__(self) -> Iterator[VirtualRadio]:
        return iter(self._radios.values())

    async def start(
        self,
        name: str,
        *,
        port: int | None = 0,
        long_name: str | None = None,
        short_name: str | None = None,
        swap_keys: bool = True,
        posing_as: str | None = None,
        **changes: Any,
    ) -> VirtualRadio:
        """Add a radio, with any of the `Settings` changed. Its name decides its node number.

        With `port` None, it has no listener. On the air it goes by its name, unless given others.
        With `swap_keys`, it and the radios so far know each other's keys, as if they had met.
        With `posing_as`, it copies that radio's name and number, but has a key of its own.
        """
        settings = self._settings.changed(**changes)
        if name in self._radios:
            raise Refusal("name_taken", f"There is already a radio {name!r}; choose another name.")
        victim = self[posing_as].number if posing_as else None
        listener = None if port is None else await _listen(port)
        url = f"tcp://{_HOST}:{listener.socket.getsockname()[1]}" if listener else ""
        with self._clock.present():
            model = Radio(self.air, crc32(name.encode()), settings, victim)
            model.long_name = (posing_as or name) if long_name is None else long_name
            model.short_name = _clip(model.long_name, 4) if short_name is None else short_name
            radio = VirtualRadio(model, name, url, self._clock)
            for other in self if swap_keys else ():
                other.model.meet(model)
                model.meet(other.model)
        self._radios[name] = radio
        if listener:
            await self._nursery.start(trio.serve_listeners, radio.serve, [listener])
        return radio

    def swap_keys(self) -> None:
        """Have all the radios know each other, as they may no longer after an upgrade."""
        with self._clock.present():
            for radio, other in permutations(self, 2):
                radio.model.meet(other.model)

    def connect(
        self, first: str, second: str, *, one_way: bool = False, snr_db: float | None = None
    ) -> None:
        """Bring two radios into range. With `one_way`, only the second hears the first.

        Unless given, each direction's SNR is drawn at random.
        """
        self._reach(first, second, True, snr_db)
        self._reach(second, first, not one_way, snr_db)

    def disconnect(self, first: str, second: str) -> None:
        self._reach(first, second, False)
        self._reach(second, first, False)

    def _reach(
        self, speaker: str, listener: str, in_range: bool, snr_db: float | None = None
    ) -> None:
        if speaker == listener:
            raise Refusal("same_radio", "A radio cannot hear itself; name two different ones.")
        chips = self[speaker].model.transceiver, self[listener].model.transceiver
        with self._clock.present():
            chips[0].reach(chips[1], in_range, snr_db)


@asynccontextmanager
async def virtual_radios(
    *, seed: int = 0, loss: float = 0.0, **settings: Any
) -> AsyncIterator[VirtualRadios]:
    """An air for radios that have these `Settings` unless started with others."""
    defaults = Settings().changed(**settings)
    try:
        async with trio.open_nursery() as nursery:
            yield VirtualRadios(nursery, defaults, Air(seed, loss, time.time()))
            nursery.cancel_scope.cancel()
    except BaseExceptionGroup as group:
        if len(group.exceptions) > 1:
            raise
        raise group.exceptions[0] from group.exceptions[0].__cause__


async def _listen(port: int) -> trio.SocketListener:
    try:
        return (await trio.open_tcp_listeners(port, host=_HOST))[0]
    except OSError as error:
        cause = os.strerror(error.errno or 0).lower()
        raise Refusal("port_taken", f"Cannot use port {port}: {cause}; choose another.") from None


def _clip(text: str, size_bytes: int) -> str:
    return text.encode()[:size_bytes].decode(errors="ignore")
