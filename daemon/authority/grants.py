"""Grants: the only source of authority apart from the owner's own command."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from enum import IntEnum
from typing import Any, Self

import cbor2

from ...providers.contract.errors import Refusal
from ..ids import new_id
from ..record import Event, Record, View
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
    """Leave for one actor to use one action or query. A scope of None means any."""

    actor: Actor
    action: str
    tier: Tier
    destinations: Sequence[str] | None = None
    fields: Sequence[str] | None = None
    expires_at: float | None = None
    limits: Mapping[str, Limit] = field(default_factory=dict)
    """By resource, such as `actions` or `airtime`."""
    id: str = field(default_factory=new_id)

    def lapsed(self, now: float) -> bool:
        return self.expires_at is not None and now >= self.expires_at

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> Self:
        limits = {resource: Limit(**limit) for resource, limit in data["limits"].items()}
        typed = {"actor": Actor(**data["actor"]), "tier": Tier(data["tier"]), "limits": limits}
        return cls(**{**data, **typed})


GRANTS = View("grants", "id TEXT PRIMARY KEY, data BLOB")


@GRANTS.on("grant.given")
def _add_grant(sql: sqlite3.Connection, event: Event) -> None:
    sql.execute("INSERT INTO grants VALUES (?, ?)", (event.stream, cbor2.dumps(event.data)))


@GRANTS.on("grant.revoked")
def _remove_grant(sql: sqlite3.Connection, event: Event) -> None:
    sql.execute("DELETE FROM grants WHERE id = ?", (event.stream,))


class Grants:
    def __init__(self, record: Record) -> None:
        self._record = record
        self._by_use: dict[tuple[Actor, str], list[Grant]] = defaultdict(list)
        for (data,) in record.rows("SELECT data FROM grants ORDER BY rowid"):
            self._index(Grant.from_data(cbor2.loads(data)))

    def __iter__(self) -> Iterator[Grant]:
        return (grant for grants in self._by_use.values() for grant in grants)

    def held(self, actor: Actor, action: str) -> Sequence[Grant]:
        return self._by_use.get((actor, action), ())

    def give(self, grant: Grant, causes: Sequence[int] = ()) -> None:
        self._record.append(grant.id, "grant.given", OWNER.principal, asdict(grant), causes=causes)
        self._index(grant)

    def revoke(self, grant_id: str, causes: Sequence[int] = ()) -> Grant:
        grant = next((grant for grant in self if grant.id == grant_id), None)
        if grant is None:
            raise Refusal("unknown_id", f"no grant has the id {grant_id!r}; see `waypost grants`")
        self._record.append(grant.id, "grant.revoked", OWNER.principal, causes=causes)
        self._by_use[grant.actor, grant.action].remove(grant)
        return grant

    def _index(self, grant: Grant) -> None:
        self._by_use[grant.actor, grant.action].append(grant)
