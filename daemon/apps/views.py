"""The tables of apps. They stand apart, so that a node with no app need not load the rest."""

import sqlite3

from ..kernel.record import Event, View

APPS = View("apps", "name TEXT PRIMARY KEY, version BLOB, previous BLOB", stream="'app:' || name")


@APPS.on("app.installed", "app.upgraded", "app.rolled_back")
def _set_app(sql: sqlite3.Connection, event: Event) -> None:
    row = event.data["name"], event.blobs["version"], event.blobs.get("previous")
    sql.execute("REPLACE INTO apps VALUES (?, ?, ?)", row)


@APPS.on("app.removed")
def _remove_app(sql: sqlite3.Connection, event: Event) -> None:
    sql.execute("DELETE FROM apps WHERE name = ?", (event.data["name"],))


SHELVES = View("app_shelves", "blob BLOB UNIQUE, shelf TEXT", indexes=["(shelf)"])


@SHELVES.on("app.stored")
def _store(sql: sqlite3.Connection, event: Event) -> None:
    sql.executemany("DELETE FROM app_shelves WHERE blob = ?", [(each,) for each in event.erases])
    rows = [(blob, event.stream) for blob in event.blobs.values()]
    sql.executemany("INSERT INTO app_shelves VALUES (?, ?)", rows)


@SHELVES.on("app.moved")
def _move(sql: sqlite3.Connection, event: Event) -> None:
    sql.execute(
        "UPDATE app_shelves SET shelf = ? WHERE shelf = ?", (event.data["to"], event.stream)
    )
