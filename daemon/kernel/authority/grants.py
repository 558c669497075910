"""Grants: the only source of authority apart from the owner's own command."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Any, Self

import cbor2

from ....providers.contract.errors import Refusal
from ..record import Event, Record, View
from ..words.ids import new_id
from .ledger import Limit


class Tier(IntEnum):
    OBSERVE = 0
    PROPOSE = 1
    REVERSIBLE = 2
    CONFIRMED = 3
    AUTONOMOUS = 4


@dataclass(frozen=True, slots=True)
class Actor:
    """A principal, acting in person or through an agent or app, which has no rights of its own."""

    principal: str
    via: str | None = None

    def __str__(self) -> str:
        return f"{self.via} for {self.principal}" if self.via else self.principal


OWNER = Actor("owner")


@dataclass(frozen=True, slots=True)
class Grant:
    """Permission for one actor to use one action or query. A scope of None means any."""

    actor: Actor
    action: str
    tier: Tier
    destinations: Sequence[str] | None = None
    fields: Sequence[str] | None = None
    providers: Sequence[str] | None = None
    starts_at: float | None = None
    expires_at: float | None = None
    limits: Mapping[str, Limit] = field(default_factory=dict)
    """By resource, such as `actions` or `airtime`."""
    id: str = field(default_factory=new_id)

    @property
    def is_timed(self) -> bool:
        return (self.starts_at, self.expires_at) != (None, None)

    def lapsed(self, now: float) -> bool:
        return self.expires_at is not None and now >= self.expires_at

    def in_force(self, now: float) -> bool:
        return not self.lapsed(now) and (self.starts_at is None or now >= self.starts_at)

    def sooner(self, by_s: float) -> Self:
        start, end = (None if at is None else at - by_s for at in (self.starts_at, self.expires_at))
        return replace(self, starts_at=start, expires_at=end)

    def covers_fields(self, fields: Iterable[str]) -> bool:
        return self.fields is None or all(name in self.fields for name in fields)

    def to_data(self) -> dict[str, Any]:
        return {
            "actor": {"principal": self.actor.principal, "via": self.actor.via},
            "action": self.action,
            "tier": self.tier,
            "destinations": self.destinations,
            "fields": self.fields,
            "providers": self.providers,
            "starts_at": self.starts_at,
            "expires_at": self.expires_at,
            "limits": {
                resource: {"amount": limit.amount, "per_s": limit.per_s}
                for resource, limit in self.limits.items()
            },
            "id": self.id,
        }

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> Self:
        limits = {resource: Limit(**limit) for resource, limit in data["limits"].items()}
        typed = {"actor": Actor(**data["actor"]), "tier": Tier(data["tier"]), "limits": limits}
        return cls(**{**data, **typed})


def serving(
    by_use: Mapping[tuple[Actor, str], Sequence[Grant]], actor: Actor, action: str
) -> Sequence[Grant]:
    """A grant to `guest:*` serves each guest who has none of their own for that action."""
    any_such = Actor(actor.principal.partition(":")[0] + ":*", actor.via)
    return by_use.get((actor, action)) or by_use.get((any_such, action), ())


GRANTS = View(
    "grants", "id TEXT PRIMARY KEY, data BLOB, given INTEGER, revoked INTEGER", stream="id"
)
GRANTS.run_on("grant.revoked", "UPDATE grants SET revoked = :seq WHERE id = :stream")


@GRANTS.on("grant.given")
def _add_grant(sql: sqlite3.Connection, event: Event) -> None:
    row = event.stream, cbor2.dumps(event.data), event.seq
    sql.execute("INSERT INTO grants VALUES (?, ?, ?, NULL)", row)


class Grants:
    """The grants that stand now, indexed by actor and by action."""

    def __init__(self, record: Record) -> None:
        self._record = record
        self._by_use: dict[tuple[Actor, str], list[Grant]] = defaultdict(list)
        self._by_actor: dict[Actor, list[Grant]] = defaultdict(list)
        self.follow_date()

    def follow_date(self) -> None:
        """Reloads them for the current date, since grants also age while the node is off."""
        self._by_use.clear()
        self._by_actor.clear()
        for grant in self.as_of(self._record.length):
            self._index(grant)

    def as_of(self, seq: int) -> list[Grant]:
        """The grants that stood just after an event."""
        rows = self._record.rows(
            "SELECT data, given FROM grants WHERE given <= ?1 AND (revoked IS NULL OR revoked > ?1)"
            " ORDER BY given",
            seq,
        )
        grants = ((Grant.from_data(cbor2.loads(data)), given) for data, given in rows)
        uncounted_s = self._record.clock.uncounted_s
        return [g.sooner(uncounted_s(given)) if g.is_timed else g for g, given in grants]

    def __iter__(self) -> Iterator[Grant]:
        return (grant for grants in self._by_use.values() for grant in grants)

    def of(self, actor: Actor) -> Sequence[Grant]:
        return self._by_actor.get(actor, ())

    def held(self, actor: Actor, action: str) -> Sequence[Grant]:
        return serving(self._by_use, actor, action)

    def beside(self, grant: Grant) -> list[Grant]:
        """The other grants for the same use. They still apply if this one narrows or ends."""
        others = [*self.held(grant.actor, grant.action)]
        if grant.actor.via and grant.actor.principal != OWNER.principal and grant not in others:
            others += self.held(Actor(grant.actor.principal), grant.action)
        now = self._record.clock.now()
        return [each for each in others if each != grant and not each.lapsed(now)]

    def give(self, grant: Grant, causes: Sequence[int] = ()) -> None:
        self._record.append(
            grant.id, "grant.given", OWNER.principal, grant.to_data(), causes=causes
        )
        self._index(grant)

    def revoke(self, grant_id: str, causes: Sequence[int] = ()) -> Grant:
        grant = next((grant for grant in self if grant.id == grant_id), None)
        if grant is None:
            raise Refusal("unknown_id", f"no grant has the id {grant_id!r}; see `waypost grants`")
        self._record.append(grant.id, "grant.revoked", OWNER.principal, causes=causes)
        self._by_use[grant.actor, grant.action].remove(grant)
        self._by_actor[grant.actor].remove(grant)
        return grant

    def _index(self, grant: Grant) -> None:
        self._by_use[grant.actor, grant.action].append(grant)
        self._by_actor[grant.actor].append(grant)
