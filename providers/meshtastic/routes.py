"""Tells when the next hop that a radio has learnt for another may lead nowhere. No I/O.

The firmware forgets a next hop that stays silent. One that repeats a text ends the retries, and so
is kept for good, even if the text gets no further from there.
"""

from enum import Enum, auto

from ...mesh import Recent
from ..contract.texts import TextAnswer

_REMEMBERED_NUMBERS = 1024


class _Route(Enum):
    IN_DOUBT = auto()
    """The latest text was repeated, and has had no ACK."""
    CLEARED = auto()
    """Texts flood until an ACK teaches the radio a new one, so clearing again is no use."""


class Routes:
    def __init__(self) -> None:
        self._routes: Recent[int, _Route] = Recent(_REMEMBERED_NUMBERS)

    def note(self, number: int, answer: TextAnswer) -> None:
        if answer is TextAnswer.ACKNOWLEDGED:
            self._routes.entries.pop(number, None)
        elif answer is TextAnswer.REPEATED and number not in self._routes:
            self._routes.put(number, _Route.IN_DOUBT)

    def take_doubt(self, number: int) -> bool:
        """Whether to clear the route before another text takes it."""
        if is_in_doubt := self._routes.get(number) is _Route.IN_DOUBT:
            self._routes.put(number, _Route.CLEARED)
        return is_in_doubt
