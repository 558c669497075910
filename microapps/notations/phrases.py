"""Pieces of a grammar that runs both ways: each says a value, and hears it back.

Hearing tries alternatives in order and backs up. If all fail, the furthest that any got is blamed.
"""

import difflib
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import reduce
from typing import Any, Protocol

from ..wording import quoted
from .placed import Mistake, Placed

_GAP = re.compile(r"(?>(?:\s+|#[^\n]*)*)")
_MAX_DEPTH = 24
NAME, VALUE = "@", "="
"""The keys under which a phrase gives an entry of a mapping."""


class Miss(Exception):
    """This alternative does not fit here."""


class Cursor:
    def __init__(self, text: str) -> None:
        self.text = text
        self.at = self._furthest = self._depth = 0
        self._wanted: dict[str, None] = {}
        self.skip(0)

    def skip(self, end: int) -> None:
        gap = _GAP.match(self.text, end)
        self.last_end, self.at = end, gap.end() if gap else end

    def peek(self, pattern: str) -> re.Match[str] | None:
        return re.compile(pattern, re.IGNORECASE).match(self.text, self.at)

    def took(self, pattern: str) -> re.Match[str] | None:
        if found := self.peek(pattern):
            self.skip(found.end())
        return found

    def take(self, pattern: str, wanted: str) -> str:
        if found := self.took(pattern):
            return found[0]
        raise self.miss(wanted)

    def miss(self, wanted: str) -> Miss:
        if self.at > self._furthest:
            self._furthest, self._wanted = self.at, {}
        if self.at == self._furthest:
            self._wanted[wanted] = None
        return Miss()

    @contextmanager
    def trying(self) -> Iterator[None]:
        """A `Miss` inside puts the cursor back, and goes no further."""
        before = self.at, self.last_end
        if self._depth == _MAX_DEPTH:
            raise Mistake(self.at, "this is nested too deeply; simplify it")
        self._depth += 1
        try:
            yield
        except Miss:
            self.at, self.last_end = before
        finally:
            self._depth -= 1

    def mistake(self) -> Mistake:
        found = re.compile(r"\w+|\S").match(self.text, self._furthest)
        words = [each.strip("'") for each in self._wanted if re.fullmatch(r"'\w+'", each)]
        if found and (near := difflib.get_close_matches(found[0].lower(), words, 1, 0.7)):
            return Mistake(self._furthest, f"found {quoted(found[0])}; did you mean {near[0]!r}?")
        *others, last = self._wanted
        wanted = f"{', '.join(others)} or {last}" if others else last
        offset = self._furthest if found else len(self.text.rstrip())
        return Mistake(offset, f"found {quoted(found[0]) if found else 'the end'}; write {wanted}")


class Wording(Protocol):
    def say(self, value: Any) -> str:
        """Raises `Miss` if it has no words for all of this value."""

    def hear(self, cursor: Cursor) -> Any:
        """Raises `Miss`, or `Mistake` if no other reading could fit either."""


class Words:
    """Fixed words. `a|b` takes either and says the first; `a?` may be left out."""

    def __init__(self, words: str) -> None:
        self._words = [(word.rstrip("?").split("|"), word[-1] == "?") for word in words.split()]

    def __str__(self) -> str:
        return reduce(joined, (choices[0] for choices, _ in self._words), "")

    def hear(self, cursor: Cursor) -> None:
        for choices, is_optional in self._words:
            pattern = "|".join(re.escape(word) + r"\b" * word.isalpha() for word in choices)
            if not cursor.took(pattern) and not is_optional:
                raise cursor.miss(repr(choices[0]))


class Pattern:
    """Words with slots: `shared with {share:name}`. `{guests=yes}` is implied by the words."""

    def __init__(self, pattern: str, kinds: Mapping[str, Wording]) -> None:
        self._kinds = kinds
        self._fixed = dict.fromkeys(re.findall(r"\{(\w+)=yes\}", pattern), True)
        pieces = re.split(r"\{(\S+?):(\w+)\}", re.sub(r"\{\w+=yes\}", "", pattern))
        self._words = [Words(words) for words in pieces[::3]]
        self._slots = list(zip(pieces[1::3], pieces[2::3], strict=True))
        self.keys = {*self._fixed, *pieces[1::3]}

    def say(self, data: Mapping[str, Any]) -> str:
        said = str(self._words[0])
        for (key, kind), words in zip(self._slots, self._words[1:], strict=True):
            said = joined(joined(said, self._kinds[kind].say(data[key])), str(words))
        return said

    def hear(self, cursor: Cursor, data: Placed) -> None:
        heard = [(key, value, cursor.at) for key, value in self._fixed.items()]
        self._words[0].hear(cursor)
        for (key, kind), words in zip(self._slots, self._words[1:], strict=True):
            at = cursor.at
            heard.append((key, self._kinds[kind].hear(cursor), at))
            words.hear(cursor)
        for each in heard:
            data.put(*each)


def joined(left: str, right: str) -> str:
    if left.endswith(",") and right.startswith("\n"):
        return f"{left[:-1]}:{right}"
    is_tight = not left or not right or left[-1] == "(" or right[0] in ",:)\n"
    return left + " " * (not is_tight) + right


@dataclass(frozen=True, slots=True)
class Phrase:
    """A head, then any of its clauses in any order, then a tail."""

    head: Pattern
    clauses: Sequence[Pattern]
    tail: Pattern

    def say(self, value: Any) -> str:
        used = [clause for clause in self.clauses if clause.keys <= value.keys()]
        if value.keys() != self.head.keys.union(self.tail.keys, *(each.keys for each in used)):
            raise Miss
        parts = filter(None, (each.say(value) for each in [self.head, *used]))
        if said := joined(", ".join(parts), self.tail.say(value)):
            return said
        raise Miss

    def hear(self, cursor: Cursor) -> Placed:
        data = Placed(cursor.at)
        self.head.hear(cursor, data)
        while any(self._took(clause, cursor, data) for clause in self.clauses):
            pass
        self.tail.hear(cursor, data)
        if cursor.at == data.offset:
            raise Miss
        return data

    def _took(self, clause: Pattern, cursor: Cursor, data: Placed) -> bool:
        with cursor.trying():
            cursor.took(",")
            clause.hear(cursor, data)
            return True
        return False


class Either:
    def __init__(self, *ways: Wording) -> None:
        self._ways = ways

    def say(self, value: Any) -> str:
        for way in self._ways:
            with suppress(Miss):
                return way.say(value)
        raise Miss

    def hear(self, cursor: Cursor) -> Any:
        for way in self._ways:
            with cursor.trying():
                return way.hear(cursor)
        raise Miss


@dataclass(frozen=True, slots=True)
class Series:
    """`a, b and c`; or if `tall`, one to a line and parted by semicolons."""

    item: Wording
    none: str
    tall: bool = False
    last: str = "and"

    def say(self, value: Any) -> str:
        if not value:
            return self.none
        *others, last = said = [self.item.say(item) for item in value]
        if not others:
            return last
        if self.tall:
            return ("\n" + ";\n".join(said)).replace("\n", "\n  ")
        line = f"{', '.join(others)} {self.last} {last}"
        return line if len(line) < 80 else ("\n" + ",\n".join(said)).replace("\n", "\n    ")

    def hear(self, cursor: Cursor) -> list[Any]:
        if cursor.took(r"\s+".join(self.none.split()) + r"\b"):
            return []
        cursor.took(r"-\s")
        items = [self.item.hear(cursor)]
        while self._took_another(cursor, items):
            pass
        return items

    def _took_another(self, cursor: Cursor, items: list[Any]) -> bool:
        """The longest parting is tried first, since an item may itself be called `then`."""
        stop = "[;,]" if self.tall else ","
        joints = (rf"{self.last}\s+then", self.last, "then")
        for parting in [*(rf"{stop}?\s*{joint}\b" for joint in joints), stop]:
            if cursor.peek(parting):
                with cursor.trying():
                    cursor.took(parting)
                    cursor.took(r"-\s")
                    items.append(self.item.hear(cursor))
                    return True
        return False


@dataclass(frozen=True, slots=True)
class Via:
    """Words for one shape of data, used for another."""

    inner: Wording
    to_inner: Callable[[Any], Any]
    from_inner: Callable[[Any], Any] = lambda heard: heard

    def say(self, value: Any) -> str:
        return self.inner.say(self.to_inner(value))

    def hear(self, cursor: Cursor) -> Any:
        return self.from_inner(self.inner.hear(cursor))


def entries(mapping: Mapping[str, Any]) -> list[dict[str, Any]]:
    return [
        {NAME: str(name), **(value if isinstance(value, dict) else {VALUE: value})}
        for name, value in mapping.items()
    ]


def enter(mapping: Placed, entry: Placed) -> None:
    name = entry.pop(NAME)
    mapping.put(name, entry.get(VALUE, entry), entry.offset)


def named(series: Series) -> Via:
    """A mapping, from phrases that each give a `NAME`."""

    def gathered(heard: list[Placed]) -> Placed:
        mapping = Placed(heard[0].offset if heard else 0)
        for entry in heard:
            enter(mapping, entry)
        return mapping

    return Via(series, entries, gathered)
