"""Moments as people say them, such as `tomorrow at 4 pm`, in the host's time zone."""

import re
from datetime import datetime, timedelta

from ....providers.contract.errors import Refusal

_MAX_CHARS = 100
_PARTS_OF_DAY = {"morning": "8 am", "afternoon": "3 pm", "evening": "6 pm", "night": "8 pm"}
_PART = "|".join(_PARTS_OF_DAY)
_WEEKDAY = "(?:mon|tues|wednes|thurs|fri|satur|sun)day"
_HOUR = r"\d{1,2}(?::\d\d)?"
_HOUR_WORDS = "one two three four five six seven eight nine ten eleven twelve"
_DAY = r"\d\d?(?:st|nd|rd|th)"
_DAY_ALONE = re.compile(rf"(^|\b(?:on|by|for) |day )the ({_DAY})(?=$| at )")
_NUMERIC_DATE = re.compile(r"(?<![\d./-])(\d\d?)(?:/|[.-](?=\d\d?[.-]\d))(\d\d?)\b")

# Spoken forms that dateparser misses or misreads, in words that it knows.
# It takes a number that stands alone for a month.
_REWORDINGS = [
    *(
        (rf"(?<![\w-]){word}(?![\w-])", str(hour))
        for hour, word in enumerate(_HOUR_WORDS.split(), 1)
    ),
    (r"\s*:\s*", ":"),
    (r"\b([ap])\. ?m\b\.?", r"\1m"),
    (r"\s*o'? ?clock", ""),
    (r"\b(at \d\d?)\.(\d\d)\b(?!\.)", r"\1:\2"),
    (r"\b(?:half an|a half) hour", "30 minutes"),
    (r"\bat (1[3-9]|2[0-3])(?=$| )", r"at \1:00"),
    (r"^(?:for|by|around|about) ", ""),
    (rf"\b(today|tomorrow|{_WEEKDAY}) ({_HOUR})$", r"\1 at \2"),
    (r"^(.*) from now$", r"in \1"),
    (r"\btonight\b", "today night"),
    (rf"\bthis ({_PART})", r"today \1"),
    (rf"\b(?:this|next|coming) (?={_WEEKDAY})", ""),
    (rf"\b(?:in the|at) (?={_PART})", ""),
]


def parse_moment(text: str, now: float) -> datetime:
    """Raises `Refusal` unless the text names one moment after `now`, which is Unix time."""
    here = datetime.fromtimestamp(now).replace(microsecond=0)
    try:
        moment = datetime.fromisoformat(text.strip())
    except ValueError:
        moment = _earliest_reading(text, here)
    moment = moment.astimezone()
    if moment < here.astimezone():
        raise Refusal("unclear_time", f"{format_moment(moment)} has passed; say a later time")
    return moment


def format_moment(moment: datetime) -> str:
    return f"{moment.astimezone():%a %d %b %Y, %H:%M %Z}"


def _earliest_reading(text: str, here: datetime) -> datetime:
    import dateparser  # 10 MiB, which a node that sets no reminder need not pay.

    if (date := _NUMERIC_DATE.search(text)) and _could_swap(int(date[1]), int(date[2])):
        raise Refusal("unclear_time", f"in {text!r} day and month could swap; name the month")
    settings = {"RELATIVE_BASE": here, "PREFER_DATES_FROM": "future"}
    readings = [
        moment.astimezone()
        for dated in (_in_coming_months(text, here) if len(text) <= _MAX_CHARS else [])
        for wording in _wordings(dated)
        if (moment := dateparser.parse(wording, languages=["en"], settings=settings))
    ]
    if readings == [here.astimezone()] and "today" in text.lower():
        raise Refusal("unclear_time", "at what time today? Try `today at 5 pm`")
    if not readings:
        raise Refusal(
            "unclear_time",
            f"{text[:_MAX_CHARS]!r} is no time that I know; try `in 20 min` or `Friday 9 am`",
        )
    return min((each for each in readings if each >= here.astimezone()), default=readings[-1])


def _could_swap(first: int, second: int) -> bool:
    return first != second and max(first, second) <= 12


def _in_coming_months(text: str, here: datetime) -> set[str]:
    """Several if a day has no month, as in `on the 14th`."""
    words = " ".join(text.lower().split()).strip(".,!?")
    months = (f"{here + timedelta(weeks=4 * n):%B}".lower() for n in range(3))
    return {_DAY_ALONE.sub(rf"\1{month} \2", words) for month in months}


def _wordings(words: str) -> list[str]:
    """Two if an hour could be morning or evening, as in `at 7`."""
    for pattern, replacement in _REWORDINGS:
        words = re.sub(pattern, replacement, words)
    if re.fullmatch(
        rf"(?:on )?(?:{_WEEKDAY}|[a-z ]+ {_DAY}(?: of [a-z]+)?|(?!at )[a-z]+ \d\d?)", words
    ):
        words += " at 9 am"  # A day with no hour would otherwise mean its midnight.
    halves = ["am", "pm"]
    if re.search(r"\bat [1-5]\b", words) and not re.fullmatch(rf"at {_HOUR}", words):
        halves = ["pm"]  # `Friday at 3` means the afternoon.
    if part := re.search(rf"\b({_PART})\b", words):
        halves = [_PARTS_OF_DAY[part[1]][-2:]]
        has_hour = re.search(rf"\bat {_HOUR}|^{_HOUR}|{_HOUR} ?[ap]m", words)
        words = words.replace(part[1], "" if has_hour else _PARTS_OF_DAY[part[1]]).strip()
    bare_hour = r"(?:\bat |^)((?:1[0-2]|[1-9])(?::\d\d)?)(?=$| (?:on|today|tomorrow|\w+day))"
    return list(dict.fromkeys(re.sub(bare_hour, rf"at \1 {half}", words) for half in halves))
