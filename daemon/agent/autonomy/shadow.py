"""Sets what agents proposed in shadow beside what the owner then did, and weighs the evidence."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum
from itertools import pairwise
from typing import Any

from ....providers.contract.actions import UNLABELLED, State
from ....providers.contract.errors import Refusal
from ...core import Core
from ...kernel.authority import (
    DAY_S,
    HOUR_S,
    OWNER,
    Actor,
    Gate,
    Grant,
    Limit,
    Request,
    Resource,
    Switch,
    Tier,
    Verdict,
    judge,
)
from ...kernel.executor import Job, Step
from ...kernel.record import Event
from ...kernel.words.names import name_key
from ...kernel.words.spoken_time import parse_moment
from ..grants import ASSISTANT

PERIOD_S = 30 * DAY_S
FOLLOW_WITHIN_S = 6 * HOUR_S
MIN_AGREED = 10
MIN_DAYS = 3
MIN_SHARE = 0.9
_SAME_TIME_S = 300
_TAKEN_BACK = {State.CANCELLED, State.COMPENSATED, State.FAILED, State.REJECTED}


class Finding(StrEnum):
    AGREED = "agreed"
    DIFFERED = "differed"
    NOT_DONE = "not_done"
    WAITING = "waiting"
    UNPROPOSED = "unproposed"


@dataclass(frozen=True, slots=True)
class Deed:
    """A call that was proposed, or that the owner made."""

    id: str
    event: Event
    request: Request
    args: Mapping[str, Any]
    summary: str

    @property
    def destinations(self) -> tuple[str, ...]:
        return tuple(sorted(self.request.destinations))


@dataclass(frozen=True, slots=True)
class Pair:
    finding: Finding
    proposed: Deed | None
    done: Deed | None

    @property
    def first(self) -> Deed:
        deed = self.proposed or self.done
        assert deed
        return deed


@dataclass(frozen=True, slots=True)
class Evidence:
    """All pairs for one actor, action and destination."""

    actor: Actor
    action: str
    destinations: tuple[str, ...]
    pairs: Sequence[Pair]

    def count(self, finding: Finding) -> int:
        return sum(pair.finding is finding for pair in self.pairs)

    @property
    def agreed(self) -> list[Deed]:
        return [pair.first for pair in self.pairs if pair.finding is Finding.AGREED]

    @property
    def agreed_by_day(self) -> Counter[int]:
        """Days count from the first agreement, so that an hour around midnight is not two days."""
        times = [deed.event.at for deed in self.agreed]
        return Counter(int((at - times[0]) // DAY_S) for at in times)

    def lack(self) -> str | None:
        """Why this is not enough for autonomy."""
        agreed, days = self.count(Finding.AGREED), len(self.agreed_by_day)
        decided = agreed + self.count(Finding.DIFFERED) + self.count(Finding.NOT_DONE)
        if self.actor != ASSISTANT:
            return "only your own agent is offered autonomy"
        if any(pair.done and pair.done.destinations != self.destinations for pair in self.pairs):
            return "you chose someone else at least once"
        if agreed < MIN_AGREED:
            return f"{agreed} of the {MIN_AGREED} agreements needed"
        if agreed < MIN_SHARE * decided:
            return f"you agreed with {agreed} of {decided}, which is under {MIN_SHARE:.0%}"
        if days < MIN_DAYS:
            return f"agreements on {days} of the {MIN_DAYS} days needed"
        return None


class Shadow:
    """Pairs each proposal of the last month with what the owner did by hand soon after it."""

    def __init__(self, core: Core) -> None:
        self._record, self._executor, self._jobs = core.record, core.executor, core.jobs

    def pairs(self) -> list[Pair]:
        """Oldest first. No proposal, and no step of the owner's, is in more than one."""
        proposals, by_hand = self._deeds()
        followed = _pair_off(proposals, by_hand)
        paired, now = {deed.id for deed in followed.values()}, self._record.clock.now()
        pairs = [_pair(each, followed.get(each.id), now) for each in proposals] + [
            Pair(Finding.UNPROPOSED, None, deed)
            for deed in by_hand
            if deed.id not in paired and Switch.SHADOW in deed.event.data["switches"]
        ]
        return sorted(pairs, key=lambda pair: pair.first.event.seq)

    def _deeds(self) -> tuple[list[Deed], list[Deed]]:
        proposals: list[Deed] = []
        by_hand: list[Deed] = []
        query = "SELECT seq FROM steps WHERE seq > ? AND created_at > ? ORDER BY seq"
        since = self._model_changed(), self._record.clock.now() - PERIOD_S
        for (seq,) in list(self._record.rows(query, *since)):
            event = self._record.event(seq)
            request = Request.from_data(event.principal, event.data)
            if not request.has_effect:
                continue
            if request.actor == OWNER:
                step = self._executor.steps.get(event.stream)
                if step.state not in _TAKEN_BACK:
                    by_hand.append(self._deed(step, event, request))
            elif Switch.SHADOW in event.data["switches"] and request.job:
                job = self._jobs.find(request.job)
                if job and job.plan.planner.startswith("agent:"):  # No model chose a procedure.
                    step = self._executor.steps.get(event.stream)
                    proposals += [self._deed(step, event, request), *self._rest(job, event)]
        return proposals, by_hand

    def _model_changed(self) -> int:
        """The event that last changed the model. Evidence from before it does not count."""
        changes = pairwise(self._record.stream("model"))
        return max((new.seq for old, new in changes if new.data != old.data), default=0)

    def _deed(self, step: Step, event: Event, request: Request) -> Deed:
        return Deed(step.id, event, request, step.args, self._executor.describe(step))

    def _rest(self, job: Job, event: Event) -> Iterator[Deed]:
        """A job ends at its first proposal, so the steps after it never reached the gate."""
        entered = self._jobs.entered(job)
        results = {index: step.result for index, step in enumerate(entered) if step.result}
        for planned in job.plan.steps[len(entered) :]:
            found = {name: results[n] for name, n in planned.inputs.items() if n in results}
            args = planned.shown_args | found
            try:
                proposal = self._executor.catalogue.consider(job.actor, planned.action, args)
                bound = proposal.binding.args
                if "when" in args and _moment(proposal.args["when"]):
                    meant = parse_moment(args["when"], event.wall).isoformat()
                    bound = bound.model_copy(update={"when": meant})
            except Refusal:
                continue  # Its contact is gone, or its date has passed.
            if proposal.request.has_effect:
                args = bound.model_dump(mode="json", exclude_defaults=True)
                summary = proposal.action.describe(bound)
                yield Deed(planned.id, event, proposal.request, args, summary)


def _pair(proposed: Deed, done: Deed | None, now: float) -> Pair:
    if done:
        return Pair(Finding.AGREED if _agree(proposed, done) else Finding.DIFFERED, proposed, done)
    is_open = now - proposed.event.at <= FOLLOW_WITHIN_S
    return Pair(Finding.WAITING if is_open else Finding.NOT_DONE, proposed, None)


def _pair_off(proposals: Sequence[Deed], by_hand: Sequence[Deed]) -> dict[str, Deed]:
    """The owner's step for each proposal's id: the closest matches first, then the most recent."""
    unpaired: dict[str, list[Deed]] = defaultdict(list)
    for proposal in proposals:
        unpaired[proposal.request.action].append(proposal)
    followed: dict[str, Deed] = {}
    tests: list[Callable[[Deed, Deed], bool]] = [_agree, _same_people, lambda one, other: True]
    for fits in tests:
        left = []
        for done in by_hand:
            waiting = unpaired[done.request.action]
            start = bisect_left(waiting, done.event.at - FOLLOW_WITHIN_S, key=lambda d: d.event.at)
            end = bisect_left(waiting, done.event.seq, key=lambda deed: deed.event.seq)
            index = next((i for i in reversed(range(start, end)) if fits(waiting[i], done)), None)
            if index is None:
                left.append(done)
            else:
                followed[waiting.pop(index).id] = done
        by_hand = left
    return followed


def _same_people(proposed: Deed, done: Deed) -> bool:
    return proposed.destinations == done.destinations


def _agree(proposed: Deed, done: Deed) -> bool:
    """Options that only the owner gave, such as a lifetime, are no disagreement."""
    delay_s = done.event.at - proposed.event.at
    return _same_people(proposed, done) and all(
        _same_value(value, done.args.get(name), delay_s)
        for name, value in proposed.args.items()
        if not (name == "to" and proposed.destinations)  # A name can change; its keys were equal.
    )


def _same_value(proposed: Any, done: Any, delay_s: float) -> bool:
    if not (isinstance(proposed, str) and isinstance(done, str)):
        return bool(proposed == done)
    if (first := _moment(proposed)) and (second := _moment(done)):
        # "In two hours", typed later, is later by just that delay.
        return any(abs(second - first - shift_s) <= _SAME_TIME_S for shift_s in (0, delay_s))
    return name_key(proposed).rstrip(".!") == name_key(done).rstrip(".!")


def _moment(text: str) -> float | None:
    """A bound time always names its zone, which tells it from a text of digits."""
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    return moment.timestamp() if moment.tzinfo else None


def tally(pairs: Sequence[Pair]) -> list[Evidence]:
    """What the owner did unproposed stands in the row of the owner's agent."""
    rows: dict[tuple[Actor, str, tuple[str, ...]], list[Pair]] = defaultdict(list)
    for pair in pairs:
        actor = pair.proposed.request.actor if pair.proposed else ASSISTANT
        rows[actor, pair.first.request.action, pair.first.destinations].append(pair)
    return [Evidence(*key, each) for key, each in rows.items()]


def offer(evidence: Evidence, gate: Gate) -> Grant | str:
    """The narrowest grant for what was agreed, or else why there is none. It gives nothing."""
    if lack := evidence.lack():
        return lack
    if any(gate.is_revoked(f"peer:{key}") for key in evidence.destinations):
        return "they are no longer a contact"
    request = replace(evidence.agreed[-1].request, labels=UNLABELLED)
    today = replace(gate.situation(request), switches=frozenset(), shortfall=lambda grants: None)
    if judge(request, today).verdict is Verdict.RUN:
        return "its grants already allow this outside shadow"
    grant = Grant(
        actor=evidence.actor,
        action=evidence.action,
        tier=Tier.REVERSIBLE if request.reversible else Tier.AUTONOMOUS,
        destinations=evidence.destinations or None,
        fields=request.fields or None,
        providers=[request.provider],
        limits={Resource.ACTIONS: Limit(max(evidence.agreed_by_day.values()), DAY_S)},
    )
    decision = judge(request, replace(today, grants=lambda actor, action: [grant]))
    return grant if decision.verdict is Verdict.RUN else decision.rule
