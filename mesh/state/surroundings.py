"""What the radios' own chatter says of this place: how crowded it is, and whether it is new."""

from collections import OrderedDict

from .limits import Recent
from .timers import NEVER, Clock

# Every radio broadcasts its name each three hours, whatever else its owner has turned off.
_MEMORY_S = 3.5 * 3600
_COUNTED_AFTER_S = 2 * 3600.0
# A silence this long, by the clock and by the place's own standard, means that we were away.
_LEAST_ABSENCE_S, _ABSENCE_GAPS, _GAP_MEMORY = 900.0, 20, 32
_FIRST_USUAL_GAP_S = 120.0
_STRANGER_MEMORY_S = 12 * 3600.0
# How many radios in a row must be new to us for the place to be, and how many known to settle it.
_NEW_AFTER_SILENCE, _NEW_AMID_CHATTER, _KNOWN_TO_SETTLE = 2, 7, 12
_LIVELY_RADIOS = 6
_MINGLING_PEERS, _PEER_MEMORY_S, _MET_ANEW_S = 5, 3 * 86400.0, 3 * 3600.0
_MAX_RADIOS = 512


class Surroundings:
    """A start is no arrival: a radio that is switched on announces itself."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._neighbours: Recent[int, float] = Recent(_MAX_RADIOS)
        self._strangers: Recent[int, float] = Recent(_MAX_RADIOS)
        """When each was last heard in this place."""
        self._peers: Recent[int, float] = Recent(_MAX_RADIOS)
        """When each was last beside us, in any place."""
        self.stirred_at = NEVER
        """When a peer last came by, among peers who mingle."""
        self._here_since = self._chatter_at = self._stranger_at = NEVER
        self._usual_gap_s = _FIRST_USUAL_GAP_S
        self._new_needed: int | None = None
        """None until this place is known, since at first every radio in it is new."""
        self._new_run = self._known_run = 0

    @property
    def neighbours(self) -> int:
        """How many radios were heard lately with no repeater in between."""
        return len(self._lately(self._neighbours, _MEMORY_S))

    @property
    def is_counted(self) -> bool:
        """Whether radios speak up here, and have had the time to."""
        now = self._clock.now
        return now - self._chatter_at < _MEMORY_S and now - self._here_since > _COUNTED_AFTER_S

    @property
    def is_lively(self) -> bool:
        """Whether anyone who came here would soon notice."""
        is_going_on = self._clock.now - self._stranger_at < self._absence_s
        return is_going_on and len(self._strangers.entries) >= _LIVELY_RADIOS

    @property
    def is_mingling(self) -> bool:
        """Whether we keep meeting peers, away from any town. Mail then moves best hand to hand."""
        is_sociable = len(self._lately(self._peers, _PEER_MEMORY_S)) >= _MINGLING_PEERS
        return is_sociable and not self.is_lively

    def meet_peer(self, number: int) -> bool:
        """Returns whether that stirs us, since others may have come too."""
        now, last_at = self._clock.now, self._peers.get(number) or NEVER
        self._peers.put(number, now)
        if is_stirring := now - last_at > _MET_ANEW_S and self.is_mingling:
            self.stirred_at = now
        return is_stirring

    def start_listening(self) -> None:
        if self._here_since == NEVER:
            self._here_since = self._stranger_at = self._clock.now

    def hear(self, number: int, hops: int, is_stranger: bool) -> bool:
        """Take in a packet that a radio sent unasked. Returns whether we have just arrived."""
        self._chatter_at = self._clock.now
        if not hops:
            self._neighbours.put(number, self._clock.now)
        if not is_stranger:
            return False
        self._note_silence()
        is_new = number not in self._lately(self._strangers, _STRANGER_MEMORY_S)
        self._strangers.put(number, self._clock.now)
        self._new_run = self._new_run + 1 if is_new else 0
        self._known_run = 0 if is_new else self._known_run + 1
        if self._known_run >= _KNOWN_TO_SETTLE:
            self._new_needed = _NEW_AMID_CHATTER
        if self._new_needed is None or self._new_run < self._new_needed:
            return False
        self._new_needed, self._here_since = None, self._clock.now
        while len(self._strangers.entries) > self._new_run:
            self._strangers.entries.popitem(last=False)
        return True

    @property
    def _absence_s(self) -> float:
        return max(_LEAST_ABSENCE_S, _ABSENCE_GAPS * self._usual_gap_s)

    def _note_silence(self) -> None:
        now, absence_s = self._clock.now, self._absence_s
        gap_s, self._stranger_at = min(now - self._stranger_at, absence_s), now
        self._usual_gap_s += (gap_s - self._usual_gap_s) / _GAP_MEMORY
        if gap_s == absence_s:
            self._strangers.entries.clear()
            self._new_needed, self._new_run = _NEW_AFTER_SILENCE, 0

    def _lately(self, radios: Recent[int, float], span_s: float) -> OrderedDict[int, float]:
        heard, earliest = radios.entries, self._clock.now - span_s
        while heard and next(iter(heard.values())) < earliest:
            heard.popitem(last=False)
        return heard
