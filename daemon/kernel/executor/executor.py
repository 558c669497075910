"""proposal -> gate -> record -> provider -> receipt, for every action and every actor."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import cbor2

from ....providers.contract.actions import Action, Effect, LocalAction, Outcome, Permit, State
from ....providers.contract.errors import Failure, Refusal
from ..authority import OWNER, Actor, Cap, Gate, Grant, Payer, Request, Verdict
from ..record import Record
from ..record.events import SALT_BYTES
from ..words.ids import new_id
from .catalogue import ALONE, Catalogue, Proposal
from .costs import Costs
from .errands import Errands, Task
from .steps import Origin, Step, Steps


class Executor:
    """Records each proposal as a step, and runs, holds, stops or undoes it."""

    def __init__(self, record: Record, gate: Gate) -> None:
        self._record = record
        self.gate = gate
        self.steps = Steps(record)
        self._costs = Costs(gate, self.steps)
        self.catalogue = Catalogue(gate, self.steps, self._costs)
        self.errands = Errands(record, self.catalogue, self.steps, self._costs)

    def submit(
        self, actor: Actor, name: str, args: Mapping[str, Any], origin: Origin = ALONE
    ) -> Step:
        """Runs, holds or rejects a call. Only a malformed one raises, and leaves no trace."""
        return self.enter(new_id(), self.catalogue.consider(actor, name, args, origin))

    def enter(self, step_id: str, proposal: Proposal, causes: Sequence[int] = ()) -> Step:
        """For a proposal that was considered in this turn, with nothing done since."""
        request, decision, salt = proposal.request, proposal.decision, os.urandom(SALT_BYTES)
        principal, held_until = request.actor.principal, None
        if decision.verdict is Verdict.HOLD:
            payer = Payer(principal, request.job or step_id)
            held_until = self._record.clock.now() + self.gate.budgets.cap(Cap.LIFETIME, payer)
        data = request.to_data() | {
            "fingerprint": proposal.fingerprint(salt),
            "verdict": decision.verdict.word,
            "rule": decision.rule,
            "failure": decision.failure and decision.failure.value,
            "choice": proposal.choice,
            "held_until": held_until,
            "switches": sorted(switch.value for switch in self.gate.switches.on),
            "ceiling": int(self.gate.ceiling),
        }
        blobs = {"call": cbor2.dumps([salt, proposal.args])}
        event = self._record.append(
            step_id, "step.proposed", principal, data, causes=causes, blobs=blobs
        )
        if decision.verdict is Verdict.RUN:
            self._run(step_id, proposal, [event.seq])
        elif decision.verdict is not Verdict.HOLD:
            rejected = Outcome(State.REJECTED, decision.rule, decision.failure)
            self.steps.report(step_id, rejected, [event.seq])
        return self.steps.get(step_id)

    def approve(self, step_id: str, by: str = OWNER.principal) -> Step:
        """Runs a held step, if it still means what it did and its grant still stands."""
        step = self._awaiting_decision(step_id)
        proposal = self._reconsider(step)
        if (decision := proposal.decision).verdict < Verdict.HOLD:
            # It stays held if the cause can pass, as an empty budget or shadow mode does.
            if decision.verdict is Verdict.DENY and decision.failure is not Failure.QUOTA:
                self.end(step, State.REJECTED, decision.rule, decision.failure)
            raise Refusal(decision.failure or "denied", f"{step.id} was not run: {decision.rule}")
        approval = self._record.append(
            step.id, "step.approved", by, {"fingerprint": step.fingerprint}
        )
        self._run(step.id, proposal, [step.last_event, approval.seq], approved=True)
        return self.steps.get(step.id)

    def deny(self, step_id: str) -> Step:
        step = self._awaiting_decision(step_id)
        self.end(step, State.REJECTED, "the owner denied it", Failure.DENIED_CAPABILITY)
        return self.steps.get(step.id)

    def undecided(self) -> list[Step]:
        """The steps that wait for the owner: held, or with an unknown outcome."""
        return self.steps.held() + self.errands.in_doubt()

    def undo(self, step_id: str) -> Step:
        step = self.steps.get(step_id)
        action = self.action_of(step)
        if action.reversal is None:
            mend = f"; to withdraw it: waypost cancel {step.id}" if step.under_way else ""
            raise Refusal("no_undo", f"{step.action} has no undo{mend}")
        if not self.can_undo(step):
            raise Refusal("no_undo", f"{step.id} is {step.state}, so there is nothing to undo")
        if isinstance(action, LocalAction):
            action.undo(step.permit, action.arguments.model_validate(step.args))
            self.end(step, State.COMPENSATED, f"undone: {action.reversal}")
        else:
            self.errands.queue(step.permit, Task.COMPENSATE)
        return self.steps.get(step.id)

    def can_undo(self, step: Step) -> bool:
        action = self.catalogue.get(step.action, step.provider)
        return (
            bool(action and action.reversal)
            and step.state in (State.COMMITTED, State.PROVIDER_ACCEPTED)
            and not self.errands.is_open(step.id)
        )

    def stop(self, step: Step, reason: str) -> None:
        """Ends a step that is held or under way, as far as that can still be done."""
        action = self.catalogue.get(step.action, step.provider)
        if step.held:
            self.end(step, State.CANCELLED, reason)
        elif self.errands.is_open(step.id):
            self.errands.abandon(step, reason)
        elif step.under_way and isinstance(action, LocalAction):
            action.abort(step.permit)

    def revoke(self, grant_id: str) -> Grant:
        """Ends a grant, and with it the work that is queued under it."""
        grant = self.gate.grants.revoke(grant_id)
        for step in self.steps.under_way_by(grant.id):
            self.stop(step, f"grant {grant.id} was revoked")
        for step in self.steps.held():
            if step.action == grant.action and self._lacks_grant(step):
                reason = f"grant {grant.id} was revoked"
                self.end(step, State.REJECTED, reason, Failure.DENIED_CAPABILITY)
        return grant

    def revoke_naming(self, party: str) -> None:
        """Revokes the grants that name a third party, so that a later namesake inherits none."""
        for grant in [each for each in self.gate.grants if party in (each.destinations or ())]:
            self.revoke(grant.id)

    def end(self, step: Step, state: State, reason: str, failure: Failure | None = None) -> None:
        self.steps.report(step.id, Outcome(state, reason, failure), [step.last_event])

    def advance(self) -> None:
        for step in self.steps.held(expiring_by=self._record.clock.now()):
            self.end(step, State.EXPIRED, "nobody approved it in time", Failure.EXPIRED)

    def action_of(self, step: Step) -> Action[Any]:
        return self.catalogue.find(step.action, step.provider)

    def only_reads(self, step: Step) -> bool:
        """False if its provider is gone, since its effect is then unknown."""
        action = self.catalogue.get(step.action, step.provider)
        return action is not None and action.effect is Effect.READ

    def describe(self, step: Step) -> str:
        action = self.catalogue.get(step.action, step.provider)
        return (
            action.describe(action.arguments.model_validate(step.args)) if action else step.action
        )

    def _lacks_grant(self, step: Step) -> bool:
        proposed = self._record.stream(step.id)[0]
        request = Request.from_data(proposed.principal, proposed.data)
        return self.gate.decide(replace(request, cost={})).verdict is Verdict.DENY

    def _reconsider(self, step: Step) -> Proposal:
        try:
            action = self.action_of(step)
            proposal = self.catalogue.propose(step.actor, action, step.args, step.origin)
            if proposal.fingerprint(step.salt) == step.fingerprint:
                return proposal
            reason = "its destination or arguments changed after it was proposed"
        except Refusal as refusal:
            reason = f"it no longer fits: {refusal}"
        self.end(step, State.REJECTED, reason, Failure.STALE_DATA)
        raise Refusal(Failure.STALE_DATA, f"{step.id} was not run: {reason}")

    def _awaiting_decision(self, step_id: str) -> Step:
        self.advance()
        step = self.steps.get(step_id)
        if self.errands.is_in_doubt(step.id):
            mend = f"waypost resolve {step.id} happened (or did-not)"
            raise Refusal("not_held", f"{step.id} was tried already; say how it went: {mend}")
        if not step.held:
            raise Refusal(
                "not_held",
                f"{step.id} is already decided ({step.state}), so nothing was done; "
                f"see `waypost trace {step.id}`",
            )
        return step

    def _run(
        self, step_id: str, proposal: Proposal, causes: Sequence[int], approved: bool = False
    ) -> None:
        request, grants = proposal.request, proposal.decision.grants
        principal = request.actor.principal
        data = {
            "grants": [grant.id for grant in grants],
            "cost": request.cost,
            "approved": approved,
        }
        started = self._record.append(step_id, "step.started", principal, data, causes=causes)
        if request.actor != OWNER:
            payer = Payer(principal, request.job, grants)
            self.gate.budgets.reserve(payer, request.cost, [started.seq])
        permit = Permit(step_id, principal, started.seq)
        if not isinstance(proposal.action, LocalAction):
            self.errands.queue(permit, Task.EXECUTE)
            return
        try:
            outcome = proposal.action.perform(permit, proposal.binding.args)
        except Refusal as refusal:
            outcome = Outcome(State.FAILED, str(refusal), refusal.failure)
        self.steps.report(step_id, outcome, [started.seq])
        if outcome.cost or outcome.result:
            self._costs.settle(self.steps.get(step_id), outcome)
