"""Looking for recipients beyond our neighbours, which costs the whole mesh a flood each time.

A *knock* asks one radio to answer. It is the smallest packet there is, and every repeater can read
it. A flooded seek is dearer, but asks for all recipients at once, whatever their radios' numbers.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf
from typing import NamedTuple

from ..state.node import Node
from ..state.presence import Radio
from ..state.store import Held
from ..state.timers import Timer
from ..values import EMERGENCY_ACCOUNT, MESH_ACCOUNT
from .link import Draft, Link, Rank
from .listing import Listing

_HOUR_S = 3600.0


class _Pace(NamedTuple):
    """The gap is the mail's age times a factor, so backing off needs no state on disk."""

    factor: float
    least_s: float
    longest_s: float


# Nothing else tells us that someone has come. So there are three tries in any twelve hours at
# first, and two once the wait is long.
_IN_SILENCE = _Pace(2.5, 30, 3.8 * _HOUR_S)
_IN_LONG_SILENCE, _LONG_WAIT_S = _Pace(2.5, 30, 5.7 * _HOUR_S), 60 * _HOUR_S
# Whoever arrives among chatter says so, and this is for when that was missed.
_AMID_CHATTER = _Pace(2.5, 30, 11 * _HOUR_S)
# Among peers who mingle, a flood finds few that a relay would not.
_AMONG_PEERS = _Pace(40, 600, 24 * _HOUR_S)
# The origin is searching too.
_FOR_OTHERS = _Pace(8, 300, 120 * _HOUR_S)
# Where peers' radios speak every few minutes, one that is not heard is most likely away.
_FIRST_CHATTY_GAP_S, _CHATTY_GAP_S = 600.0, 8 * _HOUR_S
# New mail floods as a stock message would, whatever the budget.
_OPENING_S = 200.0
# A knock finds no relay, and a card's radio number may be out of date. So some turns are seeks: one
# through a single repeater, beyond which a hand-over is dear, and then a wide one now and then.
_NARROW_SEEK_TURN, _FIRST_WIDE_SEEK_TURN, _WIDE_SEEK_EVERY_TURNS = 3, 5, 16
_MUTE_S = 12 * _HOUR_S


@dataclass(slots=True, eq=False)
class _Search:
    address: int
    since: float
    is_ours: bool
    is_urgent: bool = False
    due_at: float = inf
    turns: int = 0


class Finder:
    rank = Rank.ROUTINE

    def __init__(
        self,
        node: Node,
        link: Link,
        listing: Listing,
        is_being_tried: Callable[[int], bool],
        seek: Callable[[int], None],
    ) -> None:
        """`is_being_tried` is asked of an address, and `seek` is given a hop limit."""
        self.account = MESH_ACCOUNT
        self.timer = Timer(node.clock, self._take_turn)
        self._node = node
        self._link = link
        self._listing = listing
        self._is_being_tried = is_being_tried
        self._seek = seek
        self._searches: dict[int, _Search] = {}
        self._knock_to: int | None = None
        self._turn_at: float | None = None

    def turns_at(self) -> list[float]:
        """The latest turn and the next."""
        return [at for at in (self._turn_at, self.timer.at) if at is not None]

    def add(self, held: Held) -> None:
        if not self._link.medium.max_hops:
            return
        address = held.bundle.header.to
        search = self._searches.setdefault(address, _Search(address, held.since, held.is_ours))
        if held.is_urgent or (held.is_ours and not search.is_ours):
            search.since, search.turns = held.since, 0
        elif search.turns and (self._link.presence.surroundings.is_lively or not held.is_ours):
            return
        search.is_ours |= held.is_ours
        search.is_urgent |= held.is_urgent
        self._bring_forward(search, self._gap_s(search, self._node.now - held.since))

    def remove(self, held: Held) -> None:
        address = held.bundle.header.to
        if not self._listing.has_mail_for(address):
            self._searches.pop(address, None)
        elif held.is_urgent and (search := self._searches.get(address)):
            search.is_urgent = self._listing.has_urgent
        if not self._searches:
            self.timer.stop()

    def hasten(self, address: int, retry_at: float | None) -> None:
        """Our tries went unanswered. `retry_at` is when more would be in order, if it is about."""
        search = self._searches.get(address)
        if not (search and search.is_ours) or self._is_chatty_for(search):
            return
        if not search.turns:
            self._bring_forward(search, 4 * self._link.beat_s)
        elif retry_at is not None:
            self._bring_forward(search, retry_at - self._node.now)

    def look_again(self, only_unknown: bool = False) -> None:
        """We have come to a new place, or heard a new radio that may be an unknown recipient's."""
        for search in self._searches.values():
            if not (only_unknown and self._link.presence.radio_of(search.address)):
                self._bring_forward(search, 20 * self._link.beat_s * self._node.jitter(1, 2))

    def draft(self) -> Draft | None:
        if self._knock_to is None:
            return None
        return Draft((), self._knock_to, self._link.medium.max_hops, lambda airtime_s: None)

    def refused(self) -> None:
        self._link.submit(self)

    def _bring_forward(self, search: _Search, wait_s: float) -> None:
        search.due_at = min(search.due_at, self._node.now + wait_s)
        if search.due_at < inf:
            self.timer.no_later_than(search.due_at)

    def _take_turn(self) -> None:
        search = min(self._searches.values(), key=self._allowed_at)
        if self._allowed_at(search) <= self._node.now:
            if self._is_being_tried(search.address) or self._link.is_queued(self):
                search.due_at = self._node.now + self._gap_s(search, 0)
            else:
                self._search_for(search)
        next_at = min(map(self._allowed_at, self._searches.values()))
        if next_at < inf:
            self.timer.set(max(next_at, self._node.now + 10 * self._link.beat_s))

    def _allowed_at(self, search: _Search) -> float:
        if self._is_exempt(search):
            return search.due_at
        return max(search.due_at, self._link.far_budget.ready_at)

    def _is_exempt(self, search: _Search) -> bool:
        is_opening = self._node.now - search.since < _OPENING_S
        return search.is_urgent or (search.is_ours and is_opening)

    def _search_for(self, search: _Search) -> None:
        link, most_hops = self._link, self._link.medium.max_hops
        radio = link.presence.radio_of(search.address)
        seek_hops, self._turn_at = self._seek_hops(search, radio), self._node.now
        if seek_hops is None:
            assert radio
            self._knock_to = radio.number
            self.account = EMERGENCY_ACCOUNT if search.is_urgent else MESH_ACCOUNT
            link.submit(self)
            price_s = link.price_s(0, radio.number, most_hops)
        else:
            self._seek(seek_hops)
            price_s = link.price_s(self._listing.brief_bytes, None, seek_hops)
        if not self._is_exempt(search):
            link.far_budget.spend(price_s)
        for each in self._searches.values() if seek_hops == most_hops else [search]:
            each.turns += 1
            leaves_a_knock_due = radio and seek_hops not in (None, most_hops)
            age_s = 0 if leaves_a_knock_due else self._node.now - each.since
            each.due_at = self._node.now + self._gap_s(each, age_s)

    def _seek_hops(self, search: _Search, radio: Radio | None) -> int | None:
        """The hop limit, if this turn is to be a seek and not a knock."""
        link, most_hops = self._link, self._link.medium.max_hops
        widest = min(most_hops, link.cheap_hops + search.is_urgent * search.turns)
        has_more_to_find = len(self._searches) > 1 or search.is_urgent or link.is_chatty
        if radio is None or (widest == most_hops and has_more_to_find):
            return widest
        if not search.is_ours:
            return None
        needs_a_relay = search.is_urgent or self._listing.needs_a_relay(hops=1)
        if search.turns == _NARROW_SEEK_TURN and needs_a_relay:
            return widest if search.is_urgent else 1
        if search.turns == _FIRST_WIDE_SEEK_TURN:
            return widest if needs_a_relay or widest == most_hops else None
        # A radio that is heard all this while and takes no mail may be someone else's.
        is_mute = self._node.now - radio.last_heard_at < _MUTE_S
        every = 2 if is_mute else _WIDE_SEEK_EVERY_TURNS
        later_turns = search.turns - _FIRST_WIDE_SEEK_TURN
        return widest if later_turns > 0 and later_turns % every == 0 else None

    def _is_chatty_for(self, search: _Search) -> bool:
        return self._link.is_chatty and not search.is_urgent

    def _gap_s(self, search: _Search, age_s: float) -> float:
        link = self._link
        if self._is_chatty_for(search):
            is_first = search.is_ours and not search.turns and self._listing.is_keen
            if is_first or not link.is_mingling:
                return _FIRST_CHATTY_GAP_S if is_first else _CHATTY_GAP_S
        if (pace := self._pace(search)) is None:
            return inf
        gap_s = min(max(pace.factor * age_s, pace.least_s), pace.longest_s)
        least_s = link.patience_s(link.beat_s, 1)
        return max(gap_s * link.haste, least_s) * self._node.jitter(0.96, 1.04)

    def _pace(self, search: _Search) -> _Pace | None:
        link = self._link
        if search.is_urgent:
            return _IN_SILENCE
        if link.is_mingling:
            return _AMONG_PEERS if search.is_ours and not link.is_chatty else None
        if not search.is_ours:
            return _FOR_OTHERS
        if link.presence.surroundings.is_lively:
            return _AMID_CHATTER
        return _IN_SILENCE if self._node.now - search.since < _LONG_WAIT_S else _IN_LONG_SILENCE
