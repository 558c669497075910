import pytest

from tests.daemon.helpers import report
from waypost.daemon.alerts.service import Alerting
from waypost.daemon.mail.service import Mail
from waypost.daemon.sensors.energy import Work
from waypost.daemon.sensors.service import Sensing
from waypost.providers.contract.errors import Refusal


@pytest.fixture
def team(world):
    team = world.team("Hub", "Ana", "Ben")
    battery = {"battery": "percent", "capacity_wh": 100, "stale_after_s": 7200}
    team[0].call("sensor.add", name="pack", source="radio", field="battery_level", **battery)
    return team


def paused(node):
    return [row["work"] for row in node.call("budget")["energy"] if row["paused"]]


def story(node):
    return [each["text"] for each in node.call("trace", id="energy")["events"]]


def test_work_is_shed_in_order_and_resumes_only_well_above(team):
    hub, order = team[0], ["model", "background", "relay", "mail"]
    for percent, count in [(40, 0), (39, 1), (29, 2), (19, 3), (9, 4), (19, 4), (20, 3), (49, 1)]:
        report(hub, battery_level=percent)
        assert paused(hub) == order[:count]
    with pytest.raises(Refusal, match=r"model is paused.*below 40 %; it resumes at 50 %"):
        hub.core[Sensing].energy.require(Work.MODEL)
    report(hub, battery_level=50)
    assert story(hub)[-1] == "the model resumed: the battery is at 50 %"
    assert len(story(hub)) == 8


def test_own_mail_waits_for_the_battery_while_a_call_for_help_goes_both_ways(world, team):
    hub, ana, _ = team
    world.meet(hub, ana)
    report(hub, battery_level=5)
    letter = hub.send("Ana", "routine")
    calls = [
        (hub, hub.act("emergency.call", text="fire", to="Ana")["id"]),
        (ana, ana.act("emergency.call", text="flood", to="Hub")["id"]),
    ]
    world.run(600)
    assert [node.state(call) for node, call in calls] == ["delivered"] * 2
    assert "routine" not in ana.texts()
    assert "battery fell below 10 %" in hub.core[Mail].airtime.why_held("owner")
    report(hub, battery_level=25)
    world.run(60)
    assert hub.state(letter) == "delivered"


def test_a_low_relay_passes_on_only_a_call_for_help_and_keeps_the_rest(world, team):
    hub, ana, ben = team
    report(hub, battery_level=15)
    letter, call = ana.send("Ben", "routine"), ana.act("emergency.call", text="x", to="Ben")["id"]
    world.meet(ana, hub, for_s=600)
    assert (ana.state(letter), ana.state(call)) == ("relay_custody",) * 2
    world.meet(hub, ben)
    world.run(3600)
    assert (len(ben.core[Alerting].calls.latest()), "routine" in ben.texts()) == (1, False)
    report(hub, battery_level=60)
    world.run(600)
    assert "routine" in ben.texts()


def test_a_pause_outlasts_a_power_cut_but_not_a_dead_sensor(world, team):
    hub = team[0]
    report(hub, battery_level=5)
    hub.power_cut(dark_s=86400)
    length = hub.core.record.length
    world.run(7000)
    assert hub.core[Sensing].energy.paused(Work.MAIL)
    assert hub.core.record.length == length
    world.run(300)
    assert not hub.core[Sensing].energy.paused(Work.MAIL)
    assert "pack has no fresh reading" in story(hub)[-1]


def test_a_charging_radio_is_not_taken_for_a_full_one(world, team):
    hub = team[0]
    report(hub, battery_level=15)
    report(hub, battery_level=101)
    assert hub.call("budget")["battery"]["percent"] == 15
    world.run(7300)
    assert "use --field voltage" in hub.call("budget")["battery"]["reason"]


def test_the_battery_is_unknown_with_no_sensor_or_the_wrong_cells(world):
    hub = world.node("Hub")
    assert "no sensor is the battery" in hub.call("budget")["battery"]["reason"]
    hub.call("sensor.add", name="pack", source="radio", field="ch1_voltage", battery="LiFePO4")
    report(hub, ch1_voltage=13.1)
    assert "--cells" in hub.call("budget")["battery"]["reason"]
    assert paused(hub) == []


def test_a_days_joules_are_durable_and_come_back_by_themselves(world):
    hub = world.node("Hub", energy={"host": "Pi 4", "joules_a_day": {"model": 306}})
    for _request in range(20):  # Each adds 3.06 W for 5.1 s.
        assert paused(hub) == []
        hub.do(lambda core: core[Sensing].energy.charge_cpu(Work.MODEL, 20.4))
        world.run(3600)
    hub.stop()
    hub.start()
    model = hub.call("budget")["energy"][0]
    assert (model["used_j"], model["resumes_in_s"]) == pytest.approx((312.12, 6 * 3600))
    world.run(6 * 3600 - 5)
    assert hub.core[Sensing].energy.paused(Work.MODEL)
    world.run(10)
    assert not hub.core[Sensing].energy.paused(Work.MODEL)


def test_frames_and_wakes_are_charged_and_give_the_time_left(world, team):
    hub, ana, _ = team
    report(hub, battery_level=50)
    hub.send("Ana", "hello")
    world.meet(hub, ana, for_s=60)
    budget = hub.call("budget")
    used_j = {row["work"]: row["used_j"] for row in budget["energy"]}
    sent_s = sum(frame.airtime_s for _, sender, frame in world.aired if sender is hub)
    assert used_j["mail"] == pytest.approx(0.48 * sent_s) != 0
    assert used_j["background"] == pytest.approx(0.008 * hub.turns)
    assert budget["battery"]["time_left_s"] == pytest.approx(50 * 3600 / 3.62, rel=0.001)
