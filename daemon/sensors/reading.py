"""`sensor.read`. Each sensor is a field of it, so a grant can name just the tank."""

from collections.abc import Mapping

from pydantic import Field

from ...providers.contract.actions import (
    Arguments,
    Binding,
    Effect,
    Labels,
    LocalAction,
    Outcome,
    Permit,
    State,
)
from ...providers.contract.errors import Failure, Refusal
from ...providers.contract.models import ENTITY, Example
from ..kernel.authority import Resource
from ..kernel.executor.reading import Nothing, found_reason
from ..kernel.words.durations import format_duration
from .definition import Kind
from .registry import Sensors

SENSOR = "sensor"


class WhichSensor(Arguments):
    sensor: str = Field(description="which sensor", json_schema_extra={ENTITY: SENSOR})


class ReadSensor(LocalAction[WhichSensor]):
    name = "sensor.read"
    summary = "Read a sensor"
    provider = "sensors"
    effect = Effect.READ
    arguments = WhichSensor
    examples = (
        Example("Read the cistern sensor", {"sensor": "cistern"}),
        Example("what is the soil moisture now?", {"sensor": "soil moisture"}),
        Example("How full is the silo?", {"sensor": "silo"}),
        Example("tell me the wind speed", {"sensor": "wind speed"}),
        Example("check the freezer level", {"sensor": "freezer"}),
        Example("How hot or cold is it in the cellar?", {"sensor": "cellar"}),
        Example("give me the current boiler temperature", {"sensor": "boiler"}),
        Example("latest river reading, please", {"sensor": "river"}),
    )

    def __init__(self, sensors: Sensors) -> None:
        self._sensors = sensors

    def bind(self, args: WhichSensor) -> Binding[WhichSensor]:
        sensor = self._sensors.get(args.sensor)
        return Binding(WhichSensor(sensor=sensor.name), fields=[sensor.key])

    def describe(self, args: WhichSensor) -> str:
        return f"Read the sensor {args.sensor}"

    def estimate(self, args: WhichSensor) -> Mapping[str, float]:
        return {Resource.SENSOR_READS: 1}

    def perform(self, permit: Permit, args: WhichSensor) -> Outcome:
        return fresh_reading(self._sensors, args.sensor)


class ReadSensors(LocalAction[Nothing]):
    """A sensor with no fresh reading is reported as such, and does not fail the step."""

    name = "sensor.read_all"
    summary = "Read all the sensors"
    provider = "sensors"
    effect = Effect.READ
    arguments = Nothing
    examples = (Example("Read all the sensors", {}), Example("show me every reading", {}))

    def __init__(self, sensors: Sensors) -> None:
        self._sensors = sensors

    def bind(self, args: Nothing) -> Binding[Nothing]:
        return Binding(args, fields=[sensor.key for sensor in self._sensors])

    def describe(self, args: Nothing) -> str:
        return self.summary

    def estimate(self, args: Nothing) -> Mapping[str, float]:
        return {Resource.SENSOR_READS: len(self._sensors.names())}

    def perform(self, permit: Permit, args: Nothing) -> Outcome:
        lines, labels = [], Labels()
        for name in self._sensors.names():
            try:
                reading = fresh_reading(self._sensors, name)
            except Refusal as silence:
                lines.append(str(silence))
            else:
                lines.append(" ".join(str(reading.result).split()))
                labels |= reading.labels
        result = "\n".join(lines) or "There are no sensors."
        return Outcome(State.COMMITTED, found_reason(len(lines)), result=result, labels=labels)


def fresh_reading(sensors: Sensors, name: str) -> Outcome:
    """In words, with its labels."""
    sensor, reading = sensors.get(name), sensors.read(name)
    if reading["state"] != "fresh":
        age_s = reading["age_s"]
        age = "of unknown age" if age_s is None else f"{format_duration(age_s)} old"
        last = "has no reading" if reading["state"] == "empty" else f"is stale ({age})"
        raise Refusal(Failure.STALE_DATA, f"{sensor.name} {last}; see `waypost sensor list`")
    value, labels = reading["value"], Labels()
    match sensor.kind:
        case Kind.NUMBER:
            value = f"{value:g}"
        case Kind.TEXT:
            labels = Labels(authors=frozenset([f"sensor:{sensor.key}"]))
        case Kind.POSITION:
            value = reading["place"]
            if reading["age_s"] >= 60:
                value += f", {format_duration(reading['age_s'])} old"
            labels = Labels(private=frozenset([(ReadSensor.name, sensor.key)]))
    result = f"{sensor.name}: {value} {sensor.unit}".strip()
    return Outcome(State.COMMITTED, "a fresh reading", result=result, labels=labels)
