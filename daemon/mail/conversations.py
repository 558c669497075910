"""Mail in both directions, filed by whom it is with."""

import json
import sqlite3
from bisect import insort
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from heapq import heappop, heappush, merge
from itertools import islice
from typing import NamedTuple

import cbor2

from ...providers.contract.actions import Labels
from ..kernel.authority import OWNER
from ..kernel.record import Event, Record, View
from ..kernel.words.names import name_key
from .actions import SendMessage
from .address_book import AddressBook
from .contacts import GUEST, tag
from .groups import SEVERAL

_AUTHOR = "author:"

CONVERSATIONS = View(
    "conversations",
    "seq INTEGER PRIMARY KEY, id TEXT, party TEXT, group_name TEXT, sender TEXT, sent_by TEXT",
    indexes=[
        "(party, seq)",
        "(party, sender, sent_by, seq)",
        "(party, seq) WHERE sent_by IS NULL",
        "(group_name, seq) WHERE group_name IS NOT NULL",
    ],
    stream="id",
)


@CONVERSATIONS.on("step.proposed")
def _file_sent(sql: sqlite3.Connection, event: Event) -> None:
    keys = event.data["destinations"]
    if event.data["action"] == SendMessage.name and keys and OWNER.principal not in keys:
        row = event.seq, event.stream, SEVERAL if keys[1:] else keys[0], event.principal
        sql.execute("INSERT INTO conversations VALUES (?, ?, ?, NULL, NULL, ?)", row)


@CONVERSATIONS.on("inbox.added")
def _file_received(sql: sqlite3.Connection, event: Event) -> None:
    sender, author, group = (event.data[name] for name in ("sender", "author", "group"))
    party = _guest_who_wrote(event) or (_AUTHOR + author if author else sender or OWNER.principal)
    row = event.seq, event.stream, party, group and name_key(group), sender
    sql.execute("INSERT INTO conversations VALUES (?, ?, ?, ?, ?, NULL)", row)


def _guest_who_wrote(event: Event) -> str | None:
    """An enrolled guest is filed by their key, since their name may change or pass to another."""
    writer, *others = Labels.from_data(cbor2.loads(event.data["labels"])).authors or [""]
    is_known = event.data["author"] and event.data["verified"] and not others
    return writer if is_known and writer.startswith(GUEST) else None


# A writer sees what they sent though the gate has held or refused it.
_ENTRIES = """
    SELECT entry.seq, entry.id, sent_by,
        coalesce(inbox.place, entry.seq) AS at_place, coalesce(sequence, 0) AS in_turn
    FROM conversations AS entry
    LEFT JOIN steps ON steps.seq = entry.seq LEFT JOIN inbox ON inbox.id = entry.id
    WHERE {} AND {} AND (at_place, in_turn, entry.seq) < (?, ?, ?)
        AND (sent_by IS NULL OR started OR ? OR (sent_by IS ? AND via IS NULL))
    ORDER BY entry.seq DESC"""
_END = 1 << 62, 0, 0
# GROUP BY would read every row; this leaps from each party to the next.
_PARTIES = """
    WITH RECURSIVE parties (name) AS (
        SELECT min(party) FROM conversations UNION ALL
        SELECT (SELECT min(party) FROM conversations WHERE party > name)
        FROM parties WHERE name NOTNULL)
    SELECT name, (SELECT max(seq) FROM conversations WHERE party = name) AS last
    FROM parties WHERE name NOTNULL ORDER BY last"""
_TO_GROUP = "party = ? AND instr((SELECT content FROM blobs WHERE blobs.id = call), ?)"
_AMONG = "IN (SELECT value FROM json_each(?))"
# Another node's group is not ours for having the same name, unless both are the team's.
_FROM_GUESTS = f"entry.sender IS NULL AND entry.group_name {_AMONG}"
_FROM_TEAM = f"entry.sender {_AMONG} AND entry.group_name {_AMONG}"
_WITH_PERSON = f"party = ? AND ({_FROM_GUESTS} OR {_FROM_TEAM}) IS NOT TRUE"


class _Search(NamedTuple):
    condition: str
    values: tuple[object, ...]


class Kind(StrEnum):
    CONTACT = "contact"
    GUEST = "guest"
    GROUP = "group"
    FORMER_GROUP = "former_group"
    STRANGER = "stranger"
    """Also a former contact or guest. Nobody can write to them."""
    NODE = "node"
    """Reminders and notices."""


_RANKS = [Kind.GROUP, Kind.CONTACT, Kind.GUEST, Kind.NODE, Kind.FORMER_GROUP, Kind.STRANGER]


@dataclass(frozen=True, slots=True)
class Conversation:
    name: str
    kind: Kind
    parties: tuple[str, ...]
    """What its mail is filed under. A group's parties also have mail that is not the group's."""
    spellings: tuple[str, ...] = ()
    """Each way in which a group's name was written when mail went to it."""


@dataclass(frozen=True, slots=True)
class Reader:
    senders: Sequence[str] | None
    """Whose letters it may read. None means anyone's."""
    principal: str | None
    """Whose sent mail it may read. None is the owner, who reads all."""
    sees_unsent: bool = False

    def shares(self) -> list[tuple[str, tuple[str | None, ...]]]:
        """What it may read, as SQL conditions with their values. An index serves each of them."""
        if self.principal is None:
            return [("TRUE", ())]
        by_one = "entry.sender IS ? AND sent_by IS ?"
        sent = by_one, (None, self.principal)
        if self.senders is None:
            return [sent, ("sent_by IS NULL", ())]
        return [sent, *((by_one, (sender, None)) for sender in set(self.senders))]


class Parties:
    """Everyone whom mail is filed under, kept in order so that a page need not sort them all."""

    def __init__(self, record: Record) -> None:
        self._record = record
        self._last_seqs: dict[str, int] = {}
        self._read_to = 0
        record.on_forget.append(lambda streams, events: self._last_seqs.clear())

    def last_seqs(self) -> dict[str, int]:
        """Each one's latest entry, in rising order."""
        known, after, self._read_to = self._last_seqs, self._read_to, self._record.length
        if not known or self._read_to - after > len(known):  # Catching up would cost more.
            self._last_seqs = dict(self._record.rows(_PARTIES))
            return self._last_seqs
        newer = "SELECT party, seq FROM conversations WHERE seq > ? ORDER BY seq"
        for party, seq in self._record.rows(newer, after):
            known.pop(party, None)
            known[party] = seq
        return known


class Conversations:
    """Lists and pages the conversations as they stand in one turn."""

    def __init__(
        self, record: Record, book: AddressBook, parties: Parties, groups: Sequence[str]
    ) -> None:
        self._record = record
        self._parties = parties
        self._book = book
        self._current = {name_key(name) for name in groups}
        self._spellings: dict[str, list[str]] = {}
        for name in dict.fromkeys([*groups, *book.groups.written_to()]):
            self._spellings.setdefault(name_key(name), []).append(name)

    def __iter__(self) -> Iterator[Conversation]:
        """In an order that new mail leaves alone, so that a shared name keeps its meaning."""
        found = (conversation for conversation, _ in self._by_activity())
        return iter(sorted(found, key=lambda each: (_RANKS.index(each.kind), sorted(each.parties))))

    def recent(self, reader: Reader) -> Iterator[tuple[Conversation, sqlite3.Row]]:
        """Each with the latest entry that the reader may see, newest first, read as needed."""
        found: list[tuple[int, int, Conversation, sqlite3.Row]] = []
        for number, (conversation, none_after) in enumerate(self._by_activity()):
            while found and -found[0][0] > none_after:
                yield heappop(found)[2:]
            for row in islice(self._entries(self._searches(conversation), reader), 1):
                heappush(found, (-row["seq"], number, conversation, row))
        yield from (each[2:] for each in sorted(found))

    def page(
        self, conversation: Conversation, reader: Reader, limit: int, before: int | None = None
    ) -> list[sqlite3.Row]:
        """The last that stand before an entry, oldest first.

        As in the inbox, a letter that was overtaken stands before the next one written.
        """
        letter = self._record.one("SELECT place, sequence, seq FROM inbox WHERE seq = ?", before)
        end = tuple(letter) if letter else (before, 0, 0) if before else _END
        page: list[sqlite3.Row] = []
        for row in self._entries(self._searches(conversation), reader, end):
            if len(page) == limit and row["seq"] < page[0]["at_place"]:
                break  # An entry's place is never after its `seq`, so no older one belongs here.
            insort(page, row, key=lambda each: (each["at_place"], each["in_turn"], each["seq"]))
            del page[:-limit]
        return page

    def last_seq(self, conversation: Conversation, reader: Reader) -> int | None:
        return _first_seq(self._entries(self._searches(conversation), reader))

    def received_seq(self, conversation: Conversation, reader: Reader) -> int | None:
        """Of the letter that arrived last, whatever was sent since."""
        searches = [
            each._replace(condition=f"{each.condition} AND sent_by IS NULL")
            for each in self._searches(conversation)
            if each.condition != _TO_GROUP
        ]
        return _first_seq(self._entries(searches, reader))

    def all_ids(self, conversation: Conversation) -> Iterator[str]:
        """With the messages that were held or refused, which only their writers see."""
        everything = Reader(senders=None, principal=None, sees_unsent=True)
        return (row["id"] for row in self._entries(self._searches(conversation), everything))

    def _entries(
        self, searches: Iterable[_Search], reader: Reader, end: Sequence[int] = _END
    ) -> Iterator[sqlite3.Row]:
        """The latest to come first, read as needed."""
        bounds = *end, reader.sees_unsent, reader.principal
        found = [
            self._record.rows(_ENTRIES.format(condition, share), *values, *whose, *bounds)
            for condition, values in searches
            for share, whose in reader.shares()
        ]
        return merge(*found, key=lambda row: -row["seq"])

    def _searches(self, conversation: Conversation) -> Iterator[_Search]:
        team = self._book.groups.of_team
        hubs = json.dumps(team.hubs)
        if not conversation.spellings:
            shared = [name_key(name) for name, local in team.local_names.items() if local]
            in_groups = json.dumps([*self._spellings]), hubs, json.dumps(shared)
            yield from (_Search(_WITH_PERSON, (each, *in_groups)) for each in conversation.parties)
            return
        for spelling in conversation.spellings:
            # An event does not name the group that mail went to, since that is private.
            to = cbor2.dumps("to") + cbor2.dumps(spelling)
            yield from (_Search(_TO_GROUP, (each, to)) for each in conversation.parties)
        name = conversation.spellings[0]
        yield _Search("entry.group_name = ? AND entry.sender IS NULL", (name_key(name),))
        if shared_name := team.shared_name(name):
            from_team = f"entry.group_name = ? AND entry.sender {_AMONG}"
            yield _Search(from_team, (name_key(shared_name), hubs))

    def _of_group(self, spellings: Sequence[str]) -> Conversation:
        book, name = self._book, spellings[0]
        if name_key(name) not in self._current:
            is_taken = book.contacts.named(name) or book.guests.named(name)
            shown = f"{name} (former group)" if is_taken else name
            return Conversation(shown, Kind.FORMER_GROUP, (SEVERAL,), tuple(spellings))
        group = book.groups.find(name)
        members = [*(group.keys if group else ()), *book.guests_in(name)]
        parties = (SEVERAL,) if members[1:] else (SEVERAL, *members)
        return Conversation(name, Kind.GROUP, parties, tuple(spellings))

    def _by_activity(self) -> Iterator[tuple[Conversation, int]]:
        """Each with an upper bound on its entries' `seq`, the highest bound first."""
        for spellings in self._spellings.values():
            yield self._of_group(spellings), self._record.length
        guests = self._book.guests
        enrolled = (each for name in guests.names() for each in guests.named(name))
        by_title = {_AUTHOR + guests.title(each): each for each in enrolled}
        titles = {guest: title for title, guest in by_title.items()}
        last_seqs, listed = self._parties.last_seqs(), {SEVERAL}
        for party, last in reversed(last_seqs.items()):
            if (person := by_title.get(party, party)) not in listed:
                listed.add(person)
                # A guest's mail may be filed under their key, and also under their name.
                parties = tuple(last_seqs.keys() & {person, titles.get(person, person)})
                name, kind = self._name(person)
                yield Conversation(name, kind, parties), last

    def _name(self, party: str) -> tuple[str, Kind]:
        if party == OWNER.principal:
            return "This node", Kind.NODE
        if party.startswith(_AUTHOR):
            return party.removeprefix(_AUTHOR), Kind.STRANGER
        contacts, guests = self._book.contacts, self._book.guests
        label = contacts.label(party)
        is_shared = contacts.named(label) and guests.named(label)
        if guests.is_enrolled(party):
            return guests.tagged(party) if is_shared else label, Kind.GUEST
        for contact in self._book.still_trusted([party]):
            return contact.tagged_name if is_shared else label, Kind.CONTACT
        if former := guests.get(party):
            label = former.name + tag(party.removeprefix(GUEST))
        return label, Kind.STRANGER


def _first_seq(rows: Iterator[sqlite3.Row]) -> int | None:
    return next((row["seq"] for row in rows), None)
