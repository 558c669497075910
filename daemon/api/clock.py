"""The date, for a node with no network."""

import re
from datetime import datetime

from ...providers.contract.errors import Refusal
from ..core import Core
from ..record.clock import EARLIEST_BELIEVABLE_WALL
from ..words.spoken_time import format_moment
from .callers import Caller
from .table import Json, operation

_YEAR_2200 = 7_258_118_400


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
def set_clock(core: Core, caller: Caller, time: str) -> Json:
    """Tell the node the date, in ISO form, and in its own time zone unless one is given."""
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
    core.clock.set(wall)
    core.record.append("node", "clock.set", caller.principal)
    return show(core)


def _moment(typed: str) -> datetime:
    """Takes `2027/3/14 9:30` too. Python alone would take `09.30` for nine, and no time for 0."""
    padded = re.sub(r"(?<![\d.])\d(?!\d)", r"0\g<0>", " ".join(typed.replace("/", "-").split()))
    if not re.match(r".{10}[ Tt]\d\d:\d\d", padded):
        raise ValueError(typed)
    return datetime.fromisoformat(padded)
