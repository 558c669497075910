"""A view is a table that events alone determine, so it can always be dropped and rebuilt."""

import json
import sqlite3
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, TypeVar

from .events import Event

T = TypeVar("T")
Handler = Callable[[sqlite3.Connection, Event], None]

FORGOTTEN = "record.forgotten"


@dataclass(frozen=True, slots=True)
class View:
    """A view whose schema changed is rebuilt at the next start, from the snapshot if there is one.

    A snapshot fills columns by name, so a new column needs a default that is right for old rows.
    A view with a new name is built from all the events that the record still holds.
    """

    name: str
    columns: str
    indexes: Sequence[str] = ()
    stream: str | None = None
    """SQL for the stream that a row stands for. Its events are kept at hand while the row lasts,
    and the row goes when the stream is forgotten."""
    handlers: dict[str, Handler] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.stream:
            self.handlers[FORGOTTEN] = self._forget

    def on(self, *kinds: str) -> Callable[[Handler], Handler]:
        """Registers a handler. It may read its own table and the event, but never a blob."""

        def register(handler: Handler) -> Handler:
            self.handlers.update(dict.fromkeys(kinds, handler))
            return handler

        return register

    def run_on(self, kinds: str, *statements: str, **defaults: object) -> None:
        """Registers a handler that only runs SQL. `kinds` are separated by spaces.

        The statements' named parameters are the event's blobs by role, its fields, and its
        `stream`, `seq`, `at`, `wall` and `by` (its principal), in that order of precedence.
        `defaults` stand in for fields and blobs that an event lacks.
        """

        @self.on(*kinds.split())
        def run(sql: sqlite3.Connection, event: Event) -> None:
            head = {"stream": event.stream, "seq": event.seq, "at": event.at, "wall": event.wall}
            values = {**defaults, **head, "by": event.principal, **event.data, **event.blobs}
            for statement in statements:
                sql.execute(statement, values)

    @property
    def schema(self) -> list[str]:
        return [
            f"CREATE TABLE {self.name} ({self.columns})",
            *(
                f"CREATE INDEX {self.name}_{number} ON {self.name} {index}"
                for number, index in enumerate(self.indexes)
            ),
        ]

    def _forget(self, sql: sqlite3.Connection, event: Event) -> None:
        sql.execute(
            f"DELETE FROM {self.name} WHERE {self.stream} IN (SELECT value FROM json_each(?))",
            [json.dumps(event.data["streams"])],
        )


def from_row(kind: type[T], row: sqlite3.Row, /, **given: Any) -> T:
    """A dataclass. Each of its fields that is not `given` is read from the column of its name."""
    names = (each.name for each in fields(kind))  # type: ignore[arg-type]
    return kind(**{name: row[name] for name in names if name not in given}, **given)
