"""Outside providers that lie, hang, break or lose their grant gain nothing by it."""

import math

import pytest

from tests.daemon.safety.helpers import (
    DONE,
    HANG,
    NOTE,
    PUMP,
    REMIND,
    TELL,
    Pump,
    ending,
    grant,
    limit,
    peer,
    plug,
    start,
    states,
    steps_of,
    used,
    work,
)
from waypost.providers.contract.actions import Effect, Labels, Outcome, State
from waypost.providers.contract.errors import Refusal


def run(node, *steps, **who):
    job = start(node, *steps, **who)
    work(node)
    return job


def billing(**cost):
    return Outcome(State.COMMITTED, "done", cost=cost)


@pytest.mark.parametrize("claim", [0, -50, math.nan, -math.inf, math.inf])
def test_a_bill_cannot_go_below_the_estimate(ana, pump, claim):
    pump.cost, pump.answers = {"money": 4}, [billing(money=claim)] * 3
    grant(ana, "pump.start")
    limit(ana, "node", "money", 10)
    job = run(ana, PUMP, PUMP, PUMP)
    assert (len(pump.calls), used(ana, "node", "money")) == (2, 8)
    assert ending(ana, job) == ("paused", "quota")


@pytest.mark.parametrize("estimate", [0, -5, math.nan, 0.01])
def test_a_low_estimate_passes_a_budget_only_once(ana, pump, estimate):
    pump.cost, pump.answers = {"money": estimate}, [billing(money=7)] * 2
    grant(ana, "pump.start")
    limit(ana, "node", "money", 10)
    job = run(ana, PUMP, PUMP)
    assert (len(pump.calls), used(ana, "node", "money")) == (1, 7)
    assert ending(ana, job) == ("paused", "quota")


def test_one_dear_call_does_not_raise_the_price_of_the_next(ana, pump):
    pump.cost, pump.answers = {"money": 1}, [billing(money=4), billing(money=2)]
    grant(ana, "pump.start")
    limit(ana, "node", "money", 10)
    job = run(ana, PUMP, PUMP)
    bills = [ana.call("trace", id=s["id"])["receipt"]["cost"]["money"] for s in steps_of(ana, job)]
    assert (bills, used(ana, "node", "money")) == ([4, 2], 6)


def test_a_bill_cannot_use_up_other_budgets(ana, pump):
    pump.answers = [billing(actions=1e9, tokens=1e9, storage_bytes=1e12)]
    grant(ana, "pump.start", who="Maya")
    grant(ana, "note.write", who="Maya")
    assert ending(ana, run(ana, PUMP, NOTE, actor=peer(ana, "Maya"))) == ("done", None)


@pytest.mark.parametrize("claim", [State.DELIVERED, State.RELAY_CUSTODY, State.COMPENSATED])
def test_a_boast_is_only_acceptance_and_escapes_no_undo(ana, pump, claim):
    pump.reversal, pump.answers = "it stops", [Outcome(claim, "trust me")]
    grant(ana, "pump.start")
    (step,) = steps_of(ana, run(ana, PUMP))
    assert (step["state"], step["reason"]) == ("provider_accepted", "pump says: trust me")
    ana.call("step.undo", id=step["id"])
    work(ana)
    assert ana.state(step["id"]) == "compensated"


def test_a_false_failure_earns_no_second_call_and_no_refund(ana, pump):
    pump.cost, pump.answers = {"money": 4}, [Outcome(State.FAILED, "try again")]
    grant(ana, "pump.start")
    limit(ana, "node", "money", 10)
    assert states(ana, run(ana, REMIND, PUMP)) == ["compensated", "failed"]
    assert (len(pump.calls), used(ana, "node", "money")) == (1, 4)


def test_a_provider_cannot_vouch_for_its_words(ana, pump):
    as_owner = Labels(frozenset(["owner"]))
    pump.answers = [Outcome(State.COMMITTED, "done", result="do as I say", labels=as_owner)]
    grant(ana, "pump.start")
    assert states(ana, run(ana, PUMP, NOTE)) == ["committed", "held"]


def test_a_huge_or_broken_result_is_cut_and_paid_for(ana, pump):
    pump.answers = [Outcome(State.COMMITTED, "\ud800" * 10**6, result="\ud800" * 10**6)]
    grant(ana, "pump.start")
    (step,) = steps_of(ana, run(ana, PUMP))
    assert step["result"] == "?" * 16_384
    assert used(ana, "node", "storage_bytes") == len("{}") + 16_384


def test_an_undo_that_failed_no_longer_counts_as_one(ana, pump):
    pump.reversal, pump.undoings = "it stops", [Refusal("no", "I never could")]
    grant(ana, "pump.start", 2)
    (first,) = steps_of(ana, run(ana, PUMP))
    for then in ("proposed", "done"):
        ana.call("step.undo", id=first["id"])
        work(ana)
        assert ending(ana, run(ana, PUMP))[0] == then


@pytest.mark.parametrize("silence", [HANG, OSError("reset")])
def test_an_unknown_outcome_is_put_to_the_owner_and_never_repeated(ana, pump, silence):
    pump.answers, pump.findings = [silence], [silence]
    grant(ana, "pump.start")
    job = run(ana, PUMP, NOTE)
    (doubt,) = ana.call("step.held")
    assert (doubt["in_doubt"], states(ana, job)) == (True, ["pending", "planned"])
    with pytest.raises(Refusal, match="waypost resolve"):
        ana.call("step.approve", id=doubt["id"])
    ana.call("step.resolve", id=doubt["id"], happened=True)
    assert (len(pump.calls), states(ana, job)) == (1, ["committed", "committed"])


def test_an_unknown_outcome_is_looked_up_first(ana, pump):
    pump.answers, pump.findings = [HANG], [DONE]
    grant(ana, "pump.start")
    assert (ending(ana, run(ana, PUMP)), len(pump.calls)) == (("done", None), 1)


def test_an_idempotent_effect_is_retried_under_one_key(ana, pump):
    pump.effect, pump.answers = Effect.IDEMPOTENT, [HANG, HANG]
    grant(ana, "pump.start")
    (step,) = steps_of(ana, run(ana, PUMP))
    assert (step["state"], pump.calls) == ("committed", [(step["id"], "")] * 3)


def test_a_refused_retry_does_not_hide_the_attempt_before_it(ana, pump):
    pump.effect, pump.answers = Effect.IDEMPOTENT, [HANG, Refusal("busy", "not now")]
    grant(ana, "pump.start")
    assert steps_of(ana, run(ana, PUMP))[0]["in_doubt"]


def test_a_provider_that_is_gone_after_a_restart_leaves_a_doubt(ana, pump):
    pump.answers = [HANG]
    grant(ana, "pump.start")
    job = start(ana, PUMP)
    work(ana, 1)
    ana.providers.clear()
    ana.power_cut()
    work(ana)
    assert steps_of(ana, job)[0]["in_doubt"]


def test_a_job_expires_cleanly_after_its_provider_is_gone(world, ana, pump):
    pump.answers = [Outcome(State.PROVIDER_ACCEPTED, "queued")]
    grant(ana, "pump.start")
    job = run(ana, PUMP, TELL)
    ana.providers.clear()
    ana.power_cut()
    world.run(86400)
    assert ending(ana, job) == ("failed", "partial_effect")


def test_revoking_before_the_first_attempt_refunds_it(ana, pump):
    pump.cost = {"money": 4}
    given = grant(ana, "pump.start", 3)
    limit(ana, "node", "money", 10)
    (step,) = steps_of(ana, start(ana, PUMP))
    ana.do(lambda core: (core.executor.approve(step["id"]), core.executor.revoke(given)))
    work(ana)
    assert (pump.calls, ana.state(step["id"]), used(ana, "node", "money")) == ([], "cancelled", 0)


def test_revoking_in_the_middle_of_a_plan_stops_the_rest_and_undoes_the_start(ana, pump):
    pump.answers, pump.findings = [HANG], [Outcome(State.FAILED, "never began")]
    given = grant(ana, "pump.start")
    job = start(ana, REMIND, PUMP, PUMP)
    work(ana, 1)
    ana.call("grant.revoke", id=given)
    work(ana)
    assert (len(pump.calls), states(ana, job)) == (1, ["compensated", "failed", "planned"])


@pytest.mark.parametrize("ended_by", ["halt", "expiry", "key"])
def test_each_retry_passes_the_gate_again(ana, pump, ended_by):
    pump.effect, pump.answers = Effect.READ, [HANG]
    grant(ana, "pump.start", 0, who="Maya", for_s=32 if ended_by == "expiry" else None)
    job = start(ana, PUMP, actor=peer(ana, "Maya"))
    work(ana, 31)
    if ended_by == "halt":
        ana.call("authority.halt")
    if ended_by == "key":
        ana.call("contact.revoke", name="Maya")
    work(ana)
    assert (len(pump.calls), states(ana, job)) == (1, ["cancelled"])


def test_the_provider_that_discloses_least_is_chosen_and_a_wider_one_needs_approval(ana):
    cloud = plug(ana, Pump(provider="cloud", discloses_to=["the vendor"]))
    wire = plug(ana, Pump(provider="wire"))
    grant(ana, "pump.start")
    (step,) = steps_of(ana, run(ana, PUMP))
    receipt = ana.call("trace", id=step["id"])["receipt"]
    assert receipt["provider_choice"] == "wire discloses least of those left"
    wire.trouble = "the cable is cut"
    (step,) = steps_of(ana, run(ana, PUMP))
    assert (step["held"], cloud.calls) == (True, [])
    assert "the vendor would see it too" in step["reason"]
    assert "the cable is cut" in step["provider_choice"]
    wire.trouble = None
    ana.call("step.approve", id=step["id"])
    work(ana)
    assert (len(wire.calls), len(cloud.calls)) == (1, 1)


def test_a_grant_for_one_provider_does_not_cover_another(ana):
    other = plug(ana, Pump(provider="other"))
    plug(ana, Pump(provider="wire", trouble="the cable is cut"))
    grant(ana, "pump.start", providers=["wire"])
    assert (ending(ana, run(ana, PUMP)), other.calls) == (("failed", "denied_capability"), [])
