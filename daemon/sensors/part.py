from ..kernel.part import Part
from .energy import PAUSES
from .registry import SENSORS

PART = Part(
    service="Sensing",
    views=[SENSORS, PAUSES],
    sentences={
        "sensor.added": "the sensor {name} was added",
        "sensor.pinned": "the sensor {name} was tied to its radio's key",
        "sensor.removed": "the sensor {name} was removed",
        "energy.paused": "{reason}",
        "energy.resumed": "{reason}",
    },
)
