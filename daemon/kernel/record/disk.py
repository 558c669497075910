"""The record on a disk that is full or read-only."""

import sqlite3
from pathlib import Path

_DISK_FAULTS = {
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_READONLY,
    sqlite3.SQLITE_CANTOPEN,
}


def is_disk_fault(error: BaseException) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in _DISK_FAULTS


def connect_without_writing(path: Path) -> sqlite3.Connection:
    """Makes no file beside the record. That is safe only under the home's lock."""
    log = path.with_name(f"{path.name}-wal")
    way = "mode=ro&vfs=unix-none" if log.exists() and log.stat().st_size else "immutable=1"
    connection = sqlite3.connect(
        f"{path.absolute().as_uri()}?{way}", uri=True, isolation_level=None, check_same_thread=False
    )
    connection.execute("PRAGMA locking_mode = EXCLUSIVE")  # The log's index then stays in memory.
    return connection
