"""Estimates what work costs, and pauses it when the battery or its day's joules run low."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import NamedTuple

from ...profiles.power import boards, hosts
from ...providers.contract.errors import Refusal
from ..kernel.authority import DAY_S, HOUR_S, OWNER, Ledger, Limit
from ..kernel.authority.ledger import Charge
from ..kernel.config import EnergyLimits
from ..kernel.record import Record, View
from . import PERCENT, Sensors

ENERGY = "energy"
# Work that used up its day resumes at this share of it, and so not for one frame at a time.
_RESUME_AT_SHARE = 0.9


class Work(StrEnum):
    """In the order in which it gives way."""

    MODEL = "model"
    BACKGROUND = "background"
    RELAY = "relay"
    """All that is sent for someone other than the owner.

    Custody is still taken while this is paused. A relay must stay open to calls for help, and
    refusing the other offers each time they are repeated costs far more airtime than one yes.
    """
    MAIL = "mail"
    EMERGENCY = "emergency"
    """Never paused: what the others leave in the battery is its reserve."""


_TITLES = {
    Work.MODEL: "the model",
    Work.BACKGROUND: "background work",
    Work.RELAY: "sending for others",
    Work.MAIL: "your mail",
}
_BATTERY, _DAILY_LIMIT = "battery", "daily_limit"


class Level(NamedTuple):
    """How full the battery is, according to the sensor that the owner named."""

    percent: float | None
    why_unknown: str = ""
    age_s: float = 0.0


class Pause(NamedTuple):
    cause: str
    reason: str


PAUSES = View("energy_pauses", "work TEXT PRIMARY KEY, cause TEXT, reason TEXT")
PAUSES.run_on("energy.paused", "REPLACE INTO energy_pauses VALUES (:work, :cause, :reason)")
PAUSES.run_on("energy.resumed", "DELETE FROM energy_pauses WHERE work = :work")


class Energy:
    """It counts only what work adds to the idle draw, which no budget can lower."""

    def __init__(
        self, record: Record, ledger: Ledger, sensors: Sensors, config: EnergyLimits
    ) -> None:
        self._record = record
        self._ledger = ledger
        self._sensors = sensors
        self._config = config
        self.host, self.board = hosts()[config.host], boards()[config.board]
        rows = record.rows("SELECT work, cause, reason FROM energy_pauses")
        self._pauses = {Work(work): Pause(cause, reason) for work, cause, reason in rows}
        self._unbilled_wakes: Counter[int] = Counter()
        """By the hour of the node clock. Billed with the next charge, so idling writes nothing."""
        self._battery_known_at = record.clock.now()

    @property
    def idle_w(self) -> float:
        return self.host.idle_w + self.board.listen_w

    def battery(self) -> Level:
        sensor = self._sensors.battery()
        if sensor is None or (battery := sensor.battery) is None:
            return Level(None, "no sensor is the battery; see `waypost sensor add --help`")
        reading = self._sensors.read(sensor.name)
        if reading["state"] != "fresh":
            cause = reading["problem"] or f"check {sensor.origin}"
            return Level(None, f"{sensor.name} has no fresh reading: {cause}")
        if (percent := battery.percent(reading["value"])) is not None:
            return Level(percent, age_s=reading["age_s"])
        fits = f"{battery.cells} x {battery.chemistry}; check its --cells and --scale"
        if battery.chemistry == PERCENT:
            fits = "a percentage; check its --scale"
        return Level(None, f"{sensor.name} reads {reading['value']:g}, which does not fit {fits}")

    def paused(self, work: Work) -> str | None:
        """Why it must wait, and until when."""
        pause = self._pauses.get(work)
        return pause.reason if pause else None

    def require(self, work: Work) -> None:
        """Call this before starting the work."""
        if reason := self.paused(work):
            raise Refusal("energy_paused", f"{reason}; see `waypost budget`")

    def charge_cpu(
        self, work: Work, cpu_s: float, principal: str = OWNER.principal, causes: Sequence[int] = ()
    ) -> None:
        """`cpu_s` is summed over the cores."""
        self._ledger.spend(principal, self._billed([(work, cpu_s * self.host.core_w)]), causes)

    def airtime_charges(self, seconds: Iterable[tuple[Work, float]]) -> list[Charge]:
        """For the caller to spend, in one event with the airtime itself."""
        return self._billed((work, each_s * self.board.sending_w) for work, each_s in seconds)

    def estimate_j(self, airtime_s: float, cpu_s: float, wakes: float) -> float:
        host = self.host
        return airtime_s * self.board.sending_w + cpu_s * host.core_w + wakes * host.wake_j

    def limit_j(self, work: Work) -> float:
        return float(getattr(self._config.joules_a_day, work, math.inf))

    def floor_percent(self, work: Work) -> float:
        return float(getattr(self._config.pause_below, work, 0))

    def used_j(self, work: Work) -> float:
        """In the last day."""
        billed_j = self._ledger.balance(ENERGY, work, Limit(math.inf, DAY_S)).used
        return billed_j + (self._unbilled_j() if work is Work.BACKGROUND else 0.0)

    def resumes_at(self, work: Work) -> float | None:
        """For work that used up its day. No one can tell when a battery will be charged."""
        if work not in self._pauses or self._pauses[work].cause != _DAILY_LIMIT:
            return None
        limit = Limit(_RESUME_AT_SHARE * self.limit_j(work), DAY_S)
        return self._ledger.within_at(ENERGY, work, limit)

    def time_left_s(self) -> float | None:
        """Until the battery is empty, if nothing charges it and work goes on as in the last day."""
        sensor, percent = self._sensors.battery(), self.battery().percent
        capacity_wh = sensor.battery.capacity_wh if sensor and sensor.battery else None
        if percent is None or capacity_wh is None:
            return None
        work_j = sum(self.used_j(work) for work in Work if work not in self._pauses)
        return capacity_wh * HOUR_S * percent / 100 / (self.idle_w + work_j / DAY_S)

    def advance(self) -> None:
        """Pauses and resumes work. Call it once in each turn, before anything is sent."""
        self._count_wake()
        level = self.battery()
        if level.percent is not None:
            self._battery_known_at = self._record.clock.now() - level.age_s
        for work in _TITLES:
            self._settle(work, self._for_battery(work, level) or self._for_limit(work), level)

    def wake_at(self) -> float | None:
        """When a pause may end although nothing else has happened."""
        now = self._record.clock.now()
        times = [
            self._give_up_at() if pause.cause == _BATTERY else self.resumes_at(work)
            for work, pause in self._pauses.items()
        ]
        return min((at + 1 for at in times if at is not None and at + 1 > now), default=None)

    def _for_battery(self, work: Work, level: Level) -> Pause | None:
        pause = self._pauses.get(work)
        held = pause if pause and pause.cause == _BATTERY else None
        if level.percent is None:
            return held if self._record.clock.now() < self._give_up_at() else None
        floor = self.floor_percent(work)
        resume = min(100.0, floor + self._config.resume_margin) if floor else 0.0
        if level.percent >= (resume if held else floor):
            return None
        cause = f"the battery fell below {floor:g} %; it resumes at {resume:g} %"
        return Pause(_BATTERY, f"{_TITLES[work]} is paused to save energy: {cause}")

    def _give_up_at(self) -> float:
        """A pause outlasts a restart, but a broken sensor must not hold mail for ever."""
        sensor = self._sensors.battery()
        return self._battery_known_at + (sensor.stale_after_s if sensor else 0.0)

    def _for_limit(self, work: Work) -> Pause | None:
        limit_j, pause = self.limit_j(work), self._pauses.get(work)
        share = _RESUME_AT_SHARE if pause and pause.cause == _DAILY_LIMIT else 1.0
        if limit_j == math.inf or self.used_j(work) < share * limit_j:
            return None
        cause = f"it has used its {limit_j:g} J a day (energy.joules_a_day.{work} in config.toml)"
        return Pause(_DAILY_LIMIT, f"{_TITLES[work]} is paused to save energy: {cause}")

    def _settle(self, work: Work, pause: Pause | None, level: Level) -> None:
        if pause == self._pauses.get(work):
            return
        if pause:
            self._pauses[work] = pause
            self._append("energy.paused", work, level, cause=pause.cause, reason=pause.reason)
            return
        if self._pauses.pop(work).cause == _DAILY_LIMIT:
            cause = "it is within its joules a day again"
        elif level.percent is None:
            cause = level.why_unknown
        else:
            cause = f"the battery is at {level.percent:.0f} %"
        self._append("energy.resumed", work, level, reason=f"{_TITLES[work]} resumed: {cause}")

    def _append(self, kind: str, work: Work, level: Level, **data: str) -> None:
        details = {"work": work.value, "battery_percent": level.percent, **data}
        self._record.append(ENERGY, kind, OWNER.principal, details)

    def _count_wake(self) -> None:
        hour = int(self._record.clock.now() // HOUR_S)
        self._unbilled_wakes[hour] += 1
        for old in [each for each in self._unbilled_wakes if each <= hour - DAY_S / HOUR_S]:
            del self._unbilled_wakes[old]

    def _unbilled_j(self) -> float:
        return self._unbilled_wakes.total() * self.host.wake_j

    def _billed(self, joules: Iterable[tuple[Work, float]]) -> list[Charge]:
        due = [*joules, (Work.BACKGROUND, self._unbilled_j())]
        self._unbilled_wakes.clear()
        return [(ENERGY, work.value, amount) for work, amount in due]
