"""Who gets a copy of a bundle. docs/routing.md gives the reasoning.

A copy goes to a relay whose score beats the *bar*, the best score of any holder so far, and takes
half of the giver's remaining copies with it. So copies climb towards the recipient, and are few.
"""

from math import inf
from typing import NamedTuple

from .state.meetings import IN_REACH, SOCIABLE_STEPS
from .state.node import Node
from .state.store import Held
from .values import Router
from .wire.items import ANYONE, NOBODY, SHORTEST_LIFE_S

COPIES = 16
URGENT_COPIES = 64
# One meeting more or less moves a score by a step or two, and a copy is not worth spending on that.
RELAY_MARGIN = 2
# The scores of holders that have lately spent some two hours with the recipient, and five.
_FAIR_SCORE, _GOOD_SCORE = 17, 21
# Copies that go to just anyone are a guess, on which each recipient's mail gets this much air.
_BLIND_COPIES_S, _BEATS_PER_COPY = 30.0, 4
# An origin that has had no receipt issues copies anew, first after this share of the bundle's life
# or six hours, and then whenever the bundle has grown this many times as old.
FIRST_REISSUE_SHARE = 1 / 8
FIRST_REISSUE_S = 6 * 3600.0
REISSUE_GROWTH = 4


def full_copies(urgent: bool) -> int:
    return URGENT_COPIES if urgent else COPIES


def uses_relays(node: Node) -> bool:
    return node.settings.router is not Router.DIRECT


class Way(NamedTuple):
    """How a copy would reach a relay, and how scarce relays are there."""

    beat_s: float
    hops: int
    is_mingling: bool
    is_chatty: bool

    @property
    def blind_window(self) -> float:
        """How many of our bundles for one recipient may be out with relays that are no better."""
        if not self.beat_s:
            return inf
        if self.hops:
            return 0 if self.is_mingling else 1
        return _BLIND_COPIES_S / (_BEATS_PER_COPY * self.beat_s)


def bar(node: Node, held: Held, way: Way) -> int:
    """The score that a relay must beat to be given a copy now."""
    header, router = held.bundle.header, node.settings.router
    if not uses_relays(node) or not header.policy.allows_relays:
        return NOBODY
    # A bundle with less life than the wire can state is only delivered, not handed on.
    if not held.is_ours and held.expires_at - node.now < SHORTEST_LIFE_S:
        return NOBODY
    is_overdue = _is_overdue(node, held)
    if router is not Router.EPIDEMIC and held.copies < 2 and not is_overdue:
        return NOBODY
    if router is Router.EPIDEMIC or held.is_urgent:
        return ANYONE
    others_out = node.store.placed[header.to] - bool(held.relays)
    has_room = not held.is_ours or others_out < way.blind_window
    if has_room and (held.is_unplaced or (is_overdue and not way.hops)):
        return ANYONE
    own = node.meetings.score(header.to)
    if way.hops:
        # A hand-over by floods pays only if the relay has met the recipient and we have not.
        is_needless = way.is_mingling or own > SOCIABLE_STEPS
        return NOBODY if is_needless else max(held.bar, SOCIABLE_STEPS)
    if not has_room:
        return min(max(held.bar, own + 2 * RELAY_MARGIN, SOCIABLE_STEPS), IN_REACH - 1)
    return _bar_among_neighbours(held, own, way)


def _bar_among_neighbours(held: Held, own: int, way: Way) -> int:
    best = max(held.bar, own)
    if way.is_mingling and not way.is_chatty:
        # Where every meeting has to be searched for, a copy costs little beside that search.
        best = best if held.bar >= _FAIR_SCORE else max(own, held.bar - 2 * RELAY_MARGIN)
    elif not held.is_ours and own > SOCIABLE_STEPS:
        best = max(best, min(own + RELAY_MARGIN, IN_REACH - 1))
    # With no record to go by, each holder may pass on one copy blindly, so a new chain works.
    if not held.relays and (max(held.bar, own) <= SOCIABLE_STEPS or not way.beat_s):
        return ANYONE
    return NOBODY if way.is_mingling and way.is_chatty and best >= _GOOD_SCORE else best


def bar_to_pass_on(node: Node, held: Held) -> int:
    if _is_overdue(node, held):
        return node.meetings.score(held.bundle.header.to)
    return max(held.bar, node.meetings.score(held.bundle.header.to))


def copies_to_give(node: Node, held: Held) -> int:
    return (full_copies(held.is_urgent) if _is_overdue(node, held) else held.copies) // 2


def note_hand_over(node: Node, held: Held, copies: int, score: int) -> None:
    if _is_overdue(node, held):
        held.copies, held.bar, held.reissue_at = full_copies(held.is_urgent), ANYONE, None
    held.copies = max(1, held.copies - copies)
    held.bar = max(held.bar, score)
    if held.is_ours and held.reissue_at is None:
        first_s = min(FIRST_REISSUE_S, FIRST_REISSUE_SHARE * (held.expires_at - held.since))
        held.reissue_at = node.now + max(first_s, (REISSUE_GROWTH - 1) * (node.now - held.since))


def is_refill_due(node: Node, held: Held, refilled_at: float) -> bool:
    """Whether an origin may give a copy again to a relay that has had one."""
    age_then_s = refilled_at - held.since
    return _is_overdue(node, held) and node.now - held.since >= REISSUE_GROWTH * age_then_s


def _is_overdue(node: Node, held: Held) -> bool:
    return held.reissue_at is not None and node.now >= held.reissue_at
