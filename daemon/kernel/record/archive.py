"""Moves the oldest events into files, and reads any span of the record, wherever it lies.

The files hold no content, so erasing never has to touch them.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence, Set
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ....mesh import Identity
from ....providers.contract.errors import Refusal
from ....providers.files import make_folder, replacing
from ..slices import Slices
from .checkpoint import Checkpoint, Checkpoints
from .record import Record

if TYPE_CHECKING:
    from .span import Span

# What one turn moves or exports.
_MAX_EVENTS = 5000
_MAX_BYTES = 4 << 20
_UNTHINNED = "unthinned"


def archive_folder(record: Path) -> Path:
    return record.with_name(f"{record.stem}-archive")


class Archive:
    """The files beside a record, and the archived events that the record still keeps at hand."""

    def __init__(self, record: Record, identity: Identity) -> None:
        self._record = record
        self._identity = identity
        self._folder = archive_folder(record.path)
        self.unthinned = {*map(int, record.hints.saved(_UNTHINNED))}
        """The first number of each archived span that still holds events of forgotten streams."""
        record.on_forget.append(self._note_unthinned)

    @property
    def _checkpoints(self) -> Checkpoints:
        return self._record.checkpoints

    @property
    def last(self) -> int:
        """The last event that was moved."""
        return self._checkpoints.current().archived

    def files(self) -> list[Path]:
        """Oldest first. Each is named for its first event."""
        return sorted(self._folder.glob("[0-9]" * 12 + ".span"))

    def size_bytes(self) -> int:
        return sum(file.stat().st_size for file in self.files())

    def move(self, count: int, max_bytes: int) -> Slices[None]:
        """Moves up to `count` events, and deletes the oldest files beyond `max_bytes` in all."""
        (committed,) = self._record.one("SELECT seq FROM head")
        span = self.span(self.last + 1, min(self.last + count, committed))
        signed = span.signed(self._identity)
        self._prune(max_bytes - len(signed))  # First, since the disk may have no other room.
        if len(signed) <= max_bytes:  # If the rest is never committed, it is written again.
            make_folder(self._folder, 0o700)
            with replacing(self._path(span.first), 0o600) as file:
                file.write(signed)
        yield None
        if span.last > self._checkpoints.current().seq:
            with self._record.frozen() as saved:
                yield from self._checkpoints.take_snapshot(
                    saved.checkpoints, saved.views, saved.length, self._identity
                )
        checkpoint = self._checkpoints.current()
        checkpoint = replace(checkpoint, archived=span.last, archived_hash=self._hash(span.last))
        self._thin_out(checkpoint, (span.first, span.last))

    def thin_one(self) -> None:
        """Drops from one of the `unthinned` spans the events that nothing needs any more."""
        checkpoint, first = self._checkpoints.current(), self.unthinned.pop()
        self._record.hints.set(_UNTHINNED, b"%d" % first, None)
        for span in checkpoint.kept:
            if span[0] == first:
                self._thin_out(checkpoint, span)

    def span(self, first: int, last: int) -> "Span":
        """It stops short of `last` where a file ends, or when it has grown large."""
        from .span import Span

        if first <= self.last:
            return self._from_file(first, last)
        query = "SELECT * FROM events WHERE seq BETWEEN ? AND ? ORDER BY seq LIMIT ?"
        rows, size = [], 0
        for *columns, _hash in self._record.rows(query, first, last, _MAX_EVENTS):
            rows.append(columns)
            if (size := size + len(columns[-1])) > _MAX_BYTES:
                break
        return Span(self._identity.key, self._hash(first - 1), rows, {})

    def first_readable(self) -> int:
        return min(self._firsts(), default=self.last + 1)

    def first_since(self, at: float) -> int:
        """The first event from a time on the node clock."""
        query = "SELECT seq FROM events WHERE seq > ? AND at < ? ORDER BY seq DESC LIMIT 1"
        if earlier := self._record.one(query, self.last, at):
            return int(earlier["seq"]) + 1
        firsts = self._firsts()
        place = bisect_left(firsts, at, key=lambda first: self._read(first).rows[0][1])
        if not place:
            return self.first_readable()
        span = self._from_file(firsts[place - 1], self.last)
        return span.first + sum(when < at for _, when, *_ in span.rows)

    def _firsts(self) -> list[int]:
        """Each file's first event. A failed turn or a salvage can leave files past the last."""
        last = self.last
        return [first for file in self.files() if (first := int(file.stem)) <= last]

    def _path(self, first: int) -> Path:
        return self._folder / f"{first:012}.span"

    def _prune(self, room: int) -> None:
        last = self.last
        for file in reversed(self.files()):
            if int(file.stem) > last or (room := room - file.stat().st_size) < 0:
                file.unlink()

    def _read(self, first: int) -> "Span":
        from .span import read_spans

        with self._path(first).open("rb") as file:
            return next(read_spans([file]))

    def _from_file(self, first: int, last: int) -> "Span":
        starts = [*self._firsts(), self.last + 1]
        place = bisect_right(starts, first)
        if place and first <= (span := self._read(starts[place - 1])).last:
            rows = span.rows[first - span.first : min(last, self.last) + 1 - span.first]
            return replace(span, previous=span.hash(first - 1), rows=rows)
        end = starts[place] - 1
        raise Refusal(
            "unknown_seq",
            f"the events {first} to {end} are no longer in the archive; start after {end}",
        )

    def _hash(self, seq: int) -> bytes:
        if seq == (checkpoint := self._checkpoints.current()).archived:
            return checkpoint.archived_hash
        return bytes(self._record.one("SELECT hash FROM events WHERE seq = ?", seq)[0])

    def _note_unthinned(self, _streams: Set[str], seqs: Sequence[int]) -> None:
        """One batch of streams may touch hundreds of spans, too many to thin in its turn."""
        checkpoint = self._checkpoints.current()
        firsts = sorted(first for first, _ in checkpoint.kept)
        for first in {
            firsts[bisect_right(firsts, s) - 1] for s in seqs if s <= checkpoint.archived
        }:
            self.unthinned.add(first)
            self._record.hints.set(_UNTHINNED, b"%d" % first, b"")

    def _thin_out(self, checkpoint: Checkpoint, span: tuple[int, int]) -> None:
        self._checkpoints.thin_out(*span, self._record.views)
        digests = {**checkpoint.kept, span: self._checkpoints.digest_of_events(*span)}
        kept = {each: digest for each, digest in digests.items() if digest}
        self._checkpoints.sign(replace(checkpoint, kept=kept), self._identity)
