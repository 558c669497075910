"""Wakes those who follow the record. It queues nothing: each reads on at its own pace."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

import trio

from ...providers.contract.errors import Refusal
from ..core import Core
from ..shell.turns import Turns

MAX_STREAMS_EACH = 16


class RecordWatch:
    def __init__(self, turns: Turns) -> None:
        self.changed = trio.Event()
        """Take it before reading. It is set by the next event, or change in a link's state."""
        self._seen: object = None
        self._streams: Counter[str] = Counter()
        turns.after_turn.append(self._look)

    @contextmanager
    def stream_for(self, principal: str) -> Iterator[None]:
        if self._streams[principal] >= MAX_STREAMS_EACH:
            raise Refusal("too_many", f"one caller may follow {MAX_STREAMS_EACH} streams; end one")
        self._streams[principal] += 1
        try:
            yield
        finally:
            self._streams[principal] -= 1

    def _look(self, core: Core) -> None:
        if (state := (core.record.length, *core.links.values())) != self._seen:
            self._seen = state
            self.changed.set()
            self.changed = trio.Event()
