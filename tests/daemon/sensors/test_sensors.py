import pytest

from tests.daemon.helpers import report
from waypost.daemon.alerts.service import Alerting
from waypost.daemon.kernel.authority import OWNER, Actor, Grant, Tier
from waypost.daemon.sensors import Observation
from waypost.daemon.sensors.history import MAX_SAMPLES, SLOT_S
from waypost.daemon.sensors.service import Sensing
from waypost.providers.contract.errors import Refusal
from waypost.providers.sensors.payloads import pick

SHED = 0xA1B2C3D4


@pytest.fixture
def hub(world):
    hub = world.node("Hub")
    calibration = {"scale": -0.1, "offset": 100, "unit": "%", "stale_after_s": 3600}
    hub.call("sensor.add", name="Water tank", source="!A1B2C3D4", field="Distance", **calibration)
    return hub


def tank(hub, *fields):
    reading = hub.call("sensor.read", name="water_tank")
    return tuple(reading[field] for field in fields)


def test_a_reading_is_calibrated_and_goes_stale(world, hub):
    report(hub, distance=1)
    report(hub, SHED + 1, distance=1)
    report(hub, SHED, temperature=4)
    assert tank(hub, "value", "state") == (None, "empty")
    assert "its last report had temperature" in tank(hub, "problem")[0]
    report(hub, SHED, distance=250)
    world.run(3600)
    assert tank(hub, "value", "unit", "age_s", "state", "problem") == (75, "%", 3600, "fresh", "")
    world.run(1)
    assert tank(hub, "value", "state") == (75, "stale")


def test_readings_write_nothing_and_history_is_bounded(world, hub):
    changes = hub.core.record.one("SELECT total_changes()")[0]
    for number in range(4 * MAX_SAMPLES):
        world.run(SLOT_S / 2)
        report(hub, SHED, distance=number, air_util_tx=0)
    assert (hub.core.record.one("SELECT total_changes()")[0], hub.due) == (changes, None)
    history = hub.call("sensor.history", name="water tank")
    assert (len(history), history[-1]["value"]) == (MAX_SAMPLES, -15.1)

    hub.call("sensor.add", name="any write", source="host:temperature")
    hub.stop()
    hub.start()
    assert hub.call("sensor.history", name="water tank") == history
    assert tank(hub, "state") == ("fresh",)
    hub.call("sensor.remove", name="water tank")
    assert not hub.core.record.one("SELECT 1 FROM hints WHERE topic LIKE 'sensor:%'")
    assert hub.core[Sensing].sensors.names() == ["any write"]
    assert "sensors.water_tank" not in hub.core.executor.catalogue.queries


def test_a_reading_from_before_a_power_cut_is_not_passed_off_as_fresh(hub):
    report(hub, SHED, distance=250)
    hub.call("sensor.add", name="any write", source="host:temperature")
    hub.power_cut(dark_s=86400)
    assert tank(hub, "value", "state") == (75, "stale")


def test_a_detection_keeps_each_change_and_a_position_has_its_parts(hub):
    hub.call("sensor.add", name="gate", source="a1b2c3d4", field="detection")
    hub.call("sensor.add", name="truck", source="!a1b2c3d4", field="position")
    for text in ["closed", *["open"] * 20, "closed"]:
        report(hub, SHED, detection=text)
    report(hub, SHED, latitude=47.5, longitude=8.25)
    history = hub.call("sensor.history", name="gate")
    assert [each["value"] for each in history] == ["closed", "open", "closed"]
    rows = hub.core.executor.catalogue.read(OWNER, "sensors.truck", ["latitude", "longitude"])
    assert rows == [{"latitude": 47.5, "longitude": 8.25}]


def test_a_sensor_is_a_query_behind_the_gate(hub):
    app = Actor("owner", "app:gauge")
    report(hub, SHED, distance=250)
    assert hub.core.executor.catalogue.read(app, "sensors.water_tank", ["value"]) is None
    hub.do(lambda core: core.grants.give(Grant(app, "sensors.water_tank", Tier.OBSERVE)))
    assert hub.core.executor.catalogue.read(app, "sensors.water_tank", ["value"]) == [{"value": 75}]
    assert hub.core.executor.catalogue.read(app, "sensors.water_tank.history", ["value"]) is None


@pytest.mark.parametrize(
    ("params", "cause"),
    [
        ({"name": "WATER-TANK", "source": "host:battery"}, "already a sensor"),
        ({"source": "tank"}, "is no source"),
        ({"source": "radio"}, "--field"),
        ({"source": "radio", "field": "voltage", "every_s": 60}, "reports by itself"),
        ({"source": "radio", "field": "voltage", "battery": "coal"}, "li-ion"),
        ({"source": "radio", "field": "voltage", "cells": 4}, "add --battery"),
        ({"source": "radio", "field": "position", "scale": 2}, "only a number"),
        ({"source": "host:battery", "stale_after_s": 5}, "stale between"),
        ({"source": "mqtt://127.0.0.1"}, "--topic"),
        ({"source": "mqtt://127.0.0.1", "topic": "a#"}, "not an MQTT topic"),
        ({"source": "mqtt://ana:secret@127.0.0.1", "topic": "a"}, "password"),
    ],
)
def test_a_bad_sensor_is_refused_with_its_mend(hub, params, cause):
    with pytest.raises(Refusal, match=cause):
        hub.call("sensor.add", **{"name": "new", **params})
    assert hub.core[Sensing].sensors.names() == ["Water tank"]


def test_a_call_for_help_carries_the_radios_position_and_the_battery(world):
    ana, ben = world.team("Ana", "Ben")
    ana.call("sensor.add", name="cell", source="radio", field="voltage", battery="Li Ion")
    report(ana, voltage=3.72, latitude=47.5, longitude=8.25)
    report(ana, SHED, latitude=1.0, longitude=1.0)
    world.run(600)
    ana.act("emergency.call", text="fell")
    world.meet(ana, ben, for_s=60)
    (call,) = ben.core[Alerting].calls.latest()
    assert call.distress.position == pytest.approx((47.5, 8.25, 600, 0), abs=1e-4)
    assert call.distress.battery_percent == 50


@pytest.fixture
def arrives(hub):
    hub.call("sensor.add", name="Shéd", source="mqtt://127.0.0.1:1", topic="yard", field="t")

    def arrives(found, age_s=0.0):
        hub.do(
            lambda c: c[Sensing].sensors.observe(
                Observation(c[Sensing].sensors.get("shed"), found, age_s)
            )
        )
        reading = hub.call("sensor.read", name="shed")
        return tuple(reading[field] for field in ("value", "state", "age_s", "problem"))

    return arrives


def test_a_value_of_unknown_age_does_not_make_a_dead_sensor_fresh(world, arrives):
    assert arrives(4) == (4, "fresh", 0, "")
    world.run(86_400)
    assert arrives(4, age_s=None) == (4, "stale", 86_400, "")
    assert arrives(5, age_s=None) == (5, "stale", None, "")


def test_a_payload_without_the_field_is_passed_over_once_the_field_was_seen(arrives):
    with pytest.raises(Refusal) as absent:
        pick(b'{"rssi": -70}', "t")
    assert "no field 't'" in arrives(absent.value)[-1]
    arrives(4)
    assert arrives(absent.value) == (4, "fresh", 0, "")
