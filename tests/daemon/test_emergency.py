import pytest

from waypost.daemon.config import Airtime
from waypost.providers.contract.errors import Refusal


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
    monkeypatch.setattr(ana.core.calls, "new_incident", lambda: 7)
    world.meet(ana, ben)
    ana.act("emergency.stand_down", id=ana.act("emergency.call", text="drill", test=True)["id"])
    world.run(600)
    ana.act("emergency.call", text="fire")
    world.run(120)
    assert ben.texts()[-1] == "CALL FOR HELP: fire"
    assert [node.call("emergency.list")[-1]["stood_down"] for node in (ana, ben)] == [False, False]
