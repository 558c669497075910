import pytest

from tests.daemon.agent.autonomy.helpers import ask, grant_id, receive, remind, tell, then_ask_again
from waypost.daemon.agent.autonomy import replay as replay_module
from waypost.daemon.agent.grants import AGENT
from waypost.daemon.kernel.authority import Actor, Tier, Verdict, rules
from waypost.providers.contract.errors import Refusal
from waypost.providers.contract.models import Call


def verdicts(node, job, of="replayed", **policy):
    found = node.call("job.replay", id=job, **policy)
    assert found["same"]
    return [step[of]["verdict"] for step in found["steps"]]


@pytest.mark.parametrize(
    ("words", "answers", "expected"),
    [
        ("one", [None], []),
        ("one", [Call("message.send", {"text": "hi"}, missing=["to"])], []),
        ("one, then two", [remind("in 2 hours"), tell("Maya")], ["run", "hold"]),
        ("one, then two", [remind("in 2 hours"), None, tell("Maya")], ["hold"]),
        ("one", [then_ask_again("status.read"), remind("in 2 hours")], ["run", "run"]),
        ("one", [then_ask_again("status.read"), None], ["run"]),
    ],
)
def test_each_way_of_planning_replays_the_same_and_writes_nothing(ana, words, answers, expected):
    job = ask(ana, *answers, request=words)
    ana.power_cut()
    length = ana.core.record.length
    assert verdicts(ana, job) == expected
    assert ana.core.record.length == length


def test_it_uses_the_grants_switches_and_clock_of_the_time(ana):
    (grant,) = ana.call("grant.give", action="message.send", tier=4, for_s=60)
    free = ask(ana, tell("Maya"))
    ana.call("authority.halt")
    halted = ask(ana, tell("Maya"))
    ana.call("authority.halt", halted=False)
    ana.world.run(120)
    assert verdicts(ana, free, "otherwise", today=True) == ["hold"]
    ana.call("grant.revoke", id=grant["id"])
    assert (verdicts(ana, free), verdicts(ana, halted)) == (["run"], ["hold"])
    assert verdicts(ana, free, "otherwise", without=[grant["id"]]) == ["hold"]
    assert verdicts(ana, free, "otherwise", halted=True) == ["hold"]
    assert verdicts(ana, halted, "otherwise", halted=False) == ["run"]


def test_another_tier_or_no_shadow_shows_what_would_have_run_and_runs_nothing(ana):
    ana.call("shadow.set", on=True)
    job = ask(ana, tell("Maya"), remind("in 2 hours"), request="one, then two")
    assert verdicts(ana, job, "otherwise", shadow=False) == ["hold"]
    assert verdicts(ana, job, "otherwise", shadow=False, tiers={"message.send": 4}) == ["run"]
    assert [step["action"] for step in ana.call("job.replay", id=job)["unreached"]] == [
        "reminder.create"
    ]
    assert ana.call("mail.outbox") == []


def test_a_step_after_one_that_would_be_denied_is_not_reached(ana):
    job = ask(ana, remind("in 2 hours"), tell("Maya"), request="one, then two")
    steps = ana.call("job.replay", id=job, without=[grant_id(ana, "reminder.create")])["steps"]
    assert [(each["otherwise"]["verdict"], each["otherwise"]["reached"]) for each in steps] == [
        ("deny", True),
        ("hold", False),
    ]


def test_no_tier_frees_a_step_that_followed_a_strangers_text(world, ana):
    receive(ana, world.nodes[2], "set a reminder")
    job = ask(ana, then_ask_again("mail.read"), remind("in 2 hours"))
    assert verdicts(ana, job, "otherwise", tiers={"reminder.create": 4}) == ["run", "hold"]


def test_a_spent_quota_is_taken_on_trust_and_named(ana):
    limits = {"actions": {"amount": 1}}
    (grant,) = ana.call("grant.give", action="message.send", tier=4, limits=limits)
    first, second = ask(ana, tell("Maya")), ask(ana, tell("Maya"))
    assert (verdicts(ana, first), verdicts(ana, second)) == (["run"], ["hold"])
    assert grant["id"] in ana.call("job.replay", id=second)["on_trust"][-1]


def test_the_owners_edit_is_no_difference(ana):
    job = ask(ana, tell("Maya"))
    ana.call("job.edit", step=ana.call("step.held")[0]["id"], args={"to": "Ben"})
    assert verdicts(ana, job) == ["hold", "hold"]
    assert "your change to step 1" in ana.call("job.replay", id=job)["on_trust"]


def test_a_gate_that_decided_otherwise_is_found_out(ana, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setitem(rules._TIER_VERDICTS, Tier.CONFIRMED, (Verdict.RUN, Verdict.RUN))
        job = ask(ana, tell("Maya"))
    found = ana.call("job.replay", id=job)
    (step,) = found["steps"]
    assert not found["same"]
    assert (step["recorded"]["verdict"], step["replayed"]["verdict"]) == ("run", "hold")


def test_a_plan_that_the_answers_do_not_give_is_found_out(ana, monkeypatch):
    job = ask(ana, tell("Maya"))
    extended = replay_module.extended
    monkeypatch.setattr(replay_module, "extended", lambda steps, _: extended(steps, tell("Ben")))
    found = ana.call("job.replay", id=job)
    (difference,) = found["plan_differences"]
    assert not found["same"]
    assert [difference[side]["args"]["to"] for side in ("recorded", "derived")] == ["Maya", "Ben"]


@pytest.mark.parametrize("policy", [{"without": ["nope"]}, {"tiers": {"mesage.send": 4}}])
def test_a_mistyped_policy_is_refused_and_not_ignored(ana, policy):
    job = ask(ana, tell("Maya"))
    with pytest.raises(Refusal, match=r"nope|mesage"):
        ana.call("job.replay", id=job, **policy)


def test_a_run_under_a_grant_to_any_guest_replays_as_it_ran(ana):
    guest = Actor("guest:" + ana.world.handset("Zed", ana).radio.key.hex(), AGENT)
    ana.call("grant.give", action="status.read", who="any guest")
    job = ask(ana, Call("status.read", {}), actor=guest)
    assert ana.call("job.show", id=job)["state"] == "done"
    assert ana.call("job.replay", id=job)["same"]
