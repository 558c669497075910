"""A request as words, and the known names among them."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

STOPS = ".,;:!?。，、；：！？"
_ENCLOSED = re.compile(
    "|".join(
        rf"(?<!\w){re.escape(a)}\S(?:.{{0,400}}?\S)??{re.escape(b)}(?!\w)"
        for a, b in ('""', "''", "“”", "‘’", "«»", "「」", "()", "[]")
    ),
    re.DOTALL,
)
_FUNCTION_WORD = re.compile(
    "a|about|an|and|any|are|as|at|be|by|can|could|did|do|does|for|from|has|have|how|i|if|in|is|it|"
    "its|me|my|of|on|or|our|please|s|should|that|the|their|there|this|to|was|we|were|what|when|"
    "where|which|who|will|with|would|you|your"
)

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
    def mask(self) -> int:
        return mask(self.start, self.end)

    @property
    def is_proper(self) -> bool:
        """Whether it has a capital though it is not the first, as a stranger's name would."""
        return bool(self.start and self.body[0].isupper() and stems(self.body))

    @property
    def is_punctuation(self) -> bool:
        return not self.body.strip(STOPS + "-–—\"'“”‘’")


def mask(start: int, end: int) -> int:
    """A bit for each of these characters of the request."""
    return (1 << end) - (1 << start)


def fold(text: str) -> str:
    return unicodedata.normalize("NFD", " ".join(text.casefold().replace("_", " ").split()))


def stems(text: str) -> set[str]:
    """The words of substance in prose or an identifier, cut so that their inflections match."""
    found = re.findall(r"[^\W_]+", fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text)))
    return {word.removesuffix("s")[:5] for word in found if not _FUNCTION_WORD.fullmatch(word)}


def split(request: str, names: Iterable[str] = ()) -> list[Word]:
    words: list[Word] = []
    position = 0
    for start, end, spelt in _mentions(request, names):
        words += _plain_words(request, position, start)
        position = len(request) - len(request[end:].lstrip(STOPS))
        words.append(Word(start, request[start:end], request[end:position], spelt))
    return words + _plain_words(request, position, len(request))


def _plain_words(request: str, start: int, end: int) -> list[Word]:
    marks = {place for pair in _enclosures(request) for place in pair}
    words = []
    for match in re.compile(r"\S+").finditer(request, start, end):
        first, last = match.span()
        while last - first > 1 and first in marks:
            first += 1
        while last - first > 1 and (last - 1 in marks or request[last - 1] in STOPS):
            last -= 1
        if last - first > 2 and request[last - 2 : last] in ("'s", "’s"):
            last -= 2
        words.append(Word(first, request[first:last], request[last : match.end()]))
    return words


@lru_cache(1)
def _enclosures(request: str) -> list[tuple[int, int]]:
    """Where each pair of quotation marks or brackets opens and closes, outermost first."""
    matches = (_ENCLOSED.match(request, start) for start in range(len(request)))
    return [(match.start(), match.end() - 1) for match in matches if match]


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
    """The request's own characters for these words, less any quotation marks around them all."""
    last = words[-1]
    start, end = words[0].start, last.end + (len(last.tail) if with_tail else 0)
    for opening, closing in reversed(_enclosures(request)):
        if opening < start and last.end <= closing < end:
            end = closing
        elif opening + 1 == start <= closing < last.end:
            start = opening
        elif start <= opening < end <= closing < last.end + len(last.tail):
            end = closing + 1
    return request[start:end]
