"""Erases many streams a batch at a time, and goes on with the rest after a kill."""

import json
from collections.abc import Callable, Iterable, Sequence

from ..kernel.record import Record
from ..kernel.record.archive import Archive
from ..kernel.slices import Slices, batches
from ..kernel.words.ids import new_id

_TOPIC = "erasures"
_BATCH = 400
_BETWEEN_BATCHES_S = 0.25
_TAKE_OVER_AFTER_S = 5.0
"""The chore leaves the work to an operation until that has done none for so long."""


class Erasures:
    """The batches that wait are saved as hints, each until the commit that erases it."""

    def __init__(
        self, record: Record, archive: Archive, finished: Callable[[Iterable[str]], list[str]]
    ) -> None:
        self._record = record
        self._archive = archive
        self._finished = finished
        self._waiting = record.hints.saved(_TOPIC)
        self._due_at = 0.0

    def erase(self, principal: str, streams: Sequence[str]) -> Slices[None]:
        """Once the first slice is committed, the rest follows even if this is never resumed."""
        for batch in batches(streams, _BATCH):
            key = new_id().encode()
            self._waiting[key] = json.dumps([principal, batch]).encode()
            self._record.hints.set(_TOPIC, key, self._waiting[key])
        while self._has_work():
            self._do_some(pause_s=_TAKE_OVER_AFTER_S)
            yield None

    def wake_at(self) -> float | None:
        return self._due_at if self._has_work() else None

    def advance(self) -> None:
        if self._has_work() and self._record.clock.now() >= self._due_at:
            self._do_some(pause_s=_BETWEEN_BATCHES_S)

    def _has_work(self) -> bool:
        return bool(self._waiting or self._archive.unthinned)

    def _do_some(self, pause_s: float) -> None:
        self._due_at = self._record.clock.now() + pause_s
        if key := next(iter(self._waiting), None):
            principal, streams = json.loads(self._waiting.pop(key))
            # Something may have come to need one since it was queued.
            self._record.forget(principal, self._finished(streams))
            self._record.hints.set(_TOPIC, key, None)
        else:
            self._archive.thin_one()
        self._record.hints.flush()
