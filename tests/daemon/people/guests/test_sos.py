import pytest

from tests.daemon.helpers import report
from tests.daemon.people.guests.helpers import enrol, letters
from waypost.daemon.mail.service import Mail
from waypost.daemon.people.service import People


def test_a_call_reaches_the_team_with_a_position_and_the_caller_hears_who_acknowledged(world):
    base, north, south = world.hubs("Base", "North", "South")
    ana = enrol(north, "Ana")
    report(north, ana.radio.number, latitude=46.5, longitude=7.9)
    world.run(600)
    [reply] = ana.say(north, "SOS! broken leg", wait_s=60)
    assert "Nobody here was alerted" in reply and "No rescue service" in reply
    [call] = base.call("emergency.list")
    assert call["summary"] == (
        "CALL FOR HELP: Ana (guest): broken leg (at 46.5000, 7.9000, 11 min old)"
    )
    base.act("emergency.acknowledge", id=call["id"], note="20 min away")
    world.run(60)
    assert 'Base has seen your call: "20 min away"' in ana.texts[-1]
    ana.visit(south)
    north.act("emergency.acknowledge", id=north.call("emergency.list")[0]["id"])
    world.run(600)
    assert "North has seen your call" in ana.texts[-1] and len(ana.texts) == 3
    ana.visit(north)
    assert "stood down" in ana.say(north, "SOS cancel", wait_s=60)[0]
    assert [hub.call("emergency.list")[0]["stood_down"] for hub in world.nodes] == [True] * 3


@pytest.mark.parametrize(
    "typed",
    [
        "sos",
        "S.O.S.",
        " Sos,help",
        "sos🆘",
        "SOS!!!",
        "🆘",
        "\u200fsos",
        "sos cancel that, two hurt",
    ],
)
def test_a_lone_hub_takes_a_call_however_it_is_typed(hub, ana, typed):
    [reply] = ana.say(hub, typed)
    assert "No position" in reply and "team" not in reply
    assert [call["from"] for call in hub.call("emergency.list")] == ["Ana (guest)"]


def test_a_call_passes_spent_quotas_and_has_its_own_limit(world, hub, ana, ben):
    for _ in range(45):
        ana.say(hub, f"mail Ben {'word ' * 35}", wait_s=10)
    assert hub.core[Mail].airtime.balance(hub.core[People].guests.roster.named("Ana")[0]).left < 3
    assert "The hub has your call" in ana.say(hub, "sos")[0]
    for number in range(12):
        ana.say(hub, f"sos again {number}")
    assert len(hub.call("emergency.list")) == 10
    assert letters(hub)[-1] == ("Ana (guest)", "sos again 11")
    assert ana.texts[-1].startswith("The hub has your call, which stands.")


def test_a_long_call_loses_nothing(world):
    base, north = world.hubs("Base", "North")
    words = "ж" * 97
    enrol(base, "Ana").say(base, f"sos {words}", wait_s=300)
    assert len(north.call("emergency.list")) == 1
    assert north.texts()[-1].endswith(words)


def test_word_of_an_acknowledgement_passes_mail_that_waits_for_airtime(world, hub, ana, ben):
    while ana.say(hub, f"mail Ben {'word ' * 35}", wait_s=20):
        pass
    ben.say(hub, "sos")
    hub.act("emergency.acknowledge", id=hub.call("emergency.list")[0]["id"])
    world.run(15)
    assert "Base has seen your call" in ben.texts[-1]


@pytest.mark.parametrize(
    "typed",
    [
        "sos, cancel",
        "SOS - Cancel!",
        "S.O.S. cancel",
        "🆘 cancel",
        "sos cancel, thanks",
        "SOS cancelled",
    ],
)
def test_a_call_is_stood_down_however_that_is_typed(hub, ana, typed):
    ana.say(hub, "sos")
    assert "stood down" in ana.say(hub, typed)[0]
    assert [call["stood_down"] for call in hub.call("emergency.list")] == [True]


def test_a_cancel_with_more_words_is_a_call_and_says_so(hub, ana):
    ana.say(hub, "sos")
    assert "send only: sos cancel" in ana.say(hub, "sos cancel the van")[-1]
    assert [call["stood_down"] for call in hub.call("emergency.list")] == [False, False]


def test_the_doctor_warns_while_a_call_would_alert_nobody(world, hub):
    def state():
        return next(each["state"] for each in hub.call("doctor") if each["topic"] == "alerts")

    assert state() == "ok"
    enrol(hub, "Ana")
    assert state() == "fault"
    hub.call("notify.radio", name=world.handset("Chief", hub).radio.id)
    assert state() == "ok"
