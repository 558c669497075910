"""Sessions on the record. Every word is in a blob, so that it can be erased."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import cbor2
from pydantic import TypeAdapter

from ....providers.contract.actions import UNLABELLED, Labels
from ....providers.contract.errors import Refusal
from ...kernel.record import Event, Record, from_row
from ...kernel.words.ids import new_id
from .wire import Message, Setup, Stop

MAX_SESSIONS = 1000
MAX_BYTES = 32 << 20
"""In all the sessions of one client."""
MAX_SESSION_BYTES = 2 << 20


@dataclass(frozen=True, slots=True)
class Session:
    id: str
    seq: int
    client: str
    """The token or device whose it is. No other sees it, even one that acts as the owner."""
    instance: str
    setup: Setup
    labels: Labels
    """Of all in its history, since the model may read all of it."""
    size: int
    job: str | None
    """Its latest run."""
    may_call: bool
    """Whether that run is offered tools, or only answers in words."""
    is_busy: bool
    is_closed: bool


class Store:
    """Reads and writes sessions. What may be written, and when, is for `Sessions` to say."""

    def __init__(self, record: Record) -> None:
        self._record = record

    def select(self, condition: str, *values: object) -> list[Session]:
        rows = list(self._record.rows(f"SELECT * FROM sessions WHERE {condition}", *values))
        return [
            from_row(
                Session,
                row,
                setup=Setup.model_validate_json(self._record.blob(row["setup"])),
                labels=Labels.from_data(cbor2.loads(row["labels"])),
            )
            for row in rows
        ]

    def get(self, client: str, session_id: str) -> Session:
        """Another client's session is refused just like one that does not exist."""
        if found := self.select("id = ? AND client = ? AND is_closed IS NULL", session_id, client):
            return found[0]
        raise Refusal("unknown_session", f"you have no session {session_id[:80]!r}")

    def history(self, session: Session) -> list[Message]:
        said = [message for _, some, _ in self.since(session, 0) for message in some]
        return _reader().validate_python(said)

    def since(self, session: Session, seq: int) -> Iterator[tuple[int, list[Any], Stop | None]]:
        """Messages and the ends of turns, each with its place in the record."""
        for event in self._events(session, seq):
            if event.kind == "session.said":
                yield event.seq, json.loads(self._record.blob(event.blobs["messages"])), None
            elif event.kind == "session.stopped":
                yield event.seq, [], Stop(event.data["stop"])

    def jobs(self, session: Session) -> set[str]:
        return {each.data["job"] for each in self._events(session) if each.kind == "session.ran"}

    def require_room(self, client: str, session: Session | None, size: int) -> None:
        count, total = self._record.one(
            "SELECT count(*), total(size) FROM sessions WHERE client = ?", client
        )
        if (session.size if session else 0) + size > MAX_SESSION_BYTES:
            most = f"{MAX_SESSION_BYTES:,} bytes"
            raise Refusal("too_large", f"a session may hold {most}; open another")
        if total + size > MAX_BYTES or (session is None and count >= MAX_SESSIONS):
            most = f"{MAX_SESSIONS:,} sessions and {MAX_BYTES:,} bytes"
            raise Refusal("too_many", f"a client may keep {most}; delete some")

    def open(self, client: str, instance: str, setup: Setup) -> Session:
        session_id, stored = new_id(), packed(setup.to_json())
        self._record.append(session_id, "session.opened", client, {"instance": instance})
        self._record.append(
            session_id, "session.set_up", client, {"size": len(stored)}, blobs={"setup": stored}
        )
        return self.get(client, session_id)

    def set_up(self, session: Session, setup: Setup) -> Session:
        if setup.to_json() == session.setup.to_json():
            return session
        (old,) = self._record.one("SELECT setup FROM sessions WHERE id = ?", session.id)
        new = packed(setup.to_json())
        data = {"size": session.size - len(self._record.blob(old)) + len(new)}
        return self._append(session, "session.set_up", data, blobs={"setup": new}, erases=[old])

    def say(self, session: Session, *messages: Message, labels: Labels = UNLABELLED) -> Session:
        said = packed([each.to_json() for each in messages])
        stored = cbor2.dumps((session.labels | labels).to_data())
        data, blobs = {"size": session.size + len(said), "labels": stored}, {"messages": said}
        return self._append(session, "session.said", data, blobs=blobs)

    def run(self, session: Session, job: str, may_call: bool = False) -> Session:
        data = {"job": job, "may_call": may_call, "is_busy": True}
        return self._append(session, "session.ran", data)

    def stop(self, session: Session, stop: Stop) -> None:
        self._append(session, "session.stopped", {"stop": stop.value, "is_busy": False})

    def close(self, session: Session) -> None:
        self._append(session, "session.closed", {"is_closed": True})

    def erase(self, session: Session) -> None:
        erases = [blob for event in self._events(session) for blob in event.blobs.values()]
        self._record.append(session.id, "session.erased", session.client, erases=erases)

    def _append(self, session: Session, kind: str, data: dict[str, Any], **more: Any) -> Session:
        self._record.append(session.id, kind, session.client, data, **more)
        return self.select("id = ?", session.id)[0]

    def _events(self, session: Session, after: int = 0) -> list[Event]:
        query = "SELECT * FROM events WHERE stream = ? AND seq > ? ORDER BY seq"
        return [*map(Event.from_row, self._record.rows(query, session.id, after))]


def packed(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False).encode()


@cache
def _reader() -> TypeAdapter[list[Message]]:
    return TypeAdapter(list[Message])
