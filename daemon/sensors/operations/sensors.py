"""Adding, reading and removing sensors."""

from dataclasses import asdict, replace
from typing import Annotated

from pydantic import Field

from ....profiles.power import chemistries
from ...core import Core
from ...kernel.config import spelled_as_in
from ...kernel.words.names import tidy_name
from ...people.guests.radios import principal_of
from ...people.service import People
from ...serve.api.table import Json, operation
from .. import PERCENT, Battery, Kind, Sensor, Source
from ..definition import invalid, parse_source
from ..service import Sensing

_POLL_EVERY_S = 300.0
_STALE_AFTER_POLLS = 3
# Meshtastic sends telemetry every half hour or hour, and a packet may be lost.
_STALE_AFTER_S = 3 * 3600.0
_HOST_UNITS = {"battery": "%", "temperature": "°C"}
_RADIO_KINDS = {"position": Kind.POSITION, "detection": Kind.TEXT}

Word = Annotated[str, Field(max_length=1024)]
Positive = Annotated[float, Field(gt=0)]


@operation("sensor.add", offline=True)
def add(
    core: Core,
    name: str,
    source: Word,
    field: Word = "",
    topic: Word = "",
    where: Word = "",
    text: bool = False,
    unit: Annotated[str, Field(max_length=32)] = "",
    scale: float = 1.0,
    offset: float = 0.0,
    every_s: Annotated[float, Field(ge=1)] | None = None,
    stale_after_s: Positive | None = None,
    battery: str | None = None,
    cells: Annotated[int, Field(ge=1, le=64)] | None = None,
    capacity_wh: Positive | None = None,
) -> Json:
    """Name a reading. It becomes the queries `sensors.NAME` and `sensors.NAME.history`."""
    origin, address = parse_source(source)
    kind, field = Kind.TEXT if text else Kind.NUMBER, field.strip()
    if origin is Source.RADIO:
        field = "_".join(field.lower().replace("-", " ").split())
        kind = _RADIO_KINDS.get(field, kind)
    if origin is Source.MQTT:
        _check_subscription(address, topic)
    if origin.is_polled:
        every_s = every_s or _POLL_EVERY_S
    elif every_s:
        raise invalid("this source reports by itself; leave out --every")
    default_stale_s = _STALE_AFTER_POLLS * every_s if every_s else _STALE_AFTER_S
    sensor = Sensor(
        name=tidy_name(name),
        source=origin,
        address=address,
        topic=topic,
        where=where.strip(),
        field=field,
        kind=kind,
        unit=unit.strip() or _HOST_UNITS.get(address, ""),
        scale=scale,
        offset=offset,
        every_s=every_s,
        stale_after_s=stale_after_s or default_stale_s,
        battery=_battery(battery, cells, capacity_wh),
    )
    core[Sensing].sensors.add(sensor)
    core[Sensing].sensors.pin_keys(core[People].guests.radios)
    return _show(core, sensor)


def _check_subscription(url: str, topic: str) -> None:
    from ....providers import mqtt

    mqtt.check_url(url)
    if topic:
        mqtt.check_topic(topic)


def _battery(typed: str | None, cells: int | None, capacity_wh: float | None) -> Battery | None:
    if typed is not None:
        chemistry = spelled_as_in([PERCENT, *chemistries()], typed) or typed
        return Battery(chemistry, cells or 1, capacity_wh)
    if cells or capacity_wh:
        raise invalid("--cells and --capacity-wh describe a battery; add --battery")
    return None


@operation("sensor.list", offline=True)
def sensors(core: Core) -> list[Json]:
    """Each sensor, with its latest reading."""
    return [_show(core, sensor) for sensor in core[Sensing].sensors]


@operation("sensor.read", offline=True)
def read(core: Core, name: str) -> Json:
    """The latest reading, its age, and whether it is fresh, stale or empty."""
    return core[Sensing].sensors.read(name)


@operation("sensor.history", offline=True)
def history(core: Core, name: str) -> list[Json]:
    """The readings that are kept, oldest first."""
    return core[Sensing].sensors.history(name)


@operation("sensor.remove", offline=True)
def remove(core: Core, name: str) -> Json:
    """Forget a sensor and its readings."""
    return {"name": core[Sensing].sensors.remove(name).name}


def _show(core: Core, sensor: Sensor) -> Json:
    key = core[Sensing].sensors.radio_key(sensor.name)
    radio = core[People].guests.radios.get(principal_of(key)) if key else None
    if radio and radio == radio.upgraded:
        sensor = replace(sensor, address=radio.id)
    details = {"origin": sensor.origin, "query": f"sensors.{sensor.key}"}
    return asdict(sensor) | details | core[Sensing].sensors.read(sensor.name)
