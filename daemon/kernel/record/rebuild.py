"""Derives the views from the checkpoint's snapshot and the events after it."""

import sqlite3
from collections.abc import Sequence

from .checkpoint import Checkpoints
from .events import Event
from .views import View


def build_views(sql: sqlite3.Connection, views: Sequence[View]) -> None:
    """In place of those that the record has, all at once."""
    for (name,) in sql.execute("SELECT name FROM views").fetchall():
        sql.execute(f"DROP TABLE IF EXISTS {name}")
    sql.execute("DELETE FROM views")
    schemas = [(view.name, ";".join(view.schema)) for view in views]
    sql.executemany("INSERT INTO views VALUES (?, ?)", schemas)
    derive(views, source=sql, target=sql)


def derive(views: Sequence[View], source: sqlite3.Connection, target: sqlite3.Connection) -> None:
    """Makes the tables of the source's views in the target."""
    for view in views:
        for statement in view.schema:
            target.execute(statement)
    checkpoints = Checkpoints(source)
    start = checkpoints.current().seq
    restored = checkpoints.restore((view.name for view in views), target)
    if newer := [view for view in views if view.name not in restored]:
        replay(newer, source, target, f"seq <= {start}")
    replay(views, source, target, f"seq > {start}")


def replay(
    views: Sequence[View], source: sqlite3.Connection, target: sqlite3.Connection, condition: str
) -> None:
    """Applies those of the source's events that meet the condition to the target's views."""
    kinds = {kind for view in views for kind in view.handlers}
    handlers = {kind: [v.handlers[kind] for v in views if kind in v.handlers] for kind in kinds}
    for row in source.execute(f"SELECT * FROM events WHERE {condition} ORDER BY seq"):
        if row["kind"] in handlers:
            event = Event.from_row(row)
            for handler in handlers[event.kind]:
                handler(target, event)
