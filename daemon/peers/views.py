"""The tables of requests. A node that has no requests loads only this of the subject."""

import sqlite3

from ...mesh import MAX_TTL_S
from ..kernel.record import Event, View

KEPT_S = 2 * MAX_TTL_S
"""How long both ends remember an exchange: the longest journey, and as long again to decide."""
IS_OPEN = "phase NOT IN ('answered', 'refused')"


REQUESTS = View(
    "peer_requests",
    """id TEXT PRIMARY KEY, peer TEXT, ref BLOB, phase TEXT, job TEXT, told_held INTEGER,
    last_event INTEGER, at REAL""",
    indexes=["(peer, ref)", f"(at) WHERE {IS_OPEN}", "(at)"],
)


@REQUESTS.on("peer.requested")
def _add_request(sql: sqlite3.Connection, event: Event) -> None:
    sql.execute(f"DELETE FROM peer_requests WHERE at < ? AND NOT ({IS_OPEN})", [event.at - KEPT_S])
    sql.execute(
        "INSERT INTO peer_requests VALUES (:id, :sender, :ref, :phase, :id, FALSE, :seq, :at)",
        {"id": event.stream, "seq": event.seq, "at": event.at, **event.data},
    )


@REQUESTS.on("peer.progressed")
def _move_request(sql: sqlite3.Connection, event: Event) -> None:
    sql.execute(
        "UPDATE peer_requests"
        " SET phase = :phase, job = :job, told_held = :told_held, last_event = :seq WHERE id = :id",
        {"id": event.stream, "seq": event.seq, **event.data},
    )


ASKED = View(
    "peer_asked",
    "id TEXT PRIMARY KEY, peer TEXT, ref BLOB, action TEXT, status TEXT, answer BLOB, at REAL",
    indexes=["(peer, ref)", "(at)"],
    stream="id",
)


@ASKED.on("peer.asked")
def _add_asked(sql: sqlite3.Connection, event: Event) -> None:
    sql.execute("DELETE FROM peer_asked WHERE at < ?", [event.at - KEPT_S])
    row = {"id": event.stream, "at": event.at, **event.data}
    sql.execute("INSERT INTO peer_asked VALUES (:id, :to, :ref, :action, NULL, NULL, :at)", row)


@ASKED.on("peer.answered")
def _add_answer(sql: sqlite3.Connection, event: Event) -> None:
    row = event.data["status"], event.blobs["answer"], event.stream
    sql.execute("UPDATE peer_asked SET status = ?, answer = ? WHERE id = ?", row)
