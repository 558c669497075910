"""A place on Earth, with how far it can be trusted."""

import math
from typing import NamedTuple, Self

METRES_PER_DEGREE = 111_320
_MOST_DECIMALS = 4
"""Within 6 m, which is about as good as a handheld GPS."""


class Position(NamedTuple):
    latitude: float
    longitude: float
    age_s: float = 0.0
    """How old the fix was when this was made."""
    within_m: float | None = 0.0
    """How far off it may be along each axis: 0 if its source claims a precise fix, None if
    nobody said."""

    def rounded(self) -> Self:
        """With no more decimals than it deserves."""
        if self.within_m == 0:
            return self
        return self._replace(
            latitude=round(self.latitude, self._decimals),
            longitude=round(self.longitude, self._decimals),
        )

    def __str__(self) -> str:
        place = f"{self.latitude:.{self._decimals}f}, {self.longitude:.{self._decimals}f}"
        if self.within_m is None:
            return f"{place}, of unknown precision"
        return f"{place}, within about {span(self.within_m)}" if self.within_m else place

    @property
    def _decimals(self) -> int:
        """The fewest whose last is finer than the doubt, so that rounding adds little to it."""
        if not self.within_m:
            return _MOST_DECIMALS
        decimals = math.ceil(math.log10(METRES_PER_DEGREE / self.within_m))
        return min(max(decimals, 0), _MOST_DECIMALS)


def span(metres: float) -> str:
    """Rounded up to one digit: `400 m`, `3 km`."""
    whole = math.ceil(metres)
    unit = 10 ** (len(str(whole)) - 1)
    rounded = math.ceil(whole / unit) * unit
    return f"{rounded} m" if rounded < 1000 else f"{rounded // 1000} km"
