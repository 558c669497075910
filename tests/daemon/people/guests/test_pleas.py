"""Every plea takes one path, and nothing blocks it."""

import pytest

from tests.daemon.helpers import report
from tests.daemon.people.guests.helpers import DAY_S, HOUR_S, enrol
from waypost.daemon.people.guests.commands import Command, Question
from waypost.daemon.people.service import People
from waypost.providers.contract.texts import TextHeard


@pytest.fixture
def team(world):
    return world.hubs("Base", "North")


@pytest.fixture
def hub(team):
    return team[0]


@pytest.fixture
def pocket(world, hub):
    handset = world.handset("Pocket", hub)
    hub.call("notify.radio", name=handset.radio.id)
    world.run(60)
    return handset


def calls(hub):
    return [call["text"] for call in hub.call("emergency.list")]


def says(handset, text, text_id):
    return TextHeard(handset.radio.number, text, handset.radio.key, id=text_id)


@pytest.mark.parametrize("typed", ["*SOS* ford", "please SOS", "help I fell", "au secours"])
def test_a_clear_plea_calls_the_team(team, ana, pocket, typed):
    [reply] = ana.say(team[0], typed, 60)
    assert "has your call and is passing it to the team" in reply
    assert calls(team[1]) == [f"Ana (guest): {typed}"]
    assert typed in pocket.texts[0]


@pytest.mark.parametrize("typed", ["we are lost", "help sos", "mail North send help"])
def test_a_doubtful_plea_alerts_the_owner_and_says_how_to_call(world, team, ana, pocket, typed):
    reply, *_ = ana.say(team[0], typed, 60)
    assert (
        reply == "Base is being alerted to your message. To call the team for help, send: sos TEXT"
    )
    assert pocket.texts[0].startswith(f"Ana (guest) MAY NEED HELP: {typed}")
    assert calls(team[0]) == calls(team[1]) == []
    pocket.say(team[0], "ack, coming")
    assert ana.texts[-1].endswith('Base has seen your message: "coming"')


def test_a_plea_in_unknown_words_is_told_that_nobody_was_alerted(world):
    (hub,) = world.hubs("Base")
    ana = enrol(hub, "Ana")
    assert ana.say(hub, "ok, thanks") == []
    (reply,) = ana.say(hub, "the ewe has me against the gate")
    assert "nobody was alerted" in reply and "sos TEXT" in reply
    assert ana.say(hub, "and the ram is on its way too") == []
    assert ana.say(hub, "so cold") == [reply]


def test_what_a_caller_writes_next_alerts_too(hub, ana, pocket):
    ana.say(hub, "sos twisted knee", wait_s=60)
    (answer,) = ana.say(hub, "moved to the hut", wait_s=60)
    assert "your call, which stands" in answer
    assert any("moved to the hut" in text for text in pocket.texts)


def test_any_hub_says_how_a_call_stands_though_its_own_is_down(world):
    base, camp = world.hubs("Base", "Camp")
    ana = enrol(camp, "Ana")
    world.run(600)
    assert "Nobody here was alerted" in ana.say(camp, "sos in the gully", wait_s=120)[0]
    camp.stop()
    base.act("emergency.acknowledge", id=base.call("emergency.list")[0]["id"])
    ana.visit(base)
    assert "open at Camp, seen by Base" in ana.say(base, "status")[0]
    assert ana.say(base, "sos cancel")[0].startswith("NOT stood down. Your call is open at Camp")


def test_a_caller_is_told_that_their_other_call_stands(hub, ana):
    for _ in range(2):
        ana.say(hub, "sos", wait_s=60)
    hub.act("emergency.stand_down", id=hub.call("emergency.list")[0]["id"])
    ana.say(hub, "inbox", wait_s=60)
    assert any("but another of yours stands" in text for text in ana.texts)


def test_a_plea_that_quotes_the_hub_is_no_echo(world):
    (hub,) = world.hubs("Base")
    ana = enrol(hub, "Ana")
    (status,) = ana.say(hub, "status")
    (answer,) = ana.say(hub, f"mayday mayday {status}")
    assert "has your call" in answer
    assert ana.say(hub, f"You said: {answer}"[:200]) == []


def test_shouted_help_alerts_and_lists_the_commands(world):
    (hub,) = world.hubs("Base")
    owner = world.handset("Pocket", hub)
    hub.call("notify.radio", name="Pocket")
    answer, commands = enrol(hub, "Ana").say(hub, "HELP", wait_s=60)
    assert "being alerted" in answer and "mail NAME TEXT" in commands
    assert "Ana (guest) MAY NEED HELP" in owner.texts[-1]


def test_a_hub_that_can_alert_nobody_says_so(world):
    hub = world.node("Hut")
    ana = enrol(hub, "Ana")
    assert "can alert nobody: it may go unread" in ana.say(hub, "sos")[0]
    assert "Nobody was alerted" in ana.say(hub, "we are lost")[0]


def test_a_plea_breaks_out_of_a_form(hub, ana, pocket):
    ask = Question("How many?", lambda visit: "That is not a number.")
    hub.core[People].guests.commands.provide(lambda: [Command("count", lambda visit: ask)])
    ana.say(hub, "count")
    assert "has your call" in ana.say(hub, "need help broke my leg")[0]
    assert "your call, which stands" in ana.say(hub, "by the ford")[0]


def test_a_new_call_never_waits_for_repeats(world, hub, pocket):
    *four, fifth = (enrol(hub, name) for name in ("Ana", "Bo", "Cy", "Di", "Ed"))
    for guest in four * 2:
        guest.say(hub, "sos")
    world.run(20 * 60)
    fifth.say(hub, "sos the fifth", 10)
    assert any("Ed (guest): the fifth" in text for text in pocket.texts)


def test_a_crowd_is_named_within_a_minute_and_each_is_answered(world, hub, pocket):
    crowd = [enrol(hub, f"Guest{number:02}") for number in range(30)]
    world.run(HOUR_S)
    for guest in crowd:
        guest.say(hub, "sos the bridge went", 0)
    world.run(60)
    assert all(guest.radio.name in "".join(pocket.texts) for guest in crowd)
    world.run(900)
    assert all("has your call" in guest.texts[0] for guest in crowd)


@pytest.mark.parametrize("obstacle", ["halt", "no actions", "no grants", "no airtime"])
def test_nothing_that_the_owner_sets_holds_a_call(world, obstacle):
    config = {"airtime": {"emergency": 0}} if obstacle == "no airtime" else {"max_tier": 0}
    hub = world.node("Hut", answer_guests="nobody", **config)
    ana, pocket = enrol(hub, "Ana"), world.handset("Pocket", hub)
    hub.call("notify.radio", name=pocket.radio.id)
    if obstacle == "halt":
        hub.call("authority.halt")
    if obstacle == "no actions":
        hub.call("limit.set", scope="node", resource="actions", amount=0)
    for grant in hub.call("grant.list") if obstacle == "no grants" else ():
        hub.call("grant.revoke", id=grant["id"])
    ana.say(hub, "sos fell", 60)
    assert calls(hub) == ["Ana (guest): fell"] and "Ana (guest): fell" in pocket.texts[0]


def test_a_halted_hub_sends_a_call_on(team, ana):
    team[0].call("authority.halt")
    ana.say(team[0], "sos fell", 60)
    assert calls(team[1]) == ["Ana (guest): fell"]


def test_a_stranger_alerts_the_owner_on_a_busy_channel_but_calls_no_team(world, team, pocket):
    zed = world.handset("Zed", team[0])
    report(team[0], channel_utilization=70.0, air_util_tx=0.0)
    [reply] = zed.say(team[0], "sos lost", 60)
    assert "Base is being alerted" in reply and "no team is called" in reply
    assert f"{zed.radio.id} (unverified, Zed): lost" in pocket.texts[0]
    assert calls(team[1]) == []


def test_strangers_cannot_crowd_out_a_guest(world, hub, ana, pocket):
    strangers = [world.handset(f"Zed{number}", hub) for number in range(40)]
    for stranger in strangers * 2:
        stranger.say(hub, "sos", 1)
    assert "has your call" in ana.say(hub, "sos fell", 30)[0]
    assert any("Ana (guest): fell" in text for text in pocket.texts)
    world.run(600)
    assert len(calls(hub)) == 12 + 1
    assert strangers[15].texts[0].startswith("NOT passed on")


@pytest.mark.parametrize("channel", [None, "LongFast"], ids=["with no key", "on a channel"])
def test_a_plea_that_proves_no_sender_alerts_the_owner_unanswered(world, hub, pocket, channel):
    hub.hear(TextHeard(0xBEEF, "SOS rolled the truck", channel=channel))
    world.run(60)
    [alert] = pocket.texts
    assert alert.startswith("!0000beef (unverified) MAY NEED HELP") and "rolled the truck" in alert
    assert {sent.text.to for *_, sent in world.texts} == {pocket.radio}


def test_the_owner_can_call_the_team_from_their_own_radio(team, pocket):
    pocket.say(team[0], "sos fell", 60)
    assert calls(team[1]) == ["Base (own radio): fell"]


def test_a_stuck_radio_is_slowed_but_never_shut_out(world, hub, ana, pocket):
    for _ in range(200):
        ana.say(hub, "sos", 5)
    assert len(calls(hub)) == 10 and len(ana.texts) < 40
    ana.say(hub, "sos cancel", 300)
    assert "has your call and" in ana.say(hub, "sos for real", 300)[-1]


def test_a_kill_loses_neither_the_alert_nor_the_answer(world, hub, ana, pocket):
    world.run(60)
    hub.hear(says(ana, "sos fell", 1))
    world.in_flight.clear()
    hub.power_cut()
    world.run(30)
    assert "fell" in pocket.texts[0] and "has your call" in ana.texts[0]


@pytest.mark.parametrize("has_call_then", [True, False])
def test_a_replayed_cancel_or_ack_ends_no_later_call(world, hub, ana, pocket, has_call_then):
    recorded = says(pocket, "ack", 1), says(ana, "sos cancel", 2)
    if has_call_then:
        ana.say(hub, "sos first")
    for heard in recorded:
        hub.hear(heard)
    hub.power_cut(DAY_S)
    with hub.core.turn():
        for number in range(1100):
            hub.core[People].guests.replays.is_new(ana.radio.key, 100 + number)
    ana.say(hub, "sos second")
    for heard in recorded:
        hub.hear(heard)
    call = hub.call("emergency.list")[-1]
    assert (call["stood_down"], call["acknowledged_by"]) == (False, [])


def test_a_replayed_call_or_letter_is_ignored(world, hub, ana, ben):
    for heard in [says(ana, "sos", 1), says(ana, "mail Ben hello", 2)] * 2:
        hub.hear(heard)
        world.run(60)
    assert len(calls(hub)) == len(ben.texts) == 1


def test_a_caller_whose_position_is_rough_is_asked_where_they_are(hub, ana):
    report(hub, ana.radio.number, latitude=46.5, longitude=7.9, within_m=2918.0)
    assert "Position ±3 km: send sos with where you are." in ana.say(hub, "sos broken ankle")[0]


def test_word_of_a_call_does_not_wait_out_a_letters_tries_and_rests(world, hub, ana):
    ana.say(hub, "sos")
    ana.near.clear()
    hub.send("Ana", "soup")
    world.run(5)
    ana.near.append(hub)
    hub.act("emergency.acknowledge", id=hub.call("emergency.list")[0]["id"])
    world.run(60)
    assert "has seen your call" in ana.texts[1]


def test_the_owner_can_answer_a_call_that_a_teammate_acknowledged_first(world, team, ana, pocket):
    ana.say(team[0], "sos fell", 60)
    tag = pocket.texts[0].rpartition(" ")[2]
    team[1].act("emergency.acknowledge", id=team[1].call("emergency.list")[0]["id"])
    world.run(600)
    assert "The caller will be told" in pocket.say(team[0], f"ack {tag} on my way", 60)[0]
    assert 'Base has seen your call: "on my way"' in ana.texts[-1]
