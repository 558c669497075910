"""What the engine knows of a link, and the values that pass between them."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple, Protocol


class Crowd(NamedTuple):
    """The radios that would hear a frame first."""

    heard: int
    is_all: bool
    """False while there may be more, which have not spoken yet."""


class Medium(Protocol):
    """A working link's limits and prices. How a frame is wrapped is the link's own business."""

    @property
    def address(self) -> int:
        """This node's number on the link, such as its radio's. A hint, never an identity."""

    @property
    def max_frame_bytes(self) -> int: ...

    @property
    def max_hops(self) -> int:
        """The highest hop limit that the link's owner allows."""

    @property
    def max_answer_hops(self) -> int:
        """The same for an answer, which is of no use unless it goes as far as the question came."""

    @property
    def duty_cycle(self) -> float:
        """The share of any hour that this node may spend transmitting, up to 1."""

    def airtime_s(self, frame_bytes: int, to: int | None, hop_limit: int = 0) -> float:
        """The cost of transmitting a frame once, on the carrier that the link would choose."""

    def transmissions(
        self, frame_bytes: int, to: int | None, hop_limit: int, crowd: Crowd
    ) -> float:
        """How often the frame is likely to be on the air, with every radio's repeats."""


@dataclass(frozen=True, slots=True)
class Packet:
    """One frame for a link to send, once and with no acknowledgement of its own."""

    frame: bytes
    """Empty for a sign: a knock at `to`, or else an arrival. Only a link with hops gets one."""
    to: int | None
    """The one address that needs to hear it, or None for everyone. The link may still broadcast."""
    hop_limit: int
    """How many other radios may repeat it in turn; 0 reaches neighbours only."""


class Sign(Enum):
    """A packet with no content, which any repeater can read."""

    KNOCK = auto()
    """Someone is looking for us. Our radio has answered by itself."""
    ANSWER = auto()
    """A radio's own answer, to a knock or to anything else."""
    ARRIVAL = auto()
    """A node has come to a new place, or was knocked for and got no mail."""


@dataclass(frozen=True, slots=True)
class Heard:
    """Another radio was on the air just now."""

    address: int
    hops: int
    """How many radios repeated it on the way here."""
    frame: bytes | None = None
    """Untrusted bytes from Waypost's port, or None for any other traffic."""
    sign: Sign | None = None

    @property
    def is_chatter(self) -> bool:
        """Whether the radio would have sent it with no Waypost about."""
        return self.frame is None and self.sign is None
