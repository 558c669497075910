"""A view is a table that events alone determine, so it can always be dropped and rebuilt."""

import sqlite3
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from .events import Event

Handler = Callable[[sqlite3.Connection, Event], None]


@dataclass(frozen=True, slots=True)
class View:
    """Changing a view's columns or indexes needs no migration: it is rebuilt at the next start."""

    name: str
    columns: str
    indexes: Sequence[str] = ()
    handlers: dict[str, Handler] = field(default_factory=dict)

    def on(self, *kinds: str) -> Callable[[Handler], Handler]:
        """Registers a handler. It may read its own table and the event, but never a blob."""

        def register(handler: Handler) -> Handler:
            self.handlers.update(dict.fromkeys(kinds, handler))
            return handler

        return register

    @property
    def schema(self) -> list[str]:
        return [
            f"CREATE TABLE {self.name} ({self.columns})",
            *(
                f"CREATE INDEX {self.name}_{number} ON {self.name} {index}"
                for number, index in enumerate(self.indexes)
            ),
        ]
