"""Who gets a copy of a bundle. docs/routing.md gives the reasoning.

A copy goes to a relay whose score beats the *bar*, the best score of any holder so far, and takes
half of the giver's remaining copies with it. So copies climb towards the recipient, and are few.
"""

from .state.meetings import IN_REACH, SOCIABLE_STEPS
from .state.node import Node
from .state.store import Held
from .values import Router
from .wire.items import ANYONE, NOBODY, SHORTEST_LIFE_S

COPIES = 16
URGENT_COPIES = 64
# One meeting more or less moves a score by a step or two, and a copy is not worth spending on that.
RELAY_MARGIN = 2
# An origin that has had no receipt issues copies anew, first after this share of the bundle's life
# or six hours, and then whenever the bundle has grown this many times as old.
FIRST_REISSUE_SHARE = 1 / 8
FIRST_REISSUE_S = 6 * 3600.0
REISSUE_GROWTH = 4


def full_copies(urgent: bool) -> int:
    return URGENT_COPIES if urgent else COPIES


def uses_relays(node: Node) -> bool:
    return node.settings.router is not Router.DIRECT


def bar(node: Node, held: Held, free: bool) -> int:
    """The score that a relay must beat to be given a copy now. `free` links cost no airtime."""
    header, router = held.bundle.header, node.settings.router
    if not uses_relays(node) or not header.policy.allows_relays:
        return NOBODY
    # A bundle with less life than the wire can state is only delivered, not handed on.
    if not held.is_ours and held.expires_at - node.now < SHORTEST_LIFE_S:
        return NOBODY
    if router is Router.EPIDEMIC or _is_overdue(node, held):
        return ANYONE
    if held.copies < 2:
        return NOBODY
    own = node.meetings.score(header.to)
    margin = 0 if held.is_ours or own <= SOCIABLE_STEPS else RELAY_MARGIN
    best = max(held.bar, min(own + margin, IN_REACH - 1))
    # With no record to go by, each holder may pass on one copy blindly, so a new chain works.
    is_first = not held.relays and (held.is_ours or best <= SOCIABLE_STEPS)
    return ANYONE if is_first or held.is_urgent or (free and not held.relays) else best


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
