"""How full the battery is, according to whichever sensor the owner named."""

from typing import NamedTuple

from .. import PERCENT, Sensors


class Level(NamedTuple):
    percent: float | None
    why_unknown: str = ""
    age_s: float = 0.0


def battery_level(sensors: Sensors) -> Level:
    sensor = sensors.battery()
    if sensor is None or (battery := sensor.battery) is None:
        return Level(None, "no sensor is the battery; see `waypost sensor add --help`")
    reading = sensors.read(sensor.name)
    if reading["state"] != "fresh":
        cause = reading["problem"] or f"check {sensor.origin}"
        return Level(None, f"{sensor.name} has no fresh reading: {cause}")
    if (percent := battery.percent(reading["value"])) is not None:
        return Level(percent, age_s=reading["age_s"])
    fits = f"{battery.cells} x {battery.chemistry}; check its --cells and --scale"
    if battery.chemistry == PERCENT:
        fits = "a percentage; check its --scale"
    return Level(None, f"{sensor.name} reads {reading['value']:g}, which does not fit {fits}")
