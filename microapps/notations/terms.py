"""The smallest pieces of controlled English: text in quotes, bare words and expressions."""

import re
from dataclasses import dataclass

from ..language import syntax
from ..language.values import Kind
from ..wording import Fault
from .phrases import Cursor
from .placed import Mistake

# Phones and word processors curl quotes. One that a letter follows is an apostrophe.
_SINGLE, _DOUBLE = "'\u2018\u2019", '"\u201c\u201d'
_QUOTED = "|".join(
    rf"[{marks}](?>(?:\\.|[{marks}](?=\w)|[^{marks}\\\n])*)[{marks}]"
    for marks in (_SINGLE, _DOUBLE)
)
_ESCAPE = re.compile(rf"\\(?:u\{{(10[0-9a-f]{{4}}|[0-9a-f]{{1,5}})\}}|([n\\{_SINGLE}{_DOUBLE}]))")


def quote(text: str) -> str:
    marks = _DOUBLE if set(text) & set(_SINGLE) else _SINGLE

    def escaped(char: str) -> str:
        if char in marks or char in "\\\n":
            return "\\" + char.replace("\n", "n")
        return char if char.isprintable() else f"\\u{{{ord(char):x}}}"

    return marks[0] + "".join(map(escaped, text)) + marks[0]


def _unquoted(cursor: Cursor) -> str | None:
    if found := cursor.took(_QUOTED):
        return _ESCAPE.sub(
            lambda m: chr(int(m[1], 16)) if m[1] else m[2].replace("n", "\n"), found[0][1:-1]
        )
    if cursor.peek(f"[{_SINGLE}{_DOUBLE}]"):
        raise Mistake(cursor.at, r"this quote is not closed on its line; write \n for a new line")
    return None


@dataclass(frozen=True, slots=True)
class Term:
    """Text in quotes, or without them if it is `bare`. It is said so only if it is `plain` too."""

    wanted: str
    bare: str = "(?!)"
    plain: str = ".*"
    lower: bool = False

    def say(self, value: object) -> str:
        text = str(value)
        is_bare = re.fullmatch(self.bare, text, re.IGNORECASE) and re.fullmatch(self.plain, text)
        return text if is_bare else quote(text)

    def hear(self, cursor: Cursor) -> str:
        text = _unquoted(cursor)
        text = cursor.take(self.bare, self.wanted) if text is None else text
        return text.lower() if self.lower else text


_NAME = "[a-z][a-z0-9_]*+"
_IS = "(?:is|falls|drops|rises|goes|gets)"
_COMPARISONS = {
    "<=": ("is at most", "is at most|is not (?:above|over)"),
    ">=": ("is at least", "is at least|is not (?:below|under)"),
    "<": ("is below", f"{_IS} (?:below|under|less than)"),
    ">": ("is above", f"{_IS} (?:above|over|more than|greater than)|exceeds"),
    "!=": ("is not", "is not"),
    "==": ("is", "is|equals"),
}
_CONTINUES_IS = "at|below|under|less|above|over|more|greater"
_UNIT = r"(?:(w)eek|(d)ay|(h)our|(m)inute|(m)in|(s)econd)s?\b"


class Expression:
    """As in the source, but comparisons are words, and a span may be `30 minutes`."""

    def say(self, value: str) -> str:
        def said(token: re.Match[str]) -> str:
            if token[0][0] == "'":
                return quote(token[0][1:-1].replace("''", "'"))
            return _COMPARISONS[token[0]][0]

        # Before a name such as `below`, "is" would be misread, so the symbol stays.
        return re.sub(rf"'(?:[^']|'')*'|[=!]=(?! (?:{_CONTINUES_IS})\b)|[<>]=?", said, value)

    def hear(self, cursor: Cursor) -> str:
        start, depth, source = cursor.at, 0, ""
        while True:
            while opening := cursor.took(r"not\b|[-(]"):
                depth += opening[0] == "("
                source += opening[0] + " " * opening[0].isalpha()
            if call := cursor.took(rf"{_NAME}\((?!\s*\))"):
                depth, source = depth + 1, source + call[0]
                continue
            source += self._operand(cursor)
            while closing := self._closing(cursor, depth):
                depth, source = depth - (closing == ")"), source + closing
            if operator := self._operator(cursor, depth):
                source += operator
            elif depth:
                raise cursor.miss("')'")
            else:
                break
        try:
            return str(syntax.parse_expression(source))
        except Fault as fault:
            raise Mistake(start, f"this expression: {fault}") from None

    def _operand(self, cursor: Cursor) -> str:
        if (text := _unquoted(cursor)) is not None:
            return str(syntax.Literal(text, Kind.TEXT))
        if cursor.peek(r"[0-9]+,[0-9]{3}\b"):
            raise Mistake(cursor.at, "a comma in a number is unclear; write 1200, 1.2 or 1, 200")
        if number := cursor.took(rf"([0-9]+(?:\.[0-9]+)?)(?:\s*(?:{_UNIT}|%)|([a-z]+))?"):
            return "".join(filter(None, number.groups()))
        cursor.took(rf"the\s+(?=(?!(?:is|and|or|out|against)\b){_NAME}\s+(?:{_IS}|changes)\b)")
        return cursor.take(rf"{_NAME}(?:\(\s*\))?", "a name, a number or 'text' in quotes")

    def _closing(self, cursor: Cursor, depth: int) -> str:
        found = cursor.took(r"\)") if depth else None
        if not found and cursor.at == cursor.last_end:
            found = cursor.took(rf"\.{_NAME}")
        return found[0] if found else ""

    def _operator(self, cursor: Cursor, depth: int) -> str:
        for symbol, (_, heard) in _COMPARISONS.items():
            if cursor.took(rf"(?:{heard})\b".replace(" ", r"\s+")):
                return symbol
        if found := cursor.took(r"(and|or)\b|[=!<>]=|[-+*/<>=]" + "|," * bool(depth)):
            return f" {found[0]} " if found[1] else found[0]
        cursor.miss("'is below' or another comparison")
        return ""
