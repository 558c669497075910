"""Answering a seek. Everyone in earshot could, so each waits and drops what others have said."""

from functools import partial

from ..state.limits import Recent
from ..state.meetings import IN_REACH
from ..state.node import Node
from ..state.timers import NEVER
from ..traffic.port import Port, Source
from ..wire.bundle import TAG_BYTES
from ..wire.frames import encode
from ..wire.items import ANYONE, NOBODY, Bid, Item, Score, Seek, Unopened, Want
from .endings import Endings
from .inbox import Inbox
from .relay import Relay

_LONGEST_WAIT_BEATS = 10
_STILL_HEARD_S = 300.0
_ASKS_OF_A_NAMESAKE = 3


class Bidder:
    def __init__(
        self, node: Node, ports: dict[str, Port], endings: Endings, inbox: Inbox, relay: Relay
    ) -> None:
        self._node = node
        self._ports = ports
        self._endings = endings
        self._inbox = inbox
        self._relay = relay
        self._told_at: Recent[tuple[str, bytes], float] = Recent(512)
        """When an ending was last overheard, by link and tag."""
        self._rivals: Recent[tuple[int, bytes], tuple[float, int]] = Recent(512)
        """When another's bid was last overheard, and its score, by seeker and tag."""
        self._asks: Recent[tuple[int, bytes], int] = Recent(512)
        """How often a seeker has asked for a tag whose ending we know."""

    def overhear_ending(self, source: Source, lock: bytes) -> None:
        self._told_at.put((source.port.link.name, lock[:TAG_BYTES]), self._node.now)

    def overhear_bid(self, bid: Bid) -> None:
        for tag, score in bid.scores:
            self._rivals.put((bid.to, tag), (self._node.now, score))

    def hear_seek(self, source: Source, seek: Seek) -> None:
        node = self._node
        source.claims(seek.sender)
        for want in seek.wants:
            if self._endings.tagged(want.tag):
                asking = seek.sender, want.tag
                self._asks.put(asking, (self._asks.get(asking) or 0) + 1)
            for held in node.store.tagged(want.tag):
                if not held.is_ours and want.bar < NOBODY:
                    held.bar = max(held.bar, want.bar)
        compose = partial(self._compose, source, seek, node.now)
        if not (items := compose()):
            return
        # The better the score, the shorter the wait; recipients and receipts go first.
        scores = [each.score for item in items if isinstance(item, Bid) for each in item.scores]
        only_bids = len(items) == 1 and scores and not self._is_called(seek)
        lateness = 1 - max(scores) / IN_REACH if only_bids else 0
        beats = _LONGEST_WAIT_BEATS * (lateness + node.jitter(0, 0.6))
        source.port.answers.say_later(source.asker, items, compose, beats * source.port.link.beat_s)

    def _compose(self, source: Source, seek: Seek, asked_at: float) -> tuple[Item, ...]:
        news: list[Item] = []
        scores: list[Score] = []
        for want in seek.wants:
            if ended := self._endings.tagged(want.tag):
                if (self._told_at.get((source.port.link.name, want.tag)) or NEVER) <= asked_at:
                    news.append(ended)
                # A cancel secret tells an origin nothing, so it may still need a relay. So may one
                # who keeps asking: a tag is short, and this proof may be another bundle's.
                asked = self._asks.get((seek.sender, want.tag)) or 0
                if not ended.cancelled and asked < _ASKS_OF_A_NAMESAKE:
                    continue
            if self._is_unopened(want):
                news.append(Unopened(want.tag))
            if (score := self._score(seek.sender, want, asked_at)) > want.bar:
                scores.append(Score(want.tag, score))
        bid = (
            [Bid(seek.sender, self._node.address, tuple(scores))]
            if scores or self._is_called(seek)
            else []
        )
        items: list[Item] = []
        room = source.port.link.medium.max_frame_bytes
        for item in (*bid, *news):
            if (room := room - len(encode(item))) >= 0:
                items.append(item)
        return tuple(items)

    def _is_called(self, seek: Seek) -> bool:
        return seek.roll_call or any(
            want.to == self._node.address and not self._inbox.could_not_open(want.tag)
            for want in seek.wants
        )

    def _is_unopened(self, want: Want) -> bool:
        held = self._node.store.tagged(want.tag)
        return self._inbox.could_not_open(want.tag) or any(
            each.unopened and not each.is_ours for each in held
        )

    def _score(self, seeker: int, want: Want, asked_at: float) -> int:
        """Our score for a bundle, or 0 if we should not bid."""
        node = self._node
        if want.bar == NOBODY or want.to == node.address:
            return 0
        # What its recipient could not open may be junk under this tag, so it counts for nothing.
        namesakes = node.store.tagged(want.tag)
        holds_it = any(each.bundle.header.to == want.to and not each.unopened for each in namesakes)
        if holds_it and not want.first:
            return 0
        radios = (port.link.presence.in_reach(want.to) for port in self._ports.values())
        hears_it = any(r and r.hops == 0 and node.now - r.heard_at < _STILL_HEARD_S for r in radios)
        score = IN_REACH if hears_it else node.meetings.score(want.to)
        if score > want.bar:
            score = min(score, self._relay.highest_bid(seeker, want.strangers))
        rival_at, rival = self._rivals.get((seeker, want.tag)) or (NEVER, 0)
        is_outbid = rival_at > asked_at and rival >= score and (want.bar != ANYONE or want.first)
        return 0 if is_outbid or score <= want.bar else score
