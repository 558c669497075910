"""The one gate. It decides from grants and budgets alone, and never sees a prompt."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

from ..record import Clock
from .grants import OWNER, Actor, Grant, Grants, Tier
from .ledger import Ledger


class Verdict(IntEnum):
    """From least to most permissive."""

    DENY = 0
    PROPOSE = 1
    HOLD = 2
    RUN = 3


@dataclass(frozen=True, slots=True)
class Request:
    actor: Actor
    action: str
    reversible: bool
    destinations: Sequence[str] = ()
    needs_owner: str | None = None


@dataclass(frozen=True, slots=True)
class Decision:
    verdict: Verdict
    rule: str
    """Why, in words that also say what would make it a yes."""
    grants: Sequence[Grant] = ()


class Gate:
    def __init__(self, grants: Grants, ledger: Ledger, clock: Clock) -> None:
        self._grants = grants
        self._ledger = ledger
        self._clock = clock

    def decide(self, request: Request) -> Decision:
        """An agent or app gets the lesser of its own grant and its principal's."""
        decisions = [self._best(actor, request) for actor in _needing_grants(request.actor)]
        if not decisions:
            return Decision(Verdict.RUN, "the owner's own command")
        least = min(decisions, key=lambda decision: decision.verdict)
        grants = [grant for decision in decisions for grant in decision.grants]
        if request.needs_owner and least.verdict is Verdict.RUN:
            return Decision(Verdict.HOLD, f"it needs your approval: {request.needs_owner}", grants)
        return Decision(least.verdict, least.rule, grants)

    def offers(self, actor: Actor, action: str) -> bool:
        """Whether a model should even hear of this action."""
        return all(self._in_force(each, action) for each in _needing_grants(actor))

    def readable(self, actor: Actor, query: str, fields: Sequence[str]) -> list[str]:
        return [
            name
            for name in fields
            if all(
                any(grant.fields is None or name in grant.fields for grant in grants)
                for grants in (self._in_force(each, query) for each in _needing_grants(actor))
            )
        ]

    def _in_force(self, actor: Actor, action: str) -> list[Grant]:
        now = self._clock.now()
        return [grant for grant in self._grants.held(actor, action) if not grant.lapsed(now)]

    def _best(self, actor: Actor, request: Request) -> Decision:
        return max(
            (self._judge(grant, request) for grant in self._grants.held(actor, request.action)),
            key=lambda decision: decision.verdict,
            default=Decision(Verdict.DENY, f"{actor} has no grant for {request.action}"),
        )

    def _judge(self, grant: Grant, request: Request) -> Decision:
        name = f"grant {grant.id} (tier {grant.tier}, {grant.tier.name.lower()})"
        if grant.lapsed(self._clock.now()):
            return Decision(Verdict.DENY, f"{name} has expired")
        if grant.destinations is not None and set(request.destinations) - set(grant.destinations):
            return Decision(Verdict.DENY, f"{name} does not cover this destination")
        quota = grant.limits.get("actions")
        if quota and self._ledger.balance("actions", grant.id, quota).left < 1:
            return Decision(Verdict.DENY, f"{name} has used its {quota.amount:g} actions for now")
        verdict = _TIER_VERDICTS[grant.tier][request.reversible]
        return Decision(verdict, f"{name} {_EXPLANATIONS[verdict]}", [grant])


def _needing_grants(actor: Actor) -> list[Actor]:
    return [each for each in dict.fromkeys([actor, Actor(actor.principal)]) if each != OWNER]


# For an action with no undo, and for one with.
_TIER_VERDICTS = {
    Tier.OBSERVE: (Verdict.DENY, Verdict.DENY),
    Tier.PROPOSE: (Verdict.PROPOSE, Verdict.PROPOSE),
    Tier.REVERSIBLE: (Verdict.PROPOSE, Verdict.RUN),
    Tier.CONFIRMED: (Verdict.HOLD, Verdict.RUN),
    Tier.AUTONOMOUS: (Verdict.RUN, Verdict.RUN),
}

_EXPLANATIONS = {
    Verdict.DENY: "allows only reading",
    Verdict.PROPOSE: "allows only proposing this",
    Verdict.HOLD: "needs your approval for this",
    Verdict.RUN: "allows it",
}
