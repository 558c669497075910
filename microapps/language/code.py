"""What an expression compiles to, and the frame that it runs in."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from ...providers.contract.errors import Refusal
from ..wording import Fault, fold
from .values import Clock, Kind, Row

FUEL = 3_000_000
"""Expression nodes that one run or one view may evaluate: about a second's work."""
CHARS_PER_FUEL = 8


class Read(NamedTuple):
    """Something that a value depends on. With no `field`, it is which rows there are."""

    source: Literal["input", "state", "records", "query", "mail", "event", "clock"]
    name: str = ""
    field: str = ""


Reads = frozenset[Read]


@dataclass(frozen=True, slots=True)
class Table:
    """The type of a list of rows, oldest first."""

    fields: Mapping[str, Kind]
    origin: Read | None = None

    def reads(self, name: str) -> Reads:
        return frozenset([self.origin._replace(field=name)] if self.origin else [])

    def __str__(self) -> str:
        return "table"


Type = Kind | Table


@dataclass(slots=True)
class Frame:
    clock: Clock
    names: dict[str, Any]
    """Inputs, state, records and queries."""
    it: Row = field(default_factory=dict)
    cache: dict[Any, Any] = field(default_factory=dict)
    fuel: int = FUEL
    wake_at: float | None = None
    """The earliest time at which something evaluated so far may turn out otherwise."""

    def spend(self, cost: int) -> None:
        self.fuel -= cost
        if self.fuel < 0:
            raise Refusal("quota", "the app needs too much work; filter its tables sooner")

    def folded(self, text: str) -> str:
        self.spend(1 + len(text) // CHARS_PER_FUEL)
        return fold(text)

    def wake(self, time: float) -> None:
        self.wake_at = time if self.wake_at is None else min(self.wake_at, time)


Run = Callable[[Frame, Row], Any]


@dataclass(frozen=True, slots=True)
class Code:
    type: Type
    run: Run
    reads: Reads = frozenset()
    size: int = 1

    def __call__(self, frame: Frame) -> Any:
        frame.spend(self.size)
        return self.run(frame, frame.it)

    def over(self, frame: Frame, rows: Sequence[Row]) -> list[Any]:
        frame.spend(self.size * len(rows))
        run = self.run
        return [run(frame, row) for row in rows]

    @property
    def table(self) -> Table:
        if not isinstance(self.type, Table):
            raise Fault(f"needs a table, not a {self.type}; name records or a query")
        return self.type

    @property
    def kind(self) -> Kind:
        if isinstance(self.type, Table):
            example = next(iter(self.type.fields))
            raise Fault(f"needs one value, not a table; add a field, as in .{example}, or count()")
        return self.type

    def expect(self, *kinds: Kind) -> "Code":
        if self.kind not in kinds:
            raise Fault(f"needs a {' or '.join(kinds)}, not a {self.type}")
        return self


def combine(type_: Type, run: Run, *parts: Code) -> Code:
    reads = frozenset[Read]().union(*(part.reads for part in parts))
    return Code(type_, run, reads, 1 + sum(part.size for part in parts))
