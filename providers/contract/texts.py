"""Stock texts: what a radio link exchanges with people who have only the Meshtastic app."""

from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property
from typing import Protocol, Self, runtime_checkable
from zlib import crc32

MAX_TEXT_BYTES = 200
"""The stock apps write no more, and it fits every kind of packet."""
_LONGEST_WAIT_S = 30 * 24 * 3600
TEXT_GAP_S = 2.2
"""The firmware drops a text that follows another within 2 s."""
INTRODUCTION_BYTES = 100
"""About what a radio's name and key take."""


@dataclass(frozen=True, slots=True)
class StockRadio:
    """Anyone can take any number or name. Only the key tells radios apart."""

    number: int
    key: bytes = b""
    name: str = field(default="", compare=False)
    short_name: str = field(default="", compare=False)

    @property
    def id(self) -> str:
        """As the stock apps show it."""
        return f"!{self.number:08x}"

    @property
    def upgraded(self) -> Self:
        """The same radio on firmware 2.8, which takes the CRC-32 of its key as its number."""
        return replace(self, number=crc32(self.key))


@dataclass(frozen=True)
class PinnedKeys:
    """A radio drops direct messages from those whose keys it lacks, so it must keep these."""

    radios: tuple[StockRadio, ...] = ()
    """The most needed first."""
    released: frozenset[bytes] = frozenset()
    """Keys that were once pinned, whose room the radio may use for others."""

    @cached_property
    def by_number(self) -> dict[int, StockRadio]:
        """Each radio, and after them each as it would be once upgraded."""
        found: dict[int, StockRadio] = {}
        for radio in (*self.radios, *(each.upgraded for each in self.radios)):
            found.setdefault(radio.number, radio)
        return found


@dataclass(frozen=True, slots=True)
class Introduced:
    """What radios have claimed of themselves, just now or at any earlier time."""

    radios: tuple[StockRadio, ...]
    is_asking: bool = False
    """It wants our radio's name and key in return, as one does that has just started."""


@dataclass(frozen=True, slots=True)
class Unannounced:
    """Our radio sent its name and key on a private channel, which holds back the public ones."""


@dataclass(frozen=True, slots=True)
class RadioNotice:
    """Something that the owner should read about the radio itself."""

    text: str


class TextKind(Enum):
    TYPED = auto()
    ALERT = auto()
    """Typed too, and the stock app rings for it even on a muted phone."""
    REACTION = auto()
    REPORT = auto()
    """Our words for anything else that the stock app shows, such as a waypoint."""


@dataclass(frozen=True, slots=True)
class TextHeard:
    number: int
    text: str
    key: bytes = b""
    """The sender's public key, only if the text was encrypted with its secret half."""
    channel: str | None = None
    """None for a direct message."""
    kind: TextKind = TextKind.TYPED
    subject: str = ""
    """If set, this outdates what that radio last said on the same subject."""
    id: int = field(default=0, compare=False)
    answers: int = field(default=0, compare=False)
    """The id of the text that it replies or reacts to."""
    hops: int = field(default=0, compare=False)
    """How many radios repeated it on the way here."""
    received_at: float | None = field(default=None, compare=False)
    """For one that waited in the radio: Unix time by the radio's clock, if that was set."""

    def waited_s(self, wall: float) -> float:
        """How long it waited in the radio, or 0 if the two clocks cannot tell."""
        age_s = wall - (self.received_at or 0)
        return age_s if self.received_at and 0 < age_s < _LONGEST_WAIT_S else 0.0


@dataclass(frozen=True, slots=True)
class Text:
    id: int
    """Random, and never used twice."""
    text: str | None
    """None sends our radio's name and key, without which nobody can write to it."""
    to: StockRadio | str
    """A radio, whose key alone can open it, or the name of a channel."""
    hop_limit: int


class TextAnswer(Enum):
    ACKNOWLEDGED = auto()
    """By the far radio. It proves no reader, and any radio on the channel can forge it."""
    REPEATED = auto()
    """By some radio, which ends our radio's retries whether or not the far one heard it."""
    IN_DOUBT = auto()
    """Our radio stopped retrying, but an ACK may still come: even a NAK may be from a copycat."""
    NOT_TAKEN = auto()
    """It never left, and another try may work."""
    FAILED = auto()
    """Our radio would not send it."""


@dataclass(frozen=True, slots=True)
class TextAnswered:
    id: int
    answer: TextAnswer
    reason: str = ""


TextEvent = Introduced | Unannounced | RadioNotice | TextHeard | TextAnswered


@runtime_checkable
class TextMedium(Protocol):
    """A `Medium` that also carries stock texts."""

    @property
    def address(self) -> int: ...

    @property
    def max_hops(self) -> int: ...

    @property
    def duty_cycle(self) -> float: ...

    @property
    def channels(self) -> tuple[str, ...]:
        """Names by slot, the primary first. An unused slot's is empty."""

    @property
    def text_tries(self) -> int:
        """How often the firmware may transmit a direct text."""

    def text_airtime_s(self, text_bytes: int, is_direct: bool) -> float:
        """For one transmission."""


@runtime_checkable
class TextLink(Protocol):
    """A `Link` whose medium is a `TextMedium`."""

    async def send_text(self, text: Text) -> None:
        """As `Link.send`. A `TextAnswered` may follow."""

    def pin(self, keys: PinnedKeys) -> None:
        """From now on, keep the radio supplied with these. It warns if they do not fit."""
