"""The five kinds of value, as people type and read them. `None` is a value that is unknown.

A time is seconds since 1970 in UTC, and a duration is seconds.
"""

import math
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from enum import StrEnum
from typing import Any

from ..wording import Fault, fold, quoted

MAX_TEXT_CHARS = 2000
DAY_S = 86400
UNITS_S = {"w": 7 * DAY_S, "d": DAY_S, "h": 3600, "m": 60, "s": 1}
_LAST_TIME = 32e9  # Near the year 3000, and well inside what `datetime` can show.

Value = str | float | bool | None
Row = Mapping[str, Any]


class Kind(StrEnum):
    TEXT = "text"
    NUMBER = "number"
    YESNO = "yesno"
    TIME = "time"
    DURATION = "duration"


@dataclass(frozen=True, slots=True)
class Clock:
    now: float = 0.0
    utc_offset_s: int = 0

    def local(self, time: float) -> datetime:
        zone = timezone(timedelta(seconds=self.utc_offset_s))
        return datetime.fromtimestamp(min(max(time, 0), _LAST_TIME), zone)


def show(value: Value, kind: Kind, clock: Clock) -> str:
    """Text that `read` turns back into the value, times to the minute."""
    if value is None or isinstance(value, str):
        return value or ""
    if kind is Kind.TIME:
        return f"{clock.local(value):%Y-%m-%d %H:%M}"
    if kind is Kind.DURATION:
        return show_duration(value)
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{round(value, 7) + 0.0:.15g}"


def show_duration(seconds: float) -> str:
    parts, left = [], round(abs(seconds))
    for unit in "dhms":
        count, left = divmod(left, UNITS_S[unit])
        parts += [f"{count}{unit}"] if count else []
    return ("-" if seconds <= -1 else "") + (" ".join(parts) or "0s")


def ago(seconds: float) -> str:
    """To the nearest unit, or three hours ahead would be "in 2 h" a second later."""
    if abs(seconds) < 60:
        return "just now"
    minutes, hours, days = (int(abs(seconds) / unit + 0.5) for unit in (60, 3600, 86_400))
    span = f"{hours} h" if hours < 48 else f"{days} days"
    span = f"{minutes} min" if minutes < 120 else span
    return f"{span} ago" if seconds > 0 else f"in {span}"


def check_length(text: str) -> None:
    if len(text) > MAX_TEXT_CHARS:
        raise Fault(f"is over {MAX_TEXT_CHARS} characters; shorten it")


def read(text: str, kind: Kind, clock: Clock) -> Value:
    """What a person typed. Raises `Fault`."""
    check_length(text)
    if kind is Kind.TEXT:
        return text.replace("\r\n", "\n").encode(errors="replace").decode().strip()
    if not (typed := fold(text)):
        return None
    typed = typed.rstrip(".!。 ") or typed  # A phone puts a full stop in for two spaces.
    match kind:
        case Kind.NUMBER:
            return read_number(typed)
        case Kind.YESNO:
            return _read_yesno(typed)
        case Kind.DURATION:
            return read_duration(typed)
    return _read_time(typed, clock)


def read_number(text: str) -> float:
    typed = text.replace("−", "-").removesuffix("%").strip()
    if re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", typed):
        whole, part = typed.replace(",", ""), typed.replace(",", ".")
        raise Fault(f"{quoted(text)} can be read two ways; write {whole} or {part}")
    if re.fullmatch(r"[+-]?\d{1,3}([, ']\d{3})+(\.\d+)?", typed) and typed.lstrip("+-")[0] != "0":
        typed = re.sub("[, ']", "", typed)
    elif re.fullmatch(r"[+-]?\d{1,3}(([. ]\d{3})+,\d+|(\.\d{3}){2,})", typed):
        typed = re.sub("[. ]", "", typed)
    try:
        if math.isfinite(number := float(typed.replace(",", "."))):
            return number
    except ValueError:
        pass
    raise Fault(f"{quoted(text)} is not a number; write one such as 20 or 3.5")


def _read_yesno(typed: str) -> bool:
    if typed in ("yes", "y", "true", "on", "1", "x"):
        return True
    if typed in ("no", "n", "false", "off", "0"):
        return False
    raise Fault(f"{quoted(typed)} should be yes or no")


_SPAN = re.compile(
    r"(\d{1,9}(?:\.\d+)?) ?(w(?:eeks?|ks?)?|d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?"
    r"|s(?:ec(?:ond)?s?)?)(?![a-z])[ ,]*"
)


def read_duration(text: str) -> float:
    typed = fold(text)
    if not typed or _SPAN.sub("", typed):
        raise Fault(f"{quoted(text)} is no span of time; write 30m, 2h, 1h 30m or 7d")
    return sum(float(count) * UNITS_S[unit[0]] for count, unit in _SPAN.findall(typed))


def read_time_of_day(text: str) -> int:
    """Seconds after midnight."""
    if parts := re.fullmatch(r"(\d\d?)(?:[:.h]?(\d\d))? ?(?:([ap])\.?m\.?)?", fold(text)):
        hour, minute, half = int(parts[1]), int(parts[2] or 0), parts[3]
        if minute < 60 and (1 <= hour <= 12 if half else hour < 24 and parts[2]):
            return (hour % 12 + 12 * (half == "p") if half else hour) * 3600 + minute * 60
    raise Fault(f"{quoted(text)} is no time of day; write 07:30, 0730 or 7:30 pm")


SLASHED_DATE = re.compile(r"\b(\d\d?)[-/](\d\d?)[-/](\d{4})\b")
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905


def _year_first(typed: str) -> str:
    """Any date that can be read only one way. With dots, the day is first the world over."""
    if found := re.match(r"(\d\d?)\.(\d\d?)\.(\d{4}),?", typed):
        day, month, year = found.groups()
    elif found := SLASHED_DATE.match(typed):
        (month, day), year = sorted(found.groups()[:2], key=int), found[3]
        if int(month) < int(day) <= len(_MONTHS):
            return typed
    elif found := re.match(r"(\d\d?)?[- ]?([a-z]{3})[a-z]*\.? ?(\d\d?)?,?[- ](\d{4}),?", typed):
        day, month, year = found[1] or found[3], str(_MONTHS.index(found[2]) + 1), found[4]
    else:
        return typed
    return f"{year}-{month}-{day}{typed[found.end() :]}"


def _in_24_hours(time: re.Match[str]) -> str:
    return f"{int(time[1]) % 12 + 12 * (time[3] == 'P')}{time[2] or ':00'}"


def _read_time(typed: str, clock: Clock) -> float:
    """A bare time of day is the nearest one, whether past or to come."""
    if typed == "now":
        return clock.now
    if typed.endswith(" ago"):
        return clock.now - read_duration(typed.removesuffix(" ago"))
    if typed.startswith("in "):
        return clock.now + read_duration(typed.removeprefix("in "))
    try:
        if not re.match(r"\d{4}[-/.]\d", dated := _year_first(typed)):
            ahead = read_time_of_day(typed) - (clock.now + clock.utc_offset_s)
            return clock.now + (ahead + DAY_S / 2) % DAY_S - DAY_S / 2
        iso = re.sub(r"[-/.](\d\d?)[-/.](\d\d?)", r"-\1-\2", dated.upper(), count=1)
        iso = re.sub(r"(\d\d?)(:\d\d(?::\d\d)?)? ?([AP])M$", _in_24_hours, iso)
        time = datetime.fromisoformat(re.sub(r"(?<=[- ])(\d)\b", r"0\1", iso))
        return time.replace(tzinfo=time.tzinfo or clock.local(0).tzinfo).timestamp()
    except ValueError:
        mend = "write 14:30, 2026-07-16 14:30 (the year first), 'in 2h' or '10m ago'"
        raise Fault(f"{quoted(typed)} is no clear time; {mend}") from None


def is_number(found: object) -> bool:
    """JSON can also bring NaN, and whole numbers that no float holds."""
    return isinstance(found, int | float) and abs(found) <= sys.float_info.max


def conform(found: Any, kind: Kind, clock: Clock) -> Value:
    """What a provider gave, as `kind`; unknown if it is not one."""
    if isinstance(found, str):
        try:
            return read(found[:MAX_TEXT_CHARS], kind, clock)
        except Fault:
            return None
    if not is_number(found):
        return None
    if kind is Kind.TEXT:
        return show(found, Kind.NUMBER, clock)
    return bool(found) if kind is Kind.YESNO else float(found)
