"""A group is a name for several contacts. Each gets their own sealed copy and receipt."""

import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass

from ...providers.contract.errors import Refusal
from ..authority import OWNER
from ..record import Event, Record, View
from ..words.names import name_key, tidy_name

MAX_MEMBERS = 100


@dataclass(frozen=True, slots=True)
class Group:
    name: str
    keys: tuple[str, ...]


GROUPS = View("contact_groups", "folded TEXT PRIMARY KEY, name TEXT, keys TEXT")


@GROUPS.on("group.set")
def _set_group(sql: sqlite3.Connection, event: Event) -> None:
    name, keys = event.data["name"], event.data["keys"]
    sql.execute("DELETE FROM contact_groups WHERE folded = ?", (name_key(name),))
    if keys:
        row = name_key(name), name, " ".join(keys)
        sql.execute("INSERT INTO contact_groups VALUES (?, ?, ?)", row)


class Groups:
    def __init__(self, record: Record) -> None:
        self._record = record

    def all(self) -> list[Group]:
        return [_group(row) for row in self._record.rows("SELECT * FROM contact_groups ORDER BY 1")]

    def find(self, name: str) -> Group | None:
        row = self._record.one("SELECT * FROM contact_groups WHERE folded = ?", name_key(name))
        return _group(row) if row else None

    def save(self, name: str, keys: Iterable[str]) -> Group:
        """A group with no members ceases to be."""
        group = Group(tidy_name(name), tuple(dict.fromkeys(keys)))
        if len(group.keys) > MAX_MEMBERS:
            raise Refusal("too_many", f"a group may have {MAX_MEMBERS} members; make two")
        data = {"name": group.name, "keys": group.keys}
        self._record.append("groups", "group.set", OWNER.principal, data)
        return group


def _group(row: sqlite3.Row) -> Group:
    return Group(row["name"], tuple(row["keys"].split()))
