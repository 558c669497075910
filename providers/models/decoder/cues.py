"""What a tool's own words and examples say about a request, before the model is asked."""

import json
import math
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from ...contract.models import Tool
from .examples import texts
from .lessons import NO_TOOL
from .slots import slots
from .words import Word, fold, split, stems

CUE_WEIGHT = 1.3
FADING = 0.75
"""With each word of substance."""
NAME_FADING = 0.25
"""What follows a name is mostly meant for its bearer."""
FUNCTION_WEIGHT = 0.15
"""For a phrase such as "what is", which says little."""
SMOOTHING = 0.03
"""A phrase's rate in the examples is measured against this."""

# In nats, between a request that shares all its words with a tool and one that shares none.
WHOLENESS_WEIGHT = 8.0
LIKENESS_WEIGHT = 14.0
LIKENESS_PAR = 0.35
"""A tool without examples that is less like the request than this is at a disadvantage."""
STRAY_PRICE = 2.0
"""For each word that neither a tool's examples nor its arguments could account for."""
REMARK_PRICE = 8.0
"""For going on about the last of several names, as "… the tank is leaking" does. That is a text."""

_NAME = "<name>"


class Cues:
    """How much likelier each tool's examples make a request's words and pairs of words."""

    def __init__(self, tools: Sequence[Tool]) -> None:
        self._tools = tools
        self._rates = [_rates(tool) for tool in tools]

    def bonuses(self, words: Sequence[Word]) -> list[float]:
        """In nats, for each tool."""
        phrases = _heard(words)
        bonuses = []
        for tool, rates in zip(self._tools, self._rates, strict=True):
            cues = (
                weight * math.log1p(rates[phrase] / SMOOTHING) * self._rarity(phrase)
                for weight, phrase in phrases
                if phrase in rates
            )
            if tool.examples:
                bonuses.append(CUE_WEIGHT * sum(cues) + _wholeness(tool, words))
            else:
                bonuses.append(likeness(tool, words))
        return bonuses

    def _rarity(self, phrase: str) -> float:
        return 1 / math.sqrt(sum(phrase in rates for rates in self._rates))


def _heard(words: Sequence[Word]) -> list[tuple[float, str]]:
    """A word with a capital may be a stranger's name, which only the word before can suggest."""
    phrases = list(_phrases([_NAME if word.names else _term(word) for word in words]))
    known = {phrase for _, phrase in phrases}
    guessed = _phrases([_NAME if word.is_proper else _term(word) for word in words])
    return phrases + [(w, p) for w, p in guessed if p.endswith(f" {_NAME}") and p not in known]


def _rates(tool: Tool) -> dict[str, float]:
    """The share of its examples that ask with each phrase. Its name counts as one more."""
    names = {slot.path[0] for slot in slots(tool) if slot.entity_kind}
    rates = dict.fromkeys(
        map(_singular, re.findall(r"\w+", fold(tool.name))), 1 / (len(tool.examples) + 1)
    )
    for example in tool.examples:
        named = set(texts([value for name, value in example.args.items() if name in names]))
        terms = [
            _term(word) if not word.names else _NAME if word.names[0] in named else ""
            for word in split(example.request, texts(example.args))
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
            weight *= NAME_FADING if term == _NAME else FADING


def _wholeness(tool: Tool, words: Sequence[Word]) -> float:
    """A tool that takes nothing but names has only its own words to account for the request."""
    places = slots(tool)
    if tool is NO_TOOL or not all(slot.entity_kind for slot in places):
        return 0
    told = stems(" ".join([tool.name, tool.description, *(e.request for e in tool.examples)]))
    if places:
        strays = _asked([word for word in words if not word.names]) - told
        return -STRAY_PRICE * len(strays) - REMARK_PRICE * (
            len(places) > 1 and _remarks(tool, words)
        )
    return WHOLENESS_WEIGHT * (_share(_asked(words), told) - 0.5)


def _remarks(tool: Tool, words: Sequence[Word]) -> bool:
    known = (_closing(split(example.request, texts(example.args))) for example in tool.examples)
    return bool(_closing(words).difference(*known))


def _closing(words: Sequence[Word]) -> set[str]:
    """What is said after the last name, bar one word that may belong to it, as "level" does."""
    last = max((index for index, word in enumerate(words) if word.names), default=len(words))
    return _asked(words[last + 2 :])


def likeness(tool: Tool, words: Sequence[Word]) -> float:
    """For a tool with no examples: how far its own words and the request's cover each other."""
    asked, name = _asked(words), stems(tool.name)
    told = name | stems(f"{tool.description} {json.dumps(tool.parameters, ensure_ascii=False)}")
    return LIKENESS_WEIGHT * ((_share(asked, told) + _share(name, asked)) / 2 - LIKENESS_PAR)


def _asked(words: Sequence[Word]) -> set[str]:
    return set().union(*(stems(word.body) for word in words if not word.body[0].isdigit()))


def _share(part: set[str], whole: set[str]) -> float:
    return len(part & whole) / max(1, len(part))
