"""The date, for a node with no network."""

import math
import re
from datetime import datetime

from ....providers.contract.errors import Refusal
from ...core import Core
from ...kernel.authority import DAY_S
from ...kernel.record.clock import EARLIEST_BELIEVABLE_WALL
from ...kernel.words.durations import format_duration
from ...kernel.words.spoken_time import format_moment
from ..api.callers import Caller
from ..api.table import Json, operation

_YEAR_2200 = 7_258_118_400
# How far a date may be from the node's own guess before it needs confirming.
_NEAR_S = DAY_S
_NEAR_AFTER_POWER_CUT_S = 7 * DAY_S
_NEAR_AT_FIRST_S = 180 * DAY_S  # A new host goes by the day on which its card was written.


@operation("clock.show", offline=True)
def show(core: Core) -> Json:
    """What the node takes the Unix time to be, and whether that can be trusted."""
    moment = datetime.fromtimestamp(core.clock.wall()).astimezone()
    return {
        "time": core.clock.wall(),
        "local": format_moment(moment),
        "trusted": core.clock.trusted,
    }


@operation("clock.set", offline=True)
def set_clock(core: Core, caller: Caller, time: str, confirm: bool = False) -> Json:
    """Tell the node the date, in ISO form and its own time zone. A wild one needs `confirm`."""
    try:
        wall = _moment(time).timestamp()
    except (ValueError, OverflowError):
        raise Refusal("unclear_time", f"write {time!r} as YYYY-MM-DD HH:MM") from None
    if not EARLIEST_BELIEVABLE_WALL < wall < _YEAR_2200:
        raise Refusal("unclear_time", f"it cannot be {time} now; check the year")
    if core.clock.synchronised:
        raise Refusal(
            "clock_synchronised", "the host's clock is synchronised, so it is used as it is"
        )
    if not confirm and _is_wild(core, wall):
        raise Refusal("wild_date", _question(core, wall))
    expiry = core.next_expiry()  # Whatever waits keeps at least half of the time that it has left.
    core.clock.set_by_hand(wall, math.inf if expiry is None else (expiry - core.clock.now()) / 2)
    core.record.append("node", "clock.set", caller.principal)
    core.dates.advance()
    return show(core)


def _is_wild(core: Core, wall: float) -> bool:
    """Going back to the date before the last is a correction, and needs no question."""
    clock = core.clock
    if clock.dating is None:
        has_guess = clock.wall() > EARLIEST_BELIEVABLE_WALL
        return has_guess and abs(wall - clock.wall()) > _NEAR_AT_FIRST_S
    ahead_s = _NEAR_S if clock.trusted else _NEAR_AFTER_POWER_CUT_S
    guesses = clock.wall(), *clock.former_walls()
    return not any(-_NEAR_S <= wall - guess <= ahead_s for guess in guesses)


def _question(core: Core, wall: float) -> str:
    leap_s = wall - core.clock.wall()
    given, guess = (
        f"{datetime.fromtimestamp(each):%Y-%m-%d %H:%M}" for each in (wall, wall - leap_s)
    )
    way = "later" if leap_s > 0 else "earlier"
    return (
        f"{given} is {format_duration(abs(leap_s))} {way} than this node makes it ({guess}), so "
        "the date was not set; check it, and confirm it if it is right"
    )


def _moment(typed: str) -> datetime:
    """Takes `2027/3/14 9:30` too. Python alone would take `09.30` for nine, and no time for 0."""
    padded = re.sub(r"(?<![\d.])\d(?!\d)", r"0\g<0>", " ".join(typed.replace("/", "-").split()))
    if not re.match(r".{10}[ Tt]\d\d:\d\d", padded):
        raise ValueError(typed)
    return datetime.fromisoformat(padded)
