"""Noticing that the record's file is damaged, or has lost what was committed to it."""

import os
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, Self

from ....providers.contract.errors import Refusal
from .disk import is_disk_fault
from .pages import lacks_pages

_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_HEADER_BYTES = 100
_DIGITS = 19


class Damaged(Refusal):
    """The record cannot be trusted until it has been salvaged. `fault` says what was found."""

    def __init__(self, fault: str) -> None:
        mend = "`waypost recovery salvage` keeps the file, and saves what can be read"
        super().__init__("record_damaged", f"the record is damaged: {fault}; {mend}")
        self.fault = fault

    @classmethod
    def by(cls, error: Exception) -> Self:
        return cls(f"SQLite reports {str(error)!r}")


def is_damage(error: BaseException) -> bool:
    """False for a disk that is full or read-only, which leaves the file sound."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in _DAMAGE


def check_file(record: Path, written: int) -> None:
    """Raises `Damaged`. It is quick, and comes first since opening a record to write changes it."""
    if is_blank(record):
        if written or not is_blank(Path(f"{record}-wal")):
            raise Damaged("its file is empty or missing")
        return
    try:
        with closing(open_to_read(record)) as sql:
            has_head = sql.execute("SELECT 1 FROM sqlite_schema WHERE name = 'head'").fetchone()
            length = sql.execute("SELECT total(seq) FROM head").fetchone()[0] if has_head else 0
            (page_count,) = sql.execute("PRAGMA page_count").fetchone()
    except sqlite3.DatabaseError as error:
        if is_disk_fault(error) or error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY:
            return
        raise Damaged.by(error) from None
    if length < written:
        raise Damaged(f"it ends at event {length:.0f}, but {written} were written")
    if lacks_pages(record, page_count):
        raise Damaged("its file was cut short")


def is_blank(path: Path) -> bool:
    """Whether it is missing or has no header. If SQLite opened it, it would delete its log."""
    return not path.exists() or path.stat().st_size < _HEADER_BYTES


def open_to_read(path: Path) -> sqlite3.Connection:
    """Closing this one leaves SQLite's log as it is, with whatever could still be salvaged."""
    return sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)


def read_damaged(path: Path, query: str, *values: object) -> tuple[list[Any], bool]:
    """As many rows as can be read, and whether those are all."""
    rows = []
    if not is_blank(path):
        with suppress(sqlite3.Error, UnicodeError), closing(open_to_read(path)) as sql:
            sql.execute("PRAGMA writable_schema = ON")  # Or it would read nothing of a cut file.
            for row in sql.execute(query, values):
                rows.append(row)
            return rows, True
    return rows, False


class Witness:
    """A small file that says how long the record has been.

    SQLite takes a damaged log for one that a power cut tore, and drops the commits in it without a
    word. This is written after a commit and never synced: it may lag, but cannot run ahead.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self.length = 0
        with suppress(OSError, ValueError):
            self.length = int(path.read_bytes()[:_DIGITS])

    def note(self, length: int) -> None:
        if length != self.length:
            self.length = length
            with suppress(OSError):
                descriptor = os.open(self._path, os.O_WRONLY | os.O_CREAT, 0o600)
                try:
                    os.write(descriptor, b"%0*d\n" % (_DIGITS, length))
                finally:
                    os.close(descriptor)
