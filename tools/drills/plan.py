"""All that happens to the nodes in a drill. Only the runner and the observer see it."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from math import inf
from typing import NamedTuple

ROUTERS = ("waypost", "stock", "direct", "epidemic")
MAX_DURATION_S = 366 * 86400


class Contact(NamedTuple):
    """Two radios start or stop hearing each other."""

    at_s: float
    first: str
    second: str
    is_up: bool


class Message(NamedTuple):
    at_s: float
    sender: str
    recipient: str
    ttl_s: float
    text: str


class FaultKind(StrEnum):
    CRASH = "crash"
    """The daemon dies and restarts from its stored rows. Its radio and its clock run on."""
    POWER_CUT = "power_cut"
    """The radio dies too, and the node clock misses the time that passed."""
    PARTITION = "partition"
    """The nodes are cut off from all the others."""
    DEAF = "deaf"
    """The nodes are heard but hear nothing, so their links are one-way."""
    CLOCK_JUMP = "clock_jump"
    """The node clock leaps ahead by `for_s`."""
    LOSS = "loss"
    """The chance of missing a transmission changes, for everyone."""


class Fault(NamedTuple):
    at_s: float
    kind: FaultKind
    nodes: frozenset[str] = frozenset()
    for_s: float = inf
    loss: float = 0.0


@dataclass(frozen=True, slots=True, kw_only=True)
class Plan:
    name: str
    duration_s: float
    contacts: tuple[Contact, ...]
    """In order of time."""
    messages: tuple[Message, ...]
    faults: tuple[Fault, ...] = ()
    stock_radios: frozenset[str] = frozenset()
    """Radios in the trace that repeat and chatter, but run no Waypost and are nobody's contact."""
    seed: int = 1
    region: str = "EU_868"
    preset: str = "LONG_FAST"
    firmware: str = "2.7"
    loss: float = 0.0
    chatter_s: float = 900.0
    """0 for none."""

    @property
    def nodes(self) -> list[str]:
        """The radios that run Waypost."""
        return sorted((radios_in(self.contacts) | self._in_messages()) - self.stock_radios)

    @property
    def isolated(self) -> list[str]:
        """Nodes with mail that never meet anyone, which may be a slip in a name."""
        return sorted(self._in_messages() - radios_in(self.contacts))

    def _in_messages(self) -> set[str]:
        return {node for each in self.messages for node in (each.sender, each.recipient)}


def radios_in(contacts: Iterable[Contact]) -> set[str]:
    return {name for each in contacts for name in (each.first, each.second)}
