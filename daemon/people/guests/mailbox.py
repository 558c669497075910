"""The letters that this hub keeps for guests, and what became of each."""

import sqlite3
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from enum import IntEnum, StrEnum
from typing import Any

from ....mesh import MAX_TTL_S
from ...kernel.authority import DAY_S, OWNER
from ...kernel.record import Event, Record, View

_READABLE_S = 7 * DAY_S


class Sort(IntEnum):
    """In the order in which they are handed over."""

    URGENT = 0
    MAIL = 1
    STRANGERS_MAIL = 2
    NOTICE = 3
    """The hub's word on a message that this guest sent."""


class Ending(StrEnum):
    HANDED = "handed"
    LAPSED = "lapsed"
    WITHDRAWN = "withdrawn"


@dataclass(frozen=True, slots=True, kw_only=True)
class GuestLetter:
    id: str
    """For mail, the step that sent it, on the hub where it began."""
    guest: str
    sort: Sort
    author: str
    text: str
    payer: str
    written_at: float
    expires_at: float
    origin: str | None = None
    """The hub where it began, unless that is this one."""
    may_share: bool = True
    is_shared: bool = False


MAILBOX = View(
    "guest_mail",
    """id TEXT, guest TEXT, sort INTEGER, author TEXT, text BLOB, payer TEXT, written_at REAL,
    expires_at REAL, origin TEXT, may_share INTEGER, is_shared INTEGER, ending TEXT, by TEXT,
    forget_at REAL, PRIMARY KEY (id, guest)""",
    indexes=["(guest, ending)", "(expires_at) WHERE ending IS NULL", "(forget_at)"],
    stream="id",
)


@MAILBOX.on("guest_mail.held")
def _hold(sql: sqlite3.Connection, event: Event) -> None:
    row = {"id": event.stream, **event.data, **event.blobs}
    columns = [each.name for each in fields(GuestLetter)]
    values = ", ".join(f":{name}" for name in columns)
    sql.execute(f"INSERT INTO guest_mail ({', '.join(columns)}) VALUES ({values})", row)


@MAILBOX.on("guest_mail.shared")
def _share(sql: sqlite3.Connection, event: Event) -> None:
    row = event.stream, event.data["guest"]
    sql.execute("UPDATE guest_mail SET is_shared = TRUE WHERE (id, guest) = (?, ?)", row)


@MAILBOX.on("guest_mail.ended")
def _end(sql: sqlite3.Connection, event: Event) -> None:
    # Word of a hand-over can overtake its letter, which must then find that it is too late.
    sql.execute(
        """INSERT INTO guest_mail (id, guest, ending, by, forget_at)
        VALUES (:id, :guest, :ending, :by, :at + :longest_s)
        ON CONFLICT DO UPDATE SET ending = :ending, by = :by,
            forget_at = iif(text IS NULL, forget_at, :at + :readable_s)""",
        {"id": event.stream, "at": event.at, "longest_s": MAX_TTL_S, "readable_s": _READABLE_S}
        | dict(event.data),
    )


@MAILBOX.on("guest_mail.forgotten")
def _forget(sql: sqlite3.Connection, event: Event) -> None:
    sql.execute("DELETE FROM guest_mail WHERE forget_at <= ?", (event.at,))


class Mailbox:
    def __init__(self, record: Record) -> None:
        self._record = record

    def knows(self, letter_id: str, guest: str) -> bool:
        """Also if the id is that of a step here, which no other hub's letter may join."""
        query = """SELECT 1 FROM guest_mail WHERE (id, guest) = (?1, ?2)
            UNION ALL SELECT 1 FROM steps WHERE id = ?1"""
        return self._record.one(query, letter_id, guest) is not None

    def waiting(self, condition: str = "TRUE", *values: object) -> list[GuestLetter]:
        return self._select(f"ending IS NULL AND {condition} ORDER BY sort, written_at", *values)

    def count_waiting(self, condition: str = "TRUE", *values: object) -> int:
        query = f"SELECT count(*) FROM guest_mail WHERE ending IS NULL AND {condition}"
        return int(self._record.one(query, *values)[0])

    def handed(self, guest: str) -> list[GuestLetter]:
        """Mail of the last week, newest first."""
        return self._select(
            "guest = ? AND ending = ? AND sort != ? AND forget_at > ? ORDER BY written_at DESC",
            *(guest, Ending.HANDED, Sort.NOTICE, self._record.clock.now()),
        )

    def next_expiry(self) -> float | None:
        query = "SELECT min(expires_at) FROM guest_mail WHERE ending IS NULL"
        at: float | None = self._record.one(query)[0]
        return at

    def hold(self, letter: GuestLetter, cause: int) -> None:
        data = {each.name: getattr(letter, each.name) for each in fields(letter)}
        blobs = {"text": data.pop("text").encode()}
        self._append(data.pop("id"), "held", data, [cause], blobs)

    def mark_shared(self, letter: GuestLetter) -> None:
        self._append(letter.id, "shared", {"guest": letter.guest})

    def end(
        self, letter_id: str, guest: str, ending: Ending, by: str | None = None, *causes: int
    ) -> Event:
        """`by` is the other hub that says so."""
        self._forget_old()
        data = {"guest": guest, "ending": ending.value, "by": by}
        return self._append(letter_id, "ended", data, causes)

    def _forget_old(self) -> None:
        """Only beside a write that happens anyway, so that old mail keeps no hub awake."""
        query, now = "SELECT text FROM guest_mail WHERE forget_at <= ?", self._record.clock.now()
        if old := list(self._record.rows(query, now)):
            erases = [text for (text,) in old if text]
            self._record.append(
                "guest_mail", "guest_mail.forgotten", OWNER.principal, erases=erases
            )

    def _append(
        self,
        letter_id: str,
        what: str,
        data: Mapping[str, object],
        causes: Sequence[int] = (),
        blobs: dict[str, bytes] | None = None,
    ) -> Event:
        return self._record.append(
            letter_id, f"guest_mail.{what}", str(data["guest"]), data, causes=causes, blobs=blobs
        )

    def _select(self, condition: str, *values: object) -> list[GuestLetter]:
        rows = self._record.rows(
            "SELECT *, (SELECT content FROM blobs WHERE blobs.id = text) AS content"
            f" FROM guest_mail WHERE {condition}",
            *values,
        )
        return [_letter(row) for row in rows]


def _letter(row: sqlite3.Row) -> GuestLetter:
    stored: dict[str, Any] = {each.name: row[each.name] for each in fields(GuestLetter)}
    stored.update(text=row["content"].decode(), sort=Sort(row["sort"]))
    return GuestLetter(**stored)


def endings(history: Sequence[Event]) -> dict[str, Event | None]:
    """For each guest of a message. A hand-over outranks all else, however late we hear of it."""
    found: dict[str, Event | None] = {}
    for event in history:
        if event.kind == "guest_mail.held":
            found[event.data["guest"]] = None
        elif event.kind == "guest_mail.ended" and event.data["guest"] in found:
            known = found[event.data["guest"]]
            if known is None or known.data["ending"] != Ending.HANDED:
                found[event.data["guest"]] = event
    return found
