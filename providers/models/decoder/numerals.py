"""The numbers that a request states, in digits or in English words."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

from text_to_num import alpha2digit  # type: ignore[import-untyped]

from .words import mask

MAX_WORDS = 10

_DIGITS = r"(?:\d{1,3}(?:,\d{3}){1,5}(?!\d)|\d{1,18})(?:\.\d{1,18})?|\.\d{1,18}"
_NUMERAL = re.compile(rf"(?<![\d.])({_DIGITS})(?:(?:e| ?[x×*] ?10\^)([-+]?\d{{1,2}}))?(?!\d)")
_MINUS = re.compile(r"(?:(?<![\w)])[-−][$€£]?|\b(?:minus|negative) )$", re.IGNORECASE)
_SCALE = re.compile(r" ?%|(?i: per ?cent| thousand| million| billion)\b|[kKMB]\b")
_POWERS = {"%": -2, "p": -2, "k": 3, "t": 3, "m": 6, "b": 9}
_SPELT = re.compile(r"(\d+(?:\.\d+)?)(?:st|nd|rd|th)?")


@dataclass(frozen=True, slots=True)
class Numeral:
    value: int | float
    mask: int
    in_digits: bool


def numerals(request: str) -> list[Numeral]:
    """A scale gives two readings, since only the tool knows if it wants 8% as 8 or as 0.08."""
    found = []
    for start, end, number in [*_in_digits(request), *_in_words(request)]:
        if _MINUS.search(request[max(0, start - 10) : start]):
            number = -number
        readings = [number]
        if scale := _SCALE.match(request, end):
            readings.append(number.scaleb(_POWERS[scale[0].strip()[0].lower()]))
        found += [
            Numeral(_plain(reading), mask(start, end), not request[start].isalpha())
            for reading in readings
        ]
    return sorted(found, key=lambda numeral: numeral.mask)


def _in_digits(request: str) -> Iterator[tuple[int, int, Decimal]]:
    for match in _NUMERAL.finditer(request):
        yield *match.span(), Decimal(match[1].replace(",", "")).scaleb(int(match[2] or 0))


def _in_words(request: str) -> Iterator[tuple[int, int, Decimal]]:
    """From left to right, the longest phrase that is one number."""
    words = list(re.finditer(r"[A-Za-z]+", request))
    position = 0
    for index, first in enumerate(words):
        if first.start() < position or not _SPELT.fullmatch(alpha2digit(first[0], "en", 0)):
            continue
        if _SCALE.match(request, first.start() - 1) and request[: first.start() - 1][-1:].isdigit():
            continue
        for last in reversed(words[index : index + MAX_WORDS]):
            phrase = request[first.start() : last.end()]
            if phrase.isascii() and (match := _SPELT.fullmatch(alpha2digit(phrase, "en", 0))):
                yield first.start(), last.end(), Decimal(match[1])
                position = last.end()
                break


def _plain(number: Decimal) -> int | float:
    is_whole = number == number.to_integral_value() and abs(number) < 2**63
    return int(number) if is_whole else float(number)
