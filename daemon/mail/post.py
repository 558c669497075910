"""Hosts the mesh engine: its facts become events, its rows blobs, and its frames spending."""

import os
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from ...mesh import (
    Allowance,
    Content,
    Engine,
    Heard,
    Identity,
    Outgoing,
    Progress,
    SendError,
    Settings,
    Transmission,
    facts,
)
from ...providers.contract.actions import Outcome, State
from ...providers.contract.errors import Refusal
from ...providers.contract.links import Up
from ..kernel.authority import OWNER
from ..kernel.record import Event, Record, View
from ..kernel.record.clock import EARLIEST_BELIEVABLE_WALL
from .airtime import AirtimeBudgets
from .stored_facts import EVENT_KINDS, event_fields, event_kind

F = TypeVar("F", bound=facts.Fact)

Receiver = Callable[[facts.Received, Event], None]

ENVELOPE_BYTES = 50
SEALED = Outcome(State.PENDING, "on disk, with no receipt yet")

_ROW = "row:"
_LAST_KEY = b"\xff" * 64
_HINTS = "SELECT key, value FROM hints WHERE topic = 'mesh' AND key BETWEEN ? AND ?"
# In the order of writing, which reads half as long as in the order of keys.
_ROWS = """SELECT key, content FROM mesh_rows CROSS JOIN blobs ON blobs.id = blob
    WHERE mesh_rows.rowid IN (SELECT rowid FROM mesh_rows WHERE key BETWEEN ? AND ?)"""

MESH_ROWS = View("mesh_rows", "key BLOB PRIMARY KEY, blob BLOB UNIQUE")


@MESH_ROWS.on(*EVENT_KINDS)
def _store_rows(sql: sqlite3.Connection, event: Event) -> None:
    for blob_id in event.erases:
        sql.execute("DELETE FROM mesh_rows WHERE blob = ?", (blob_id,))
    for role, blob_id in event.blobs.items():
        key = bytes.fromhex(role.removeprefix(_ROW))
        sql.execute("INSERT INTO mesh_rows VALUES (?, ?)", (key, blob_id))


class _Silence:
    """Allows no airtime. While the disk takes no writes, no frame's promise could be kept."""

    def get(self, account: str, /) -> Allowance:
        return Allowance(0.0, None)


class Post:
    """The node's mesh engine, joined to its record and its airtime budgets."""

    def __init__(
        self, record: Record, identity: Identity, settings: Settings, airtime: AirtimeBudgets
    ) -> None:
        self._record = record
        self._airtime = airtime
        self._subscribers: dict[type, list[Callable[[Any, Event], None]]] = defaultdict(list)
        self._receivers: dict[int, dict[bytes, Receiver]] = {}
        self.subscribe(facts.Received, self._hand_on)
        self._unsent: tuple[Transmission, ...] = ()
        self._has_unrecorded_mail = False
        self.identity = identity
        self.engine = Engine(identity, os.urandom, self._rows, settings)
        self.configure(settings)

    @property
    def now(self) -> float:
        return self._record.clock.now()

    def subscribe(self, fact_type: type[F], subscriber: Callable[[F, Event], None]) -> None:
        """The subscriber runs in the transaction that records the fact."""
        self._subscribers[fact_type].append(subscriber)

    def receive(self, content: Content, receiver: Receiver, prefix: bytes = b"") -> None:
        """Names the one receiver of contacts' bundles of this type, or of those that begin so.

        It gets each bundle exactly once, in the transaction that earns the sender a receipt. The
        body is untrusted, and the receiver must not raise on it: that would undo the whole turn.
        """
        receivers = self._receivers.setdefault(content, {})
        assert prefix not in receivers, f"{content.name} has a receiver already"
        receivers[prefix] = receiver

    def configure(self, settings: Settings) -> None:
        self.engine.configure(replace(settings, contents=self._receivers))

    def link_up(self, link: str, up: Up) -> None:
        self.engine.link_up(self.now, link, up.medium, self._airtime.recent(link), up.kind)

    def link_down(self, link: str) -> None:
        self.engine.link_down(self.now, link)

    def hear(self, link: str, heard: Heard) -> None:
        self.engine.hear(self.now, link, heard)

    def send(self, message: Outgoing) -> None:
        wall = self._record.clock.wall()
        if (account := self._airtime.bundle_account(message.payer)) != message.payer:
            message = replace(message, payer=account)
        try:
            self.engine.send(self.now, message, wall if wall > EARLIEST_BELIEVABLE_WALL else None)
        except SendError as error:
            raise Refusal("not_sendable", str(error)) from None
        self._has_unrecorded_mail = True

    def progress(self, message: str) -> Sequence[Progress]:
        """For each recipient whose copy still waits."""
        return self.engine.progress(self.now, message)

    def cancel(self, message: str) -> None:
        self._has_unrecorded_mail |= self.engine.cancel(self.now, message)

    def wake_at(self) -> float | None:
        return self.engine.wake_at()

    def advance(self) -> tuple[Transmission, ...]:
        """Records what the engine has to report. Transmit only once that is committed."""
        self._poll()
        transmissions, self._unsent = self._unsent, ()
        return transmissions

    def record_late_mail(self) -> Iterator[Transmission]:
        """Its step already says that it is on disk, so it cannot wait for the next turn."""
        while self._has_unrecorded_mail:
            yield from self.advance()

    def unpack(self, frames: Iterable[bytes]) -> tuple[Sequence[facts.Fact], int]:
        """Takes in a courier's frames. Returns what came of them, and how many were unreadable."""
        self._poll()
        unreadable = self.engine.unpack_from_courier(self.now, frames)
        return self._poll(), unreadable

    def _rows(self, prefix: bytes) -> Iterable[tuple[bytes, bytes]]:
        query = _HINTS if prefix[:1].isupper() else _ROWS
        return map(tuple, self._record.rows(query, prefix, prefix + _LAST_KEY))

    def _poll(self) -> Sequence[facts.Fact]:
        self._has_unrecorded_mail = False
        allowances = _Silence() if self._record.is_in_memory else self._airtime
        output = self.engine.poll(self.now, allowances)
        # They share one commit, so a row that several facts write is stored by only the last.
        last_writers = {key: fact for fact in output.facts for key in fact.writes}
        for fact in output.facts:
            writes = {key: row for key, row in fact.writes.items() if last_writers[key] is fact}
            event = self._record_fact(fact, writes)
            for subscriber in self._subscribers[type(fact)]:
                subscriber(fact, event)
        for key, value in output.hints.items():
            self._record.hints.set("mesh", key, value)
        for transmission in output.transmissions:
            self._airtime.charge(transmission)
        self._unsent += output.transmissions
        return output.facts

    def _hand_on(self, fact: facts.Received, event: Event) -> None:
        receivers = self._receivers[fact.content]
        receivers[max(filter(fact.data.startswith, receivers), key=len)](fact, event)

    def _asked_by(self, message: str) -> list[int]:
        """The start of the step that sent it. Its later bundles have the id `<step> <suffix>`."""
        query = "SELECT seq FROM events WHERE stream = ? AND kind = 'step.started'"
        row = self._record.one(query, message) or self._record.one(query, message.split()[0])
        return [row["seq"]] if row else []

    def _record_fact(self, fact: facts.Fact, writes: Mapping[bytes, bytes | None]) -> Event:
        data = event_fields(fact)
        stream = data.pop("message", None) or data.get("bundle") or data.get("key") or "mesh"
        peer = data.get("sender") or data.get("giver")
        query = "SELECT blob FROM mesh_rows WHERE key = ?"
        superseded = [self._record.one(query, key) for key in writes]
        return self._record.append(
            stream,
            event_kind(type(fact)),
            f"peer:{peer}" if peer else OWNER.principal,
            data,
            causes=self._asked_by(stream) if isinstance(fact, facts.Sealed) else (),
            blobs={_ROW + key.hex(): row for key, row in writes.items() if row is not None},
            erases=[row["blob"] for row in superseded if row],
        )
