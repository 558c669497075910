"""Searching one workspace's notes and text files.

The index is a number of shards, each a small FTS5 database that is stored as a blob. One FTS5 table
would keep erased words in its segments until all were rewritten, and would let instances learn of
each other's words through its ranking. A shard is erased with any entry that it covers, and what
else it covered is indexed again, one shard a turn. Whatever is too little for a shard is indexed
for each search.
"""

import math
import re
import sqlite3
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import date
from functools import cache
from typing import NamedTuple

from ...kernel.record import Record
from ...mail.feed import Feed
from ..views import PIECE_BYTES
from . import passages
from .workspace import Entry, Kind, Workspace

SHARD_BYTES = 128 << 10

_MAX_WORDS = 32
_START_BITS = 25  # A passage's row is its entry and its start, which is less than any cap.
_SCHEMA = """CREATE VIRTUAL TABLE t USING fts5(
    a, content='', columnsize=0, detail=none, tokenize='porter unicode61 remove_diacritics 2')"""
_COMMON = re.compile(
    "a|an|the|is|are|was|were|be|do|does|did|i|we|you|it|my|our|of|to|in|on|at|for|and|or|with|s"
    "|what|which|who|when|where|why|how|can|should|there|that|this|about|much|many|have|has",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Passage:
    source: Entry
    text: str
    line: int = 1
    heading: str = ""

    @property
    def citation(self) -> str:
        if self.source.kind is Kind.NOTE:
            return f"note {self.source.name}, {date.fromtimestamp(self.source.time)}"
        return ", ".join(filter(None, [f"{self.source.name}:{self.line}", self.heading]))


class _Piece(NamedTuple):
    entry: int
    number: int
    weight: int
    content: bytes
    """The id of its entry's blob."""


def recall(workspace: Workspace, question: str, limit: int) -> list[Passage]:
    """Those with the most and the rarest of its words, or with no words the latest notes."""
    if not (words := re.findall(r"[^\W_]+", question.lower())):
        notes = reversed(workspace.entries(Kind.NOTE)[-limit:])
        return [Passage(note, workspace.read(note).decode(errors="replace")) for note in notes]
    words = [word for word in words if not _COMMON.fullmatch(word)] or words
    rows: dict[str, list[int]] = {word: [] for word in words[:_MAX_WORDS]}
    for shard in _shards(workspace.record, workspace.keeper):
        with closing(sqlite3.connect(":memory:")) as index:
            index.deserialize(shard)
            for word, found in rows.items():
                found += (row for (row,) in index.execute("SELECT rowid FROM t(?)", [f'"{word}"']))
    scores: Counter[int] = Counter()
    total = len(set().union(*rows.values()))
    for found in filter(None, rows.values()):
        scores.update(dict.fromkeys(found, round(1000 * math.log1p(total / len(found)))))
    best = sorted(scores, key=lambda row: (-scores[row], -(row >> _START_BITS), row))[:limit]
    return [_passage(workspace, *divmod(row, 1 << _START_BITS)) for row in best]


class Indexer:
    """Makes a shard in each turn while one is due, so that no turn is long."""

    def __init__(self, record: Record, feed: Feed) -> None:
        self._record = record
        self._feed = feed.follow("entry.kept", "entry.dropped", "entry.swapped")
        query = "SELECT keeper FROM pieces WHERE shard ISNULL GROUP BY 1 HAVING total(weight) >= ?"
        self._keepers = {keeper for (keeper,) in record.rows(query, SHARD_BYTES)}

    def wake_at(self) -> float | None:
        return self._record.clock.now() if self._keepers else None

    def advance(self) -> None:
        self._keepers.update(event.stream for event in self._feed.take().events)
        for keeper in sorted(self._keepers):
            pieces = next(_batches(self._record, keeper), [])
            if sum(piece.weight for piece in pieces) >= SHARD_BYTES:
                data = {"pieces": [[piece.entry, piece.number] for piece in pieces]}
                blobs = {"shard": _indexed(self._record, pieces)}
                self._record.append(keeper, "entry.indexed", "node", data, blobs=blobs)
                return
            self._keepers.remove(keeper)


def _shards(record: Record, keeper: str) -> Iterator[bytes]:
    query = "SELECT DISTINCT shard FROM pieces WHERE keeper = ? AND shard NOTNULL"
    yield from (record.blob(shard) for (shard,) in record.rows(query, keeper))
    yield from (_indexed(record, pieces) for pieces in _batches(record, keeper))


def _batches(record: Record, keeper: str) -> Iterator[list[_Piece]]:
    """What no shard covers, a shard's worth at a time."""
    batch, weight = [], 0
    query = "SELECT entry, number, weight, content FROM pieces WHERE keeper = ? AND shard ISNULL"
    for row in list(record.rows(f"{query} ORDER BY entry, number", keeper)):
        batch.append(_Piece(*row))
        if (weight := weight + row["weight"]) >= SHARD_BYTES:
            yield batch
            batch, weight = [], 0
    if batch:
        yield batch


def _indexed(record: Record, pieces: Sequence[_Piece]) -> bytes:
    read = cache(record.blob)
    rows = (
        (
            piece.entry << _START_BITS | start,
            f"{passages.heading_at(content, start)} {passages.text_at(content, start)}",
        )
        for piece in pieces
        if b"\0" not in (content := read(piece.content))[:PIECE_BYTES]
        for start in passages.starts(content, piece.number)
    )
    with closing(sqlite3.connect(":memory:")) as index:
        index.execute("PRAGMA page_size = 1024")
        with index:
            index.execute(_SCHEMA)
            index.executemany("INSERT INTO t (rowid, a) VALUES (?, ?)", rows)
        return index.serialize()


def _passage(workspace: Workspace, entry_id: int, start: int) -> Passage:
    content = workspace.read(entry := workspace.by_id(entry_id))
    text, line = passages.text_at(content, start), content.count(b"\n", 0, start) + 1
    return Passage(entry, text, line, passages.heading_at(content, start))
