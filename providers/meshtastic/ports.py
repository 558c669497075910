"""What a person would read of a packet, port by port. No I/O.

docs/guests.md has a table of what is kept from these ports, and names the main ones left out.
"""

from typing import NamedTuple

from google.protobuf.message import DecodeError

from ...mesh import Recent
from ..contract.texts import TextKind
from .protobufs import atak_pb2, mesh_pb2, portnums_pb2, storeforward_pb2
from .readings import DEGREES

_BEACON_PORT = 37  # New in firmware 2.8, and not yet in the `meshtastic` package.
_BELL = "\a"
_NAMELESS = "with no name"
_DELETED_WAYPOINT_EXPIRY = 1

WaypointNames = Recent[int, str]
"""By id, since a deletion may give nothing else."""


class Words(NamedTuple):
    text: str
    kind: TextKind = TextKind.REPORT
    subject: str = ""


def words(
    data: mesh_pb2.Data, received_at: int = 0, waypoints: WaypointNames | None = None
) -> Words | None:
    """None for a packet that has none, or is malformed: strangers write these.

    `received_at` is Unix time, or 0 if the radio's clock is not set.
    """
    try:
        found = _words(data, received_at, WaypointNames(1) if waypoints is None else waypoints)
    except DecodeError:
        return None
    return found if found and found.text else None


def _words(data: mesh_pb2.Data, received_at: int, waypoints: WaypointNames) -> Words | None:
    payload = data.payload
    match data.portnum:
        case portnums_pb2.TEXT_MESSAGE_APP:
            return Words(_text(payload), TextKind.REACTION if data.emoji else TextKind.TYPED)
        case portnums_pb2.ALERT_APP:
            return Words(_text(payload) or "🔔", TextKind.ALERT)
        case portnums_pb2.WAYPOINT_APP:
            return _waypoint(mesh_pb2.Waypoint.FromString(payload), received_at, waypoints)
        case portnums_pb2.DETECTION_SENSOR_APP:
            return _report("sensor", _text(payload))
        case portnums_pb2.RANGE_TEST_APP:
            return _report("range test", _text(payload), is_repeated=True)
        case portnums_pb2.STORE_FORWARD_APP:
            replayed = storeforward_pb2.StoreAndForward.FromString(payload).text
            return _report("replayed", _text(replayed))
        case portnums_pb2.ATAK_PLUGIN:
            tak = atak_pb2.TAKPacket.FromString(payload)
            return None if tak.is_compressed else _report("ATAK", tak.chat.message)
        case port if port in (portnums_pb2.NODE_STATUS_APP, _BEACON_PORT):
            # A beacon's words are its first field too. The rest may hold a channel's key.
            label = "beacon" if port == _BEACON_PORT else "status"
            return _report(label, mesh_pb2.StatusMessage.FromString(payload).status, True)
    return None


def _text(payload: bytes) -> str:
    """The bell character makes other radios ring, and is all that some texts hold."""
    text = payload.decode(errors="replace")
    return text.replace(_BELL, "").strip("\0") or "🔔" * (_BELL in text)


def _report(label: str, text: str, is_repeated: bool = False) -> Words:
    return Words(text and f"[{label}] {text}", subject=label * is_repeated)


def _waypoint(point: mesh_pb2.Waypoint, received_at: int, names: WaypointNames) -> Words:
    """Clients delete one by sending it again, either expired or with no place."""
    has_expired = 0 < point.expire <= max(received_at, _DELETED_WAYPOINT_EXPIRY)
    if has_expired or not (point.latitude_i or point.longitude_i):
        return Words(f"[waypoint removed] {point.name or names.get(point.id) or _NAMELESS}")
    names.put(point.id, name := point.name or _NAMELESS)
    place = f"{point.latitude_i / DEGREES:.5f}, {point.longitude_i / DEGREES:.5f}"
    note = point.description and f": {point.description}"
    return Words(f"[waypoint] {name} at {place}{note}", subject=f"waypoint {point.id}")
