"""The building blocks of new apps. The model reads every example here, so each costs it time."""

import re

from ..language.syntax import KEYWORDS
from ..wording import fold
from .request import (
    ME,
    Bundled,
    Data,
    Draft,
    Request,
    as_written,
    limit_in,
    question,
    schedule_in,
    span_in,
    tell,
)
from .tools import LIMIT, WHICH, WHO, block, one_of, text, word

_TAKEN = {*KEYWORDS, "it", "now", "id", "at", "by", "was"}
_COUNTED = re.compile(r"count|number|amount|quantity|weight|litres|liters|depth|price|how_m")
_STATES = ("open", "closed", "on", "off", "wet", "dry")


def _name(words: str, otherwise: str) -> str:
    name = re.sub("[^a-z0-9]+", "_", fold(words)).lstrip("_0123456789")[:28].rstrip("_")
    return otherwise if not name or name in _TAKEN else name


def _app(title: str, **parts: object) -> Draft:
    name = _name(title, "drafted").replace("_", "-")
    return Draft({"name": name, "title": title[0].upper() + title[1:], **parts})


class _Reading:
    """A sensor as the app knows it."""

    def __init__(self, request: Request, sensor: str) -> None:
        self._sensor, self._label = request.sensors[sensor], sensor
        self.query = _name(sensor, "reading")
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


def _alarm(
    request: Request, reading: _Reading, title: str, to: str, trigger: Data, said: str, **more: str
) -> Draft:
    rule = trigger | {"do": tell(to, as_written(request.quotation or "") or said)}
    if "when" in trigger:
        rule["clear"] = tell(to, f"All clear: {reading.said}")
    return _app(title, queries=reading.queries(**more), rules=rule, view=reading.metric)


@block(
    "threshold",
    "Tell someone when a sensor passes a number",
    {
        "sensor": WHICH,
        "to": WHO,
        "side": one_of("below or above", "below", "above"),
        "limit": LIMIT,
    },
    ("Alert Ivo if the silo falls to less than 15%", "silo", "Ivo", "below", 15),
    ("when the cellar is over 24 degrees, notify me", "cellar", "me", "above", 24),
    ("Tell Rosa when the river gets too high", "river", "Rosa", "above", None),
    ("If the boiler goes colder than -2.5, send Wen 'Frost'", "boiler", "Wen", "below", -2.5),
    ("let me know once the dam reaches 80 percent", "dam", "me", "above", 80),
    ("I need an app to warn Amir of the well dropping under ten", "well", "Amir", "below", 10),
    ("oven exceeds 250: text Bea", "oven", "Bea", "above", 250),
    ("Whenever the diesel is down to 40 litres, message Ines", "diesel", "Ines", "below", 40),
)
def threshold(request: Request, sensor: str, to: str, side: str, limit: float) -> Draft:
    known, reading = request.sensors[sensor], _Reading(request, sensor)
    words = request.besides(request.quotation, sensor, to)
    if not known.is_number:
        raise question(f"which state of {sensor} matters, since it gives no numbers")
    if len(re.findall(r"\d[\d.,]*", words)) > 1:
        raise question("just one limit, with no other number; an app is drafted for each")
    if re.search("%|per ?cent", words) and known.unit not in ("", "%"):
        raise question(f"the limit in {known.unit}, as {sensor} is read")
    sign, level = ("<", "low") if side == "below" else (">", "high")
    when = f"{reading.value} {sign} {limit_in(request, limit, sensor, to)}"
    return _alarm(
        request, reading, f"{sensor} {level}", to, {"when": when}, f"Alarm: {reading.said}"
    )


@block(
    "state",
    "Tell someone when a sensor opens, closes, turns on or off, or changes",
    {"sensor": WHICH, "to": WHO, "state": one_of("which state", *_STATES, "changed")},
    ("Warn Bea when the door is opened", "door", "Bea", "open"),
    ("if the heater turns on, tell me", "heater", "me", "on"),
    ("Let Jonas know whenever the valve changes", "valve", "Jonas", "changed"),
    ("message Ivo once the hatch shuts", "hatch", "Ivo", "closed"),
    ("When the fan stops, Wen must be told", "fan", "Wen", "off"),
)
def state(request: Request, sensor: str, to: str, state: str) -> Draft:
    reading = _Reading(request, sensor)
    if state != "changed" and request.sensors[sensor].is_number:
        raise question(f"below or above which number, since {sensor} gives numbers")
    trigger = {"when": f"{reading.value} == {state!r}"}
    trigger = {"changed": reading.value} if state == "changed" else trigger
    return _alarm(request, reading, f"{sensor} {state}", to, trigger, reading.said)


@block(
    "silence",
    "Tell someone when a sensor has sent no reading for a while",
    {"sensor": WHICH, "to": WHO},
    ("Tell Amir if the silo sensor is silent for 2 hours", "silo", "Amir"),
    ("when there is no reading from the river in 30 minutes, alert me", "river", "me"),
    ("warn Ines if the dam stops reporting for a day", "dam", "Ines"),
)
def silence(request: Request, sensor: str, to: str) -> Draft:
    reading = _Reading(request, sensor)
    if not (span := span_in(request.besides(request.quotation, sensor, to))):
        raise question("for how long, such as '2 hours'")
    trigger = {"when": f"past({reading.time} + {span})"}
    said = f"{as_written(sensor)} has fallen silent."
    return _alarm(request, reading, f"{sensor} silent", to, trigger, said, time="time")


@block(
    "report",
    "Send a sensor's reading on a schedule",
    {"sensor": WHICH, "to": WHO},
    ("Send Rosa the cellar temperature every day at 8 am", "cellar", "Rosa"),
    ("every 6 hours, tell me how full the silo is", "silo", "me"),
    ("text the river reading to Jonas daily at noon", "river", "Jonas"),
    ("an hourly boiler update for Wen", "boiler", "Wen"),
)
def report(request: Request, sensor: str, to: str) -> Draft:
    reading = _Reading(request, sensor)
    rule = schedule_in(request.besides(sensor, to)) | {"do": tell(to, reading.dated)}
    queries = reading.queries(time="time")
    return _app(f"{sensor} report", queries=queries, rules=rule, view=reading.metric)


@block(
    "repeat",
    "Send the same words on a schedule",
    {"to": WHO, "when": text("when"), "text": text("what to say")},
    ("Every evening at 7, tell Ivo to lock the shed", "Ivo", "Every evening at 7", "lock the shed"),
    ("remind me to stretch my legs every 2 hours", "me", "every 2 hours", "stretch my legs"),
    ("Send Bea good night each day at 22:00", "Bea", "each day at 22:00", "good night"),
    ("text Amir daily at 6 am that the van is due", "Amir", "daily at 6 am", "the van is due"),
    optional=["when"],
)
def repeat(request: Request, to: str, text: str, when: str = "") -> Draft:
    """`when` only keeps its words out of the text, since a schedule may be said in two places."""
    text = request.quotation or text
    rule = schedule_in(request.besides(text, to)) | {"do": tell(to, as_written(text))}
    return _app(text[:60], rules=rule, view={"text": as_written(text)})


def _keyword(keyword: str, reply: str, **parts: object) -> Draft:
    form = {"keywords": fold(keyword), "guests": True, "do": {"reply": reply}}
    return _app(f"answer {keyword}", forms={"ask": form}, **parts)


_WORD = word("the word that people will send")


@block(
    "answer",
    "Answer a keyword with the same words",
    {"keyword": _WORD, "text": text("the answer")},
    ("When someone sends ferry, reply the boat leaves at 9", "ferry", "the boat leaves at 9"),
    ("answer Ring the bell twice to guests who write HELLO", "HELLO", "Ring the bell twice"),
    ('auto-reply to the word "rules" with "No fires"', "rules", "No fires"),
)
def answer(_: Request, keyword: str, text: str) -> Draft:
    return _keyword(keyword, as_written(text))


@block(
    "lookup",
    "Answer a keyword with a sensor's reading",
    {"sensor": WHICH, "keyword": _WORD},
    ("When a guest texts depth, reply with the river level", "river", "depth"),
    ("let anyone ask for the silo reading with the keyword GRAIN", "silo", "GRAIN"),
    ("answer heat with the current oven temperature", "oven", "heat"),
)
def lookup(request: Request, sensor: str, keyword: str) -> Draft:
    reading = _Reading(request, sensor)
    return _keyword(keyword, reading.dated, queries=reading.queries(time="time"))


@block(
    "forward",
    "Forward the mail that arrives",
    {"to": WHO, "start": word("its first word")},
    ("Forward every message I get to Jonas", "Jonas", None),
    ("when mail starts with urgent, copy it to Rosa", "Rosa", "urgent"),
    ("relay whatever arrives in my inbox to Wen", "Wen", None),
    optional=["start"],
)
def forward(_: Request, to: str, start: str = "*") -> Draft:
    return _app("forward mail", rules={"message": start, "do": tell(to, "$by: $text")})


@block(
    "chart",
    "Show a sensor's reading and its history",
    {"sensor": WHICH},
    ("Show a chart of the river", "river"),
    ("make me a dashboard card for the silo level", "silo"),
    ("plot the cellar temperature over time", "cellar"),
    ("I want an app with a graph that displays the boiler history", "boiler"),
    ("I would like to see a gauge of the current dam readings and trend", "dam"),
)
def chart(request: Request, sensor: str) -> Draft:
    reading = _Reading(request, sensor)
    history = {"chart": reading.query, "x": "time", "y": "value"}
    if not request.sensors[sensor].is_number:
        history = {"timeline": reading.query, "item": "$value", "time": "time"}
    queries = reading.queries(".history", time="time")
    return _app(f"{sensor} chart", queries=queries, view=[reading.metric, history])


@block(
    "form",
    "Keep records that people type in",
    {"title": text("what it is called"), "fields": text("its fields")},
    ("Create a fuel log with driver, litres and notes", "fuel log", "driver, litres and notes"),
    ("a form for repairs that asks for tool and fault", "repairs", "tool and fault"),
    ("I need an app to record harvests: crop, weight, field", "harvests", "crop, weight, field"),
)
def form(_: Request, title: str, fields: str) -> Draft:
    labels = filter(None, re.split(r"\s*(?:[,;]|\band\b)\s*", fields))
    named = {_name(label, f"field_{n}"): label for n, label in enumerate(labels, 1)}
    kinds = {name: "number" if _COUNTED.search(name) else "text" for name in named}
    columns = {"When": "${ago(at)}"} | {label: f"${name}" for name, label in named.items()}
    return _app(
        title,
        records={"entries": {"fields": kinds}},
        forms={"add": {"adds": "entries"}},
        view={"table": "reverse(entries)", "columns": columns},
    )


@block(
    "button",
    "A button that sends the same words",
    {"to": WHO, "text": text("what to say")},
    ("Make a button to send Ines dinner is ready", "Ines", "dinner is ready"),
    ("when I press a button, tell Ivo that I need a lift", "Ivo", "I need a lift"),
    ("a one-tap 'On my way' message for Bea", "Bea", "On my way"),
)
def button(request: Request, to: str, text: str) -> Draft:
    text = request.quotation or text
    return _app(text[:60], forms={"send": {"label": text, "do": tell(to, as_written(text))}})


_SHARED_WITH = {
    "check-in": "team",
    "checklist": "team",
    "inventory": "team",
    "poll": "group",
    "bulletin-board": "neighbours",
    "roll-call": "team",
    "positions": "team",
    "help-request": "team",
    "ics-213": "net",
}


@block(
    "library",
    "A ready-made app",
    {"team": WHO, "app": one_of("which app of `waypost app list --library`", *_SHARED_WITH)},
    ("A shared list of chores to tick off with Wen", "Wen", "checklist"),
    ("I want to track our supplies", None, "inventory"),
    ("make a survey so that everyone can choose a date", None, "poll"),
    ("an app where hikers say they are OK or become overdue", None, "check-in"),
    ("set up a place for village notices and news", None, "bulletin-board"),
    ("a map of where we all are, for Amir and me", "Amir", "positions"),
    optional=["team"],
)
def library(_: Request, app: str, team: str = ME) -> Bundled:
    return Bundled(app, {} if team == ME else {_SHARED_WITH[app]: team})


NEW_APPS = (
    *(threshold, state, silence, report, repeat, answer, lookup),
    *(forward, chart, form, button, library),
)
