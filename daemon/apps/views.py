"""The tables of apps. They stand apart, so that a node with no app need not load the rest."""

import sqlite3

from ..kernel.record import Event, View

APPS = View("apps", "name TEXT PRIMARY KEY, version BLOB, previous BLOB", stream="'app:' || name")
APPS.run_on(
    "app.installed app.upgraded app.rolled_back",
    "REPLACE INTO apps VALUES (:name, :version, :previous)",
    previous=None,
)
APPS.run_on("app.removed", "DELETE FROM apps WHERE name = :name")


SHELVES = View("app_shelves", "blob BLOB UNIQUE, shelf TEXT", indexes=["(shelf)"])
SHELVES.run_on("app.moved", "UPDATE app_shelves SET shelf = :to WHERE shelf = :stream")


@SHELVES.on("app.stored")
def _store(sql: sqlite3.Connection, event: Event) -> None:
    sql.executemany("DELETE FROM app_shelves WHERE blob = ?", [(each,) for each in event.erases])
    rows = [(blob, event.stream) for blob in event.blobs.values()]
    sql.executemany("INSERT INTO app_shelves VALUES (?, ?)", rows)
