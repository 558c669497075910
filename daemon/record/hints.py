"""Values that are safe to lose, and so wait in memory for a write that happens anyway."""

import sqlite3


class Hints:
    def __init__(self, sql: sqlite3.Connection) -> None:
        self._sql = sql
        self._unsaved: dict[tuple[str, bytes], bytes | None] = {}

    def saved(self, topic: str) -> dict[bytes, bytes]:
        return dict(self._sql.execute("SELECT key, value FROM hints WHERE topic = ?", (topic,)))

    def set(self, topic: str, key: bytes, value: bytes | None) -> None:
        self._unsaved[topic, key] = value

    def flush(self) -> None:
        for (topic, key), value in self._unsaved.items():
            if value is None:
                self._sql.execute("DELETE FROM hints WHERE topic = ? AND key = ?", (topic, key))
            else:
                self._sql.execute("REPLACE INTO hints VALUES (?, ?, ?)", (topic, key, value))
        self._unsaved.clear()
