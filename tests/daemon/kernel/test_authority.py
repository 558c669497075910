import pytest

from waypost.daemon.kernel.authority import OWNER, Actor, Grant, Limit, Payer, Request, Tier
from waypost.daemon.mail.service import Mail
from waypost.providers.contract.errors import Refusal

AGENT = Actor("owner", via="agent:test")
MESSAGE = "message.send", {"to": "Ben", "text": "hello"}
REMINDER = "reminder.create", {"text": "tea", "when": "in 1 hour"}


@pytest.fixture
def ana(world):
    return world.team("Ana", "Ben", "Cleo")[0]


def give(node, *fields, **scopes):
    grant = Grant(*fields, **scopes)
    node.do(lambda core: core.grants.give(grant))
    return grant.id


def submit(node, action, args, actor=AGENT):
    return node.do(lambda core: core.executor.submit(actor, action, args))


def fate(step):
    return "held" if step.held else "ran" if step.started else step.state


@pytest.mark.parametrize(
    ("tier", "reminder", "message"),
    [
        (Tier.OBSERVE, "rejected", "rejected"),
        (Tier.PROPOSE, "rejected", "rejected"),
        (Tier.REVERSIBLE, "ran", "rejected"),
        (Tier.CONFIRMED, "ran", "held"),
        (Tier.AUTONOMOUS, "ran", "ran"),
    ],
)
def test_each_tier_allows_what_it_says(ana, tier, reminder, message):
    for (action, args), expected in ((REMINDER, reminder), (MESSAGE, message)):
        give(ana, AGENT, action, tier)
        assert fate(submit(ana, action, args)) == expected
    assert len(ana.call("mail.outbox")) == (message == "ran")


def test_without_a_grant_nothing_runs_or_is_offered(ana):
    step = submit(ana, *MESSAGE)
    assert (step.state, step.failure) == ("rejected", "denied_capability")
    assert "no grant for message.send; `waypost grant message.send --who" in step.reason
    assert ana.do(lambda core: core.executor.catalogue.offered(AGENT)) == []


def test_an_agent_gets_no_more_than_its_principal(ana):
    peer = f"peer:{ana.core[Mail].book.resolve('Cleo').keys[0]}"
    agent = Actor(peer, via="agent:test")
    give(ana, agent, "message.send", Tier.AUTONOMOUS)
    assert fate(submit(ana, *MESSAGE, actor=agent)) == "rejected"
    give(ana, Actor(peer), "message.send", Tier.CONFIRMED)
    assert fate(submit(ana, *MESSAGE, actor=agent)) == "held"


def test_a_grant_holds_to_its_destination_quota_and_expiry(world, ana):
    ben = ana.core[Mail].book.resolve("Ben").keys
    scopes = {"destinations": ben, "expires_at": 9000, "limits": {"actions": Limit(2, 3600)}}
    give(ana, AGENT, "message.send", Tier.AUTONOMOUS, **scopes)
    assert "destination" in submit(ana, "message.send", {"to": "Cleo", "text": "x"}).reason
    assert [fate(submit(ana, *MESSAGE)) for _ in range(3)] == ["ran", "ran", "rejected"]
    ana.power_cut(dark_s=4000)
    assert "budget of 2 actions" in submit(ana, *MESSAGE).reason
    world.run(3601)
    assert fate(submit(ana, *MESSAGE)) == "ran"
    world.run(6000)
    assert "expired" in submit(ana, *MESSAGE).reason


def test_spent_grants_are_tried_again_as_each_refills_or_is_refunded(world, ana):
    quota = {"limits": {"actions": Limit(1, 3600)}}
    grants = [Grant(AGENT, "message.send", Tier.AUTONOMOUS, **quota) for _ in range(3)]
    for grant in grants:
        ana.do(lambda core, grant=grant: core.grants.give(grant))
    spent_at = {}
    for grant in reversed(grants):
        world.run(100)
        payer = Payer(AGENT.principal, grants=[grant])
        ana.do(lambda core, payer=payer: core.gate.budgets.reserve(payer, {"actions": 1}))
        spent_at[grant.id] = ana.core.clock.now()
    request = Request(actor=AGENT, action="message.send", provider="mesh", cost={"actions": 1})

    def decide():
        return ana.do(lambda core: core.gate.decide(request))

    assert [decide().until for _ in range(2)] == [spent_at[grants[2].id] + 3600] * 2
    world.run(3450)
    assert decide().grants == [grants[2]]
    refund = Payer(AGENT.principal, grants=[grants[1]]), {"actions": 1}, {"actions": 0}
    ana.do(lambda core: core.gate.budgets.settle(*refund, spent_at[grants[1].id]))
    assert decide().grants == [grants[1]]


def test_an_approval_survives_a_restart_and_works_once(ana):
    give(ana, AGENT, "message.send", Tier.CONFIRMED)
    step = submit(ana, *MESSAGE)
    ana.power_cut()
    assert [held["summary"] for held in ana.call("step.held")] == ['Send Ben: "hello"']
    ana.call("step.approve", id=step.id)
    for decision in ("step.approve", "step.deny"):
        with pytest.raises(Refusal, match="already decided"):
            ana.call(decision, id=step.id)
    assert [message["id"] for message in ana.call("mail.outbox")] == [step.id]


def test_a_denied_step_cannot_be_approved(ana):
    give(ana, AGENT, "message.send", Tier.CONFIRMED)
    step = submit(ana, *MESSAGE)
    assert ana.call("step.deny", id=step.id)["state"] == "rejected"
    with pytest.raises(Refusal, match="already decided"):
        ana.call("step.approve", id=step.id)
    assert ana.call("mail.outbox") == []


def test_an_approval_is_void_once_the_name_means_another_key(ana):
    give(ana, AGENT, "message.send", Tier.CONFIRMED)
    step = submit(ana, *MESSAGE)
    ana.call("contact.rename", name="Ben", new_name="Old Ben")
    ana.call("contact.rename", name="Cleo", new_name="Ben")
    with pytest.raises(Refusal, match="destination or arguments changed"):
        ana.call("step.approve", id=step.id)
    assert (ana.state(step.id), ana.call("mail.outbox")) == ("rejected", [])


def test_an_approval_is_void_once_the_grant_is_revoked(ana):
    grant = give(ana, AGENT, "message.send", Tier.CONFIRMED)
    step = submit(ana, *MESSAGE)
    ana.call("grant.revoke", id=grant)
    with pytest.raises(Refusal, match=r"already decided \(rejected"):
        ana.call("step.approve", id=step.id)


def test_only_the_owner_can_widen_a_route(ana):
    give(ana, AGENT, "message.send", Tier.AUTONOMOUS)
    action, args = MESSAGE
    assert fate(submit(ana, action, args | {"policy": "direct-only"})) == "ran"
    assert fate(submit(ana, action, args | {"policy": "infrastructure"})) == "held"
    assert fate(submit(ana, action, args | {"policy": "infrastructure"}, OWNER)) == "ran"


def test_a_query_shows_only_granted_fields(ana):
    ana.send("Ben", "private")
    give(ana, AGENT, "mail.outbox", Tier.OBSERVE, fields=["to"])
    assert ana.do(lambda core: core.executor.catalogue.read(AGENT, "mail.outbox", ["to"])) == [
        {"to": "Ben"}
    ]
    assert (
        ana.do(lambda core: core.executor.catalogue.read(AGENT, "mail.outbox", ["to", "text"]))
        is None
    )
