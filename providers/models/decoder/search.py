"""Fills a tool's slots together, so that between them they account for the request."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from ...contract.models import Prompt, Tool
from . import transcript
from .choices import ranked, surprise_at
from .examples import Usage
from .llama import Llama
from .options import Options
from .readings import Prices, Reading
from .slots import Slot, slots
from .spans import Spans
from .words import Word

WIDTH = 3
"""Values tried for a slot."""
MARGIN = 4.0
"""In nats. A value that trails the slot's best by this much is not tried."""
SPARE_SLOTS = 6
"""Filled in search of a better reading, once there is one."""
MAX_SLOTS = 100


class Search:
    """Depth first, so that the model's cache is mostly kept, dropping what cannot win."""

    def __init__(self, llama: Llama, tool: Tool, prompt: Prompt, words: Sequence[Word]) -> None:
        self._llama = llama
        self._tool = tool
        self._options = Options(tool, prompt, words)
        usage = Usage(tool)
        stated = self._options.stated(slots(tool))
        self._prices = Prices(tool, usage, words, stated, is_form=prompt.must_call)
        self._spans = Spans(llama, usage, prompt.request, words, self._prices)
        self._best: Reading | None = None
        self._best_cost = math.inf
        self._spare = SPARE_SLOTS

    def best(self, tokens: Sequence[int]) -> Reading:
        self._explore(Reading(tokens, slots(self._tool)), 0)
        assert self._best, "leaving every argument unsaid is always a reading"
        return self._best

    def _explore(self, reading: Reading, depth: int) -> None:
        reading = _unfolded(reading)
        if not reading.todo or depth == MAX_SLOTS:
            if (cost := self._prices.cost(reading)) < self._best_cost:
                self._best, self._best_cost = reading, cost
            return
        if self._best:
            self._spare -= 1
            if self._spare < 0 or reading.surprise >= self._best_cost:
                return
        for step in self._steps(reading):
            self._explore(step, depth + 1)

    def _steps(self, reading: Reading) -> list[Reading]:
        """The likeliest first."""
        slot = reading.todo[0]
        found = []
        if slot.most and slot.index:
            likely = self._llama.after(reading.tokens)
            either = surprise_at(likely, self._closers(slot))
            end, comma = (surprise_at(likely, [token]) - either for token in self._closers(slot))
            found.append(reading.then([], end, 0, None))
            if comma > end + MARGIN:
                return found
            reading = replace(reading, surprise=reading.surprise + comma)
        lead = self._llama.tokens(transcript.lead(self._tool, slot))
        reading = replace(reading, tokens=[*reading.tokens, *lead])
        found += self._chosen(reading)
        if slot.is_text:
            found += self._spans.readings(reading, self._closers(slot))
        if slot.entity_kind:
            # Who is meant is the model's first choice; no gain elsewhere may change it.
            return [min(found, key=lambda step: step.surprise)]
        found.sort(key=self._prices.cost)
        limit = self._prices.cost(found[0]) + MARGIN
        return [step for step in found[:WIDTH] if self._prices.cost(step) <= limit]

    def _chosen(self, reading: Reading) -> Iterator[Reading]:
        slot = reading.todo[0]
        options = self._options.of(slot, reading.used)
        margin = 0 if slot.entity_kind else 2 * MARGIN
        choices = ranked(self._llama, reading.tokens, options, self._closers(slot), margin)
        for cost, option in islice(choices, WIDTH):
            tokens = self._llama.tokens(transcript.value(option.written))
            yield reading.then(tokens, cost, option.mask, option.value)

    def _closers(self, slot: Slot) -> list[int]:
        closers = [transcript.END, transcript.COMMA] if slot.most else [transcript.END]
        return [self._llama.tokens(closer)[0] for closer in closers]


def _unfolded(reading: Reading) -> Reading:
    """Opens a compound item into its own slots, if the item before it took a value."""
    while reading.todo and reading.todo[0].is_compound:
        slot, *rest = reading.todo
        before = (*slot.path[:-1], slot.index - 1)
        if not slot.index or any(path[: len(before)] == before for path in reading.values):
            rest = [*slot.parts(), *slot.following(), *rest]
        reading = replace(reading, todo=rest)
    return reading
