"""When to seek although nobody was heard, since silence is not absence.

The gap follows from the age of the newest bundle, so backing off needs no state on disk.
"""

from ..state.node import Node
from ..state.presence import Radio
from .link import Link
from .listing import Listing

# The gap is that age times a factor, up to a longest gap. Both scale with the cost of a frame: at
# LONG_FAST they are 2 and an hour, at SHORT_TURBO 0.1 and under three minutes.
_FACTOR_PER_BEAT_S, _LEAST_FACTOR, _MOST_FACTOR = 4.0, 0.1, 2.0
_LONGEST_GAP_BEATS, _LONGEST_FREE_GAP_S = 7200, 60.0
# Where peers' radios speak up often by themselves, waiting for them misses few meetings.
_CHATTY_GAP_BEATS = 8 * _LONGEST_GAP_BEATS
_EARLY_CHATTY_GAP_BEATS = 1200
"""Mail with no relay gets one early seek even there, for a quiet node behind repeaters."""
_CHATTY_SHARE, _CHATTER_MEMORY = 0.4, 16
# Floods are dear: after the first few seeks, only some are floods.
_FIRST_FLOODS, _FLOOD_EVERY = 6, 4


class Cadence:
    def __init__(self, node: Node, link: Link, listing: Listing) -> None:
        self._node = node
        self._link = link
        self._listing = listing
        self._seeks = 0
        self._chattiness = 0.0
        """The share of peers' stock packets that closely followed another."""

    def restart(self) -> None:
        self._seeks = 0

    def note_chatter(self, radio: Radio) -> None:
        if radio.addresses:
            self._chattiness += ((not radio.returned) - self._chattiness) / _CHATTER_MEMORY

    def next_at(self) -> float:
        now, beat_s = self._node.now, self._link.beat_s
        if self.is_chatty:
            is_early = self._listing.is_keen and not self._seeks
            return now + beat_s * (_EARLY_CHATTY_GAP_BEATS if is_early else _CHATTY_GAP_BEATS)
        factor = min(_MOST_FACTOR, max(_LEAST_FACTOR, _FACTOR_PER_BEAT_S * beat_s))
        longest_s = max(_LONGEST_FREE_GAP_S, _LONGEST_GAP_BEATS * beat_s)
        gap_s = min(factor * (now - self._listing.news_at), longest_s)
        return now + max(gap_s, 3 * self._link.patience_s(beat_s, 0)) * self._node.jitter(0.8, 1.2)

    def take_hop_limit(self) -> int:
        self._seeks += 1
        if self.is_chatty:
            floods = self._node.store.recipients.total() > 0
        else:
            floods = (
                self._link.is_fast
                or self._seeks <= _FIRST_FLOODS
                or self._seeks % _FLOOD_EVERY == 0
            )
        return self._link.medium.max_hops if floods else 0

    @property
    def is_chatty(self) -> bool:
        return self._chattiness > _CHATTY_SHARE and not self._link.is_fast
