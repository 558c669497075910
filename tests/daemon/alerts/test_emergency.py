import pytest

from tests.daemon.people.guests.helpers import DAY_S, enrol
from waypost.daemon.alerts.service import Alerting
from waypost.daemon.kernel.config import Airtime
from waypost.providers.contract.errors import Refusal
from waypost.providers.contract.texts import TextHeard


def test_a_call_is_acknowledged_and_stood_down(world):
    ana, ben, cleo = world.team("Ana", "Ben", "Cleo")
    world.meet(ana, ben)
    world.meet(ana, cleo)
    call = ana.act("emergency.call", text="broken leg", position=[46.5, -7.25])["id"]
    world.run(120)
    assert ben.texts() == cleo.texts() == ["CALL FOR HELP: broken leg (at 46.5000, -7.2500)"]
    assert ana.call("emergency.list")[0]["acknowledged_by"] == []

    heard = ben.call("emergency.list")[0]["id"]
    with pytest.raises(Refusal, match="only the caller"):
        ben.act("emergency.stand_down", id=heard)
    ben.act("emergency.acknowledge", id=heard, note="20 minutes away")
    world.run(120)
    assert ana.call("emergency.list")[0]["acknowledged_by"] == ["Ben"]
    assert ana.texts() == ["Call for help acknowledged: 20 minutes away"]

    ana.act("emergency.stand_down", id=call)
    world.run(120)
    assert [node.call("emergency.list")[0]["stood_down"] for node in world.nodes] == [True] * 3


def test_a_test_is_marked_in_the_call_and_its_reply(world):
    ana, ben = world.team("Ana", "Ben")
    world.meet(ana, ben)
    ana.act("emergency.call", text="drill", test=True)
    world.run(60)
    ben.act("emergency.acknowledge", id=ben.call("emergency.list")[0]["id"])
    world.run(60)
    assert [text[:10] for text in ben.texts() + ana.texts()] == ["TEST ONLY."] * 2


def test_a_call_has_airtime_when_ordinary_mail_has_none(world):
    ana, ben = world.node("Ana", airtime=Airtime(own=0)), world.node("Ben")
    ana.trust(ben)
    ben.trust(ana)
    ana.send("Ben", "chat")
    ana.act("emergency.call", text="fire")
    world.meet(ana, ben, for_s=60)
    assert ben.texts() == ["CALL FOR HELP: fire"]


def test_an_old_stand_down_does_not_end_a_new_call_with_the_same_number(world, monkeypatch):
    ana, ben = world.team("Ana", "Ben")
    monkeypatch.setattr(ana.core[Alerting].calls, "new_incident", lambda: 7)
    world.meet(ana, ben)
    ana.act("emergency.stand_down", id=ana.act("emergency.call", text="drill", test=True)["id"])
    world.run(600)
    ana.act("emergency.call", text="fire")
    world.run(120)
    assert ben.texts()[-1] == "CALL FOR HELP: fire"
    assert [node.call("emergency.list")[-1]["stood_down"] for node in (ana, ben)] == [False, False]


def live(node):
    return [call["text"] for call in node.call("emergency.list") if not call["stood_down"]]


def test_no_number_of_later_calls_cuts_a_live_one_from_the_list(world, monkeypatch):
    monkeypatch.setattr("waypost.daemon.alerts.emergency.calls._LISTED", 3)
    hub = world.node("Base")
    enrol(hub, "Ana").say(hub, "sos ford")
    hub.act("emergency.acknowledge", id=hub.call("emergency.list")[0]["id"])
    for number in range(7):
        world.handset(f"Zed{number}", hub).say(hub, "sos", 1)
    assert (live(hub)[0], len(live(hub))) == ("Ana (guest): ford", 8)


def test_a_call_lapses_if_it_is_a_strangers_or_was_acknowledged_long_ago(world):
    hub = world.node("Base")
    for caller in enrol(hub, "Ana"), enrol(hub, "Ben"), world.handset("Zed", hub):
        caller.say(hub, "sos")
        caller.visit()
    anas = hub.call("emergency.list")[0]["id"]
    hub.power_cut()
    world.run(2 * DAY_S)
    assert len(live(hub)) == 3
    hub.act("emergency.acknowledge", id=anas)
    world.run(6 * DAY_S)
    assert live(hub) == ["Ana (guest)", "Ben (guest)"]
    world.run(2 * DAY_S)
    assert live(hub) == ["Ben (guest)"]
    assert hub.call("emergency.list")[0]["ending"] == "lapsed"
    hub.act("emergency.stand_down", id=anas)  # Another hub may have missed the acknowledgement.
    assert hub.call("emergency.list")[0]["ending"] == "stood down"


@pytest.mark.parametrize("channel", [None, "waypost"], ids=["with no key", "on a channel"])
def test_strangers_cannot_crowd_out_an_enrolled_radios_number(world, channel):
    hub = world.node("Base")
    ana, pocket = enrol(hub, "Ana"), world.handset("Pocket", hub)
    hub.call("notify.radio", name="Pocket")
    for number in range(900, 912):
        hub.hear(TextHeard(number, "sos", channel="LongFast"))
    hub.hear(TextHeard(0xBEEF, "SOS one too many", channel=channel))
    for _ in range(4):
        hub.hear(TextHeard(ana.radio.number, "we are lost"))
    for _ in range(4):
        hub.hear(TextHeard(ana.radio.number, "SOS ford", channel=channel))
    world.run(600)
    assert any("SOS ford" in text for text in pocket.texts)
    alerted = [each["text"] for each in hub.call("mail.inbox") if each["kind"] == "emergency"]
    assert [sum(words in text for text in alerted) for words in ("ford", "too many")] == [3, 0]
