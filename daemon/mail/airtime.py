"""The ledger as the mesh engine sees it: an allowance of seconds for each account."""

from ...mesh import (
    EMERGENCY_ACCOUNT,
    MESH_ACCOUNT,
    RELAY_ACCOUNT,
    Allowance,
    RelayFor,
    Transmission,
)
from ..authority import HOUR_S, OWNER, Actor, Balance, Grant, Grants, Ledger, Limit, Tier
from ..config import Airtime

AIRTIME = "airtime"
RELAY_ACTION = "mesh.relay"
_RELAY_CLIENTS = {RelayFor.EVERYONE: Actor("everyone"), RelayFor.CONTACTS: Actor("contacts")}
DEFAULT_RELAY_AIRTIME_S = 180.0


def relay_grant(clients: RelayFor, airtime_s: float = DEFAULT_RELAY_AIRTIME_S) -> Grant:
    limits = {AIRTIME: Limit(airtime_s, HOUR_S)}
    return Grant(_RELAY_CLIENTS[clients], RELAY_ACTION, Tier.AUTONOMOUS, limits=limits)


class AirtimeBudgets:
    def __init__(self, ledger: Ledger, grants: Grants, config: Airtime) -> None:
        self._ledger = ledger
        self._grants = grants
        self._config = config

    def relaying(self) -> tuple[RelayFor, Limit]:
        """Carrying others' mail is a standing grant, so revoking it stops the relay."""
        for clients, actor in _RELAY_CLIENTS.items():
            for grant in self._grants.held(actor, RELAY_ACTION):
                return clients, grant.limits[AIRTIME]
        return RelayFor.NOBODY, Limit(0, HOUR_S)

    def limits(self) -> dict[str, Limit]:
        return {
            OWNER.principal: Limit(self._config.own, HOUR_S),
            MESH_ACCOUNT: Limit(self._config.mesh, HOUR_S),
            RELAY_ACCOUNT: self.relaying()[1],
            EMERGENCY_ACCOUNT: Limit(self._config.emergency, HOUR_S),
        }

    def balance(self, account: str) -> Balance | None:
        limit = self.limits().get(account)
        return self._ledger.balance(AIRTIME, account, limit) if limit else None

    def get(self, account: str, /) -> Allowance | None:
        balance = self.balance(account)
        return Allowance(balance.left, balance.refills_at) if balance else None

    def recent(self, link: str) -> list[tuple[float, float]]:
        return self._ledger.recent(AIRTIME, f"link:{link}", HOUR_S)

    def charge(self, transmission: Transmission) -> None:
        charges = {f"link:{transmission.link}": transmission.airtime_s, **transmission.charges}
        self._ledger.spend(
            OWNER.principal, [(AIRTIME, account, seconds) for account, seconds in charges.items()]
        )
