"""Expressions and templates as trees. `str(tree)` is canonical: parsing it gives the tree back.

expression = operand {operator operand}
operand    = ("not" | "-") operand | atom {"." name}
atom       = 20 | 30m | 'text' | yes | no | name | name "(" [expression {"," ...}] ")" | "(" ")"
template   = text in which $name, $name.field and ${expression} are filled in; $$ is a dollar
"""

import re
from dataclasses import dataclass
from decimal import Decimal

from ..wording import Fault, quoted
from .values import UNITS_S, Kind, check_length

MAX_DEPTH = 20
KEYWORDS = frozenset(["and", "or", "not", "yes", "no", "true", "false"])
PRECEDENCE = {
    "or": 1,
    "and": 2,
    **dict.fromkeys(["==", "!=", "<", "<=", ">", ">="], 4),
    **dict.fromkeys("+-", 5),
    **dict.fromkeys("*/", 6),
}
_PREFIX = {"not": 3, "-": 7}
_ATOM = 8


@dataclass(frozen=True, slots=True)
class Literal:
    value: str | float | bool
    """A number or duration is never negative: that is `Unary("-", ...)`."""
    kind: Kind

    def __str__(self) -> str:
        if isinstance(self.value, str):
            return "'" + self.value.replace("'", "''") + "'"
        if self.kind is Kind.YESNO:
            return "yes" if self.value else "no"
        number, unit = self.value, ""
        if self.kind is Kind.DURATION:
            unit = next((u for u in "dhm" if number and number % UNITS_S[u] == 0), "s")
            number /= UNITS_S[unit]
        return f"{Decimal(repr(number)).normalize():f}{unit}"


@dataclass(frozen=True, slots=True)
class Name:
    name: str

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True, slots=True)
class Get:
    """A field of a table's last row."""

    table: "Expression"
    field: str

    def __str__(self) -> str:
        return f"{_bracketed(self.table, _ATOM)}.{self.field}"


@dataclass(frozen=True, slots=True)
class Call:
    function: str
    args: tuple["Expression", ...]

    def __str__(self) -> str:
        return f"{self.function}({', '.join(map(str, self.args))})"


@dataclass(frozen=True, slots=True)
class Unary:
    op: str
    operand: "Expression"

    def __str__(self) -> str:
        return ("not " if self.op == "not" else "-") + _bracketed(self.operand, _PREFIX[self.op])


@dataclass(frozen=True, slots=True)
class Binary:
    op: str
    left: "Expression"
    right: "Expression"

    def __str__(self) -> str:
        level = PRECEDENCE[self.op]
        return f"{_bracketed(self.left, level)} {self.op} {_bracketed(self.right, level + 1)}"


Expression = Literal | Name | Get | Call | Unary | Binary


def _bracketed(tree: Expression, needed: int) -> str:
    level = PRECEDENCE[tree.op] if isinstance(tree, Binary) else _ATOM
    level = _PREFIX[tree.op] if isinstance(tree, Unary) else level
    return f"({tree})" if level < needed else str(tree)


@dataclass(frozen=True, slots=True)
class Template:
    parts: tuple[str | Expression, ...]
    """No text is empty, and no two stand side by side."""

    @property
    def constant(self) -> str | None:
        texts = [part for part in self.parts if isinstance(part, str)]
        return "".join(texts) if len(texts) == len(self.parts) else None

    @property
    def sole(self) -> Expression | None:
        """The expression, if there is nothing else. Its value then keeps its type."""
        only = self.parts[0] if len(self.parts) == 1 else ""
        return None if isinstance(only, str) else only

    def __str__(self) -> str:
        text = ""
        for part in reversed(self.parts):
            if isinstance(part, str):
                text = part.replace("$", "$$") + text
            elif (short := _SHORT.match(f"{part}{text}")) and short[0] == str(part):
                text = f"${part}{text}"
            else:
                text = f"${{{part}}}{text}"
        return text


_NAME = "[A-Za-z][A-Za-z0-9_]*"
_SHORT = re.compile(rf"{_NAME}(?:\.{_NAME})?")
_TEXT = r"""'(?:[^']|'')*'|"(?:[^"]|"")*["]"""
_TOKEN = re.compile(rf"[0-9]{{1,30}}(?:\.[0-9]{{1,30}})?[A-Za-z]*|{_NAME}|{_TEXT}|[=!<>]=|\S")
_HOLE = re.compile(rf"""\$(?:(\$)|({_SHORT.pattern})|\{{((?>(?:{_TEXT}|[^}}'"])*))\}}|)""")
_SPELLINGS = {"=": "==", "true": "yes", "false": "no", "–": "-", "−": "-"}


def parse_expression(text: str) -> Expression:
    """Raises `Fault`."""
    check_length(text)
    parser = _Parser(text)
    tree = parser.expression(0, 0)
    parser.expect("")
    _limit_depth(tree, 1)
    return tree


def parse_template(text: str) -> Template:
    """Raises `Fault`."""
    check_length(text)
    parts: list[str | Expression] = []
    plain, end = "", 0
    for hole in _HOLE.finditer(text):
        plain, end = plain + text[end : hole.start()] + (hole[1] or ""), hole.end()
        if hole[0] == "$":
            raise Fault("'$' must begin $name or ${expression}; write $$ for a dollar sign")
        if not hole[1]:
            parts += [plain, parse_expression(hole[2] or hole[3])]
            plain = ""
    return Template(tuple(part for part in [*parts, plain + text[end:]] if part != ""))


def children(tree: Expression) -> tuple[Expression, ...]:
    match tree:
        case Get(child, _) | Unary(_, child):
            return (child,)
        case Binary(_, left, right):
            return left, right
        case Call(_, args):
            return args
    return ()


def _too_deep() -> Fault:
    return Fault(f"is nested more than {MAX_DEPTH} deep; name a part of it under 'values'")


def _limit_depth(tree: Expression, depth: int) -> None:
    if depth > MAX_DEPTH:
        raise _too_deep()
    for child in children(tree):
        _limit_depth(child, depth + 1)


class _Parser:
    def __init__(self, text: str) -> None:
        tokens = [t if t[0] in "'\"" else t.lower() for t in _TOKEN.findall(text)]
        self._tokens = ["", *(_SPELLINGS.get(token, token) for token in reversed(tokens))]

    def expression(self, above: int, depth: int) -> Expression:
        if depth > 2 * MAX_DEPTH:
            raise _too_deep()
        if self._tokens[-1] in _PREFIX:
            op = self._tokens.pop()
            tree: Expression = Unary(op, self.expression(_PREFIX[op], depth + 1))
        else:
            tree = self._atom(depth)
            while self._took("."):
                tree = Get(tree, self._name())
        while PRECEDENCE.get(self._tokens[-1], 0) > above:
            op = self._tokens.pop()
            tree = Binary(op, tree, self.expression(PRECEDENCE[op], depth + 1))
        return tree

    def expect(self, token: str) -> None:
        if not self._took(token):
            raise self._surprise(repr(token) if token else "an operator such as and, or, == or +")

    def _atom(self, depth: int) -> Expression:
        if self._took("("):
            tree = self.expression(0, depth + 1)
            self.expect(")")
            return tree
        if literal := _literal(self._tokens[-1]):
            self._tokens.pop()
            return literal
        name = self._name()
        if not self._took("("):
            return Name(name)
        args: list[Expression] = []
        while not self._took(")"):
            if args and not self._took(","):
                raise self._surprise("',' or ')'")
            args.append(self.expression(0, depth + 1))
        return Call(name, tuple(args))

    def _name(self) -> str:
        if self._tokens[-1] in KEYWORDS or not re.fullmatch(_NAME, self._tokens[-1]):
            raise self._surprise("a name, a number or 'text' in quotes")
        return self._tokens.pop()

    def _took(self, token: str) -> bool:
        if found := self._tokens[-1] == token:
            self._tokens.pop()
        return found

    def _surprise(self, wanted: str) -> Fault:
        found = self._tokens[-1]
        if found == "$":
            return Fault("'$' belongs in text; in an expression, write the name alone")
        return Fault(f"expected {wanted}, but found {quoted(found) if found else 'the end'}")


def _literal(token: str) -> Literal | None:
    if token in ("yes", "no"):
        return Literal(token == "yes", Kind.YESNO)
    if len(token) > 1 and token[0] in "'\"":
        return Literal(token[1:-1].replace(token[0] * 2, token[0]), Kind.TEXT)
    if not (number := re.fullmatch("([0-9][0-9.]*)([a-z]*)", token)):
        return None
    if not number[2]:
        return Literal(float(number[1]), Kind.NUMBER)
    if (unit := {"min": "m"}.get(number[2], number[2])) not in UNITS_S:
        raise Fault(f"{quoted(token)} has no known unit; write 30s, 10m, 2h, 7d or a bare number")
    return Literal(float(round(float(number[1]) * UNITS_S[unit])), Kind.DURATION)
