"""Stock texts: what a radio link exchanges with people who have only the Meshtastic app."""

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Protocol, runtime_checkable

MAX_TEXT_BYTES = 200
"""The stock apps write no more, and it fits every kind of packet."""
TEXT_GAP_S = 2.2
"""The firmware drops a text that follows another within 2 s."""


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


@dataclass(frozen=True, slots=True)
class Introduced:
    """What radios have claimed of themselves, just now or at any earlier time."""

    radios: tuple[StockRadio, ...]


@dataclass(frozen=True, slots=True)
class TextHeard:
    number: int
    text: str
    key: bytes = b""
    """The sender's public key, only if the text was encrypted with its secret half."""
    channel: str | None = None
    """None for a direct message."""
    is_reaction: bool = False


@dataclass(frozen=True, slots=True)
class Text:
    id: int
    """Random, and never used twice."""
    text: str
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


TextEvent = Introduced | TextHeard | TextAnswered


@runtime_checkable
class TextMedium(Protocol):
    """A `Medium` that also carries stock texts."""

    @property
    def max_hops(self) -> int: ...

    @property
    def channels(self) -> tuple[str, ...]:
        """Names by slot, the primary first. An unused slot's is empty."""

    def text_airtime_s(self, text_bytes: int, is_direct: bool) -> float:
        """For one transmission. The firmware makes up to three of a direct text."""


@runtime_checkable
class TextLink(Protocol):
    """A `Link` whose medium is a `TextMedium`."""

    async def send_text(self, text: Text) -> None:
        """As `Link.send`. A `TextAnswered` may follow."""
