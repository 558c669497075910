"""How often this node has met each address, and so how good a relay it is for that address."""

from math import log2
from typing import NamedTuple

from .journal import Journal, Table
from .limits import Recent
from .timers import NEVER, Clock

IN_REACH = 62
"""The score of a relay that hears the recipient now."""

# Time together is counted in slots, so that a talkative radio weighs no more than a quiet one.
SLOT_S = 1800.0
HALF_LIFE_S = 3 * 86400.0
FAR_WEIGHT = 0.25
"""What a slot is worth when the radio was heard only through others."""
STEPS_PER_DOUBLING = 3
SOCIABLE_STEPS = 8
_MAX_ADDRESSES = 4096


class _Tally(NamedTuple):
    weight: float = 0.0
    at: float = NEVER

    def worth(self, now: float) -> float:
        return float(self.weight * 0.5 ** (max(0, now - self.at) / HALF_LIFE_S))


class Meetings:
    def __init__(self, clock: Clock, journal: Journal) -> None:
        self._clock = clock
        self._journal = journal
        self._tallies: Recent[int, _Tally] = Recent(_MAX_ADDRESSES)
        self._slot_weights: dict[int, float] = {}
        self._slot = 0.0
        for key, fields in journal.load(Table.MEETINGS):
            self._tallies.put(int.from_bytes(key), _Tally(*fields))
        tallies = self._tallies.entries.values()
        latest = max((tally.at for tally in tallies), default=0.0)
        self._everyone = _Tally(sum(tally.worth(latest) for tally in tallies), latest)

    def note(self, address: int, hops: int) -> None:
        now = self._clock.now
        if now // SLOT_S != self._slot:
            self._slot, self._slot_weights = now // SLOT_S, {}
        weight = FAR_WEIGHT if hops else 1.0
        if (gain := weight - self._slot_weights.get(address, 0.0)) <= 0:
            return
        self._slot_weights[address] = weight
        self._everyone = _Tally(self._everyone.worth(now) + gain, now)
        tally = _Tally(self._worth(address) + gain, now)
        self._journal.put(Table.MEETINGS, address.to_bytes(2), *tally)
        if forgotten := self._tallies.put(address, tally):
            self._journal.delete(Table.MEETINGS, forgotten[0].to_bytes(2))

    def last_met_at(self, address: int) -> float | None:
        """To within a slot."""
        return tally.at if (tally := self._tallies.get(address)) else None

    def score(self, address: int) -> int:
        """From 1 up. Any record of meeting it beats none; with none, meeting many others counts."""
        if (steps := int(STEPS_PER_DOUBLING * log2(1 + 2 * self._worth(address)))) > 0:
            return min(IN_REACH - 1, SOCIABLE_STEPS + steps)
        return min(SOCIABLE_STEPS, 1 + int(log2(1 + self._everyone.worth(self._clock.now) / 4)))

    def _worth(self, address: int) -> float:
        return (self._tallies.get(address) or _Tally()).worth(self._clock.now)
