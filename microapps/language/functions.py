"""Every function that an expression can call. Each is total: unknown in, unknown out."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from operator import itemgetter
from typing import Any

from ..wording import Fault, fold
from .code import CHARS_PER_FUEL, Code, Frame, Read, Table, Type, combine
from .values import Kind, Row, ago, conform

TEXT, NUMBER, YESNO, TIME, DURATION = Kind
_EARTH_KM = 6371.0
Rows = Sequence[Row]


def distance_km(north_1: float, east_1: float, north_2: float, east_2: float) -> float:
    a, b, turn = map(math.radians, (north_1, north_2, east_2 % 360 - east_1 % 360))
    half = math.sin((b - a) / 2) ** 2 + math.cos(a) * math.cos(b) * math.sin(turn / 2) ** 2
    return 2 * _EARTH_KM * math.asin(math.sqrt(min(1.0, max(0.0, half))))


def bearing(north_1: float, east_1: float, north_2: float, east_2: float) -> float:
    a, b, turn = map(math.radians, (north_1, north_2, east_2 % 360 - east_1 % 360))
    north = math.cos(a) * math.sin(b) - math.sin(a) * math.cos(b) * math.cos(turn)
    return math.degrees(math.atan2(math.sin(turn) * math.cos(b), north)) % 360


def finite(number: float) -> float | None:
    return number if math.isfinite(number) else None


def _past(frame: Frame, time: float) -> bool:
    if time > frame.clock.now:
        frame.wake(time)
    return time <= frame.clock.now


# Only a receipt from the recipient may read as an arrival. The other states are plain already.
_DELIVERY = {
    "pending": "waiting to go",
    "provider_accepted": "on air, no receipt yet",
    "relay_custody": "with a relay, no receipt yet",
    "partially_delivered": "delivered to some",
    "expired": "no receipt in time",
}

_PLAIN: dict[str, tuple[tuple[Kind, ...], Kind, Callable[..., Any]]] = {
    "past": ((TIME,), YESNO, _past),
    "ago": ((TIME,), TEXT, lambda frame, time: ago(frame.clock.now - time)),
    "clock": ((TIME,), TEXT, lambda frame, time: f"{frame.clock.local(time):%H:%M}"),
    "number": ((TEXT,), NUMBER, lambda f, text: conform(f.folded(text), NUMBER, f.clock)),
    "delivery": ((TEXT,), TEXT, lambda _, state: _DELIVERY.get(state, state)),
    "abs": ((NUMBER,), NUMBER, lambda _, number: abs(number)),
    "round": ((NUMBER, NUMBER), NUMBER, lambda _, n, places: round(n, int(min(max(places, 0), 9)))),
    "contains": ((TEXT, TEXT), YESNO, lambda f, text, part: f.folded(part) in f.folded(text)),
    "starts": (
        (TEXT, TEXT),
        YESNO,
        lambda f, text, part: f.folded(text).startswith(f.folded(part)),
    ),
    "distance": ((NUMBER,) * 4, NUMBER, lambda _, *degrees: distance_km(*degrees)),
    "bearing": ((NUMBER,) * 4, NUMBER, lambda _, *degrees: bearing(*degrees)),
}


def _keys(values: list[Any]) -> list[Any]:
    folded = {value: fold(value) for value in set(values) if isinstance(value, str)}
    return [folded.get(value, value) for value in values] if folded else values


def _sort(rows: Rows, values: list[Any]) -> Rows:
    pairs = list(zip(_keys(values), rows, strict=True))
    known = sorted((pair for pair in pairs if pair[0] is not None), key=itemgetter(0))
    return [row for _, row in known] + [row for key, row in pairs if key is None]


def _latest(rows: Rows, values: list[Any]) -> Rows:
    last = {key: n for n, key in enumerate(_keys(values))}
    return [rows[n] for n in sorted(last.values())]


def _tally(_: Rows, values: list[Any], amounts: list[Any] | None = None) -> Rows:
    groups: dict[Any, dict[str, Any]] = {}
    for key, value, amount in zip(_keys(values), values, amounts or [1] * len(values), strict=True):
        groups.setdefault(key, {"key": value, "total": 0.0})["total"] += amount or 0
    return [group | {"total": finite(group["total"])} for group in groups.values()]


def _join(_: Rows, values: list[Any], marks: list[Any] | None = None) -> str:
    return str(marks[0] or "" if marks else ", ").join(filter(None, values))


def _of_known(reduce: Callable[[list[float]], float], empty: float | None) -> Callable[..., Any]:
    def apply(_: Rows, values: list[Any]) -> float | None:
        known = [value for value in values if value is not None]
        return finite(reduce(known)) if known else empty

    return apply


_AMOUNTS = (NUMBER, DURATION)
# By name: the kinds that the expression for each row may have, and what is done with its values.
_PER_ROW: dict[str, tuple[tuple[Kind, ...], Callable[..., Any]]] = {
    "where": ((YESNO,), lambda rows, keep: [r for r, k in zip(rows, keep, strict=True) if k]),
    "sort": (tuple(Kind), _sort),
    "latest": (tuple(Kind), _latest),
    "tally": (tuple(Kind), _tally),
    "join": ((TEXT,), _join),
    "sum": (_AMOUNTS, _of_known(sum, 0.0)),
    "mean": (_AMOUNTS, _of_known(lambda values: sum(values) / len(values), None)),
    "min": ((*_AMOUNTS, TIME), _of_known(min, None)),
    "max": ((*_AMOUNTS, TIME), _of_known(max, None)),
}
_THIRD = {"tally": NUMBER, "join": TEXT}
"""The kind of the third argument, for those that may have one."""
PER_ROW = frozenset(_PER_ROW)
"""Functions of a table whose other arguments are worked out for each of its rows."""
FUNCTIONS = (*_PER_ROW, "count", "reverse", "if", "known", "either", *_PLAIN)


def call(name: str, args: Sequence[Code]) -> Code:
    """Raises `Fault` if the arguments do not suit the function."""
    if name in _PER_ROW:
        return _per_row(name, args)
    if name in _PLAIN:
        kinds, result, function = _PLAIN[name]
        _count(args, len(kinds))
        code = _strict(result, function, [a.expect(k) for a, k in zip(args, kinds, strict=True)])
        return replace(code, reads=code.reads | {Read("clock")}) if name == "ago" else code
    _count(args, {"if": 3, "either": 2}.get(name, 1))
    first = args[0].run
    if name == "count":
        args[0].table  # noqa: B018 - refuses anything else
        return _strict(NUMBER, lambda _, rows: float(len(rows)), args)
    if name == "reverse":
        return _strict(args[0].table, _reverse, args)
    if name == "known":
        return combine(YESNO, lambda f, r: first(f, r) not in (None, ""), args[0].expect(*Kind))
    kind, one, other = args[-2].kind, args[-2].run, args[-1].expect(args[-2].kind).run
    if name == "either":
        return combine(
            kind, lambda f, r: other(f, r) if (v := one(f, r)) in (None, "") else v, *args
        )
    args[0].expect(YESNO)
    return combine(kind, lambda f, r: one(f, r) if first(f, r) else other(f, r), *args)


def _reverse(frame: Frame, rows: Rows) -> Rows:
    frame.spend(len(rows) // 16)
    return rows[::-1]


def _count(args: Sequence[Code], wanted: int) -> None:
    if len(args) != wanted:
        raise Fault(f"takes {wanted} argument{'s' * (wanted > 1)}, not {len(args)}")


def _strict(result: Type, function: Callable[..., Any], args: Sequence[Code]) -> Code:
    runs = [arg.run for arg in args]

    def run(frame: Frame, row: Row) -> Any:
        values = [each(frame, row) for each in runs]
        return None if None in values else function(frame, *values)

    return combine(result, run, *args)


def _per_row(name: str, args: Sequence[Code]) -> Code:
    kinds, function = _PER_ROW[name]
    _count(args, 3 if name in _THIRD and len(args) > 2 else 2)
    table, key = args[:2]
    columns = [key.expect(*kinds), *(third.expect(_THIRD[name]) for third in args[2:])]
    result: Type = table.table if name in ("where", "sort", "latest") else key.kind
    if name == "tally":
        result = Table({"key": key.kind, "total": NUMBER})

    def run(frame: Frame, row: Row) -> Any:
        rows = table.run(frame, row)
        if rows is None:
            return None
        values = [column.over(frame, rows) for column in columns]
        if key.kind is TEXT:
            frame.spend(len(rows) + sum(map(len, filter(None, values[0]))) // CHARS_PER_FUEL)
        return function(rows, *values)

    return combine(result, run, *args)


def lookup(scan: Code, table: Code, field: str, wanted: Code) -> Code:
    """`scan`, which is `where(table, field == wanted)` over text, by an index.

    A join, such as each message with its reply, then costs its rows and not their square.
    """

    def run(frame: Frame, row: Row) -> Any:
        rows, text = table.run(frame, row), wanted.run(frame, row)
        if rows is None or text is None:
            return rows and []
        if (key := (id(rows), field)) not in frame.cache:
            index: dict[str, list[Row]] = {}
            for each in rows:
                if (value := each.get(field)) is not None:
                    index.setdefault(frame.folded(value), []).append(each)
            frame.cache[key] = index, rows  # While the rows are held, their id is not reused.
        return frame.cache[key][0].get(frame.folded(text), [])

    return replace(scan, run=run)
