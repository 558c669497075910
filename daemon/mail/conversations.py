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
from ..words.names import name_key
from .actions import SendMessage
from .address_book import AddressBook
from .contacts import GUEST

_SEVERAL = "*"
_AUTHOR = "author:"

CONVERSATIONS = View(
    "conversations",
    "seq INTEGER PRIMARY KEY, id TEXT, party TEXT, group_name TEXT, sender TEXT, sent_by TEXT",
    indexes=[
        "(party, seq)",
        "(party, sender, sent_by, seq)",
        "(group_name, seq) WHERE group_name IS NOT NULL",
    ],
    stream="id",
)


@CONVERSATIONS.on("step.proposed")
def _file_sent(sql: sqlite3.Connection, event: Event) -> None:
    keys = event.data["destinations"]
    if event.data["action"] == SendMessage.name and keys and OWNER.principal not in keys:
        row = event.seq, event.stream, _SEVERAL if keys[1:] else keys[0], event.principal
        sql.execute("INSERT INTO conversations VALUES (?, ?, ?, NULL, NULL, ?)", row)


@CONVERSATIONS.on("inbox.added")
def _file_received(sql: sqlite3.Connection, event: Event) -> None:
    sender, author, group = (event.data[name] for name in ("sender", "author", "group"))
    party = _AUTHOR + author if author else sender or OWNER.principal
    row = event.seq, event.stream, party, group and name_key(group), sender
    sql.execute("INSERT INTO conversations VALUES (?, ?, ?, ?, ?, NULL)", row)


_ENTRIES = """
    SELECT entry.seq, entry.id, sent_by, coalesce(place, entry.seq) AS place, sequence
    FROM conversations AS entry
    LEFT JOIN steps ON steps.seq = entry.seq LEFT JOIN inbox ON inbox.id = entry.id
    WHERE {} AND {} AND entry.seq < ? AND (sent_by IS NULL OR started OR ?)
    ORDER BY entry.seq DESC LIMIT ?"""
# DISTINCT would read every row; this leaps from each party to the next.
_PARTIES = """
    WITH RECURSIVE parties (name) AS (
        SELECT min(party) FROM conversations UNION ALL
        SELECT (SELECT min(party) FROM conversations WHERE party > name)
        FROM parties WHERE name NOTNULL)
    SELECT name, (SELECT max(seq) FROM conversations WHERE party = name) AS last
    FROM parties WHERE name NOTNULL ORDER BY last DESC"""
_TO_GROUP = "party = ? AND instr((SELECT content FROM blobs WHERE blobs.id = call), ?)"
_WITH_PERSON = """party = ? AND
    (entry.group_name IS NULL OR entry.group_name NOT IN (SELECT value FROM json_each(?)))"""


class Kind(StrEnum):
    CONTACT = "contact"
    GUEST = "guest"
    GROUP = "group"
    STRANGER = "stranger"
    """Also a former contact or guest. Nobody can write to them."""
    NODE = "node"
    """Reminders and notices."""


_RANKS = {Kind.GROUP: 0, Kind.CONTACT: 1, Kind.GUEST: 2, Kind.NODE: 3, Kind.STRANGER: 4}


@dataclass(frozen=True, slots=True)
class Conversation:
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
        by_one = "entry.sender IS ? AND sent_by IS ?"
        sent = by_one, (None, self.principal)
        if self.senders is None:
            return [sent, ("sent_by IS NULL", ())]
        return [sent, *((by_one, (sender, None)) for sender in set(self.senders))]


class Conversations:
    def __init__(self, record: Record, book: AddressBook, groups: Sequence[str]) -> None:
        self._record = record
        self._book = book
        self._groups = groups

    def __iter__(self) -> Iterator[Conversation]:
        """In an order that new mail leaves alone, so that a shared name keeps its meaning."""
        found = (conversation for conversation, _ in self._by_activity())
        return iter(sorted(found, key=lambda each: (_RANKS[each.kind], sorted(each.parties))))

    def recent(self, reader: Reader) -> Iterator[tuple[Conversation, sqlite3.Row]]:
        """Each with the latest entry that the reader may see, newest first, read as needed."""
        found: list[tuple[int, int, Conversation, sqlite3.Row]] = []
        for number, (conversation, none_after) in enumerate(self._by_activity()):
            while found and -found[0][0] > none_after:
                yield heappop(found)[2:]
            for row in self.entries(conversation, reader, 1):
                heappush(found, (-row["seq"], number, conversation, row))
        yield from (each[2:] for each in sorted(found))

    def entries(
        self, conversation: Conversation, reader: Reader, limit: int, before: int | None = None
    ) -> list[sqlite3.Row]:
        """The latest that came before an event, newest first."""
        if conversation.kind is Kind.GROUP:
            # An event does not name the group that mail went to, since that is private.
            to = cbor2.dumps("to") + cbor2.dumps(conversation.name)
            searches: list[tuple[object, ...]] = [
                (_TO_GROUP, each, to) for each in conversation.parties
            ]
            searches.append(("entry.group_name = ?", name_key(conversation.name)))
        else:
            groups = json.dumps([*map(name_key, self._groups)])
            searches = [(_WITH_PERSON, each, groups) for each in conversation.parties]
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

    def all_ids(self, conversation: Conversation) -> list[str]:
        """With the messages that were held or refused, which no conversation shows."""
        everything = Reader(senders=None, principal=None, sees_unsent=True)
        return [row["id"] for row in self.entries(conversation, everything, 1 << 62)]

    def of_group(self, name: str) -> Conversation:
        group = self._book.groups.find(name)
        members = [*(group.keys if group else ()), *self._book.guests_in(name)]
        return Conversation(name, Kind.GROUP, (_SEVERAL,) if members[1:] else (_SEVERAL, *members))

    def _by_activity(self) -> Iterator[tuple[Conversation, int]]:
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
            yield Conversation(*self._name(person), tuple(parties)), max(parties.values())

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
