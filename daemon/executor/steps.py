"""A step is one action asked for by one actor. Its state is its receipt."""

import sqlite3
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import cbor2

from ...providers.contract.actions import Outcome, State
from ...providers.contract.errors import Refusal
from ..authority import Actor
from ..record import Event, Record, View

# Evidence can arrive late and out of order, so a state gives way only to a better-informed one.
# A receipt outranks everything: `expired` and `cancelled` mean only that none had come.
_RECEIPTED = {State.PARTIALLY_DELIVERED, State.DELIVERED}
_UNDER_WAY = {State.PENDING, State.PROVIDER_ACCEPTED, State.RELAY_CUSTODY}
_SUCCESSORS: Mapping[State, set[State]] = {
    **{state: set(State) for state in _UNDER_WAY},
    State.PARTIALLY_DELIVERED: _RECEIPTED,
    State.EXPIRED: _RECEIPTED,
    State.CANCELLED: _RECEIPTED,
    State.REJECTED: _RECEIPTED,
    State.COMMITTED: {State.COMPENSATED},
}


@dataclass(frozen=True, slots=True)
class Step:
    id: str
    actor: Actor
    action: str
    args: Mapping[str, Any]
    fingerprint: bytes
    salt: bytes
    held: bool
    started: bool
    state: State
    reason: str
    created_at: float
    last_event: int

    @property
    def under_way(self) -> bool:
        return self.state in _UNDER_WAY or self.state is State.PARTIALLY_DELIVERED


STEPS = View(
    "steps",
    """seq INTEGER PRIMARY KEY, id TEXT UNIQUE, principal TEXT, via TEXT, action TEXT,
    provider TEXT, call BLOB, fingerprint BLOB, held INTEGER, started INTEGER, state TEXT,
    reason TEXT, created_at REAL, last_event INTEGER""",
    indexes=["(provider, seq) WHERE started", "(seq) WHERE held"],
)


@STEPS.on("step.proposed")
def _add_step(sql: sqlite3.Connection, event: Event) -> None:
    data = event.data
    sql.execute(
        "INSERT INTO steps VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, FALSE, 'pending', ?, ?, ?)",
        (
            *(event.seq, event.stream, event.principal, data["via"], data["action"]),
            *(data["provider"], event.blobs["call"], data["fingerprint"]),
            *(data["verdict"] == "hold", data["rule"], event.at, event.seq),
        ),
    )


@STEPS.on("step.started")
def _start_step(sql: sqlite3.Connection, event: Event) -> None:
    sql.execute(
        "UPDATE steps SET held = FALSE, started = TRUE, last_event = ? WHERE id = ?",
        (event.seq, event.stream),
    )


@STEPS.on("step.result")
def _set_result(sql: sqlite3.Connection, event: Event) -> None:
    sql.execute(
        "UPDATE steps SET held = FALSE, state = ?, reason = ?, last_event = ? WHERE id = ?",
        (event.data["state"], event.data["reason"], event.seq, event.stream),
    )


class Steps:
    def __init__(self, record: Record) -> None:
        self._record = record

    def find(self, step_id: str) -> Step | None:
        return next(iter(self._select("id = ?", step_id.strip().lower())), None)

    def get(self, step_id: str) -> Step:
        if step := self.find(step_id):
            return step
        raise Refusal(
            "unknown_id", f"nothing has the id {step_id!r}; see `waypost outbox` or `waypost held`"
        )

    def held(self) -> list[Step]:
        return self._select("held ORDER BY seq")

    def started(self, provider: str, limit: int | None = None) -> list[Step]:
        """The latest steps of one provider that passed the gate, oldest first."""
        newest = self._select(
            "started AND provider = ? ORDER BY seq DESC LIMIT ?", provider, limit or -1
        )
        return newest[::-1]

    def report(self, step_id: str, outcome: Outcome, causes: Sequence[int]) -> None:
        """Records a result, unless the step already has a better-informed one."""
        principal, state = self._record.one(
            "SELECT principal, state FROM steps WHERE id = ?", step_id
        )
        if outcome.state in _SUCCESSORS.get(State(state), ()):
            data = {"state": outcome.state.value, "reason": outcome.reason}
            self._record.append(step_id, "step.result", principal, data, causes=causes)

    def _select(self, condition: str, *values: object) -> list[Step]:
        rows = self._record.rows(
            "SELECT *, (SELECT content FROM blobs WHERE blobs.id = call) AS content"
            f" FROM steps WHERE {condition}",
            *values,
        )
        return [_step(row) for row in rows]


def _step(row: sqlite3.Row) -> Step:
    salt, args = cbor2.loads(row["content"])
    return Step(
        id=row["id"],
        actor=Actor(row["principal"], row["via"]),
        action=row["action"],
        args=args,
        fingerprint=row["fingerprint"],
        salt=salt,
        held=bool(row["held"]),
        started=bool(row["started"]),
        state=State(row["state"]),
        reason=row["reason"],
        created_at=row["created_at"],
        last_event=row["last_event"],
    )
