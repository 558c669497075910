"""Actions are all that a node can be asked to do, and queries all that it can be asked to show."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, ClassVar, Generic, TypeVar

from pydantic import BaseModel, ConfigDict

from .errors import Failure, Refusal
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


class Effect(StrEnum):
    """What it would mean to run an action again when its outcome is unknown."""

    READ = "read"
    IDEMPOTENT = "idempotent"
    AT_MOST_ONCE = "at_most_once"


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False)


A = TypeVar("A", bound=Arguments)


@dataclass(frozen=True, slots=True)
class Labels:
    """Where data came from. Whatever is made from it, or decided after it, carries them on."""

    authors: frozenset[str] = frozenset()
    """Who wrote any text in it: principals, or a source such as `sensor:gate`."""
    private: frozenset[tuple[str, str]] = frozenset()
    """The private fields in it, each with the action that read it."""

    def __or__(self, other: "Labels") -> "Labels":
        return Labels(self.authors | other.authors, self.private | other.private)

    def to_data(self) -> list[Any]:
        return [sorted(self.authors), sorted(self.private)]

    @classmethod
    def from_data(cls, data: Sequence[Any]) -> "Labels":
        return cls(frozenset(data[0]), frozenset(map(tuple, data[1])))


UNLABELLED = Labels()


@dataclass(frozen=True, slots=True)
class Binding(Generic[A]):
    """A call with nothing left to interpret: what a person approves is exactly this."""

    args: A
    destinations: Sequence[str] = ()
    """Everyone who learns of the arguments, by ids that no renaming changes."""
    needs_owner: str | None = None
    """Why this call needs the owner's confirmation, whatever a grant says."""
    fields: Sequence[str] = ()
    """What it reads."""


@dataclass(frozen=True, slots=True)
class Permit:
    """The gate's permission to perform one step."""

    step_id: str
    """The same for every attempt, so a provider can use it as an idempotency key."""
    principal: str
    event: int
    """The event that started the step, which its effects name as their cause."""


@dataclass(frozen=True, slots=True)
class Outcome:
    state: State
    reason: str
    failure: Failure | None = None
    result: str | None = None
    """What a read found, in words."""
    labels: Labels = UNLABELLED
    cost: Mapping[str, float] = field(default_factory=dict)
    """By resource, where it differs from the estimate."""


class Action(ABC, Generic[A]):
    """One typed call, as one provider serves it. Only the executor runs it."""

    name: str
    summary: str
    provider: str
    effect: ClassVar[Effect] = Effect.AT_MOST_ONCE
    reversal: ClassVar[str | None] = None
    """How it is undone, if it can be. Only then may a grant below tier 4 run it unconfirmed."""
    discloses_to: Sequence[str] = ()
    """Third parties who see the arguments, such as a gateway's operator."""
    in_person: ClassVar[bool] = False
    """Whether it is closed to agents and apps, whatever they are granted."""
    examples: ClassVar[Sequence[Example]] = ()
    arguments: type[A]

    def bind(self, args: A) -> Binding[A]:
        """Resolve names and times, or raise `Refusal`. Has no effect, and is idempotent."""
        return Binding(args)

    @abstractmethod
    def describe(self, args: A) -> str:
        """A bound call in plain words, for the person who must approve it."""

    def estimate(self, args: A) -> Mapping[str, float]:
        """The cost by resource, which is reserved before the step starts."""
        return {}

    def unavailable(self) -> str | None:
        """Why this provider cannot serve now."""
        return None


class LocalAction(Action[A]):
    """Takes effect inside the record's transaction, and so exactly once."""

    @abstractmethod
    def perform(self, permit: Permit, args: A) -> Outcome:
        """Raises `Refusal` only before it has changed anything."""

    def undo(self, permit: Permit, args: A) -> None:
        """Take the effect back, or raise `Refusal` if it is too late."""
        raise Refusal("no_undo", f"{self.name} has no undo")

    def abort(self, permit: Permit) -> None:
        """Stop an effect that is still under way, such as mail that waits."""


class ExternalAction(Action[A]):
    """Acts on the world between two turns, so a crash can leave its outcome unknown.

    It is not trusted: it cannot claim delivery, lower its cost, or vouch for its own text. Each
    method is cancelled at `timeout_s`. `Refusal` means that nothing happened; any other exception
    means that nobody knows.
    """

    timeout_s: float = 30

    @abstractmethod
    async def execute(self, permit: Permit, args: A) -> Outcome: ...

    async def look_up(self, permit: Permit, args: A) -> Outcome | None:
        """What became of an earlier attempt, or None if there is no telling."""
        return None

    async def compensate(self, permit: Permit, args: A) -> None:
        """Take the effect back. It may be asked more than once."""
        raise Refusal("no_undo", f"{self.name} has no undo")


@dataclass(frozen=True, slots=True)
class Query:
    """Rows that can be read with no effect. A grant may show only some of the fields."""

    name: str
    fields: Sequence[str]
    rows: Callable[[], Sequence[Mapping[str, Any]]]
    """Oldest first. There must be a bound on how many, since mail waits while they are read."""
    is_partial: Callable[[], bool] = lambda: False
    """Whether that bound leaves older rows out."""
