"""Everything that the engine asks its host to keep: facts, rows, hints and counters."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from enum import Enum
from typing import Any

import cbor2

from ..facts import Fact

_ROW_VERSION = 1


class Table(bytes, Enum):
    """The first byte of a row's key. Capitals are hints, which may be lost."""

    BUNDLES = b"b"
    ENDINGS = b"e"
    FLOORS = b"f"
    GIVEN_UP = b"g"
    MARKS = b"m"
    SEQUENCES = b"s"
    MEETINGS = b"M"
    PIECES = b"P"
    RADIOS = b"R"
    TRIES = b"T"


class Journal:
    """A durable write rides with the next fact, so write first and then report."""

    def __init__(self, rows: Mapping[bytes, bytes]) -> None:
        self.counters: Counter[str] = Counter()
        self._facts: list[Fact] = []
        self._writes: dict[bytes, bytes | None] = {}
        self._hints: dict[bytes, bytes | None] = {}
        self._stored: defaultdict[bytes, list[tuple[bytes, bytes]]] = defaultdict(list)
        for key, value in rows.items():
            self._stored[key[:1]].append((key[1:], value))

    def load(self, table: Table) -> Iterator[tuple[bytes, list[Any]]]:
        """The table's rows as they were at start-up, in key order. Its owner reads them once."""
        for key, value in sorted(self._stored.pop(table.value, ())):
            version, *fields = cbor2.loads(value)
            if version != _ROW_VERSION:
                raise ValueError("the mesh's rows were written by a newer Waypost; upgrade")
            yield key, fields

    def put(self, table: Table, key: bytes, *fields: object) -> None:
        self._pending(table)[table.value + key] = cbor2.dumps([_ROW_VERSION, *fields])

    def delete(self, table: Table, key: bytes) -> None:
        self._pending(table)[table.value + key] = None

    def report(self, fact: Fact) -> None:
        self._facts.append(replace(fact, writes=self._writes))
        self._writes = {}

    def count(self, what: str) -> None:
        self.counters[what] += 1

    @property
    def has_facts(self) -> bool:
        return bool(self._facts)

    def drain(self) -> tuple[tuple[Fact, ...], dict[bytes, bytes | None]]:
        drained = tuple(self._facts), self._hints
        self._facts, self._hints = [], {}
        return drained

    def _pending(self, table: Table) -> dict[bytes, bytes | None]:
        return self._hints if table.isupper() else self._writes
