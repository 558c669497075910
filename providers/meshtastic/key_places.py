"""Which pinned numbers get a place among a radio's favourites, when not all fit. No I/O.

A guest's own number always comes before a spare one, which is the number that their key would give
them on firmware 2.8. Anyone can send from either, so hearing a spare number proves nothing.
"""

from collections import deque
from collections.abc import Callable, Container, Mapping
from math import inf

from ...mesh import Recent
from ..contract.texts import PinnedKeys, StockRadio

MAX_CHANGES_AN_HOUR = 10
"""To the radio's table, because of what it hears. Each writes its flash twice."""
_HOUR_S = 3600
_LONG_SILENCE_S = 7 * _HOUR_S
"""A radio in range would have sent its name twice in this time."""
_REMEMBERED_NUMBERS = 8192


class Places:
    """It outlasts a handshake, so that a new one neither forgets nor allows more changes."""

    def __init__(self, now: Callable[[], float]) -> None:
        self.chosen: dict[int, StockRadio] = {}
        self.left_out = 0
        """How many guests' own numbers have no place."""
        self._now = now
        self._keys = PinnedKeys()
        self._own_numbers: set[int] = set()
        self._heard_at: Recent[int, float] = Recent(_REMEMBERED_NUMBERS)
        self._changed_at = deque([-inf] * MAX_CHANGES_AN_HOUR, MAX_CHANGES_AN_HOUR)

    def share_out(
        self, keys: PinnedKeys, room: int, held: Container[int], last_heard: Mapping[int, int]
    ) -> None:
        """`last_heard` is the radio's own memory, which decides among those not heard since."""
        self._keys = keys
        self._own_numbers = {radio.number for radio in keys.radios}

        def claim(number: int) -> tuple[float, ...]:
            return (
                number in self._own_numbers,
                self._is_first(number),
                number in held and not self._is_long_silent(number),
                self._heard_at.entries.get(number, -inf),
                last_heard.get(number, 0),
            )

        best = sorted(keys.by_number, key=claim, reverse=True)[:room]
        self.chosen = {number: keys.by_number[number] for number in best}
        self.left_out = len(self._own_numbers - self.chosen.keys())

    def hear(self, number: int) -> bool:
        """Returns whether it took the place of a long-silent number of its own kind."""
        self._heard_at.put(number, self._now())
        if number in self.chosen or number not in self._keys.by_number:
            return False
        is_own = number in self._own_numbers
        alike = (each for each in self.chosen if (each in self._own_numbers) == is_own)
        silent = [each for each in alike if self._is_long_silent(each) and not self._is_first(each)]
        if not (silent and self.take_change()):
            return False
        del self.chosen[min(reversed(silent), key=lambda n: self._heard_at.entries.get(n, -inf))]
        self.chosen[number] = self._keys.by_number[number]
        return True

    def take_change(self) -> bool:
        """Uses up one of the hour's changes, if any is left."""
        if is_left := self._changed_at[0] <= self._now() - _HOUR_S:
            self._changed_at.append(self._now())
        return is_left

    def _is_first(self, number: int) -> bool:
        """The most needed key, which is the owner's if they have a radio."""
        return self._keys.by_number[number].key == self._keys.radios[0].key

    def _is_long_silent(self, number: int) -> bool:
        return self._heard_at.entries.get(number, -inf) <= self._now() - _LONG_SILENCE_S
