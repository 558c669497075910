"""The building blocks of apps that read a sensor."""

import re
from dataclasses import replace

from .plain_apps import KEYWORD, keyword_app, name_for, new_app
from .request import (
    Data,
    Draft,
    Request,
    as_written,
    limit_in,
    numbers_in,
    question,
    schedule_in,
    span_in,
    tell,
)
from .tools import LIMIT, WHICH, WHO, Block, block, one_of

_STATES = ("open", "closed", "on", "off", "wet", "dry")
_TITLES = {"below": "low", "above": "high", "scheduled": "report"}
_SIDES = {
    "below": r"\b(below|under|less|low|cold|fall|drop|down)",
    "above": r"\b(above|over\b|more|high|hot|ris[ei]|exceed)",
}


class _Reading:
    """A sensor as the app knows it."""

    def __init__(self, request: Request, sensor: str) -> None:
        self._sensor, self._label = request.sensors[sensor], sensor
        self.query = name_for(sensor, "reading")
        self.value, self.time = f"{self.query}.value", f"{self.query}.time"
        unit = as_written(self._sensor.unit)
        self.said = f"{as_written(sensor)} is ${{{self.value}}} {unit}".strip()
        self.dated = f"{self.said}, read ${{ago({self.time})}}"

    def queries(self, suffix: str = "", **more: str) -> Data:
        fields = {"value": "number" if self._sensor.is_number else "text", **more}
        source = as_written(f"sensors.{self._sensor.key}{suffix}")
        return {self.query: {"from": source, "fields": fields}}

    @property
    def metric(self) -> Data:
        return {"metric": self.value, "label": self._label, "unit": as_written(self._sensor.unit)}


def _arguments(*events: str) -> Data:
    return {"sensor": WHICH, "to": WHO, "when": one_of("when to tell", *events), "limit": LIMIT}


@block(
    "watch",
    "Tell someone about a sensor",
    _arguments(*_SIDES, *_STATES, "changed", "silent", "scheduled"),
    ("Alert Ivo if the silo falls to less than 15%", "silo", "Ivo", "below", 15),
    ("Warn Bea when the door is opened", "door", "Bea", "open", None),
    ("Send Rosa the cellar temperature every day at 8:00", "cellar", "Rosa", "scheduled", None),
    ("let me know once the dam reaches 80 percent", "dam", "me", "above", 80),
    (
        "when there is no reading from the river in 30 minutes, alert me",
        "river",
        "me",
        "silent",
        None,
    ),
    ("if the heater turns on, tell me", "heater", "me", "on", None),
    ("If the boiler goes colder than -2.5, send Wen 'Frost'", "boiler", "Wen", "below", -2.5),
    ("Let Jonas know whenever the valve changes", "valve", "Jonas", "changed", None),
    ("Tell Rosa when the river gets too high", "river", "Rosa", "above", None),
    ("When the fan stops, Wen must be told", "fan", "Wen", "off", None),
    ("warn Ines if the dam is quiet for a day", "dam", "Ines", "silent", None),
    ("every 6 hours, give me the silo level", "silo", "me", "scheduled", None),
    ("I need an alarm for Amir for the well sinking to ten", "well", "Amir", "below", 10),
    ("oven exceeds 250: text Bea", "oven", "Bea", "above", 250),
    ("when the cellar is over 24 degrees, notify me", "cellar", "me", "above", 24),
    ("Whenever the diesel is under 40 litres, message Ines", "diesel", "Ines", "below", 40),
    ("message Ivo once the hatch shuts", "hatch", "Ivo", "closed", None),
    ("text the river level to Jonas daily at noon", "river", "Jonas", "scheduled", None),
    ("each evening at 7, report the dam to Bea", "dam", "Bea", "scheduled", None),
    ("an hourly boiler reading for Wen", "boiler", "Wen", "scheduled", None),
    ("If the loft is above 30, send a message to Amir", "loft", "Amir", "above", 30),
    optional=["limit"],
)
def watch(request: Request, sensor: str, to: str, when: str, limit: float | None = None) -> Draft:
    reading, words = _Reading(request, sensor), request.besides(request.quotation, sensor, to)
    said, dated = reading.said, {}
    if when == "scheduled":
        rule, said, dated = schedule_in(words), reading.dated, {"time": "time"}
    elif when == "silent":
        if not (span := span_in(words)):
            raise question("for how long, such as '2 hours'")
        rule, dated = {"when": f"past({reading.time} + {span})"}, {"time": "time"}
        said = f"{as_written(sensor)} has fallen silent."
    elif when in _SIDES:
        sign = "<" if when == "below" else ">"
        rule = {"when": f"{reading.value} {sign} {_limit(request, sensor, words, limit)}"}
        said = f"Alarm: {said}"
    elif numbers_in(words):
        raise question(f"it without a number, since {sensor} gives none and an alarm does not wait")
    else:
        rule = {"when": f"{reading.value} == {when!r}"}
        rule = {"changed": reading.value} if when == "changed" else rule
    rule["do"] = tell(to, as_written(request.quotation or "") or said)
    if "when" in rule:
        rule["clear"] = tell(to, f"All clear: {reading.said}")
    title = f"{sensor} {_TITLES.get(when, when)}"
    return new_app(title, queries=reading.queries(**dated), rules=rule, view=reading.metric)


def _limit(request: Request, sensor: str, words: str, limit: float | None) -> str:
    known = request.sensors[sensor]
    if not known.is_number:
        raise question(f"which state of {sensor} matters, since it gives no numbers")
    if limit is None:
        raise question(LIMIT["description"])
    if re.search("%|per ?cent", words) and known.unit not in ("", "%"):
        raise question(f"the limit in {known.unit}, as {sensor} is read")
    number = limit_in(words, limit)
    if len(numbers_in(words)) > 1:
        raise question("just one limit, with no other number; an app is drafted for each")
    return number


def _events(request: Request) -> list[str]:
    """Those that the request leaves open. A small model is easily led to any other."""
    sensors = request.named_sensors
    words = request.besides(request.quotation, *sensors, *request.named)
    if request.is_repeated:
        return ["scheduled"]
    if not all(request.sensors[name].is_number for name in sensors):
        return [*_STATES, "changed", "silent"]
    sides = [side for side, signs in _SIDES.items() if re.search(signs, words)] or [*_SIDES]
    if re.search(r"\b(hour|hr|min|day|week)|\dh\b", words.replace("minus", "")):
        return ["silent"] if len(numbers_in(words)) < 2 and len(sides) > 1 else sides
    return sides if numbers_in(words) or len(sides) == 1 else [*sides, "changed", "silent"]


@block(
    "lookup",
    "Answer a keyword with a sensor's reading",
    {"sensor": WHICH, "keyword": KEYWORD},
    ("When a guest texts depth, reply with the river level", "river", "depth"),
    ("let anyone ask for the silo reading with the keyword GRAIN", "silo", "GRAIN"),
    ("answer heat with the current oven temperature", "oven", "heat"),
)
def lookup(request: Request, sensor: str, keyword: str) -> Draft:
    reading = _Reading(request, sensor)
    return keyword_app(keyword, reading.dated, queries=reading.queries(time="time"))


@block(
    "chart",
    "Show a sensor's reading and its history",
    {"sensor": WHICH},
    ("Show a chart of the river", "river"),
    ("make me a dashboard card for the silo level", "silo"),
    ("plot the cellar temperature over time", "cellar"),
    ("I want an app with a graph that displays the boiler history", "boiler"),
    ("an app showing how the well changed over the last hours, day or week", "well"),
    ("draw the recent oven values on a screen, page or panel", "oven"),
    ("I would like to see a gauge of the current dam readings and trend", "dam"),
)
def chart(request: Request, sensor: str) -> Draft:
    reading = _Reading(request, sensor)
    history = {"chart": reading.query, "x": "time", "y": "value"}
    if not request.sensors[sensor].is_number:
        history = {"timeline": reading.query, "item": "$value", "time": "time"}
    queries = reading.queries(".history", time="time")
    return new_app(f"{sensor} chart", queries=queries, view=[reading.metric, history])


def sensor_apps(request: Request) -> tuple[Block, ...]:
    """The model's prompt does not list an argument's values, so narrowing them costs no reading."""
    parameters = {**watch.tool.parameters, "properties": _arguments(*_events(request))}
    return replace(watch, tool=replace(watch.tool, parameters=parameters)), lookup, chart
