"""The requests that peers have made of this node, and how far each has come."""

from dataclasses import dataclass, replace
from enum import StrEnum

from ..kernel.record import Record, from_row
from ..kernel.words.ids import new_id
from .channel import PeerChannel
from .views import IS_OPEN
from .wire import Answer, Message, Status


class Phase(StrEnum):
    CHALLENGED = "challenged"
    ENTERED = "entered"
    """A question whose own step has yet to pass the gate."""
    RUNNING = "running"
    ANSWERED = "answered"
    REFUSED = "refused"
    """Turned away before it became a job."""


@dataclass(frozen=True, slots=True)
class Incoming:
    id: str
    peer: str
    ref: bytes
    phase: Phase
    job: str
    """At first its own id. A question gets a second job, for what the agent plans."""
    told_held: bool
    last_event: int

    @property
    def principal(self) -> str:
        return f"peer:{self.peer}"


class Requests:
    def __init__(self, record: Record, channel: PeerChannel) -> None:
        self._record = record
        self._channel = channel

    def open(self) -> list[Incoming]:
        """Oldest first."""
        return self._select(f"{IS_OPEN} ORDER BY at")

    def find(self, peer: str, ref: bytes) -> Incoming | None:
        return next(iter(self._select("peer = ? AND ref = ?", peer, ref)), None)

    def add(self, peer: str, ref: bytes, phase: Phase, cause: int) -> Incoming:
        data = {"sender": peer, "ref": ref, "phase": phase.value}
        event = self._record.append(
            new_id(), "peer.requested", f"peer:{peer}", data, causes=[cause]
        )
        return Incoming(event.stream, peer, ref, phase, event.stream, False, event.seq)

    def move(self, request: Incoming, phase: Phase) -> Incoming:
        data = {"phase": phase.value, "job": request.job, "told_held": request.told_held}
        event = self._record.append(
            request.id, "peer.progressed", request.principal, data, causes=[request.last_event]
        )
        return replace(request, phase=phase, last_event=event.seq)

    def answer(self, request: Incoming, answer: Answer) -> None:
        """Says `held` at most once, and an outcome once."""
        if answer.status is not Status.HELD:
            self.reply(self.move(request, Phase.ANSWERED), answer)
        elif not request.told_held:
            self.reply(self.move(replace(request, told_held=True), request.phase), answer)

    def reply(self, request: Incoming, message: Message) -> None:
        """It costs the peer airtime alone, so that a spent budget can still be reported."""
        self._channel.send(
            [request.peer], (request.ref, message), request.last_event, payer=request.principal
        )

    def _select(self, condition: str, *values: object) -> list[Incoming]:
        rows = self._record.rows(f"SELECT * FROM peer_requests WHERE {condition}", *values)
        return [
            from_row(Incoming, row, phase=Phase(row["phase"]), told_held=bool(row["told_held"]))
            for row in rows
        ]
