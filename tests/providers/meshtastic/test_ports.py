"""Whatever the stock app would show reaches the node."""

import pytest
import trio

from tests.providers.meshtastic.helpers import Cable, Host
from waypost.providers.contract.links import Blocked, Up
from waypost.providers.contract.texts import RadioNotice, TextHeard, TextKind
from waypost.providers.meshtastic.framing import FramedStream
from waypost.providers.meshtastic.ports import Words, words
from waypost.providers.meshtastic.protobufs import (
    atak_pb2,
    mesh_pb2,
    paxcount_pb2,
    portnums_pb2,
    storeforward_pb2,
    telemetry_pb2,
)
from waypost.providers.meshtastic.readings import readings
from waypost.providers.meshtastic.setup import survey

CAMP = mesh_pb2.Waypoint(
    id=7, latitude_i=465_580_000, longitude_i=-79_080_000, name="Camp", description="by the larch"
)
# Its words, and then a channel's name and key.
BEACON = b"\x0a\x0bnet at nine" + b"\x12\x09\x12\x03KEY\x1a\x02hi"


def data(port, payload, **fields):
    raw = payload if isinstance(payload, bytes) else payload.SerializeToString()
    return mesh_pb2.Data(portnum=port, payload=raw, **fields)


@pytest.mark.parametrize(
    ("port", "payload", "shown"),
    [
        (1, b"ford is \x07dry\x07", Words("ford is dry", TextKind.TYPED)),
        (1, b"\x07", Words("🔔", TextKind.TYPED)),
        (11, b"rockfall", Words("rockfall", TextKind.ALERT)),
        (
            8,
            CAMP,
            Words("[waypoint] Camp at 46.55800, -7.90800: by the larch", subject="waypoint 7"),
        ),
        (8, mesh_pb2.Waypoint(id=7, name="Camp", expire=1), Words("[waypoint removed] Camp")),
        (10, b"Gate detected\x07", Words("[sensor] Gate detected")),
        (36, mesh_pb2.StatusMessage(status="away"), Words("[status] away", subject="status")),
        (37, BEACON, Words("[beacon] net at nine", subject="beacon")),
        (65, storeforward_pb2.StoreAndForward(text=b"back soon"), Words("[replayed] back soon")),
        (65, storeforward_pb2.StoreAndForward(rr="ROUTER_HEARTBEAT"), None),
        (66, b"seq 12", Words("[range test] seq 12", subject="range test")),
        (72, atak_pb2.TAKPacket(chat={"message": "found a boot"}), Words("[ATAK] found a boot")),
        (72, atak_pb2.TAKPacket(pli={"latitude_i": 1}), None),
    ],
)
def test_each_port_gives_its_words(port, payload, shown):
    assert words(data(port, payload)) == shown


@pytest.mark.parametrize("port", sorted({*portnums_pb2.PortNum.values(), 37}))
def test_no_port_fails_on_rubbish(port):
    for payload in (b"", b"\xff" * 40, b"\x0a\x02\xff\xfe"):
        found = words(data(port, payload))
        assert found is None or found.text
        assert isinstance(readings(data(port, payload)), dict)


def test_counters_and_a_persons_health_are_readings_with_names_of_their_own():
    health = telemetry_pb2.Telemetry(health_metrics={"temperature": 38.5})
    assert readings(data(67, health)) == {"health_temperature": 38.5}
    assert readings(data(34, paxcount_pb2.Paxcount(wifi=3))) == {"pax_wifi": 3, "pax_ble": 0}


def texts(host):
    return [(each.text, each.channel) for each in host.of(TextHeard)]


@pytest.mark.parametrize(
    ("again", "shown"),
    [
        ({}, "[waypoint removed] Camp"),
        ({"latitude_i": 10**7, "expire": 1000}, "[waypoint removed] Camp"),
        ({"latitude_i": 10**7, "expire": 2**32 - 1, "name": "Hut"}, "[waypoint] Hut at 1.00000"),
    ],
)
async def test_a_waypoint_is_removed_by_sending_it_empty_or_expired(
    autojump_clock, nursery, radios, again, shown
):
    ana, ben = Host(nursery, radios["ana"]), Cable(nursery, radios["ben"])
    await ana.until(Up)
    for point in CAMP, mesh_pb2.Waypoint(id=CAMP.id, **again):
        packet = mesh_pb2.MeshPacket(to=0xFFFFFFFF, decoded=data(portnums_pb2.WAYPOINT_APP, point))
        async with ben.connect():
            await ben.send(mesh_pb2.ToRadio(packet=packet))
            await trio.sleep(15)
    assert ana.of(TextHeard)[1].text.startswith(shown)


async def test_a_radio_that_must_not_send_still_passes_on_texts(autojump_clock, nursery, radios):
    ana = Host(nursery, radios["ana"], channel="missing")
    await ana.until(Blocked)
    radios["ben"].send_text("sos", radios["ana"])
    await trio.sleep(5)
    radios["ben"].send_text("anyone?")
    await trio.sleep(5)
    assert texts(ana) == [("sos", None), ("anyone?", "ShortTurbo")]


async def test_a_text_that_comes_while_the_radio_is_lent_is_kept(autojump_clock, nursery, radios):
    ana = Host(nursery, radios["ana"])
    await ana.until(Up)
    async with ana.link.lent() as connect:
        await trio.sleep(1)
        radios["ben"].send_text("sos", radios["ana"])
        await trio.sleep(5)
        await survey(connect)
    await trio.sleep(60)
    assert texts(ana) == [("sos", None)]


async def test_what_the_radio_tells_its_owner_is_passed_on(autojump_clock, nursery, radios):
    ana = Host(nursery, radios["ana"])
    await ana.until(Up)
    radio = FramedStream(ana.far_end, mesh_pb2.ToRadio)
    for notice in {"message": "Weak key"}, {"message": "Duty cycle", "reply_id": 1000}:
        await radio.send(mesh_pb2.FromRadio(clientNotification=notice))
    await trio.sleep(1)
    assert ana.of(RadioNotice) == [RadioNotice("The radio says: Weak key")]
