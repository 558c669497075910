"""What an instance can be woken by: a schedule, mail, or a sensor's change."""

import re
from datetime import UTC, datetime
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict, Field

from ....providers.contract.errors import Refusal

LATE_S = 600.0
"""A run that could not begin within this time of its moment was missed."""

_NICKNAMES = {
    "hourly": "0 * * * *",
    "daily": "0 0 * * *",
    "midnight": "0 0 * * *",
    "weekly": "0 0 * * sun",
    "monthly": "0 0 1 * *",
    "yearly": "0 0 1 1 *",
    "annually": "0 0 1 1 *",
}
_LONG_NAME = re.compile(
    r"\b(?:(?:mon|tues|wednes|thurs|fri|satur|sun)day|tues|thurs?|january|february|march|april"
    r"|june|july|august|sept(?:ember)?|october|november|december)\b"
)


class _Occasion(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False)


class Schedule(_Occasion):
    kind: Literal["schedule"] = "schedule"
    cron: str = Field(max_length=200)
    timezone: str = ""
    missed: Literal["once", "skip"] = "once"

    def next_after(self, wall: float) -> float:
        """Across a change of the clocks it does as Debian's cron: a daily time comes once."""
        from cronsim import CronSim, CronSimError

        typed = _LONG_NAME.sub(lambda name: name[0][:3], self.cron.strip().lower())
        fields = _NICKNAMES.get(typed.removeprefix("@"), typed).split()
        start = datetime.fromtimestamp(wall, UTC).astimezone(ZoneInfo(self.timezone))
        try:
            if len(fields) != 5:
                raise CronSimError("it needs five fields")
            # Begun in the second pass of a repeated hour, cronsim offers times of the first.
            times = (each.timestamp() for each in CronSim(" ".join(fields), start))
            return next(each for each in times if each > wall)
        except (CronSimError, StopIteration) as error:
            cause = str(error).lower() or "it never comes"
            mend = "write minute, hour, day, month and weekday, as in '30 6 * * mon-fri'"
            raise Refusal("unclear_time", f"{self.cron!r}: {cause}; {mend}") from None

    def __str__(self) -> str:
        return f"{self.cron} in {self.timezone}"


class NewMail(_Occasion):
    kind: Literal["mail"] = "mail"
    senders: tuple[str, ...] = Field(default=(), max_length=64)
    """If it is empty, any verified writer's letter counts."""

    def __str__(self) -> str:
        return "mail"


class SensorChange(_Occasion):
    kind: Literal["sensor"] = "sensor"
    sensor: str
    above: float | None = None
    below: float | None = None
    equals: str | None = None
    by: float | None = Field(default=None, gt=0)
    gap_s: float = Field(default=300, ge=0, le=1 << 25)
    """Between two runs, so that a reading that wavers does not drain the battery."""

    @property
    def has_bounds(self) -> bool:
        return (self.above, self.below, self.equals) != (None, None, None)

    @property
    def _is_band(self) -> bool:
        """Every value is above 20 or below 80, so such bounds can only mean between the two."""
        return self.above is not None and self.below is not None and self.above < self.below

    def compare(self, mark: Any, value: Any) -> tuple[bool, Any]:
        """Whether a reading is news, and what to compare the next one with."""
        if self.has_bounds:
            is_met = self._is_met(value)
            return is_met and not mark, is_met
        if mark is None:
            return False, value
        are_numbers = isinstance(value, float | int) and isinstance(mark, float | int)
        is_news = (
            round(abs(value - mark), 9) >= self.by if self.by and are_numbers else value != mark
        )
        return is_news, value if is_news else mark

    def _is_met(self, value: Any) -> bool:
        if isinstance(value, str):
            return self.equals is not None and value.casefold() == self.equals.strip().casefold()
        is_above = self.above is not None and value > self.above
        is_below = self.below is not None and value < self.below
        return bool(is_above and is_below if self._is_band else is_above or is_below)

    def __str__(self) -> str:
        terms = self.model_dump(include={"above", "below", "equals", "by"}, exclude_none=True)
        said = (f"{k} {v if isinstance(v, str) else format(v, 'g')}" for k, v in terms.items())
        return f"{self.sensor} {(' and ' if self._is_band else ' or ').join(said) or 'changes'}"


Occasion = Annotated[Schedule | NewMail | SensorChange, Field(discriminator="kind")]
