"""A step is one action asked for by one actor. Its state is its receipt."""

import math
import sqlite3
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import cbor2

from ....providers.contract.actions import UNLABELLED, Labels, Outcome, Permit, State
from ....providers.contract.errors import Failure, Refusal
from ..authority import Actor
from ..record import Event, Record, View

# Evidence can arrive late and out of order, so a state gives way only to a better-informed one.
# A receipt outranks everything: `expired` and `cancelled` mean only that none had come.
_RECEIPTED = {State.PARTIALLY_DELIVERED, State.DELIVERED}
_UNDER_WAY = {State.PENDING, State.PROVIDER_ACCEPTED, State.RELAY_CUSTODY}
_SUCCESSORS: Mapping[State, set[State]] = {
    **{state: set(State) for state in _UNDER_WAY},
    State.PARTIALLY_DELIVERED: _RECEIPTED,
    State.EXPIRED: {*_RECEIPTED, State.PROVIDER_ACCEPTED},
    State.CANCELLED: {*_RECEIPTED, State.PROVIDER_ACCEPTED},
    State.COMMITTED: {State.COMMITTED, State.COMPENSATED},
}
UNSUCCESSFUL = {State.EXPIRED, State.REJECTED, State.CANCELLED, State.FAILED}


class Origin(NamedTuple):
    """The run that a call belongs to."""

    job: str | None = None
    labels: Labels = UNLABELLED


class Step(NamedTuple):
    """A step as it stood when it was read."""

    seq: int
    id: str
    actor: Actor
    action: str
    provider: str
    args: Mapping[str, Any]
    origin: Origin
    fingerprint: bytes
    salt: bytes
    held: bool
    started: bool
    state: State
    reason: str
    failure: Failure | None
    result: str | None
    result_labels: Labels
    created_at: float
    last_event: int

    @property
    def under_way(self) -> bool:
        return self.state in _UNDER_WAY or self.state is State.PARTIALLY_DELIVERED

    @property
    def text_labels(self) -> Labels:
        """The labels that its arguments carry when they are read back later."""
        return self.origin.labels | Labels(frozenset([self.actor.principal]))

    @property
    def permit(self) -> Permit:
        return Permit(self.id, self.actor.principal, self.last_event)


STEPS = View(
    "steps",
    """seq INTEGER PRIMARY KEY, id TEXT UNIQUE, principal TEXT, via TEXT, action TEXT,
    provider TEXT, call BLOB, job TEXT, labels BLOB, fingerprint BLOB, held_until REAL,
    created_at REAL, last_event INTEGER, reason TEXT, failure TEXT, state TEXT DEFAULT 'pending',
    started INTEGER DEFAULT FALSE, grants TEXT, result BLOB, result_labels BLOB, bill BLOB,
    undo_worked INTEGER""",
    indexes=[
        "(provider, seq) WHERE started",
        "(provider, principal, seq) WHERE started",
        "(state, provider, seq) WHERE started",
        "(held_until) WHERE held_until IS NOT NULL",
        "(action, provider, last_event) WHERE bill IS NOT NULL",
        "(action, provider, last_event) WHERE undo_worked IS NOT NULL",
    ],
    stream="id",
)


@STEPS.on("step.proposed")
def _add_step(sql: sqlite3.Connection, event: Event) -> None:
    sql.execute(
        """INSERT INTO steps (seq, id, principal, via, action, provider, call, job, labels,
            fingerprint, held_until, created_at, last_event, reason, failure)
        VALUES (:seq, :id, :principal, :via, :action, :provider, :call, :job, :labels,
            :fingerprint, :held_until, :at, :seq, :rule, :failure)""",
        {**event.data, **event.blobs, "labels": cbor2.dumps(event.data["labels"])}
        | {"seq": event.seq, "id": event.stream, "principal": event.principal, "at": event.at},
    )


@STEPS.on("step.started")
def _start_step(sql: sqlite3.Connection, event: Event) -> None:
    sql.execute(
        "UPDATE steps SET held_until = NULL, started = TRUE, grants = ?, last_event = ?"
        " WHERE id = ?",
        (" ".join(event.data["grants"]), event.seq, event.stream),
    )


@STEPS.on("step.result")
def _set_result(sql: sqlite3.Connection, event: Event) -> None:
    data = event.data
    sql.execute(
        "UPDATE steps SET held_until = NULL, state = ?, reason = ?, failure = ?, last_event = ?"
        " WHERE id = ?",
        (data["state"], data["reason"], data.get("failure"), event.seq, event.stream),
    )
    learnt: dict[str, object] = {**event.blobs}
    if "labels" in data:
        learnt["result_labels"] = cbor2.dumps(data["labels"])
    if "cost" in data and data["state"] != State.CANCELLED:
        learnt["bill"] = cbor2.dumps(data["cost"])
    if data["state"] == State.COMPENSATED or data.get("failure") == Failure.FAILED_COMPENSATION:
        learnt["undo_worked"] = data["state"] == State.COMPENSATED
    for column, value in learnt.items():
        sql.execute(f"UPDATE steps SET {column} = ? WHERE id = ?", (value, event.stream))


class Steps:
    """Reads steps from the record, and records their results."""

    def __init__(self, record: Record) -> None:
        self._record = record
        self.on_result: Callable[[str], object] = lambda job: None
        """Told the job of any step that has a new result."""

    def find(self, step_id: str) -> Step | None:
        return next(iter(self._select("id = ?", step_id.strip().lower())), None)

    def get(self, step_id: str) -> Step:
        if step := self.find(step_id):
            return step
        raise Refusal(
            "unknown_id", f"nothing has the id {step_id!r}; see `waypost outbox` or `waypost held`"
        )

    def held(self, expiring_by: float = math.inf) -> list[Step]:
        return self._select("held_until <= ? ORDER BY +seq", expiring_by)

    def next_expiry(self) -> float | None:
        query = "SELECT min(held_until) FROM steps WHERE held_until IS NOT NULL"
        at: float | None = self._record.one(query)[0]
        return at

    def started(
        self,
        provider: str,
        limit: int | None = None,
        before: str | None = None,
        principal: str | None = None,
    ) -> list[Step]:
        """The latest steps of one provider that passed the gate, oldest first."""
        newest = self._select(
            f"started AND provider = ?1 {'AND principal = ?2' if principal else ''}"
            " AND seq < coalesce((SELECT seq FROM steps WHERE id = ?3), 1 << 62)"
            " ORDER BY seq DESC LIMIT ?4",
            provider,
            principal,
            before,
            limit or -1,
        )
        return newest[::-1]

    def started_more_than(self, provider: str, count: int) -> bool:
        query = "SELECT 1 FROM steps WHERE started AND provider = ? LIMIT 1 OFFSET ?"
        return bool(self._record.one(query, provider, count))

    def in_states(self, provider: str, states: Iterable[State], limit: int) -> list[Step]:
        """The latest `limit` of one provider's started steps in each state, oldest first."""
        condition = "started AND state = ? AND provider = ? ORDER BY seq DESC LIMIT ?"
        found = (step for each in states for step in self._select(condition, each, provider, limit))
        return sorted(found, key=lambda step: step.seq)

    def started_by(self, step_id: str) -> str | None:
        """The principal, if there is such a step and it has started."""
        row = self._record.one("SELECT principal FROM steps WHERE id = ? AND started", step_id)
        return row[0] if row else None

    def start_of(self, step: Step) -> Event:
        return next(each for each in self._record.stream(step.id) if each.kind == "step.started")

    def count_held(self, principal: str) -> int:
        query = "SELECT count(*) FROM steps WHERE held_until IS NOT NULL AND principal = ?"
        return int(self._record.one(query, principal)[0])

    def last_bill(self, action: str, provider: str) -> dict[str, float]:
        bill = self._latest("bill", action, provider)
        return cbor2.loads(bill) if bill else {}

    def last_undo_failed(self, action: str, provider: str) -> bool:
        return bool(self._latest("undo_worked", action, provider) == 0)

    def under_way_by(self, grant_id: str) -> list[Step]:
        return [step for step in self._select("instr(grants, ?)", grant_id) if step.under_way]

    def report(self, step_id: str, outcome: Outcome, causes: Sequence[int]) -> None:
        """Records a result, unless the step already has a better-informed one."""
        principal, state, job = self._record.one(
            "SELECT principal, state, job FROM steps WHERE id = ?", step_id
        )
        if outcome.state not in _SUCCESSORS.get(state, ()):
            return
        data: dict[str, Any] = {"state": outcome.state.value, "reason": outcome.reason}
        blobs = {}
        if outcome.failure:
            data["failure"] = outcome.failure.value
        if outcome.cost:
            data["cost"] = dict(outcome.cost)
        if outcome.result is not None:
            data["labels"], blobs["result"] = outcome.labels.to_data(), outcome.result.encode()
        self._record.append(step_id, "step.result", principal, data, causes=causes, blobs=blobs)
        if job:
            self.on_result(job)

    def _latest(self, column: str, action: str, provider: str) -> Any:
        row = self._record.one(
            f"SELECT {column} FROM steps WHERE action = ? AND provider = ?"
            f" AND {column} IS NOT NULL ORDER BY last_event DESC LIMIT 1",
            action,
            provider,
        )
        return row[0] if row else None

    def _select(self, condition: str, *values: object) -> list[Step]:
        rows = self._record.rows(
            """SELECT seq, id, principal, via, action, provider, job, labels, fingerprint,
                held_until, started, state, reason, failure, result_labels, created_at, last_event,
                (SELECT content FROM blobs WHERE blobs.id = call),
                (SELECT content FROM blobs WHERE blobs.id = result)"""
            f" FROM steps WHERE {condition}",
            *values,
        )
        return [_step(row) for row in rows]


def _step(row: sqlite3.Row) -> Step:
    seq, id, principal, via, action, provider, job, labels, fingerprint, held_until = row[:10]
    started, state, reason, failure, result_labels, created_at, last_event, call, result = row[10:]
    salt, args = cbor2.loads(call)
    return Step(
        seq=seq,
        id=id,
        actor=Actor(principal, via),
        action=action,
        provider=provider,
        args=args,
        origin=Origin(job, _labels(labels)),
        fingerprint=fingerprint,
        salt=salt,
        held=held_until is not None,
        started=bool(started),
        state=State(state),
        reason=reason,
        failure=Failure(failure) if failure else None,
        result=None if result is None else result.decode(),
        result_labels=_labels(result_labels) if result_labels else UNLABELLED,
        created_at=created_at,
        last_event=last_event,
    )


@lru_cache(maxsize=64)
def _labels(stored: bytes) -> Labels:
    return Labels.from_data(cbor2.loads(stored))
