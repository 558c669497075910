"""Radios change their numbers, lose keys and stand far off, and the hub keeps up."""

from base64 import b64encode
from dataclasses import replace

import pytest

from tests.daemon.helpers import LINK, START_WALL, Radio, report
from tests.daemon.people.guests.helpers import DAY_S, HOUR_S, enrol, letters, outcome
from waypost.daemon.people.service import People
from waypost.daemon.sensors.service import Sensing
from waypost.mesh import Heard
from waypost.providers.contract.errors import Refusal
from waypost.providers.contract.keys import Listed, Unopened
from waypost.providers.contract.links import Down, Up
from waypost.providers.contract.texts import (
    Introduced,
    RadioNotice,
    TextHeard,
    TextKind,
    Unannounced,
)


@pytest.fixture
def pocket(world, hub):
    """The owner's own radio."""
    handset = world.handset("Pocket", hub)
    hub.call("notify.radio", name="Pocket")
    world.run(60)
    return handset


def upgrade(handset):
    handset.radio = handset.radio.upgraded


def introduced(world, since=0.0):
    return [sent.text.to for at, _, sent in world.introductions if at >= since]


def pinned(hub):
    return list(hub.core[People].guests.pins.keys.radios)


def test_the_owners_key_is_pinned_first_and_a_former_guests_is_released(hub, ana, ben, pocket):
    hub.call("guest.remove", name="Ben")
    hub.power_cut()
    assert pinned(hub) == [pocket.radio, ana.radio]
    assert hub.core[People].guests.pins.keys.released == {ben.radio.key}


def test_mail_alerts_and_sensors_follow_a_key_to_its_new_number(world, hub, ana, pocket):
    tank = world.handset("Tank", hub)
    hub.call("sensor.add", name="tank", source=tank.radio.id, field="distance")
    hub.rebuild()
    hub.power_cut()
    for handset in (ana, pocket, tank):
        upgrade(handset)
        handset.visit(hub)
    hub.send("Ana", "soup")
    hub.act("notify", text="gate open")
    report(hub, tank.radio.number, distance=412.0)
    world.run(60)
    assert (ana.texts, pocket.texts) == (["Base, just now: soup"], ["gate open"])
    assert hub.core[Sensing].sensors.read("tank")["value"] == 412
    assert hub.call("guest.list")[0]["radio"] == ana.radio.id
    assert hub.call("notify.status")["radio"] == pocket.radio.id


def test_an_upgrade_that_only_the_radios_table_shows_is_followed(world, hub, ana):
    before = ana.radio
    upgrade(ana)
    hub.power_cut()
    hub.hear(Introduced((before, ana.radio)))
    hub.send("Ana", "soup")
    world.run(60)
    assert ana.texts == ["Base, just now: soup"]


def test_a_claim_moves_a_key_to_no_other_number(world, hub, ana):
    world.run(1)
    hub.hear(Introduced((replace(ana.radio, number=4242),)))
    hub.hear(Heard(4242, 0))
    hub.send("Ana", "soup")
    world.run(60)
    assert ana.texts == ["Base, just now: soup"]


@pytest.mark.parametrize("is_forged", [False, True], ids=["unheard upgrade", "forged upgrade"])
def test_a_call_finds_the_owners_silent_radio_under_either_number(
    world, hub, ana, pocket, is_forged
):
    if is_forged:
        hub.hear(Introduced((pocket.radio.upgraded,)))
    else:
        upgrade(pocket)
    ana.say(hub, "sos broken leg", 90)  # Less than it takes for the alert to be repeated.
    assert "broken leg" in pocket.texts[0]


def test_a_reply_takes_as_many_hops_as_the_call_did(world, hub, ana):
    world.run(60)
    hub.hear(Heard(ana.radio.number, 4))
    hub.hear(TextHeard(ana.radio.number, "sos", ana.radio.key, hops=4))
    world.run(60)
    assert [sent.text.hop_limit for _, _, sent in world.texts] == [4]


def test_an_unanswered_word_to_a_caller_is_tried_again_with_every_hop(world, hub, ana):
    world.run(60)
    ana.visit()  # The hub hears her directly, but she does not hear the hub.
    ana.say(hub, "sos", 200)
    assert [sent.text.hop_limit for _, _, sent in world.texts] == [1, 3]


def test_the_owners_cap_on_hops_holds_and_is_named(world, hub, ana):
    hub.call("limit.set", scope="node", resource="hops", amount=2)
    world.run(60)
    ana.visit()
    hub.hear(TextHeard(ana.radio.number, "hello", ana.radio.key, hops=4))
    message = hub.send("Ana", "soup")
    world.run(100)
    assert {sent.text.hop_limit for _, _, sent in world.texts} == {2}
    assert "4 hops away, and `waypost limit` allows 2" in outcome(hub, message)[1]


def test_a_guest_gets_the_hubs_key_once_unless_they_have_shown_it(world, hub):
    ben = world.handset("Ben", hub)
    ben.say(hub, "hello")
    hub.call("guest.add", name="Ben", radio=ben.radio.id)
    ana = enrol(hub, "Ana")
    world.run(HOUR_S)
    hub.power_cut()
    for handset in (ana, ben):
        handset.visit(hub)
    world.run(DAY_S)
    assert introduced(world) == [ana.radio]


def test_a_guest_who_asks_for_the_key_gets_it_but_not_without_end(world, hub, ana):
    stranger = world.handset("Cy", hub)
    world.run(2 * HOUR_S)
    for _ in range(30):
        for handset in (ana, stranger):
            hub.hear(Introduced((handset.radio,), is_asking=True))
        world.run(100)
    assert introduced(world, since=HOUR_S) == [ana.radio] * 3


@pytest.mark.parametrize(("strangers", "sends_a_try"), [(False, 1), (True, 2)])
def test_a_guest_who_never_acknowledges_gets_the_key_ever_more_rarely(world, hub, sends_a_try):
    ana = world.handset("Ana", hub)
    ana.visit()
    hub.call("guest.add", name="Ana")
    for _ in range(3 * DAY_S // 1800):
        hub.hear(Heard(ana.radio.number, 0))
        world.run(1800)
    assert introduced(world) == [ana.radio] * 5 * sends_a_try


def test_an_announcement_that_was_held_back_is_made_up_for_once(world, hub):
    for _ in range(3):
        hub.hear(Unannounced())
        world.run(600)
    assert introduced(world) == ["LongFast"]


def test_guests_are_told_when_the_hubs_own_number_changes(world, hub, ana, ben):
    world.run(HOUR_S)
    ben.visit()
    hub.hear(Up(Radio(0xABCD)))
    world.run(HOUR_S)
    assert "LongFast" in introduced(world)
    assert ben.texts == []
    ben.visit(hub)
    ana.visit(hub)
    world.run(HOUR_S)
    for handset in (ana, ben):
        [told] = handset.texts
        assert "new id, !0000abcd" in told


def test_a_direct_waypoint_is_no_command_and_a_guests_alert_rings(world, hub, ana, pocket):
    number, key = ana.radio.number, ana.radio.key
    hub.hear(TextHeard(number, "status", key, kind=TextKind.REPORT))
    hub.hear(TextHeard(number, "rockfall", key, kind=TextKind.ALERT))
    world.run(60)
    assert letters(hub) == [("Ana (guest)", "status"), ("Ana (guest)", "rockfall")]
    assert pocket.texts[0].startswith("Ana (guest) MAY NEED HELP: rockfall")
    assert [text[:21] for text in ana.texts] == ["Base is being alerted"]


def chat(hub, channel):
    return [line["text"] for line in hub.call("chat.read", channel=channel)]


def test_a_busy_channel_pushes_out_no_other_channels_chat(hub):
    hub.hear(TextHeard(5, "meet at six", channel="waypost"))
    with hub.core.turn():
        for number in range(600):
            hub.core.on_link_event(LINK, TextHeard(6, f"line {number}", channel="LongFast"))
    assert chat(hub, "waypost") == ["meet at six"]
    assert chat(hub, "LongFast") == [f"line {number}" for number in range(100, 600)]


def test_chat_shows_what_is_answered_and_only_the_latest_of_a_series(world, hub):
    hub.hear(TextHeard(5, "bridge is open", channel="waypost", id=77))
    for number in range(3):
        hub.hear(TextHeard(6, f"seq {number}", channel="waypost", subject="range test"))
    hub.hear(TextHeard(6, "👍", channel="waypost", kind=TextKind.REACTION, answers=77))
    world.run(601)
    hub.power_cut()
    assert chat(hub, "waypost") == ["bridge is open", "seq 2", '👍 (to "bridge is open")']


def test_a_text_that_waited_in_the_radio_keeps_its_age(world, hub, ana):
    then = START_WALL + world.now - HOUR_S
    hub.hear(TextHeard(ana.radio.number, "late", ana.radio.key, received_at=then))
    hub.hear(TextHeard(5, "late", channel="waypost", received_at=then))
    assert hub.call("mail.inbox")[-1]["written_at"] == pytest.approx(then, abs=1)
    assert hub.call("chat.read", channel="waypost")[0]["age_s"] == pytest.approx(HOUR_S, abs=1)


def test_the_radios_notices_reach_the_inbox_once_a_day_and_within_a_limit(world, hub):
    for text in ["Weak key"] * 3 + [f"Stranger {number}" for number in range(50)]:
        hub.hear(RadioNotice(text))
    assert (len(hub.texts()), hub.texts().count("Weak key")) == (20, 1)
    world.run(DAY_S)
    hub.hear(RadioNotice("Weak key"))
    assert hub.texts().count("Weak key") == 2


def test_notices_that_anyone_can_cause_leave_room_for_the_radios_own(hub):
    for number in range(50):
        hub.hear(Unopened(f"Could not open {number}"))
    hub.hear(RadioNotice("Weak key"))
    assert len(hub.texts()) == 4 and "Weak key" in hub.texts()


def test_radios_heard_while_the_hub_was_off_are_listed_with_that_time(world, hub):
    listed, wrote, undated = (world.handset(name).radio for name in ("Listed", "Wrote", "Undated"))
    now = START_WALL + world.now
    hub.hear(Listed((listed, wrote, undated), heard_at={listed.number: now - DAY_S}))
    hub.hear(TextHeard(wrote.number, "hi", wrote.key, received_at=now - HOUR_S))
    heard_s = {each["name"]: each["heard_s"] for each in hub.call("guest.radios")}
    assert [heard_s[name] for name in ("Listed", "Wrote", "Undated")] == [DAY_S, HOUR_S, None]


def test_radios_of_one_name_are_told_apart_and_a_contacts_comes_last(world, hub):
    contact = world.node("Tom")
    hub.call("contact.add", card=str(contact.identity.card("Tom", contact.number)))
    far, near = world.handset("Tom", hub), world.handset("Tom")
    hub.hear(Heard(far.radio.number, 2))
    world.run(300)
    near.visit(hub)
    world.run(20)
    contacts = world.handset("Tom", hub, number=contact.number)
    world.handset("Later", hub)
    with pytest.raises(Refusal) as refusal:
        hub.call("guest.add", name="Thomas", radio="Tom")
    first, second, third = str(refusal.value).split(" or ")
    key = b64encode(near.radio.key).decode()[:8]
    assert f"{near.radio.id} (heard 20 s ago, hops 0, key {key}...)" in first
    assert f"{far.radio.id} (heard 5 min ago, hops 2" in second
    assert f"{contacts.radio.id} (the radio of your contact Tom" in third
    assert hub.call("guest.radios")[-1]["contact"] == "Tom"


def test_who_was_heard_outlasts_the_link_and_a_crowd(world, hub, ana):
    fox = world.handset("🦊 Ana", hub)
    for number in range(5000, 5150):
        world.run(1)
        hub.hear(Heard(number, 1))
    fox.visit(hub)
    hub.hear(Down("unplugged"))
    heard = {each["radio"]: each for each in hub.call("mesh.show")["neighbours"]}
    assert len(heard) == 100 and heard[ana.radio.id]["guest"] == "Ana"
    assert (heard[fox.radio.id]["guest"], heard[fox.radio.id]["calls_itself"]) == (None, "🦊 Ana")
