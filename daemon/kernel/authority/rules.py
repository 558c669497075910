"""The gate's rules, as one pure function, so that a decision can be replayed or questioned."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from operator import attrgetter
from typing import Any, Self

from ....providers.contract.actions import UNLABELLED, Labels
from ....providers.contract.errors import Failure
from .budgets import Shortfall
from .grants import OWNER, Actor, Grant, Tier
from .reserved import ADMIN, BY_THE_NODE, CALL_CLIENT, MAYBE_REPEATED, SOS, WORKSPACE, barred
from .switches import Switch


class Verdict(IntEnum):
    """From least to most permissive."""

    DENY = 0
    PROPOSE = 1
    HOLD = 2
    RUN = 3

    @property
    def word(self) -> str:
        """As it is stored and shown."""
        return _VERDICT_WORDS[self]

    @classmethod
    def from_word(cls, word: str) -> Self:
        return cls(_VERDICT_WORDS.index(word))


_VERDICT_WORDS = ("deny", "propose", "hold", "run")


# These names are on users' disks, so renaming an attribute must not change them.
_STORED_FIELDS = """action provider reads_only reversible in_person destinations third_parties
    fields labels needs_owner cost job""".split()  # noqa: SIM905
_stored_values = attrgetter(*_STORED_FIELDS)


@dataclass(frozen=True, slots=True, kw_only=True)
class Request:
    """All that the gate knows of a call. It never sees a prompt or a text."""

    actor: Actor
    action: str
    provider: str
    reads_only: bool = False
    reversible: bool = False
    in_person: bool = False
    destinations: Sequence[str] = ()
    third_parties: Sequence[str] = ()
    fields: Sequence[str] = ()
    labels: Labels = UNLABELLED
    """Of all that its run has read so far."""
    needs_owner: str | None = None
    cost: Mapping[str, float] = field(default_factory=dict)
    job: str | None = None

    @property
    def audience(self) -> tuple[str, ...]:
        return (*self.destinations, *self.third_parties)

    @property
    def has_effect(self) -> bool:
        """Even a read has one, if it tells anyone what was asked.

        A write to a workspace has none: only its own instance reads it back, labels and all.
        """
        return not (self.reads_only or self.action.startswith(WORKSPACE)) or bool(self.audience)

    def to_data(self) -> dict[str, Any]:
        data = dict(zip(_STORED_FIELDS, _stored_values(self), strict=True))
        return data | {"via": self.actor.via, "labels": self.labels.to_data()}

    @classmethod
    def from_data(cls, principal: str, data: Mapping[str, Any]) -> Self:
        fields = {name: data[name] for name in _STORED_FIELDS}
        fields["labels"] = Labels.from_data(data["labels"])
        return cls(actor=Actor(principal, data["via"]), **fields)


@dataclass(frozen=True, slots=True, kw_only=True)
class Situation:
    """The state of the node that a request is judged against."""

    now: float
    grants: Callable[[Actor, str], Sequence[Grant]]
    shortfall: Callable[[Sequence[Grant]], Shortfall | None]
    """What keeps the request from being paid for, under these grants."""
    spent_until: Mapping[str, float] = field(default_factory=dict)
    """By id, a time before which a grant cannot pay. It saves asking, and changes no verdict."""
    switches: frozenset[Switch] = frozenset()
    ceiling: Tier = Tier.AUTONOMOUS
    revoked: bool = False
    """Whether the principal's key is no longer trusted."""


@dataclass(frozen=True, slots=True)
class Decision:
    verdict: Verdict
    rule: str
    """Why, in words that also say what would make it a yes."""
    failure: Failure | None = None
    grants: Sequence[Grant] = ()
    until: float | None = None
    """When the budget that denied it will allow it."""


def judge(request: Request, situation: Situation) -> Decision:
    """An agent or app gets the lesser of its own and its principal's grant, less restrictions."""
    if reason := barred(request.actor, request.action):
        return Decision(Verdict.DENY, reason, Failure.DENIED_CAPABILITY)
    if request.action in BY_THE_NODE:
        return Decision(Verdict.RUN, "the node's own messages need no grant")
    if request.action == SOS and _is_guest(request.actor):
        return Decision(Verdict.RUN, "no grant, budget or halt holds a call for help")
    if request.actor == OWNER:
        return Decision(Verdict.RUN, "the owner's own command")
    if request.action.startswith(WORKSPACE):
        granted = [_needing_no_grant(situation, "for its own workspace")]
    elif request.action == CALL_CLIENT:
        granted = [_needing_no_grant(situation, "to ask its own client")]
    else:
        granted = [_best(actor, request, situation) for actor in needing_grants(request.actor)]
    least = min([*granted, *_restrictions(request, situation)], key=lambda each: each.verdict)
    return replace(least, grants=[grant for each in granted for grant in each.grants])


def _needing_no_grant(situation: Situation, purpose: str) -> Decision:
    if shortfall := situation.shortfall(()):
        return Decision(Verdict.DENY, shortfall.reason, Failure.QUOTA, until=shortfall.until)
    return Decision(Verdict.RUN, f"an agent needs no grant {purpose}")


def needing_grants(actor: Actor) -> list[Actor]:
    return [each for each in dict.fromkeys([actor, Actor(actor.principal)]) if each != OWNER]


# For an action with no undo, and for one with.
_TIER_VERDICTS = {
    Tier.OBSERVE: (Verdict.DENY, Verdict.DENY),
    Tier.PROPOSE: (Verdict.PROPOSE, Verdict.PROPOSE),
    Tier.REVERSIBLE: (Verdict.PROPOSE, Verdict.RUN),
    Tier.CONFIRMED: (Verdict.HOLD, Verdict.RUN),
    Tier.AUTONOMOUS: (Verdict.RUN, Verdict.RUN),
}
_TIER_RULES = {
    Verdict.DENY: "allows only reading",
    Verdict.PROPOSE: "allows only proposing this",
    Verdict.HOLD: "needs your approval for this",
    Verdict.RUN: "allows it",
}


def _by_tier(tier: Tier, request: Request, source: str, grants: Sequence[Grant] = ()) -> Decision:
    verdict = Verdict.RUN if request.reads_only else _TIER_VERDICTS[tier][request.reversible]
    rule = f"{source} (tier {tier}, {tier.name.lower()}) {_TIER_RULES[verdict]}"
    if verdict >= Verdict.HOLD:
        return Decision(verdict, rule, None, grants)
    mend = "2 would run it unasked" if request.reversible else "3 would let you approve it"
    return Decision(verdict, f"{rule}; tier {mend}", Failure.DENIED_CAPABILITY, grants)


def _best(actor: Actor, request: Request, situation: Situation) -> Decision:
    """The highest grant that covers the whole request and can pay for it."""
    held = situation.grants(actor, request.action)
    refusal, refills_at = None, math.inf
    for grant in sorted(held, key=attrgetter("tier"), reverse=True):
        if refusal and situation.spent_until.get(grant.id, 0) >= refills_at:
            continue
        if _misfit(grant, request, situation.now):
            continue
        decision = _by_tier(grant.tier, request, f"grant {grant.id}", [grant])
        if refusal and decision.verdict < Verdict.HOLD:
            break
        if decision.verdict < Verdict.HOLD or not (shortfall := situation.shortfall([grant])):
            return decision
        if refusal is None or (shortfall.until or math.inf) < refills_at:
            refills_at = shortfall.until or math.inf
            refusal = Decision(Verdict.DENY, shortfall.reason, Failure.QUOTA, until=shortfall.until)
        if situation.shortfall([]):
            break  # No other grant can lift the node's, the principal's or the job's budget.
    return refusal or _none_fits(actor, request, held, situation.now)


def _none_fits(actor: Actor, request: Request, held: Sequence[Grant], now: float) -> Decision:
    mend = f"`waypost grant {request.action}{_who_option(actor)}` can allow it"
    for grant in reversed(held):
        if misfit := _misfit(grant, request, now):
            return Decision(Verdict.DENY, f"grant {grant.id} {misfit[1]}; {mend}", misfit[0])
    return Decision(Verdict.DENY, ungranted(actor, request.action), Failure.DENIED_CAPABILITY)


def ungranted(actor: Actor, action: str) -> str:
    return (
        f"there is no grant for {action}; `waypost grant {action}{_who_option(actor)}` can allow it"
    )


def _who_option(actor: Actor) -> str:
    if actor.principal != OWNER.principal:
        return " --who NAME"
    return f" --who {actor.via}" if actor.via not in (None, "agent:assistant") else ""


def _misfit(grant: Grant, request: Request, now: float) -> tuple[Failure, str] | None:
    if grant.destinations is not None:
        for destination in request.destinations:
            if destination not in grant.destinations:
                return Failure.UNSAFE_DESTINATION, "does not cover this destination"
    if grant.lapsed(now):
        return Failure.EXPIRED, "has expired"
    if not grant.in_force(now):
        return Failure.DENIED_CAPABILITY, "has not begun"
    if not grant.covers_fields(request.fields):
        return Failure.DENIED_CAPABILITY, "does not cover this field"
    if grant.providers is not None and request.provider not in grant.providers:
        return Failure.DENIED_CAPABILITY, "does not cover this provider"
    return None


def _restrictions(request: Request, situation: Situation) -> Iterator[Decision]:
    """The limits that apply whatever a grant says."""
    if situation.revoked:
        rule = "the key that asked is revoked or removed; add a new card"
        yield Decision(Verdict.DENY, rule, Failure.REVOKED_SIGNER)
    if request.in_person and request.actor.via:
        rule = f"{request.action} is closed to agents and apps; a person must ask for it directly"
        yield Decision(Verdict.DENY, rule, Failure.DENIED_CAPABILITY)
    if leak := _leak(request, situation):
        yield Decision(Verdict.DENY, leak, Failure.UNSAFE_DESTINATION)
    yield _by_tier(situation.ceiling, request, "max_tier in config.toml")
    if Switch.HALT in situation.switches and not _only_looks_in(request):
        yield Decision(Verdict.HOLD, "asked for during a halt, which `waypost halt --lift` ends")
    if Switch.REVIEW in situation.switches and not _is_guests_mail(request):
        yield Decision(Verdict.HOLD, "its grant awaits your review; see `waypost recovery`")
    if request.needs_owner:
        yield Decision(Verdict.HOLD, f"it needs your approval: {request.needs_owner}")
    if request.has_effect:
        yield from _restrictions_on_effects(request, situation)


def _restrictions_on_effects(request: Request, situation: Situation) -> Iterator[Decision]:
    if Switch.SHADOW in situation.switches and (request.actor.via or "").startswith("agent:"):
        yield Decision(Verdict.PROPOSE, "agents are in shadow; `waypost shadow off` ends that")
    if MAYBE_REPEATED in request.labels.authors:
        rule = "it needs your approval: it may be a repeat from the time that this node lost"
        yield Decision(Verdict.HOLD, f"{rule}; see `waypost recovery`")
    strangers = request.labels.authors - {OWNER.principal, request.actor.principal}
    if strangers and not (_only_answers(request, strangers) or _is_scripted(request, situation)):
        rule = "it needs your approval: this run has read text that someone else wrote"
        yield Decision(Verdict.HOLD, rule, Failure.PROMPT_INJECTION)


def _only_looks_in(request: Request) -> bool:
    """An admin read passes a halt, so that the owner's other node can see what is held."""
    return request.action.startswith(ADMIN) and request.reads_only


def _is_guests_mail(request: Request) -> bool:
    """It passes a review, since an unattended hub must still carry guests' mail."""
    return _is_guest(request.actor) and request.action == "message.send"


def _is_guest(actor: Actor) -> bool:
    return actor.principal.startswith("guest:") and not actor.via


def _only_answers(request: Request, strangers: frozenset[str]) -> bool:
    """Whether it is a message to the one stranger whose text the run has read."""
    audience = {f"peer:{key}" for key in request.audience}
    return request.action == "message.send" and len(strangers) == 1 and audience == strangers


def _is_scripted(request: Request, situation: Situation) -> bool:
    """Whether it is the owner's app, writing only to those whom its grants name.

    Text can steer a model. It cannot change what a reviewed app does, except for its recipient.
    """
    held = situation.grants(request.actor, request.action)
    grants = (grant for grant in held if grant.in_force(situation.now))
    named = {each for grant in grants for each in grant.destinations or ()}
    principal, via = request.actor.principal, request.actor.via or ""
    is_app = principal == OWNER.principal and via.startswith("app:")
    return is_app and named.issuperset(request.audience)


def _leak(request: Request, situation: Situation) -> str | None:
    """A private field leaves only where a grant to read it names the destination."""
    for action, name in sorted(request.labels.private):
        for destination in request.audience:
            if f"peer:{destination}" != request.actor.principal and not all(
                any(
                    destination in (grant.destinations or ())
                    and grant.covers_fields([name])
                    and grant.in_force(situation.now)
                    for grant in situation.grants(actor, action)
                )
                for actor in needing_grants(request.actor)
            ):
                return (
                    f"this run has read {name!r}, which is private; "
                    f"`waypost grant {action} --field {name} --to NAME` lets it go to NAME"
                )
    return None
