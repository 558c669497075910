"""Nested budgets: a cost must fit the node's, principal's, instance's, job's and grant's."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import product

from ..record import Record, View
from ..words.durations import format_duration
from .grants import OWNER, Actor, Grant
from .ledger import DAY_S, HOUR_S, Charge, Ledger, Limit

Cost = Mapping[str, float]
Sponsors = Callable[[str], tuple[str, Actor | None]]
"""Gives the job that pays for a job, and the agent's instance."""


class Resource(StrEnum):
    """What is used up, and so is counted over time. Airtime and energy are counted as spent."""

    ACTIONS = "actions"
    CPU = "cpu_s"
    TOKENS = "tokens"
    WAKES = "wakes"
    STORAGE = "storage_bytes"
    NETWORK = "network_bytes"
    SENSOR_READS = "sensor_reads"
    MONEY = "money"
    CHANGES = "changes"
    """To an app's shared records."""


class Cap(StrEnum):
    """What is bounded at any one moment."""

    MEMORY = "memory_bytes"
    RELAY_STORAGE = "relay_bytes"
    HOPS = "hops"
    LIFETIME = "lifetime_s"
    HELD = "held_steps"
    """Of one principal, so that none can bury the owner in questions."""


NODE = "node"
EACH_OTHER = "others"
"""For each principal but the owner, unless it has a limit of its own."""
EACH_JOB = "job"
_GRANT = "grant "
_UNLIMITED = Limit(math.inf, DAY_S)

_DEFAULTS: Mapping[tuple[str, str], Limit] = {
    (NODE, Resource.MONEY): Limit(0, DAY_S),
    (NODE, Resource.STORAGE): Limit(16 << 20, DAY_S),
    (NODE, Cap.RELAY_STORAGE): Limit(8 << 20, 0),
    (EACH_OTHER, Resource.ACTIONS): Limit(60, HOUR_S),
    (EACH_OTHER, Resource.WAKES): Limit(100, DAY_S),
    (EACH_OTHER, Resource.TOKENS): Limit(50_000, DAY_S),
    (EACH_OTHER, Resource.CPU): Limit(1800, DAY_S),
    (EACH_OTHER, Resource.STORAGE): Limit(256 << 10, DAY_S),
    (EACH_OTHER, Cap.HELD): Limit(20, 0),
    (EACH_JOB, Cap.LIFETIME): Limit(DAY_S, 0),
}

BUDGETS = View(
    "budgets", "scope TEXT, resource TEXT, amount REAL, per_s REAL, PRIMARY KEY (scope, resource)"
)
BUDGETS.run_on("budget.set", "REPLACE INTO budgets VALUES (:scope, :resource, :amount, :per_s)")


@dataclass(frozen=True, slots=True)
class Payer:
    principal: str
    job: str | None = None
    grants: Sequence[Grant] = ()


@dataclass(frozen=True, slots=True)
class Shortfall:
    reason: str
    until: float | None
    """When there will be enough again, if ever."""


class Budgets:
    """The limits that are set, and whether a payer can afford a cost under all of them."""

    def __init__(self, record: Record, ledger: Ledger) -> None:
        self._record = record
        self._ledger = ledger
        self.sponsors: Sponsors = lambda job: (job, None)
        """The job whose budget a job spends, and its instance's actor. The agent answers it."""
        self._spent_until: defaultdict[str, dict[str, float]] = defaultdict(dict)
        """By resource and then grant: a quota found empty, and the earliest that it can refill."""
        self.limits = dict(_DEFAULTS)
        for scope, resource, amount, per_s in record.rows("SELECT * FROM budgets"):
            self.limits[scope, resource] = Limit(amount, per_s)

    def set(self, scope: str, resource: Resource | Cap, limit: Limit) -> None:
        """The scope is one of the three above, a principal, an instance's actor or a job's id."""
        data: dict[str, object] = {"scope": scope, "resource": resource.value}
        data |= {"amount": limit.amount, "per_s": limit.per_s}
        self._record.append("budgets", "budget.set", OWNER.principal, data)
        self.limits[scope, resource] = limit

    def lift(self, scope: str) -> None:
        for name in [resource for each, resource in self.limits if each == scope]:
            self.set(scope, Cap(name) if name in [*Cap] else Resource(name), _UNLIMITED)

    def cap(self, cap: Cap, payer: Payer | None = None) -> float:
        if payer is None:
            return self._limit([NODE], cap).amount
        return min(self._limit(scopes, cap).amount for _account, scopes in self._levels(payer))

    def used(self, scope: str, resource: str) -> float:
        return self._ledger.balance(resource, scope, self.limits[scope, resource]).used

    def shortfall(self, payer: Payer, cost: Cost) -> Shortfall | None:
        for account, resource, limit in self._bounds(payer, cost):
            balance = self._ledger.balance(resource, account, limit)
            if balance.left < cost[resource]:
                if account.startswith(_GRANT) and not balance.left:
                    refills_at = balance.refills_at or math.inf
                    self._spent_until[resource][account.removeprefix(_GRANT)] = refills_at
                room = Limit(limit.amount - cost[resource] + 1e-9, limit.per_s)
                whose = "this peer" if account.startswith("peer:") else account
                return Shortfall(
                    f"the budget of {limit.amount:g} {resource} in {format_duration(limit.per_s)} "
                    f"for {whose} is too small or used up; see `waypost limit`",
                    self._ledger.within_at(resource, account, room),
                )
        return None

    def spent_until(self, cost: Cost) -> dict[str, float]:
        """For some grants, by id: a time before which they cannot pay this. It reads no ledger."""
        known: dict[str, float] = {}
        for resource in filter(cost.get, self._spent_until):
            known |= self._spent_until[resource]
        return known

    def reserve(self, payer: Payer, cost: Cost, causes: Sequence[int] = ()) -> None:
        self._ledger.spend(payer.principal, self._charges(payer, cost), causes)

    def settle(self, payer: Payer, reserved: Cost, actual: Cost, reserved_at: float) -> None:
        """A resource that `actual` does not name stays as reserved."""
        change = {name: amount - reserved.get(name, 0) for name, amount in actual.items()}
        for resource, grant in product(change, payer.grants):
            self._spent_until[resource].pop(grant.id, None)
        self._ledger.settle(payer.principal, self._charges(payer, change), reserved_at)

    def _charges(self, payer: Payer, cost: Cost) -> list[Charge]:
        return [(name, account, cost[name]) for account, name, _ in self._bounds(payer, cost)]

    def _bounds(self, payer: Payer, cost: Cost) -> Iterator[tuple[str, str, Limit]]:
        """Only a level that has a limit keeps an account."""
        for resource in Resource:
            if not cost.get(resource):
                continue
            for account, scopes in self._levels(payer):
                if (limit := self._limit(scopes, resource)).amount < math.inf:
                    yield account, resource.value, limit
            for grant in payer.grants:
                if resource in grant.limits:
                    yield _GRANT + grant.id, resource.value, grant.limits[resource]

    def _levels(self, payer: Payer) -> list[tuple[str, list[str]]]:
        """Each account, with the scopes that may set its limit, the most particular first."""
        is_owner = payer.principal == OWNER.principal
        principal = (
            payer.principal,
            [payer.principal] if is_owner else [payer.principal, EACH_OTHER],
        )
        if not payer.job:
            return [(NODE, [NODE]), principal]
        job, agent = self.sponsors(payer.job)
        instance = [(str(agent), [str(agent)])] if agent else []
        return [(NODE, [NODE]), principal, *instance, (job, [job, EACH_JOB])]

    def _limit(self, scopes: Sequence[str], resource: str) -> Limit:
        for scope in scopes:
            if limit := self.limits.get((scope, resource)):
                return limit
        return _UNLIMITED
