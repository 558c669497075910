"""Actions are all that a node can be asked to do, and queries all that it can be asked to show."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, ClassVar, Generic, TypeVar

from pydantic import BaseModel, ConfigDict

from .models import Example


class State(StrEnum):
    """What is known of a step's result. Each is claimed only with its evidence."""

    PENDING = "pending"
    PROVIDER_ACCEPTED = "provider_accepted"
    RELAY_CUSTODY = "relay_custody"
    COMMITTED = "committed"
    PARTIALLY_DELIVERED = "partially_delivered"
    DELIVERED = "delivered"
    EXPIRED = "expired"
    REJECTED = "rejected"
    CANCELLED = "cancelled"
    FAILED = "failed"
    COMPENSATED = "compensated"


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


A = TypeVar("A", bound=Arguments)


@dataclass(frozen=True, slots=True)
class Binding(Generic[A]):
    """A call with nothing left to interpret: what a person approves is exactly this."""

    args: A
    destinations: Sequence[str] = ()
    """Everyone who learns of the arguments, by ids that no renaming changes."""
    needs_owner: str | None = None
    """Why this call needs the owner's confirmation, whatever a grant says."""


@dataclass(frozen=True, slots=True)
class Permit:
    """The gate's leave to perform one step."""

    step_id: str
    principal: str
    event: int
    """The event that started the step, which its effects name as their cause."""


@dataclass(frozen=True, slots=True)
class Outcome:
    state: State
    reason: str


class Action(ABC, Generic[A]):
    """One typed effect. Only the executor calls `perform`, and only with the gate's leave."""

    name: ClassVar[str]
    summary: ClassVar[str]
    provider: ClassVar[str]
    examples: ClassVar[Sequence[Example]] = ()
    arguments: type[A]

    @abstractmethod
    def bind(self, args: A) -> Binding[A]:
        """Resolve names and times, or raise `Refusal`. Has no effect, and is idempotent."""

    @abstractmethod
    def describe(self, args: A) -> str:
        """A bound call in plain words, for the person who must approve it."""

    @abstractmethod
    def perform(self, permit: Permit, args: A) -> Outcome:
        """Take effect inside the record's transaction, and so exactly once."""


class ReversibleAction(Action[A]):
    """An action with a working undo, which a grant may therefore let run unconfirmed."""

    @abstractmethod
    def undo(self, permit: Permit) -> None:
        """Take the effect back, or raise `Refusal` if it is too late."""


@dataclass(frozen=True, slots=True)
class Query:
    """Rows that can be read with no effect. A grant may show only some of the fields."""

    name: str
    fields: Sequence[str]
    rows: Callable[[], Sequence[Mapping[str, Any]]]
