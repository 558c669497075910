"""Appends events, and keeps blobs, views and hints in step with them."""

import json
import os
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from . import tail
from .checkpoint import Checkpoints
from .clock import Clock, HostTime
from .database import atomic, open_database
from .events import SALT_BYTES, Event, chain_hash, salted_hash
from .hints import Hints
from .rebuild import build_views
from .views import FORGOTTEN, Handler, View

# Erasures within this time share one purge, which costs a sync.
_PURGE_AFTER_S = 5.0
_STREAMS_AN_EVENT = 500


class Record:
    """The node's database: a hash-chained log of events, and the tables that follow from it."""

    def __init__(
        self,
        path: Path | str,
        views: Sequence[View],
        host_time: HostTime,
        with_tail: sqlite3.Connection | None = None,
    ) -> None:
        self.path = Path(path)
        self._host_time = host_time
        self._sql = with_tail or open_database(path)
        self.is_in_memory = with_tail is not None
        """Whether the disk takes no writes, so that what is appended now may yet be lost."""
        self.views = views
        self._handlers: dict[str, list[tuple[str, Handler]]] = defaultdict(list)
        for view in views:
            for kind, handler in view.handlers.items():
                self._handlers[kind].append((view.name, handler))
        self._has_rows: dict[str, bool] = {}
        """By view, until an event next changes that view."""
        self.on_forget: list[Callable[[Set[str], Sequence[int]], None]] = []
        """Each is told the streams that were just forgotten, and their events."""
        self.on_close: list[Callable[[], None]] = []
        self.is_long_turn = False
        """Set by work that grows with the record, so that it is not taken for a hang."""
        self.hints = Hints(self._sql)
        self.length, self._hash = self.one("SELECT seq, hash FROM head")
        self._committed = self.length
        """A length that it is known to have on disk."""
        self.clock = Clock(host_time, self.hints, self.length)
        self.purge_at: float | None = self.clock.now()
        built = dict(self.rows("SELECT name, schema FROM views"))
        if built != {view.name: ";".join(view.schema) for view in views}:
            with atomic(self._sql):
                build_views(self._sql, views)

    @property
    def checkpoints(self) -> Checkpoints:
        return Checkpoints(self._sql)

    @property
    def sql(self) -> sqlite3.Connection:
        """For the modules of this folder. All others write only by `append`."""
        self._has_rows.clear()  # Whoever takes it may replace the views.
        return self._sql

    def close(self) -> None:
        for listener in self.on_close:
            listener()
        self._sql.close()

    @contextmanager
    def frozen(self) -> Iterator["Record"]:
        """The record as of its last commit, to read in any thread while this one moves on.

        Erased content stays in SQLite's log until the block ends.
        """
        committed = 0 if self.is_in_memory else self._committed
        with closing(open_database(self.path)) as sql:
            sql.execute("PRAGMA query_only = ON")
            sql.execute("BEGIN")
            copy = Record(self.path, self.views, self._host_time, sql)
            copy.length = max(copy.length, committed)  # So that `verify` misses a lost end.
            yield copy

    def reopened(self) -> "Record":
        """A new record as of the last commit. This one closes, unless they share a tail."""
        if not self.is_in_memory:
            self.close()
        return Record(
            self.path, self.views, self._host_time, self._sql if self.is_in_memory else None
        )

    def continue_in_memory(self) -> None:
        self.is_long_turn = True
        tail.begin(self._sql, self.views)
        self.is_in_memory = True
        self.save_hints()

    def return_to_disk(self) -> None:
        """Saves the tail. If that fails, the tail stays in memory."""
        self.save_hints()  # So that the commit writes something, and tests the disk.
        with closing(open_database(self.path)) as disk, atomic(disk):
            for event in tail.copy(self._sql, disk):
                self._apply(event, disk)
        self.close()  # First, since closing a file drops all of a process's locks on it.
        self.is_in_memory = False
        self._sql = self.hints.sql = open_database(self.path)

    def saved_length(self) -> int:
        return int(self.one("SELECT seq FROM main.head")[0]) if self.is_in_memory else self.length

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All of it reaches the disk, or none. After a failure, close the record and reopen it."""
        length, self.is_long_turn = self.length, False
        with atomic(self._sql):
            yield
            if self.length > length:
                self._sql.execute("UPDATE head SET seq = ?, hash = ?", (self.length, self._hash))
                self.save_hints()
        if not self.is_in_memory:
            self._committed = self.length

    def purge_if_due(self) -> None:
        """Erased content lingers in SQLite's log until it is emptied, between transactions."""
        is_due = self.purge_at is not None and self.clock.now() >= self.purge_at
        if is_due and not self.is_in_memory:
            (patience_ms,) = self.one("PRAGMA busy_timeout")
            self.one("PRAGMA busy_timeout = 0")  # Mail must not wait for a backup that is reading.
            is_busy = self.one("PRAGMA wal_checkpoint(TRUNCATE)")[0]
            self.one(f"PRAGMA busy_timeout = {patience_ms}")
            self.purge_at = self.clock.now() + _PURGE_AFTER_S if is_busy else None

    def save_hints(self) -> None:
        self.clock.save()
        self.hints.flush()

    def append(
        self,
        stream: str,
        kind: str,
        principal: str,
        data: Mapping[str, Any] | None = None,
        *,
        causes: Sequence[int] = (),
        blobs: Mapping[str, bytes] | None = None,
        erases: Sequence[bytes] = (),
    ) -> Event:
        """`blobs` gives private content by role; `erases` names blobs to delete for real."""
        assert self._sql.in_transaction
        now = self.clock.now()
        blob_ids = {role: self._store(each) for role, each in blobs.items()} if blobs else {}
        seq, wall = self.length + 1, self.clock.wall()
        event = Event(seq, now, wall, stream, kind, principal, causes, data or {}, blob_ids, erases)
        columns = event.columns()
        self.length, self._hash = seq, chain_hash(self._hash, columns)
        self._sql.execute("INSERT INTO events VALUES (?,?,?,?,?,?,?,?)", (*columns, self._hash))
        if erases and self.purge_at is None:
            self.purge_at = now + _PURGE_AFTER_S
        for blob_id in erases:
            self._sql.execute("DELETE FROM blobs WHERE id = ?", (blob_id,))
        self._apply(event, self._sql)
        return event

    def forget(self, principal: str, streams: Iterable[str]) -> None:
        """Drops the rows that stand for these streams, and erases their content for real."""
        # Some rows, such as the mesh's counters, outlive the message whose events wrote them.
        lasting = {kind for view in self.views if not view.stream for kind in view.handlers}
        names, forgotten = list(dict.fromkeys(streams)), []
        for start in range(0, len(names), _STREAMS_AN_EVENT):
            some = names[start : start + _STREAMS_AN_EVENT]
            events = [event for stream in some for event in self.stream(stream)]
            named = [blob for e in events if e.kind not in lasting for blob in e.blobs.values()]
            erases = [*dict.fromkeys([*named, *self._shown_by_rows(some)])]
            self.append("record", FORGOTTEN, principal, {"streams": some}, erases=erases)
            forgotten += [event.seq for event in events]
        for listener in self.on_forget:
            listener({*names}, forgotten)

    def size_bytes(self) -> int:
        """Without the pages that were freed, which SQLite fills again before the file grows."""
        query = """SELECT (page_count - freelist_count) * page_size
            FROM pragma_page_count, pragma_freelist_count, pragma_page_size"""
        return int(self.one(query)[0])

    def blob(self, blob_id: bytes) -> bytes:
        content: bytes = self.one("SELECT content FROM blobs WHERE id = ?", blob_id)[0]
        return content

    def stream(self, stream: str, latest: int | None = None) -> list[Event]:
        query = "SELECT * FROM events WHERE stream = ? ORDER BY seq DESC LIMIT ?"
        return [Event.from_row(row) for row in self.rows(query, stream, latest or -1)][::-1]

    def since(self, seq: int, limit: int | None) -> list[Event]:
        rows = self.rows(
            "SELECT * FROM events WHERE seq > ? ORDER BY seq LIMIT ?", seq, limit or -1
        )
        return [Event.from_row(row) for row in rows]

    def events(self, seqs: Iterable[int]) -> list[Event]:
        """Leaves out those that have gone to the archive."""
        rows = (self.one("SELECT * FROM events WHERE seq = ?", seq) for seq in seqs)
        return [Event.from_row(row) for row in rows if row]

    def event(self, seq: int) -> Event:
        """One that is recent, or whose stream a view still stands for."""
        return Event.from_row(self.one("SELECT * FROM events WHERE seq = ?", seq))

    def rows(self, query: str, *values: object) -> Iterator[Any]:
        """Reads views. Nothing but a view's own handlers may write to one."""
        return self._sql.execute(query, values)

    def one(self, query: str, *values: object) -> Any:
        """The first row, or None."""
        return self._sql.execute(query, values).fetchone()

    def has_rows(self, view: View) -> bool:
        if view.name not in self._has_rows:
            self._has_rows[view.name] = self.one(f"SELECT 1 FROM {view.name} LIMIT 1") is not None
        return self._has_rows[view.name]

    def _shown_by_rows(self, streams: Sequence[str]) -> Iterator[bytes]:
        """The blobs that their rows name. After a salvage, no event may name them any more."""
        columns = "SELECT name FROM pragma_table_info(?) WHERE type = 'BLOB'"
        for view in self.views:
            for (column,) in [*self.rows(columns, view.name)] if view.stream else ():
                query = f"""SELECT id FROM blobs WHERE id IN (SELECT {column} FROM {view.name}
                    WHERE {view.stream} IN (SELECT value FROM json_each(?)))"""
                yield from (blob for (blob,) in self.rows(query, json.dumps(streams)))

    def _store(self, content: bytes) -> bytes:
        salt = os.urandom(SALT_BYTES)
        blob_id = salted_hash(salt, content)
        self._sql.execute("INSERT INTO blobs VALUES (?, ?, ?)", (blob_id, salt, content))
        return blob_id

    def _apply(self, event: Event, sql: sqlite3.Connection) -> None:
        for view, handler in self._handlers.get(event.kind, ()):
            self._has_rows.pop(view, None)
            handler(sql, event)
