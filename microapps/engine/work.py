"""One run in progress: what it has changed and proposed so far."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..language.code import Frame
from ..language.values import Row, Value


@dataclass(frozen=True, slots=True)
class Change:
    """Sets `values` in the record `id`, making it if need be; with None, removes the record."""

    records: str
    id: str
    values: Mapping[str, Value] | None
    at: float
    by: str
    shifts: Mapping[str, float] = field(default_factory=dict)
    """How much was added to those `values` that were added to. Other nodes add the same."""


@dataclass(frozen=True, slots=True)
class Proposal:
    """An action that the app asks for. Only the gate can run it."""

    action: str
    args: Mapping[str, str]


@dataclass(slots=True)
class Outcome:
    changes: list[Change] = field(default_factory=list)
    added: set[tuple[str, str]] = field(default_factory=set)
    """The records, by name and id, that a form added. Other nodes run `Arrived` for these."""
    state: dict[str, Value] = field(default_factory=dict)
    """Only what was set."""
    proposals: list[Proposal] = field(default_factory=list)
    replies: list[str] = field(default_factory=list)
    memory: dict[str, Any] = field(default_factory=dict)
    """All that the rules remember, as JSON values. It replaces the memory that was given."""
    wake_at: float | None = None


def apply(rows: Sequence[Row], changes: Sequence[Change], keep: int) -> list[Row]:
    """One collection after its changes: a changed record moves to the end, and the oldest go."""
    by_id = {row["id"]: row for row in rows}
    for change in changes:
        old = by_id.pop(change.id, {})
        if change.values is not None:
            stamp = {"id": change.id, "at": change.at, "by": change.by}
            by_id[change.id] = {**old, **change.values, **stamp}
    return list(by_id.values())[-keep:]


@dataclass(slots=True)
class Work:
    frame: Frame
    run_id: str
    by: str
    outcome: Outcome
    added: list[tuple[str, Row]] = field(default_factory=list)

    def new_id(self) -> str:
        count = len(self.outcome.changes)
        return f"{self.run_id}.{count}" if count else self.run_id

    def change(
        self,
        name: str,
        keep: int,
        edits: Mapping[str, Mapping[str, Value] | None],
        shifts: Mapping[str, Mapping[str, float]] | None = None,
    ) -> None:
        frame = self.frame
        changes = [
            Change(name, id_, edit, frame.clock.now, self.by, shifts[id_] if shifts else {})
            for id_, edit in edits.items()
        ]
        if changes:
            frame.spend(len(frame.names[name]))
            self.outcome.changes += changes
            frame.names[name] = apply(frame.names[name], changes, keep)
            frame.cache.clear()
