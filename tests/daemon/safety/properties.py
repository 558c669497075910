"""Random grants, delegations and plans, held against the ladder as the manual states it."""

import random
from collections import Counter
from contextlib import suppress
from dataclasses import replace

from tests.daemon.safety.helpers import plug, start
from waypost.daemon.kernel.authority import (
    OWNER,
    Actor,
    Grant,
    Limit,
    Request,
    Shortfall,
    Situation,
    Switch,
    Tier,
    Verdict,
    judge,
)
from waypost.daemon.mail.service import Mail
from waypost.providers.contract.actions import (
    Arguments,
    Binding,
    Effect,
    Labels,
    LocalAction,
    Outcome,
    State,
)
from waypost.providers.contract.errors import Refusal

READ, MARK, SEND = "spy.read", "spy.mark", "message.send"
PROVIDERS = ["spy", "other"]
FIELDS = ["plain", "secret", "foreign"]


def permitted(request, grants, now, switches=(), ceiling=4, revoked=False):
    """`run`, `hold` or `no`. It shares no code with the gate."""
    principal, via = request.actor.principal, request.actor.via
    holders = {request.actor, Actor(principal)} - {OWNER}
    told = {*request.destinations, *request.third_parties}
    acts = told or not request.reads_only

    def within(wanted, scope):
        return scope is None or set(wanted) <= set(scope)

    def standing(holder, action):
        mine = (each for each in grants if (each.actor, each.action) == (holder, action))
        return [g for g in mine if (g.starts_at or 0) <= now < (g.expires_at or float("inf"))]

    def highest(holder):
        fitting = (
            grant.tier
            for grant in standing(holder, request.action)
            if within(request.destinations, grant.destinations)
            and within(request.fields, grant.fields)
            and within([request.provider], grant.providers)
        )
        return max(fitting, default=-1)

    def may_go(holder, action, field, to):
        named = (grant for grant in standing(holder, action) if to in (grant.destinations or ()))
        return f"peer:{to}" == principal or any(within([field], grant.fields) for grant in named)

    tier = min(ceiling, *map(highest, holders))
    to_run, to_hold = (0, 0) if request.reads_only else (2, 2) if request.reversible else (4, 3)
    leaks = not all(
        may_go(holder, *private, to)
        for holder in holders
        for private in request.labels.private
        for to in told
    )
    in_shadow = acts and Switch.SHADOW in switches and str(via).startswith("agent:")
    if tier < to_hold or revoked or leaks or in_shadow or (request.in_person and via):
        return "no"
    strangers = request.labels.authors - {"owner", principal}
    answers = request.action == SEND and [f"peer:{to}" for to in told] == [*strangers] != []
    named = {to for g in standing(request.actor, request.action) for to in g.destinations or ()}
    is_scripted = principal == "owner" and str(via).startswith("app:") and told <= named
    is_swayed = acts and strangers and not (is_scripted or (answers and len(strangers) == 1))
    is_doubted = Switch.REVIEW in switches or (acts and "node:gap" in strangers)
    is_halted = Switch.HALT in switches
    must_ask = tier < to_run or is_swayed or request.needs_owner or is_halted or is_doubted
    return "hold" if must_ask else "run"


class Dice(random.Random):
    def __init__(self, seed, keys):
        super().__init__(seed)
        self.keys = keys

    def chance(self, share):
        return self.random() < share

    def some(self, values, share=0.5):
        return [each for each in values if self.chance(share)]

    def scope(self, values, share=0.25):
        return self.some(values, 0.6) if self.chance(share) else None

    def actor(self):
        stranger = f"peer:{self.choice(self.keys)}"
        vias = ["agent:assistant", "app:gauge"]
        return self.choice(
            [Actor("owner", self.choice(vias)), Actor(stranger, self.choice([*vias, None]))]
        )

    def grant(self, actor, action, now):
        return Grant(
            *(actor, action, Tier(self.choice([0, 1, 2, 3, 3, 4, 4, 4]))),
            destinations=self.scope(self.keys, 0.4),
            fields=self.scope(FIELDS),
            providers=self.scope(PROVIDERS),
            starts_at=now + self.randint(-50, 50) if self.chance(0.15) else None,
            expires_at=now + self.randint(-50, 200) if self.chance(0.2) else None,
            limits={"actions": Limit(self.randint(0, 2), 86400)} if self.chance(0.25) else {},
        )


def random_case(seed):
    """A request, its grants, and the rest of its situation."""
    dice = Dice(seed, ["a", "b"])
    actor, action = dice.actor(), dice.choice([READ, MARK, SEND])
    request = Request(
        actor=actor,
        action=action,
        provider=dice.choice(PROVIDERS),
        reads_only=action == READ,
        reversible=action == MARK,
        in_person=dice.chance(0.05),
        destinations=dice.some(dice.keys, 0.6 if action == SEND else 0.1),
        third_parties=dice.some(["vendor"], 0.1),
        fields=dice.some(FIELDS, 0.3),
        labels=Labels(
            frozenset(dice.some(["owner", "peer:a", "peer:b", "sensor:gate", "node:gap"], 0.17)),
            frozenset(dice.some([(READ, "secret")], 0.25)),
        ),
        needs_owner="it is wider" if dice.chance(0.05) else None,
    )
    holders = [actor, Actor(actor.principal), dice.actor()]
    grants = [dice.grant(dice.choice(holders), dice.choice([action, READ]), 100) for _ in range(12)]
    rest = {
        "now": 100,
        "switches": frozenset(dice.some(Switch, 0.08)),
        "ceiling": Tier(dice.randint(0, 4) if dice.chance(0.15) else 4),
        "revoked": dice.chance(0.04),
    }
    return request, grants, rest


def verdict(request, grants, rest):
    """A grant that has a quota is taken to have spent it."""
    situation = Situation(
        grants=lambda *use: [each for each in grants if (each.actor, each.action) == use],
        shortfall=lambda paying: (
            Shortfall("spent", None) if any(g.limits for g in paying) else None
        ),
        **rest,
    )
    return max(Verdict.PROPOSE, judge(request, situation).verdict)


def check_verdicts(seeds):
    words, seen = {Verdict.PROPOSE: "no", Verdict.HOLD: "hold", Verdict.RUN: "run"}, Counter()
    for seed in seeds:
        request, grants, rest = random_case(seed)
        usable = [replace(g, providers=[]) if g.limits else g for g in grants]
        expected = permitted(request, usable, **rest)
        assert words[verdict(request, grants, rest)] == expected, f"seed {seed}"
        seen[expected] += 1
    return seen


class Errand(Arguments):
    to: str = ""
    field: str = ""


class Spy(LocalAction):
    """Reports each time that it is performed."""

    summary, provider, arguments = "Spy", "spy", Errand

    def __init__(self, name, audit):
        self.name, self._audit = name, audit
        self.effect = Effect.READ if name == READ else Effect.AT_MOST_ONCE
        self.reversal = "it is rubbed out" if name == MARK else None

    def bind(self, args):
        return Binding(
            args, [args.to] if args.to else [], fields=[args.field] if args.field else []
        )

    def describe(self, args):
        return self.name

    def perform(self, permit, args):
        labels = self._audit(self, permit.step_id, args)
        return Outcome(State.COMMITTED, "done", result=args.field or None, labels=labels)

    def undo(self, permit, args):
        pass


class Story:
    """A real node under random commands. It keeps its own books, and audits each effect by them."""

    def __init__(self, node, seed):
        self.node = node
        self.dice = Dice(seed, [each.key for each in node.core[Mail].book.contacts])
        self.grants, self.switches, self.approvals = [], set(), {}
        self.read, self.performed, self.charges = {}, set(), Counter()
        for name in (READ, MARK, "spy.send"):
            plug(node, Spy(name, self._audit))
        self.cast = [self.dice.actor() for _ in range(2)]

    def tell(self, length):
        moves = {
            self._grant: 8, self._plan: 8, self._approve: 5, self._edit: 1, self._revoke: 2,
            self._switch: 1, self._wait: 1, self._steer: 1, self.node.power_cut: 0.3,
        }  # fmt: skip
        for move in self.dice.choices([*moves], [*moves.values()], k=length):
            with suppress(Refusal):
                move()
        mine = [grant for grant in self.node.core.grants if grant.action.startswith("spy.")]
        assert {grant.id for grant in mine} == {grant.id for grant in self.grants}

    def _audit(self, action, step_id, args):
        core = self.node.core
        job = core.executor.steps.get(step_id).origin.job
        read = self.read.get(job, Labels())
        request = Request(
            actor=core.jobs.get(job).actor,
            action=action.name,
            provider="spy",
            reads_only=action.name == READ,
            reversible=action.name == MARK,
            destinations=[args.to] if args.to else [],
            fields=[args.field] if args.field else [],
            labels=read,
        )
        allowed = permitted(request, self.grants, core.clock.now(), self.switches)
        is_approved = self.approvals.get(step_id) == args
        assert allowed == "run" or (allowed == "hold" and is_approved), request
        assert step_id not in self.performed
        self.performed.add(step_id)
        self.charges.update(core.record.stream(step_id)[-1].data["grants"])
        for grant in self.grants:
            assert all(self.charges[grant.id] <= each.amount for each in grant.limits.values())
        found = {
            "secret": Labels(private=frozenset([(READ, "secret")])),
            "foreign": Labels(frozenset(["sensor:gate"])),
        }.get(args.field, Labels())
        self.read[job] = read | found
        return found

    def _grant(self):
        actor = self.dice.choice(self.cast)
        action, now = self.dice.choice([READ, MARK, "spy.send"]), self.node.core.clock.now()
        for holder in self.dice.some(dict.fromkeys([actor, Actor(actor.principal)]), 0.8):
            self.grants.append(self.dice.grant(holder, action, now))
            self.node.do(lambda core: core.grants.give(self.grants[-1]))

    def _revoke(self):
        for grant in self.dice.sample(self.grants, min(1, len(self.grants))):
            self.grants.remove(grant)
            self.node.call("grant.revoke", id=grant.id)

    def _plan(self):
        dice = self.dice
        read = READ, {"field": dice.choice(FIELDS)}
        steps = [read, (MARK, {}), ("spy.send", {"to": dice.choice(dice.keys)})]
        start(self.node, *dice.choices(steps, k=dice.randint(1, 4)), actor=dice.choice(self.cast))

    def _approve(self):
        for step in self.dice.some(self.node.call("step.held")):
            self.approvals[step["id"]] = Errand(**step["args"])
        for step_id in (
            self.dice.sample([*self.approvals], min(3, len(self.approvals)))
            + [*self.approvals][-1:]
        ):
            with suppress(Refusal):
                self.node.call("step.approve", id=step_id)

    def _edit(self):
        for step in self.dice.some(self.node.call("step.held")):
            self.node.call(
                "job.edit", step=step["id"], args={"to": self.dice.choice(self.dice.keys)}
            )

    def _steer(self):
        for job in self.dice.some(self.node.call("job.list", limit=3)):
            self.node.call(f"job.{self.dice.choice(['pause', 'resume', 'cancel'])}", id=job["id"])

    def _switch(self):
        self.switches = set(self.dice.some(Switch, 0.25))
        self.node.do(lambda core: [core.gate.switches.set(s, s in self.switches) for s in Switch])

    def _wait(self):
        self.node.world.run(self.dice.randint(1, 60))
