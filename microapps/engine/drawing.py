"""Components, compiled to functions that make their nodes of the view tree."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ...providers.contract.errors import Refusal
from ..language.code import Code, Frame, Read
from ..language.compiler import Scope
from ..language.functions import bearing, distance_km
from ..language.syntax import Expression, Name, Template
from ..language.values import Kind, Row, ago, show
from ..manifest import components as c
from ..view import FieldNode, FormNode, Item, Node, State
from ..wording import Fault, require, within
from .steps import Flows, Form, caption

_MAX_LINE_POINTS = 120
_LEAST_FUEL = 1000  # One greedy component leaves the simple ones readable.
_COMPASS = ("N", "NE", "E", "SE", "S", "SW", "W", "NW")
_NOTICES: dict[State, str] = {  # The worst comes first.
    "denied": "Not allowed to read this; install the app again to allow it.",
    "error": "Its source is not available.",
    "loading": "Waiting for the first reading.",
    "stale": "stale",
    "partial": "Older entries are left out.",
}


@dataclass(frozen=True, slots=True)
class Canvas:
    frame: Frame
    guest: bool
    states: Mapping[str, State]
    """Of each query that the app reads, by the app's name for it."""
    owner: str


Draw = Callable[[Canvas], list[Node]]
_Content = Callable[[Canvas], dict[str, Any]]


@dataclass(frozen=True, slots=True)
class ViewCompiler:
    scope: Scope
    forms: Mapping[str, Form]
    flows: Flows
    public: bool = False
    """Whether guests see these components, because of their own key or their group's."""

    def components(self, parts: Sequence[c.AnyComponent]) -> Draw:
        draws = []
        for n, part in enumerate(parts):
            with within(n):
                compiler = replace(self, public=True) if part.guests else self
                draws.append(_Component(compiler, part).draw)
        return lambda canvas: [node for draw in draws for node in draw(canvas)]


def form_node(form: Form) -> FormNode:
    fields = [
        FieldNode(name, f.label or caption(name), f.type, f.required, f.options, f.default)
        for name, f in form.fields.items()
    ]
    return FormNode(form.name, form.label, form.keywords, fields)


class _Component:
    """One component, compiled by the method that is named after its keyword."""

    def __init__(self, compiler: ViewCompiler, part: c.AnyComponent) -> None:
        self._compiler, self._part = compiler, part
        self._reads: set[Read] = set()
        self._forms: list[Form] = []
        self._shown = self._code("if", part.if_, Kind.YESNO) if part.if_ else None
        self._stale = self._code("stale", part.stale, Kind.YESNO) if part.stale else None
        self._content: _Content = getattr(self, f"_{part.keyword()}")(part)
        # A guest's forms, and the groups that may hold them, are theirs to see.
        self._offered = isinstance(part, c.FormView | c.Buttons | c.Group)
        flows, forms = compiler.flows, compiler.forms.values()
        flows.reads |= self._reads
        if compiler.public or (self._offered and any(form.guests for form in forms)):
            flows.to_guests |= self._reads
            flows.shown_to_guests = True

    def draw(self, canvas: Canvas) -> list[Node]:
        if canvas.guest and not (self._compiler.public or self._offered):
            return []
        frame, node = canvas.frame, Node(self._part.keyword(), self._part.label)
        frame.it, frame.fuel = {}, max(frame.fuel, _LEAST_FUEL)
        try:
            if self._shown and not self._shown(frame):
                return []
            stale = self._stale and self._stale(frame)
            forms = [form_node(form) for form in self._forms if form.guests or not canvas.guest]
            node = replace(node, forms=forms, **self._content(canvas))
        except Refusal as refusal:
            return [replace(node, state="error", notice=str(refusal))]
        if self._offered:
            return [node] if node.forms or node.children else []
        states = {canvas.states.get(read.name) for read in self._reads if read.source != "event"}
        return [self._in_state(node, states | {"stale"} if stale else states)]

    def _in_state(self, node: Node, states: set[Any]) -> Node:
        state = next((state for state in _NOTICES if state in states), None)
        has_content = node.text or node.items or node.pixels
        if state and (has_content or state != "stale"):
            notice = " ".join(filter(None, [node.notice, _NOTICES[state]]))
            return replace(node, state=state, notice=notice)
        if has_content:
            return node
        return replace(node, state="empty", notice=self._part.empty or "Nothing yet.")

    def _code(
        self, key: str, tree: Expression | Template, *kinds: Kind, rows: Code | None = None
    ) -> Code:
        scope = self._compiler.scope.about(rows.table) if rows else self._compiler.scope
        with within(key):
            code = scope.text(tree) if isinstance(tree, Template) else scope.compile(tree)
            self._reads |= code.reads
            return code.expect(*kinds) if kinds else code

    def _rows(self, key: str, tree: Expression) -> Code:
        code = self._code(key, tree)
        with within(key):
            return replace(code, type=code.table)

    def _offer(self, key: str, *names: str) -> _Content:
        for name in names:
            require("form", name, self._compiler.forms, key)
            self._forms.append(self._compiler.forms[name])
            self._compiler.flows.placed_forms.add(name)
        return lambda _: {}

    def _items(self, rows: Code, limit: int, item: Callable[[Frame], Item]) -> _Content:
        def content(canvas: Canvas) -> dict[str, Any]:
            found = rows(canvas.frame) or []
            items = [item(frame) for frame in _each(canvas.frame, found[:limit])]
            more = len(found) - len(items)
            return {"items": items, "notice": f"And {more} more." if more else ""}

        return content

    def _text(self, part: c.Text) -> _Content:
        text = self._code("text", part.text)
        return lambda canvas: {"text": text(canvas.frame)}

    def _alert(self, part: c.Alert) -> _Content:
        text = self._code("alert", part.alert)
        return lambda canvas: {"text": text(canvas.frame), "level": part.level}

    def _metric(self, part: c.Metric) -> _Content:
        value = self._code("metric", Template((part.metric,)))
        unit = self._code("unit", part.unit or Template(()))

        def content(canvas: Canvas) -> dict[str, Any]:
            text = value(canvas.frame)
            return {"text": text and f"{text} {unit(canvas.frame)}".strip()}

        return content

    def _progress(self, part: c.Progress) -> _Content:
        codes = [self._code(key, getattr(part, key), Kind.NUMBER) for key in ("progress", "of")]

        def content(canvas: Canvas) -> dict[str, Any]:
            done, whole = (code(canvas.frame) for code in codes)
            if done is None or not whole:
                return {}
            text = " of ".join(show(n, Kind.NUMBER, canvas.frame.clock) for n in (done, whole))
            return {"text": text, "fraction": min(max(done / whole, 0.0), 1.0)}

        return content

    def _image(self, part: c.Image) -> _Content:
        lines = part.image.split()
        if not part.label:
            raise Fault("an image needs a label, for those who cannot see it; add one")
        if not 0 < len(lines) <= 64 or any(len(line) > 64 or line.strip("#.") for line in lines):
            raise Fault("should be up to 64 lines of up to 64 '#' and '.', after a '|'", "image")
        pixels = [line.ljust(max(map(len, lines)), ".") for line in lines]
        return lambda _: {"pixels": pixels}

    def _list(self, part: c.List) -> _Content:
        rows = self._rows("list", part.list)
        text = self._code("item", part.item, rows=rows)
        return self._items(rows, part.limit, lambda frame: Item([text(frame)]))

    def _table(self, part: c.Table) -> _Content:
        rows = self._rows("table", part.table)
        with within("columns"):
            cells = [self._code(label, cell, rows=rows) for label, cell in part.columns.items()]
        items = self._items(rows, part.limit, lambda frame: Item([cell(frame) for cell in cells]))
        return lambda canvas: items(canvas) | {"columns": list(part.columns)}

    def _checklist(self, part: c.Checklist) -> _Content:
        rows = self._rows("checklist", part.checklist)
        text = self._code("item", part.item, rows=rows)
        done = self._code("done", part.done, Kind.YESNO, rows=rows)
        if part.toggle:
            self._offer("toggle", part.toggle)
            if not self._forms[0].fields:
                raise Fault("that form needs a field for the item's text; add one", "toggle")
        return self._items(rows, part.limit, lambda frame: Item([text(frame)], bool(done(frame))))

    def _timeline(self, part: c.Timeline) -> _Content:
        rows = self._rows("timeline", part.timeline)
        text = self._code("item", part.item, rows=rows)
        time = self._code("time", part.time or Name("at"), Kind.TIME, rows=rows)

        def item(frame: Frame) -> Item:
            at = time(frame)
            return Item(["" if at is None else ago(frame.clock.now - at), text(frame)])

        newest_first = replace(rows, run=lambda f, row: (rows.run(f, row) or [])[::-1])
        return self._items(newest_first, part.limit, item)

    def _chart(self, part: c.Chart) -> _Content:
        rows = self._rows("chart", part.chart)
        x = self._code("x", part.x, Kind.TEXT, Kind.NUMBER, Kind.TIME, rows=rows)
        y = self._code("y", part.y, Kind.NUMBER, rows=rows)

        def point(frame: Frame) -> Item:
            across, up = x(frame), y(frame)
            cells = [show(across, x.kind, frame.clock), show(up, y.kind, frame.clock)]
            return Item(cells, x=None if x.kind is Kind.TEXT else across, y=up)

        def line(canvas: Canvas) -> dict[str, Any]:
            frame, found = canvas.frame, rows(canvas.frame) or []
            known = [(x(f), y(f), f.it) for f in _each(frame, found)]
            known = sorted((p for p in known if None not in p[:2]), key=lambda p: p[0])
            if not known:
                return {}
            items = [point(f) for f in _each(frame, _thinned(known))]
            low, high = (pick(items, key=lambda i: i.y or 0).cells[1] for pick in (min, max))
            return {"items": items, "text": f"low {low}, high {high}, last {items[-1].cells[1]}"}

        return self._items(rows, part.limit, point) if x.kind is Kind.TEXT else line

    def _map(self, part: c.Map) -> _Content:
        rows = self._rows("map", part.map)
        start = self._rows("from", part.from_) if part.from_ else rows
        text = self._code("item", part.item, rows=rows)
        for key, table in [("map", rows), ("from", start)]:
            for axis in ("latitude", "longitude"):
                self._code(key, Name(axis), Kind.NUMBER, rows=table)
        placed = replace(rows, run=lambda f, row: list(filter(_place, rows.run(f, row) or [])))

        def origin(canvas: Canvas, found: Sequence[Row]) -> tuple[Row | None, str]:
            """Where distances are measured from, and a notice unless it is the `from` row."""
            frame = canvas.frame
            if part.from_ and (given := list(filter(_place, (start(frame) or [])[-1:]))):
                return given[0], ""
            own = [row for row in found if row.get("by") == canvas.owner][-1:]
            for each in _each(frame, own or ([] if part.from_ else found[:1])):
                return each.it, f"Measured from {text(each)}."
            return None, "This node's position is not known, so no distances are shown."

        def content(canvas: Canvas) -> dict[str, Any]:
            if not (found := placed(canvas.frame)):
                return {}
            row, notice = origin(canvas, found)

            def pin(frame: Frame) -> Item:
                return _pin(text(frame), row or found[0], frame.it, is_measured=row is not None)

            shown = self._items(placed, part.limit, pin)(canvas)
            return shown | {"notice": f"{shown['notice']} {notice}".strip()}

        return content

    def _form(self, part: c.FormView) -> _Content:
        return self._offer("form", part.form)

    def _buttons(self, part: c.Buttons) -> _Content:
        return self._offer("buttons", *part.buttons)

    def _group(self, part: c.Group) -> _Content:
        with within("group"):
            draw = self._compiler.components(part.group)
        if _has_public(part):  # A guest who sees anything inside it learns that its `if` holds.
            self._compiler.flows.to_guests |= self._reads
        return lambda canvas: {"children": draw(canvas)}


def _has_public(part: c.AnyComponent) -> bool:
    return part.guests or (isinstance(part, c.Group) and any(map(_has_public, part.group)))


def _each(frame: Frame, rows: Sequence[Row]) -> Iterator[Frame]:
    for frame.it in rows:
        yield frame


def _thinned(points: Sequence[tuple[float, float, Row]]) -> list[Row]:
    """The lowest and highest of each stretch, so that no spike is lost, and both ends."""
    step, kept = math.ceil(2 * len(points) / _MAX_LINE_POINTS), {0, len(points) - 1}
    for first in range(0, len(points), step):
        stretch = range(first, min(first + step, len(points)))
        kept |= {pick(stretch, key=lambda n: points[n][1]) for pick in (min, max)}
    return [points[n][2] for n in sorted(kept)]


def _place(row: Row) -> tuple[float, float] | None:
    north, east = row.get("latitude"), row.get("longitude")
    if north is None or east is None or abs(north) > 90 or abs(east) > 180:
        return None
    return north, east


def _pin(name: str, start: Row, row: Row, is_measured: bool) -> Item:
    origin, place = ((each["latitude"], each["longitude"]) for each in (start, row))
    km, degrees = distance_km(*origin, *place), bearing(*origin, *place)
    far = f"{km * 1000:.0f} m" if km < 1 else f"{km:.1f} km"
    way = f"{far} {_COMPASS[round(degrees / 45) % 8]} ({round(degrees) % 360}°)"
    where = way if km and is_measured else ", ".join(f"{round(n, 5):.10g}" for n in place)
    turn = math.radians(degrees)
    return Item([name, where], x=km * math.sin(turn), y=km * math.cos(turn))
