"""Who is calling, and what they may call and see."""

from collections.abc import Sequence
from dataclasses import dataclass

from ....providers.contract.errors import Failure, Refusal
from ...core import Core
from ...kernel.authority import OWNER, Actor, Grant, Switch
from ...kernel.authority.gaps import latest_gap
from ...kernel.authority.reserved import barred
from .reach import Reach, reach_of

MAX_PAGE = 500
"""For tokens and devices, since mail waits while a page is read."""


@dataclass(frozen=True, slots=True)
class Caller:
    """The owner on the socket, or a token or device."""

    principal: str
    name: str
    as_owner: bool

    @property
    def actor(self) -> Actor:
        """Who the gate is told is asking."""
        return OWNER if self.as_owner else Actor(self.principal)

    def grants(self, core: Core, name: str) -> list[Grant]:
        now = core.clock.now()
        return [grant for grant in core.grants.held(self.actor, name) if grant.in_force(now)]

    def reaches(self, core: Core, operation: str) -> bool:
        match reach_of(operation):
            case Reach.ANYONE:
                return True
            case Reach.ALLOWED:
                return self.as_owner or bool(self.grants(core, operation))
            case Reach.OWNER:
                return self.as_owner
            case Reach.SOCKET:
                return self == LOCAL_OWNER

    def require(self, core: Core, operation: str) -> None:
        if self.reaches(core, operation):
            return
        if reach_of(operation) is Reach.SOCKET:
            raise Refusal(Failure.DENIED_CAPABILITY, f"{operation} works only on the node itself")
        raise self.lacks(operation if reach_of(operation) is Reach.ALLOWED else "owner", operation)

    def require_action(self, core: Core, action: str) -> None:
        """Call it before binding the arguments, since an error in those could name a contact."""
        if reason := barred(self.actor, action):
            raise Refusal(Failure.DENIED_CAPABILITY, reason)
        if not core.gate.offers(self.actor, action):
            raise self.lacks(action, action)

    def lacks(self, right: str, to_use: str) -> Refusal:
        return Refusal(
            Failure.DENIED_CAPABILITY,
            f"{self.name} may not use {to_use}; it needs --allow {right} (`waypost token allow`)",
        )

    def correspondents(self, core: Core, operation: str) -> Sequence[str] | None:
        """The keys of those whose mail it may read through an operation. None means anyone's."""
        grants = self.grants(core, operation)
        if self.as_owner or any(grant.destinations is None for grant in grants):
            return None
        return [key for grant in grants for key in grant.destinations or ()]

    def covers(self, core: Core, operation: str, field: str, key: str | None = None) -> bool:
        """Whether one grant allows both this field and, if one is given, this contact."""
        return self.as_owner or any(
            grant.covers_fields([field])
            and (key is None or grant.destinations is None or key in grant.destinations)
            for grant in self.grants(core, operation)
        )

    def page(self, limit: int | None) -> int | None:
        return limit if self == LOCAL_OWNER else min(limit or MAX_PAGE, MAX_PAGE)


LOCAL_OWNER = Caller(OWNER.principal, "the owner", as_owner=True)


def identify(core: Core, principal: str) -> Caller:
    """Asked anew in every turn, so that a revocation reaches connections that are open."""
    if principal == OWNER.principal:
        return LOCAL_OWNER
    if client := core.clients.get(principal):
        gap = latest_gap(core.record) if Switch.REVIEW in core.gate.switches.on else None
        if gap and client.created_at <= gap.at:
            raise Refusal(
                "in_review",
                "this node lost part of its record, and lets no token or device in until its owner "
                "runs `waypost recovery accept`",
            )
        return Caller(client.principal, client.name, client.as_owner)
    raise Refusal("unauthenticated", "this token or device was revoked; ask for a new one")


def authenticate(core: Core, secret: str) -> str:
    """The principal that a token or a device's cookie stands for."""
    if client := core.clients.holding(secret):
        return client.principal
    raise Refusal(
        "unauthenticated", "this token or device is unknown or revoked; ask for a new one"
    )
