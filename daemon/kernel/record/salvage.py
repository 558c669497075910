"""Makes a sound record of whatever a damaged one still holds.

Events and blobs carry their own hashes, so they are gathered from any page. If some are missing, a
view that can be read whole is copied, and the others are derived from what is left. A checkpoint
then stands in for the broken part of the chain, as it does for the archive.
"""

import sqlite3
import zlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cbor2

from ....mesh import Identity
from ..slices import finish
from .checkpoint import Checkpoint, Checkpoints
from .clock import HostTime
from .damage import read_damaged
from .database import atomic, open_database
from .events import SALT_BYTES, Event, chain_hash, salted_hash
from .pages import scattered_rows
from .record import Record
from .views import View

_BLOB_ID_BYTES, _HASH_BYTES, _SIGNATURE_BYTES = 16, 32, 64
_EVENTS_A_SPAN = 5000
# Columns that hold their bytes themselves, and so may only happen to be as long as a blob's id.
_INLINE = {"bill", "data", "fingerprint", "groups", "key", "labels", "ref", "result_labels"}
_GARBLED = (cbor2.CBORError, zlib.error, ValueError, TypeError, LookupError, AttributeError)


@dataclass(frozen=True, slots=True)
class Plan:
    orphans: Mapping[str, str]
    """In order and by view, a condition for the rows to leave out."""
    may_copy: bool = False
    """Whether to believe a view's own rows, which no hash covers."""
    vital: Collection[str] = ()
    """The views to believe despite flipped bits, if the events that began them are lost."""


@dataclass(frozen=True, slots=True)
class Remains:
    is_exact: bool
    """Whether every view was recovered as it last stood."""
    thinned: Collection[str]
    """The views that then lost rows, since what those referred to is gone."""


def salvage(
    damaged: Path,
    target: Path,
    written: int,
    views: Sequence[View],
    plan: Plan,
    identity: Identity,
    host_time: HostTime,
) -> Remains:
    """`written` is a length that the record is known to have had."""
    Record(target, views, host_time).close()
    with closing(open_database(target)) as sql, atomic(sql):
        work = _Salvage(sql, views)
        has_rot = work.gather(damaged, identity.key)
        is_exact = work.fill_views(damaged, written, plan, has_rot)
        thinned = work.drop_orphans(plan.orphans)
        checkpoint, missing = work.mend_chain()
        (events,) = sql.execute("SELECT count(*) FROM events").fetchone()
    with closing(Record(target, views, host_time)) as record, record.transaction():
        if record.length:
            record.clock.not_before(record.one("SELECT coalesce(max(at), 0) FROM events")[0])
            record.append("record", "record.salvaged", "node", {"events": events}, erases=missing)
            _sign_checkpoint(record, checkpoint, identity)
    return Remains(is_exact, thinned)


def _sign_checkpoint(record: Record, checkpoint: Checkpoint, identity: Identity) -> None:
    checkpoints, kept = record.checkpoints, {}
    for first in range(1, checkpoint.archived + 1, _EVENTS_A_SPAN):
        span = first, min(first + _EVENTS_A_SPAN - 1, checkpoint.archived)
        checkpoints.thin_out(*span, record.views)
        if digest := checkpoints.digest_of_events(*span):
            kept[span] = digest
    checkpoints.sign(replace(checkpoint, kept=kept), identity)
    finish(checkpoints.take_snapshot(checkpoints, record.views, record.length, identity))


class _Salvage:
    """The steps that fill a new record, in the order in which `salvage` takes them."""

    def __init__(self, sql: sqlite3.Connection, views: Sequence[View]) -> None:
        self._sql = sql
        self._views = views
        self._checkpoints = Checkpoints(sql)
        self._head: tuple[int, bytes] = 0, b""
        self._erased: set[bytes] = set()

    def gather(self, damaged: Path, key: str) -> bool:
        """Returns whether any event that could be read was altered."""
        for rowid, values, is_current in scattered_rows(damaged):
            with suppress(*_GARBLED):
                self._take_proven(rowid, values)
                if is_current:
                    self._take_current(rowid, values)
        if not self._checkpoints.is_signed_by(key):
            self._sql.execute("DELETE FROM checkpoint")
        if not self._checkpoints.current().seq:
            self._sql.execute("DELETE FROM snapshot")
        altered = [*self._altered()]
        self._drop_events([*altered, *self._unchecked()] if altered else [])
        self._erased = {blob for event in self._events() for blob in event.erases}
        self._sql.executemany("DELETE FROM blobs WHERE id = ?", zip(self._erased))
        return bool(altered)

    def fill_views(self, damaged: Path, written: int, plan: Plan, has_rot: bool) -> bool:
        """Returns whether they stand as they last did."""
        checkpoint, stored = self._checkpoints.current(), _stored_head(damaged)
        known = max(written, stored[0] if stored else 0)
        last = self._last_event(known)
        self._head = max((checkpoint.seq, checkpoint.hash), last, stored or last)
        end = max(known, self._head[0])
        has_snapshot = self._checkpoints.digest_of_snapshot() == checkpoint.snapshot
        is_exact = has_snapshot and self._is_unbroken(checkpoint.seq, end)
        starts: dict[str, int] = {}
        if plan.may_copy and stored and not is_exact:
            # Where single bits have flipped, a view's rows may read well and yet be wrong.
            has_origin = has_snapshot if checkpoint.seq else self._has_first_event()
            vital = () if has_origin else plan.vital
            believed = [view for view in self._views if not has_rot or view.name in vital]
            starts = {view.name: stored[0] for view in believed if self._copy(damaged, view)}
            is_exact = len(starts) == len(self._views) and self._is_unbroken(stored[0], end)
        others = [view.name for view in self._views if view.name not in starts]
        restored = self._checkpoints.restore(others, self._sql)
        self._replay(starts | dict.fromkeys(restored, checkpoint.seq))
        # With no word of its length, the record may have gone on past what was found.
        return is_exact and known > 0

    def drop_orphans(self, orphans: Mapping[str, str]) -> set[str]:
        thinned = {view.name for view in self._views if self._drop_hollow(view)}
        lasting = {kind for view in self._views if not view.stream for kind in view.handlers}
        hollow = [e.seq for e in self._events() if e.kind not in lasting and self._lost_by(e)]
        self._drop_events(hollow)
        for name, condition in orphans.items():
            if self._sql.execute(f"DELETE FROM {name} WHERE {condition}").rowcount:
                thinned.add(name)
        self._drop_unnamed_blobs()
        return thinned

    def mend_chain(self) -> tuple[Checkpoint, list[bytes]]:
        """Where the chain is unbroken from, and the lost blobs that it names from there on."""
        self._sql.execute("UPDATE head SET seq = ?, hash = ?", self._head)
        former, start = self._checkpoints.current(), self._head
        query = "SELECT seq, hash FROM events WHERE seq > ? ORDER BY seq DESC"
        if self._is_unbroken(former.archived, start[0]):
            start = former.archived, former.archived_hash
        else:
            for expected, (seq, chained) in zip(
                range(start[0], 0, -1), self._sql.execute(query, [former.archived]), strict=False
            ):
                if seq != expected:
                    break
                start = seq, chained
        missing = [blob for event in self._events(start[0]) for blob in self._lost_by(event)]
        return Checkpoint(archived=start[0], archived_hash=start[1]), missing

    def _take_proven(self, rowid: int, values: list[Any]) -> None:
        match values:
            case [None, at, wall, str(stream), str(kind), str(who), bytes(body), bytes(chained)]:
                columns = rowid, float(at), float(wall), stream, kind, who, body
                if len(chained) == _HASH_BYTES and _is_well_formed(Event.from_row(columns)):
                    insert = "INSERT OR IGNORE INTO events VALUES (?,?,?,?,?,?,?,?)"
                    self._sql.execute(insert, (*columns, chained))
            case [bytes(id), bytes(salt), bytes(content)] if len(salt) == SALT_BYTES:
                if salted_hash(salt, content) == id:
                    self._sql.execute("INSERT OR IGNORE INTO blobs VALUES (?, ?, ?)", values)

    def _take_current(self, rowid: int, values: list[Any]) -> None:
        """The clock, the checkpoint and the snapshot. The mesh can learn the other hints again."""
        match values:
            case ["clock", b"", bytes(state)]:
                match cbor2.loads(state):
                    case [float(), float() | None, bool(), str(), float()]:
                        self._sql.execute("REPLACE INTO hints VALUES (?, ?, ?)", values)
            case [bytes(), bytes(signature)] if len(signature) == _SIGNATURE_BYTES:
                self._sql.execute("INSERT INTO checkpoint VALUES (?, ?)", values)
            case [str(), bytes(part)] if zlib.decompress(part):
                insert = "REPLACE INTO snapshot (rowid, name, rows) VALUES (?, ?, ?)"
                self._sql.execute(insert, (rowid, *values))

    def _altered(self) -> Iterator[int]:
        checkpoint = self._checkpoints.current()
        previous, chained = 0, b""
        for *columns, stored in self._sql.execute("SELECT * FROM events ORDER BY seq"):
            if columns[0] == checkpoint.archived + 1:
                previous, chained = checkpoint.archived, checkpoint.archived_hash
            if columns[0] == previous + 1 and chain_hash(chained, columns) != stored:
                yield columns[0]
            previous, chained = columns[0], stored

    def _unchecked(self) -> list[int]:
        """The first event after each hole, which has nothing to be checked against."""
        query = "SELECT seq FROM events WHERE seq > ? AND seq - 1 NOT IN (SELECT seq FROM events)"
        first = self._checkpoints.current().archived + 1
        return [seq for (seq,) in self._sql.execute(query, [first])]

    def _last_event(self, known: int) -> tuple[int, bytes]:
        """Its number and hash. One that stands alone past the known end has a damaged number."""
        self._sql.execute(
            """DELETE FROM events WHERE seq > ? AND seq - 1 NOT IN (SELECT seq FROM events)
            AND seq + 1 NOT IN (SELECT seq FROM events)""",
            [known],
        )
        last = self._sql.execute("SELECT seq, hash FROM events ORDER BY seq DESC").fetchone()
        return (last["seq"], last["hash"]) if last else (0, b"")

    def _has_first_event(self) -> bool:
        return bool(self._sql.execute("SELECT 1 FROM events WHERE seq = 1").fetchone())

    def _is_unbroken(self, after: int, end: int) -> bool:
        (count,) = self._sql.execute(
            "SELECT count(*) FROM events WHERE seq > ?", [after]
        ).fetchone()
        return bool(after + count == end)

    def _copy(self, damaged: Path, view: View) -> bool:
        columns = ["rowid", *self._columns(view)]
        query = f"SELECT {', '.join(columns)} FROM {view.name} NOT INDEXED"
        rows, is_whole = read_damaged(damaged, query)
        if is_whole:
            with suppress(sqlite3.IntegrityError):
                marks = ", ".join("?" * len(columns))
                insert = f"INSERT INTO {view.name} ({', '.join(columns)}) VALUES ({marks})"
                self._sql.executemany(insert, rows)
                return True
        self._sql.execute(f"DELETE FROM {view.name}")
        return False

    def _replay(self, starts: Mapping[str, int]) -> None:
        """An event that follows on from a lost one may not fit, and is then passed over."""
        for event in self._events():
            for view in self._views:
                handler = view.handlers.get(event.kind)
                if handler and event.seq > starts.get(view.name, 0):
                    with suppress(sqlite3.IntegrityError, sqlite3.ProgrammingError, *_GARBLED):
                        try:
                            handler(self._sql, event)
                        except sqlite3.IntegrityError:  # The row in its way may be outdated.
                            self._drop_hollow(view)
                            handler(self._sql, event)

    def _drop_hollow(self, view: View) -> bool:
        """Drops the rows whose content is lost. Returns whether there were any."""
        hollow = [
            rowid
            for column in self._columns(view, blobs_only=True)
            for rowid, blob in self._sql.execute(
                f"""SELECT rowid, {column} FROM {view.name} AS row
                WHERE length({column}) = {_BLOB_ID_BYTES}
                AND NOT EXISTS (SELECT 1 FROM blobs WHERE blobs.id = row.{column})"""
            )
            # A row that stands for a stream may rightly outlive a blob that an event erased.
            if not (view.stream and blob in self._erased)
        ]
        self._sql.executemany(f"DELETE FROM {view.name} WHERE rowid = ?", zip(hollow))
        return bool(hollow)

    def _drop_unnamed_blobs(self) -> None:
        """Nothing could show them, and nothing would ever erase them."""
        unnamed = {blob for (blob,) in self._sql.execute("SELECT id FROM blobs")}
        unnamed.difference_update(blob for e in self._events() for blob in e.blobs.values())
        for view in self._views:
            for column in self._columns(view, blobs_only=True):
                rows = self._sql.execute(f"SELECT {column} FROM {view.name}")
                unnamed.difference_update(blob for (blob,) in rows)
        self._sql.executemany("DELETE FROM blobs WHERE id = ?", zip(unnamed))

    def _lost_by(self, event: Event) -> list[bytes]:
        is_here = "SELECT 1 FROM blobs WHERE id = ?"
        named = (blob for blob in event.blobs.values() if blob not in self._erased)
        return [blob for blob in named if not self._sql.execute(is_here, [blob]).fetchone()]

    def _columns(self, view: View, blobs_only: bool = False) -> list[str]:
        columns = self._sql.execute("SELECT name, type FROM pragma_table_info(?)", [view.name])
        return [
            name
            for name, kind in columns
            if not blobs_only or (kind == "BLOB" and name not in _INLINE)
        ]

    def _events(self, after: int = 0) -> Iterator[Event]:
        query = "SELECT * FROM events WHERE seq > ? ORDER BY seq"
        return map(Event.from_row, self._sql.execute(query, [after]))

    def _drop_events(self, seqs: Sequence[int]) -> None:
        self._sql.executemany("DELETE FROM events WHERE seq = ?", zip(seqs))


def _stored_head(damaged: Path) -> tuple[int, bytes] | None:
    match read_damaged(damaged, "SELECT * FROM head"):
        case [(int(length), bytes(chained))], True:
            return length, chained
    return None


def _is_well_formed(event: Event) -> bool:
    ids = (*event.blobs.values(), *event.erases)
    return isinstance(event.data, dict) and all(isinstance(each, bytes) for each in ids)
