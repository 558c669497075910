"""What a step is expected to cost, and what it is charged once that is known."""

import math
from collections.abc import Mapping
from typing import Any

from ....providers.contract.actions import Action, Arguments, ExternalAction, Outcome
from ..authority import OWNER, Gate, Payer, Resource
from .steps import Step, Steps

_ACTIONS, _STORAGE = _COUNTED_HERE = Resource.ACTIONS.value, Resource.STORAGE.value
_ALWAYS_REPORTABLE = (Resource.MONEY, Resource.NETWORK)


class Costs:
    def __init__(self, gate: Gate, steps: Steps) -> None:
        self._gate = gate
        self._steps = steps

    def expected(self, action: Action[Any], args: Arguments) -> dict[str, float]:
        """At least its provider's last bill, so that a low estimate cheats a budget only once."""
        cost = _estimate(action, args)
        if isinstance(action, ExternalAction):
            for name, amount in self._steps.last_bill(action.name, action.provider).items():
                cost[name] = max(amount, cost.get(name, 0))
        args_bytes = len(args.model_dump_json(exclude_defaults=True).encode())
        return cost | {_ACTIONS: 1, _STORAGE: cost.get(_STORAGE, 0) + args_bytes}

    def settle(self, step: Step, outcome: Outcome) -> None:
        """Charges what the outcome reports in place of what was reserved, and its result's size."""
        if step.actor == OWNER or not (outcome.cost or outcome.result):
            return
        started = self._steps.start_of(step)
        reserved = started.data["cost"]
        stored = reserved[_STORAGE] + len((outcome.result or "").encode())
        grants = [grant for grant in self._gate.grants if grant.id in started.data["grants"]]
        payer = Payer(step.actor.principal, step.origin.job, grants)
        actual = {**outcome.cost, _STORAGE: stored}
        self._gate.budgets.settle(payer, reserved, actual, started.at)

    def unspent(self, step: Step) -> dict[str, float]:
        """The cost of a step that no provider was ever asked to perform."""
        reserved = self._steps.start_of(step).data["cost"]
        return {name: 0.0 for name in reserved if name not in _COUNTED_HERE}


def believable(claim: Mapping[str, float], action: Action[Any], args: Any) -> dict[str, float]:
    """An outside provider's bill: never below its estimate, and only in resources that it uses."""
    estimate = _estimate(action, args)
    return {
        str(name): max(amount, estimate.get(name, 0))
        for name, amount in claim.items()
        if name in (*estimate, *_ALWAYS_REPORTABLE)
        and name not in _COUNTED_HERE
        and math.isfinite(amount)
    }


def _estimate(action: Action[Any], args: Arguments) -> dict[str, float]:
    return {str(name): max(0.0, each) for name, each in action.estimate(args).items()}
