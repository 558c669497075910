"""The ledger as the mesh engine sees it: an allowance of seconds for each account."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from ...mesh import (
    EMERGENCY_ACCOUNT,
    MESH_ACCOUNT,
    RELAY_ACCOUNT,
    Allowance,
    RelayFor,
    Transmission,
)
from ...providers.contract.links import Measured
from ..kernel.authority import HOUR_S, OWNER, Actor, Balance, Grant, Grants, Ledger, Limit, Tier
from ..kernel.config import Airtime
from ..kernel.record import Clock
from ..sensors.energy import Energy, Work
from .contacts import GUEST
from .manners import AirReport, manner_of

AIRTIME = "airtime"
REPEATS = "repeats"
"""The airtime that other radios are estimated to spend on repeating our mail's frames."""
RELAY_ACTION = "mesh.relay"
_RELAY_CLIENTS = {RelayFor.EVERYONE: Actor("everyone"), RelayFor.CONTACTS: Actor("contacts")}
DEFAULT_RELAY_AIRTIME_S = 180.0
OTHERS_ACCOUNT = "others"
"""Counts all principals with no limit of their own together, since there may be any number."""
STRANGERS_ACCOUNT = "strangers"
"""A part of that, for all stock radios that are not enrolled."""
_STRANGERS_DUTY_SHARE = 0.15

_LINK = "link:"
_WORK = {OWNER.principal: Work.MAIL, MESH_ACCOUNT: Work.MAIL, EMERGENCY_ACCOUNT: Work.EMERGENCY}
# Some channels are busy all day. After this wait, an account may use a trickle of its budget.
_PATIENCE_S = 900.0
_TRICKLE_SHARE = 0.1
_CHANNEL_WINDOW_S = 60.0


class _Bound(NamedTuple):
    left_s: float
    more_at: float | None
    reason: str
    """What to say if that is too little."""


def relay_grant(clients: RelayFor, airtime_s: float = DEFAULT_RELAY_AIRTIME_S) -> Grant:
    limits = {AIRTIME: Limit(airtime_s, HOUR_S)}
    return Grant(_RELAY_CLIENTS[clients], RELAY_ACTION, Tier.AUTONOMOUS, limits=limits)


class AirtimeBudgets:
    """Charges each frame to its accounts, and says how much airtime each has left."""

    def __init__(
        self,
        ledger: Ledger,
        grants: Grants,
        energy: Energy,
        clock: Clock,
        config: Airtime,
    ) -> None:
        self._ledger = ledger
        self._grants = grants
        self._energy = energy
        self._clock = clock
        self._config = config
        self._reports: dict[str, AirReport] = {}
        self.is_stranger: Callable[[str], bool]
        """Set by `Mail.add_guests`."""

    def relaying(self) -> tuple[RelayFor, Limit]:
        """Carrying others' mail is a standing grant, so revoking it stops the relay."""
        for clients, actor in _RELAY_CLIENTS.items():
            for grant in self._grants.held(actor, RELAY_ACTION):
                return clients, grant.limits[AIRTIME]
        return RelayFor.NOBODY, Limit(0, HOUR_S)

    def limits(self) -> dict[str, Limit]:
        """For each kind of traffic."""
        duty_s = HOUR_S * min((each.duty_cycle for each in self._reports.values()), default=1)
        strangers_s = min(self._config.strangers, _STRANGERS_DUTY_SHARE * duty_s)
        return {
            OWNER.principal: Limit(self._config.own, HOUR_S),
            MESH_ACCOUNT: Limit(self._config.mesh, HOUR_S),
            RELAY_ACCOUNT: self.relaying()[1],
            OTHERS_ACCOUNT: Limit(self._config.others, HOUR_S),
            STRANGERS_ACCOUNT: Limit(strangers_s, HOUR_S),
            EMERGENCY_ACCOUNT: Limit(self._config.emergency, HOUR_S),
        }

    def accounts(self) -> list[str]:
        """Each kind of traffic, and then each principal that has sent lately."""
        spenders = (each for each in self._ledger.accounts(AIRTIME) if not each.startswith(_LINK))
        return list(dict.fromkeys([*self.limits(), *spenders]))

    def part_of(self, account: str) -> str | None:
        """The account that also counts what this one spends."""
        return next(iter(self._payers(account)[1:]), None)

    def link_accounts(self) -> list[str]:
        """Between them they count every frame once, also on links that are gone."""
        return [each for each in self._ledger.accounts(AIRTIME) if each.startswith(_LINK)]

    def limit(self, account: str) -> Limit:
        return self._own_limit(account) or Limit(self._config.each_other, HOUR_S)

    def balance(self, account: str) -> Balance:
        return self._ledger.balance(AIRTIME, account, self.limit(account))

    def get(self, account: str, /) -> Allowance:
        bound = self._tightest(account)
        return Allowance(bound.left_s, bound.more_at)

    def bundle_account(self, principal: str) -> str:
        """Guests share one account's turns on the air, so that a crowd of them gets no more."""
        return self._payers(principal)[:2][-1] if principal.startswith(GUEST) else principal

    def why_held(self, account: str) -> str:
        """For mail that the engine reports as waiting on this account's budget."""
        return self._tightest(account).reason

    def recent(self, link: str) -> list[tuple[float, float]]:
        """A little over an hour, since a frame goes on the air some time after it is charged."""
        return self._ledger.recent(AIRTIME, _LINK + link, HOUR_S + 2 * _CHANNEL_WINDOW_S)

    def charge(self, transmission: Transmission) -> None:
        self.spend(transmission.link, transmission.charges, transmission.repeats_s)

    def spend(
        self, link: str, seconds_by_account: Mapping[str, float], repeats_s: float = 0
    ) -> None:
        if not (airtime_s := sum(seconds_by_account.values())):
            return
        shares = seconds_by_account.items()
        charges = [(AIRTIME, _LINK + link, airtime_s), (REPEATS, MESH_ACCOUNT, repeats_s)]
        charges += [(AIRTIME, payer, s) for account, s in shares for payer in self._payers(account)]
        charges += self._energy.airtime_charges((_work(account), s) for account, s in shares)
        self._ledger.spend(OWNER.principal, charges)
        if air := self._reports.get(link):
            air.sent_s += airtime_s

    def link_up(self, link: str, duty_cycle: float) -> None:
        self._reports.setdefault(link, AirReport(duty_cycle)).duty_cycle = duty_cycle

    def link_down(self, link: str) -> None:
        self._reports.pop(link, None)

    def hear(self, link: str, report: Measured) -> None:
        """Only our own radio is believed: anyone can send another's report."""
        busy, sent = (report.values.get(name) for name in ("channel_utilization", "air_util_tx"))
        if report.address is not None or link not in self._reports or busy is sent is None:
            return
        ours = self._ledger.recent(AIRTIME, _LINK + link, _CHANNEL_WINDOW_S)
        our_percent = 100 * sum(seconds for _, seconds in ours) / _CHANNEL_WINDOW_S
        self._reports[link].report(
            self._clock.now(),
            others_percent=max(0.0, float(busy or 0) - our_percent),
            sent_s=max(0.0, float(sent or 0)) / 100 * HOUR_S,
        )

    def air_reports(self) -> dict[str, AirReport]:
        """Those with a fresh report."""
        now = self._clock.now()
        return {link: each for link, each in self._reports.items() if now < each.stale_at}

    def _own_limit(self, account: str) -> Limit | None:
        return self.limits().get(account) or max(
            (
                grant.limits[AIRTIME]
                for grant in self._grants.of(Actor(account))
                if AIRTIME in grant.limits and grant.in_force(self._clock.now())
            ),
            key=lambda limit: limit.amount / limit.per_s,
            default=None,
        )

    def _payers(self, account: str) -> list[str]:
        if account == STRANGERS_ACCOUNT or self.is_stranger(account):
            return list(dict.fromkeys([account, STRANGERS_ACCOUNT, OTHERS_ACCOUNT]))
        return [account] if self._own_limit(account) else [account, OTHERS_ACCOUNT]

    def _tightest(self, account: str) -> _Bound:
        return min(self._bounds(account), key=lambda bound: bound.left_s)

    def _bounds(self, account: str) -> Iterator[_Bound]:
        if reason := self._energy.paused(_work(account)):
            # A call for help needs receipts and answers too, so they never stop altogether.
            yield (
                self._trickle(account, reason)
                if account == MESH_ACCOUNT
                else _Bound(0, None, reason)
            )
        for payer in self._payers(account):
            balance = self.balance(payer)
            yield _Bound(balance.left, balance.refills_at, "the airtime budget is used up for now")
        for air in self.air_reports().values():
            yield from self._air_bounds(account, air)

    def _air_bounds(self, account: str, air: AirReport) -> Iterator[_Bound]:
        manner = manner_of(account)
        left_s = manner.duty_share * air.duty_cycle * HOUR_S - air.sent_s
        reason = "the radio has used most of its duty cycle, counting what it repeats for others"
        yield _Bound(max(0.0, left_s), air.stale_at, reason)
        if (busy_since := air.busy_since.get(manner)) is not None:
            reason = f"giving way, since the channel is busy ({air.others_percent:.0f} %)"
            waited = self._clock.now() >= busy_since + _PATIENCE_S
            left_s = self._trickle(account, reason).left_s if waited else 0.0
            yield _Bound(left_s, air.stale_at, reason)

    def _trickle(self, account: str, reason: str) -> _Bound:
        balance, trickle_s = self.balance(account), _TRICKLE_SHARE * self.limit(account).amount
        return _Bound(max(0.0, trickle_s - balance.used), balance.refills_at, reason)


def _work(account: str) -> Work:
    return _WORK.get(account, Work.RELAY)
