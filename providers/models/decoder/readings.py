"""A call as far as it is written, and what it costs.

A reading costs the model's surprise at it, plus a price for each word that it leaves out. That
price undoes the model's habit of cutting texts short and leaving arguments out.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...contract.models import Tool
from .examples import Usage
from .slots import Path, Slot
from .words import Word, stems

# In nats, like the model's surprise.
CONTENT_PRICE = 3.0
"""For a word unlike those that the tool's examples leave out."""
FILLER_PRICE = 0.5
UNTAUGHT_PRICE = 0.5
"""For a word of substance, when no example shows what may be left out."""
PROPER_PRICE = 1.5
"""For one of those with a capital, past the first."""
STATED_PRICE = 3.0
"""For a numeral, or a word that spells a listed value."""


@dataclass(frozen=True, slots=True)
class Reading:
    tokens: Sequence[int]
    todo: Sequence[Slot]
    used: int = 0
    """A bit for each character of the request."""
    values: Mapping[Path, Any] = field(default_factory=dict)
    surprise: float = 0
    """With the prices that are already certain."""

    def then(self, tokens: Sequence[int], surprise: float, mask: int, value: Any) -> "Reading":
        """With its next slot written. None with a mask is a name that nobody has."""
        slot, *rest = self.todo
        taken = mask or value is not None
        return Reading(
            [*self.tokens, *tokens],
            [*slot.following(), *rest] if taken else rest,
            self.used | mask,
            {**self.values, slot.path: value} if taken else self.values,
            self.surprise + surprise,
        )


class Prices:
    def __init__(
        self, tool: Tool, usage: Usage, words: Sequence[Word], stated: set[int], is_form: bool
    ) -> None:
        """A form takes a few facts from a text, whereas a call accounts for all of a request."""
        own = stems(f"{tool.name} {tool.description}")
        self._prices = {}
        self.is_taught = bool(tool.examples) and not is_form
        for word in words:
            if word.is_punctuation:
                price = 0.0
            elif self.is_taught:
                price = FILLER_PRICE if usage.is_filler(word) else CONTENT_PRICE
            else:
                price = PROPER_PRICE if word.is_proper else UNTAUGHT_PRICE
                price *= bool(stems(word.body) - own)
            self._prices[word.mask] = price
        if not tool.examples:
            self._prices |= dict.fromkeys(stated, STATED_PRICE)

    def is_content(self, word: Word) -> bool:
        return self._prices[word.mask] >= CONTENT_PRICE

    def is_empty(self, word: Word) -> bool:
        return word.body.islower() and not stems(word.body) and not self.is_content(word)

    def cost(self, reading: Reading) -> float:
        """Exact once the call is whole. Until then, a later slot may yet use any word."""
        return reading.surprise + self.left_out(reading.used, final=not reading.todo)

    def left_out(self, used: int, final: bool) -> float:
        prices = [price for mask, price in self._prices.items() if not mask & used]
        return sum(price if final else min(price, FILLER_PRICE) for price in prices)
