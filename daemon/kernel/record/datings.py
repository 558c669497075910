"""Each date that the node was given, so that a later one can undo what a wrong one did."""

from typing import NamedTuple

import cbor2

from .hints import Hints

_KEPT = 1000
SAME_WITHIN_S = 60.0
"""Two readings of the date that differ by less are one date."""
_TOPIC = "datings"


class Dating(NamedTuple):
    zero: float
    """The date minus all the time that the host has been up. Only downtime rightly moves it."""
    counted_s: float
    """All the downtime that the node clock had counted by then."""
    is_typed: bool = False
    until: int | None = None
    """How long the record was when the host next went off."""


class Datings:
    """The latest datings, saved as one hint."""

    def __init__(self, hints: Hints) -> None:
        self._hints = hints
        saved = hints.saved(_TOPIC)
        self.all = [Dating(*each) for each in cbor2.loads(saved[b""])] if saved else []
        """Oldest first."""

    @property
    def counted_s(self) -> float:
        return self.all[-1].counted_s if self.all else 0.0

    def add(self, dating: Dating) -> None:
        """Unless it only repeats the latest, as a synchronised host's does in every turn."""
        latest = self.all[-1] if self.all else None
        if not latest or latest.until is not None or abs(latest.zero - dating.zero) > SAME_WITHIN_S:
            self._keep([*self.all, dating][-_KEPT:])

    def resume(self, length: int, was_off: bool) -> None:
        """At each start. A salvage may have left the record shorter than it was at a cut."""
        ongoing = length if was_off else None
        ends = (ongoing if each.until is None else min(each.until, length) for each in self.all)
        self._keep([each._replace(until=end) for each, end in zip(self.all, ends, strict=True)])

    def likeliest(self, zero: float, seq: int | None = None) -> Dating | None:
        """The dating nearest to `zero`, since the others were mistakes or are older.

        It is chosen from those before the first power cut after `seq`, or before the latest cut.
        """
        cuts = [each.until for each in self.all if each.until is not None]
        cut = max(cuts, default=None) if seq is None else next((c for c in cuts if c >= seq), None)
        earlier = [
            e for e in self.all if cut is not None and e.until is not None and e.until <= cut
        ]
        return min(reversed(earlier), key=lambda each: abs(zero - each.zero), default=None)

    def uncounted_s(self, zero: float, since: Dating) -> float:
        """The downtime that the node clock lacks. It is negative if it has counted too much."""
        return max(0.0, zero - since.zero) - (self.counted_s - since.counted_s)

    def _keep(self, datings: list[Dating]) -> None:
        if datings != self.all:
            self.all = datings
            self._hints.set(_TOPIC, b"", cbor2.dumps(datings))
