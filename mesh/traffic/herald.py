"""Saying that we are here, so that those who hold mail for us need not keep asking."""

from collections import deque

from ..state.limits import Bucket
from ..state.node import Node
from ..state.timers import Timer
from ..values import MESH_ACCOUNT
from .link import Draft, Link, Rank

# The wait before each announcement. In a town, one flood misses a radio that is two repeaters
# away a quarter of the time, and nobody answers who has nothing for us.
_ON_ARRIVAL_S = (10.0, 180.0, 360.0)
# Someone who knocks has mail. If none follows, they have missed our radio's answer.
_AFTER_A_KNOCK_S = (180.0, 360.0)
_BURST, _EVERY_S = 6, 4 * 3600.0


class Herald:
    account = MESH_ACCOUNT
    rank = Rank.ROUTINE

    def __init__(self, node: Node, link: Link) -> None:
        self._node = node
        self._link = link
        self._allowance = Bucket(node.clock, _BURST, 1 / _EVERY_S)
        self._timer = Timer(node.clock, self._announce)
        self._waits_s: deque[float] = deque()

    def arrive(self) -> None:
        self._plan(_ON_ARRIVAL_S)

    def hear_knock(self) -> None:
        if self._timer.at is None:
            self._plan(_AFTER_A_KNOCK_S)

    def stop(self) -> None:
        self._timer.stop()

    def draft(self) -> Draft:
        return Draft((), None, self._link.medium.max_hops, lambda airtime_s: None)

    def refused(self) -> None:
        self._link.submit(self)

    def _plan(self, waits_s: tuple[float, ...]) -> None:
        self._waits_s = deque(waits_s)
        self._wait()

    def _wait(self) -> None:
        if self._waits_s:
            wait_s = self._waits_s.popleft() * self._link.haste
            self._timer.set(self._node.now + wait_s * self._node.jitter(0.8, 1.2))

    def _announce(self) -> None:
        if self._allowance.take():
            self._link.submit(self)
            self._wait()
