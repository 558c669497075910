"""What the node can do, and how a call becomes a proposal: validated, bound and judged."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import cbor2
from pydantic import ValidationError

from ....providers.contract.actions import Action, Binding, Effect, ExternalAction, Query
from ....providers.contract.errors import Failure, Refusal
from ..authority import Actor, Cap, Decision, Gate, Payer, Request, Verdict
from ..authority.rules import ungranted
from ..record.events import salted_hash
from ..words.invalid import first_fault
from .costs import Costs
from .order import place_of
from .steps import Origin, Steps

ALONE = Origin()


class Proposal(NamedTuple):
    """A bound call, and what the gate says to it at this moment."""

    action: Action[Any]
    binding: Binding[Any]
    args: dict[str, Any]
    """The bound arguments as they are stored."""
    request: Request
    decision: Decision
    choice: str = ""
    """Why this provider, where there are several."""

    def fingerprint(self, salt: bytes) -> bytes:
        call = [self.action.name, self.args, self.binding.destinations, self.action.provider]
        return salted_hash(salt, cbor2.dumps(call, canonical=True))


class Catalogue:
    """Every action and query that the node has, and their providers."""

    def __init__(self, gate: Gate, steps: Steps, costs: Costs) -> None:
        self._gate = gate
        self._steps = steps
        self._costs = costs
        self._actions: dict[str, dict[str, Action[Any]]] = {}
        """By name, and then by provider."""
        self.queries: dict[str, Query] = {}
        self.complete: Callable[[], None] = lambda: None
        """Has the optional parts register their actions, which costs time and memory."""

    def register(self, *provided: Action[Any] | Query) -> None:
        for each in provided:
            if isinstance(each, Query):
                self.queries[each.name] = each
            else:
                self._actions.setdefault(each.name, {})[each.provider] = each

    def withdraw(self, name: str) -> None:
        del self._actions[name]

    def names(self) -> list[str]:
        self.complete()
        return sorted(self._actions, key=place_of)

    def is_registered(self, name: str) -> bool:
        """Unlike the other methods, this starts no optional part to find out."""
        return name in self._actions

    def providers(self, name: str) -> Mapping[str, Action[Any]]:
        """Empty if there is no such action."""
        if name not in self._actions:
            self.complete()
        return self._actions.get(name, {})

    def each_action(self) -> list[Action[Any]]:
        """One for each name. Its other providers take the same arguments."""
        return [next(iter(self._actions[name].values())) for name in self.names()]

    def offered(self, actor: Actor) -> list[Action[Any]]:
        return [
            action
            for action in self.each_action()
            if self._gate.offers(actor, action.name) and not (action.in_person and actor.via)
        ]

    def get(self, name: str, provider: str) -> Action[Any] | None:
        return self.providers(name).get(provider)

    def find(self, name: str, provider: str) -> Action[Any]:
        if action := self.get(name, provider):
            return action
        raise Refusal(Failure.MISSING_PROVIDER, f"{provider} no longer provides {name}")

    def read(self, actor: Actor, name: str, fields: Sequence[str]) -> list[dict[str, Any]] | None:
        """A query's rows with just these fields, or None unless all of them are granted."""
        if name not in self.queries or not self._gate.readable(actor, name, fields):
            return None
        return [{field: row[field] for field in fields} for row in self.queries[name].rows()]

    def consider(
        self, actor: Actor, name: str, args: Mapping[str, Any], origin: Origin = ALONE
    ) -> Proposal:
        """Chooses the provider that discloses least. It has no effect and writes no event."""
        if not self.providers(name):
            known = ", ".join(action.name for action in self.offered(actor)) or "none"
            raise Refusal("unknown_action", f"there is no action {name!r}; there are {known}")
        providers = sorted(self._actions[name].values(), key=lambda each: len(each.discloses_to))
        proposals, passed_over = [], []
        for action in providers:
            if reason := action.unavailable():
                passed_over.append(f"{action.provider} is unavailable: {reason}")
                continue
            proposals.append(proposal := self.propose(actor, action, args, origin))
            if proposal.decision.verdict >= Verdict.HOLD:
                if providers[1:]:
                    choice = [f"{action.provider} discloses least of those left", *passed_over]
                    proposal = proposal._replace(choice="; ".join(choice))
                return self._unless_crowded(proposal)
            passed_over.append(f"{action.provider} is refused: {proposal.decision.rule}")
        if not proposals:
            raise Refusal(Failure.MISSING_PROVIDER, "; ".join(passed_over))
        return proposals[0]

    def propose(
        self,
        actor: Actor,
        action: Action[Any],
        args: Mapping[str, Any],
        origin: Origin,
        paid: bool = False,
    ) -> Proposal:
        binding = self._bind(actor, action, args)
        request = Request(
            actor=actor,
            action=action.name,
            provider=action.provider,
            reads_only=action.effect is Effect.READ,
            reversible=self._has_working_undo(action),
            in_person=action.in_person,
            destinations=binding.destinations,
            third_parties=action.discloses_to,
            fields=binding.fields,
            labels=origin.labels,
            needs_owner=binding.needs_owner or self._widening(action),
            cost={} if paid else self._costs.expected(action, binding.args),
            job=origin.job,
        )
        stored = binding.args.model_dump(mode="json", exclude_defaults=True)
        return Proposal(action, binding, stored, request, self._gate.decide(request))

    def _bind(self, actor: Actor, action: Action[Any], args: Mapping[str, Any]) -> Binding[Any]:
        try:
            return action.bind(action.arguments.model_validate(args))
        except ValidationError as error:
            raise Refusal("invalid_arguments", f"{action.name}: {first_fault(error)}") from None
        except Refusal:
            if self._gate.offers(actor, action.name) and not self._gate.is_revoked(actor.principal):
                raise
            # Its words, such as "did you mean Maya?", would tell anyone what is on this node.
            raise Refusal(Failure.DENIED_CAPABILITY, ungranted(actor, action.name)) from None

    def _has_working_undo(self, action: Action[Any]) -> bool:
        """An outside provider's undo is believed in, unless its latest undo failed."""
        return action.reversal is not None and not (
            isinstance(action, ExternalAction)
            and self._steps.last_undo_failed(action.name, action.provider)
        )

    def _unless_crowded(self, proposal: Proposal) -> Proposal:
        if proposal.decision.verdict is not Verdict.HOLD:
            return proposal
        principal = proposal.request.actor.principal
        most = self._gate.budgets.cap(Cap.HELD, Payer(principal))
        if self._steps.count_held(principal) < most:
            return proposal
        rule = f"{most:g} steps wait for approval already ({Cap.HELD}); see `waypost held`"
        return proposal._replace(decision=Decision(Verdict.DENY, rule, Failure.QUOTA))

    def _widening(self, action: Action[Any]) -> str | None:
        """Why the owner must approve, if another provider would disclose to fewer parties."""
        if not action.discloses_to:
            return None
        providers = self._actions[action.name].values()
        narrowest = min(providers, key=lambda each: len(each.discloses_to))
        extra = sorted(set(action.discloses_to) - set(narrowest.discloses_to))
        return f"through {action.provider}, {', '.join(extra)} would see it too" if extra else None
