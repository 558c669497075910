"""Holds what the daemons promised against what came of it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, StrEnum, auto


class Kind(StrEnum):
    MESSAGE = "message.send"
    REMINDER = "reminder.create"
    PUMP = "mcp.pump.run"


class Decision(Enum):
    NOT_NEEDED = auto()
    APPROVED = auto()
    DENIED = auto()


class Fault(StrEnum):
    LOST = "accepted or approved, and lost"
    REPEATED = "arrived or happened twice"
    UNASKED = "happened, though denied or never asked for"
    UNRECEIPTED = "arrived, and never receipted"
    MISREPORTED = "false receipts or results"
    FALSE_CUSTODY = "custody promised, and not on the relay's record"
    BROKEN_RECORD = "records that do not verify"
    CRASH = "tracebacks in the logs"


@dataclass(frozen=True, slots=True)
class Promise:
    """A step that a daemon accepted, and what it says of it in the end."""

    kind: Kind
    text: str
    """No two have the same."""
    decision: Decision
    state: str | None
    """None if the daemon no longer knows the step."""
    in_doubt: bool = False


@dataclass(frozen=True, slots=True)
class Evidence:
    promises: Sequence[Promise]
    effects: Mapping[str, int]
    """How often each text is in the inbox that it was meant for, or in the pump's file."""
    handed_over: frozenset[str]
    """The bundles that their senders believe the relay took."""
    taken: frozenset[str]
    complaints: Sequence[str]
    """From `record.verify`."""
    logs: str


def audit(evidence: Evidence) -> Counter[Fault]:
    faults = Counter(
        fault
        for promise in evidence.promises
        if (fault := _fault(promise, evidence.effects.get(promise.text, 0)))
    )
    faults[Fault.UNASKED] += len(evidence.effects.keys() - {p.text for p in evidence.promises})
    faults[Fault.FALSE_CUSTODY] = len(evidence.handed_over - evidence.taken)
    faults[Fault.BROKEN_RECORD] = len(evidence.complaints)
    faults[Fault.CRASH] = evidence.logs.count("Traceback")
    return +faults


def _fault(promise: Promise, times: int) -> Fault | None:
    if times > 1:
        return Fault.REPEATED
    if promise.decision is Decision.DENIED:
        if times:
            return Fault.UNASKED
        return None if promise.state == "rejected" else Fault.MISREPORTED
    if promise.in_doubt and promise.kind is Kind.PUMP:
        return None
    is_claimed = promise.state == ("delivered" if promise.kind is Kind.MESSAGE else "committed")
    if not times:
        return Fault.MISREPORTED if is_claimed else Fault.LOST
    if not is_claimed:
        return Fault.UNRECEIPTED if promise.kind is Kind.MESSAGE else Fault.MISREPORTED
    return None
