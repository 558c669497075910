"""When to ask our neighbours although nobody was heard, since silence is not absence.

The gap follows from how long nothing has changed, so backing off needs no state on disk.
"""

from ..state.node import Node
from .link import Link

# New mail is sought at gaps of its age times a factor. The factor grows with the cost of a frame:
# it is 3 at LONG_FAST, and 0.1 at SHORT_TURBO.
_FACTOR_PER_BEAT_S, _LEAST_FACTOR, _MOST_FACTOR = 6.0, 0.1, 3.0
# People meet in spells. So among peers who mingle, the gap is at most this share of the time since
# anything stirred, within two bounds. Elsewhere it is the upper bound, or where strangers' chatter
# would make a newcomer announce itself, the longest. These times are for LONG_FAST.
_LULL_SHARE, _LEAST_LULL_GAP_S, _MINGLING_GAP_S = 0.6, 1500.0, 9000.0
_LULL_GAP_S = 4500.0
_CHATTER_STRETCH = 2.5
"""Even rare chatter reveals some meetings, at no cost."""
# Once a night has passed, the gap grows again.
_NIGHT_S, _LONGEST_GAP_S = 9 * 3600.0, 15 * 3600.0
_LEAST_LONGEST_GAP_S = 60.0
# Where peers' radios speak up often by themselves, waiting for them misses few meetings.
_CHATTY_GAP_S = 8 * 3600.0


def gap_s(node: Node, link: Link, sought_at: float) -> float:
    """`sought_at` is when we last began to look for someone."""
    if link.is_chatty:
        return _CHATTY_GAP_S
    factor = min(_MOST_FACTOR, max(_LEAST_FACTOR, _FACTOR_PER_BEAT_S * link.beat_s))
    longest_s = max(_LEAST_LONGEST_GAP_S, _lull_gap_s(node, link, sought_at) * link.haste)
    least_s = 3 * link.patience_s(link.beat_s, 0)
    return max(least_s, min(factor * (node.now - sought_at), longest_s)) * node.jitter(0.8, 1.2)


def _lull_gap_s(node: Node, link: Link, sought_at: float) -> float:
    surroundings = link.presence.surroundings
    lull_s = node.now - max(sought_at, surroundings.stirred_at)
    if link.is_mingling and lull_s < 2 * _NIGHT_S:
        gap_s = min(max(_LEAST_LULL_GAP_S, _LULL_SHARE * lull_s), _MINGLING_GAP_S)
        return gap_s * (_CHATTER_STRETCH if surroundings.is_counted else 1)
    if surroundings.is_lively and not link.is_fast:
        return _LONGEST_GAP_S
    return min(_LULL_GAP_S * max(1, lull_s / _NIGHT_S) ** 2, _LONGEST_GAP_S)
