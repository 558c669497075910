"""An app's expressions, templates and typed values: parsed, printed, checked and run."""

from contextlib import suppress

from waypost.microapps.fixtures import NOON
from waypost.microapps.language.code import Code, Frame, Table
from waypost.microapps.language.compiler import Scope
from waypost.microapps.language.functions import FUNCTIONS
from waypost.microapps.language.syntax import parse_expression, parse_template
from waypost.microapps.language.values import MAX_TEXT_CHARS, Kind, read, show
from waypost.microapps.wording import Fault
from waypost.providers.contract.errors import Refusal

_ROWS = [{"s": "Ana", "n": 1.0, "w": NOON.now}, {"s": "ANA", "n": -1e308}, {"n": 1e308}, {}]
_TABLE = Table({"s": Kind.TEXT, "n": Kind.NUMBER, "w": Kind.TIME})
_NAMES = {
    "t": (_TABLE, _ROWS),
    "e": (_TABLE, []),
    "a": (Kind.NUMBER, 2.5),
    "b": (Kind.NUMBER, None),
    "c": (Kind.NUMBER, 1e308),
    "d": (Kind.DURATION, 90.0),
    "x": (Kind.TEXT, "Zoë 3,5"),
    "y": (Kind.YESNO, True),
    "now": (Kind.TIME, NOON.now),
}
_SCOPE = Scope(
    {name: Code(kind, lambda _f, _r, v=value: v) for name, (kind, value) in _NAMES.items()}, _TABLE
)


def seeds():
    texts = [
        *(f"{name}({args})" for name in FUNCTIONS for args in ("t, n", "a, c", "x", "now - d * c")),
        *("1 + 2 * 3 - -4 / b", "not (a < 20 or y) and x != 'it''s'", "now - 1.5h + 30min"),
        *("where(t, s == it.s).n", "reverse(tally(t, s, n)).total", "if(y, either(b, 7), a)"),
        *("distance(0, c, a, -179.5)", "bearing(0, 0, c, -1)", 'contains(x, "ë")', "count(e)"),
        *("$x has ${sum(t, n)} at $t.w, $$5 ${d * a}", "1.234,5", "−20 %", "1 hr, 30 mins"),
        *("2026-07-06T09:05Z", "16 Jul 2026 2:30 PM", "16.7.2026 14:30", "in 150m", "2d ago"),
    ]
    return [text.encode() for text in texts]


def check(data):
    text = data.decode(errors="replace")
    with suppress(Fault, Refusal):
        tree = _round_trip(parse_expression, text)
        code = _SCOPE.compile(tree)
        show(code(Frame(NOON, {}, _ROWS[0])), code.kind, NOON)
    with suppress(Fault, Refusal):
        _SCOPE.text(_round_trip(parse_template, text))(Frame(NOON, {}, _ROWS[0]))
    for kind in Kind:
        with suppress(Fault):
            show(read(text, kind, NOON), kind, NOON)


def _round_trip(parse, text):
    tree = parse(text)
    if len(printed := str(tree)) <= MAX_TEXT_CHARS:
        try:
            assert parse(printed) == tree, printed
        except Fault as fault:
            raise AssertionError(f"cannot read back {printed}") from fault
    return tree
