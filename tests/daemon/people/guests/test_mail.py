import random

import cbor2
import pytest

from tests.daemon.people.guests.helpers import DAY_S, HOUR_S, enrol, leave, letters, outcome
from waypost.daemon.mail.service import Mail
from waypost.daemon.people.service import People
from waypost.mesh import Content, Heard, Outgoing
from waypost.providers.contract.errors import Refusal
from waypost.tools.bench.guests import crowd


def test_mail_waits_through_a_power_cut_and_goes_with_its_age_when_its_guest_is_heard(
    world, hub, ana, ben
):
    leave(ben)
    assert ana.say(hub, "mail Ben bridge open") == ["Kept for Ben. You will hear when it arrives."]
    hub.power_cut()
    world.run(3 * HOUR_S)
    assert "To Ben, 3 h ago: waiting" in ana.say(hub, "status")[0]
    ben.visit(hub)
    world.run(60)
    assert ben.texts == ["Ana, 3 h ago: bridge open"]
    assert "Ben's radio got" in ana.texts[-1]
    assert ben.say(hub, "inbox")[0].startswith("No new mail")
    assert ben.say(hub, "inbox old") == ["Ana, 3 h ago: bridge open"]
    hub.rebuild()
    world.run(HOUR_S)
    assert hub.core.wake_at() is None


def test_an_ack_ends_as_provider_accepted_for_good_and_silence_as_expired(world, hub, ana, ben):
    leave(ben)
    got, lost = hub.send("ana", "one"), hub.send("ben", "two")
    world.run(600)
    assert outcome(hub, lost)[0] == "pending" and "hubs can read" in outcome(hub, lost)[1]
    world.run(3 * DAY_S)
    assert outcome(hub, got)[0] == "provider_accepted"
    assert "weaker than a receipt" in outcome(hub, got)[1]
    assert outcome(hub, lost)[0] == "expired"
    assert "Ana" in hub.call("trace", id=got)["events"][2]["text"]


@pytest.mark.parametrize(("strangers", "texts_a_try"), [(False, 1), (True, 2)])
def test_a_radio_that_never_acknowledges_is_tried_ever_more_rarely(world, hub, ana, texts_a_try):
    ana.visit()
    hub.send("Ana", "hello")
    for _ in range(DAY_S // 600):
        hub.hear(Heard(ana.radio.number, 0))
        world.run(600)
    assert 4 <= len(world.texts) / texts_a_try <= 9


def test_mail_left_at_one_hub_is_collected_once_at_another(world):
    base, north, south = world.hubs("Base", "North", "South")
    ana, ben = enrol(base, "Ana"), enrol(north, "Ben")
    leave(ben)
    ana.say(base, "mail ben at the hut", wait_s=2 * HOUR_S)
    for hubs in ([south], [north], [base]):
        ben.visit(*hubs)
        world.run(600)
    assert ben.texts == ["Ana, 2 h ago: at the hut"]
    assert "to South" in base.call("mail.outbox")[0]["reason"]
    ana.visit(north)
    world.run(600)
    assert "Ben's radio got" in ana.texts[-1] and len(ana.texts) == 2


def test_hubs_that_all_hear_a_guest_hand_each_letter_over_once(world):
    hubs = world.hubs("Base", "North", "South")
    ben = enrol(hubs[0], "Ben")
    leave(ben)
    for number, hub in enumerate([*hubs, *hubs]):
        hub.send("Ben", f"letter {number}")
        world.run(300)
    ben.visit(*hubs)
    world.run(HOUR_S)
    assert sorted(text[-8:] for text in ben.texts) == [f"letter {number}" for number in range(6)]


def test_late_word_of_a_hand_over_corrects_expired(world):
    base, north = world.hubs("Base", "North")
    ben = enrol(base, "Ben")
    leave(ben)
    message = base.send("Ben", "hello", ttl_s=HOUR_S)
    world.run(600)
    world.pairs.clear()
    ben.visit(north)
    world.run(2 * HOUR_S)
    assert (len(ben.texts), base.state(message)) == (1, "expired")
    world.meet(base, north, for_s=600)
    assert base.state(message) == "provider_accepted"


def test_cancelled_mail_is_withdrawn_from_every_hub(world):
    base, north = world.hubs("Base", "North")
    ben = enrol(base, "Ben")
    leave(ben)
    message = base.send("Ben", "never mind")
    world.run(600)
    assert north.call("guest.list")[0]["waiting"] == 1
    base.act("message.cancel", to="ben")
    world.run(600)
    ben.visit(base, north)
    world.run(600)
    assert (ben.texts, base.state(message)) == ([], "cancelled")


def test_guests_and_users_write_to_each_other_and_to_groups(world):
    base, north = world.hubs("Base", "North")
    ana, ben = enrol(base, "Ana", "crew"), enrol(base, "Ben")
    base.call("group.change", name="Crew", add=["north", "ben"])
    assert {"name": "Crew", "members": ["North", "Ana", "Ben"]} in base.call("group.list")
    message = base.send("crew", "muster at six")
    ana.say(base, "mail CREW on my way", wait_s=300)
    assert ben.texts == [
        "Base to Crew, just now: muster at six",
        "Ana to Crew, just now: on my way",
    ]
    assert north.texts()[-2:] == ["muster at six", "[from Ana (guest)] on my way"]
    assert letters(base)[-1] == ("Ana (guest)", "on my way")
    assert "reached 3 of the 3" in ana.texts[-1]
    assert base.state(message) == "partially_delivered"
    assert ana.say(base, "mail base hi") == ["It is in Base's inbox."]
    assert "is in North's inbox" in ana.say(base, "mail north hi", wait_s=300)[-1]
    assert base.call("mail.quote", args={"to": "Ana", "text": "x"})


def test_a_hub_that_joins_later_learns_the_guests_and_a_mere_contact_changes_nothing(world):
    [base], north, outsider = world.hubs("Base"), world.node("North"), world.node("Out")
    enrol(base, "Ana"), enrol(north, "Ben")
    north.call(
        "team.join", code=base.call("team.invite", radio=base.number)["code"], radio=north.number
    )
    world.meet(base, north)
    base.trust(outsider), outsider.trust(base)
    outsider.core[People].guests.hubs.keys = lambda: [base.identity.key]
    enrol(outsider, "Eve")
    world.meet(base, outsider)
    world.run(900)
    north.call("guest.block", name="Ana")
    world.run(900)
    for hub in (base, north):
        standings = [(each["name"], each["standing"]) for each in hub.call("guest.list")]
        assert standings == [("Ana", "blocked"), ("Ben", "enrolled")]


def test_a_hubs_malformed_bundles_change_nothing(world):
    base, north = world.hubs("Base", "North")
    dice, key = random.Random(6), b"k" * 10
    values = [0, 1, -1, 1 << 70, "", "x", "\0", b"", key, b"k" * 32, [], [[]], None, 1.5, {}]
    bodies = [b"", b"\xff", cbor2.dumps([2, "id", key, 9, "a", 0, 1, 0, b"x"])]
    bodies += [
        cbor2.dumps([kind, *dice.choices(values, k=size)]) for kind in range(5) for size in range(9)
    ]
    for number, body in enumerate(bodies):
        outgoing = Outgoing(
            id=str(number),
            to=(north.identity.key,),
            payer="owner",
            content=Content.GUEST,
            data=body,
        )
        base.do(lambda core, outgoing=outgoing: core[Mail].post.send(outgoing))
    world.run(HOUR_S)
    assert base.core[Mail].post.engine.load().own_bundles == 0
    assert north.call("guest.list") == [] and north.core[People].guests.mailbox.count_waiting() == 0


def test_strangers_cannot_fill_a_guests_mailbox(world, hub, ana, ben):
    leave(ben)
    replies = [world.handset(f"s{n}", hub).say(hub, "mail Ben spam")[0] for n in range(7)]
    assert [reply.startswith("Kept") for reply in replies] == [True] * 5 + [False] * 2
    ana.say(hub, "mail Ben real")
    ben.visit(hub)
    world.run(60)
    assert ben.texts[0].endswith("real")
    with pytest.raises(Refusal, match="shorten it to 1000"):
        hub.send("Ben", "ж" * 501)


@pytest.mark.parametrize("is_enrolled", [False, True])
def test_a_hundred_guests_neither_starve_the_team_nor_break_the_budget(tmp_path, is_enrolled):
    airtime, wait = crowd(tmp_path / "crowd", is_enrolled, rounds=2)
    assert airtime.met and wait.met
    assert airtime.value > 0.8 * airtime.at_most


def crowd_in(world, hub):
    for number in range(100):
        world.handset(f"s{number}", hub).say(hub, "help", wait_s=0)


def test_strangers_wait_behind_enrolled_guests(world, hub, ana, ben):
    crowd_in(world, hub)
    assert ana.say(hub, "mail Ben hello", wait_s=20)[0].startswith("Kept for Ben")
    assert ben.texts == ["Ana, just now: hello"]


def test_a_letter_whose_payer_is_out_of_airtime_holds_up_no_other(world, hub, ana, ben):
    zed = world.handset("Zed", hub)
    crowd_in(world, hub)
    world.run(300)
    zed.say(hub, "mail Ben from a stranger")
    assert ben.texts == []
    hub.send("Ben", "from the owner")
    ana.say(hub, "mail Ben from Ana")
    assert ben.texts == ["Base, just now: from the owner", "Ana, just now: from Ana"]
    world.run(HOUR_S)
    assert ben.say(hub, "inbox")[-1].endswith("from a stranger")


def test_letters_that_reach_a_hub_reversed_are_handed_over_in_order_with_their_ages(world):
    base, north = world.hubs("Base", "North")
    ana, ben = enrol(base, "Ana"), enrol(north, "Ben")
    leave(ben)
    world.pairs.clear()
    ana.say(base, "mail ben bridge open", wait_s=HOUR_S)
    ana.say(base, "mail ben bridge closed", wait_s=5 * HOUR_S)
    engines = base.core[Mail].post.engine, north.core[Mail].post.engine
    frames = base.do(lambda core: engines[0].pack_for_courier(core.clock.now()))
    for frame in reversed(frames):
        north.do(lambda core, one=[frame]: engines[1].unpack_from_courier(core.clock.now(), one))
    ben.visit(north)
    world.run(120)
    assert ben.texts == ["Ana, 6 h ago: bridge open", "Ana, 5 h ago: bridge closed"]


@pytest.mark.parametrize("text", ["ж" * 150, "🏕" * 60])
def test_wide_characters_reach_a_stock_radio_whole_in_pages_that_fit(world, hub, ana, text):
    hub.send("Ana", text)
    world.run(120)
    assert len(ana.texts) > 1 and max(len(page.encode()) for page in ana.texts) <= 200
    assert "".join(filter(text.__contains__, "".join(ana.texts))) == text
