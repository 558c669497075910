"""The one gate: the rules, applied to the node as it stands."""

from collections.abc import Callable, Sequence

from ..record import Clock
from .budgets import Budgets, Payer
from .grants import Actor, Grant, Grants, Tier
from .reserved import barred
from .rules import Decision, Request, Situation, judge, needing_grants
from .switches import Switches


class Gate:
    def __init__(
        self,
        grants: Grants,
        budgets: Budgets,
        switches: Switches,
        clock: Clock,
        ceiling: Tier,
    ) -> None:
        self.grants = grants
        self.budgets = budgets
        self.switches = switches
        self._clock = clock
        self.ceiling = ceiling
        self.is_revoked: Callable[[str], bool] = lambda principal: False
        """Whether a principal's key is no longer trusted. The address book answers it."""

    def decide(self, request: Request) -> Decision:
        return judge(request, self.situation(request))

    def situation(self, request: Request) -> Situation:
        principal = request.actor.principal
        return Situation(
            now=self._clock.now(),
            grants=self.grants.held,
            shortfall=lambda grants: self.budgets.shortfall(
                Payer(principal, request.job, grants), request.cost
            ),
            spent_until=self.budgets.spent_until(request.cost),
            switches=frozenset(self.switches.on),
            ceiling=self.ceiling,
            revoked=self.is_revoked(principal),
        )

    def offers(self, actor: Actor, action: str) -> bool:
        """Whether a model should even hear of this action."""
        is_granted = all(self._in_force(each, action) for each in needing_grants(actor))
        return is_granted and not barred(actor, action)

    def readable(self, actor: Actor, query: str, fields: Sequence[str]) -> bool:
        return not self.is_revoked(actor.principal) and all(
            any(grant.covers_fields(fields) for grant in self._in_force(each, query))
            for each in needing_grants(actor)
        )

    def _in_force(self, actor: Actor, action: str) -> list[Grant]:
        now = self._clock.now()
        return [grant for grant in self.grants.held(actor, action) if grant.in_force(now)]
