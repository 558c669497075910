"""An app's records, which come out the same whatever the order or number of their edits.

Each field keeps the value with the highest stamp, and a removal takes all that is stamped before
it. A stamp is its writer's time in milliseconds, raised above any that the record has, so an edit
always beats what its writer saw, however wrong the clocks are. A number that was added to is its
last plain value and every shift stamped after that, so withdrawals at two nodes both count. So
that shifts cannot pile up, a node may replace its own, and only its own, with their sum.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple

from ...microapps import Change, Clock, Row, Value
from ...microapps.manifest.model import Records
from ..kernel.record import Clock as NodeClock
from ..kernel.record.clock import EARLIEST_BELIEVABLE_WALL
from .shelf import AppShelf

MAX_SHIFTS = 200
"""Of one record, which must fit a bundle. Past it, each node sums up its own."""

_PLACES = 9

Entries = dict[str, list[Any]]
"""As they are stored, by id."""


class Shift(NamedTuple):
    amount: float
    node: int
    """A few bytes of the key of the node that made it."""
    span_ms: int = 0
    """It stands for all of that node's shifts to this field for so long before it."""


class _Shifted(NamedTuple):
    stamp: int
    by: str
    field: str
    amount: float
    node: int
    span_ms: int

    @property
    def since(self) -> int:
        return self.stamp - self.span_ms

    def includes(self, other: "_Shifted") -> bool:
        is_alike = (self.node, self.field) == (other.node, other.field)
        return is_alike and self.since <= other.stamp < self.stamp


class Edit(NamedTuple):
    id: str
    stamp: int
    values: Mapping[str, Value | Shift] | None
    """With `by`. None removes the record."""
    is_added: bool = False
    """Whether a form added it, which sets off the `added` rules wherever it arrives."""


class _Entry(NamedTuple):
    """A record as it is stored. A shelf holds it as a list, in this order."""

    stamp: int
    row: dict[str, Any]
    earlier: dict[str, int]
    """The stamps of the fields that the latest edit left alone."""
    removed: int
    shifts: Sequence[Sequence[Any]] = ()
    """The values of each `_Shifted`, in order."""
    bases: Mapping[str, Value] = {}
    """The plain values of the fields that `row` has shifted."""

    def cells(self) -> dict[str, tuple[int, Value]]:
        plain = {k: v for k, v in {**self.row, **self.bases}.items() if k not in ("id", "at")}
        return {name: (self.earlier.get(name, self.stamp), value) for name, value in plain.items()}

    def shifted(self) -> list[_Shifted]:
        return [_Shifted(*each) for each in self.shifts]

    def counted(self) -> list[_Shifted]:
        """The shifts that apply. A sum that began before the plain value is left out whole."""
        cells = self.cells()
        return [s for s in self.shifted() if s.field in cells and s.since > cells[s.field][0]]

    def summed(self, field: str, shift: Shift, stamp: int) -> Shift:
        own = [s for s in self.counted() if (s.node, s.field) == (shift.node, field)]
        amount = round(sum(s.amount for s in own) + shift.amount, _PLACES)
        return Shift(amount, shift.node, stamp - min((s.since for s in own), default=stamp))


_ABSENT = _Entry(0, {}, {}, 0, [])


def _merged(entry: _Entry, edit: Edit, now: float) -> _Entry:
    cells, removed, shifts = entry.cells(), entry.removed, set(entry.shifted())
    if edit.values is None:
        removed = max(removed, edit.stamp)
    for name, value in (values := edit.values or {}).items():
        if isinstance(value, Shift):
            shifts.add(_Shifted(edit.stamp, str(values.get("by", "")), name, *value))
        else:
            rivals = cells.get(name, (0, None)), (edit.stamp, value)
            cells[name] = max(rivals, key=lambda cell: (cell[0], repr(cell[1])))
    cells = {name: cell for name, cell in cells.items() if cell[0] > removed}
    sums = [each for each in shifts if each.span_ms]
    live = [
        [*each]
        for each in sorted(shifts)
        if each.stamp > cells.get(each.field, (removed,))[0]
        and not any(total.includes(each) for total in sums)
    ]
    stamp = max(entry.stamp, edit.stamp)
    at = entry.row["at"] if stamp == entry.stamp else _believed(stamp / 1000, now)
    row: dict[str, Any] = {name: value for name, (_, value) in cells.items()}
    earlier = {name: cell[0] for name, cell in cells.items() if cell[0] < stamp}
    bases: dict[str, Value] = {}
    for each in _Entry(stamp, row, earlier, removed, live).counted() if live else ():
        if row[each.field] is not None:
            bases.setdefault(each.field, row[each.field])
            row[each.field] = round(row[each.field] + each.amount, _PLACES)
    return _Entry(stamp, row | {"id": edit.id, "at": at}, earlier, removed, live, bases)


def _reshaped(entry: _Entry, row: Row, shape: Records, names: Mapping[str, str]) -> _Entry:
    """In the new shape. A new field gets the lowest stamp, so any other node's value wins."""
    earlier = dict.fromkeys(shape.fields, entry.removed + 1)
    earlier |= {names.get(key, key): stamp for key, (stamp, _) in entry.cells().items()}
    counters = {
        key: name
        for key, name in names.items()
        if key in entry.bases and row.get(name) == entry.row[key]
    }
    shifts = [
        [*s._replace(field=counters[s.field])] for s in entry.shifted() if s.field in counters
    ]
    return entry._replace(
        row=dict(row),
        earlier={key: at for key, at in earlier.items() if key in row and at < entry.stamp},
        shifts=shifts,
        bases={name: entry.bases[key] for key, name in counters.items()},
    )


def _empty_fields(values: Mapping[str, object]) -> list[str]:
    return [name for name, value in values.items() if value in (None, "")]


def _believed(written_at: float, now: float) -> float:
    """A date in the future would put off an overdue alert, and one in 1970 would raise it."""
    return written_at if EARLIEST_BELIEVABLE_WALL < written_at < now else now


class Table:
    """One collection of an app's records, with what is needed to merge edits into it."""

    def __init__(self, shelf: AppShelf, shape: Records, clock: NodeClock) -> None:
        self._shelf, self._shape, self._clock = shelf, shape, clock
        is_common = shape.share and shape.key not in (None, "by")
        self._blanks = {
            key: field.read("", Clock())
            for key, field in shape.fields.items()
            if is_common and field.may_be_blank and key != shape.key
        }
        """The values of the fields that may be missing from a record that several nodes add."""
        # Stamps must rise though the clock is behind after a restart. But a shared table may hold
        # stamps from another node's wrong clock, which must not spread to other records.
        own = () if shape.share else self._shelf.items.values()
        self._last_stamp: int = max((entry[0] for entry in own), default=0)
        self.rows: list[Row] = []
        """Oldest first. A record is left out until all its fields have come."""
        self._list()

    def on(self, shelf: AppShelf) -> "Table":
        """The same table, on another shelf that holds the same."""
        twin = copy(self)
        twin._shelf = shelf
        return twin

    def follow(self, twin: "Table", has_own_changes: bool) -> None:
        """After its shelf has adopted the twin's."""
        self._last_stamp, self.rows = max(self._last_stamp, twin._last_stamp), twin.rows
        if has_own_changes:
            self._list()

    def stamped(self, changes: Iterable[Change], node: int) -> Iterator[Edit]:
        seen = set()  # A record's entry does not yet show an earlier one of these changes.
        for change in changes:
            now_ms, entry = int(self._clock.wall() * 1000), self._entry(change.id)
            self._last_stamp = max(now_ms, self._last_stamp + 1, entry.stamp + 1)
            amounts = change.shifts if self._shape.share else {}
            shifts = {k: Shift(round(float(n), _PLACES), node) for k, n in amounts.items()}
            if len(entry.shifts) >= MAX_SHIFTS and change.id not in seen:
                shifts = {k: entry.summed(k, n, self._last_stamp) for k, n in shifts.items()}
            is_new = entry.stamp == entry.removed and change.id not in seen
            seen.add(change.id)
            values = None if change.values is None else {**change.values, **shifts, "by": change.by}
            if values and is_new and (blanks := self._blanks.keys() & _empty_fields(values)):
                # Left empty by a node that lacked the record, so any value at another node wins.
                yield Edit(change.id, entry.removed + 1, {k: values.pop(k) for k in sorted(blanks)})
            yield Edit(change.id, self._last_stamp, values)

    def merge(self, edits: Iterable[Edit], causes: Sequence[int]) -> list[Edit]:
        """Returns those that were news."""
        entries: dict[str, _Entry] = {}
        news = []
        for edit in edits:
            before = entries.get(edit.id) or self._entry(edit.id)
            if (after := _merged(before, edit, self._clock.wall())) != before:
                entries[edit.id] = after
                news.append(edit)
        if entries:
            self._shelf.put({id_: self._stored(entry) for id_, entry in entries.items()}, causes)
            if surplus := self._list():
                self._shelf.put(dict.fromkeys(surplus), causes)
        return news

    def edits(self, id_: str, since: int) -> list[Edit]:
        """What brings another node's copy of a record up to date, oldest first."""
        entry = self._entry(id_)
        by_stamp: dict[int, dict[str, Value | Shift]] = {}
        for name, (stamp, value) in entry.cells().items():
            by_stamp.setdefault(stamp, {})[name] = value
        edits = [Edit(id_, entry.removed, None)]
        for stamp, by, name, *shift in entry.shifts:
            edits.append(Edit(id_, stamp, {"by": by, name: Shift(*shift)}))
            if by_stamp.get(stamp) == {"by": by}:
                del by_stamp[stamp]
        edits += [Edit(id_, stamp, values) for stamp, values in by_stamp.items()]
        return sorted((each for each in edits if each.stamp >= since), key=attrgetter("stamp"))

    def is_behind(self, id_: str, stamp: int) -> bool:
        """Whether an edit so stamped is later than all that the record has had."""
        return stamp > self._entry(id_).stamp

    def ids(self) -> list[str]:
        """Those of removed records too."""
        return list(self._shelf.items)

    def migrated(self, rows: Iterable[Row], shape: Records, names: Mapping[str, str]) -> Entries:
        """For `fill`. `rows` are its own in a new `shape`, whose `names` are given by the old.

        Stamps, shifts and removals carry over, so that nodes which migrate apart still agree.
        """
        entries = {id_: each for id_, each in self._shelf.items.items() if each[0] == each[3]}
        stamp = 0
        for row in rows:
            if (entry := self._entry(row["id"])).stamp > entry.removed:
                entry = _reshaped(entry, row, shape, names)
            else:  # Its key has changed.
                entry = _Entry(max(stamp + 1, round(row["at"] * 1000)), dict(row), {}, 0, [])
            stamp, entries[row["id"]] = entry.stamp, list(entry)
        return entries

    def fill(self, entries: Entries, causes: Sequence[int]) -> None:
        """In place of all that it holds."""
        self._shelf.replace(entries, causes)
        stamps = () if self._shape.share else (entry[0] for entry in entries.values())
        self._last_stamp = max(stamps, default=0)
        self._list()

    def _entry(self, id_: str) -> _Entry:
        return _Entry(*self._shelf.items.get(id_, _ABSENT))

    def _stored(self, entry: _Entry) -> list[Any] | None:
        """Only a shared record's removal is remembered, against an older edit that comes late."""
        return list(entry) if self._shape.share or entry.stamp > entry.removed else None

    def _list(self) -> list[str]:
        """Returns the ids that there is no room for."""
        entries = self._shelf.items
        whole, keep = len(self._shape.fields) + len(("id", "at", "by")), self._shape.keep
        ordered = sorted(map(entries.__getitem__, sorted(entries)), key=itemgetter(0))
        rows = [
            self._blanks | row if len(row) < whole and self._shape.key in row else row
            for row in map(itemgetter(1), ordered)
        ]
        shown = [row for row in rows if len(row) == whole]
        hidden = [row for row in rows if len(row) != whole]
        self.rows = shown[-keep:]
        return [row["id"] for row in shown[:-keep] + hidden[:-keep]]
