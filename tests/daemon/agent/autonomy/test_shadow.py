from pathlib import Path

import pytest

from tests.daemon.agent.autonomy.helpers import ask, grant_id, remind, tell
from waypost.daemon.agent.autonomy.shadow import FOLLOW_WITHIN_S, PERIOD_S
from waypost.daemon.agent.service import Agent
from waypost.daemon.mail.service import Mail
from waypost.providers.contract.models import Call

HOURS_8 = 8 * 3600
OFFER = "waypost grant message.send --tier 4 --to Maya --provider {} --for 7d --limit actions=3/day"


@pytest.fixture(autouse=True)
def in_shadow(ana):
    ana.call("shadow.set", on=True)


def findings(node):
    return [pair["finding"] for pair in node.call("shadow.report", limit=None)["pairs"]]


def row(node, *destinations):
    rows = node.call("shadow.report")["evidence"]
    (found,) = (each for each in rows if each["destinations"] == [*destinations])
    return found


def agree(node, times, every_s=HOURS_8):
    for _ in range(times):
        ask(node, tell("Maya"))
        node.send("Maya", "gate open")
        node.world.run(every_s + 1)


def test_in_shadow_even_a_granted_action_is_only_proposed_until_it_is_off(ana):
    ana.power_cut()
    assert ana.call("job.show", id=ask(ana, remind("in 2 hours")))["state"] == "proposed"
    assert ana.core[Mail].reminders.pending() == []
    ana.call("shadow.set", on=False)
    assert ana.call("job.show", id=ask(ana, remind("in 2 hours")))["state"] == "done"
    assert findings(ana) == ["waiting"]


@pytest.mark.parametrize(
    ("to", "text", "finding"),
    [
        ("maya", " Gate  open.", "agreed"),
        ("Maya", "gate shut", "differed"),
        ("Maya", "gate open?", "differed"),
        ("Ben", "gate open", "differed"),
    ],
)
def test_a_proposal_is_paired_with_what_the_owner_then_did(ana, to, text, finding):
    ask(ana, tell("Maya"))
    ana.send(to, text, ttl_s=600)
    assert findings(ana) == [finding]


def test_a_step_before_the_proposal_or_long_after_it_is_unproposed(ana):
    ana.send("Maya", "gate open")
    ask(ana, tell("Maya"))
    ana.world.run(FOLLOW_WITHIN_S + 1)
    ana.send("Maya", "gate open")
    assert findings(ana) == ["unproposed", "not_done", "unproposed"]


def test_one_step_by_hand_bears_out_one_proposal_however_often_it_was_made(ana):
    for _ in range(3):
        ask(ana, tell("Maya"))
    ana.send("Maya", "gate open")
    assert findings(ana) == ["waiting", "waiting", "agreed"]


def test_an_unrelated_message_does_not_take_the_place_of_the_matching_one(ana):
    ask(ana, tell("Maya"))
    ana.send("Ben", "lunch?")
    ana.send("Maya", "gate open")
    assert findings(ana) == ["agreed", "unproposed"]


@pytest.mark.parametrize(
    ("when", "finding"),
    [("in 2 hours", "agreed"), ("in 90 minutes", "agreed"), ("in 5 hours", "differed")],
)
@pytest.mark.parametrize("first", [[], [tell("Ben")]])
def test_times_agree_by_their_moment_or_their_distance_in_any_step(ana, first, when, finding):
    ask(ana, *first, remind("in 2 hours"), request="one, then two" if first else "one")
    ana.world.run(1800)
    ana.act("reminder.create", text="tea", when=when)
    ana.world.run(1800)
    assert findings(ana) == ["waiting"] * len(first) + [finding]


def test_reads_dry_runs_procedures_and_undone_steps_are_no_evidence(ana):
    ask(ana, Call("mail.read", {}))
    ana.act("mail.read")
    ana.call("procedure.save", name="gate", job=ask(ana, tell("Maya"), dry_run=True))
    assert ana.call("procedure.run", name="gate")["status"] == "proposed"
    ask(ana, remind("in 2 hours"))
    ana.call("step.undo", id=ana.act("reminder.create", text="tea", when="in 2 hours")["id"])
    assert findings(ana) == ["waiting"]


def test_the_tenth_agreement_earns_an_offer_and_the_report_grants_nothing(ana):
    agree(ana, 9)
    assert (row(ana, "Maya")["offer"], row(ana, "Maya")["agreed"]) == (None, 9)
    agree(ana, 1)
    length = ana.core.record.length
    assert row(ana, "Maya")["offer"] == OFFER.format(ana.core[Mail].sending.provider)
    assert ana.core.record.length == length


def test_a_burst_of_agreements_earns_nothing(ana):
    agree(ana, 12, every_s=60)
    assert "1 of the 3 days" in row(ana, "Maya")["reason"]


def disregard_twice(node):
    ask(node, tell("Maya"))
    ask(node, tell("Maya"))
    node.world.run(HOURS_8)


def choose_someone_else(node):
    ask(node, tell("Maya"))
    node.send("Ben", "gate open")


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (disregard_twice, "10 of 12"),
        (choose_someone_else, "someone else"),
        (lambda node: node.call("grant.give", action="message.send", tier=4), "already"),
        (lambda node: node.call("contact.remove", name="Maya"), "no longer a contact"),
    ],
)
def test_what_withdraws_an_offer(ana, change, reason):
    agree(ana, 10)
    change(ana)
    (found,) = ana.call("shadow.report")["evidence"]
    assert found["offer"] is None
    assert reason in found["reason"]


def test_nothing_is_offered_that_the_nodes_ceiling_would_hold_anyway(world, ana):
    capped = world.node("Cap", max_tier=3)
    capped.trust(world.nodes[1])
    capped.call("shadow.set", on=True)
    agree(capped, 10)
    assert "max_tier" in row(capped, "Maya")["reason"]


def test_an_action_with_an_undo_is_offered_tier_2(ana):
    ana.call("grant.revoke", id=grant_id(ana, "note.write"))
    ana.call("grant.give", action="note.write", tier=1)
    for _ in range(10):
        ask(ana, Call("note.write", {"text": "dry"}))
        ana.act("note.write", text="dry")
        ana.world.run(HOURS_8)
    assert row(ana)["offer"].startswith("waypost grant note.write --tier 2 --provider notes")


def test_evidence_lapses_with_age_and_with_a_change_of_model(ana):
    agree(ana, 1)
    ana.world.run(PERIOD_S)
    agree(ana, 1)
    ana.do(lambda core: core[Agent].assistant.choose_model(core[Agent].assistant.model_path))
    assert findings(ana) == ["agreed"]
    ana.do(lambda core: core[Agent].assistant.choose_model(Path("/another.gguf")))
    assert findings(ana) == []
