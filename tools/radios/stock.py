"""What a radio broadcasts unasked: its NodeInfo, its position and its battery."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from ...providers.meshtastic.protobufs import mesh_pb2, telemetry_pb2
from .packets import POSITION_PORT, TELEMETRY_PORT

if TYPE_CHECKING:
    from .radio import Radio

Place = tuple[float, float]
"""Latitude and longitude, in degrees."""

SOMEWHERE: Place = (46.558, 7.908)
_PRECISION_BITS = 13
_HOUR_S = 3600


class StockBroadcasts:
    """The timers of the firmware's own modules, which start again at each boot."""

    def __init__(self, radio: "Radio", place: Place | None, telemetry: bool) -> None:
        self._radio = radio
        self._place = place
        self._has_telemetry = telemetry

    def start(self) -> None:
        interval_s = (12 if self._radio.settings.is_router else 1) * _HOUR_S
        self._radio.after(30, self._announce)
        if self._place:
            self._radio.after(45, self._repeat, self._send_position, interval_s, 5)
        if self._has_telemetry:
            self._radio.after(60, self._repeat, self._send_telemetry, interval_s, 60)

    def _announce(self) -> None:
        if not self._radio.is_over_duty(part=0.5):
            self._radio.introductions.offer()
        self._radio.after(3 * _HOUR_S, self._announce)

    def _repeat(self, send: Callable[[], None], interval_s: float, retry_s: float) -> None:
        is_free = self._radio.has_air_to_spare()
        if is_free:
            send()
        self._radio.after(
            interval_s if is_free else retry_s, self._repeat, send, interval_s, retry_s
        )

    def _send_position(self) -> None:
        assert self._place
        latitude_i, longitude_i = map(_blur, self._place)
        position = mesh_pb2.Position(
            latitude_i=latitude_i,
            longitude_i=longitude_i,
            altitude=1650,
            time=self._radio.unix_s,
            location_source=mesh_pb2.Position.LOC_INTERNAL,
            precision_bits=_PRECISION_BITS,
        )
        self._radio.flood(POSITION_PORT, position.SerializeToString())

    def _send_telemetry(self) -> None:
        report = telemetry_pb2.Telemetry(
            time=self._radio.unix_s, device_metrics=self._radio.metrics()
        )
        self._radio.flood(TELEMETRY_PORT, report.SerializeToString())


def _blur(degrees: float) -> int:
    """The middle of the cell, some 5 km across, that the default precision gives away."""
    cell = 1 << (32 - _PRECISION_BITS)
    return round(degrees * 1e7) // cell * cell + cell // 2
