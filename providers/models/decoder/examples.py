"""What a tool's examples show about the words that do and do not belong in its arguments."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

from ...contract.models import Tool
from . import transcript
from .words import Word, fold, split, stems

MISPLACED_WEIGHT = 1.8
MAX_ODDS = 5
"""Keeps a misplaced word cheaper than one that is left out."""


class Usage:
    def __init__(self, tool: Tool) -> None:
        self._examples = len(tool.examples)
        self._asking: Counter[str] = Counter()
        self._asking_stems: Counter[str] = Counter()
        self._within: dict[str, Counter[str]] = {}
        for example in tool.examples:
            words = split(example.request, texts(example.args))
            asking = [word.body for word in words if not word.names]
            self._asking.update(map(fold, asking))
            self._asking_stems.update(stems(" ".join(asking)))
            for name, value in example.args.items():
                shapes = _shape(" ".join(texts(value))).split()
                counts = self._within.setdefault(name, Counter())
                counts.update([*shapes, *map(" ".join, pairwise(shapes))])
        self._within_any = sum(self._within.values(), Counter())

    def is_filler(self, word: Word) -> bool:
        """Whether it serves to ask for the tool, at least as often as it is in an argument."""
        return self._asking[fold(word.body)] >= max(1, self._within_any[fold(word.body)])

    def keyword(self, words: Sequence[Word]) -> Word | None:
        """The first that most examples ask with, such as "remind". It is in no argument."""
        usual = {stem for stem, count in self._asking_stems.items() if 2 * count > self._examples}
        return next((word for word in words if not word.names and stems(word.body) & usual), None)

    def misplacement(self, argument: str, words: Sequence[Word]) -> float:
        """In nats: how much oftener the examples have these words in the other arguments."""
        return sum(_price(1 / self._odds(argument, word.body)) for word in words)

    def severance(self, argument: str, outside: Word, inside: Word) -> float:
        """In nats, for parting two neighbours that the examples would keep in this argument."""
        if self.is_filler(outside):
            return 0
        pair = " ".join(word.body for word in sorted([outside, inside], key=lambda w: w.start))
        return _price(self._odds(argument, outside.body)) + _price(self._odds(argument, pair))

    def _odds(self, argument: str, phrase: str) -> float:
        own = self._within.get(argument, Counter())[_shape(phrase)]
        return (own + 1) / (self._within_any[_shape(phrase)] - own + 1)


def _price(odds: float) -> float:
    return MISPLACED_WEIGHT * math.log(min(max(odds, 1), MAX_ODDS))


def _shape(phrase: str) -> str:
    return re.sub(r"\d[\d:]*", "0", fold(phrase))


def texts(value: Any) -> Iterator[str]:
    if isinstance(value, Mapping | list | tuple):
        for part in value.values() if isinstance(value, Mapping) else value:
            yield from texts(part)
    else:
        yield transcript.spell(value)
