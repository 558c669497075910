"""What a tool's examples show about the words that do and do not belong in its arguments."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ...contract.models import Example, Tool
from . import transcript
from .words import Word, fold, split

MISPLACED_WEIGHT = 1.8
MAX_ODDS = 5
"""Keeps a misplaced word cheaper than one that is left out."""


def fillers(example: Example) -> set[str]:
    """The words that ask for the tool, as opposed to those in its arguments."""
    words = split(example.request, texts(example.args))
    return {fold(word.body) for word in words if not word.names}


def misplacement(tool: Tool, argument: str, words: Sequence[Word]) -> float:
    """In nats: how much oftener the examples have these words in the tool's other arguments."""
    own: Counter[str] = Counter()
    others: Counter[str] = Counter()
    for example in tool.examples:
        for name, value in example.args.items():
            shapes = _shape(" ".join(texts(value))).split()
            (own if name == argument else others).update(shapes)
    odds = ((others[shape] + 1) / (own[shape] + 1) for shape in (_shape(w.body) for w in words))
    return MISPLACED_WEIGHT * sum(math.log(min(max(each, 1), MAX_ODDS)) for each in odds)


def _shape(word: str) -> str:
    return re.sub(r"\d+", "0", fold(word))


def texts(value: Any) -> Iterator[str]:
    if isinstance(value, Mapping | list | tuple):
        for part in value.values() if isinstance(value, Mapping) else value:
            yield from texts(part)
    else:
        yield transcript.spell(value)
