"""Answering a frame. An answer is sent once; whoever misses it asks again."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import NamedTuple

from ..state.limits import Bucket, Recent
from ..state.node import Node
from ..state.timers import Timer
from ..values import EMERGENCY_ACCOUNT, MESH_ACCOUNT
from ..wire.items import Item
from .link import Draft, Link, Rank, variation

_UPKEEP_SHARE, _UPKEEP_BURST_BEATS = 0.02, 60
# By then the asker has given up or asked again.
_STALE_S = 120.0
# More than an honest peer's dozen tries; after that, one a minute.
_FREE_REPEATS, _REPEAT_GAP_S, _FORGET_REPEATS_S = 16, 60.0, 600.0
_MAX_QUEUED = 4096


def upkeep_meter(node: Node, link: Link) -> Bucket:
    """A share of the link's time for frames that anyone at all could provoke."""
    return Bucket(node.clock, _UPKEEP_BURST_BEATS * link.beat_s, _UPKEEP_SHARE)


class Asker(NamedTuple):
    number: int
    hops: int
    """How far this very question came."""


@dataclass(eq=False)
class _Answer:
    node: Node
    link: Link
    compose: Callable[[], tuple[Item, ...]]
    to: int | None
    hop_limit: int
    asker_hops: int
    account: str
    meter: Bucket | None
    stale_at: float
    rank = Rank.ANSWER

    def draft(self) -> Draft | None:
        if self.node.now > self.stale_at or (self.meter and not self.meter.ready):
            self.node.journal.count("answers_withheld")
            return None
        items = self.compose()
        return Draft(items, self.to, self.hop_limit, self._sent, self.asker_hops) if items else None

    def refused(self) -> None:
        self.link.submit(self)

    def _sent(self, airtime_s: float) -> None:
        if self.meter:
            self.meter.spend(airtime_s)


class Answers:
    def __init__(self, node: Node, link: Link) -> None:
        self._node = node
        self._link = link
        self._meter = upkeep_meter(node, link)
        self._repeats: Recent[Hashable, tuple[int, float]] = Recent(1024)

    def promise(self, asker: Asker, item: Item, urgent: bool) -> None:
        """Confirm what was just stored. Only a peer that proved itself can cause this."""
        self._count_repeat((asker.number, item))
        account = EMERGENCY_ACCOUNT if urgent else MESH_ACCOUNT
        self._submit(asker, lambda: (item,), asker.number, asker.hops, account, None, 0.0)

    def say(self, asker: Asker, item: Item) -> None:
        self.say_later(asker, item, lambda: (item,), 0.0)

    def say_later(
        self,
        asker: Asker,
        subject: Hashable,
        compose: Callable[[], tuple[Item, ...]],
        wait_s: float,
    ) -> None:
        """Answer within the limits, with whatever is still worth saying when the time comes."""
        if (repeats := self._count_repeat((asker.number, subject))) is None:
            self._node.journal.count("answers_withheld")
            return
        is_unicast, hop_limit = variation(repeats, asker.hops)
        if self._link.is_storm(hop_limit):
            hop_limit = asker.hops
        to = asker.number if is_unicast else None
        self._submit(asker, compose, to, hop_limit, MESH_ACCOUNT, self._meter, wait_s)

    def _submit(
        self,
        asker: Asker,
        compose: Callable[[], tuple[Item, ...]],
        to: int | None,
        hop_limit: int,
        account: str,
        meter: Bucket | None,
        wait_s: float,
    ) -> None:
        node, link = self._node, self._link
        if account != EMERGENCY_ACCOUNT:
            wait_s += link.echo_s(asker.hops)  # It would be lost among the question's repeats.
        at = node.now + wait_s
        stale_at = at + _STALE_S
        answer = _Answer(node, link, compose, to, hop_limit, asker.hops, account, meter, stale_at)
        if link.queued >= _MAX_QUEUED:
            node.journal.count("answers_withheld")
        elif wait_s:
            Timer(node.clock, lambda: link.submit(answer)).set(at)
        else:
            link.submit(answer)

    def _count_repeat(self, question: Hashable) -> int | None:
        """How often it was answered lately, or None if too often to answer again."""
        now = self._node.now
        repeats, last_at = self._repeats.get(question) or (0, now)
        if now - last_at > _FORGET_REPEATS_S:
            repeats = 0
        if repeats >= _FREE_REPEATS and now - last_at < _REPEAT_GAP_S:
            return None
        self._repeats.put(question, (repeats + 1, now))
        return repeats
