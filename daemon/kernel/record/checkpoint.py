"""What stands in for archived events: a snapshot of the views, and a signed account of the rest."""

import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from hashlib import blake2b
from typing import Any

import cbor2

from ....mesh.identity import Identity, is_signed
from .views import View

_SIGNED_AS = b"waypost checkpoint"
_ROWS_A_PART = 2000
_BLOBS = "blobs"


@dataclass(frozen=True, slots=True)
class Checkpoint:
    seq: int = 0
    """The snapshot shows the views as they stood after this event."""
    hash: bytes = b""
    snapshot: bytes = b""
    """Its digest."""
    archived: int = 0
    """The last event that went to the archive. The chain is unbroken from the next one."""
    archived_hash: bytes = b""
    kept: Mapping[tuple[int, int], bytes] = field(default_factory=dict)
    """By their first and last number, the digest of what is still at hand of archived events."""


class Checkpoints:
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

    def take_snapshot(self, views: Iterable[str]) -> None:
        """It also lists the blobs, so that one is missed though its event is archived."""
        self._sql.execute("DELETE FROM snapshot")
        for name in views:
            self._copy(name, f"SELECT rowid AS rowid, * FROM {name}")
        self._copy(_BLOBS, "SELECT id FROM blobs")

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
        return _digest(self._sql.execute("SELECT * FROM snapshot ORDER BY rowid"))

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

    def _copy(self, name: str, query: str) -> None:
        """An empty table gets a part too."""
        cursor = self._sql.execute(query)
        columns = [column for column, *_ in cursor.description]
        while True:
            rows = [*map(tuple, cursor.fetchmany(_ROWS_A_PART))]
            part = zlib.compress(cbor2.dumps([columns, rows]), level=1)
            self._sql.execute("INSERT INTO snapshot VALUES (?, ?)", (name, part))
            if len(rows) < _ROWS_A_PART:
                return

    def _parts(self, name: str) -> Iterator[tuple[Sequence[str], Sequence[Sequence[Any]]]]:
        query = "SELECT rows FROM snapshot WHERE name = ? ORDER BY rowid"
        return (cbor2.loads(zlib.decompress(part)) for (part,) in self._sql.execute(query, [name]))


def _digest(rows: Iterable[sqlite3.Row]) -> bytes:
    """Empty for no rows."""
    digest, is_empty = blake2b(digest_size=32), True
    for row in rows:
        digest.update(cbor2.dumps(tuple(row)))
        is_empty = False
    return b"" if is_empty else digest.digest()
