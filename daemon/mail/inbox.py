"""What has arrived for the owner: in order of arrival, but each sender's in the order written."""

import json
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import cbor2

from ...mesh import ERA_SPAN, Content, facts
from ...providers.contract.actions import Labels, Query
from ..kernel.authority import OWNER
from ..kernel.authority.gaps import doubt_about
from ..kernel.record import Event, Record, View
from ..kernel.words.ids import new_id
from .contacts import Contacts
from .post import Post

QUERY_ROWS = 200
"""How much mail an app sees."""


@dataclass(frozen=True)
class Letter:
    kind: str
    """`mail`, or what else put it there, such as `reminder`."""
    text: str
    sender: str | None = None
    sequence: int = 0
    written_at: float | None = None
    group: str | None = None
    author: str | None = None
    """How to name a writer who has no contact's key, such as a guest."""
    verified: bool = True
    """False unless a key that the owner trusts vouches for the writer's name."""

    @classmethod
    def received(cls, fact: facts.Received, kind: str, text: str) -> "Letter":
        return cls(kind, text, fact.sender, fact.sequence, fact.written_at, fact.group)


class NewLetter(NamedTuple):
    letter: Letter
    labels: Labels
    event: Event
    """That added it to the inbox. Its one cause is the event that brought it."""


INBOX = View(
    "inbox",
    """seq INTEGER PRIMARY KEY, id TEXT UNIQUE, place INTEGER, kind TEXT, text BLOB, sender TEXT,
    sequence INTEGER, written_at REAL, group_name TEXT, at REAL, wall REAL, labels BLOB,
    author TEXT, verified INTEGER""",
    indexes=["(place, sequence)", "(sender, sequence)", "(sender, place, sequence)"],
    stream="id",
)


NO_LETTER = "NOT IN (SELECT id FROM inbox)"
"""For another subject's query of what may expire, since a letter is kept as long as mail is."""
_BEFORE = "(place, sequence) < (SELECT place, sequence FROM inbox WHERE id = ?)"


@INBOX.on("inbox.added")
def _add_letter(sql: sqlite3.Connection, event: Event) -> None:
    # A letter that was overtaken shares the place of the next one written, and so sorts before it.
    overtaker = sql.execute(
        "SELECT place FROM inbox WHERE sender = :sender AND sequence > :sequence"
        f" AND sequence < (:sequence / {ERA_SPAN} + 1) * {ERA_SPAN} ORDER BY sequence LIMIT 1",
        dict(event.data),
    ).fetchone()
    place = overtaker["place"] if overtaker else event.seq
    sql.execute(
        "INSERT INTO inbox VALUES"
        " (:seq, :id, :place, :kind, :text, :sender, :sequence, :written_at, :group, "
        " :at, :wall, :labels, :author, :verified)",
        {"seq": event.seq, "id": event.stream, "place": place, "at": event.at, "wall": event.wall}
        | {**event.data, **event.blobs},
    )


class Inbox:
    """Adds letters, and lists them for the owner, apps and agents."""

    def __init__(self, record: Record, contacts: Contacts, post: Post) -> None:
        self._record = record
        self._contacts = contacts
        self.query = Query(
            "mail.inbox",
            ["id", "from", "text", "age_s"],
            rows=lambda: self.letters(QUERY_ROWS),
            is_partial=lambda: self.holds_more_than(QUERY_ROWS),
        )
        self.on_letter: Callable[[NewLetter], None] = lambda letter: None
        """The feed sets it."""
        post.receive(Content.TEXT, self._take_mail)

    def add(self, letter: Letter, cause: int, labels: Labels | None = None) -> str:
        labels = labels or Labels(frozenset([f"peer:{letter.sender}"]))
        data: dict[str, Any] = vars(letter) | {"labels": cbor2.dumps(labels.to_data())}
        blobs = {"text": data.pop("text").encode()}
        event = self._record.append(
            new_id(), "inbox.added", OWNER.principal, data, causes=[cause], blobs=blobs
        )
        self.on_letter(NewLetter(letter, labels, event))
        return event.stream

    def mail_after(self, seq: int) -> Iterator[tuple[int, str, Labels]]:
        """Mail and chat from verified writers after an event, each with its own event's number."""
        query = """SELECT seq, content, labels FROM inbox CROSS JOIN blobs ON blobs.id = text
            WHERE seq > ? AND kind IN ('mail', 'chat') AND verified ORDER BY 1 LIMIT 1"""
        while row := self._record.one(query, seq):
            seq, text, labels = row
            yield seq, text.decode(), Labels.from_data(cbor2.loads(labels))

    def letters(
        self,
        limit: int | None = None,
        before: str | None = None,
        senders: Sequence[str] | None = None,
    ) -> list[dict[str, Any]]:
        """The latest `limit` before the letter with that id, oldest first."""
        rows = (
            self._newest(limit, senders, _BEFORE, before)
            if before
            else self._newest(limit, senders)
        )
        return [self._shown(row) for row in rows][::-1]

    def letter(self, letter_id: str, senders: Sequence[str] | None = None) -> dict[str, Any] | None:
        return next(map(self._shown, self._newest(1, senders, "inbox.id = ?", letter_id)), None)

    def authors(self, letter_ids: Sequence[str]) -> set[str]:
        query = "SELECT DISTINCT labels FROM inbox WHERE id IN (SELECT value FROM json_each(?))"
        rows = self._record.rows(query, json.dumps(letter_ids))
        return {
            each for (labels,) in rows for each in Labels.from_data(cbor2.loads(labels)).authors
        }

    def is_unverified(self, letter_id: str) -> bool:
        return bool(
            self._record.one("SELECT 1 FROM inbox WHERE id = ? AND NOT verified", letter_id)
        )

    def holds_more_than(self, count: int) -> bool:
        return bool(self._record.one("SELECT 1 FROM inbox LIMIT 1 OFFSET ?", count))

    def labelled_lines(
        self, limit: int, within_s: float | None = None
    ) -> Iterator[tuple[str, Labels]]:
        """Newest first. `within_s` leaves out agents' reports, so that none quotes the last."""
        since = self._record.clock.now() - within_s if within_s else None
        condition = "(?1 ISNULL OR (at >= ?1 AND kind != 'agent'))"
        for row in self._newest(limit, None, condition, since):
            line = "{from}: {text}".format_map(self._shown(row))
            yield line, Labels.from_data(cbor2.loads(row["labels"]))

    def _newest(
        self,
        limit: int | None,
        senders: Sequence[str] | None = None,
        condition: str = "TRUE",
        *values: object,
    ) -> Iterator[sqlite3.Row]:
        if senders is not None:
            condition += f" AND sender IN ({', '.join('?' * len(senders))})"
            values += (*senders,)
        return self._record.rows(
            "SELECT inbox.*, content FROM inbox CROSS JOIN blobs ON blobs.id = inbox.text"
            f" WHERE {condition} ORDER BY place DESC, sequence DESC LIMIT ?",
            *values,
            limit or -1,
        )

    def _shown(self, row: sqlite3.Row) -> dict[str, Any]:
        sender = row["sender"]
        return {
            "id": row["id"],
            "from": row["author"] or (self._contacts.label(sender) if sender else row["kind"]),
            "verified": bool(row["verified"]),
            "text": row["content"].decode(),
            "kind": row["kind"],
            "group": row["group_name"],
            "written_at": row["written_at"],
            "received_at": row["wall"],
            "age_s": self._record.clock.now() - row["at"],
        }

    def _take_mail(self, fact: facts.Received, event: Event) -> None:
        labels = Labels(frozenset([event.principal])) | doubt_about(self._record, fact.written_at)
        self.add(Letter.received(fact, "mail", fact.text), event.seq, labels)
