"""Everything that was said about a call for help, as it was stored, whether or not it counts."""

import json
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from ....mesh import Distress, DistressKind
from ...kernel.record import FORGOTTEN, Event, Record, View, from_row
from ...mail.inbox import NO_LETTER

CALLED = 3
"""A further kind, beside those of `DistressKind`: the caller's list of whom they called."""
SHORT_KEY_BYTES = 6


def short_key(key: str) -> str:
    """Short enough to send, yet too long for anyone to make another key that begins so."""
    return key[: 2 * SHORT_KEY_BYTES]


@dataclass(frozen=True, slots=True, kw_only=True)
class Signal:
    caller: str
    incident: int
    kind: int
    by: str
    sequence: int
    """The order in which `by` wrote."""
    distress: Distress | None = None
    called: Sequence[str] = ()
    """The keys to which we sent it. In a caller's list, short keys."""
    guest: str | None = None
    sent_as: str | None = None
    """The id of the message by which we sent it."""
    alias: str | None = None
    """If we have only the caller's word for it: their name for `by`."""
    delay_s: float = 0.0
    """How long it was on its way."""
    id: str = ""
    at: float = 0.0

    @classmethod
    def read(cls, row: sqlite3.Row, record: Record) -> Self:
        distress = row["distress"] and Distress.parse(record.blob(row["distress"]))
        called = row["called"].split()
        return from_row(cls, row, distress=distress, called=called, sent_as=row["parcel"])

    @property
    def text(self) -> str:
        return self.distress.text if self.distress else ""

    @property
    def is_acknowledgement(self) -> bool:
        return self.kind == DistressKind.ACKNOWLEDGE


SIGNALS = View(
    "emergency_signals",
    """caller TEXT, incident INTEGER, kind INTEGER, by TEXT, id TEXT, called TEXT, distress BLOB,
    at REAL, sequence INTEGER, guest TEXT, parcel TEXT, alias TEXT, delay_s REAL DEFAULT 0""",
    indexes=["(caller, incident)", "(id)"],
    stream="id",
)
SIGNALS.run_on(
    "emergency.signal",
    """INSERT INTO emergency_signals VALUES (:caller, :incident, :kind, :by, :stream, :called,
    :distress, :at, :sequence, :guest, :parcel, :alias, :delay_s)""",
    distress=None,
    parcel=None,
    alias=None,
    delay_s=0,
)


WITHOUT_A_CALL = f"""SELECT id FROM emergency_signals WHERE at < ?
    AND id {NO_LETTER} AND (caller, incident) NOT IN
    (SELECT caller, incident FROM emergency_signals WHERE kind = {DistressKind.CALL.value})"""
"""Old word of calls that never arrived."""

OF_SAME_INCIDENTS = """FROM emergency_signals WHERE (caller, incident) IN (SELECT caller, incident
    FROM emergency_signals WHERE id IN (SELECT value FROM json_each(?)))"""


@SIGNALS.on(FORGOTTEN)
def _drop_incidents(sql: sqlite3.Connection, event: Event) -> None:
    """An incident's signals are erased together, or its call would seem unanswered again."""
    sql.execute(f"DELETE {OF_SAME_INCIDENTS}", [json.dumps(event.data["streams"])])
