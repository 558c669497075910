"""Airtime and energy: use, limits and time left."""

import math
from collections.abc import Iterable

from ....mesh import MESH_ACCOUNT
from ...core import Core
from ...kernel.authority import DAY_S, HOUR_S
from ...sensors.energy import ENERGY, Work
from ...sensors.service import Sensing
from ...serve.api.table import Json, operation
from ..airtime import AIRTIME, REPEATS
from ..service import Mail


@operation("budget")
def budget(core: Core) -> Json:
    """Airtime by account, the channel as each radio reports it, and estimated energy by work."""
    energy = core[Sensing].energy
    return {
        "airtime": [_show_account(core, account) for account in core[Mail].airtime.accounts()],
        "channels": [
            {
                "link": link,
                "others_percent": air.others_percent,
                "sent_s": air.sent_s,
                "duty_percent": 100 * air.duty_cycle,
            }
            for link, air in core[Mail].airtime.air_reports().items()
        ],
        "whole_mesh": {
            "sent_s": sum(_hourly(core, AIRTIME, core[Mail].airtime.link_accounts())),
            "repeats_s": sum(_hourly(core, REPEATS, [MESH_ACCOUNT])),
            "per_s": DAY_S,
        },
        "energy": [_show_work(core, work) for work in Work],
        "profile": {
            "host": energy.host.title,
            "board": energy.board.title,
            "idle_w": energy.idle_w,
        },
        "battery": show_battery(core),
    }


@operation("budget.history")
def history(core: Core) -> Json:
    """Airtime and estimated energy of work in each of the last 24 hours, oldest first.

    `airtime_by_account` adds up to the same airtime; `granted` is all who have their own limit.
    """
    airtime_s = _hourly(core, AIRTIME, core[Mail].airtime.link_accounts())
    kinds = (each for each in core[Mail].airtime.limits() if not core[Mail].airtime.part_of(each))
    by_account = {each: sum(_hourly(core, AIRTIME, [each])) for each in kinds}
    by_account["granted"] = round(max(0.0, sum(airtime_s) - sum(by_account.values())), 6)
    energy_j = _hourly(core, ENERGY, Work)
    unbilled_j = sum(map(core[Sensing].energy.used_j, Work)) - sum(energy_j)
    energy_j[-1] += max(0.0, unbilled_j)
    return {"airtime_s": airtime_s, "airtime_by_account": by_account, "energy_j": energy_j}


def _hourly(core: Core, resource: str, accounts: Iterable[str]) -> list[float]:
    now, hours = core.clock.now(), [0.0] * int(DAY_S // HOUR_S)
    for account in accounts:
        for at, amount in core.ledger.recent(resource, account, DAY_S):
            hours[max(0, len(hours) - 1 - int((now - at) // HOUR_S))] += amount
    return hours


def show_battery(core: Core) -> Json:
    sensor, level = core[Sensing].sensors.battery(), core[Sensing].energy.battery()
    return {
        "sensor": sensor.name if sensor else None,
        "percent": level.percent,
        "reason": level.why_unknown,
        "time_left_s": core[Sensing].energy.time_left_s(),
    }


def _show_account(core: Core, account: str) -> Json:
    limit, balance = core[Mail].airtime.limit(account), core[Mail].airtime.balance(account)
    left_s = core[Mail].airtime.get(account).left_s
    return {
        "account": account,
        "part_of": core[Mail].airtime.part_of(account),
        "used_s": balance.used,
        "limit_s": limit.amount,
        "per_s": limit.per_s,
        "left_s": left_s,
        "refills_in_s": _from_now(core, balance.refills_at),
        "reason": core[Mail].airtime.why_held(account) if left_s < min(balance.left, 1) else "",
    }


def _show_work(core: Core, work: Work) -> Json:
    limit_j = core[Sensing].energy.limit_j(work)
    return {
        "work": work,
        "used_j": core[Sensing].energy.used_j(work),
        "limit_j": None if limit_j == math.inf else limit_j,
        "pause_below_percent": core[Sensing].energy.floor_percent(work),
        "paused": core[Sensing].energy.paused(work),
        "resumes_in_s": _from_now(core, core[Sensing].energy.resumes_at(work)),
    }


def _from_now(core: Core, at: float | None) -> float | None:
    return None if at is None else at - core.clock.now()
