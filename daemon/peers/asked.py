"""The requests that this node has made, and the answers that it accepts to them."""

import os
import sqlite3

from ...mesh import facts
from ...providers.contract.actions import Outcome, Permit
from ...providers.contract.errors import Refusal
from ..kernel.authority.reserved import ADMIN
from ..kernel.record import Record
from ..mail.channel import Envelope
from ..mail.inbox import Inbox, Letter
from ..mail.stored_facts import event_kind
from . import wire
from .answers import in_words
from .channel import PeerChannel
from .wire import Answer, Status

FRESH_S = 300.0
"""How long after the owner's command this node still confirms it when challenged."""


class Asked:
    def __init__(self, record: Record, channel: PeerChannel, inbox: Inbox) -> None:
        self._record, self._inbox = record, inbox
        self.channel = channel
        self._fresh_until: dict[str, float] = {}
        """Only in memory: after a restart, nobody knows how long ago the command was."""

    def send(self, permit: Permit, key: str, request: wire.Request, ttl_s: float) -> Outcome:
        while self._find(key, ref := os.urandom(wire.REF_BYTES)):
            pass
        outcome = self.channel.seal(permit, Envelope([key], wire.encode(ref, request), ttl_s))
        data = {"to": key, "ref": ref, "action": request.action}
        self._record.append(
            permit.step_id, "peer.asked", permit.principal, data, causes=[permit.event]
        )
        if request.action.startswith(ADMIN):
            now = self._record.clock.now()
            self._fresh_until = {each: at for each, at in self._fresh_until.items() if now < at}
            self._fresh_until[permit.step_id] = now + FRESH_S
        return outcome

    def answer(self, step_id: str) -> Answer | None:
        """The latest so far."""
        row = self._record.one("SELECT answer FROM peer_asked WHERE id = ?", step_id)
        if row is None:
            raise Refusal(
                "unknown_id", f"{step_id} is no recent request to a peer; see `waypost inbox`"
            )
        message = wire.decode(self._record.blob(row["answer"]))[1] if row["answer"] else None
        return message if isinstance(message, Answer) else None

    def take_answer(self, fact: facts.Received, ref: bytes, answer: Answer, cause: int) -> None:
        """At most `held` and then one outcome, and only from the peer who was asked."""
        row = self._find(fact.sender, ref)
        if row is None or row["status"] not in {None, Status.HELD} - {answer.status}:
            return
        self._fresh_until.pop(row["id"], None)
        data, blobs = {"status": answer.status.value}, {"answer": fact.data}
        event = self._record.append(
            row["id"], "peer.answered", f"peer:{fact.sender}", data, causes=[cause], blobs=blobs
        )
        words = f"Answer to {row['action']} ({row['id']}): {in_words(answer)}"
        self._inbox.add(Letter.received(fact, "answer", words), event.seq)

    def take_challenge(self, key: str, ref: bytes, nonce: bytes, cause: int) -> None:
        """Confirms once, and only a command that is recent and was not withdrawn."""
        row = self._find(key, ref)
        if row is None or self._record.clock.now() >= self._fresh_until.pop(row["id"], 0):
            return
        if all(each.kind != event_kind(facts.Cancelled) for each in self._record.stream(row["id"])):
            self.channel.send([key], (ref, wire.Confirmation(nonce)), cause)

    def _find(self, key: str, ref: bytes) -> sqlite3.Row | None:
        query = "SELECT * FROM peer_asked WHERE peer = ? AND ref = ?"
        row: sqlite3.Row | None = self._record.one(query, key, ref)
        return row
