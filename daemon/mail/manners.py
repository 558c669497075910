"""Giving way on the air, by what a radio reports of itself and of its channel once a minute."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from ...mesh import EMERGENCY_ACCOUNT, MESH_ACCOUNT
from ..kernel.authority import OWNER

# Three reports missed. An old report must not hold mail back.
REPORT_LASTS_S = 180.0
# A channel counts as busy until it is this many points under the level that made it so.
_CALM_MARGIN_PERCENT = 5.0


class Manner(NamedTuple):
    busy_percent: float
    """It gives way once others fill this much of the channel."""
    duty_share: float
    """It stops once the radio has used this much of the duty cycle, for whomever."""


# The firmware holds back its own polite traffic at 25 % and the rest at 40 % (airtime.h). Receipts
# outlast mail, since each ends someone's retries. The shares match the engine's own.
_MANNERS = {
    OWNER.principal: Manner(40, 0.85),
    MESH_ACCOUNT: Manner(60, 0.9),
    EMERGENCY_ACCOUNT: Manner(math.inf, 1.0),
}
_FOR_OTHERS = Manner(25, 0.75)


def manner_of(account: str) -> Manner:
    return _MANNERS.get(account, _FOR_OTHERS)


@dataclass(slots=True)
class AirReport:
    """What one radio last reported of how busy the air is, and how much it has sent."""

    duty_cycle: float
    reported_at: float = -math.inf
    others_percent: float = 0.0
    """The last minute's use, less this node's own frames."""
    sent_s: float = 0.0
    """The last hour's, with what the firmware sends by itself and our frames since the report."""
    busy_since: dict[Manner, float] = field(default_factory=dict)

    @property
    def stale_at(self) -> float:
        return self.reported_at + REPORT_LASTS_S

    def report(self, now: float, others_percent: float, sent_s: float) -> None:
        was_busy = self.busy_since if now < self.stale_at else {}
        self.reported_at, self.others_percent, self.sent_s = now, others_percent, sent_s
        self.busy_since = {
            manner: was_busy.get(manner, now)
            for manner in (*_MANNERS.values(), _FOR_OTHERS)
            if others_percent >= manner.busy_percent - _CALM_MARGIN_PERCENT * (manner in was_busy)
        }
