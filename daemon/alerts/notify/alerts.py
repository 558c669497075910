"""The alerts that have yet to reach the owner, or that the owner has yet to acknowledge."""

import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from ...kernel.authority import OWNER
from ...kernel.record import Event, Record, View, from_row
from ...kernel.words.ids import new_id
from ...mail.contacts import GUEST

TAG_CHARS = 3
MAX_OPEN = 100
"""Of each rank."""


class Rank(StrEnum):
    """Each has its own budget, so that none can crowd out another."""

    CALL = "call"
    STRANGERS_CALL = "stranger"
    URGENT = "urgent"
    ORDINARY = "ordinary"


@dataclass(frozen=True, slots=True)
class Alert:
    id: str
    rank: Rank
    about: str
    """The id of the call or held step, or the URL of the link, whose end also ends the alert. For
    a plea that is no call, its writer."""
    payer: str
    text: str
    at: float
    due_at: float
    rounds: int
    steps: Sequence[str]
    """The latest for each way of reaching the owner."""
    last_event: int
    reached_radio: bool
    """Whether the owner's radio acknowledged a round before the latest."""
    deliveries: int
    """How many rounds before the latest were taken by a way that reaches a person."""

    @property
    def is_urgent(self) -> bool:
        return self.rank is not Rank.ORDINARY

    @property
    def is_plea(self) -> bool:
        return self.rank in (Rank.CALL, Rank.STRANGERS_CALL)

    @property
    def call_id(self) -> str:
        """Empty unless it tells of a listed call for help."""
        return self.about if self.is_plea and not self.about.startswith(GUEST) else ""

    @property
    def is_unsure(self) -> bool:
        """Whether it is a stranger's plea or a doubtful one, which may be no emergency at all."""
        return self.is_plea and not (self.rank is Rank.CALL and self.call_id)

    @property
    def tag(self) -> str:
        """Short enough to type on a radio."""
        return self.id[:TAG_CHARS]


ALERTS = View(
    "alerts",
    """id TEXT PRIMARY KEY, rank TEXT, about TEXT, payer TEXT, text BLOB, at REAL, due_at REAL,
    rounds INTEGER, steps TEXT, last_event INTEGER, reached_radio INTEGER DEFAULT 0,
    deliveries INTEGER DEFAULT 0""",
    stream="id",
)
ALERTS.run_on(
    "alert.raised",
    """INSERT INTO alerts (id, rank, about, payer, text, at, due_at, rounds, steps, last_event)
    VALUES (:stream, :rank, :about, :by, :text, :at, :due_at, 0, '', :seq)""",
)
ALERTS.run_on("alert.ended", "DELETE FROM alerts WHERE id = :stream")


@ALERTS.on("alert.shown")
def _note_round(sql: sqlite3.Connection, event: Event) -> None:
    sql.execute(
        """UPDATE alerts SET rounds = rounds + 1, due_at = :due_at, steps = :steps,
        reached_radio = :reached_radio, deliveries = :deliveries, last_event = :seq
        WHERE id = :id""",
        {"reached_radio": False, "deliveries": 0, **event.data}
        | {"steps": " ".join(event.data["steps"]), "seq": event.seq, "id": event.stream},
    )


class Alerts:
    def __init__(self, record: Record) -> None:
        self._record = record
        self._due_at: tuple[int, dict[Rank, float]] = -1, {}

    def open(self) -> list[Alert]:
        return self._select("TRUE ORDER BY alerts.rowid")

    def rank_of(self, alert_id: str) -> Rank | None:
        row = self._record.one("SELECT rank FROM alerts WHERE id = ?", alert_id)
        return Rank(row[0]) if row else None

    def subjects(self, tag: str) -> list[str]:
        """What the alerts with this tag were about, even if they have ended. The latest first."""
        query = """SELECT * FROM events WHERE stream BETWEEN ? AND ? AND kind = 'alert.raised'
            ORDER BY seq DESC"""
        rows = self._record.rows(query, tag, f"{tag}~")
        return [Event.from_row(row).data["about"] for row in rows]

    def due(self, rank: Rank) -> list[Alert]:
        """Those that have been shown least come first."""
        now = self._record.clock.now()
        return self._select("rank = ? AND due_at <= ? ORDER BY rounds, due_at", rank, now)

    def due_at(self) -> dict[Rank, float]:
        """It is asked in every turn, and so is read again only once the record has grown."""
        if self._due_at[0] != self._record.length:
            rows = self._record.rows("SELECT rank, min(due_at) FROM alerts GROUP BY rank")
            self._due_at = self._record.length, {Rank(rank): at for rank, at in rows}
        return self._due_at[1]

    def add(
        self,
        text: str,
        rank: Rank,
        cause: int,
        about: str = "",
        payer: str = OWNER.principal,
        after_s: float = 0.0,
    ) -> str | None:
        """None if too many are open. A new call takes the place of the oldest instead."""
        if self._record.one("SELECT count(*) FROM alerts WHERE rank = ?", rank)[0] >= MAX_OPEN:
            if rank not in (Rank.CALL, Rank.STRANGERS_CALL):
                return None
            self.end(self._select("rank = ? ORDER BY at LIMIT 1", rank)[0], "newer calls came")
        data = {"rank": rank.value, "about": about, "due_at": self._record.clock.now() + after_s}
        return self._record.append(
            new_id(), "alert.raised", payer, data, causes=[cause], blobs={"text": text.encode()}
        ).stream

    def note_round(
        self,
        alert: Alert,
        steps: Sequence[str],
        again_s: float,
        reached_radio: bool,
        deliveries: int,
    ) -> None:
        data = {
            "steps": steps,
            "due_at": self._record.clock.now() + again_s,
            "reached_radio": reached_radio,
            "deliveries": deliveries,
        }
        self._record.append(
            alert.id, "alert.shown", OWNER.principal, data, causes=[alert.last_event]
        )

    def end(self, alert: Alert, reason: str) -> None:
        text = self._record.one("SELECT text FROM alerts WHERE id = ?", alert.id)
        data, causes = {"reason": reason}, [alert.last_event]
        self._record.append(
            alert.id, "alert.ended", OWNER.principal, data, causes=causes, erases=[*text]
        )

    def _select(self, condition: str, *values: object) -> list[Alert]:
        rows = self._record.rows(
            f"SELECT alerts.*, content FROM alerts JOIN blobs ON blobs.id = text WHERE {condition}",
            *values,
        )
        return [
            from_row(
                Alert,
                row,
                rank=Rank(row["rank"]),
                text=row["content"].decode(),
                steps=row["steps"].split(),
                reached_radio=bool(row["reached_radio"]),
            )
            for row in rows
        ]
