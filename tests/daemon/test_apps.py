import pytest

from waypost.daemon.apps.library import library
from waypost.providers.contract.errors import Refusal


@pytest.fixture
def team(world):
    ana, base, cleo = world.team("Ana", "Base", "Cleo")
    ana.call("app.install", name="check-in", inputs={"coordinator": "base"})
    return ana, base, cleo


def app_grants(node):
    return [grant for grant in node.call("grant.list") if "app:" in grant["actor"]]


def test_a_button_sends_through_the_gate_and_the_view_follows(world, team):
    ana, base, _ = team
    result = ana.call("app.press", name="check-in", button="ok", values={"note": "At the ford"})
    assert result["steps"][0]["actor"] == "app:check-in for owner"
    world.meet(ana, base, for_s=60)
    assert base.texts() == ["Check-in from Ana: OK. At the ford"]
    view = ana.call("app.view", name="check-in", surface="terminal")
    assert any("delivered" in line and "At the ford" in line for line in view.splitlines())


def test_the_grant_follows_the_key_that_was_reviewed_not_the_name(team):
    ana, _, _ = team
    ana.call("contact.rename", name="Base", new_name="Old base")
    ana.call("contact.rename", name="Cleo", new_name="Base")
    assert (
        ana.call("app.press", name="check-in", button="ok")["steps"][0]["args"]["to"] == "Old base"
    )


def test_without_its_grants_an_app_can_neither_send_nor_read(team):
    ana, _, _ = team
    ana.call("app.press", name="check-in", button="ok", values={"note": "private"})
    for grant in app_grants(ana):
        ana.call("grant.revoke", id=grant["id"])
    assert "no grant" in ana.call("app.press", name="check-in", button="ok")["problems"][0]
    assert "private" not in ana.call("app.view", name="check-in")


def test_installing_again_or_removing_ends_the_earlier_grants(team):
    ana, _, _ = team
    source = library()["check-in"].replace("runs_per_day: 100", "runs_per_day: 1")
    ana.call("app.install", name="mine.yaml", source=source, inputs={"coordinator": "Cleo"})
    assert [g["destinations"] for g in app_grants(ana) if g["destinations"]] == [["Cleo"]]
    ana.call("app.press", name="check-in", button="ok")
    assert "budget of 1 " in ana.call("app.press", name="check-in", button="ok")["problems"][0]
    ana.call("app.remove", name="check-in")
    assert app_grants(ana) == ana.call("app.list") == []


def test_a_failed_install_leaves_nothing(world):
    ana = world.node("Ana")
    with pytest.raises(Refusal, match="no contact"):
        ana.call("app.install", name="check-in", inputs={"coordinator": "Nobody"})
    assert app_grants(ana) == ana.call("app.list") == []
