"""The link against virtual radios, over memory streams in virtual time unless a test says not."""

import math
from itertools import pairwise

import pytest
import trio.testing

from tests.providers.meshtastic.helpers import Host
from waypost.mesh.medium import Heard, Packet
from waypost.providers.contract.links import Blocked, Down, Measured, NotSent, Up
from waypost.providers.links import open_link
from waypost.providers.meshtastic.firmware import BROADCAST
from waypost.providers.meshtastic.framing import frame
from waypost.providers.meshtastic.protobufs import mesh_pb2, portnums_pb2, telemetry_pb2
from waypost.tools.radios.packets import PRIVATE, PUBLIC, Channel
from waypost.tools.radios.virtual import virtual_radios


@pytest.fixture
def up(radios, nursery):
    async def up(name):
        host = Host(nursery, radios[name])
        host.first = await host.next(Up)
        return host

    return up


async def test_a_frame_crosses_real_sockets(nursery):
    async with virtual_radios() as radios:
        pair = [await radios.start(name) for name in ("ana", "ben")]
        radios.connect("ana", "ben")
        ana, ben = (Host(nursery, radio, link=open_link(radio.url, "waypost")) for radio in pair)
        assert (await ana.next(Up)).medium.address == radios["ana"].number
        assert (await ben.next(Up)).warning is None
        await ana.link.send(Packet(b"hello", None, 0))
        assert await ben.next(Heard) == Heard(radios["ana"].number, 0, b"hello")


async def test_a_closed_port_is_down_with_its_cause(nursery):
    with trio.socket.socket() as bound:
        await bound.bind(("127.0.0.1", 0))
        link = open_link(f"tcp://127.0.0.1:{bound.getsockname()[1]}", "waypost")
        host = Host(nursery, None, link=link)
        assert "connection refused at 127.0.0.1" in (await host.next(Down)).reason
        with pytest.raises(NotSent, match="connection refused"):
            await link.send(Packet(b"x", None, 0))


@pytest.mark.parametrize(
    ("firmware", "size", "is_unicast"),
    [("2.7", 60, False), ("2.8", 60, True), ("2.8", 165, True), ("2.8", 166, False)],
)
async def test_the_cheapest_packet_is_used_and_priced(
    radios, up, firmware, size, is_unicast, autojump_clock
):
    radios["ana"].reboot(firmware=firmware)
    radios.swap_keys()
    ana, ben, to = await up("ana"), await up("ben"), radios["ben"].number
    await ana.link.send(Packet(bytes(size), to, 0))
    assert (await ben.next(Heard)).frame == bytes(size)
    assert await ana.stays_quiet()
    [sent] = radios.log
    assert sent.packet.to == (to if is_unicast else BROADCAST)
    assert sent.airtime_s == ana.first.medium.airtime_s(size, to)


async def test_a_radio_that_lacks_our_key_is_reached_by_broadcast_in_the_end(
    radios, up, autojump_clock
):
    for radio in radios:
        radio.reboot(firmware="2.8")
    radios.swap_keys()
    radios["ben"].model.nodes.remove(radios["ana"].number)
    ana, ben, to = await up("ana"), await up("ben"), radios["ben"].number
    for attempt in b"1234":
        await ana.link.send(Packet(bytes([attempt]), to, 0))
    assert (await ben.next(Heard)).frame == b"4"
    assert (await ana.next(Up)).medium.airtime_s(1, to) > ana.first.medium.airtime_s(1, to)
    radios["ben"].announce()
    assert await ana.next(Up) == ana.first


async def test_any_packet_is_presence_with_its_hops(radios, up, autojump_clock):
    far = await radios.start("far", channels=(Channel("", bytes(16)),))
    radios.connect("far", "ben")
    ana = await up("ana")
    far.send_position()
    assert await ana.next(Heard) == Heard(far.number, 1)


async def test_packets_from_the_internet_are_not_presence(up, autojump_clock):
    ana = await up("ana")
    packet = mesh_pb2.MeshPacket(via_mqtt=True, **{"from": 7})
    await ana.far_end.send_all(frame(mesh_pb2.FromRadio(packet=packet)))
    assert await ana.stays_quiet()


async def test_the_backlog_gives_its_frames_but_no_presence(radios, up, autojump_clock):
    ben = await up("ben")
    radios["ben"].send_position()
    await ben.link.send(Packet(b"waited", None, 0))
    await trio.sleep(600)
    ana = await up("ana")
    assert (await ana.next(Heard)).frame == b"waited"
    assert await ana.stays_quiet()


async def test_a_slow_replay_of_the_node_table_gives_neither_presence_nor_readings(
    radios, nursery, autojump_clock
):
    radios["ana"].reboot(firmware="2.8")
    for number in range(40):
        far = await radios.start(f"far{number}", swap_keys=False)
        radios.connect("ana", far.name)
        far.send_telemetry("environment", temperature=number)
        await trio.sleep(4.5)
        radios.disconnect("ana", far.name)
    ana, read = Host(nursery, radios["ana"]), []
    ana.read_s, ana.is_deaf_to = 0.1, read.append  # As over Bluetooth.
    await ana.next(Up)
    assert await ana.stays_quiet(30) and not ana.measured
    assert sum(message.packet.priority == message.packet.BACKGROUND for message in read) == 40
    radios["ben"].send_telemetry("environment", temperature=7)
    await ana.next(Heard)
    await trio.sleep(1)
    assert ana.measured == [Measured(radios["ben"].number, {"temperature": 7})]


async def test_twenty_resets_each_show_and_heal(radios, up, autojump_clock):
    ana, ben = await up("ana"), await up("ben")
    tasks = []
    for number in range(20):
        radios["ana"].reset()
        await ana.next(Down)
        await ana.next(Up, within_s=30)
        await ana.link.send(Packet(bytes([number]), None, 0))
        assert (await ben.next(Heard)).frame == bytes([number])
        tasks.append(trio.lowlevel.current_statistics().tasks_living)
    assert len(set(tasks)) == 1


async def test_tries_start_quickly_and_never_get_30_s_apart(radios, up, autojump_clock):
    ana = await up("ana")
    radios["ana"].switch_off()
    await trio.sleep(600)
    gaps_s = [later - earlier for earlier, later in pairwise(ana.tries_at)]
    assert gaps_s[0] < 1 and 10 < max(gaps_s) <= 30


@pytest.mark.parametrize("after_s", [0, 14, 29, 31, 58])
async def test_a_mute_radio_is_down_within_two_minutes_and_comes_back(
    radios, up, after_s, autojump_clock
):
    ana = await up("ana")
    await trio.sleep(after_s)
    radios["ana"].mute()
    assert "does not answer" in (await ana.next(Down, within_s=120)).reason
    radios["ana"].mute(False)
    await ana.next(Up, within_s=30)


async def test_a_send_to_a_mute_radio_fails_in_bounded_time(radios, up, autojump_clock):
    ana = await up("ana")
    radios["ana"].mute()
    with trio.fail_after(30), pytest.raises(NotSent, match="did not say"):
        await ana.link.send(Packet(b"x", None, 0))


@pytest.mark.parametrize("answers_heartbeats", [True, False])
async def test_an_idle_link_stays_up_and_off_the_air(
    radios, up, answers_heartbeats, autojump_clock
):
    ana = await up("ana")
    ana.is_deaf_to = lambda message: message.HasField("queueStatus") and not answers_heartbeats
    assert await ana.stays_quiet(3600)
    assert len(ana.tries_at) == 1 and not radios.log


@pytest.mark.parametrize(("says_so", "within_s"), [(True, 1), (False, 200)])
async def test_a_reboot_behind_an_open_connection_is_noticed(
    radios, up, says_so, within_s, autojump_clock
):
    ana, radio = await up("ana"), radios["ana"]
    radio.reset = lambda: None  # As on a serial port.
    radio.reboot(preset="LONG_FAST")
    if says_so:
        await ana.far_end.send_all(frame(mesh_pb2.FromRadio(rebooted=True)))
    assert (await ana.next(Up, within_s)).medium.modem.spreading_factor == 11


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"region": "UNSET"}, "no region"),
        ({"licensed": True}, "ham"),
        ({"tx_enabled": False}, "transmitting turned off"),
        ({"channels": (PUBLIC,)}, "no channel named 'waypost'"),
    ],
)
async def test_a_blocked_link_sends_nothing_until_mended(radios, up, fault, cause, autojump_clock):
    ana, good = await up("ana"), radios["ana"].model.settings
    radios["ana"].reboot(**fault)
    await ana.next(Down)
    assert cause in (await ana.next(Blocked)).reason
    with pytest.raises(NotSent, match=cause):
        await ana.link.send(Packet(b"x", None, 0))
    radios["ana"].reboot(**{key: getattr(good, key) for key in fault})
    await ana.next(Down)
    await ana.next(Up)
    assert not radios.log


async def test_the_channel_is_found_by_name_after_its_slot_moves(radios, up, autojump_clock):
    ana, ben = await up("ana"), await up("ben")
    radios["ana"].reboot(channels=(PUBLIC, Channel("family", bytes(32)), None, PRIVATE))
    await ana.next(Down)
    await ana.next(Up)
    await ana.link.send(Packet(b"x", None, 0))
    assert (await ben.next(Heard)).frame == b"x"
    assert [sent.packet.channel for sent in radios.log] == [PRIVATE]


async def test_a_channel_lost_to_noise_is_asked_for_again(radios, nursery, autojump_clock):
    ana, lost = Host(nursery, radios["ana"]), []
    ana.is_deaf_to = lambda message: message.channel.index == 1 and not lost and not lost.append(1)
    assert (await ana.next(Up)).warning is None
    assert lost


@pytest.mark.parametrize(
    ("settings", "mend"),
    [
        ({"channels": (PUBLIC,)}, "To add one, run `waypost radio setup`"),
        ({"channels": (PUBLIC, Channel("waypost", b"\x01"))}, "no secret key"),
        ({"rebroadcast_mode": "CORE_PORTNUMS_ONLY"}, "drops all incoming mail"),
    ],
)
async def test_a_poor_setup_is_up_with_a_warning(radios, up, settings, mend, autojump_clock):
    radios["ana"].reboot(**settings)
    assert mend in (await up("ana")).first.warning


async def test_a_channel_that_the_owner_named_has_no_fallback(radios, nursery, autojump_clock):
    assert "'team'" in (await Host(nursery, radios["ana"], "team").next(Blocked)).reason


async def test_concurrent_sends_take_turns_until_the_queue_is_full(radios, up, autojump_clock):
    ana, refusals = await up("ana"), []

    async def send(number):
        try:
            await ana.link.send(Packet(bytes([number]), None, 0))
        except NotSent as refusal:
            refusals.append(str(refusal))

    async with trio.open_nursery() as nursery:
        for number in range(20):
            nursery.start_soon(send, number)
    await trio.sleep(10)
    assert len(radios.log) == 20 - len(refusals) >= 16
    assert set(refusals) == {"The radio refused the packet: its transmit queue is full."}


async def test_readings_reach_the_radios_own_host_and_others(radios, up, autojump_clock):
    ana, ben, radio = await up("ana"), await up("ben"), radios["ben"]
    radio.send_telemetry("device", voltage=3.7, battery_level=0)
    radio.send_telemetry("environment", temperature=-4.1, voltage=12.6, lux=math.nan)
    radio.send_telemetry("power", ch1_current=120)
    radio.send_telemetry("air_quality", pm25_standard=14)
    radio.send_fix(-33.8567844, 151.213108, altitude=0)
    radio.send_fix(0, 0)
    radio.send_detection("Gate detected\a")
    await trio.sleep(20)
    expected = [
        {"voltage": 3.7, "battery_level": 0},
        {"temperature": -4.1, "environment_voltage": 12.6},
        {"ch1_current": 120},
        {"pm25_standard": 14},
        {"latitude": -33.8567844, "longitude": 151.213108, "altitude": 0},
        {"detection": "Gate detected"},
    ]
    assert ben.measured == [Measured(None, values) for values in expected]
    assert ana.measured == [Measured(radio.number, values) for values in expected]
    await trio.sleep(60)
    assert ben.measured[-1].values["voltage"] == 3.7 and ben.measured[-1].values["air_util_tx"] > 0


async def test_a_slot_that_moves_with_no_restart_is_never_sent_on(radios, up, autojump_clock):
    ana, ben = await up("ana"), await up("ben")
    radios["ana"].set_channels(PUBLIC, Channel("family", bytes(32)), PRIVATE)
    with pytest.raises(NotSent, match="channels have changed"):
        await ana.link.send(Packet(b"x", None, 0))
    await ana.link.send(Packet(b"y", None, 0))
    assert (await ben.next(Heard)).frame == b"y"
    assert [sent.packet.channel for sent in radios.log] == [PRIVATE]


async def test_a_radio_that_ignores_admin_messages_still_sends(radios, up, autojump_clock):
    ana, ben = await up("ana"), await up("ben")
    ana.is_deaf_to = lambda message: message.packet.decoded.portnum == portnums_pb2.ADMIN_APP
    with pytest.raises(NotSent, match="did not say what its channels are"):
        await ana.link.send(Packet(b"w", None, 0))
    await ana.link.send(Packet(b"x", None, 0))
    with trio.fail_after(1):
        await ana.link.send(Packet(b"y", None, 0))
    assert [(await ben.next(Heard)).frame for _ in "xy"] == [b"x", b"y"]


async def test_an_answer_lost_to_noise_does_not_end_the_watch_on_the_slots(
    radios, up, autojump_clock
):
    ana = await up("ana")
    for channels in (PUBLIC, Channel("family", bytes(32)), PRIVATE), (PUBLIC, PRIVATE):
        radios["ana"].set_channels(*channels)
        ana.is_deaf_to = lambda message: message.packet.decoded.portnum == portnums_pb2.ADMIN_APP
        with pytest.raises(NotSent):
            await ana.link.send(Packet(b"x", None, 0))
        ana.is_deaf_to = lambda message: False
        await ana.link.send(Packet(b"y", None, 0))
        await trio.sleep(1)
    assert [sent.packet.channel for sent in radios.log] == [PRIVATE, PRIVATE]


async def test_a_mend_that_needs_no_restart_unblocks_the_link(radios, nursery, autojump_clock):
    ana = Host(nursery, radios["ana"], "team")
    await ana.next(Blocked)
    radios["ana"].set_channels(PUBLIC, Channel("team", bytes(32)))
    await ana.next(Up, within_s=310)


async def test_an_idle_link_speaks_seldom_but_within_the_radios_timeout(up, autojump_clock):
    ana = await up("ana")
    await trio.sleep(3600)
    gaps_s = [later - earlier for earlier, later in pairwise([*ana.wrote_at, trio.current_time()])]
    assert len(gaps_s) < 10 and max(gaps_s) < 15 * 60


@pytest.mark.parametrize(
    "fields", [{"rx_snr": 4.5}, {"transport_mechanism": "TRANSPORT_LORA"}, {"via_mqtt": True}]
)
async def test_a_reading_from_outside_is_never_our_own(radios, up, fields, autojump_clock):
    ana = await up("ana")
    battery = telemetry_pb2.Telemetry(device_metrics={"voltage": 2.0}).SerializeToString()
    data = mesh_pb2.Data(portnum=portnums_pb2.TELEMETRY_APP, payload=battery)
    packet = mesh_pb2.MeshPacket(decoded=data, **{"from": radios["ana"].number}, **fields)
    await ana.far_end.send_all(frame(mesh_pb2.FromRadio(packet=packet)))
    await trio.sleep(1)
    assert not ana.measured


async def test_a_loan_that_is_asked_for_during_another_comes_next(up, nursery, autojump_clock):
    ana = await up("ana")
    lent_again = trio.Event()

    async def borrow():
        async with ana.link.lent():
            lent_again.set()

    async with ana.link.lent():
        await trio.sleep(60)  # By now the link waits to have its radio back.
        nursery.start_soon(borrow)
        await trio.sleep(60)
        assert not lent_again.is_set()
    with trio.fail_after(60):
        await lent_again.wait()
    await ana.next(Up)
