"""The record: one SQLite file of hash-chained events, their blobs, and views derived from them."""

from .clock import Clock, HostTime, Reading
from .events import Event
from .record import Record
from .views import FORGOTTEN, View, from_row

__all__ = ["FORGOTTEN", "Clock", "Event", "HostTime", "Reading", "Record", "View", "from_row"]
