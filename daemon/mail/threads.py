"""Mail in both directions, filed by whom it is with."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from heapq import heappop, heappush

import cbor2

from ..authority import OWNER
from ..record import Event, Record, View
from ..words.names import fold_name
from .actions import SendMessage
from .address_book import AddressBook
from .contacts import GUEST

_SEVERAL = "*"
_AUTHOR = "author:"

THREADS = View(
    "threads",
    "seq INTEGER PRIMARY KEY, id TEXT, party TEXT, group_name TEXT, sender TEXT, sent_by TEXT",
    indexes=[
        "(party, seq)",
        "(party, sender, sent_by, seq)",
        "(group_name, seq) WHERE group_name IS NOT NULL",
    ],
    stream="id",
)


@THREADS.on("step.proposed")
def _file_sent(sql: sqlite3.Connection, event: Event) -> None:
    keys = event.data["destinations"]
    if event.data["action"] == SendMessage.name and keys and OWNER.principal not in keys:
        row = event.seq, event.stream, _SEVERAL if keys[1:] else keys[0], event.principal
        sql.execute("INSERT INTO threads VALUES (?, ?, ?, NULL, NULL, ?)", row)


@THREADS.on("inbox.added")
def _file_received(sql: sqlite3.Connection, event: Event) -> None:
    sender, author, group = (event.data[name] for name in ("sender", "author", "group"))
    party = _AUTHOR + author if author else sender or OWNER.principal
    row = event.seq, event.stream, party, group and fold_name(group), sender
    sql.execute("INSERT INTO threads VALUES (?, ?, ?, ?, ?, NULL)", row)


_ENTRIES = """
    SELECT threads.seq, threads.id, sent_by, coalesce(place, threads.seq) AS place, sequence
    FROM threads LEFT JOIN steps ON steps.seq = threads.seq LEFT JOIN inbox ON inbox.id = threads.id
    WHERE {} AND {} AND threads.seq < ? AND (sent_by IS NULL OR started OR ?)
    ORDER BY threads.seq DESC LIMIT ?"""
# DISTINCT would read every row; this leaps from each party to the next.
_PARTIES = """
    WITH RECURSIVE parties (name) AS (
        SELECT min(party) FROM threads UNION ALL
        SELECT (SELECT min(party) FROM threads WHERE party > name) FROM parties WHERE name NOTNULL)
    SELECT name, (SELECT max(seq) FROM threads WHERE party = name) AS last
    FROM parties WHERE name NOTNULL ORDER BY last DESC"""
_TO_GROUP = "party = ? AND instr((SELECT content FROM blobs WHERE blobs.id = call), ?)"
_WITH_PERSON = """party = ? AND
    (threads.group_name IS NULL OR threads.group_name NOT IN (SELECT value FROM json_each(?)))"""


class Kind(StrEnum):
    CONTACT = "contact"
    GUEST = "guest"
    GROUP = "group"
    STRANGER = "stranger"
    """Also a former contact or guest. Nobody can write to them."""
    NODE = "node"
    """Reminders and notices."""


@dataclass(frozen=True, slots=True)
class Thread:
    name: str
    kind: Kind
    parties: tuple[str, ...]
    """For a group, those that mail to it is filed under, with other mail."""


@dataclass(frozen=True, slots=True)
class Reader:
    senders: Sequence[str] | None
    """Whose letters it may read. None means anyone's."""
    principal: str | None
    """Whose sent mail it may read. None is the owner, who reads all."""
    sees_unsent: bool = False

    def shares(self) -> list[tuple[str, tuple[str | None, ...]]]:
        """What it may read, as conditions that an index answers without passing over the rest."""
        if self.principal is None:
            return [("TRUE", ())]
        by_one = "threads.sender IS ? AND sent_by IS ?"
        sent = by_one, (None, self.principal)
        if self.senders is None:
            return [sent, ("sent_by IS NULL", ())]
        return [sent, *((by_one, (sender, None)) for sender in set(self.senders))]


class Threads:
    def __init__(self, record: Record, book: AddressBook, groups: Sequence[str]) -> None:
        self._record = record
        self._book = book
        self._groups = groups

    def __iter__(self) -> Iterator[Thread]:
        return (thread for thread, _ in self._by_activity())

    def recent(self, reader: Reader) -> Iterator[tuple[Thread, sqlite3.Row]]:
        """Each with the latest entry that the reader may see, newest first, read as needed."""
        found: list[tuple[int, int, Thread, sqlite3.Row]] = []
        for number, (thread, none_after) in enumerate(self._by_activity()):
            while found and -found[0][0] > none_after:
                yield heappop(found)[2:]
            for row in self.entries(thread, reader, 1):
                heappush(found, (-row["seq"], number, thread, row))
        yield from (each[2:] for each in sorted(found))

    def entries(
        self, thread: Thread, reader: Reader, limit: int, before: int | None = None
    ) -> list[sqlite3.Row]:
        """The latest that came before an event, newest first."""
        if thread.kind is Kind.GROUP:
            # An event does not name the group that mail went to, since that is private.
            to = cbor2.dumps("to") + cbor2.dumps(thread.name)
            searches: list[tuple[object, ...]] = [(_TO_GROUP, each, to) for each in thread.parties]
            searches.append(("threads.group_name = ?", fold_name(thread.name)))
        else:
            groups = json.dumps([*map(fold_name, self._groups)])
            searches = [(_WITH_PERSON, each, groups) for each in thread.parties]
        bounds = before or self._record.length + 1, reader.sees_unsent, limit
        found = (
            row
            for condition, *values in searches
            for share, whose in reader.shares()
            for row in self._record.rows(
                _ENTRIES.format(condition, share), *values, *whose, *bounds
            )
        )
        return sorted(found, key=lambda row: -row["seq"])[:limit]

    def all_ids(self, thread: Thread) -> list[str]:
        """With the messages that were held or refused, which no conversation shows."""
        everything = Reader(senders=None, principal=None, sees_unsent=True)
        return [row["id"] for row in self.entries(thread, everything, 1 << 62)]

    def of_group(self, name: str) -> Thread:
        group = self._book.groups.find(name)
        members = [*(group.keys if group else ()), *self._book.guests.members(name)]
        return Thread(name, Kind.GROUP, (_SEVERAL,) if members[1:] else (_SEVERAL, *members))

    def _by_activity(self) -> Iterator[tuple[Thread, int]]:
        """Each with an event that none of its entries comes after, in falling order of those."""
        yield from ((self.of_group(name), self._record.length) for name in self._groups)
        guests = self._book.guests
        enrolled = (each for name in guests.names() for each in guests.named(name))
        by_title = {_AUTHOR + guests.title(each): each for each in enrolled}
        merged: dict[str, dict[str, int]] = {}
        for party, last in self._record.rows(_PARTIES):
            merged.setdefault(by_title.get(party, party), {})[party] = last
        merged.pop(_SEVERAL, None)
        for person, parties in merged.items():
            yield Thread(*self._name(person), tuple(parties)), max(parties.values())

    def _name(self, party: str) -> tuple[str, Kind]:
        if party == OWNER.principal:
            return "This node", Kind.NODE
        if party.startswith(_AUTHOR):
            return party.removeprefix(_AUTHOR), Kind.STRANGER
        if party.startswith(GUEST):
            kind = Kind.GUEST if self._book.guests.is_enrolled(party) else Kind.STRANGER
        else:
            kind = Kind.CONTACT if self._book.still_trusted([party]) else Kind.STRANGER
        return self._book.contacts.label(party), kind
