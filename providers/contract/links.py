"""A link carries opaque frames to other nodes, and reports whether it is up."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar, Literal, NoReturn, Protocol

import trio

from ...mesh.medium import Heard, Medium, Packet
from ...mesh.position import Position
from ...mesh.values import LinkKind
from .texts import TextEvent


@dataclass(frozen=True, slots=True)
class LinkContext:
    """What a driver is given beside its URL."""

    channel: str
    """The name of the radio channel that frames use."""
    credentials: Mapping[str, bytes] = field(repr=False)
    """By name, from the node's secret store."""


@dataclass(frozen=True, slots=True)
class Check:
    """One finding for `waypost doctor`. Unless it is ok, its text says how to mend it."""

    topic: str
    state: Literal["ok", "warning", "fault"]
    text: str


@dataclass(frozen=True, slots=True)
class Up:
    """The link can send. Reported again whenever its medium changes."""

    name: ClassVar[str] = "up"
    medium: Medium
    warning: str | None = None
    """Something that its owner should mend, such as a missing private channel."""
    kind: LinkKind = LinkKind.RADIO
    checks: tuple[Check, ...] = ()
    tuning: Mapping[str, str] = field(default_factory=dict)
    """The settings, by name, that two radios must share to exchange frames. None is secret."""


@dataclass(frozen=True, slots=True)
class Down:
    """The link is out of reach, and keeps trying."""

    name: ClassVar[str] = "down"
    reason: str


@dataclass(frozen=True, slots=True)
class Blocked:
    """The link is reachable but must not send, until its owner mends the reason."""

    name: ClassVar[str] = "blocked"
    reason: str
    checks: tuple[Check, ...] = ()


@dataclass(frozen=True, slots=True)
class Measured:
    """A radio reported readings. Those of other radios are unauthenticated."""

    address: int | None
    """None for this node's own radio."""
    values: Mapping[str, float | str]
    """By Meshtastic's field names, such as `voltage`, `air_util_tx` or `temperature`; a detection
    sensor's text as `detection`. `voltage` is the battery's, and an attached power monitor's is
    `environment_voltage`. A position is `latitude`, `longitude` and `altitude`, with `within_m` if
    it is blurred, and `fixed_at` and `sent_at` in Unix seconds if the radio gives them."""

    def position(self, wall: float) -> Position | None:
        """With its age at that time, or by the radio's clock if that is later than ours."""
        match self.values:
            case {"latitude": north, "longitude": east}:
                now = max(wall, float(self.values.get("sent_at", 0)))
                age_s = max(0.0, now - float(self.values.get("fixed_at", now)))
                within_m = float(self.values.get("within_m", 0))
                return Position(float(north), float(east), age_s, within_m)
        return None


LinkState = Up | Down | Blocked
LinkEvent = LinkState | Heard | Measured | TextEvent


class NotSent(Exception):
    """The link did not take a packet, or cannot tell whether it did. The message says why."""


class Link(Protocol):
    async def run(self, events: trio.abc.SendChannel[LinkEvent]) -> NoReturn:
        """Connect, report and reconnect until cancelled. Outages are events, never exceptions."""

    async def send(self, packet: Packet) -> None:
        """Return once the link has queued the packet, which proves nothing about its arrival.

        Raises `NotSent` within a bounded time otherwise. Concurrent calls take turns.
        """
