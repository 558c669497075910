"""Derives the views again while the node runs, and replaces those that turn out to be wrong.

They are derived in a scratch database, and compared with the record as it stood at one commit. A
wrong one is then copied into a draft table, a slice at a time. The last slice gives each draft its
view's name, and applies the events that came meanwhile. So no query ever sees half a view.
"""

import sqlite3
from collections.abc import Sequence
from contextlib import closing
from itertools import zip_longest
from pathlib import Path
from tempfile import NamedTemporaryFile

from ....providers.contract.errors import Refusal
from ..slices import Slices, outside
from ..words.ids import new_id
from .database import atomic
from .disk import is_disk_fault
from .rebuild import derive, replay
from .record import Record
from .views import View

_DRAFT = "draft_"
_ROWS_A_SLICE = 500
_under_way: set[str] = set()
"""How the names of each running repair's drafts begin."""


def repair_views(record: Record) -> Slices[bool]:
    """Returns whether any was wrong. If so, what was read from it before is out of date."""
    _under_way.add(prefix := f"{_DRAFT}{new_id()}_")
    try:
        return (yield from _repair(record, prefix))
    finally:
        _under_way.remove(prefix)


def _repair(record: Record, prefix: str) -> Slices[bool]:
    with closing(_open_scratch(record.path.parent)) as scratch:
        length, wrong = yield from outside(_find_wrong, record, scratch)
        for view in wrong:
            yield from _copy(view, scratch, record.sql, prefix + view.name)
        yield from outside(scratch.close)  # Freeing a large file can take a second.
    if wrong and record.checkpoints.current().archived > length:
        raise Refusal("busy", "events were archived meanwhile, so no view was replaced; try again")
    for view in wrong:
        record.sql.execute(f"DROP TABLE IF EXISTS {view.name}")
        record.sql.execute(f"ALTER TABLE {prefix}{view.name} RENAME TO {view.name}")
    if wrong:
        replay(wrong, record.sql, record.sql, f"seq > {length}")
    return bool(wrong)


def drop_drafts(record: Record) -> None:
    """Those of a repair that was cut short."""
    query = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name GLOB ?"
    for (name,) in list(record.rows(query, f"{_DRAFT}*")):
        if not name.startswith(tuple(_under_way)):
            record.sql.execute(f"DROP TABLE {name}")


def _open_scratch(folder: Path) -> sqlite3.Connection:
    """Its file loses its name at once, so not even a kill leaves it behind."""
    try:
        with NamedTemporaryFile(dir=folder) as file:
            scratch = sqlite3.connect(file.name, isolation_level=None, check_same_thread=False)
            scratch.execute("PRAGMA journal_mode = OFF")
    except OSError as error:
        problem = f"nothing was done: {folder} takes no writes ({error.strerror}); check the disk"
        raise Refusal("storage_failed", problem) from None
    scratch.execute("PRAGMA synchronous = OFF")
    scratch.execute("PRAGMA temp_store = MEMORY")
    scratch.row_factory = sqlite3.Row
    return scratch


def _find_wrong(record: Record, scratch: sqlite3.Connection) -> tuple[int, Sequence[View]]:
    """The event that the scratch views stand at, and the record's views that differ from them."""
    try:
        with record.frozen() as saved, atomic(scratch):
            derive(saved.views, source=saved.sql, target=scratch)
            wrong = [view for view in saved.views if not _is_same(view.name, saved.sql, scratch)]
            return saved.length, wrong
    except sqlite3.Error as error:
        if not is_disk_fault(error):
            raise
        problem = f"nothing was done: a rebuild needs room for a copy of the views ({error})"
        raise Refusal("storage_failed", problem) from None


def _is_same(table: str, stored: sqlite3.Connection, derived: sqlite3.Connection) -> bool:
    queries = [
        f"SELECT type, count(*) FROM sqlite_schema WHERE tbl_name = '{table}' GROUP BY type",
        f"PRAGMA integrity_check({table})",  # Unlike `verify`, this compares it with its indexes.
        f"SELECT rowid, * FROM {table} ORDER BY rowid",
    ]
    return all(
        one == other
        for query in queries
        for one, other in zip_longest(stored.execute(query), derived.execute(query))
    )


def _copy(
    view: View, source: sqlite3.Connection, target: sqlite3.Connection, draft: str
) -> Slices[None]:
    for statement in View(draft, view.columns, view.indexes).schema:
        target.execute(statement)
    cursor = source.execute(f"SELECT rowid AS rowid, * FROM {view.name}")
    columns = [column for column, *_ in cursor.description]
    insert = f"INSERT INTO {draft} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
    while rows := cursor.fetchmany(_ROWS_A_SLICE):
        target.executemany(insert, rows)
        yield None
