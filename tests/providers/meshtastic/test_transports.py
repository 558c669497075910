"""One contract for TCP, serial and BLE, over real I/O; then what is particular to each.

The clock runs at its real rate, and jumps where a test would otherwise wait.
"""

import fcntl
import termios
import threading
from urllib.parse import urlsplit

import pytest
import trio

from tests.leaks import falls_to, open_files
from tests.providers.meshtastic.bluez import BlueZ
from tests.providers.meshtastic.helpers import Host
from waypost.mesh.medium import Heard, Packet
from waypost.providers.contract.links import Blocked, Down, Measured, NotSent, Up
from waypost.providers.links import open_link
from waypost.providers.meshtastic.framing import frame
from waypost.providers.meshtastic.protobufs import mesh_pb2
from waypost.providers.meshtastic.transports import connector

serial_only = pytest.mark.parametrize("kind", ["serial"], indirect=True)
ble_only = pytest.mark.parametrize("kind", ["ble"], indirect=True)


@pytest.fixture(autouse=True)
def clock(mock_clock):
    mock_clock.rate = 1
    return mock_clock


@pytest.fixture
def start(rig, nursery):
    return lambda: Host(nursery, None, link=open_link(rig.url, "waypost"))


@pytest.fixture
async def ana(start):
    host = start()
    await host.next(Up)
    return host


@pytest.fixture
async def ben(radios, nursery):
    host = Host(nursery, radios["ben"])
    await host.next(Up)
    return host


async def skip(clock, seconds):
    """In steps, so that real I/O can answer each timer before the next is due."""
    for _ in range(seconds // 5):
        clock.jump(5)
        await trio.sleep(0.02)


async def frames_cross(ana, ben):
    for sender, receiver in (ana, ben), (ben, ana):
        await sender.link.send(Packet(b"hello", None, 0))
        assert (await receiver.until(Heard)).frame == b"hello"


def asyncio_threads():
    return sum(thread.name == "asyncio" for thread in threading.enumerate())


async def test_every_byte_crosses_both_ways_in_order(ana, ben):
    frames = [bytes(range(219)), bytes(range(37, 256)), b"\x94\xc3\x00\x01", b"same", b"same"]
    for sender, receiver in (ana, ben), (ben, ana):
        for each in frames:
            await sender.link.send(Packet(each, None, 0))
        assert [(await receiver.next(Heard)).frame for _ in frames] == frames


async def test_readings_arrive_unasked(ana, rig, patience):
    rig.radio.send_telemetry("environment", temperature=21.5)
    with patience():
        while not ana.measured:
            await trio.sleep(0.01)
    assert ana.measured == [Measured(None, {"temperature": 21.5})]


async def test_mail_that_waited_in_the_radio_is_delivered(ben, start):
    await ben.link.send(Packet(b"waited", None, 0))
    await trio.sleep(0.5)
    assert (await start().until(Heard)).frame == b"waited"


async def test_an_unplugged_radio_is_down_and_comes_back_within_30_s(ana, ben, rig, clock):
    await rig.unplug()
    await ana.next(Down, within_s=10)
    with pytest.raises(NotSent, match="Cannot reach the radio"):
        await ana.link.send(Packet(b"x", None, 0))
    await skip(clock, 200)
    await rig.plug()
    await skip(clock, 20)
    await ana.until(Up, within_s=10)
    await frames_cross(ana, ben)


async def test_leaving_while_another_task_writes_fails_only_that_write(rig):
    beat = mesh_pb2.ToRadio(heartbeat=mesh_pb2.Heartbeat(nonce=7))
    writing = trio.Event()

    async def write():
        with pytest.raises(OSError):
            while True:
                await transport.send(beat)
                writing.set()

    with trio.fail_after(30):
        async with trio.open_nursery() as nursery, connector(rig.url)() as transport:
            nursery.start_soon(write)
            await writing.wait()
        with pytest.raises(OSError):
            await transport.send(beat)


@ble_only
async def test_a_write_that_outlasts_its_connection_fails_as_one_to_a_lost_radio(rig):
    async def write():
        with pytest.raises(OSError):
            await transport.send(mesh_pb2.ToRadio(want_config_id=7))

    with trio.fail_after(30):
        async with trio.open_nursery() as nursery, connector(rig.url)() as transport:
            rig.bluez.stalls = {"WriteValue", "Disconnect"}
            nursery.start_soon(write)
            await trio.sleep(0.1)


async def test_a_rebooted_radio_is_read_again(ana, ben, rig):
    await rig.reboot(hop_limit=5)
    assert (await ana.until(Up)).medium.max_hops == 5
    await frames_cross(ana, ben)


async def test_a_mute_radio_is_down_within_two_minutes_and_comes_back(ana, ben, rig, clock):
    """As when another client takes it, and the connection stays open."""
    rig.radio.mute()
    await skip(clock, 105)
    assert "does not answer" in (await ana.next(Down, within_s=12)).reason
    rig.radio.mute(False)
    await skip(clock, 20)
    await ana.until(Up, within_s=10)
    await frames_cross(ana, ben)


async def test_a_radio_that_another_client_took_comes_back(ana, ben, rig, clock):
    address = urlsplit(rig.radio.url)
    async with await trio.open_tcp_stream(address.hostname, address.port) as other:
        await other.send_all(frame(mesh_pb2.ToRadio(want_config_id=7)))
        await trio.sleep(0.5)
    await skip(clock, 155)  # A serial port shows no sign of it, but the metrics stop.
    await ana.link.send(Packet(b"back", None, 0))
    assert (await ben.until(Heard)).frame == b"back"
    await ben.link.send(Packet(b"welcome", None, 0))
    assert (await ana.until(Heard)).frame == b"welcome"


@pytest.mark.parametrize("fault", [{"region": "UNSET"}, {"licensed": True}], ids=str)
async def test_a_blocked_radio_sends_nothing(start, rig, radios, fault):
    rig.radio.reboot(**fault)
    ana = start()
    reason = (await ana.next(Blocked)).reason
    with pytest.raises(NotSent) as refusal:
        await ana.link.send(Packet(b"x", None, 0))
    assert str(refusal.value) == reason and not radios.log


async def test_reconnecting_leaks_nothing(ana, rig, clock):
    counts = []
    for _ in range(5):
        clock.jump(6)  # A connection that lasted is retried at once.
        await rig.unplug()
        await ana.until(Down)
        await rig.plug()
        await ana.until(Up)
        counts.append((open_files(), asyncio_threads()))
    files, threads = counts[0]
    await falls_to(files, open_files)
    await falls_to(threads, asyncio_threads)


@serial_only
@pytest.mark.parametrize("noise", [b"\x94", b"INFO | 12:00:01 [Router] Lora RX\r\n\x94\xc3"])
async def test_noise_on_the_line_loses_nothing(start, ben, rig, noise):
    rig.noise = noise
    ana = start()
    assert (await ana.next(Up)).warning is None
    await frames_cross(ana, ben)


@serial_only
async def test_a_port_is_held_alone_and_closing_it_will_not_reset_the_board(rig, start):
    settings = termios.tcgetattr(rig.port)
    settings[2] |= termios.HUPCL
    termios.tcsetattr(rig.port, termios.TCSANOW, settings)
    await start().next(Up)
    assert not termios.tcgetattr(rig.port)[2] & termios.HUPCL
    assert "another program holds" in (await start().next(Down)).reason


@serial_only
async def test_a_port_is_taken_once_another_program_lets_go(rig, start):
    fcntl.flock(rig.port, fcntl.LOCK_EX)
    ana = start()
    await ana.next(Down)
    fcntl.flock(rig.port, fcntl.LOCK_UN)
    await ana.next(Up)


@serial_only
async def test_any_half_frame_in_the_radios_parser_is_finished_first(rig, ana):
    assert rig.received.startswith(b"\xc3" * 512 + b"\x94\xc3")


@serial_only
async def test_a_radio_keeps_its_packets_once_the_port_is_closed(rig, ben, start):
    async with trio.open_nursery() as nursery:
        await Host(nursery, None, link=open_link(rig.url, "waypost")).next(Up)
        nursery.cancel_scope.cancel()
    await ben.link.send(Packet(b"kept", None, 0))
    await trio.sleep(0.5)
    assert (await start().until(Heard, within_s=15)).frame == b"kept"


@pytest.mark.parametrize(
    ("name", "cause"), [("gone", "nothing is plugged in"), ("file", "not a working serial port")]
)
async def test_a_wrong_port_is_down_with_its_cause(nursery, tmp_path, name, cause):
    (tmp_path / "file").touch()
    host = Host(nursery, None, link=open_link(f"serial://{tmp_path / name}", "waypost"))
    assert cause in (await host.next(Down)).reason


@ble_only
async def test_a_connection_that_a_crash_left_open_is_taken_over(rig, start):
    await rig.loop.call(rig.bluez.connect())
    await start().next(Up, within_s=15)


@ble_only
@pytest.mark.parametrize(
    ("method", "error"),
    [
        ("StartNotify", ("org.bluez.Error.NotPermitted", "Not paired")),
        ("WriteValue", ("org.bluez.Error.Failed", "Operation failed with ATT error: 0x05")),
        ("ReadValue", ("org.bluez.Error.NotAuthorized", "Operation Not Authorized")),
    ],
)
async def test_a_radio_with_a_pin_says_how_to_pair(rig, start, method, error):
    rig.bluez.errors[method] = error
    ana = start()
    assert "bluetoothctl pair F4:12:FA:9C:00:01" in (await ana.next(Down)).reason
    rig.bluez.errors.clear()
    await ana.until(Up)


@ble_only
@pytest.mark.parametrize("method", ["Connect", "StartNotify", "GetManagedObjects"])
async def test_a_stalled_bluez_does_not_stall_the_link(rig, start, clock, method):
    rig.bluez.stalls = {method, "Disconnect"}
    ana = start()
    await trio.sleep(0.5)
    await skip(clock, 25)
    assert "does not answer" in (await ana.next(Down, within_s=5)).reason
    rig.bluez.stalls = set()
    await skip(clock, 20)
    await ana.until(Up, within_s=30)


@ble_only
async def test_the_link_outlives_a_crash_of_bluez(ana, ben, rig, clock):
    await rig.loop.call(rig.bluez.crash())
    await trio.sleep(0.2)
    with pytest.raises(NotSent):
        await ana.link.send(Packet(b"x", None, 0))
    await skip(clock, 70)
    await ana.until(Down)
    rig.bluez = BlueZ(rig.radio.url)
    await rig.loop.call(rig.bluez.start())
    await skip(clock, 20)
    await ana.until(Up)
    await frames_cross(ana, ben)


@pytest.mark.parametrize("has_bus", [True, False])
async def test_without_bluez_the_link_says_so(nursery, bus, monkeypatch, tmp_path, has_bus):
    if not has_bus:
        monkeypatch.setenv("DBUS_SYSTEM_BUS_ADDRESS", f"unix:path={tmp_path}/none")
    host = Host(nursery, None, link=open_link("ble://F4:12:FA:9C:00:01", "waypost"))
    assert "BlueZ is not running" in (await host.next(Down)).reason
