"""The engine's answers to questions. Times are on the node clock."""

from dataclasses import dataclass
from enum import StrEnum


class Wait(StrEnum):
    """Why a message has not arrived."""

    NO_LINK = "no_link"
    """No link that its policy permits is up."""
    BUDGET = "budget"
    """Its account has no airtime left."""
    DUTY_CYCLE = "duty_cycle"
    SENDING = "sending"
    """It is queued, or on the air and its answer is not yet overdue."""
    NOT_A_CONTACT = "not_a_contact"
    """The recipient seems not to have our card."""
    KEY_CHANGED = "key_changed"
    """The recipient's radio answers under another key."""
    WITH_RELAY = "with_relay"
    NO_ANSWER = "no_answer"
    """The recipient's radio is heard, but no daemon answers from it."""
    OUT_OF_REACH = "out_of_reach"


@dataclass(frozen=True, slots=True, kw_only=True)
class Progress:
    """Where a waiting message stands for one recipient."""

    to: str
    reason: Wait
    account: str
    relays: tuple[str, ...]
    """The keys of those who took a copy from us, earliest first."""
    tries: int
    next_try_at: float | None
    """Unless a radio is heard sooner."""
    last_heard_at: float | None
    expires_at: float
    pieces: int
    pieces_missing: int
    """Of a long bundle, at the recipient's last answer; 0 if there was none."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Neighbour:
    link: str
    radio: int
    key: str | None
    """The contact believed to be behind the radio."""
    heard_at: float
    hops: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Holding:
    """Someone else's bundle in our custody."""

    bundle: str
    giver: str
    size_bytes: int
    expires_at: float
    urgent: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class Load:
    own_bundles: int
    relayed_bundles: int
    relayed_bytes: int
    receipts_owed: int
    queued_frames: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Quote:
    """The cost of handing a message once to each recipient, with no loss and no repeats."""

    size_bytes: int
    frames: int
    airtime_s: float
    """On the dearest permitted link that is up, or 0 when none is."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Route:
    """One way that a message could leave this node."""

    link: str
    relay: str | None
    """The key of the relay, or None for straight to the recipient."""
    refusal: str | None
    """Why it will not be used, in plain words, or None if it may be."""
    reasons: tuple[str, ...]
    """What earned it its rank, in plain words, weightiest first."""
    in_reach: bool
    hops: int
    airtime_s: float
    mesh_airtime_s: float
    """An estimate for the whole mesh: that airtime, the answer's, and every repeat of both."""
    wait_s: float
    """How long the duty cycle would hold it back."""
