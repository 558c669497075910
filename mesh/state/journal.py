"""Everything that the engine asks its host to keep: facts, rows, hints and counters."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from enum import Enum
from operator import itemgetter
from typing import Any

import cbor2

from ..facts import Fact

_ROW_VERSION = 1

Rows = Callable[[bytes], Iterable[tuple[bytes, bytes]]]
"""Gives the stored keys that begin with some bytes, and their values, in any order."""


def rows_in(stored: Mapping[bytes, bytes]) -> Rows:
    return lambda prefix: [row for row in stored.items() if row[0].startswith(prefix)]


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
    """A durable write is stored with the next fact, so write first and then report."""

    def __init__(self, rows: Rows) -> None:
        self._rows = rows
        self.counters: Counter[str] = Counter()
        self._facts: list[Fact] = []
        self._writes: dict[bytes, bytes | None] = {}
        self._hints: dict[bytes, bytes | None] = {}

    def load(self, table: Table, prefix: bytes = b"") -> list[tuple[bytes, list[Any]]]:
        """In key order. Their owner reads them once, before it writes any of them."""
        return sorted(self.scan(table, prefix), key=itemgetter(0))

    def scan(self, table: Table, prefix: bytes = b"") -> Iterator[tuple[bytes, list[Any]]]:
        """As `load`, but in any order."""
        for key, value in self._rows(table.value + prefix):
            version, *fields = cbor2.loads(value)
            if version != _ROW_VERSION:
                raise ValueError("the mesh's rows were written by a newer Waypost; upgrade")
            yield key[1:], fields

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
