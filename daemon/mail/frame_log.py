"""The latest frames, for someone who inspects the node. They are kept in memory only."""

from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

from ...mesh import Heard, Transmission

MAX_FRAMES = 100


class Logged(NamedTuple):
    number: int
    at: float
    sent: bool
    link: str
    radio: int | None
    """Where it came from, or whom it is for. None is everyone."""
    frame: bytes


class FrameLog:
    def __init__(self) -> None:
        self.frames: deque[Logged] = deque(maxlen=MAX_FRAMES)

    def heard(self, now: float, link: str, heard: Heard) -> None:
        if heard.frame:
            self._add(now, False, link, heard.address, heard.frame)

    def sent(self, now: float, outbound: Iterable[object]) -> None:
        for each in outbound:
            if isinstance(each, Transmission):
                self._add(now, True, each.link, each.packet.to, each.packet.frame)

    def _add(self, now: float, sent: bool, link: str, radio: int | None, frame: bytes) -> None:
        number = self.frames[-1].number + 1 if self.frames else 1
        self.frames.append(Logged(number, now, sent, link, radio, frame))
