"""One link with its lanes, its answers, and the parts that search on it."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from ..medium import Heard, Sign
from ..state.node import Node
from ..state.presence import Radio
from ..state.store import Held
from ..wire.items import Item
from .answers import Answers, Asker
from .finder import Finder
from .herald import Herald
from .lane import DOUBT_AFTER_MISSES, Lane, Transfer
from .link import Link, Rank
from .listing import Listing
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
        self._listing = listing = Listing(node, link)
        self.scout = Scout(
            node, link, listing, self._is_being_tried, owed, lambda: self.finder.turns_at()
        )
        self.finder: Finder = Finder(node, link, listing, self._has_credit, self.scout.seek_blindly)
        self.herald = Herald(node, link)
        self._node = node
        self._ports = ports
        self._lanes: dict[int, dict[str, Lane]] = {}

    def search_for(self, bundles: Iterable[Held]) -> None:
        for held in bundles:
            self._listing.add(held)
            self.finder.add(held)
        self.scout.note_listing()

    def stop_searching_for(self, held: Held) -> None:
        self._listing.remove(held)
        self.finder.remove(held)
        if not self._listing:
            self.scout.note_listing()

    def notice(self, radio: Radio, heard: Heard) -> None:
        """Whatever a packet says of who is about, once its frame has been dealt with."""
        surroundings, is_unknown = self.link.presence.surroundings, not radio.addresses
        if not (is_unknown or heard.hops) and surroundings.meet_peer(radio.number):
            self.scout.stir()
        if heard.sign is Sign.KNOCK:
            self.herald.hear_knock()
        elif heard.sign is Sign.ARRIVAL:
            self.scout.hear_arrival(radio)
        elif heard.is_chatter and self.link.medium.max_hops:
            if surroundings.hear(radio.number, heard.hops, is_unknown):
                self.herald.arrive()
                self.finder.look_again()
            elif is_unknown and heard.hops and radio.was_long_away:
                self.finder.look_again(only_unknown=True)
        if heard.frame is None or radio.returned:
            self.scout.hear(radio)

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
        self.finder.timer.stop()
        self.herald.stop()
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

    def _has_credit(self, address: int) -> bool:
        lanes = (lane for port in self._ports.values() for lane in port.lanes_to(address))
        return any(lane.has_credit for lane in lanes)

    def _is_covered(self, lane: Lane, key: bytes) -> bool:
        if lane.rank is Rank.URGENT or len(self._ports) == 1:
            return False
        links = self._trying(lane.address, lane.account, key)
        return any(link.cost < self.link.cost for link in links)

    def _doubt(self, lane: Lane) -> None:
        self._resume_elsewhere(lane)
        radio = self.link.presence.in_reach(lane.address)
        if not lane.has_credit:
            self.finder.hasten(lane.address, lane.rounds.retry_at if radio else None)
        if radio and lane.misses == _ROLL_CALL_AT_MISSES and not self.link.is_storm(radio.hops):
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
    hops: int

    @property
    def asker(self) -> Asker:
        return Asker(self.radio.number, self.hops)

    def claims(self, address: int) -> None:
        self.port.link.presence.claim(self.radio, address)

    def proves(self, address: int) -> None:
        self.port.link.presence.vouch(self.radio, address)

    def say(self, item: Item) -> None:
        self.port.answers.say(self.asker, item)

    def promise(self, item: Item, urgent: bool) -> None:
        self.port.answers.promise(self.asker, item, urgent)
