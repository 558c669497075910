"""Whatever a node seals is a step that passed the gate, and no refusal of one is lost."""

import re
from pathlib import Path

import pytest

from tests.daemon.people.guests.helpers import DAY_S, HOUR_S, enrol, leave
from waypost import daemon
from waypost.daemon.kernel.authority import OWNER, Actor, Grant, Switch, Tier
from waypost.daemon.kernel.authority.reserved import BY_THE_NODE
from waypost.daemon.mail.service import Mail
from waypost.daemon.people.guests.roster import MAX_GROUPS_EACH, Guest
from waypost.daemon.people.service import People
from waypost.mesh import Content, Outgoing
from waypost.providers.contract.errors import Refusal
from waypost.providers.contract.texts import StockRadio


def steps(node, action):
    ids = [*node.core.record.rows("SELECT id FROM steps WHERE action = ? ORDER BY seq", action)]
    return [node.core.executor.steps.get(each) for (each,) in ids]


def actions_that_sealed(node):
    events = node.core.record.since(0, None)
    started = {event.stream: event.seq for event in events if event.kind == "step.started"}
    actions = set()
    for sealed in (event for event in events if event.kind == "mesh.sealed"):
        step_id = sealed.stream.removesuffix(" in full")
        assert [*sealed.causes] == [started[step_id]]
        actions.add(node.core.executor.steps.get(step_id).action)
    return actions


def test_every_bundle_is_sealed_by_a_step_that_passed_the_gate(world):
    base, north, _south = hubs = world.hubs("Base", "North", "South")
    ana, ben = enrol(base, "Ana"), enrol(base, "Ben")
    leave(ben)
    ana.say(base, "mail Ben hello", wait_s=300)
    ben.visit(north)
    ana.say(base, "sos " + "my leg is broken " * 10, wait_s=300)
    call = north.call("emergency.list")[0]["id"]
    north.act("emergency.acknowledge", id=call)
    north.act("emergency.stand_down", id=call)
    base.act("emergency.call", text="fire", to="North")
    base.send("North", "hello")
    base.act("data.send", to="North", type="x", data="")
    base.call("step.run", action="peer.call", args={"to": "North", "action": "status.read"})
    base.call("app.share", name="inventory", to="North")
    world.run(HOUR_S)
    assert set().union(*map(actions_that_sealed, hubs)) == {
        *BY_THE_NODE,
        *("team.tell", "message.send", "data.send", "peer.call", "app.offer", "guest.sos"),
        *("emergency.call", "emergency.acknowledge", "emergency.stand_down"),
    }


def test_only_a_channel_and_message_send_hand_the_engine_a_bundle():
    """The exception is a request to join a team, which a code's key seals and the hub relays."""
    root = Path(daemon.__file__).parent
    sources = {str(path.relative_to(root)): path.read_text() for path in root.rglob("*.py")}

    def having(pattern):
        return {name for name, source in sources.items() if re.search(pattern, source)}

    assert having(r"\b_?post\.send\b") == {"mail/channel.py", "mail/actions.py"}
    assert having(r"engine\.send\b") == {"mail/post.py"}
    assert having(r"\bEngine\(") == {"mail/post.py", "people/team/admission.py"}


def test_a_letters_copies_have_a_receipt_and_cost_its_writer_no_further_action(world):
    base, _north = world.hubs("Base", "North")
    ana, ben = enrol(base, "Ana"), enrol(base, "Ben")
    leave(ben)
    ana.say(base, "mail Ben the key is under the mat", wait_s=300)
    copy = steps(base, "guest.tell")[-1]
    [message] = steps(base, "message.send")
    assert (copy.actor.principal, copy.state) == (message.actor.principal, "delivered")
    assert (
        "body" not in copy.args and "Send North a copy" in base.call("trace", id=copy.id)["summary"]
    )
    assert [each["id"] for each in base.call("mail.outbox")] == [message.id]
    assert len(base.core.ledger.recent("actions", copy.actor.principal, HOUR_S)) == 1


def test_no_switch_holds_back_what_the_node_says_itself(world):
    base, north, south = world.hubs("Base", "North", "South")
    for switch in Switch:
        base.do(lambda core, switch=switch: core.gate.switches.set(switch, True))
    ana = enrol(base, "Ana")
    ana.say(base, "sos", wait_s=300)
    ana.visit(south)
    north.act("emergency.acknowledge", id=north.call("emergency.list")[0]["id"])
    world.run(600)
    assert "North has seen your call" in ana.texts[-1]
    assert south.call("emergency.list")[0]["who"] == "Ana (guest)"
    assert base.call("step.held") == []


@pytest.mark.parametrize("action", ["guest.tell", "emergency.tell", "emergency.pass_on"])
def test_nobody_else_is_offered_the_nodes_own_actions_or_may_use_them(world, action):
    ana, ben = world.team("Ana", "Ben")
    agent, args = Actor("owner", "agent:assistant"), {"keys": [ben.identity.key], "body": "00"}
    ana.do(lambda core: core.grants.give(Grant(agent, action, Tier.AUTONOMOUS)))
    assert action not in [each.name for each in ana.core.executor.catalogue.offered(agent)]
    for actor in agent, OWNER:
        step = ana.do(lambda core, actor=actor: core.executor.submit(actor, action, args))
        assert (step.state, step.reason) == ("rejected", f"{action} is only for the node itself")


@pytest.fixture
def full(world, monkeypatch):
    """Base's outbox is full of one message for a contact who is away."""
    base, north = world.hubs("Base", "North")
    base.trust(world.node("Away"))
    ana = enrol(base, "Ana")
    leave(ana)
    message = base.send("Away", "hello", ttl_s=2 * DAY_S)
    monkeypatch.setattr("waypost.mesh.roles.outbox.MAX_WAITING", 1)
    return base, north, ana, message


def test_a_full_outbox_refuses_mail_but_not_what_the_node_says_itself(world, full):
    base, north, ana, _message = full
    with pytest.raises(Refusal, match="waiting already"):
        base.send("North", "one too many")
    enrol(base, "Ben")
    base.send("Ana", "kept")
    north.call("step.run", action="peer.call", args={"to": "Base", "action": "status.read"})
    world.run(HOUR_S)
    ana.visit(north)
    world.run(300)
    assert [each["name"] for each in north.call("guest.list")] == ["Ana", "Ben"]
    assert ana.texts == ["Base, 60 min ago: kept"]
    assert {step.state for step in steps(base, "guest.tell")} == {"delivered"}
    assert [step.state for step in steps(base, "peer.reply")] == ["delivered"]


def test_a_full_outbox_stops_no_call_for_help_and_no_stand_down(world, full):
    base, north, ana, _message = full
    ana.visit(base)
    assert "passing it to the team" in ana.say(base, "sos", wait_s=600)[0]
    base.act("emergency.call", text="fire", to="North")
    ana.say(base, "sos cancel", wait_s=600)
    assert sorted(call["stood_down"] for call in north.call("emergency.list")) == [False, True]


def test_the_longest_guest_list_fits_its_bundles(world):
    [base], north = world.hubs("Base"), world.node("North")
    groups = tuple(f"{number:g>64}" for number in range(MAX_GROUPS_EACH))
    for number in range(1, 17):
        guest = Guest(f"{number:n>64}", StockRadio(1 << 30 | number, number.to_bytes(32)), groups)
        base.do(lambda core, guest=guest: core[People].guests.roster.change(guest))
    code = base.call("team.invite", radio=base.number)["code"]
    north.call("team.join", code=code, radio=north.number)
    world.meet(base, north, for_s=600)
    assert {step.failure for step in steps(base, "guest.tell")} == {None}


@pytest.mark.parametrize(
    "content", [Content.CALL, Content.RECORD, Content.ROSTER, Content.GUEST, Content.APP]
)
def test_a_bad_body_is_counted_and_dropped(world, content):
    base, north = world.hubs("Base", "North")
    outgoing = Outgoing(
        id="bad", to=(north.identity.key,), payer="owner", content=content, data=b"\xff"
    )
    base.do(lambda core: core[Mail].post.send(outgoing))
    world.run(120)
    assert north.core[Mail].post.engine.counters["bodies_unreadable"] == 1
    assert not base.core[Mail].post.progress("bad")


def test_the_owner_can_cancel_a_step_of_the_nodes_own(world):
    base, _north = world.hubs("Base", "North")
    world.pairs.clear()
    enrol(base, "Ana")
    [step] = steps(base, "guest.tell")
    base.act("message.cancel", id=step.id)
    assert base.state(step.id) == "cancelled"


def test_words_that_a_caller_passed_on_are_erased_with_their_authors_mail(world):
    ana, ben, _cleo = nodes = world.team("Ana", "Ben", "Cleo")
    for other in nodes[1:]:
        world.meet(ana, other)
    ana.act("emergency.call", text="fell")
    world.run(120)
    ben.act("emergency.acknowledge", id=ben.call("emergency.list")[0]["id"], note="coming")
    world.run(600)

    def quotes():
        return [step for step in steps(ana, "emergency.tell") if step.id.endswith(" on")]

    assert quotes()
    ana.act("emergency.stand_down", id=ana.call("emergency.list")[0]["id"])
    world.run(600)
    ana.call("conversation.delete", name="Ben")
    assert not quotes()
