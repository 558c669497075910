"""What stands in for archived events: a snapshot of the views, and a signed account of the rest."""

import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from hashlib import blake2b
from typing import Any

import cbor2

from ....mesh.identity import Identity, is_signed
from ..slices import Slices
from .views import View

_SIGNED_AS = b"waypost checkpoint"
_ROWS_A_PART = 2000
_BLOBS = "blobs"


@dataclass(frozen=True, slots=True)
class Checkpoint:
    """It is stored by the names of its fields."""

    seq: int = 0
    """The snapshot shows the views as they stood after this event."""
    hash: bytes = b""
    snapshot: bytes = b""
    """Its digest."""
    archived: int = 0
    """The last event that went to the archive. The chain is unbroken from the next one."""
    archived_hash: bytes = b""
    kept: Mapping[tuple[int, int], bytes] = field(default_factory=dict)
    """For each archived span, by its first and last event, a digest of those that are kept."""
    parts: Sequence[int] = (1, 1 << 62)
    """The snapshot's first and last row. Other rows are of the one before it, or of the next."""


class Checkpoints:
    """Reads and writes the checkpoint and the snapshot of one database."""

    def __init__(self, sql: sqlite3.Connection) -> None:
        self._sql = sql

    def current(self) -> Checkpoint:
        row = self._sql.execute("SELECT body FROM checkpoint").fetchone()
        return Checkpoint(**cbor2.loads(row["body"])) if row else Checkpoint()

    def is_signed_by(self, key: str) -> bool:
        rows = self._sql.execute("SELECT body, signature FROM checkpoint")
        return all(is_signed(key, _SIGNED_AS, body, signature) for body, signature in rows)

    def sign(self, checkpoint: Checkpoint, identity: Identity) -> None:
        body = cbor2.dumps(asdict(checkpoint))
        self._sql.execute("DELETE FROM checkpoint")
        self._sql.execute(
            "INSERT INTO checkpoint VALUES (?, ?)", (body, identity.sign(_SIGNED_AS, body))
        )

    def take_snapshot(
        self, source: "Checkpoints", views: Iterable[View], seq: int, identity: Identity
    ) -> Slices[None]:
        """Copies views that stand still at event `seq`. The old one holds until this is whole.

        It also lists the blobs, so that `verify` notices the loss of one whose event is archived.
        """
        (last,) = self._sql.execute("SELECT coalesce(max(rowid), 0) FROM snapshot").fetchone()
        old, first, digest = self.current(), last + 1, blake2b(digest_size=32)
        self.sign(replace(old, parts=(old.parts[0], min(old.parts[1], last))), identity)
        queries = {view.name: f"SELECT rowid AS rowid, * FROM {view.name}" for view in views}
        for name, query in (queries | {_BLOBS: "SELECT id FROM blobs"}).items():
            for part in source._cut_up(name, query):
                last += 1
                insert = "INSERT INTO snapshot (rowid, name, rows) VALUES (?, ?, ?)"
                self._sql.execute(insert, (last, *part))
                digest.update(cbor2.dumps(part))
                yield None
        (chained,) = self._sql.execute("SELECT hash FROM events WHERE seq = ?", [seq]).fetchone()
        new = {"seq": seq, "hash": chained, "snapshot": digest.digest(), "parts": (first, last)}
        self.sign(replace(self.current(), **new), identity)
        oldest = "SELECT rowid FROM snapshot WHERE rowid < ? LIMIT 20"
        while self._sql.execute(
            f"DELETE FROM snapshot WHERE rowid IN ({oldest})", [first]
        ).rowcount:
            yield None

    def restore(self, views: Iterable[str], target: sqlite3.Connection) -> set[str]:
        """Fills these empty views in the target. Returns those that the snapshot knows."""
        restored = set()
        for name in views:
            present = target.execute("SELECT name FROM pragma_table_info(?)", [name])
            wanted = {"rowid", *(column for (column,) in present)}
            for columns, rows in self._parts(name):
                shared = [place for place, column in enumerate(columns) if column in wanted]
                target.executemany(
                    f"INSERT INTO {name} ({', '.join(columns[place] for place in shared)})"
                    f" VALUES ({', '.join('?' * len(shared))})",
                    ([row[place] for place in shared] for row in rows),
                )
                restored.add(name)
        return restored

    def blobs(self) -> Iterator[bytes]:
        return (blob for _, rows in self._parts(_BLOBS) for (blob,) in rows)

    def digest_of_snapshot(self) -> bytes:
        query = "SELECT * FROM snapshot WHERE rowid BETWEEN ? AND ? ORDER BY rowid"
        return _digest(self._sql.execute(query, self.current().parts))

    def digest_of_events(self, first: int, last: int) -> bytes:
        query = "SELECT * FROM events WHERE seq BETWEEN ? AND ? ORDER BY seq"
        return _digest(self._sql.execute(query, (first, last)))

    def thin_out(self, first: int, last: int, views: Iterable[View]) -> None:
        """Drops these events, but for those of the streams that a row still stands for."""
        span = f"seq BETWEEN {first} AND {last}"
        needed = " UNION ".join(
            f"SELECT {view.stream} FROM {view.name} WHERE {view.stream} IN streams"
            for view in views
            if view.stream
        )
        self._sql.execute(
            f"WITH streams AS (SELECT DISTINCT +stream FROM events WHERE {span})"
            f" DELETE FROM events WHERE {span} AND +stream NOT IN ({needed})"
        )

    def _cut_up(self, name: str, query: str) -> Iterator[tuple[str, bytes]]:
        """Into parts of a snapshot. An empty table gets one too."""
        cursor = self._sql.execute(query)
        columns = [column for column, *_ in cursor.description]
        while True:
            rows = [*map(tuple, cursor.fetchmany(_ROWS_A_PART))]
            yield name, zlib.compress(cbor2.dumps([columns, rows]), level=1)
            if len(rows) < _ROWS_A_PART:
                return

    def _parts(self, name: str) -> Iterator[tuple[Sequence[str], Sequence[Sequence[Any]]]]:
        query = "SELECT rows FROM snapshot WHERE name = ? AND rowid BETWEEN ? AND ? ORDER BY rowid"
        parts = self._sql.execute(query, [name, *self.current().parts])
        return (cbor2.loads(zlib.decompress(part)) for (part,) in parts)


def _digest(rows: Iterable[sqlite3.Row]) -> bytes:
    """Empty for no rows."""
    digest, is_empty = blake2b(digest_size=32), True
    for row in rows:
        digest.update(cbor2.dumps(tuple(row)))
        is_empty = False
    return b"" if is_empty else digest.digest()
