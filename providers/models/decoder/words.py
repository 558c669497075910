"""A request as words, and the known names among them."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

STOPS = ".,;:!?。，、；：！？"
QUOTES = ('""', "''", "“”", "‘’", "«»", "「」")

# Scripts written without spaces (Thai to Myanmar, Khmer, kana, Han): a name may touch its
# neighbours. Elsewhere it may not, so Daniel is not in "Daniela", "Daniel's" or "Jo-Daniel".
_UNSPACED = re.compile("[\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
_JOINERS = "'’-_"


@dataclass(frozen=True, slots=True)
class Word:
    start: int
    body: str
    tail: str
    """Closing punctuation, which a span that ends here may leave out."""
    names: tuple[str, ...] = ()
    """The known names that it spells. A name is one word, whatever spaces it holds."""

    @property
    def end(self) -> int:
        return self.start + len(self.body)

    @property
    def is_punctuation(self) -> bool:
        return not self.body.strip(STOPS + "-–—")


def fold(text: str) -> str:
    return unicodedata.normalize("NFD", " ".join(text.casefold().split()))


def split(request: str, names: Iterable[str] = ()) -> list[Word]:
    words: list[Word] = []
    position = 0
    for start, end, spelt in _mentions(request, names):
        words += _plain_words(request, position, start)
        position = len(request) - len(request[end:].lstrip(STOPS))
        words.append(Word(start, request[start:end], request[end:position], spelt))
    return words + _plain_words(request, position, len(request))


def _plain_words(request: str, start: int, end: int) -> list[Word]:
    words = []
    for match in re.compile(r"\S+").finditer(request, start, end):
        body = match[0].rstrip(STOPS) or match[0]
        words.append(Word(match.start(), body, match[0][len(body) :]))
    return words


def _mentions(request: str, names: Iterable[str]) -> Iterator[tuple[int, int, tuple[str, ...]]]:
    """From left to right, the longest name at each place."""
    known: dict[str, tuple[str, ...]] = {}
    for name in names:
        known[fold(name)] = (*known.get(fold(name), ()), name)
    reach = 2 * max(map(len, known), default=0)  # Room for stray spaces.
    cuts = [i for i in range(len(request) + 1) if _is_cut(request, i)]
    position = 0
    for index, start in enumerate(cuts[:-1]):
        if start < position or request[start].isspace():
            continue
        for end in reversed(cuts[index + 1 : index + 1 + reach]):
            if not request[end - 1].isspace() and (spelt := known.get(fold(request[start:end]))):
                yield start, end, spelt
                position = end
                break


def _is_cut(text: str, index: int) -> bool:
    before, after = text[max(0, index - 2) : index], text[index : index + 2]
    return not (_goes_on(before[::-1]) and _goes_on(after))


def _goes_on(outwards: str) -> bool:
    letter = outwards.lstrip(_JOINERS)[:1]
    return bool(letter) and unicodedata.category(letter)[0] in "LMN" and not _UNSPACED.match(letter)


def quote(request: str, words: Sequence[Word], with_tail: bool) -> str:
    """The request's own characters for these words, less quotation marks around them all."""
    last = words[-1]
    text = request[words[0].start : last.end] + (last.tail if with_tail else "")
    inside = text[1:-1]
    if text[0] + text[-1] in QUOTES and inside.strip() and text[0] not in inside:
        return inside
    return text
