"""A position is never shown as better than it is."""

import pytest

from waypost.daemon.kernel.authority import OWNER
from waypost.daemon.people.service import People
from waypost.mesh import Distress, DistressKind, Position
from waypost.mesh.text import unpack
from waypost.providers.contract.links import Measured
from waypost.providers.meshtastic.protobufs import mesh_pb2, portnums_pb2
from waypost.providers.meshtastic.readings import readings

TRUCK = 0xA1B2C3D4
ROUGH = "46.58, 7.89, within about 3 km"


def hear_fix(node, radio=None, **fields):
    fix = mesh_pb2.Position(latitude_i=465_829_888, longitude_i=78_905_344, **fields)
    data = mesh_pb2.Data(portnum=portnums_pb2.POSITION_APP, payload=fix.SerializeToString())
    node.hear(Measured(radio, readings(data)))


def call_at(position, text="fell"):
    return bytes(Distress(kind=DistressKind.CALL, incident=1, text=text, position=position))


@pytest.mark.parametrize(
    ("bits", "words"),
    [
        (0, "46.5830, 7.8905"),
        (32, "46.5830, 7.8905"),
        (19, "46.5830, 7.8905, within about 50 m"),
        (16, "46.583, 7.891, within about 400 m"),
        (13, ROUGH),
        (10, "46.6, 7.9, within about 30 km"),
        (1, "47, 8, within about 20000 km"),
    ],
)
def test_a_fix_has_the_decimals_that_it_deserves_on_both_sides_of_a_call(world, bits, words):
    (ana,) = world.team("Ana")
    hear_fix(ana, TRUCK, precision_bits=bits)
    fix = ana.core[People].guests.radios.position(TRUCK)
    assert str(fix) == words
    heard = Distress.parse(call_at(fix))
    assert heard.text == "fell" and str(heard.position).split(", ")[2:] == words.split(", ")[2:]


def test_a_call_says_how_rough_its_position_is_and_the_fix_goes_on_ageing(world):
    ana, ben = world.team("Ana", "Ben")
    hear_fix(ana, precision_bits=13, time=int(ana.core.clock.wall()) - 3600)
    ana.act("emergency.call", text="fell")
    world.meet(ana, ben, for_s=60)
    world.run(2 * 3600)
    for node in (ana, ben):
        (call,) = node.call("emergency.list")
        assert call["summary"] == f"CALL FOR HELP: fell (at {ROUGH}, 3 h old)"
        assert ([*call["position"]], call["within_m"]) == ([46.58, 7.89], 3000)
    assert f"{ROUGH}, 60 min before the call" in ben.call("mail.inbox")[-1]["text"]


def test_a_fix_is_aged_by_the_radios_clock_when_ours_is_behind(world):
    (ana,) = world.team("Ana")
    sent_at = int(ana.core.clock.wall()) + 86400
    hear_fix(ana, TRUCK, time=sent_at, timestamp=sent_at - 900)
    assert ana.core[People].guests.radios.position(TRUCK).age_s == pytest.approx(900)


def test_a_sensor_gives_a_rough_old_fix_as_rough_and_old(world):
    (ana,) = world.team("Ana")
    ana.call("sensor.add", name="truck", source="!a1b2c3d4", field="position")
    hear_fix(ana, TRUCK, precision_bits=13, timestamp=int(ana.core.clock.wall()) - 4 * 3600)
    right = {"value": [46.58, 7.89], "within_m": 2919, "place": ROUGH, "state": "stale"}
    assert ana.core.executor.catalogue.read(OWNER, "sensors.truck", [*right]) == [right]


def test_a_node_that_knows_no_precision_shows_it_with_the_text_however_long():
    data = call_at(Position(46.58, 7.89, within_m=2919), text="é" * 70)
    assert unpack(data[0] >> 5, data[11:], 140) == "é" * 59 + "… [position ±3 km]"


def test_a_call_from_such_a_node_is_of_unknown_precision():
    heard = Distress.parse(bytes.fromhex("080007400000c000000002") + b"fell")
    assert str(heard.position) == "45.0000, -90.0000, of unknown precision"
