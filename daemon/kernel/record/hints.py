"""Values that are safe to lose, and so wait in memory for a write that happens anyway."""

import sqlite3
from typing import Any

import cbor2

from ....mesh import Recent


class Hints:
    """Bytes by topic and key, outside the chain of events."""

    def __init__(self, sql: sqlite3.Connection) -> None:
        self.sql = sql
        self._unsaved: dict[tuple[str, bytes], bytes | None] = {}
        self.has_precious = False
        """Whether some unsaved value is worth a write of its own before long."""

    def saved(self, topic: str) -> dict[bytes, bytes]:
        return dict(self.sql.execute("SELECT key, value FROM hints WHERE topic = ?", (topic,)))

    def set(self, topic: str, key: bytes, value: bytes | None) -> None:
        self._unsaved[topic, key] = value

    def flush(self) -> None:
        for (topic, key), value in self._unsaved.items():
            if value is None:
                self.sql.execute("DELETE FROM hints WHERE topic = ? AND key = ?", (topic, key))
            else:
                self.sql.execute("REPLACE INTO hints VALUES (?, ?, ?)", (topic, key, value))
        self._unsaved.clear()
        self.has_precious = False


class RecentHints:
    """One topic's hints, of which only the latest are kept. Values are anything that CBOR holds."""

    def __init__(self, hints: Hints, topic: str, capacity: int) -> None:
        self._hints = hints
        self._topic = topic
        self._stored = Recent(capacity, hints.saved(topic).items())

    def get(self, key: bytes) -> Any:
        return None if (stored := self._stored.get(key)) is None else cbor2.loads(stored)

    def put(self, key: bytes, value: object, is_precious: bool = False) -> None:
        self._hints.set(self._topic, key, stored := cbor2.dumps(value))
        self._hints.has_precious |= is_precious
        if oldest := self._stored.put(key, stored):
            self._hints.set(self._topic, oldest[0], None)
