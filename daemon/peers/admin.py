"""What the owner's other node may be granted. Each runs only under a fresh challenge."""

from collections.abc import Sequence
from typing import TypeVar

from ...providers.contract.actions import Arguments, Effect, LocalAction, Outcome, Permit, State
from ...providers.contract.errors import Failure, Refusal
from ..core import Core
from ..kernel.authority import HOUR_S, Grant
from ..kernel.executor import Step
from ..kernel.words.names import fold_name
from ..kernel.words.texts import shortened
from ..mail.airtime import AIRTIME
from ..mail.service import Mail
from ..mail.status import ReadStatus
from .wire import MAX_ANSWER_BYTES

A = TypeVar("A", bound=Arguments)

_FINGERPRINT_BYTES = 4
"""Enough, since it is salted and each guess costs a challenge."""
_LISTED_BYTES = 160
_ROOM_FOR_COUNT = 20


class Which(Arguments):
    id: str = ""


class Whose(Arguments):
    who: str = ""


class Approval(Arguments):
    id: str
    fingerprint: str


class Revocation(Arguments):
    id: str


class AdminStatus(ReadStatus):
    name = "admin.status"
    summary = "Report how this node is doing, to another node of yours"
    examples = ()


class _Administering(LocalAction[A]):
    """It looks nothing up until `perform`, so a caller whom the gate refuses learns nothing."""

    provider = "peers"

    def __init__(self, core: Core) -> None:
        self._core, self._executor, self._book = core, core.executor, core[Mail].book

    def describe(self, args: A) -> str:
        return " ".join([self.summary, *filter(None, args.model_dump().values())])

    def _listed(self, grant: Grant) -> str:
        return f"{grant.id} {self._book.actor_label(grant.actor)}: {grant.action}"

    def _held(self, step_id: str) -> Step:
        step = self._executor.steps.find(step_id)
        if step is None or not step.held:
            raise Refusal("not_held", "no step with that id is held; see `waypost peer held`")
        return step


class ListHeld(_Administering[Which]):
    name = "admin.held"
    summary = "Show what waits for approval"
    effect = Effect.READ
    arguments = Which

    def perform(self, permit: Permit, args: Which) -> Outcome:
        if args.id:
            return _done(self._line(self._held(args.id), MAX_ANSWER_BYTES))
        lines = [self._line(step, _LISTED_BYTES) for step in self._executor.steps.held()]
        return _done(_page(lines) or "nothing is held")

    def _line(self, step: Step, max_bytes: int) -> str:
        """The fingerprint comes only with the whole summary, so nothing is approved unseen."""
        warning = " (after reading others' text)" * (step.failure is Failure.PROMPT_INJECTION)
        summary = self._executor.describe(step)
        words = " ".join(f"{self._book.actor_label(step.actor)}{warning}: {summary}".split())
        whole = f"{step.id} {_fingerprint(step)} {words}"
        if len(whole.encode()) <= max_bytes:
            return whole
        return shortened(f"{step.id} (cut) {words}", max_bytes)


class Approve(_Administering[Approval]):
    name = "admin.approve"
    summary = "Approve the held step"
    arguments = Approval

    def perform(self, permit: Permit, args: Approval) -> Outcome:
        step = self._held(args.id)
        if step.actor.principal == permit.principal:
            raise Refusal(
                Failure.DENIED_CAPABILITY,
                "you asked for that step, so someone else must approve it",
            )
        if args.fingerprint.strip().lower() != _fingerprint(step):
            raise Refusal(
                Failure.STALE_DATA, "that is not the step's fingerprint; see `waypost peer held`"
            )
        step = self._executor.approve(step.id, by=permit.principal)
        return _done(f"approved {step.id}, which is now {step.state}")


class ListGrants(_Administering[Whose]):
    name = "admin.grants"
    summary = "List the grants"
    effect = Effect.READ
    arguments = Whose

    def perform(self, permit: Permit, args: Whose) -> Outcome:
        lines = [
            self._listed(grant)
            for grant in self._executor.gate.grants
            if fold_name(args.who) in fold_name(self._book.actor_label(grant.actor))
        ]
        return _done(_page(lines[::-1]) or "there is no such grant")


class Revoke(_Administering[Revocation]):
    name = "admin.revoke"
    summary = "Revoke the grant"
    arguments = Revocation

    def perform(self, permit: Permit, args: Revocation) -> Outcome:
        wanted = args.id.strip().lower()
        grant = next((each for each in self._executor.gate.grants if each.id == wanted), None)
        if grant is None:
            raise Refusal("unknown_id", "no grant has that id; see `waypost peer grants`")
        if self._restrains(grant):
            raise Refusal(
                Failure.DENIED_CAPABILITY,
                "that grant also lowers its holder's airtime; revoke it at the node itself",
            )
        self._executor.revoke(grant.id)
        self._core.apply_grants()
        self._core.record.append(grant.id, "peer.revoked", permit.principal, causes=[permit.event])
        standing = [*map(self._listed, self._executor.gate.grants.beside(grant))]
        verdict = f"revoked {grant.id}" + ", but these still stand:" * bool(standing)
        return _done(_page([verdict, *standing]))

    def _restrains(self, grant: Grant) -> bool:
        """Whether it sets a peer less airtime than usual, so that revoking it would give more."""
        own, usual_s = grant.limits.get(AIRTIME), self._core.config.airtime.each_other
        sets_account = grant.actor.via is None and grant.actor.principal.startswith("peer:")
        return bool(own and sets_account and own.amount / own.per_s < usual_s / HOUR_S)


def _fingerprint(step: Step) -> str:
    return step.fingerprint[:_FINGERPRINT_BYTES].hex()


def _page(lines: Sequence[str]) -> str:
    """As many whole lines as fit an answer."""
    room = MAX_ANSWER_BYTES - _ROOM_FOR_COUNT
    for count, line in enumerate(lines):
        if (room := room - len(line.encode()) - 1) < 0:
            return "\n".join([*lines[:count], f"and {len(lines) - count} more"])
    return "\n".join(lines)


def _done(result: str) -> Outcome:
    return Outcome(State.COMMITTED, "under a fresh challenge", result=result)
