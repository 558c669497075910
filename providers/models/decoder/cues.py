"""What a tool's own words and examples say about a request, before the model is asked."""

import math
import re
from collections.abc import Sequence

from ...contract.models import Example, Tool
from . import transcript
from .words import Word, fold, split

CUE_WEIGHT = 2.0
_FADING = 0.7
_SMOOTHING = 0.5


def fillers(example: Example) -> set[str]:
    """The words that ask for the tool, as opposed to those in its arguments."""
    values = [transcript.spell(value) for value in example.args.values()]
    return {fold(word.body) for word in split(example.request, values) if not word.names}


def misplaced(tool: Tool, argument: str) -> set[str]:
    """The words that the examples have in the tool's other arguments, and never in this one."""
    own: set[str] = set()
    others: set[str] = set()
    for example in tool.examples:
        for name, value in example.args.items():
            words = split(transcript.spell(value))
            (own if name == argument else others).update(fold(word.body) for word in words)
    return others - own


def cue_bonuses(tools: Sequence[Tool], words: Sequence[Word]) -> list[float]:
    """In nats for each tool, from the request's word that best sets it apart from the others.

    People say first what they want done, so a later word counts for less.
    """
    opening = [fold(word.body) for word in words]
    heard = [[_vocabulary(example.request) for example in tool.examples] for tool in tools]
    bonuses = []
    for index, tool in enumerate(tools):
        own = [*map(fillers, tool.examples), _vocabulary(tool.name)]
        others = [text for other, texts in enumerate(heard) if other != index for text in texts]
        cues = [
            math.log(_count(word, own) / _count(word, others)) * _FADING**place
            for place, word in enumerate(opening)
        ]
        bonuses.append(CUE_WEIGHT * max([0, *cues]))
    return bonuses


def _vocabulary(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", fold(text)))


def _count(word: str, texts: Sequence[set[str]]) -> float:
    return _SMOOTHING + sum(word in text for text in texts)
