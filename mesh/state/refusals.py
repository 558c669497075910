"""Which relays lately refused custody, and so are spared further offers for a while."""

from typing import NamedTuple

from .limits import Recent
from .store import Held
from .timers import NEVER, Clock

_FIRST_REST_S, _LONGEST_REST_S = 300.0, 7200.0
# The cause may lie with the bundle, so others get the next turns.
_BUNDLE_RESTS = 3


class _Rest(NamedTuple):
    until: float = NEVER
    length_s: float = _FIRST_REST_S / 2
    size_bytes: int = 0
    """Bundles up to this size are still offered."""


class Refusals:
    """A relay with no room for one bundle may have it for a smaller one, or for an urgent one."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._relays: Recent[tuple[int, bool], _Rest] = Recent(1024)
        """By address and urgency."""
        self._bundles: Recent[tuple[int, bytes], float] = Recent(4096)

    def note(self, relay: int, held: Held, taken: bool) -> None:
        now, key = self._clock.now, (relay, held.is_urgent)
        rest = self._relays.get(key) or _Rest()
        if taken:
            if now >= rest.until:
                self._relays.entries.pop(key, None)
            return
        # Offers that were in the air together count as one.
        length_s = rest.length_s if now < rest.until else min(2 * rest.length_s, _LONGEST_REST_S)
        # Ordinary texts differ little in size, and each try costs a whole bundle's airtime.
        self._relays.put(key, _Rest(now + length_s, length_s, held.bundle.size_bytes // 2))
        self._bundles.put((relay, held.bundle.digest), now + _BUNDLE_RESTS * length_s)

    def bars(self, relay: int, held: Held) -> bool:
        now, rest = self._clock.now, self._relays.get((relay, held.is_urgent)) or _Rest()
        if now < rest.until and held.bundle.size_bytes > rest.size_bytes:
            return True
        return now < (self._bundles.get((relay, held.bundle.digest)) or NEVER)
