"""Text arguments, which are stretches of the request. The model only says where."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from .choices import Option, ranked, surprise_at
from .examples import Usage
from .llama import Llama
from .readings import Prices, Reading
from .slots import Slot
from .words import Word, mask, quote

# In nats, like the model's surprise.
EMPTY_PRICE = 4.0
"""For a text that says nothing, such as "to the"."""
MARGIN = 3.0
"""A start or an end that trails the best by this much is dropped."""

STARTS = 3
FIRST_TOKENS = 4
"""Most texts are short, so a run is read in steps that begin at this length and double."""


@dataclass(frozen=True, slots=True)
class _Stop:
    """A place where a text could end."""

    words: Sequence[Word]
    with_tail: bool
    tokens: Sequence[int]


class Spans:
    def __init__(
        self, llama: Llama, usage: Usage, request: str, words: Sequence[Word], prices: Prices
    ) -> None:
        self._llama = llama
        self._usage = usage
        self._keyword = usage.keyword(words)
        self._request = request
        self._words = words
        self._prices = prices

    def readings(self, reading: Reading, closers: Sequence[int]) -> list[Reading]:
        """The likely ways to fill the next slot, whose lead is already written."""
        slot, final = reading.todo[0], len(reading.todo) == 1 and not reading.todo[0].most
        likely = self._llama.after(reading.tokens)
        starts = self._starts(reading, final)
        found: list[Reading] = []
        for run in starts:
            surprise = surprise_at(likely, self._llama.tokens(" " + run[0].body)[:1])
            stops = list(self._stops(run))
            least = self._prices.left_out(reading.used | _mask(run), final) + reading.surprise
            if least + surprise > self._limit(found, final):
                continue
            if final and self._is_whole(run) and self._text(slot, whole := _whole(stops)):
                if len(starts) > 1:
                    surprise += self._opening(reading, whole.tokens)
                found.append(self._ended(reading, whole, surprise))
                continue
            for stop, so_far, closing in self._walk(reading, stops, surprise, closers):
                if self._text(slot, stop):
                    found.append(self._ended(reading, stop, so_far + closing))
                if least + so_far > self._limit(found, final):
                    break
        return found

    def _starts(self, reading: Reading, final: bool) -> list[list[Word]]:
        runs: dict[str, list[tuple[float, list[Word]]]] = {}
        for run in self._runs(reading.used, reading.todo[0]):
            price = self._prices.left_out(reading.used | _mask(run if final else run[:1]), final)
            price += self._severance(reading, run[0], -1)
            runs.setdefault(run[0].body, []).append((price, run))
        options = [Option(body, price=min(p for p, _ in alike)) for body, alike in runs.items()]
        firsts = islice(ranked(self._llama, reading.tokens, options, [], 2 * MARGIN), STARTS)
        starts = [
            (cost - option.price + price, run)
            for cost, option in firsts
            for price, run in runs[option.written]
        ]
        starts.sort(key=lambda start: start[0])
        return [run for cost, run in starts[:STARTS] if cost < starts[0][0] + 2 * MARGIN]

    def _limit(self, found: Sequence[Reading], final: bool) -> float:
        return min(map(self._prices.cost, found), default=math.inf) + (0 if final else MARGIN)

    def _runs(self, used: int, slot: Slot) -> Iterator[list[Word]]:
        """The longest text from each word that could start one. An item ends at a comma."""
        run: list[Word] = []
        for word in reversed(self._words):
            is_free = not word.mask & used and word is not self._keyword
            if not is_free or (slot.most and "," in word.tail):
                run = []
            if is_free:
                run = [word, *run]
                if not word.is_punctuation:
                    yield run

    def _is_whole(self, run: Sequence[Word]) -> bool:
        """Whether the price of any shorter text settles its end, with no need to read it.

        A question mark may belong to the asking and not to the text, so the model judges that.
        """
        last = run[-1]
        return self._prices.is_taught and self._prices.is_content(last) and "?" not in last.tail

    def _opening(self, reading: Reading, tokens: Sequence[int]) -> float:
        """The surprise at a text's second and third tokens, which tell like starts apart."""
        opening = tokens[:3]
        steps = zip(opening[1:], self._llama.along(reading.tokens, opening[:-1]), strict=False)
        return sum(surprise_at(likely, [token]) for token, likely in steps)

    def _stops(self, run: Sequence[Word]) -> Iterator[_Stop]:
        tokens: list[int] = []
        position = run[0].start
        for count, word in enumerate(run, 1):
            piece = re.sub(r"\s+", " ", self._request[position : word.end])
            tokens = tokens + self._llama.tokens(piece if count > 1 else " " + word.body)
            yield _Stop(run[:count], False, tokens)
            position = word.end + len(word.tail)
            if word.tail:
                tokens = tokens + self._llama.tokens(word.tail)
                yield _Stop(run[:count], True, tokens)

    def _walk(
        self, reading: Reading, stops: Sequence[_Stop], surprise: float, closers: Sequence[int]
    ) -> Iterator[tuple[_Stop, float, float]]:
        """Each stop, with the surprise up to it and that of ending there."""
        tokens = stops[-1].tokens
        at = {len(stop.tokens): stop for stop in stops}
        done, step = 0, FIRST_TOKENS
        while done < len(tokens):
            context, chunk = [*reading.tokens, *tokens[:done]], tokens[done : done + step]
            for likely in self._llama.along(context, chunk):
                done += 1
                if done in at:
                    yield at[done], surprise, surprise_at(likely, closers)
                if done < len(tokens):
                    surprise += surprise_at(likely, [tokens[done]])
            step *= 2

    def _text(self, slot: Slot, stop: _Stop) -> str | None:
        text = quote(self._request, stop.words, stop.with_tail)
        return text if slot.admits(text) else None

    def _ended(self, reading: Reading, stop: _Stop, surprise: float) -> Reading:
        slot = reading.todo[0]
        surprise += self._usage.misplacement(str(slot.path[0]), stop.words)
        surprise += self._severance(reading, stop.words[0], -1)
        surprise += self._severance(reading, stop.words[-1], 1)
        surprise += EMPTY_PRICE * all(map(self._prices.is_empty, stop.words))
        return reading.then(stop.tokens, surprise, _mask(stop.words), self._text(slot, stop))

    def _severance(self, reading: Reading, edge: Word, side: int) -> float:
        index = self._words.index(edge) + side
        if not 0 <= index < len(self._words) or self._words[index].mask & reading.used:
            return 0
        return self._usage.severance(str(reading.todo[0].path[0]), self._words[index], edge)


def _whole(stops: Sequence[_Stop]) -> _Stop:
    """With its closing punctuation, unless that is only a full stop."""
    return stops[-2] if stops[-1].words[-1].tail == "." else stops[-1]


def _mask(words: Sequence[Word]) -> int:
    return mask(words[0].start, words[-1].end)
