"""What was asked for, on which node, and how its times and texts are read."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ...providers.contract.errors import Failure, Refusal
from ..app import from_data
from ..language.syntax import Literal
from ..language.values import Kind, read_duration, read_time_of_day
from ..manifest.model import Manifest
from ..wording import Fault, fold

ME = "me"
"""The owner, who is told by notification."""

Data = dict[str, Any]

_QUOTED = re.compile(r"""(?<!\w)(?:"(.+?)"|\u201c(.+?)\u201d|['\u2018](.+?)['\u2019])(?!\w)""")
_FOR_ME = re.compile(r"(?i)\b(?:give|make|build|create|write|get|help|for|lets?) me\b")
_I_WANT = re.compile(r"(?i)\bI(?: want| need| would like|.d like) to (?:know|hear|be)\b")
_ERRAND = re.compile(r"(?i)\b(?:tell|remind|ask)\b.* to \w+ (?:the|my|our|on|up|off)\b")
_REPEATED = re.compile(r"(?i)\b(?:(?:every|each) (?!time|change)|(?:dai|hour|night|week)ly\b)")
_UNIT = r"(?:week|day|hour|hr|minute|min)s?"
_SPAN = re.compile(rf"(?:\d+(?:\.\d+)? ?(?:{_UNIT}|[dhm])\b ?)+")
_CLOCK = re.compile(
    r"\b(?:\d\d?(?:[:.]\d\d)? ?[ap]\.?m\b|\d\d?[:.]\d\d\b|(?<=at )\d{1,4}\b|\d\d?(?= o.?clock))"
)
_CALENDAR = re.compile(r"\b((mon|tues|wednes|thurs|fri|satur|sun|week)day|weekend|month|year)")
_SAME = {
    r"\bhalf(?: an)?[ -]hour(?:ly)?\b": "30 minutes",
    r"\b(?:hourly|(?:an|every|each|the) hour)\b": "1 hour",
    r"\b(?:weekly|(?:a|every|each) week)\b": "1 week",
    r"\b(?:every|each|a) minute\b": "1 minute",
    r"\bfor (?:a|a whole|a full) day\b": "1 day",
    r"\b(?:noon|midday)\b": "12:00",
    r"\bmidnight\b": "00:00",
    r"(?<=\d) and (?=\d+ min)|(?<=hour) and (?=\d)|(?<=hours) and (?=\d)": " ",
}


class Sensor(NamedTuple):
    key: str
    unit: str
    is_number: bool


@dataclass(frozen=True, slots=True)
class Request:
    text: str
    sensors: Mapping[str, Sensor]
    """By the name that the model may choose."""
    contacts: Sequence[str]

    @property
    def named(self) -> list[str]:
        """The contacts that it names."""
        return _spelt_in(self.text, self.contacts)

    @property
    def named_sensors(self) -> list[str]:
        """The sensors that it names, except within words that are to be sent."""
        is_errand = self.is_repeated and re.search(_ERRAND, self.text)
        if is_errand or re.search(r"(?i)\b(button|it (should )?say)\b", self.text):
            return []
        return _spelt_in(_QUOTED.sub("", self.text), self.sensors)

    @property
    def people(self) -> list[str]:
        """Whom the model may choose.

        The decoder doubts a recipient if another is named, so "make me a button for Tom" has no me.
        """
        text = _FOR_ME.sub("", self.text) if self.named else self.text
        return self.named + _spelt_in(text, [ME])

    @property
    def is_for_owner(self) -> bool:
        return not self.named and bool(_I_WANT.search(self.text))

    @property
    def is_repeated(self) -> bool:
        return bool(_REPEATED.search(_QUOTED.sub("", self.text)))

    @property
    def quotation(self) -> str | None:
        found = _QUOTED.search(self.text)
        return found and next(filter(None, found.groups()))

    def besides(self, *parts: str | None) -> str:
        """Without these parts, in lower case and with its numbers in digits."""
        from text_to_num import alpha2digit  # type: ignore[import-untyped]

        text = self.text.lower()
        for part in filter(None, parts):
            text = text.replace(part.lower(), " ", 1)
        text = alpha2digit(" ".join(text.split()), "en", 0)
        for words, same in _SAME.items():
            text = re.sub(words, same, text)
        return text


@dataclass(frozen=True, slots=True)
class Draft:
    data: Data
    """A manifest's, not yet checked."""
    inputs: dict[str, str] = field(default_factory=dict)

    @property
    def manifest(self) -> Manifest:
        return from_data(self.data).manifest


def _spelt_in(text: str, names: Iterable[str]) -> list[str]:
    text = fold(text.replace("_", " "))
    spellings = {name: re.escape(fold(name.replace("_", " "))) for name in names}
    return [name for name in spellings if re.search(rf"(?<!\w){spellings[name]}(?!\w)", text)]


def question(wanted: str) -> Refusal:
    return Refusal(Failure.AMBIGUITY, f"Please ask again, and say {wanted}.")


def as_written(text: str) -> str:
    """A template in which nothing is filled in."""
    return text.replace("$", "$$")


def tell(to: str, template: str) -> Data:
    if to == ME:
        return {"run": "notify", "with": {"text": template}}
    return {"run": "message.send", "with": {"to": as_written(to), "text": template}}


def span_in(words: str) -> str | None:
    found = _SPAN.search(words)
    return found and str(Literal(read_duration(found[0]), Kind.DURATION))


def schedule_in(words: str) -> Data:
    """A rule's trigger. What the language cannot say is asked about, and never rounded off."""
    span, times = span_in(words), _CLOCK.findall(_SPAN.sub("", words))
    if _CALENDAR.search(words) or len(times) > 1 or (times and span not in (None, "1d")):
        raise question("one time of day, or one interval; an app knows no calendar")
    if times:
        return {"daily": _time_of_day(times[0], words)}
    if span is None:
        raise question("when, such as 'every day at 07:30' or 'every 2 hours'")
    return {"every": span}


def _time_of_day(typed: str, words: str) -> str:
    try:
        minutes = read_time_of_day(f"{typed}:00" if len(typed) < 3 else typed) // 60
    except Fault:
        raise question("the time as 07:30 or 7:30 pm") from None
    is_open = "m" not in typed and 60 <= minutes < 720 and typed[0] != "0"
    if is_open and re.search("afternoon|evening|night", words):
        minutes += 720
    elif is_open and len(typed) < 3 and "morning" not in words:
        raise question(f"{typed} am or {typed} pm")
    return f"{minutes // 60:02}:{minutes % 60:02}"


def numbers_in(words: str) -> list[float]:
    return [float(number) for number in re.findall(r"\d+(?:\.\d+)?", words)]


def limit_in(words: str, chosen: float) -> str:
    """As an expression. The decoder may have read 8% as 0.08, which no sensor means."""
    if re.search(r"\d,\d", words):
        raise question("the number with no comma in it, as 1200 or 1.2")
    numbers = numbers_in(words)
    if abs(chosen) not in numbers and round(abs(chosen) * 100, 6) in numbers:
        chosen = round(chosen * 100, 6)
    return "-" * (chosen < 0) + str(Literal(float(abs(chosen)), Kind.NUMBER))
