"""Spans of time, as people type and read them."""

import re

from ....providers.contract.errors import Refusal

_UNITS_S = {"week": 604800, "day": 86400, "hour": 3600, "minute": 60, "second": 1}
_ABBREVIATIONS = {"hr": "hour", "wk": "week", "": "second"}
_PART = r"(\d+(?:\.\d+)?)\s*([a-z]*)[\s,]*"


def parse_duration(text: str) -> float:
    """Seconds in `90`, `30m`, `1h30m` or `2 days`."""
    total_s, rest = 0.0, text.strip().lower()
    while part := re.match(_PART, rest):
        word = part[2] if part[2] in ("s", "ms") else part[2].removesuffix("s")
        unit = next((u for u in _UNITS_S if u.startswith(_ABBREVIATIONS.get(word, word))), None)
        if unit is None or (not word and total_s):
            break
        total_s, rest = total_s + float(part[1]) * _UNITS_S[unit], rest[part.end() :]
    if rest or not total_s:
        raise Refusal("invalid_duration", f"{text!r} is no span of time; try 90s, 30m, 24h or 7d")
    return total_s


def format_duration(seconds: float) -> str:
    """Rounded to what a person cares about: `40 s`, `12 min`, `5 h`, `3 days`."""
    for unit_s, unit in ((86400, "days"), (3600, "h"), (60, "min")):
        if seconds >= 2 * unit_s:
            return f"{seconds / unit_s:.0f} {unit}"
    return f"{max(0.0, seconds):.0f} s"
