from ..kernel.part import Part
from .energy import PAUSES
from .registry import SENSORS

PART = Part(service="Sensing", views=[SENSORS, PAUSES])
