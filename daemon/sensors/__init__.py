"""Named readings from radios, the host, files and brokers, each offered as a query."""

from .definition import PERCENT, Battery, Kind, Sensor, Source
from .registry import SENSORS, Observation, Sensors

__all__ = ["PERCENT", "SENSORS", "Battery", "Kind", "Observation", "Sensor", "Sensors", "Source"]
