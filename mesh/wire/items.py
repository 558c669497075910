"""The things that nodes say. A frame is one or more of them; frames.py has their layouts."""

from dataclasses import dataclass
from math import ceil, floor, log2
from typing import NamedTuple

from .bundle import Label

PIECE_BYTES = 213
"""Fills a 219-byte frame. It is the same on every link, so pieces from any holder fit together."""

ANYONE = 0
"""The bar that every score clears."""
NOBODY = 63
"""The bar that no score clears."""

SHORTEST_LIFE_S = 60.0
"""The least life that the wire can state."""
_LIFE_STEPS_PER_DOUBLING = 16


def life_code(remaining_s: float, round_up: bool) -> int:
    """Remaining life in one byte, in steps of 4%. Relays round down, so no loop prolongs it."""
    steps = _LIFE_STEPS_PER_DOUBLING * log2(max(remaining_s / SHORTEST_LIFE_S, 1))
    return min(255, ceil(steps) if round_up else floor(steps))


def life_s(code: int) -> float:
    return SHORTEST_LIFE_S * 2 ** (code / _LIFE_STEPS_PER_DOUBLING)


def piece_count(size_bytes: int) -> int:
    return ceil(size_bytes / PIECE_BYTES)


@dataclass(frozen=True, slots=True)
class Deliver:
    """A bundle for its recipient, from its origin."""

    bundle: Label


@dataclass(frozen=True, slots=True)
class Forward:
    """A bundle for its recipient, from a relay."""

    bundle: Label


@dataclass(frozen=True, slots=True)
class Offer:
    """Please take custody."""

    to: int
    giver: int
    life: int
    copies: int
    bar: int
    mac: bytes
    bundle: Label

    @property
    def statement(self) -> bytes:
        """What the MAC covers."""
        return b"offer" + self.bundle.digest + bytes([self.life, self.copies, self.bar])


@dataclass(frozen=True, slots=True)
class Verdict:
    """The answer to an offer."""

    to: int
    relay: int
    ref: bytes
    life: int
    taken: bool
    score: int
    mac: bytes

    def statement(self, digest: bytes, copies: int) -> bytes:
        """What the MAC covers, given the offer that this answers."""
        return b"verdict" + digest + bytes([self.life, copies, self.taken, self.score])


@dataclass(frozen=True, slots=True)
class Parcel:
    """A bundle in a courier's file, where nobody can answer."""

    life: int
    bundle: Label


@dataclass(frozen=True, slots=True)
class Receipt:
    """The recipient's own answer to a bundle."""

    proof: bytes


@dataclass(frozen=True, slots=True)
class Ended:
    """A proof or a cancel secret, at second hand."""

    cancelled: bool
    secret: bytes


@dataclass(frozen=True, slots=True)
class Notice:
    """The same, brought to a node that should know, which answers with thanks."""

    to: int
    cancelled: bool
    secret: bytes


@dataclass(frozen=True, slots=True)
class Thanks:
    sender: int
    tag: bytes


class Want(NamedTuple):
    """One bundle in a seek."""

    to: int
    tag: bytes
    terms: int

    @classmethod
    def of(cls, to: int, tag: bytes, bar: int, strangers: bool, first: bool) -> "Want":
        return cls(to, tag, bar | strangers << 6 | first << 7)

    @property
    def bar(self) -> int:
        """The score that a relay must beat."""
        return self.terms & 63

    @property
    def strangers(self) -> bool:
        return bool(self.terms & 64)

    @property
    def first(self) -> bool:
        """Its origin knows of no relay yet, so even one that has a bundle of this tag may bid."""
        return bool(self.terms & 128)


@dataclass(frozen=True, slots=True)
class Seek:
    """I hold these. Speak up if one is for you, has ended, or would fare better with you."""

    sender: int
    roll_call: bool
    """Everyone is to answer."""
    wants: tuple[Want, ...]


class Score(NamedTuple):
    tag: bytes
    score: int


@dataclass(frozen=True, slots=True)
class Bid:
    """I am here, and would carry these."""

    to: int
    sender: int
    scores: tuple[Score, ...]


@dataclass(frozen=True, slots=True)
class Key:
    """My public key, so that strangers can vouch for a hand-over."""

    to: int
    wants_yours: bool
    public: bytes


@dataclass(frozen=True, slots=True)
class Unopened:
    """This bundle reached its recipient, who lacks its origin's card."""

    tag: bytes


@dataclass(frozen=True, slots=True)
class Piece:
    ref: bytes
    index: int
    data: bytes


@dataclass(frozen=True, slots=True)
class Missing:
    """The answer to a label: send these pieces, then the label again."""

    sender: int
    ref: bytes
    indexes: tuple[int, ...]


Item = (
    Deliver | Forward | Offer | Verdict | Parcel | Receipt | Ended | Notice | Thanks
    | Seek | Bid | Key | Unopened | Piece | Missing
)  # fmt: skip
