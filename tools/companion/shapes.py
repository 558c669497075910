"""What the client returns. A later node may send more fields than these."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self


@dataclass(frozen=True, slots=True)
class Step:
    id: str
    state: str
    reason: str
    held: bool
    """Whether it waits for the owner's approval."""

    @classmethod
    def parse(cls, found: Mapping[str, Any]) -> Self:
        return cls(found["id"], found["state"], found["reason"], found["held"])


@dataclass(frozen=True, slots=True)
class Letter:
    id: str
    sender: str
    text: str
    received_at: float
    written_at: float | None
    """By the sender's clock, if it knew the date."""

    @classmethod
    def parse(cls, found: Mapping[str, Any]) -> Self:
        return cls(
            id=found["id"],
            sender=found["from"],
            text=found["text"],
            received_at=found["received_at"],
            written_at=found["written_at"],
        )


@dataclass(frozen=True, slots=True)
class Data:
    id: str
    sender: str
    type: str
    payload: bytes
    received_at: float

    @classmethod
    def parse(cls, found: Mapping[str, Any]) -> Self:
        payload = base64.b64decode(found["data"])
        return cls(found["id"], found["from"], found["type"], payload, found["received_at"])


@dataclass(frozen=True, slots=True)
class Event:
    seq: int
    """Store it, and pass it as `after` to carry on from here."""
    era: int
    """Pass it too, and a node that was restored meanwhile goes back for what you would miss."""
    kind: str
    id: str
    """Of the step, letter or data that it is about."""
    state: str | None
    """With `step.result`."""
    letter: Letter | None
    """With `inbox.added`."""
    data: Data | None
    """With `data.received`."""

    @classmethod
    def parse(cls, found: Mapping[str, Any]) -> Self:
        return cls(
            seq=found["seq"],
            era=found["era"],
            kind=found["kind"],
            id=found["stream"],
            state=found.get("state"),
            letter=Letter.parse(found["letter"]) if "letter" in found else None,
            data=Data.parse(found["data"]) if "data" in found else None,
        )
