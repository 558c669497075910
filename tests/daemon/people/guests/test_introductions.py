"""Sending the hub's key to many guests leaves airtime for everything else."""

import pytest

from tests.daemon.helpers import START_WALL, Radio
from tests.daemon.people.guests.helpers import DAY_S, HOUR_S, enrol
from waypost.daemon.mail.service import Mail
from waypost.mesh import MESH_ACCOUNT, Heard
from waypost.providers.contract.keys import Listed
from waypost.providers.contract.links import Up
from waypost.providers.contract.texts import Introduced


@pytest.fixture
def strangers():
    return False


@pytest.fixture
def guests(world, hub):
    """Each has shown that they hold the hub's key."""
    handsets = [enrol(hub, f"G{number}") for number in range(40)]
    for handset in handsets:
        handset.say(hub, "hello", 1)
    world.run(2 * HOUR_S)
    world.introductions.clear()
    return handsets


def renumber(hub):
    hub.number = 0xABCD
    hub.hear(Up(Radio(hub.number)))


def introduced(world):
    return [sent.text.to for *_, sent in world.introductions]


def test_after_renumbering_the_owner_and_the_latest_heard_are_told_and_mail_flows(
    world, hub, guests
):
    pocket = world.handset("Pocket", hub)
    hub.call("notify.radio", name="Pocket")
    world.run(2 * HOUR_S)
    world.introductions.clear()
    peer = world.node("Peer")
    hub.trust(peer), peer.trust(hub)
    for handset in guests:
        handset.visit()
    renumber(hub)
    times = {each.radio.number: START_WALL + world.now - 60 * n for n, each in enumerate(guests)}
    hub.hear(Listed((), heard_at=times))
    world.run(1800)
    assert introduced(world) == ["LongFast", pocket.radio, *(each.radio for each in guests[:6])]
    assert hub.core[Mail].airtime.balance(MESH_ACCOUNT).used < 30
    world.meet(hub, peer)
    messages = [peer.send("Base", f"letter {number}") for number in range(20)]
    world.run(900)
    assert {peer.state(each) for each in messages} == {"delivered"}
    world.run(DAY_S)
    assert len(introduced(world)) == 8
    guests[-1].visit(hub)
    world.run(60)
    assert "new id" in guests[-1].texts[0]


def test_those_who_wait_for_the_allowance_are_told_with_no_other_cause_to_wake(world, hub, guests):
    renumber(hub)
    world.run(1800)
    told_first = sum(bool(each.texts) for each in guests)
    waiting = [each for each in guests if not each.texts][:5]
    for handset in waiting:
        handset.visit(hub)
    world.run(HOUR_S)
    assert told_first == 7 and all(each.texts for each in waiting)


def test_forged_requests_use_half_the_allowance_and_hold_up_no_call(world, hub, guests):
    for handset in guests:
        hub.hear(Introduced((handset.radio,), is_asking=True))
        world.run(30)
    assert len(introduced(world)) == 4
    renumber(hub)
    world.run(600)
    world.introductions.clear()
    caller = guests[0]
    caller.visit()
    caller.say(hub, "sos", 200)
    assert set(introduced(world)) == {caller.radio, caller.radio.upgraded}


def test_a_guest_who_is_heard_after_an_upgrade_is_sent_the_key_once(world, hub, ana):
    ana.say(hub, "hello", HOUR_S)
    world.introductions.clear()
    ana.radio = ana.radio.upgraded
    for _ in range(3):
        hub.hear(Heard(ana.radio.number, 0))
        world.run(5)
        assert introduced(world) == [ana.radio]
        world.run(HOUR_S)


def test_forged_upgrades_use_half_the_allowance(world, hub, guests):
    for handset in guests:
        hub.hear(Heard(handset.radio.upgraded.number, 0))
        world.run(30)
    assert len(introduced(world)) == 4
