from itertools import pairwise

import pytest

from tests.daemon.helpers import LINK, Radio, report
from tests.daemon.people.guests.helpers import enrol
from tests.daemon.safety.helpers import plug
from waypost.daemon.alerts.notify.alerts import Alerts
from waypost.daemon.kernel.authority import Actor, Grant, Tier
from waypost.providers.contract.errors import Refusal
from waypost.providers.contract.links import Down, Up
from waypost.providers.contract.texts import TextHeard
from waypost.providers.notifiers import Terminals

DAY_S = 86400


def pinned(world, hub):
    radio = world.handset("Pocket", hub)
    hub.call("notify.radio", name="pocket")
    return radio


def open_alerts(hub):
    return hub.call("notify.status")["alerts"]


def ask_as(hub, actor, tier, action, **args):
    hub.do(lambda core: core.grants.give(Grant(actor, action, tier)))
    return hub.do(lambda core: core.executor.submit(actor, action, args))


def test_with_nothing_set_up_it_reaches_the_inbox_and_the_node_rests(world):
    hub = world.node("hub")
    assert hub.act("notify", text="tank low", urgent=True)["state"] == "committed"
    world.run(60)
    assert (hub.texts(), open_alerts(hub), hub.due) == (["tank low"], [], None)


def test_a_way_that_reaches_nobody_gets_only_urgent_alerts_and_is_not_called_an_alert(world):
    hub = world.node("hub")
    plug(hub, Terminals())
    assert hub.act("notify", text="tank low")["state"] == "committed"
    (reply,) = enrol(hub, "Ana").say(hub, "we are lost")
    assert reply.startswith("Nobody was alerted")
    assert [errand.args.text[:11] for errand in hub.core.executor.errands.running.values()] == [
        "Ana (guest)"
    ]


def test_an_ordinary_alert_is_one_page_sent_once(world):
    hub = world.node("hub")
    radio = pinned(world, hub)
    hub.act("notify", text="ж" * 500)
    world.run(DAY_S)
    assert radio.texts == ["ж" * 98 + "…"]
    assert (hub.texts(), hub.due) == (["ж" * 500], None)


def test_an_ordinary_alert_is_tried_again_for_a_while(world):
    hub = world.node("hub")
    radio = pinned(world, hub)
    radio.visit()
    hub.act("notify", text="missed")
    world.run(DAY_S)
    assert (len(world.texts), hub.due) == (5, None)
    (check,) = [each for each in hub.call("doctor") if each["topic"] == "alerts"]
    assert check["text"] == "the latest by radio failed: their radio did not answer"
    hub.act("notify", text="caught")
    world.run(200)
    radio.visit(hub)
    world.run(DAY_S)
    assert radio.texts == ["caught"]


def test_an_urgent_alert_repeats_ever_more_slowly_through_restarts_until_acknowledged(world):
    hub = world.node("hub")
    radio = pinned(world, hub)
    hub.act("notify", text="pump failed", urgent=True)
    world.run(1000)
    hub.rebuild()
    hub.power_cut()
    world.run(4 * 3600)
    gaps = [round(b[0] - a[0], -1) for a, b in pairwise(world.texts)]
    assert gaps == [120, 240, 480, 1120, 1920, 3600, 3600, 3600]
    (alert,) = open_alerts(hub)
    assert set(radio.texts) == {f"pump failed\nReply: ack {alert['id'][:3]}"}
    hub.call("notify.ack")
    world.run(DAY_S)
    assert (len(radio.texts), hub.due) == (len(gaps) + 1, None)


def test_a_text_that_a_restart_cut_off_goes_in_the_next_round(world):
    hub = world.node("hub")
    radio = pinned(world, hub)
    hub.hear(Down("unplugged"))
    hub.act("notify", text="gate open")
    hub.power_cut()
    world.run(DAY_S)
    assert radio.texts == ["gate open"]


def test_only_the_pinned_key_acknowledges(world):
    hub = world.node("hub")
    radio = pinned(world, hub)
    twin = world.handset("Pocket", hub, number=radio.radio.number)
    for text in ("first", "second"):
        hub.act("notify", text=text, urgent=True)
    world.run(30)
    tag = open_alerts(hub)[1]["id"][:3]
    twin.say(hub, f"ack {tag}")
    assert "say which" in radio.say(hub, "ack", 10)[0].lower()
    assert len(open_alerts(hub)) == 2
    assert radio.say(hub, f" ACK  {tag.upper()}.", 10) == ['Acknowledged "second".']
    assert radio.say(hub, "Ack", 10) == ['Acknowledged "first".']
    assert not any("first" in text or "second" in text for text in twin.texts)


def test_a_call_for_help_alerts_and_the_caller_hears_of_the_acknowledgement(world):
    ana, hub = world.team("Ana", "hub")
    radio = pinned(world, hub)
    world.meet(ana, hub)
    ana.act("emergency.call", text="broken leg")
    world.run(60)
    assert radio.texts[0].startswith("Ana: CALL FOR HELP: broken leg")
    assert hub.call("notify.ack")[0]["caller_told"]
    world.run(3600)
    assert (ana.texts(), len(radio.texts)) == (["Call for help acknowledged"], 1)


@pytest.mark.parametrize("owner_at", [0, 1], ids=["the guest's hub", "another hub"])
def test_a_guest_hears_that_the_owner_acknowledged_by_radio(world, owner_at):
    hubs = world.team("north", "south")
    world.meet(*hubs)
    radio, guest = pinned(world, hubs[owner_at]), world.handset("Ivo", hubs[0])
    hubs[0].call("guest.add", name="Ivo", radio="Ivo")
    guest.say(hubs[0], "sos broken leg", 60)
    (alert,) = radio.texts
    assert "CALL FOR HELP" in alert and "broken leg" in alert
    assert "The caller will be told" in radio.say(hubs[owner_at], "ack", 3600)[0]
    assert f"{hubs[owner_at].config.name} has seen your call" in guest.texts[-1]
    assert len(radio.texts) == 2


def test_a_stand_down_ends_the_repeats(world):
    ana, hub = world.team("Ana", "hub")
    radio = pinned(world, hub)
    world.meet(ana, hub)
    call = ana.act("emergency.call", text="lost")
    world.run(30)
    ana.act("emergency.stand_down", id=call["id"])
    world.run(DAY_S)
    assert (radio.texts[1:], hub.due) == (["Ana: Call for help stood down"], None)


def test_reminders_joins_and_steps_that_stay_held_are_told(world):
    hub, ben = world.node("hub"), world.node("Ben")
    radio = pinned(world, hub)
    world.meet(hub, ben)
    ben.call("team.join", code=hub.call("team.invite")["code"])
    world.run(600)
    app = Actor("owner", "app:gate")
    decided, left = (
        ask_as(hub, app, Tier.CONFIRMED, "message.send", to="Ben", text=t) for t in "ab"
    )
    hub.call("step.deny", id=decided.id)
    hub.act("reminder.create", text="goats", when="in 10 minutes")
    world.run(3600)
    assert radio.texts == [
        "Ben joined the team by your code.",
        f'Held for you (waypost approve {left.id}), asked by {app}: Send Ben: "b"',
        "Reminder: goats",
    ]


def test_a_dead_link_is_told_once_and_so_is_its_return(world):
    hub = world.node("hub", links=[LINK])
    hub.hear(Down("a blip"))
    world.run(200)
    hub.hear(Up(Radio(hub.number)))
    world.run(3600)
    assert (hub.texts(), hub.due) == ([], None)
    hub.hear(Down("unplugged"))
    world.run(DAY_S)
    hub.core.stale = True
    hub.hear(Down("still unplugged"))
    world.run(DAY_S)
    assert hub.due is None
    hub.power_cut()
    assert hub.texts() == [
        f"The link {LINK} has been out for 5 min: unplugged",
        f"The link {LINK} is up again.",
    ]


def test_a_flood_of_urgent_alerts_keeps_to_its_budget_and_delays_no_call(world):
    ana, hub = world.node("Ana"), world.node("hub", alerts={"per_hour": 4})
    ana.trust(hub)
    hub.trust(ana)
    radio = pinned(world, hub)
    for number in range(110):
        hub.act("notify", text=f"noise {number}", urgent=True)
    world.run(1800)
    world.meet(ana, hub)
    ana.act("emergency.call", text="fell")
    world.run(60)
    assert [text[:5] for text in radio.texts] == ["noise"] * 4 + ["Ana: "]
    assert len(hub.texts()) == 111
    assert len(hub.call("notify.ack", every=True)) == 101


def test_others_need_a_grant_and_are_named(world):
    ana, hub = world.team("Ana", "hub")
    peer = Actor(f"peer:{ana.identity.key}")
    assert (
        hub.do(lambda core: core.executor.submit(peer, "notify", {"text": "x"})).state == "rejected"
    )
    ask_as(hub, peer, Tier.AUTONOMOUS, "notify", text="CALL FOR HELP")
    assert hub.texts() == ["Ana says: CALL FOR HELP"]
    with pytest.raises(Refusal, match="empty"):
        hub.act("notify", text=" ")


@pytest.mark.parametrize(
    ("typed", "note"),
    [
        ("Ack, on my way!", ': "on my way"'),
        ("ack {tag} - 20 min away", ': "20 min away"'),
        ("ACK: got it", ': "got it"'),
        ("ack coming", ': "coming"'),
        ("ack #{tag}", ""),
    ],
)
def test_words_after_an_ack_reach_the_caller(world, typed, note):
    hub = world.node("hub")
    radio, guest = pinned(world, hub), enrol(hub, "Ivo")
    guest.say(hub, "sos")
    tag = open_alerts(hub)[0]["id"][:3]
    assert radio.say(hub, "ack 000 coming")[0].endswith(f"try ack {tag}")
    assert radio.say(hub, "acknowledgements are slow") == []
    radio.say(hub, typed.format(tag=tag))
    assert f"hub has seen your call{note}. " in guest.texts[-1]


def test_a_long_call_for_help_reaches_the_owners_radio_with_its_position(world):
    base, north = world.hubs("Base", "North")
    radio, guest = pinned(world, base), enrol(north, "Ivo")
    report(north, guest.radio.number, latitude=46.5, longitude=7.9)
    world.run(600)
    guest.say(north, "sos " + "very cold " * 19, 60)
    alert = " ".join(page.rpartition(" ")[0] for page in radio.texts)
    assert "… (at 46.5000, 7.9000, 10 min before the call)" in alert and "ack " in alert


def test_a_plain_ack_does_not_answer_a_call_that_the_radio_never_got(world):
    hub = world.node("hub")
    radio, ana, ben = pinned(world, hub), enrol(hub, "Ana"), enrol(hub, "Ben")
    ben.say(hub, "sos lake", 60)
    radio.visit()
    ben.say(hub, "sos cancel", 60)
    ana.say(hub, "sos ford", 1100)
    radio.visit(hub)
    call, reply = radio.say(hub, "ack, on my way", 30)
    tag = open_alerts(hub)[-1]["id"][:3]
    assert reply.startswith("Not acknowledged") and f"ack {tag}" in reply and "ford" in reply
    assert "ford" in call and call.endswith(f"Reply: ack {tag}")
    assert not any("hub has seen" in text for text in ana.texts)
    radio.say(hub, f"ack {tag}")
    assert "hub has seen your call" in ana.texts[-1]


def test_a_plain_ack_answers_the_call_that_the_radio_got_rounds_and_a_restart_ago(world):
    hub = world.node("hub")
    radio, ana, ben = pinned(world, hub), enrol(hub, "Ana"), enrol(hub, "Ben")
    ben.say(hub, "sos lake", 60)
    radio.visit()
    ana.say(hub, "sos ford", 1100)
    hub.power_cut()
    radio.visit(hub)
    assert "Ben" in radio.say(hub, "ack", 20)[0]
    assert ["ford" in each["text"] for each in open_alerts(hub)] == [True]


def test_a_plain_ack_answers_a_call_that_the_radio_got_in_a_summary(world):
    hub = world.node("hub")
    radio, guests = pinned(world, hub), [enrol(hub, name) for name in ("Ana", "Ben", "Cy")]
    world.run(120)
    for guest in guests:
        guest.say(hub, "sos", 0)
    while not any("MORE CALLS" in text for text in radio.texts):
        world.run(1)
    radio.visit()
    world.run(5)
    for alert in open_alerts(hub)[:2]:
        hub.call("notify.ack", id=alert["id"])
    assert not any("Cy (guest)" in text and "ack" in text for text in radio.texts)
    hub.hear(TextHeard(radio.radio.number, "ack", radio.radio.key, id=5))
    world.run(300)
    assert "hub has seen your call" in guests[2].texts[-1]


@pytest.mark.parametrize(
    ("is_enrolled", "text", "is_in_range", "rounds"),
    [
        (False, "sos", True, 3),
        (False, "we are lost", False, 6),
        (True, "we are lost", True, 8),
        (True, "we are lost", False, 28),
    ],
)
def test_a_strangers_or_doubtful_plea_is_not_repeated_for_ever(
    world, is_enrolled, text, is_in_range, rounds
):
    hub = world.node("hub")
    radio = pinned(world, hub)
    if not is_in_range:
        radio.visit()
    (enrol(hub, "Ana") if is_enrolled else world.handset("Zed", hub)).say(hub, text)
    world.run(DAY_S / 2)
    hub.rebuild()
    world.run(DAY_S / 2 - 600)
    assert [each["rounds"] for each in open_alerts(hub)] == [rounds]
    sent = len(world.texts)
    world.run(30 * DAY_S)
    assert (len(world.texts), open_alerts(hub)) == (sent, [])
    assert len(radio.texts) == rounds * is_in_range
    assert len(hub.texts()) == 1


def test_a_guests_call_is_still_repeated_after_a_day(world):
    hub = world.node("hub")
    radio = pinned(world, hub)
    enrol(hub, "Ana").say(hub, "sos", DAY_S)
    radio.texts.clear()
    world.run(3600)
    assert len(radio.texts) == 6


def test_the_repeat_of_a_missed_call_goes_before_strangers_pleas(world):
    hub = world.node("hub")
    radio, ana = pinned(world, hub), enrol(hub, "Ana")
    radio.visit()
    ana.say(hub, "sos ford", 830)
    radio.visit(hub)
    for number in range(900, 912):
        hub.hear(TextHeard(number, "sos", b"", channel="LongFast"))
    world.run(110)
    assert len(radio.texts) == 13
    assert any("ford" in text for text in radio.texts[:4])


def test_a_call_that_came_before_any_way_to_alert_is_shown_once_there_is_one(world):
    hub = world.node("hub")
    ana, ben = enrol(hub, "Ana"), enrol(hub, "Ben")
    ana.say(hub, "sos ford")
    ben.say(hub, "sos lake")
    ben.say(hub, "sos cancel")
    assert len(hub.do(lambda core: Alerts(core.record).open())) == 1
    hub.power_cut()
    world.run(DAY_S)
    length = hub.core.record.length
    world.run(DAY_S)
    assert (hub.due, hub.core.record.length) == (None, length)
    radio = pinned(world, hub)
    world.run(60)
    assert ["ford" in text for text in radio.texts] == [True]
