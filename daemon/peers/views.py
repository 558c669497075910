"""The tables of requests. A node that has no requests loads only this of the subject."""

from ...mesh import MAX_TTL_S
from ..kernel.record import View

KEPT_S = 2 * MAX_TTL_S
"""How long both ends remember an exchange: the longest journey, and as long again to decide."""
IS_OPEN = "phase NOT IN ('answered', 'refused')"


REQUESTS = View(
    "peer_requests",
    """id TEXT PRIMARY KEY, peer TEXT, ref BLOB, phase TEXT, job TEXT, told_held INTEGER,
    last_event INTEGER, at REAL""",
    indexes=["(peer, ref)", f"(at) WHERE {IS_OPEN}", "(at)"],
)
REQUESTS.run_on(
    "peer.requested",
    f"DELETE FROM peer_requests WHERE at < :at - {KEPT_S} AND NOT ({IS_OPEN})",
    "INSERT INTO peer_requests VALUES (:stream, :sender, :ref, :phase, :stream, FALSE, :seq, :at)",
)
REQUESTS.run_on(
    "peer.progressed",
    """UPDATE peer_requests SET phase = :phase, job = :job, told_held = :told_held,
    last_event = :seq WHERE id = :stream""",
)


ASKED = View(
    "peer_asked",
    "id TEXT PRIMARY KEY, peer TEXT, ref BLOB, action TEXT, status TEXT, answer BLOB, at REAL",
    indexes=["(peer, ref)", "(at)"],
    stream="id",
)
ASKED.run_on(
    "peer.asked",
    f"DELETE FROM peer_asked WHERE at < :at - {KEPT_S}",
    "INSERT INTO peer_asked VALUES (:stream, :to, :ref, :action, NULL, NULL, :at)",
)
ASKED.run_on(
    "peer.answered", "UPDATE peer_asked SET status = :status, answer = :answer WHERE id = :stream"
)
