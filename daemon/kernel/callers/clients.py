"""Companion apps and paired devices. Each is a principal, known by a secret that only it keeps."""

import secrets
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from hashlib import sha256

from ....providers.contract.errors import Refusal
from ..authority import OWNER, Actor, Grant
from ..executor import Executor
from ..record import Record, View
from ..words.names import ambiguous, closest, tidy_name

MAX_CLIENTS = 256
LINK_LIFETIME_S = 600.0
_SECRET_BYTES = 24


class Kind(StrEnum):
    TOKEN = "token"
    DEVICE = "device"


@dataclass(frozen=True, slots=True)
class Rights:
    as_owner: bool = False
    grants: Sequence[Grant] = ()
    """Their principal is filled in when they are given."""


@dataclass(frozen=True, slots=True)
class Client:
    principal: str
    """Never used twice, so that a new client inherits nothing from a revoked namesake."""
    kind: Kind
    name: str
    as_owner: bool
    created_at: float


@dataclass(frozen=True, slots=True)
class _Invitation:
    name: str | None
    rights: Rights
    expires_at: float


CLIENTS = View(
    "clients",
    """principal TEXT PRIMARY KEY, kind TEXT, name TEXT, as_owner INTEGER DEFAULT FALSE,
    created_at REAL, digest BLOB UNIQUE""",
)
CLIENTS.run_on(
    "client.admitted", "INSERT INTO clients VALUES (:stream, :kind, :name, FALSE, :at, :digest)"
)
CLIENTS.run_on(
    "client.allowed", "UPDATE clients SET as_owner = :as_owner WHERE principal = :stream"
)
CLIENTS.run_on("client.revoked", "UPDATE clients SET digest = NULL WHERE principal = :stream")


class Clients:
    """Admits, pairs and revokes tokens and devices, and keeps their grants in step."""

    def __init__(self, record: Record, executor: Executor) -> None:
        self._record = record
        self._executor = executor
        self._invitations: dict[bytes, _Invitation] = {}

    def __iter__(self) -> Iterator[Client]:
        return iter(self._select("TRUE ORDER BY rowid"))

    def get(self, principal: str) -> Client | None:
        return next(iter(self._select("principal = ?", principal)), None)

    def holding(self, secret: str) -> Client | None:
        return next(iter(self._select("digest = ?", _digest(secret))), None)

    def named(self, typed: str) -> Client:
        found = self._find(typed)
        if found[1:]:
            raise ambiguous(typed, (each.name for each in found))
        if found:
            return found[0]
        raise Refusal(
            "unknown_name", f"no token or device is called {typed!r}; see `waypost token list`"
        )

    def admit(self, kind: Kind, name: str, rights: Rights) -> tuple[Client, str]:
        """Returns its secret too, this once. The record keeps only a hash of it."""
        name, secret = self._free(name), secrets.token_hex(_SECRET_BYTES)
        principal, number = f"{kind}:{name}", 1
        while self._record.one("SELECT 1 FROM clients WHERE principal = ?", principal):
            principal = f"{kind}:{name}#{(number := number + 1)}"
        data = {"kind": kind.value, "name": name, "digest": _digest(secret)}
        self._record.append(principal, "client.admitted", OWNER.principal, data)
        return self.allow(self.named(principal), rights), secret

    def allow(self, client: Client, rights: Rights) -> Client:
        """Replaces all that it was allowed."""
        data = {"name": client.name, "as_owner": rights.as_owner}
        event = self._record.append(client.principal, "client.allowed", OWNER.principal, data)
        self._end_grants(client)
        for grant in rights.grants:
            actor = Actor(client.principal, grant.actor.via)
            self._executor.gate.grants.give(replace(grant, actor=actor), [event.seq])
        return replace(client, as_owner=rights.as_owner)

    def revoke(self, client: Client) -> None:
        data = {"name": client.name}
        self._record.append(client.principal, "client.revoked", OWNER.principal, data)
        self._end_grants(client)

    def grants(self, client: Client) -> list[Grant]:
        return [g for g in self._executor.gate.grants if g.actor.principal == client.principal]

    def invite(self, name: str | None, rights: Rights) -> str:
        """A code that pairs one device. It is kept only in memory, and only for minutes."""
        now, code = self._record.clock.now(), secrets.token_urlsafe(_SECRET_BYTES)
        self._invitations = {
            digest: each for digest, each in self._invitations.items() if now < each.expires_at
        }
        invitation = _Invitation(name and self._free(name), rights, now + LINK_LIFETIME_S)
        self._invitations[_digest(code)] = invitation
        return code

    def pair(self, code: str) -> tuple[Client, str]:
        invitation = self._invitations.pop(_digest(code), None)
        if invitation is None or self._record.clock.now() >= invitation.expires_at:
            raise Refusal(
                "unauthenticated", "this link is used up or too old; make another: waypost console"
            )
        numbered = (f"phone {number}" for number in range(1, MAX_CLIENTS + 2))
        name = invitation.name or next(each for each in numbered if not self._find(each))
        return self.admit(Kind.DEVICE, name, invitation.rights)

    def _end_grants(self, client: Client) -> None:
        for grant in self.grants(client):
            self._executor.revoke(grant.id)

    def _free(self, name: str) -> str:
        if ":" in name:
            raise Refusal("invalid_name", "a token's or device's name has no colon; leave it out")
        if self._find(name):
            raise Refusal("name_taken", f"{name!r} is in use; revoke it, or pick another name")
        if len(list(self)) >= MAX_CLIENTS:
            raise Refusal("too_many", f"a node has at most {MAX_CLIENTS} tokens; revoke one first")
        return tidy_name(name)

    def _find(self, typed: str) -> list[Client]:
        return closest(typed, self, lambda one: (one.name, one.principal, f"{one.kind}:{one.name}"))

    def _select(self, condition: str, *values: object) -> list[Client]:
        rows = self._record.rows(
            "SELECT principal, kind, name, as_owner, created_at FROM clients"
            f" WHERE digest IS NOT NULL AND {condition}",
            *values,
        )
        return [Client(who, Kind(kind), name, bool(own), at) for who, kind, name, own, at in rows]


def _digest(secret: str) -> bytes:
    """A fast hash will do, since the secret is 192 random bits."""
    return sha256(secret.encode(errors="replace")).digest()
