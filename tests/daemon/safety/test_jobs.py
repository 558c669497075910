"""Plans as they are read, steered and paid for."""

import pytest

from tests.daemon.agent.autonomy.helpers import receive
from tests.daemon.helpers import report
from tests.daemon.safety.helpers import (
    NOTE,
    PUMP,
    REMIND,
    TELL,
    ending,
    grant,
    limit,
    peer,
    revoke_all,
    start,
    states,
    steps_of,
    used,
    work,
)
from waypost.daemon.agent.grants import ASSISTANT
from waypost.providers.contract.errors import Refusal

READ_TANK = "sensor.read", {"sensor": "tank"}


@pytest.fixture
def tank(ana):
    ana.call("sensor.add", name="tank", source="!00000007", field="distance", unit="cm")
    report(ana, 7, distance=80)


def test_a_plan_can_be_read_whole_before_approval(ana, tank):
    job = start(ana, READ_TANK, ("message.send", {"to": "maya", "text": {"$result": 0}}), REMIND)
    plan = ana.call("job.show", id=job)
    read, send, remind = plan["steps"]
    assert (read["fields"], read["effect"], read["result"]) == (["tank"], "read", "tank: 80 cm")
    assert send["inputs"] == {"to": "the request", "text": "step 1"}
    assert (send["summary"], send["after"]) == ('Send Maya: "tank: 80 cm"', [read["id"]])
    assert (send["provider"], send["destinations"], send["undo"]) == ("mesh", ["Maya"], None)
    assert [step["needs_approval"] for step in plan["steps"]] == [False, True, False]
    assert (remind["state"], remind["undo"]) == ("planned", "the reminder is dropped")
    assert send["route_policy"] == ana.config.route_policy
    assert 0 < plan["cost"]["airtime_s"] < 2
    assert plan["cost"]["energy_j"] > 0


def test_a_plan_shows_the_approvals_that_its_reading_has_caused(world, ana):
    receive(ana, world.nodes[1], "hello")
    job = start(ana, ("mail.read", {}), NOTE, REMIND)
    assert [step["needs_approval"] for step in steps_of(ana, job)] == [False, True, True]


def test_a_receipt_says_who_allowed_what_at_what_cost(ana):
    (step,) = steps_of(ana, start(ana, TELL))
    ana.call("step.approve", id=step["id"])
    receipt = ana.call("trace", id=step["id"])["receipt"]
    (given,) = (grant.id for grant in ana.core.grants.held(ASSISTANT, "message.send"))
    assert (receipt["authority"]["grants"], receipt["authority"]["approved"]) == ([given], True)
    assert (receipt["planner"], receipt["provider"]) == ("agent:assistant", "mesh")
    assert (receipt["inputs"]["args"], receipt["destinations"]) == (TELL[1], ["Maya"])
    assert (receipt["cost"]["actions"], receipt["compensation"]) == (1, None)


def test_a_paused_job_starts_no_step_until_it_is_resumed(ana):
    job = start(ana, TELL, NOTE)
    ana.call("job.pause", id=job)
    ana.call("step.approve", id=steps_of(ana, job)[0]["id"])
    ana.power_cut()
    assert states(ana, job) == ["pending", "planned"]
    assert ana.call("job.resume", id=job)["state"] == "done"


def test_cancelling_undoes_in_reverse_order(ana, pump):
    pump.reversal = "it stops"
    grant(ana, "pump.start", 3)
    job = start(ana, ("pump.start", {"text": "1"}), ("pump.start", {"text": "2"}), TELL)
    work(ana)
    ana.call("job.cancel", id=job)
    work(ana)
    assert (pump.undone, ending(ana, job)) == (["2", "1"], ("cancelled", None))
    assert states(ana, job) == ["compensated", "compensated", "cancelled"]


def test_an_edit_is_checked_and_reopens_the_step(ana):
    job = start(ana, TELL, REMIND)
    old, later = steps_of(ana, job)
    for step, args in ((old, {"to": "Nobody"}), (later, {"when": "soonish"})):
        with pytest.raises(Refusal, match=r"Nobody|soonish"):
            ana.call("job.edit", step=step["id"], args=args)
    new, _ = ana.call("job.edit", step=old["id"], args={"to": "Ben"})["steps"]
    assert [each["id"] for each in ana.call("step.held")] == [new["id"]] != [old["id"]]


def test_an_approval_refused_by_shadow_or_a_budget_can_be_given_later(ana):
    (step,) = steps_of(ana, start(ana, TELL))
    ana.call("shadow.set", on=True)
    with pytest.raises(Refusal, match="shadow"):
        ana.call("step.approve", id=step["id"])
    ana.call("shadow.set", on=False)
    limit(ana, "owner", "actions", 0)
    with pytest.raises(Refusal, match="budget"):
        ana.call("step.approve", id=step["id"])
    limit(ana, "owner", "actions", None)
    assert ana.call("step.approve", id=step["id"])["state"] == "pending"


def test_revoking_withdraws_mail_and_held_steps_that_no_other_grant_covers(world, ana):
    revoke_all(ana, "message.send")
    to_maya = grant(ana, "message.send", 3, to=["Maya"])
    grant(ana, "message.send", 3, to=["Ben"])
    jobs = [start(ana, TELL), start(ana, TELL), start(ana, (TELL[0], {"to": "Ben", "text": "x"}))]
    ana.call("step.approve", id=steps_of(ana, jobs[0])[0]["id"])
    world.run(1)
    ana.call("grant.revoke", id=to_maya)
    assert [states(ana, job) for job in jobs] == [["cancelled"], ["rejected"], ["held"]]
    world.meet(ana, world.nodes[1], for_s=120)
    assert world.nodes[1].texts() == []


def test_a_halt_holds_even_reads_and_outlasts_a_restart(ana):
    ana.call("authority.halt")
    ana.power_cut()
    assert states(ana, start(ana, ("status.read", {}))) == ["held"]
    assert ana.act("note.write", text="mine")["state"] == "committed"


@pytest.mark.parametrize("scope", ["node", "others", "Maya", "job"])
def test_any_level_of_budget_pauses_a_job_until_it_refills(world, ana, scope):
    grant(ana, "note.write", 2, who="Maya")
    limit(ana, scope, "actions", 2, per_s=3600)
    job = start(ana, NOTE, NOTE, NOTE, actor=peer(ana, "Maya"))
    ana.power_cut(dark_s=7200)
    assert ending(ana, job) == ("paused", "quota")
    assert ending(ana, start(ana, NOTE))[0] == ("paused" if scope == "node" else "done")
    world.run(3601)
    assert ending(ana, job) == ("done", None)


@pytest.mark.parametrize(
    ("resource", "step"),
    [
        ("storage_bytes", NOTE),
        ("network_bytes", TELL),
        ("sensor_reads", READ_TANK),
        ("money", PUMP),
    ],
)
def test_each_resource_pauses_a_job_until_its_limit_is_raised(ana, tank, pump, resource, step):
    pump.cost = {"money": 1}
    for action in ("message.send", "pump.start"):
        grant(ana, action)
    limit(ana, "node", resource, 0)
    job = start(ana, step)
    assert resource in ana.call("job.show", id=job)["reason"]
    limit(ana, "node", resource, 1000)
    work(ana, 1)
    assert ending(ana, job) == ("done", None)
    assert used(ana, "node", resource) > 0


def test_what_a_read_stores_is_charged(ana):
    ana.act("note.write", text="x" * 4000)
    start(ana, ("note.find", {"words": "x"}))
    assert used(ana, "node", "storage_bytes") == 4000 + len('{"words":"x"}')


def test_a_plans_lifetime_ends_it_and_undoes_it(world, ana):
    limit(ana, "owner", "lifetime_s", 60)
    job = start(ana, REMIND, TELL)
    world.run(61)
    assert (ending(ana, job), ana.call("step.held")) == (("failed", "expired"), [])
    assert states(ana, job)[0] == "compensated"


def test_a_peer_cannot_bury_the_owner_in_held_steps(ana):
    grant(ana, "message.send", 3, who="Ben")
    ben = peer(ana, "Ben", via=None)
    steps = ana.do(lambda core: [core.executor.submit(ben, *TELL) for _ in range(21)])
    assert (len(ana.call("step.held")), steps[-1].failure) == (20, "quota")
    assert ana.call("step.approve", id=steps[0].id)["state"] == "pending"
    assert states(ana, start(ana, TELL)) == ["held"]


@pytest.mark.parametrize(
    "call",
    [("message.send", {"to": "Mayo", "text": "x"}), ("reminder.cancel", {"words": "secret"})],
)
def test_an_error_tells_nothing_to_one_who_has_no_grant(ana, call):
    ben = peer(ana, "Ben", via=None)
    with pytest.raises(Refusal, match=r"^there is no grant"):
        ana.do(lambda core: core.executor.submit(ben, *call))


def test_a_limit_on_hops_reaches_the_air(world, ana):
    limit(ana, "node", "hops", 1)
    ana.send("Maya", "hello")
    world.run(7200)
    assert max(each.packet.hop_limit for _, _, each in world.aired) == 1


@pytest.mark.parametrize(
    ("change", "end"), [("another", ("done", None)), ("revoked", ("failed", "denied_capability"))]
)
def test_a_job_that_waits_for_a_grants_quota_follows_the_grants(ana, change, end):
    spent = grant(ana, "note.write", replace=True, limits={"actions": {"amount": 0}})
    job = start(ana, NOTE)
    assert ending(ana, job) == ("paused", "quota")
    if change == "another":
        grant(ana, "note.write")
    else:
        ana.call("grant.revoke", id=spent)
    assert ending(ana, job) == end


def test_a_job_goes_on_when_the_first_of_two_spent_grants_refills(ana):
    revoke_all(ana, "note.write")
    for per_s in (600, 7200):
        grant(ana, "note.write", limits={"actions": {"amount": 1, "per_s": per_s}})
    job = start(ana, NOTE, NOTE, NOTE)
    assert ending(ana, job) == ("paused", "quota")
    ana.world.run(700)
    assert ending(ana, job) == ("done", None)
