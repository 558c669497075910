"""The sensor readings in a packet, by the names that `Measured` documents. No I/O."""

import math

from google.protobuf.message import DecodeError

from ...mesh.position import METRES_PER_DEGREE
from .protobufs import mesh_pb2, paxcount_pb2, portnums_pb2, telemetry_pb2

Values = dict[str, float | str]

# LocalStats and the like reuse these variants' field names, and describe no surroundings.
_VARIANTS = ("device_metrics", "environment_metrics", "power_metrics", "air_quality_metrics")
# Nor may a patient's temperature pass for the weather's.
_PREFIXES = {"health_metrics": "health_", "host_metrics": "host_"}
# A board's battery and a power monitor wired to it both report a `voltage`.
_RENAMED = {("environment_metrics", "voltage"): "environment_voltage"}
DEGREES = 10_000_000
_BLURRING_BITS = range(1, 23)
"""More bits blur less than a GPS errs, and 0 means that the field is not set."""


def readings(data: mesh_pb2.Data) -> Values:
    """Empty for a packet that has none, or is malformed: strangers write these."""
    try:
        match data.portnum:
            case portnums_pb2.TELEMETRY_APP:
                return _telemetry(telemetry_pb2.Telemetry.FromString(data.payload))
            case portnums_pb2.POSITION_APP:
                return _position(mesh_pb2.Position.FromString(data.payload))
            case portnums_pb2.PAXCOUNTER_APP:
                count = paxcount_pb2.Paxcount.FromString(data.payload)
                return {"pax_wifi": count.wifi, "pax_ble": count.ble}
            case portnums_pb2.DETECTION_SENSOR_APP:
                # The module can append a bell, to make other radios ring.
                text = data.payload.decode(errors="replace").strip("\a\0 ")
                return {"detection": text} if text else {}
    except DecodeError:
        pass
    return {}


def _telemetry(telemetry: telemetry_pb2.Telemetry) -> Values:
    variant = telemetry.WhichOneof("variant")
    if variant not in (*_VARIANTS, *_PREFIXES):
        return {}
    # Seven digits are all that a 32-bit float holds: 3.7 V arrives as 3.700000047683716.
    return {
        _RENAMED.get((variant, field.name), _PREFIXES.get(variant, "") + field.name): (
            float(f"{value:.7g}") if isinstance(value, float) else value
        )
        for field, value in getattr(telemetry, variant).ListFields()
        if isinstance(value, int | float) and math.isfinite(value)
    }


def _position(position: mesh_pb2.Position) -> Values:
    latitude, longitude = position.latitude_i / DEGREES, position.longitude_i / DEGREES
    has_no_fix = latitude == longitude == 0
    if has_no_fix or abs(latitude) > 90 or abs(longitude) > 180:
        return {}
    values: Values = {"latitude": latitude, "longitude": longitude}
    if position.HasField("altitude"):
        values["altitude"] = position.altitude
    if position.precision_bits in _BLURRING_BITS:
        # The radio keeps that many of each angle's 32 bits, and gives the middle of the cell.
        half_cell = (1 << (31 - position.precision_bits)) / DEGREES
        values["within_m"] = math.ceil(half_cell * METRES_PER_DEGREE)
    times = {"fixed_at": position.timestamp or position.time, "sent_at": position.time}
    return values | {name: unix_s for name, unix_s in times.items() if unix_s}
