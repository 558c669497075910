"""Opens the record's file, and migrates the tables that cannot be rebuilt."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ....providers.contract.errors import Refusal
from .disk import connect_without_writing, is_disk_fault

if TYPE_CHECKING:
    from sqlite_utils import Database

# Append only, and rename none: every release must open what an earlier one stored.
MIGRATIONS = {
    "create_record": [
        """CREATE TABLE events (
            seq INTEGER PRIMARY KEY, at REAL NOT NULL, wall REAL NOT NULL, stream TEXT NOT NULL,
            kind TEXT NOT NULL, principal TEXT NOT NULL, body BLOB NOT NULL, hash BLOB NOT NULL)""",
        "CREATE INDEX events_by_stream ON events (stream)",
        "CREATE TABLE head (seq INTEGER NOT NULL, hash BLOB NOT NULL)",
        "INSERT INTO head VALUES (0, x'')",
        "CREATE TABLE blobs (id BLOB PRIMARY KEY, salt BLOB, content BLOB)",
        "CREATE TABLE hints (topic TEXT, key BLOB, value BLOB, PRIMARY KEY (topic, key))",
        "CREATE TABLE views (name TEXT PRIMARY KEY, schema TEXT NOT NULL)",
        "CREATE TABLE checkpoint (body BLOB NOT NULL, signature BLOB NOT NULL)",
        "CREATE TABLE snapshot (name TEXT NOT NULL, rows BLOB NOT NULL)",
    ],
}


def open_database(path: Path | str) -> sqlite3.Connection:
    """On a disk that takes no writes, what the record holds can still be read."""
    # Threads take turns with the connection; the node never uses it from two at once.
    sql = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
    try:
        return _prepared(sql, path)
    except sqlite3.Error as error:
        sql.close()
        if not is_disk_fault(error):
            raise
        return _prepared(connect_without_writing(Path(path)), path)


@contextmanager
def atomic(sql: sqlite3.Connection) -> Iterator[None]:
    """One transaction, which is rolled back if the block or the commit fails."""
    sql.execute("BEGIN")
    with sql:
        yield


def _prepared(sql: sqlite3.Connection, path: Path | str) -> sqlite3.Connection:
    sql.execute("PRAGMA journal_mode = WAL")
    sql.execute("PRAGMA synchronous = FULL")  # A commit is a promise, so it survives a power cut.
    sql.execute("PRAGMA secure_delete = ON")
    sql.execute("PRAGMA temp_store = MEMORY")  # Or private pages would spill into /var/tmp.
    sql.execute("PRAGMA journal_size_limit = 8388608")  # The log shrinks again after a large turn.
    sql.execute("PRAGMA cache_size = -1024")  # In KiB. The kernel keeps the same pages anyway.
    applied = _applied_migrations(sql)
    if applied - MIGRATIONS.keys():
        raise Refusal("newer_record", f"{path} was written by a newer Waypost; upgrade to open it")
    if MIGRATIONS.keys() - applied:
        _migrate(sql)
    sql.row_factory = sqlite3.Row
    return sql


def _applied_migrations(sql: sqlite3.Connection) -> set[str]:
    """Read from sqlite-utils' own table, since importing it would cost every start 3 MiB."""
    if not sql.execute("SELECT 1 FROM sqlite_schema WHERE name = '_sqlite_migrations'").fetchone():
        return set()
    return {name for (name,) in sql.execute("SELECT name FROM _sqlite_migrations")}


def _migrate(sql: sqlite3.Connection) -> None:
    from sqlite_utils import Database, Migrations

    migrations = Migrations("waypost")
    for name, statements in MIGRATIONS.items():
        migrations(name=name)(partial(_execute, statements))  # type: ignore[type-var]
    migrations.apply(Database(sql, execute_plugins=False))


def _execute(statements: Sequence[str], db: "Database") -> None:
    for statement in statements:
        db.execute(statement)
