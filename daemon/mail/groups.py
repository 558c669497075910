"""A group is a name for several contacts. Each gets their own sealed copy and receipt."""

import sqlite3
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import cbor2

from ...mesh.values import MAX_GROUP_NAME_BYTES
from ...providers.contract.errors import Refusal
from ..kernel.authority import OWNER
from ..kernel.record import Event, Record, View
from ..kernel.words.names import name_key, tidy_name
from ..kernel.words.texts import shortened

MAX_MEMBERS = 100
SEVERAL = "*"
"""The party that mail to more than one person is filed under."""


@dataclass(frozen=True, slots=True)
class Group:
    name: str
    keys: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class TeamGroups:
    """The only groups whose names mean the same people on other nodes."""

    hubs: tuple[str, ...] = ()
    local_names: Mapping[str, str | None] = field(default_factory=dict)
    """By the team's name for each. None if this node has no such group."""

    def shared_name(self, local: str) -> str | None:
        ours = self.local_names.items()
        return next((name for name, own in ours if own and name_key(own) == name_key(local)), None)

    def name_for_others(self, local: str) -> str:
        """The group's name as recipients see it. A private group must not pass for the team's."""
        if shared := self.shared_name(local):
            return shared
        is_namesake = name_key(local) in map(name_key, self.local_names)
        return shortened(f"their {local}", MAX_GROUP_NAME_BYTES) if is_namesake else local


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
        rows = record.rows("SELECT folded, name, keys FROM contact_groups")
        self._by_key = {key: Group(name, tuple(keys.split())) for key, name, keys in rows}
        self.of_team = TeamGroups()
        self._written_to: dict[str, None] = {}
        self._read_to = 0
        """Only a message's arguments hold its group's name, so each message is read once."""

    def all(self) -> list[Group]:
        return [group for _key, group in sorted(self._by_key.items())]

    def find(self, name: str) -> Group | None:
        return self._by_key.get(name_key(name))

    def written_to(self) -> list[str]:
        """The names of all groups that were sent mail, even those that have ended since."""
        query = """SELECT seq, content FROM conversations JOIN steps USING (seq)
            JOIN blobs ON blobs.id = call WHERE party = ? AND seq > ? ORDER BY seq"""
        for seq, call in self._record.rows(query, SEVERAL, self._read_to):
            _salt, args = cbor2.loads(call)
            self._written_to[args["to"]], self._read_to = None, seq
        return [*self._written_to]

    def save(self, name: str, keys: Iterable[str]) -> Group:
        """A group with no members ceases to be."""
        group = Group(tidy_name(name), tuple(dict.fromkeys(keys)))
        if len(group.keys) > MAX_MEMBERS:
            raise Refusal("too_many", f"a group may have {MAX_MEMBERS} members; make two")
        data = {"name": group.name, "keys": group.keys}
        self._record.append("groups", "group.set", OWNER.principal, data)
        if group.keys:
            self._by_key[name_key(group.name)] = group
        else:
            self._by_key.pop(name_key(group.name), None)
        return group
