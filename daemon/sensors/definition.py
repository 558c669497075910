"""What the owner says a sensor is."""

import re
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Self

from ...profiles.power import chemistries
from ...providers.contract.errors import Refusal
from ...providers.sensors.payloads import as_number, as_text, finite, unreadable
from ..kernel.words.names import name_key

PERCENT = "percent"
"""In place of a chemistry, for a sensor that already gives the charge."""

Value = float | str | list[float]

_SOURCES = (
    "radio, another radio's id such as '!a1b2c3d4', host:battery, host:temperature, "
    "a file's path such as ./level, mqtt://HOST, or push"
)


class Source(StrEnum):
    RADIO = "radio"
    HOST = "host"
    FILE = "file"
    MQTT = "mqtt"
    PUSH = "push"

    @property
    def is_polled(self) -> bool:
        return self in (Source.HOST, Source.FILE)


class Kind(StrEnum):
    NUMBER = "number"
    TEXT = "text"
    POSITION = "position"


@dataclass(frozen=True, slots=True)
class Battery:
    chemistry: str
    cells: int = 1
    capacity_wh: float | None = None

    def __post_init__(self) -> None:
        if self.chemistry not in (known := [PERCENT, *chemistries()]):
            raise invalid(f"{self.chemistry!r} is no kind of battery; use {', '.join(known)}")

    def percent(self, reading: float) -> float | None:
        """None for a reading that this battery cannot give."""
        if self.chemistry == PERCENT:
            return reading if 0 <= reading <= 100 else None
        return chemistries()[self.chemistry].percent(reading / self.cells)


@dataclass(frozen=True, slots=True, kw_only=True)
class Sensor:
    name: str
    source: Source
    address: str = ""
    """A radio's id or nothing for our own, `battery` or `temperature`, a path, or a broker."""
    topic: str = ""
    where: str = ""
    """`FIELD=VALUE`, which picks one of several senders on a topic."""
    field: str = ""
    kind: Kind
    unit: str = ""
    scale: float = 1
    offset: float = 0
    every_s: float | None = None
    """None unless its source is polled."""
    stale_after_s: float
    battery: Battery | None = None

    def __post_init__(self) -> None:
        if self.source is Source.RADIO and not self.field:
            raise invalid("say which reading: --field voltage, temperature, position, detection...")
        if self.source in (Source.HOST, Source.PUSH) and self.field:
            raise invalid("this source's readings have no fields; leave out --field")
        if bool(self.topic) != (self.source is Source.MQTT):
            raise invalid("--topic and an mqtt:// source go together; give both or neither")
        if self.where and not (self.topic and re.fullmatch(r"[^=]*[^=\s] *=.*\S", self.where)):
            raise invalid("--where picks a sender on a --topic; write it as FIELD=VALUE")
        if self.kind is not Kind.NUMBER and (self.battery or self.scale != 1 or self.offset):
            raise invalid("only a number takes --scale, --offset or --battery; leave them out")
        if not self.scale:
            raise invalid("a --scale of 0 would hide every reading; leave it out")
        if self.every_s and self.stale_after_s < self.every_s:
            raise invalid("it would go stale between two readings; raise --stale-after")

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        typed: dict[str, Any] = {"source": Source(data["source"]), "kind": Kind(data["kind"])}
        typed["battery"] = data["battery"] and Battery(**data["battery"])
        return cls(**data | typed)

    @property
    def key(self) -> str:
        return sensor_key(self.name)

    @property
    def origin(self) -> str:
        """Its source, much as it was typed."""
        place = (
            f"host:{self.address}" if self.source is Source.HOST else self.address or self.source
        )
        return " ".join(filter(None, [place, self.topic, self.where, self.field]))

    def value_of(self, found: Any) -> Value:
        """Typed and calibrated. Raises `Refusal` for what is no reading."""
        if self.kind is Kind.POSITION:
            if not (abs(found[0]) <= 90 and abs(found[1]) <= 180):
                raise unreadable("its position is not on Earth; check that radio's GPS")
            return list(found)
        if self.kind is Kind.TEXT:
            return as_text(found)
        number = as_number(found)
        if (self.source, self.field) == (Source.RADIO, "battery_level") and number > 100:
            raise unreadable("the radio is charging or has no battery; use --field voltage")
        return round(finite(number * self.scale + self.offset), 9)


def sensor_key(name: str) -> str:
    """Equal for `Water tank`, `water-tank` and `water_tank`."""
    return re.sub(r"[\s_.-]+", "_", name_key(name))


def radio_id(number: int | None) -> str:
    return "" if number is None else f"!{number:08x}"


def parse_source(typed: str) -> tuple[Source, str]:
    text = typed.strip()
    lowered = text.lower()
    if lowered in (Source.RADIO, Source.PUSH):
        return Source(lowered), ""
    if match := re.fullmatch(r"(?:!|0x)?([0-9a-f]{8})", lowered):
        return Source.RADIO, radio_id(int(match[1], 16))
    if match := re.fullmatch("host:(battery|temperature)", lowered):
        return Source.HOST, match[1]
    if text.startswith("/") and "\0" not in text:
        return Source.FILE, text
    if lowered.startswith("mqtt"):
        return Source.MQTT, text
    raise invalid(f"{text!r} is no source; use {_SOURCES}")


def invalid(cause: str) -> Refusal:
    return Refusal("invalid_sensor", cause)
