"""The node's sensors. Adding or removing one is an event; a reading is only a hint."""

import sqlite3
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import cbor2

from ...mesh import Position
from ...providers.contract.actions import Query
from ...providers.contract.errors import Refusal
from ...providers.contract.links import Measured
from ...providers.contract.texts import StockRadio
from ...providers.sensors.payloads import ABSENT_FIELD
from ..kernel.authority import OWNER
from ..kernel.executor import Catalogue
from ..kernel.record import Event, Record, View
from ..kernel.words.ids import new_id
from ..kernel.words.names import fold_name
from .definition import Kind, Sensor, Source, Value, invalid, radio_id, sensor_key
from .history import History, Sample

MAX_SENSORS = 64

SENSORS = View("sensors", "id TEXT PRIMARY KEY, data BLOB, radio_key BLOB")
SENSORS.run_on("sensor.pinned", "UPDATE sensors SET radio_key = :key WHERE id = :stream")
SENSORS.run_on("sensor.removed", "DELETE FROM sensors WHERE id = :stream")


@SENSORS.on("sensor.added")
def _add_sensor(sql: sqlite3.Connection, event: Event) -> None:
    sql.execute("INSERT INTO sensors VALUES (?, ?, NULL)", (event.stream, cbor2.dumps(event.data)))


class Observation(NamedTuple):
    sensor: Sensor
    found: object
    """What its source gave, or the `Refusal` that says why it gave nothing."""
    age_s: float | None = 0.0
    """None if that is unknown."""


@dataclass(slots=True)
class _Entry:
    id: str
    sensor: Sensor
    history: History
    radio_key: bytes | None
    problem: str = ""

    def listens_to(self, number: int | None) -> bool:
        """Whether that is its radio's number, or the one that new firmware gives that radio."""
        upgraded = self.radio_key and StockRadio(0, self.radio_key).upgraded.id
        ids = self.sensor.address, upgraded or None
        return self.sensor.source is Source.RADIO and radio_id(number) in ids


class Sensors:
    """Each sensor with its latest readings, whatever its source."""

    def __init__(self, record: Record, catalogue: Catalogue, boot_id: str) -> None:
        self._record = record
        self._catalogue = catalogue
        self._boot = zlib.crc32(boot_id.encode())
        self._entries: dict[str, _Entry] = {}
        self._fix: tuple[Position, float] | None = None
        """This node's own position, with when it was heard."""
        self.on_reading: Callable[[Sensor], None] = lambda sensor: None
        """The feed sets it."""
        for sensor_id, data, key in list(record.rows("SELECT * FROM sensors ORDER BY rowid")):
            self._enter(sensor_id, Sensor.from_data(cbor2.loads(data)), key)

    def __iter__(self) -> Iterator[Sensor]:
        return (entry.sensor for entry in self._entries.values())

    def get(self, name: str) -> Sensor:
        return self._find(name).sensor

    def radio_key(self, name: str) -> bytes | None:
        """Of the other radio that it reads, once that is known."""
        return self._find(name).radio_key

    def names(self) -> list[str]:
        return [sensor.name for sensor in self]

    def battery(self) -> Sensor | None:
        return next((sensor for sensor in self if sensor.battery), None)

    def position(self) -> Position | None:
        """Where this node's own radio last said it was. That needs no sensor, and is not stored."""
        if self._fix is None:
            return None
        fix, heard_at = self._fix
        return fix._replace(age_s=fix.age_s + self._record.clock.now() - heard_at)

    def add(self, sensor: Sensor) -> None:
        if sensor.key in self._entries:
            raise invalid(f"there is already a sensor {sensor.name!r}; remove it first")
        if sensor.battery and (other := self.battery()):
            raise invalid(f"{other.name!r} is already the battery; remove it first")
        if len(self._entries) >= MAX_SENSORS:
            raise invalid(f"a node may have {MAX_SENSORS} sensors; remove one first")
        event = self._record.append(new_id(), "sensor.added", OWNER.principal, asdict(sensor))
        self._enter(event.stream, sensor)

    def remove(self, name: str) -> Sensor:
        entry = self._find(name)
        data = {"name": entry.sensor.name}
        self._record.append(entry.id, "sensor.removed", OWNER.principal, data)
        entry.history.erase()
        for query in self._queries(entry):
            del self._catalogue.queries[query.name]
        del self._entries[entry.sensor.key]
        return entry.sensor

    def read(self, name: str) -> dict[str, Any]:
        """The latest reading. Its `state` is `fresh`, `stale`, or `empty` before the first."""
        entry = self._find(name)
        sensor, sample = entry.sensor, entry.history.latest
        row = self._row(sensor, sample)
        if sample is None:
            state = "empty"
        elif sample.wall is None or sample.boot != self._boot:
            state = "stale"  # Its age is not known.
        elif row["age_s"] > sensor.stale_after_s:
            state = "stale"
        else:
            state = "fresh"
        return {"name": sensor.name, **row, "state": state, "problem": entry.problem}

    def history(self, name: str) -> list[dict[str, Any]]:
        """Oldest first."""
        entry = self._find(name)
        return [self._row(entry.sensor, sample) for sample in entry.history.samples]

    def observe(self, observation: Observation) -> None:
        sensor, found, age_s = observation
        entry, clock = self._entry_of(sensor), self._record.clock
        if entry is None:
            return
        try:
            if isinstance(found, Refusal):
                raise found
            value = sensor.value_of(found)
        except Refusal as refusal:
            # A topic may carry payloads of several shapes, of which only some have the field.
            if not (refusal.code == ABSENT_FIELD and sensor.topic and entry.history.latest):
                entry.problem = str(refusal)
            return
        entry.problem, latest = "", entry.history.latest
        if age_s is not None:
            entry.history.add(clock.now() - age_s, clock.wall() - age_s, self._boot, value)
        elif latest is None or latest.value != value:
            entry.history.add(clock.now(), None, self._boot, value)
        self.on_reading(sensor)

    def note_problem(self, sensor: Sensor, problem: str) -> None:
        """Why its source is not being read, or nothing once it is again."""
        if entry := self._entry_of(sensor):
            entry.problem = problem

    def pin_keys(self, radios: Iterable[StockRadio]) -> None:
        """Ties each sensor on another radio to the first key that is heard for its number."""
        for radio in radios:
            for entry in self._entries.values():
                if radio.key and not entry.radio_key and entry.sensor.address == radio.id:
                    data = {"name": entry.sensor.name, "key": radio.key}
                    self._record.append(entry.id, "sensor.pinned", OWNER.principal, data)
                    entry.radio_key = radio.key

    def hear(self, report: Measured) -> None:
        values: dict[str, Value] = dict(report.values)
        ages_s = {}
        if fix := report.position(self._record.clock.wall()):
            north, east, *_ = fix.rounded()
            values |= {"latitude": north, "longitude": east}
            values["position"] = [fix.latitude, fix.longitude, fix.within_m or 0]
            ages_s = dict.fromkeys(("position", "latitude", "longitude", "altitude"), fix.age_s)
            if report.address is None and abs(north) <= 90 and abs(east) <= 180:
                self._fix = fix, self._record.clock.now()
        for entry in self._entries.values():
            sensor = entry.sensor
            if not entry.listens_to(report.address):
                continue
            if sensor.field in values:
                self.observe(Observation(sensor, values[sensor.field], ages_s.get(sensor.field, 0)))
            elif entry.history.latest is None:
                entry.problem = f"no {sensor.field} so far; its last report had {', '.join(values)}"

    def _entry_of(self, sensor: Sensor) -> _Entry | None:
        """None if it was removed while it was being read."""
        entry = self._entries.get(sensor.key)
        return entry if entry and entry.sensor == sensor else None

    def _find(self, name: str) -> _Entry:
        if entry := self._entries.get(sensor_key(name)):
            return entry
        folded = sensor_key(fold_name(name))
        alike = [each for each in self if sensor_key(fold_name(each.name)) == folded]
        if len(alike) == 1:
            return self._entries[alike[0].key]
        names = ", ".join(self.names())
        mend = f"there are {names}" if names else "see `waypost sensor add`"
        raise Refusal("unknown_sensor", f"there is no sensor {name!r}; {mend}")

    def _enter(self, sensor_id: str, sensor: Sensor, radio_key: bytes | None = None) -> None:
        entry = _Entry(sensor_id, sensor, History(self._record, sensor_id), radio_key)
        self._entries[sensor.key] = entry
        self._catalogue.register(*self._queries(entry))

    def _queries(self, entry: _Entry) -> list[Query]:
        key, fields = entry.sensor.key, list(self._row(entry.sensor, None))
        return [
            Query(f"sensors.{key}", ["name", *fields, "state"], lambda: [self.read(key)]),
            Query(f"sensors.{key}.history", fields, lambda: self.history(key)),
        ]

    def _row(self, sensor: Sensor, sample: Sample | None) -> dict[str, Any]:
        value = sample.value if sample else None
        dated = sample if sample and sample.wall is not None else None
        row = {
            "value": value,
            "unit": sensor.unit,
            "time": dated.wall if dated else None,
            "age_s": self._record.clock.now() - dated.at if dated else None,
        }
        if sensor.kind is Kind.POSITION:
            row |= _position_fields(value)
        return row


def _position_fields(value: Value | None) -> dict[str, Any]:
    if not isinstance(value, list):
        return dict.fromkeys(("latitude", "longitude", "within_m", "place"))
    # Version 0.1.0 kept no precision.
    fix = Position(value[0], value[1], within_m=value[2] if value[2:] else None)
    north, east, _, within_m = fix.rounded()
    parts = {"latitude": north, "longitude": east, "within_m": within_m}
    return {"value": [north, east], **parts, "place": str(fix)}
