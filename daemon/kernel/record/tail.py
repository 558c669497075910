"""The record's tail in memory, for while the disk takes no writes.

SQLite looks for a table among the temporary ones first, and keeps those in memory. So the views are
copied there, and the events and blobs, which are most of the record, are read from both places.
Every query then sees one record. Saving appends the new events to the file, and applies them again.
"""

import sqlite3
from collections.abc import Iterator, Sequence

from .events import Event
from .views import View

_COPIED_WHOLE = ("head", "hints")
_SCHEMA = """
    CREATE TEMP TABLE head (seq INTEGER NOT NULL, hash BLOB NOT NULL);
    CREATE TEMP TABLE hints (topic TEXT, key BLOB, value BLOB, PRIMARY KEY (topic, key));

    CREATE TEMP TABLE new_events (
        seq INTEGER PRIMARY KEY, at REAL, wall REAL, stream TEXT, kind TEXT, principal TEXT,
        body BLOB, hash BLOB);
    CREATE INDEX new_events_by_stream ON new_events (stream);
    CREATE TEMP VIEW events AS SELECT * FROM main.events UNION ALL SELECT * FROM new_events;
    CREATE TEMP TRIGGER add_event INSTEAD OF INSERT ON events BEGIN
        INSERT INTO new_events VALUES (
            NEW.seq, NEW.at, NEW.wall, NEW.stream, NEW.kind, NEW.principal, NEW.body, NEW.hash);
    END;

    CREATE TEMP TABLE new_blobs (id BLOB PRIMARY KEY, salt BLOB, content BLOB);
    CREATE TEMP VIEW blobs AS SELECT * FROM main.blobs UNION ALL SELECT * FROM new_blobs;
    CREATE TEMP TRIGGER add_blob INSTEAD OF INSERT ON blobs BEGIN
        INSERT INTO new_blobs VALUES (NEW.id, NEW.salt, NEW.content);
    END;
    CREATE TEMP TRIGGER erase_blob INSTEAD OF DELETE ON blobs BEGIN
        DELETE FROM new_blobs WHERE id = OLD.id;
    END;
"""


def begin(sql: sqlite3.Connection, views: Sequence[View]) -> None:
    """From now on, this connection writes only to memory."""
    sql.executescript(_SCHEMA)
    for view in views:
        table, *indexes = view.schema
        for statement in (table.replace("TABLE", "TEMP TABLE", 1), *indexes):
            sql.execute(statement)
    for name in (*_COPIED_WHOLE, *(view.name for view in views)):
        sql.execute(f"INSERT INTO temp.{name} SELECT * FROM main.{name} ORDER BY rowid")


def copy(memory: sqlite3.Connection, disk: sqlite3.Connection) -> Iterator[Event]:
    """Yields each event as it is written, for the views to take."""
    # A commit that was reported as failed may have reached the disk all the same.
    (saved,) = disk.execute("SELECT seq FROM head").fetchone()
    disk.executemany("REPLACE INTO blobs VALUES (?,?,?)", memory.execute("SELECT * FROM new_blobs"))
    for row in memory.execute("SELECT * FROM new_events WHERE seq > ? ORDER BY seq", [saved]):
        disk.execute("INSERT INTO events VALUES (?,?,?,?,?,?,?,?)", row)
        event = Event.from_row(row)
        disk.executemany("DELETE FROM blobs WHERE id = ?", zip(event.erases))
        yield event
    for name in _COPIED_WHOLE:
        rows = memory.execute(f"SELECT * FROM {name}")
        disk.execute(f"DELETE FROM {name}")
        disk.executemany(
            f"INSERT INTO {name} VALUES ({','.join('?' * len(rows.description))})", rows
        )
