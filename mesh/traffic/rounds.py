"""A lane's tries through repeaters, which come in rounds with growing rests between them."""

from math import ceil

from ..state.node import Node
from ..state.presence import REACH_S, Radio
from ..state.timers import NEVER
from .link import Link

FAR_CREDIT = 5
"""Through repeaters many tries fail, yet another costs less than finding the radio again."""
# The first rounds are whole, and their rests are short even where a try is dear.
_FULL_ROUNDS, _DEAREST_EARLY_S = 3, 20.0
# A rest is the price of a try times a factor, which grows fourfold with each round. For a radio
# that stays mute, the longest comes to 12 s of air a day.
_FIRST_REST, _LONGEST_REST = 1.25, 7200
_USUAL_FRAME_BYTES = 70
# How lately a radio must have been heard for a storm, and for a storm as the very first try.
_FRESH_S, _RECENT_S = 360.0, 2 * 3600.0
_MISSES_PER_WIDENING = 4


class Rounds:
    def __init__(self, node: Node, link: Link) -> None:
        self._node = node
        self._link = link
        self._failed = self._misses = 0
        self._failed_at = self._rest_until = NEVER

    @property
    def retry_at(self) -> float | None:
        """When a peer that has not answered is worth looking for again, if that is soon."""
        return self._rest_until if 0 < self._failed <= _FULL_ROUNDS else None

    def credit(self, radio: Radio) -> int:
        """How many tries a packet from it earns. A word from its daemon earns one at any time."""
        if self._node.now < self._rest_until:
            return int(radio.spoke_at > self._failed_at)
        return FAR_CREDIT if self._failed < _FULL_ROUNDS and not radio.is_talkative else 1

    def widest_storm(self, radio: Radio, is_first_try: bool) -> int:
        """A storm is only for a radio that is surely there, and is widened one hop at a time."""
        silence_s, cheap_hops = self._node.now - radio.heard_at, self._link.cheap_hops
        if silence_s < _FRESH_S:
            return max(radio.frame_hops, cheap_hops + ceil(self._misses / _MISSES_PER_WIDENING))
        return max(radio.frame_hops if is_first_try and silence_s < _RECENT_S else 0, cheap_hops)

    def note_miss(self, radio: Radio, hops: int, ends_round: bool) -> None:
        now = self._node.now
        self._misses += hops > 0 and now - radio.heard_at < REACH_S
        if radio.hops and ends_round:
            price_s = self._link.price_s(_USUAL_FRAME_BYTES, radio.number, hops)
            if self._failed < _FULL_ROUNDS:
                price_s = min(price_s, _DEAREST_EARLY_S)
            factor = min(_FIRST_REST * 4 ** min(self._failed, 9), _LONGEST_REST)
            self._failed += 1
            self._failed_at, self._rest_until = now, now + factor * price_s

    def note_answer(self) -> None:
        self._failed = self._misses = 0
        self._rest_until = NEVER
