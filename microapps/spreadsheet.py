"""Records to and from CSV, as spreadsheets save it."""

import csv
import io
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any

from ..providers.contract.errors import Refusal
from .app import STAMP, App
from .engine.steps import record_id
from .language.values import SLASHED_DATE, Clock, Kind, Row, Value, show
from .manifest.model import Records
from .manifest.parts import Field
from .runtime import Import
from .wording import Fault, fold, one_line, quoted, unknown

MAX_CSV_CHARS = 16 << 20
MAX_COLUMNS = 16_384
"""As many as a spreadsheet has."""
_SEPARATORS = ",;\t|"
_MAX_TITLE_ROWS = 30
_TOTALS = ("total", "totals", "sum", "grandtotal")
# A spreadsheet would run text that begins so. An apostrophe before it keeps it text.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_TWO_WAYS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_OWED = re.compile(r"\((\d[^)]*)\)|(\d[^-]*)-")
"""How accounts write a negative number."""


def export_csv(app: App, name: str, rows: Sequence[Row], clock: Clock) -> str:
    """Every field of the records `name`, then the `at` and `by` of each."""
    kinds = {key: field.kind for key, field in _records(app, name).fields.items()}
    kinds |= {"at": Kind.TIME, "by": Kind.TEXT}
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(kinds)
    for row in rows:
        writer.writerow(_cell(row.get(key), kind, clock) for key, kind in kinds.items())
    return text.getvalue()


def _cell(value: Value, kind: Kind, clock: Clock) -> str:
    return as_text(value) if isinstance(value, str) else show(value, kind, clock)


def as_text(cell: str) -> str:
    """So that no spreadsheet takes it for a formula."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def import_csv(app: App, name: str, text: str, clock: Clock) -> Import:
    """The event that adds every row. Raises `Refusal`, with the line, if any cannot be read."""
    records = _records(app, name)
    if len(text) > MAX_CSV_CHARS:
        raise too_large()
    text = text.removeprefix("\ufeff")
    names = {_heading(key): key for key in [*STAMP, *records.fields]}
    names = {_heading(f.label): key for key, f in records.fields.items() if f.label} | names
    separator, skipped = _find_heading(text, names, records)
    reader = _reader(text, separator)
    try:
        heading: list[str] = next(islice(reader, skipped, None), [])
        if len(heading) > MAX_COLUMNS:
            raise Fault(f"it has over {MAX_COLUMNS:,} columns; remove those that are not fields")
        sheet = _Sheet(records, names, heading, separator, _date_order(text), clock)
        sheet.learn_decimal_marks(reader)
        reader = _reader(text, separator)
        for cells in islice(reader, skipped + 1, None):
            sheet.add(cells, reader.line_num)
    except Fault as fault:
        raise Refusal("invalid_csv", one_line(f"line {reader.line_num}: {fault}")) from None
    except csv.Error as error:
        raise Refusal("invalid_csv", f"line {reader.line_num}: {error}; check its quotes") from None
    return Import(name, sheet.rows, list(sheet.left_out))


def too_large() -> Refusal:
    return Refusal("invalid_csv", f"the file is over {MAX_CSV_CHARS >> 20} MiB; split it")


def _reader(text: str, separator: str) -> Any:
    lines = (line[0] for line in re.finditer(r"[^\r\n]+(?:\r\n?|\n)?|\r\n?|\n", text))
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)


def _records(app: App, name: str) -> Records:
    if name not in app.manifest.records:
        raise Refusal("unknown_records", unknown("records", name, app.manifest.records))
    return app.manifest.records[name]


def _heading(text: str) -> str:
    return re.sub(r"[\W_]+", "", fold(text))


def _find_heading(text: str, names: Mapping[str, str], records: Records) -> tuple[str, int]:
    """The separator, and the number of rows above the first that names the most fields."""
    best = 0, ",", 0
    for separator in _SEPARATORS:
        reader = csv.reader(io.StringIO(text[: 1 << 16], newline=""), delimiter=separator)
        for n, cells in enumerate(islice(reader, _MAX_TITLE_ROWS)):
            found = {names.get(_heading(cell)) for cell in cells} & records.fields.keys()
            best = max(best, (len(found), separator, n), key=lambda each: each[0])
    if not best[0]:
        wanted = ",".join(records.fields)
        raise Refusal("invalid_csv", f"no row names the columns; begin the file with: {wanted}")
    return best[1:]


def _date_order(text: str) -> str:
    """A replacement that puts a `SLASHED_DATE`'s year first, if the file shows their order."""
    dates = {(int(date[1]), int(date[2])) for date in SLASHED_DATE.finditer(text)}
    day_first, month_first = (any(date[n] > 12 for date in dates) for n in (0, 1))
    if day_first == month_first:
        return r"\g<0>"
    return r"\3-\2-\1" if day_first else r"\3-\1-\2"


def _signed(number: str) -> str:
    owed = _OWED.fullmatch(number := number.strip())
    return f"-{owed[1] or owed[2]}" if owed else number


def _decimal_mark(number: str) -> str:
    """The decimal mark that this number proves its column to use, if any."""
    marks = re.findall("[.,]", number)
    if not marks or _TWO_WAYS.fullmatch(number):
        return ""
    groups_thousands = marks.count(marks[-1]) > 1
    return ".,".replace(marks[-1], "") if groups_thousands else marks[-1]


class _Sheet:
    """Reads the rows under a heading into the values of records."""

    def __init__(
        self,
        records: Records,
        names: Mapping[str, str],
        heading: list[str],
        separator: str,
        date_order: str,
        clock: Clock,
    ) -> None:
        self._records, self._heading, self._clock = records, heading, clock
        self._separator = separator
        self._decimal_marks: dict[str, set[str]] = defaultdict(set)
        self._date_order = date_order
        self._columns = [names.get(_heading(cell)) for cell in heading]
        self._places = {k: n for n, k in enumerate(self._columns) if k and k in records.fields}
        self._sums: dict[str, float] = defaultdict(float)
        self._lines: dict[str, int] = {}
        self.rows: list[dict[str, Value]] = []
        self.left_out: dict[str, None] = {}
        for key, field in records.fields.items():
            if self._columns.count(key) > 1:
                raise Fault(f"two columns are called {key!r}; keep one")
            if key not in self._columns and (field.required or key == records.key):
                raise Fault(f"there is no column {key!r}; add it")

    def learn_decimal_marks(self, rows: Iterable[list[str]]) -> None:
        """One `2,340.75` shows that the `1,500` in its column is no fraction."""
        fields = self._records.fields
        places = [(key, n) for key, n in self._places.items() if fields[key].kind is Kind.NUMBER]
        for cells in islice(filter(None, rows), 2 * self._records.keep) if places else ():
            for key, n in places:
                if n < len(cells) and cells != self._heading:
                    self._decimal_marks[key].update(_decimal_mark(_signed(cells[n])))

    def add(self, cells: list[str], line: int) -> None:
        if not "".join(cells).strip() or cells == self._heading:
            return
        if len(self.rows) == self._records.keep:
            raise Fault(f"the app keeps only {self._records.keep} records; import fewer")
        row = {
            key: self._read(key, self._records.fields[key], "".join(cells[n : n + 1]))
            for key, n in self._places.items()
        }
        for n, cell in enumerate(cells):
            if cell.strip() and not any(self._columns[n : n + 1]):
                if not (title := "".join(self._heading[n : n + 1]).strip()):
                    raise Fault(
                        f"column {n + 1} has no heading, so {quoted(cell)} would be lost; "
                        "name or remove the column, or put quotes around a cell with a comma"
                    )
                self.left_out[title] = None
        if self._is_total(row):
            return
        id_ = record_id(self._records, row, "")
        if id_ is not None and (first := self._lines.setdefault(id_, line)) != line:
            raise Fault(f"it has the same {self._records.key} as line {first}; keep one")
        self.rows.append(row)
        for key, value in row.items():
            self._sums[key] += value if isinstance(value, float) else 0

    def _is_total(self, row: Mapping[str, Value]) -> bool:
        """A row that says so, and does hold the sum of a column above it."""
        if not any(isinstance(cell, str) and _heading(cell) in _TOTALS for cell in row.values()):
            return False
        return any(
            math.isclose(cell, self._sums[key])
            for key, cell in row.items()
            if isinstance(cell, float)
        )

    def _read(self, key: str, field: Field, cell: str) -> Value:
        cell = cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
        if field.kind is Kind.TIME:
            cell = SLASHED_DATE.sub(self._date_order, cell)
        if field.kind is Kind.NUMBER:
            cell = self._plain_number(key, _signed(cell))
        try:
            value = field.read(cell, self._clock)
        except Fault as fault:
            raise Fault(f"{key}: {fault}") from None
        if value in (None, "") and field.required:
            raise Fault(f"{key} is empty; fill it in")
        return value

    def _plain_number(self, key: str, number: str) -> str:
        if not (found := _TWO_WAYS.fullmatch(number)):
            return number
        whole, fraction = number.replace(found[1], ""), number.replace(",", ".") + "0"
        if len(marks := self._decimal_marks[key]) == 1:
            return fraction if found[1] in marks else whole
        # Where semicolons part the cells, points mostly group thousands.
        if marks or found[1] == "," or self._separator == ";":
            raise Fault(f"{key}: {number!r} can be read two ways; write {whole} or {fraction}")
        return number
