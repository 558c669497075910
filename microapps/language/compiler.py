"""Checks an expression's types, notes each field that it reads, and makes it a closure.

One pass does all three, so what runs cannot differ from what was reviewed. There is no loop or
recursion in the language, and work over rows is paid for in fuel.
"""

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from ..wording import Fault, fold, require, unknown
from .code import CHARS_PER_FUEL, Code, Frame, Table, combine
from .functions import DURATION, FUNCTIONS, NUMBER, PER_ROW, TEXT, TIME, YESNO, call, finite, lookup
from .syntax import Binary, Call, Expression, Get, Literal, Name, Template, Unary
from .values import MAX_TEXT_CHARS, Kind, Row, show

_NO_ROW = Table({})
_ORDER = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_COMPARE = {"==": operator.eq, "!=": operator.ne, **_ORDER}
_ARITHMETIC: dict[str, Callable[[float, float], float | None]] = {
    "+": lambda a, b: finite(a + b),
    "-": lambda a, b: finite(a - b),
    "*": lambda a, b: finite(a * b),
    "/": lambda a, b: finite(a / b) if b else None,
}
_RESULTS = {
    **{(NUMBER, op, NUMBER): NUMBER for op in "+-*/"},
    **{(kind, op, DURATION): kind for op in "+-" for kind in (TIME, DURATION)},
    **{(DURATION, op, NUMBER): DURATION for op in "*/"},
    (TIME, "-", TIME): DURATION,
    (NUMBER, "*", DURATION): DURATION,
    (DURATION, "/", DURATION): NUMBER,
}
_SHORT_CHARS = 40
_fold = lru_cache(256)(fold)


@dataclass(frozen=True, slots=True)
class Scope:
    """A name is a field of the row at hand, else of `it`, else one of the app's own names."""

    names: Mapping[str, Code]
    it: Table = _NO_ROW
    row: Table = _NO_ROW

    def about(self, it: Table) -> "Scope":
        return replace(self, it=it)

    def each(self, row: Table) -> "Scope":
        return replace(self, row=row)

    def compile(self, tree: Expression) -> Code:
        """Raises `Fault`."""
        match tree:
            case Literal(value, kind):
                return Code(kind, lambda _frame, _row: value)
            case Name(name):
                return self._name(name)
            case Get(Name("it"), name):
                require("field", name, self.it.fields)
                return self.each(_NO_ROW)._name(name)
            case Get(table, name):
                return _last(self.compile(table), name)
            case Unary(op, operand):
                return _unary(op, self.compile(operand))
            case Binary("==" | "!=", Name(name), Name(other)) if name == other:
                raise Fault(
                    f"compares {name} with itself; write it.{name} for the form's or rule's"
                )
            case Binary(op, left, right):
                return _binary(op, self.compile(left), self.compile(right))
            case Call():
                return self._call(tree)

    def condition(self, tree: Expression | None) -> Code:
        return self.compile(tree or Literal(True, YESNO)).expect(YESNO)

    def text(self, template: Template) -> Code:
        codes = [
            self.compile(Literal(p, TEXT) if isinstance(p, str) else p) for p in template.parts
        ]
        parts = [(code.run, code.kind) for code in codes]

        def fill(frame: Frame, row: Row) -> str:
            text = "".join([show(run(frame, row), kind, frame.clock) for run, kind in parts])
            frame.spend(len(text) // CHARS_PER_FUEL)
            return text.strip() if len(text) <= 2 * MAX_TEXT_CHARS else _cut(text)

        return combine(TEXT, fill, *codes)

    def _name(self, name: str) -> Code:
        if name in self.row.fields:
            return Code(self.row.fields[name], lambda _, row: row.get(name), self.row.reads(name))
        if name in self.it.fields:
            return Code(self.it.fields[name], lambda f, _: f.it.get(name), self.it.reads(name))
        if name not in self.names:
            known = [*self.row.fields, *self.it.fields, *self.names]
            raise Fault(unknown("name", name, known))
        return self.names[name]

    def _call(self, tree: Call) -> Code:
        require("function", tree.function, FUNCTIONS)
        args = [self.compile(arg) for arg in tree.args[:1]]
        inner = self.each(args[0].table) if args and tree.function in PER_ROW else self
        args += [inner.compile(arg) for arg in tree.args[1:]]
        try:
            code = call(tree.function, args)
        except Fault as fault:
            raise Fault(f"{tree.function}() {fault}") from None
        match tree:
            case Call("where", (Name(), Binary("==", Name(field), Get(Name("it")) as wanted))):
                if inner.row.fields.get(field) is TEXT:
                    return lookup(code, args[0], field, inner.compile(wanted))
        return code


def _cut(text: str) -> str:
    return text[: 2 * MAX_TEXT_CHARS].strip() + "…"


def _last(table: Code, name: str) -> Code:
    require("field", name, table.table.fields)
    rows = table.run
    code = combine(
        table.table.fields[name],
        lambda frame, row: found[-1].get(name) if (found := rows(frame, row)) else None,
        table,
    )
    return replace(code, reads=code.reads | table.table.reads(name))


def _unary(op: str, operand: Code) -> Code:
    apply: Callable[[Any], Any] = operator.not_ if op == "not" else operator.neg
    run = (operand.expect(YESNO) if op == "not" else operand.expect(NUMBER, DURATION)).run
    return combine(
        operand.type, lambda f, r: None if (value := run(f, r)) is None else apply(value), operand
    )


def _binary(op: str, left: Code, right: Code) -> Code:
    if op in ("and", "or"):
        return _logic(op == "or", left.expect(YESNO), right.expect(YESNO))
    apply: Callable[[Any, Any], Any]
    result: Kind | None
    if op in _COMPARE:
        apply, result = _COMPARE[op], YESNO if left.kind is right.kind else None
    else:
        apply, result = _ARITHMETIC[op], _RESULTS.get((left.kind, op, right.kind))
    if result is None:
        mend = "number(text) converts text, and a duration needs its unit, as in 30m"
        raise Fault(f"{left.type} {op} {right.type} has no meaning; {mend}")
    first, second = left.run, right.run

    def run(frame: Frame, row: Row) -> Any:
        a, b = first(frame, row), second(frame, row)
        return None if a is None or b is None else apply(a, b)

    def compare_texts(frame: Frame, row: Row) -> Any:
        a, b = first(frame, row), second(frame, row)
        if a is None or b is None:
            return None
        if len(a) + len(b) > _SHORT_CHARS:
            return _COMPARE[op](frame.folded(a), frame.folded(b))
        return _COMPARE[op](_fold(a), _fold(b))

    return combine(result, compare_texts if left.kind is TEXT else run, left, right)


def _logic(decisive: bool, left: Code, right: Code) -> Code:
    """Three-valued, so that a sensor which falls silent is neither an alarm nor an all-clear."""
    first, second = left.run, right.run

    def run(frame: Frame, row: Row) -> Any:
        if (a := first(frame, row)) is decisive or (b := second(frame, row)) is decisive:
            return decisive
        return None if a is None or b is None else not decisive

    return combine(YESNO, run, left, right)
