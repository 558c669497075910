"""All that an instance keeps, as named entries. Names and content are blobs, to be erasable."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import TypeVar

import cbor2

from ....providers.contract.actions import UNLABELLED, Labels
from ....providers.contract.errors import Failure, Refusal
from ...kernel.record import Record, from_row
from ...kernel.record.outside import read_outside
from ...kernel.slices import Slices
from ..packages.archive import check_path
from ..views import SHARDS_OF

T = TypeVar("T")

DEFAULT_CAP_BYTES = 8 << 20
MAX_CAP_BYTES = 24 << 20
MAX_ENTRIES = 5000
MAX_CHECKPOINTS = 5
MAX_PINNED_BYTES = 8192
"""Every prompt holds all pins."""


class Kind(StrEnum):
    FILE = "file"
    NOTE = "note"
    PIN = "pin"
    ARTIFACT = "artifact"
    """The one kind whose earlier versions are kept."""
    VALUE = "value"
    """The owner's stored value of an input, with whether it is locked."""
    CHANGE = "change"
    """One link of the lineage, named by its number."""
    CHECKPOINT = "checkpoint"
    """A copy of all the others, outside the cap."""


STATE = [kind for kind in Kind if kind is not Kind.CHECKPOINT]
"""The kinds that a copy of an instance has."""


@dataclass(frozen=True, slots=True)
class Entry:
    id: int
    kind: Kind
    name: str
    version: int
    size: int
    labels: Labels
    time: float
    readers: Sequence[str]
    """The principals that an artifact is shared with."""
    blobs: tuple[bytes, bytes]


@dataclass(frozen=True, slots=True)
class Workspace:
    """The entries of one `keeper`, an instance or a package. No query reaches another's."""

    record: Record
    keeper: str
    principal: str
    cap_bytes: int = DEFAULT_CAP_BYTES

    def read_outside(self, read: Callable[["Workspace"], T]) -> Slices[T]:
        """Gives `read` the workspace as of the last commit, outside a turn."""
        return read_outside(self.record, lambda saved: read(replace(self, record=saved)))

    def entries(self, *kinds: Kind) -> list[Entry]:
        """Oldest first."""
        marks = ",".join("?" * len(kinds or Kind))
        return self._select(f"kind IN ({marks})", *(kinds or Kind))

    def versions(self, kind: Kind, name: str) -> list[Entry]:
        return self._select("kind = ? AND blobs.content = ?", kind, name.encode())

    def get(self, kind: Kind, name: str, version: int | None = None) -> Entry:
        for entry in reversed(self.versions(kind, name)):
            if version in (None, entry.version):
                return entry
        raise Refusal("unknown_entry", f"there is no such {kind}; see `waypost instance files`")

    def by_id(self, entry_id: int) -> Entry:
        return self._select("entries.id = ?", entry_id)[0]

    def read(self, entry: Entry) -> bytes:
        return self.record.blob(entry.blobs[1])

    def used_bytes(self) -> int:
        return self._totals()[1]

    def keep(
        self,
        kind: Kind,
        name: str,
        content: bytes,
        labels: Labels = UNLABELLED,
        causes: Sequence[int] = (),
        outdated: Sequence[Entry] = (),
    ) -> Entry:
        """As the next version of that name. If it does not fit, nothing changes.

        It replaces all earlier versions or, of an artifact, only the `outdated`.
        """
        earlier = self.versions(kind, check_path(name))
        replaced = outdated if kind is Kind.ARTIFACT else earlier
        self._require_room(kind, len(content), replaced)
        self.drop(replaced)
        version = earlier[-1].version + 1 if earlier else 1
        self.append(kind, name, version, content, labels, self.record.clock.wall(), causes)
        return self.get(kind, name)

    def append(
        self,
        kind: Kind,
        name: str,
        version: int,
        content: bytes,
        labels: Labels,
        time: float,
        causes: Sequence[int] = (),
    ) -> None:
        """For what is known to fit, such as a checked snapshot."""
        data = {"kind": kind.value, "version": version, "size": len(content), "time": time}
        labelled = data | {"labels": labels.to_data()}
        blobs = {"name": name.encode(), "content": content}
        self.record.append(
            self.keeper, "entry.kept", self.principal, labelled, causes=causes, blobs=blobs
        )

    def drop(self, entries: Sequence[Entry]) -> None:
        if entries:
            data = {"ids": [entry.id for entry in entries]}
            erases = [blob for entry in entries for blob in entry.blobs]
            shards = self.record.rows(SHARDS_OF, json.dumps(data["ids"]))
            erases += sorted({shard for (shard,) in shards if shard})
            self.record.append(self.keeper, "entry.dropped", self.principal, data, erases=erases)

    def swap(self, other: "Workspace") -> None:
        """Exchanges all their entries but the checkpoints."""
        self.record.append(self.keeper, "entry.swapped", self.principal, {"with": other.keeper})

    def share(self, entry: Entry, readers: Sequence[str]) -> None:
        data = {"id": entry.id, "readers": sorted(set(readers))}
        self.record.append(self.keeper, "entry.shared", self.principal, data)

    def _require_room(self, kind: Kind, size: int, replaced: Sequence[Entry]) -> None:
        growth, more = size - sum(entry.size for entry in replaced), not replaced
        count, used = self._totals()
        if kind is Kind.CHECKPOINT:
            if len(self.entries(kind)) + more > MAX_CHECKPOINTS:
                raise _full(f"{MAX_CHECKPOINTS} checkpoints")
        elif count + more > MAX_ENTRIES:
            raise _full(f"{MAX_ENTRIES:,} entries")
        elif used + growth > self.cap_bytes:
            raise _full(f"{self.cap_bytes:,} bytes")
        elif kind is Kind.PIN:
            pinned = sum(entry.size for entry in self.entries(kind))
            if pinned + growth > MAX_PINNED_BYTES:
                raise _full(f"{MAX_PINNED_BYTES:,} bytes of pins")

    def _totals(self) -> tuple[int, int]:
        query = "SELECT count(*), total(size) FROM entries WHERE keeper = ? AND kind != ?"
        count, size = self.record.one(query, self.keeper, Kind.CHECKPOINT)
        return count, int(size)

    def _select(self, condition: str, *values: object) -> list[Entry]:
        query = f"""SELECT entries.*, blobs.content AS title FROM entries
            JOIN blobs ON blobs.id = name WHERE keeper = ? AND {condition} ORDER BY entries.id"""
        return [
            from_row(
                Entry,
                row,
                kind=Kind(row["kind"]),
                name=row["title"].decode(),
                labels=Labels.from_data(cbor2.loads(row["labels"])),
                readers=row["readers"].split(),
                blobs=(row["name"], row["content"]),
            )
            for row in self.record.rows(query, self.keeper, *values)
        ]


def _full(room: str) -> Refusal:
    mend = "make room with `waypost instance forget`"
    return Refusal(Failure.QUOTA, f"the workspace has room for {room}; {mend}")
