"""Opens the record's file, and migrates the tables that cannot be rebuilt."""

import sqlite3
import sys
from pathlib import Path

from ....providers.contract.errors import Refusal
from .disk import connect_without_writing, is_disk_fault

# sqlite-utils imports numpy and pandas wherever they are installed, for column types that we
# never use. Hiding them for that moment saves a node 11 MiB or more.
_hidden = dict.fromkeys({"numpy", "pandas"} - sys.modules.keys())
sys.modules.update(_hidden)  # type: ignore[arg-type]
from sqlite_utils import Database as Database  # noqa: E402
from sqlite_utils import Migrations  # noqa: E402

for _name in _hidden:
    del sys.modules[_name]

# Append only: every release must open what an earlier one stored.
migrations = Migrations("waypost")


@migrations()
def create_record(db: Database) -> None:
    db.execute("""
        CREATE TABLE events (
            seq INTEGER PRIMARY KEY, at REAL NOT NULL, wall REAL NOT NULL, stream TEXT NOT NULL,
            kind TEXT NOT NULL, principal TEXT NOT NULL, body BLOB NOT NULL, hash BLOB NOT NULL)""")
    db.execute("CREATE INDEX events_by_stream ON events (stream)")
    db.execute("CREATE TABLE head (seq INTEGER NOT NULL, hash BLOB NOT NULL)")
    db.execute("INSERT INTO head VALUES (0, x'')")
    db.execute("CREATE TABLE blobs (id BLOB PRIMARY KEY, salt BLOB, content BLOB)")
    db.execute("CREATE TABLE hints (topic TEXT, key BLOB, value BLOB, PRIMARY KEY (topic, key))")
    db.execute("CREATE TABLE views (name TEXT PRIMARY KEY, schema TEXT NOT NULL)")
    db.execute("CREATE TABLE checkpoint (body BLOB NOT NULL, signature BLOB NOT NULL)")
    db.execute("CREATE TABLE snapshot (name TEXT NOT NULL, rows BLOB NOT NULL)")


def open_database(path: Path | str) -> Database:
    """On a disk that takes no writes, what the record holds can still be read."""
    # Threads take turns with the connection; the node never uses it from two at once.
    connection = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
    try:
        return _prepared(connection, path)
    except sqlite3.Error as error:
        connection.close()
        if not is_disk_fault(error):
            raise
        return _prepared(connect_without_writing(Path(path)), path)


def _prepared(connection: sqlite3.Connection, path: Path | str) -> Database:
    db = Database(connection, execute_plugins=False)
    db.execute("PRAGMA journal_mode = WAL")
    db.execute("PRAGMA synchronous = FULL")  # A commit is a promise, so it survives a power cut.
    db.execute("PRAGMA secure_delete = ON")
    db.execute("PRAGMA temp_store = MEMORY")  # Or private pages would spill into /var/tmp.
    db.execute("PRAGMA journal_size_limit = 8388608")  # The log shrinks again after a large turn.
    db.execute("PRAGMA cache_size = -1024")  # In KiB. The kernel keeps the same pages anyway.
    migrations.apply(db)
    if len(migrations.applied(db)) > len(migrations.pending(Database(memory=True))):
        raise Refusal("newer_record", f"{path} was written by a newer Waypost; upgrade to open it")
    connection.row_factory = sqlite3.Row
    return db
