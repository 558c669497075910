"""The budget ledger: what each account has spent of each resource, over a sliding window."""

import sqlite3
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ..record import Event, Record, View

HOUR_S = 3600.0
DAY_S = 24 * HOUR_S

Charge = tuple[str, str, float]
"""A resource, the account that pays, and the amount."""


@dataclass(frozen=True, slots=True)
class Limit:
    amount: float
    per_s: float
    """At most a day, which is as far back as the ledger looks."""


@dataclass(frozen=True, slots=True)
class Balance:
    used: float
    left: float
    refills_at: float | None
    """When the oldest spending leaves the window."""


SPENDING = View(
    "spending",
    "resource TEXT, account TEXT, at REAL, amount REAL",
    indexes=["(resource, account, at, amount)", "(at)"],
)


@SPENDING.on("budget.spent", "budget.settled")
def _add_spending(sql: sqlite3.Connection, event: Event) -> None:
    sql.execute("DELETE FROM spending WHERE at < ?", (event.at - DAY_S,))
    for resource, account, amount in event.data["charges"]:
        row = resource, account, event.data.get("as_of", event.at), amount
        sql.execute("INSERT INTO spending VALUES (?,?,?,?)", row)


class Ledger:
    def __init__(self, record: Record) -> None:
        self._record = record

    def spend(self, principal: str, charges: Iterable[Charge], causes: Sequence[int] = ()) -> None:
        """Call this in the transaction before the spending, so that a crash refunds nothing."""
        if due := [charge for charge in charges if charge[2] > 0]:
            self._record.append(
                "ledger", "budget.spent", principal, {"charges": due}, causes=causes
            )

    def admit(self, principal: str, resource: str, *bounds: tuple[str, Limit]) -> bool:
        """Counts one use against each account, if all have room for it under their limits.

        A use that is refused writes nothing. So if one account is shared by all who could ask,
        its limit also bounds what they can make this node write.
        """
        if any(self.balance(resource, account, limit).left < 1 for account, limit in bounds):
            return False
        self.spend(principal, [(resource, account, 1) for account in dict(bounds)])
        return True

    def settle(self, principal: str, corrections: Iterable[Charge], reserved_at: float) -> None:
        """Corrects a reservation. The correction leaves the window together with it."""
        if due := [charge for charge in corrections if charge[2]]:
            data = {"charges": due, "as_of": reserved_at}
            self._record.append("ledger", "budget.settled", principal, data)

    def balance(self, resource: str, account: str, limit: Limit) -> Balance:
        used, oldest = self._record.one(
            "SELECT total(amount), min(at) FROM spending"
            " WHERE resource = ? AND account = ? AND at > ?",
            resource,
            account,
            self._record.clock.now() - limit.per_s,
        )
        refills_at = None if oldest is None else oldest + limit.per_s
        return Balance(used, max(0.0, limit.amount - used), refills_at)

    def recent(self, resource: str, account: str, window_s: float) -> list[tuple[float, float]]:
        """Each time and amount, oldest first."""
        rows = self._record.rows(
            "SELECT at, amount FROM spending"
            " WHERE resource = ? AND account = ? AND at > ? ORDER BY at",
            resource,
            account,
            self._record.clock.now() - window_s,
        )
        return [(at, amount) for at, amount in rows]

    def within_at(self, resource: str, account: str, limit: Limit) -> float | None:
        """When it will be under a limit again if it spends no more. None if it is, or never is."""
        spent = self.recent(resource, account, limit.per_s)
        excess = sum(amount for _, amount in spent) - limit.amount
        for at, amount in spent if excess >= 0 else ():
            if (excess := excess - amount) < 0:
                return at + limit.per_s
        return None

    def accounts(self, resource: str) -> list[str]:
        """Those that have spent it lately."""
        rows = self._record.rows(
            "SELECT DISTINCT account FROM spending WHERE resource = ?", resource
        )
        return [account for (account,) in rows]
