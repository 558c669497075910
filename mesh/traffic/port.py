"""One link with its lanes, its scout and its answers."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from ..state.node import Node
from ..state.presence import Radio
from ..state.store import Held
from ..wire.items import Item
from .answers import Answers
from .lane import DOUBT_AFTER_MISSES, Lane, Transfer
from .link import Link, Rank
from .scout import Scout

# A radio that is heard and stays mute this long is asked who it is: its key may have changed.
_ROLL_CALL_AT_MISSES = 2 * DOUBT_AFTER_MISSES


class Port:
    def __init__(
        self, node: Node, link: Link, ports: dict[str, "Port"], owed: Callable[[], Iterable[int]]
    ) -> None:
        """`ports` is every port that is up, this one included."""
        self.link = link
        self.answers = Answers(node, link)
        self.scout = Scout(node, link, self._is_being_tried, owed)
        self._node = node
        self._ports = ports
        self._lanes: dict[int, dict[str, Lane]] = {}

    def lanes_to(self, address: int) -> list[Lane]:
        return list(self._lanes.get(address, {}).values())

    def lane(self, address: int, account: str) -> Lane | None:
        return self._lanes.get(address, {}).get(account)

    def add(self, address: int, account: str, *transfers: Transfer, blind: bool = False) -> None:
        lanes = self._lanes.setdefault(address, {})
        if account not in lanes:
            lanes[account] = Lane(
                self._node, self.link, address, account, self._is_covered, self._doubt
            )
        lanes[account].add(transfers, blind)

    def withdraw(self, address: int, account: str, key: bytes, answered: bool) -> None:
        if lane := self.lane(address, account):
            lane.withdraw(key, answered)
            if lane.is_empty:
                del self._lanes[address][account]
                if not self._lanes[address]:
                    del self._lanes[address]

    def close(self) -> None:
        self.link.close()
        self.scout.stop()
        for lanes in self._lanes.values():
            for lane in lanes.values():
                lane.timer.stop()
                self._resume_elsewhere(lane)

    def _trying(self, address: int, account: str, key: bytes) -> Iterator[Link]:
        for port in self._ports.values():
            if (lane := port.lane(address, account)) and lane.is_trying(key):
                yield port.link

    def _is_being_tried(self, held: Held) -> bool:
        links = self._trying(held.bundle.header.to, held.account, held.bundle.digest)
        return not held.is_urgent and any(links)

    def _is_covered(self, lane: Lane, key: bytes) -> bool:
        if lane.rank is Rank.URGENT or len(self._ports) == 1:
            return False
        links = self._trying(lane.address, lane.account, key)
        return any(link.cost < self.link.cost for link in links)

    def _doubt(self, lane: Lane) -> None:
        self._resume_elsewhere(lane)
        radio = self.link.presence.in_reach(lane.address)
        if radio and lane.misses == _ROLL_CALL_AT_MISSES:
            self.scout.seek(radio.hops, roll_call=True)
        elif lane.misses <= DOUBT_AFTER_MISSES:
            self.scout.seek_relays()

    def _resume_elsewhere(self, lane: Lane) -> None:
        for port in self._ports.values():
            if other := port.lane(lane.address, lane.account):
                other.resume()


class Source(NamedTuple):
    """Where an item was heard, and so the way to answer it."""

    port: Port
    radio: Radio

    def claims(self, address: int) -> None:
        self.port.link.presence.claim(self.radio, address)

    def proves(self, address: int) -> None:
        self.port.link.presence.vouch(self.radio, address)

    def say(self, item: Item) -> None:
        self.port.answers.say(self.radio, item)

    def promise(self, item: Item, urgent: bool) -> None:
        self.port.answers.promise(self.radio, item, urgent)
