"""The region's duty cycle, over a sliding hour."""

from collections import deque
from collections.abc import Iterable

from ..values import EMERGENCY_ACCOUNT, FIRST_ALERT, MESH_ACCOUNT, RELAY_ACCOUNT

_HOUR_S = 3600.0
# A packet can wait in the radio's queue, and the firmware counts in whole minutes.
_WINDOW_S = _HOUR_S + 120.0
# How much of the limit may be in use once an account has sent. What lies above each share is kept
# for the accounts that matter more: others' mail stops first, and word of a new call last.
_SHARES = {RELAY_ACCOUNT: 0.75, MESH_ACCOUNT: 0.9, EMERGENCY_ACCOUNT: 0.92, FIRST_ALERT: 1.0}
_OWN_MAIL_SHARE = 0.85


class DutyCycle:
    def __init__(self, limit: float, recent: Iterable[tuple[float, float]]) -> None:
        self._limit_s = limit * _HOUR_S
        self._spent = deque(sorted(recent))
        self._spent_s = sum(seconds for _, seconds in self._spent)

    def spend(self, now: float, airtime_s: float) -> None:
        if airtime_s:
            self._spent.append((now, airtime_s))
            self._spent_s += airtime_s

    def allows_at(self, now: float, airtime_s: float, account: str) -> float | None:
        """The earliest time at which the account may send for this long. None if it never may."""
        while self._spent and self._spent[0][0] + _WINDOW_S <= now:
            self._spent_s -= self._spent.popleft()[1]
        excess_s = self._spent_s + airtime_s - self._limit_s * _SHARES.get(account, _OWN_MAIL_SHARE)
        if excess_s <= 0 or not airtime_s:
            return now
        for at, seconds in self._spent:
            if (excess_s := excess_s - seconds) <= 0:
                return at + _WINDOW_S
        return None
