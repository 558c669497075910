"""Calls for help while the disk takes no writes, in virtual time."""

import pytest

from tests.daemon.people.guests.helpers import DAY_S, HOUR_S, enrol
from tests.daemon.safety.helpers import DONE, Pump, plug
from waypost.daemon.mail.service import Mail
from waypost.providers.contract.errors import Refusal
from waypost.providers.contract.texts import TextHeard


@pytest.fixture
def hubs(world):
    return world.hubs("Base", "Hut")


@pytest.fixture
def hub(hubs):
    return hubs[0]


@pytest.fixture
def owner(world, hub):
    radio = world.handset("Pocket", hub)
    hub.call("notify.radio", name="pocket")
    return radio


@pytest.fixture
def ana(world, hub):
    handset = enrol(hub, "Ana")
    world.run(HOUR_S)
    return handset


def saying(words, handset):
    return [text for text in handset.texts if words in text]


def calls(node):
    return node.call("emergency.list")


def ack(owner, hub):
    tag = saying("broken leg", owner)[-1].split()[-1]
    return owner.say(hub, f"ack {tag}", wait_s=60)


@pytest.mark.parametrize("from_the_start", [False, True])
def test_a_call_is_alerted_and_answered_and_then_lands_once_with_its_age(
    world, hubs, hub, owner, ana, from_the_start
):
    hub.disk.fail()
    if from_the_start:
        hub.power_cut()
    frames, called_at = len(world.aired), world.now
    assert any("has your call" in text for text in ana.say(hub, "sos broken leg", wait_s=60))
    assert saying("broken leg", owner) and saying("disk has failed", owner)
    assert saying("the team is NOT called", ana) and not saying("passing it to the team", ana)
    world.run(HOUR_S)
    assert len(saying("broken leg", owner)) > 5
    assert (len(calls(hub)), calls(hubs[1])) == (1, [])
    assert all(sender is not hub for _, sender, _ in world.aired[frames:])

    hub.disk.mend()
    world.run(120)
    assert saying("disk is well again", owner)
    hub.stop()
    hub.start()
    assert [len(calls(each)) for each in hubs] == [1, 1]
    assert calls(hub)[0]["age_s"] == pytest.approx(world.now - called_at, abs=30)
    (letter,) = [each for each in hubs[1].call("mail.inbox") if "broken leg" in each["text"]]
    assert letter["written_at"] == pytest.approx(hub.read_time().wall - HOUR_S - 180, abs=120)
    ack(owner, hub)  # By the tag that it had from the first.
    assert saying("has seen your call", ana)
    assert hub.call("record.verify")["ok"]


@pytest.mark.parametrize("way", ["radio", "command"])
def test_an_earlier_call_repeats_until_an_ack_that_outlasts_the_fault(world, hub, owner, ana, way):
    ana.say(hub, "sos broken leg")
    hub.disk.fail()
    world.run(1000)
    assert len(saying("broken leg", owner)) > 2
    if way == "radio":
        ack(owner, hub)
    else:
        hub.act("emergency.acknowledge", id=calls(hub)[0]["id"])
    world.run(60)
    assert len(saying("has seen your call", ana)) == 1
    shown = len(saying("broken leg", owner))
    hub.disk.mend()
    world.run(60)
    hub.power_cut()
    world.run(HOUR_S)
    assert (len(saying("broken leg", owner)), hub.call("notify.status")["alerts"]) == (shown, [])


def test_on_a_full_disk_the_reserve_takes_a_call_to_the_team_and_nothing_else(
    world, hubs, hub, owner, ana
):
    hub.disk.fill()
    with pytest.raises(Refusal, match="No space left"):
        hub.send("Hut", "no room for this")
    ana.say(hub, "sos broken leg", wait_s=120)
    hub.power_cut()
    assert [len(calls(each)) for each in hubs] == [1, 1]


@pytest.mark.parametrize("plea", ["sos ford", "request flat tyre"])
def test_the_reserve_waits_for_a_plea_that_goes_to_the_team(world, hubs, hub, owner, ana, plea):
    hub.call("app.install", name="help-request", inputs={})
    zed = world.handset("Zed", hub)
    hub.disk.fill()
    for heard in (
        TextHeard(ana.radio.number, "we are lost"),
        TextHeard(zed.radio.number, "sos", zed.radio.key),
        TextHeard(ana.radio.number, "see you at six", ana.radio.key),
    ):
        hub.hear(heard)
        world.run(60)
        hub.disk.fill()
    assert saying("Teammates' calls for help are NOT heard", owner)
    ana.say(hub, plea, wait_s=120)
    assert [call["text"].split()[-1] for call in calls(hubs[1])] == [plea.split()[-1]]


def test_the_owners_own_call_gets_the_reserve_or_a_refusal(world, hubs, hub):
    hub.disk.fill()
    hub.act("emergency.call", text="fire")
    world.run(60)
    assert len(calls(hubs[1])) == 1
    hub.disk.fill()
    with pytest.raises(Refusal, match="nothing was done"):
        hub.act("emergency.call", text="flood")


def test_nothing_else_is_taken_and_a_guest_is_told_so(world, hubs, hub, ana):
    hub.disk.fail()
    (reply,) = ana.say(hub, "mail Base see you at six")
    assert "NOT kept" in reply
    sent = hubs[1].send("Base", "sent meanwhile")
    world.run(600)
    assert (hub.texts(), hubs[1].state(sent)) == ([], "pending")
    hub.disk.mend()
    world.run(HOUR_S)
    assert hub.texts() == ["sent meanwhile"]


def test_no_outside_effect_begins_until_it_can_be_recorded(world, hub):
    plug(hub, Pump(answers=[DONE]))
    hub.act("pump.start")
    hub.disk.fail()
    hub.power_cut()  # Its outcome is now unknown, so it is due to be looked up.
    turns = hub.turns
    world.run(100)
    assert (hub.core.executor.errands.running, hub.turns - turns < 30) == ({}, True)
    hub.disk.mend()
    world.run(6)
    assert len(hub.core.executor.errands.running) == 1


def test_refused_commands_do_not_cost_a_caller_their_answer(world, hub, owner, ana):
    hub.disk.fail()
    ana.say(hub, "sos broken leg", wait_s=0)
    for _ in range(60):
        with pytest.raises(Refusal):
            hub.call("authority.halt")
        world.run(1)
    assert saying("has your call", ana) and saying("broken leg", owner)


def test_airtime_is_counted_meanwhile_and_stays_counted(world, hub, owner, ana):
    def used():
        return hub.do(lambda core: core[Mail].airtime.balance("emergency").used)

    hub.disk.fail()
    ana.say(hub, "sos broken leg")
    meanwhile = used()
    hub.disk.mend()
    world.run(10)
    hub.power_cut()
    assert used() >= meanwhile > 0


def test_the_owner_is_warned_once_a_day_before_room_runs_out(world, hub, owner):
    hub.disk.room_bytes = 90 << 20
    for _ in range(3):
        world.run(HOUR_S)
        hub.power_cut()
        hub.call("notify.ack", every=True)
        world.run(60)
    assert hub.call("notify.status")["alerts"] == []
    world.run(DAY_S)
    owner.visit(hub)
    world.run(60)
    assert len({*saying("only 90 MiB free", owner)}) == 2
