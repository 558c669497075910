"""proposal -> gate -> record -> provider -> receipt, for every action and every actor."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import cbor2
from pydantic import ValidationError

from ...providers.contract.actions import (
    Action,
    Binding,
    Outcome,
    Permit,
    Query,
    ReversibleAction,
    State,
)
from ...providers.contract.errors import Refusal
from ..authority import OWNER, Actor, Decision, Gate, Ledger, Request, Verdict
from ..ids import new_id
from ..invalid import first_fault
from ..record import Record
from ..record.events import SALT_BYTES, salted_hash
from .steps import Step, Steps


@dataclass(frozen=True, slots=True)
class Proposal:
    """A bound call, and what the gate says to it at this moment."""

    actor: Actor
    action: Action[Any]
    binding: Binding[Any]
    decision: Decision

    @property
    def args(self) -> dict[str, Any]:
        args: dict[str, Any] = self.binding.args.model_dump(mode="json", exclude_defaults=True)
        return args

    def fingerprint(self, salt: bytes) -> bytes:
        call = [self.action.name, self.args, self.binding.destinations, self.action.provider]
        return salted_hash(salt, cbor2.dumps(call, canonical=True))


class Executor:
    def __init__(self, record: Record, gate: Gate, ledger: Ledger) -> None:
        self._record = record
        self._gate = gate
        self._ledger = ledger
        self.steps = Steps(record)
        self.actions: dict[str, Action[Any]] = {}
        self.queries: dict[str, Query] = {}

    def register(self, *provided: Action[Any] | Query) -> None:
        for each in provided:
            if isinstance(each, Query):
                self.queries[each.name] = each
            else:
                self.actions[each.name] = each

    def offered(self, actor: Actor) -> list[Action[Any]]:
        return [action for name, action in self.actions.items() if self._gate.offers(actor, name)]

    def read(self, actor: Actor, name: str, fields: Sequence[str]) -> list[dict[str, Any]] | None:
        """A query's rows with just these fields, or None unless all of them are granted."""
        if self._gate.readable(actor, name, fields) != list(fields):
            return None
        return [{field: row[field] for field in fields} for row in self.queries[name].rows()]

    def consider(self, actor: Actor, name: str, args: Mapping[str, Any]) -> Proposal:
        """Validates, binds and asks the gate, with no effect and no event."""
        action = self.actions.get(name)
        if action is None:
            known = ", ".join(self.actions)
            raise Refusal("unknown_action", f"there is no action {name!r}; there are {known}")
        try:
            binding = action.bind(action.arguments.model_validate(args))
        except ValidationError as error:
            raise Refusal("invalid_arguments", f"{name}: {first_fault(error)}") from None
        reversible = isinstance(action, ReversibleAction)
        request = Request(actor, name, reversible, binding.destinations, binding.needs_owner)
        return Proposal(actor, action, binding, self._gate.decide(request))

    def submit(
        self, actor: Actor, name: str, args: Mapping[str, Any], causes: Sequence[int] = ()
    ) -> Step:
        """Runs, holds or rejects a call. Only a malformed one raises, and leaves no trace."""
        proposal = self.consider(actor, name, args)
        decision, step_id, salt = proposal.decision, new_id(), os.urandom(SALT_BYTES)
        data = {
            "action": name,
            "via": actor.via,
            "provider": proposal.action.provider,
            "destinations": proposal.binding.destinations,
            "fingerprint": proposal.fingerprint(salt),
            "verdict": decision.verdict.name.lower(),
            "rule": decision.rule,
        }
        blobs = {"call": cbor2.dumps([salt, proposal.args])}
        event = self._record.append(
            step_id, "step.proposed", actor.principal, data, causes=causes, blobs=blobs
        )
        if decision.verdict is Verdict.RUN:
            self._run(step_id, proposal, event.seq)
        elif decision.verdict is not Verdict.HOLD:
            self.steps.report(step_id, Outcome(State.REJECTED, decision.rule), [event.seq])
        return self.steps.get(step_id)

    def approve(self, step_id: str) -> Step:
        """Runs a held step, if it still means what it did and its grant still stands."""
        step = self._awaiting_decision(step_id)
        proposal = self.consider(step.actor, step.action, step.args)
        if proposal.fingerprint(step.salt) != step.fingerprint:
            raise self._reject(step, "its destination or arguments changed after it was proposed")
        if proposal.decision.verdict < Verdict.HOLD:
            raise self._reject(step, proposal.decision.rule)
        approval = self._record.append(
            step.id, "step.approved", OWNER.principal, {"fingerprint": step.fingerprint}
        )
        self._run(step.id, proposal, step.last_event, approval.seq)
        return self.steps.get(step.id)

    def deny(self, step_id: str) -> Step:
        step = self._awaiting_decision(step_id)
        self._reject(step, "the owner denied it")
        return self.steps.get(step.id)

    def undo(self, step_id: str) -> Step:
        step = self.steps.get(step_id)
        action = self.actions[step.action]
        if not isinstance(action, ReversibleAction):
            raise Refusal("no_undo", f"{step.action} has no undo")
        if step.state is not State.COMMITTED:
            raise Refusal("no_undo", f"{step.id} is {step.state}, so there is nothing to undo")
        action.undo(Permit(step.id, OWNER.principal, step.last_event))
        undone = Outcome(State.COMPENSATED, "the owner undid it")
        self.steps.report(step.id, undone, [step.last_event])
        return self.steps.get(step.id)

    def describe(self, step: Step) -> str:
        action = self.actions[step.action]
        return action.describe(action.arguments.model_validate(step.args))

    def _awaiting_decision(self, step_id: str) -> Step:
        step = self.steps.get(step_id)
        if not step.held:
            raise Refusal(
                "not_held",
                f"{step.id} is already decided ({step.state}), so nothing was done; "
                f"see `waypost trace {step.id}`",
            )
        return step

    def _reject(self, step: Step, reason: str) -> Refusal:
        self.steps.report(step.id, Outcome(State.REJECTED, reason), [step.last_event])
        return Refusal("denied", f"{step.id} was not run: {reason}; ask again")

    def _run(self, step_id: str, proposal: Proposal, *causes: int) -> None:
        principal, grants = proposal.actor.principal, proposal.decision.grants
        data = {"grants": [grant.id for grant in grants]}
        started = self._record.append(step_id, "step.started", principal, data, causes=causes)
        quotas = [("actions", grant.id, 1.0) for grant in grants if "actions" in grant.limits]
        self._ledger.spend(principal, quotas, [started.seq])
        permit = Permit(step_id, principal, started.seq)
        try:
            outcome = proposal.action.perform(permit, proposal.binding.args)
        except Refusal as refusal:
            outcome = Outcome(State.FAILED, str(refusal))
        self.steps.report(step_id, outcome, [started.seq])
