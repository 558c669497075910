"""What a tool's own words and examples say about a request, before the model is asked."""

import json
import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

from ...contract.models import Example, Tool
from . import transcript
from .slots import slots
from .words import Word, fold, split, stems

CUE_WEIGHT = 1.7
FADING = 0.75
"""With each word of substance."""
FUNCTION_WEIGHT = 0.15
"""For a phrase such as "what is", which says little."""
SMOOTHING = 0.03
MISPLACED_WEIGHT = 1.5
MAX_ODDS = 5
LIKENESS_WEIGHT = 14.0
LIKENESS_PAR = 0.35
"""A tool without examples that is less like the request than this is at a disadvantage."""

_NAME = "<name>"


def fillers(example: Example) -> set[str]:
    """The words that ask for the tool, as opposed to those in its arguments."""
    words = split(example.request, _texts(example.args))
    return {fold(word.body) for word in words if not word.names}


def misplacement(tool: Tool, argument: str, words: Sequence[Word]) -> float:
    """In nats: how much oftener the examples have these words in the tool's other arguments."""
    own: Counter[str] = Counter()
    others: Counter[str] = Counter()
    for example in tool.examples:
        for name, value in example.args.items():
            shapes = _shape(" ".join(_texts(value))).split()
            (own if name == argument else others).update(shapes)
    odds = ((others[shape] + 1) / (own[shape] + 1) for shape in (_shape(w.body) for w in words))
    return MISPLACED_WEIGHT * sum(math.log(min(max(each, 1), MAX_ODDS)) for each in odds)


def _shape(word: str) -> str:
    return re.sub(r"\d+", "0", fold(word))


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, Mapping | list | tuple):
        for part in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(part)
    else:
        yield transcript.spell(value)


class Cues:
    """How much likelier each tool's examples make a request's words and pairs of words."""

    def __init__(self, tools: Sequence[Tool]) -> None:
        self._tools = tools
        self._rates = [_rates(tool) for tool in tools]

    def bonuses(self, words: Sequence[Word]) -> list[float]:
        """In nats, for each tool."""
        phrases = list(_phrases([_NAME if word.names else _term(word) for word in words]))
        # A word with a capital may be a stranger's name, which only the word before can suggest.
        guessed = [_NAME if word.is_proper else _term(word) for word in words]
        known = {phrase for _, phrase in phrases}
        phrases += [
            p for p in _phrases(guessed) if p[1].endswith(f" {_NAME}") and p[1] not in known
        ]
        bonuses = []
        for tool, rates in zip(self._tools, self._rates, strict=True):
            cues = (
                weight * math.log1p(rates[phrase] / SMOOTHING) * self._rarity(phrase)
                for weight, phrase in phrases
                if phrase in rates
            )
            bonuses.append(CUE_WEIGHT * sum(cues) if tool.examples else _likeness(tool, words))
        return bonuses

    def _rarity(self, phrase: str) -> float:
        return 1 / math.sqrt(sum(phrase in rates for rates in self._rates))


def _rates(tool: Tool) -> dict[str, float]:
    """The share of its examples that ask with each phrase. Its name counts as one more."""
    names = {slot.path[0] for slot in slots(tool) if slot.entity_kind}
    rates = dict.fromkeys(
        map(_singular, re.findall(r"\w+", fold(tool.name))), 1 / (len(tool.examples) + 1)
    )
    for example in tool.examples:
        named = set(_texts([value for name, value in example.args.items() if name in names]))
        terms = [
            _term(word) if not word.names else _NAME if word.names[0] in named else ""
            for word in split(example.request, _texts(example.args))
        ]
        for phrase in {phrase for _, phrase in _phrases(terms)}:
            rates[phrase] = rates.get(phrase, 0) + 1 / (len(tool.examples) + 1)
    return rates


def _term(word: Word) -> str:
    return _singular(fold(word.body))


def _singular(term: str) -> str:
    return term.removesuffix("s") if len(term) > 3 else term


def _phrases(terms: Sequence[str]) -> Iterator[tuple[float, str]]:
    """Each word and pair, weighted. People say first what they want done, so the weight fades."""
    weight = 1.0
    for before, term in pairwise(["", *terms]):
        for phrase in [term], [before, term]:
            if all(phrase):
                yield weight * (1 if any(map(stems, phrase)) else FUNCTION_WEIGHT), " ".join(phrase)
        if stems(term):
            weight *= FADING


def _likeness(tool: Tool, words: Sequence[Word]) -> float:
    """For a tool with no examples: how far its own words and the request's cover each other."""
    asked = set().union(*(stems(word.body) for word in words if not word.body[0].isdigit()))
    name = stems(tool.name)
    told = name | stems(f"{tool.description} {json.dumps(tool.parameters)}")
    share = (len(asked & told) / max(1, len(asked)) + len(asked & name) / max(1, len(name))) / 2
    return LIKENESS_WEIGHT * (share - LIKENESS_PAR)
