"""Anyone can record a direct message off the air, and send it again long after a radio forgets it.

Its id cannot be changed, since the id is part of what its encryption vouches for.
"""

from ...kernel.record import Record
from ...kernel.record.hints import RecentHints

MAX_LATEST = 1024
MAX_KEPT = 4096
_KEY_BYTES = 8


class Replays:
    def __init__(self, record: Record) -> None:
        self._record = record
        self._latest = RecentHints(record.hints, "texts heard", MAX_LATEST)
        self._kept = RecentHints(record.hints, "texts about calls", MAX_KEPT)

    def is_new(self, key: bytes, text_id: int) -> bool:
        """Also notes it, so that a second call with the same text returns False."""
        mark = _mark(key, text_id)
        if text_id and (self._kept.get(mark) or self._latest.get(mark)):
            return False
        self._latest.put(mark, True)
        return True

    def keep(self, key: bytes, text_id: int) -> None:
        """For a text that could begin or end a call. It is saved at once, apart from chat."""
        self._kept.put(_mark(key, text_id), True)
        self._record.save_hints()


def _mark(key: bytes, text_id: int) -> bytes:
    return key[:_KEY_BYTES] + text_id.to_bytes(4)
