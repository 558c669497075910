"""Answers kept under idempotency keys, so that a client that lost one can safely ask again."""

import json
import sqlite3
from collections.abc import Sequence, Set
from dataclasses import dataclass
from typing import Any

from ....providers.contract.errors import Refusal
from ..authority import DAY_S
from ..record import Event, Record, View

KEPT_S = 7 * DAY_S

ANSWERS = View(
    "kept_answers",
    "principal TEXT, key TEXT, at REAL, answer BLOB, PRIMARY KEY (principal, key)",
    indexes=["(at)", "(answer)"],
)


@ANSWERS.on("answer.kept", "answer.dropped")
def _keep(sql: sqlite3.Connection, event: Event) -> None:
    sql.executemany("DELETE FROM kept_answers WHERE answer = ?", zip(event.erases, strict=True))
    if answer := event.blobs.get("answer"):
        row = event.principal, event.data["key"], event.at, answer
        sql.execute("INSERT INTO kept_answers VALUES (?, ?, ?, ?)", row)


@dataclass(frozen=True, slots=True)
class KeyedCall:
    principal: str
    key: str
    request: str
    """The method and its parameters, which a repeat must match."""


class Repeats:
    def __init__(self, record: Record) -> None:
        self._record = record
        record.on_forget.append(self._blank)

    def earlier(self, call: KeyedCall) -> list[Any]:
        """The first answer to this call, in a list that is empty if the call is new."""
        for blob in self._kept(call):
            request, *answer = json.loads(self._record.blob(blob))
            if not request:
                raise Refusal(
                    "outcome_unknown", "that call is not repeated, and its answer has been erased"
                )
            if request != call.request:
                raise Refusal(
                    "key_reused", "that idempotency_key was another call's; use a new one"
                )
            if not answer:
                raise Refusal(
                    "outcome_unknown", "that call is still running, or was cut off; see the outbox"
                )
            return list(answer)
        return []

    def keep(self, call: KeyedCall, *answer: object) -> None:
        """With no answer, notes that the call has begun."""
        self._record.append(
            stream="answers",
            kind="answer.kept",
            principal=call.principal,
            data={"key": call.key},
            blobs={"answer": json.dumps([call.request, *answer]).encode()},
            erases=self._kept(call),
        )

    def forget(self, call: KeyedCall) -> None:
        self._drop(self._kept(call))

    def advance(self) -> None:
        """Answers hold private text, so old ones are erased. That is worth no wake of its own."""
        old = "SELECT answer FROM kept_answers WHERE at < ?"
        self._drop([blob for (blob,) in self._record.rows(old, self._record.clock.now() - KEPT_S)])

    def _blank(self, ids: Set[str], _events: Sequence[int]) -> None:
        """Erases the answers that name these ids. Their keys stay used, so no call repeats."""
        query = "SELECT principal, key, content FROM kept_answers JOIN blobs ON blobs.id = answer"
        for principal, key, kept in list(self._record.rows(query)):
            if not ids.isdisjoint(kept.decode().split('"')):
                self.keep(KeyedCall(principal, key, request=""))

    def _drop(self, blobs: Sequence[bytes]) -> None:
        if blobs:
            self._record.append("answers", "answer.dropped", "node", erases=blobs)

    def _kept(self, call: KeyedCall) -> list[bytes]:
        query = "SELECT answer FROM kept_answers WHERE principal = ? AND key = ?"
        return [blob for (blob,) in self._record.rows(query, call.principal, call.key)]
