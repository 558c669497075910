"""Text arguments: stretches of the request, chosen together so that they account for all of it.

A reading costs the model's surprise at it, plus a price for each word that it leaves out. That
price undoes the model's habit of cutting spans short. It is low for the words that the tool's own
examples leave out, such as "please" and "remind".
"""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from ...contract.models import Tool
from . import transcript
from .cues import fillers, misplaced
from .llama import Llama
from .transcript import Schema
from .words import Word, fold, quote

# In nats, like the model's surprise.
CONTENT_PRICE = 3.0
FILLER_PRICE = 0.5
MISPLACED_PRICE = 1.0
"""For a word that the examples have only in another argument."""

WIDTH = 3
"""Starts tried for an argument, and ends for a start."""
SPARE_PASSES = 20
"""Spent on looking for a better reading once there is one."""


@dataclass(frozen=True, slots=True)
class Reading:
    """A call written as far as some argument."""

    tokens: Sequence[int]
    unused: frozenset[Word]
    texts: Mapping[str, str] = field(default_factory=dict)
    surprise: float = 0
    """With the prices that are already certain."""


class SpanSearch:
    """Depth first, so that the model's cache is mostly kept, dropping what cannot win."""

    def __init__(self, llama: Llama, tool: Tool, request: str, words: Sequence[Word]) -> None:
        self._llama = llama
        self._tool = tool
        self._request = request
        self._words = words
        self._spans = [a for a in transcript.arguments(tool).items() if transcript.is_span(a[1])]
        cheap = set().union(*map(fillers, tool.examples))
        self._prices = {w: FILLER_PRICE if fold(w.body) in cheap else CONTENT_PRICE for w in words}
        self._end = llama.tokens(transcript.END)[0]
        self._unsaid = llama.tokens(transcript.value(transcript.UNSAID))
        self._best: Reading | None = None
        self._best_cost = math.inf
        self._spare = SPARE_PASSES

    def complete(self, reading: Reading) -> Reading:
        self._explore(reading, 0)
        assert self._best, "leaving every argument unsaid is always a reading"
        return self._best

    def _explore(self, reading: Reading, depth: int) -> None:
        if depth == len(self._spans):
            if (cost := self._cost(reading)) < self._best_cost:
                self._best, self._best_cost = reading, cost
            return
        if not self._worth_a_pass(reading.surprise):
            return
        name, schema = self._spans[depth]
        last = depth + 1 == len(self._spans)
        context = [*reading.tokens, *self._llama.tokens(transcript.label(name))]
        likely = self._llama.after(context)
        starts = []
        for run in self._runs(reading):
            surprise = reading.surprise - float(likely[self._tokens(run[0])[0]])
            start = Reading(context, reading.unused - set(run), reading.texts, surprise)
            starts.append((self._cost(start), surprise, run))
        for cost, surprise, run in sorted(starts, key=lambda start: start[0])[:WIDTH]:
            if self._worth_a_pass(cost if last else surprise):
                start = Reading(context, reading.unused, reading.texts, surprise)
                ends = self._ends(start, run, name, schema)
                for end in sorted(ends, key=self._cost if last else _surprise)[:WIDTH]:
                    self._explore(end, depth + 1)
        surprise = reading.surprise - float(likely[self._unsaid[0]])
        unsaid = Reading([*context, *self._unsaid], reading.unused, reading.texts, surprise)
        self._explore(unsaid, depth + 1)

    def _worth_a_pass(self, least_cost: float) -> bool:
        if self._best is None:
            return True
        if least_cost >= self._best_cost:
            return False
        self._spare -= 1
        return self._spare >= 0

    def _cost(self, reading: Reading) -> float:
        return reading.surprise + sum(self._prices[word] for word in reading.unused)

    def _runs(self, reading: Reading) -> Iterator[list[Word]]:
        """The longest span from each word that could start one."""
        for index, word in enumerate(self._words):
            if word in reading.unused and not word.is_punctuation:
                yield list(takewhile(reading.unused.__contains__, self._words[index:]))

    def _tokens(self, word: Word) -> list[int]:
        return self._llama.tokens(transcript.value(word.body))

    def _ends(self, start: Reading, run: list[Word], name: str, schema: Schema) -> list[Reading]:
        """Every span that begins the run, from a single pass over it."""
        tokens: list[int] = []
        stops = {}
        foreign = misplaced(self._tool, name)
        for count, word in enumerate(run, 1):
            tokens += self._tokens(word)
            stops[len(tokens)] = (count, False)
            if word.tail:
                tokens += self._llama.tokens(word.tail)
                stops[len(tokens)] = (count, True)
        ends = []
        surprise = start.surprise
        for length, likely in enumerate(self._llama.along(start.tokens, tokens), 1):
            if length in stops:
                count, with_tail = stops[length]
                if _fits(text := quote(self._request, run[:count], with_tail), schema):
                    written = [*start.tokens, *tokens[:length]]
                    unused, texts = start.unused - set(run[:count]), {**start.texts, name: text}
                    price = MISPLACED_PRICE * sum(fold(w.body) in foreign for w in run[:count])
                    total = surprise + price - float(likely[self._end])
                    ends.append(Reading(written, unused, texts, total))
            if length < len(tokens):
                surprise -= float(likely[tokens[length]])
        return ends


def _surprise(reading: Reading) -> float:
    return reading.surprise


def _fits(text: str, schema: Schema) -> bool:
    long_enough = len(text) >= schema.get("minLength", 0)
    short_enough = len(text) <= schema.get("maxLength", math.inf)
    return long_enough and short_enough and bool(re.search(schema.get("pattern", ""), text))
