"""What the engine reports for the record.

`message` is the id given to `send`; `to`, `sender`, `relay`, `giver` and `key` are cards' keys;
`bundle` is a bundle's hash in hex, the same on every node that handles it. Times are on the node
clock, except `written_at`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True)
class Fact:
    writes: Mapping[bytes, bytes | None] = field(default_factory=dict, repr=False, compare=False)
    """Rows to store, or with None to delete, in the same transaction as this fact."""


@dataclass(frozen=True, kw_only=True)
class MailFact(Fact):
    """About our own message to one of its recipients."""

    message: str
    to: str


@dataclass(frozen=True, kw_only=True)
class Sealed(MailFact):
    bundle: str
    size_bytes: int
    expires_at: float
    urgent: bool
    """False, though urgency was asked for, once this node has used up its share of priority."""


@dataclass(frozen=True, kw_only=True)
class HandedOver(MailFact):
    """A relay has promised, under its key, that a copy is on its disk."""

    relay: str
    link: str


@dataclass(frozen=True, kw_only=True)
class Delivered(MailFact):
    """The recipient revealed the proof. This may follow `Expired` or `Cancelled`."""

    proof: str


@dataclass(frozen=True, kw_only=True)
class Expired(MailFact):
    """No receipt came in time."""


@dataclass(frozen=True, kw_only=True)
class Cancelled(MailFact):
    """We have stopped, and tell relays to. A copy that is already out may still arrive."""

    reason: str
    """`cancelled` or `revoked`."""


@dataclass(frozen=True, kw_only=True)
class Unrecognised(MailFact):
    """Word came that the recipient lacks our card, so it was sent. The message still waits."""


@dataclass(frozen=True, kw_only=True)
class Readdressed(MailFact):
    """The message no longer waits for the key `to`. A `Sealed` for `new_key` follows."""

    new_key: str


@dataclass(frozen=True, kw_only=True)
class Received(Fact):
    """A contact's message, reported exactly once. Its receipt goes out after this is stored."""

    sender: str
    bundle: str
    sequence: int
    """Within one era, the order in which this sender wrote to us."""
    written_at: float | None
    """Unix time to the minute by the sender's clock, if it had one. For display only."""
    content: int
    text: str
    data: bytes
    group: str | None
    urgent: bool
    relayed: bool
    link: str


@dataclass(frozen=True, kw_only=True)
class ContactRequested(Fact):
    """Someone whose card we lack has mail for us. It arrives once the card is added."""

    key: str
    name: str
    card: str


@dataclass(frozen=True, kw_only=True)
class KeyChanged(Fact):
    """A contact's radio answers under another key. Unproven: only a new card settles it."""

    key: str


@dataclass(frozen=True, kw_only=True)
class CustodyTaken(Fact):
    bundle: str
    giver: str
    """The key of the node that handed it over, or `courier`."""
    size_bytes: int
    expires_at: float


@dataclass(frozen=True, kw_only=True)
class PassedOn(Fact):
    """Another relay took a copy of a bundle that is not one of our messages."""

    bundle: str
    relay: str


@dataclass(frozen=True, kw_only=True)
class Released(Fact):
    """We no longer hold a bundle that is not one of our messages."""

    bundle: str
    reason: str
    """`delivered`, `cancelled`, `expired`, `evicted` or `revoked`."""


@dataclass(frozen=True, kw_only=True)
class ReceiptPassed(Fact):
    """A node for which we kept a receipt, or a cancellation, says that it has it."""

    bundle: str
