"""Where apps' data lives: in blobs, so that what is replaced or removed is erased for real."""

from collections.abc import Mapping, Sequence
from typing import Any

import cbor2

from ..kernel.authority import OWNER
from ..kernel.record import Record


class AppShelf:
    """A durable mapping, in the order last written. Its keys are as private as its values."""

    def __init__(self, record: Record, name: str) -> None:
        self._record = record
        self._stream = f"shelf:{name}"
        self._blobs: dict[str, bytes] = {}
        self.items: dict[str, Any] = {}
        for blob, content in record.rows(
            "SELECT blob, content FROM app_shelves CROSS JOIN blobs ON blobs.id = blob"
            " WHERE shelf = ? ORDER BY app_shelves.rowid",
            self._stream,
        ):
            key, self.items[key] = cbor2.loads(content)
            self._blobs[key] = blob

    def put(self, changes: Mapping[str, Any], causes: Sequence[int]) -> None:
        """None removes a key. Nothing is written for a value that is there already."""
        news = {key: value for key, value in changes.items() if self.items.get(key) != value}
        if not news:
            return
        kept = [(key, value) for key, value in news.items() if value is not None]
        event = self._record.append(
            *(self._stream, "app.stored", OWNER.principal),
            causes=causes,
            blobs={str(n): cbor2.dumps(pair) for n, pair in enumerate(kept)},
            erases=[self._blobs.pop(key) for key in news if self.items.pop(key, None) is not None],
        )
        for n, (key, value) in enumerate(kept):
            self.items[key], self._blobs[key] = value, event.blobs[str(n)]

    def replace(self, items: Mapping[str, Any], causes: Sequence[int]) -> None:
        self.put(dict.fromkeys(self.items) | dict(items), causes)
