"""`waypost radio setup` and `scan`, as processes, against virtual radios."""

import json
import os
import sys
from types import SimpleNamespace

import pytest
import trio

from tests.providers.meshtastic.bluez import ADDRESS, NAME
from waypost.providers.meshtastic import serial_port
from waypost.providers.meshtastic.channel_links import read_link
from waypost.tools.radios.packets import PRIVATE, PUBLIC, ROUTING_PORT, Channel


@pytest.fixture
def run(tmp_path):
    async def run(*words, home=tmp_path / "nobody", stdin=b""):
        command = [sys.executable, "-m", "waypost.tools.cli", "--home", str(home), "radio", *words]
        done = await trio.run_process(
            command, stdin=stdin, capture_stdout=True, capture_stderr=True, check=False
        )
        assert b"Traceback" not in done.stderr, done.stderr.decode()
        return SimpleNamespace(
            status=done.returncode, out=done.stdout.decode(), err=done.stderr.decode()
        )

    return run


async def test_a_new_radio_gets_a_region_and_a_channel_over_any_transport(run, rig, radios):
    rig.radio.reboot(region="UNSET", channels=(PUBLIC,), rebroadcast_mode="CORE_PORTNUMS_ONLY")
    rig.radio.reboot(firmware="2.8.1", reboot_delay_s=2)  # Its first region renumbers it.
    done = await run("setup", "--radio", rig.url, "--region", "eu-868", "--yes", "--json")
    rig.radio.reboot()
    report, settings = json.loads(done.out), rig.radio.model.settings
    assert report["applied"] and len(report["changes"]) == 3 and not report["problems"]
    assert (settings.region, settings.rebroadcast_mode) == ("EU_868", "ALL")
    [shared] = read_link(report["link"]).settings
    assert settings.channels == (PUBLIC, Channel("waypost", shared.psk)) and len(shared.psk) == 32
    assert not radios.log


async def test_another_radio_joins_by_the_printed_link(run, radios):
    ana, ben = radios
    ben.reboot(channels=(PUBLIC, Channel("family", bytes(32))), region="EU_868")
    printed = (await run("setup", "--radio", ana.url)).out
    assert "Nothing to change" in printed
    link = printed.split("'")[-2]
    done = await run("setup", "--radio", ben.url, "--join", "-", "--yes", stdin=link.encode())
    assert "in slot 2" in done.out and "with another region" in done.out
    assert ben.model.settings.channels[2] == PRIVATE and ben.model.settings.region == "EU_868"


async def test_a_region_that_the_firmware_lacks_is_refused_and_mended(run, radios):
    radio = radios["ana"]
    radio.reboot(region="EU_866", preset="LONG_FAST", reboot_delay_s=0.1)
    done = await run("setup", "--radio", radio.url, "--region", "EU_866", "--yes")
    assert done.status == 1 and "(2.7.26) lacks" in done.err
    words = "--region", "EU_868", "--preset", "medium fast", "--yes"
    done = await run("setup", "--radio", radio.url, *words)
    assert "runs MEDIUM_FAST (SF9 at 250 kHz) on 869.525 MHz" in done.out and "restart" in done.err
    assert radio.model.settings.region == "EU_868"


@pytest.mark.parametrize("words", [(), ("--json",), ("--json", "--preset", "quick")])
async def test_texts_that_waited_in_the_radio_are_shown_whatever_happens(run, radios, words):
    ana, ben = radios
    ben.send_text("sos \x1b[2J", to=ana)
    with trio.fail_after(30):
        while not any(each.packet.port == ROUTING_PORT for each in radios.log):
            await trio.sleep(0.01)
    done = await run("setup", "--radio", ana.url, *words)
    sender = f"!{ben.number:08x}"
    if words == ("--json",):
        text = {"radio": sender, "name": "ben", "channel": None, "text": "sos \x1b[2J"}
        assert json.loads(done.out)["texts"] == [text]
    else:
        assert f"{sender} (ben), direct: sos \\x1b[2J" in (done.err if words else done.out)


@pytest.mark.parametrize(
    ("words", "typed", "status", "changes"),
    [
        ((), None, 1, False),
        (("--dry-run", "-y"), None, 0, False),
        ((), "n", 1, False),
        ((), "y", 0, True),
    ],
)
async def test_nothing_changes_without_a_yes(run, radios, words, typed, status, changes):
    radio = radios["ana"]
    radio.set_channels(PUBLIC)
    far_end, near_end = os.openpty()
    with os.fdopen(far_end, "wb", 0) as keyboard, os.fdopen(near_end, "rb") as terminal:
        keyboard.write(f"{typed}\n".encode())
        done = await run("setup", "--radio", radio.url, *words, stdin=terminal if typed else b"y\n")
    assert "Add the channel 'waypost' in slot 1" in done.out and done.status == status
    assert (radio.model.settings.channels != (PUBLIC,)) == changes


async def test_a_blocked_daemon_keeps_its_radio_until_it_is_stopped(run, stage, patience):
    radio = await stage.radios.start("Ana", region="UNSET")
    ana = stage.make("Ana", radio.url)
    words = "setup", "--region", "US", "--yes"
    with patience():
        await ana.start()
        await ana.links_are("blocked")
        done = await run(*words, home=ana.home.path)
        assert done.status == 1 and "stop the daemon" in done.err and radio.connections == 1
        await ana.kill()
        assert (await run(*words, home=ana.home.path)).status == 0
        await ana.start()
        await ana.links_are("up")


@pytest.mark.parametrize("kind", ["ble"], indirect=True)
async def test_a_scan_lists_radios_and_no_other_device(run, rig):
    done = await run("scan", "--no-usb", "--seconds", "1", "--json")
    assert json.loads(done.out) == [{"url": f"ble://{ADDRESS}", "name": NAME}]


async def test_a_scan_without_bluetooth_says_why(run):
    done = await run("scan", "--no-usb")
    assert done.status == 0 and "No radio found" in done.out and "BlueZ is not running" in done.err


def test_usb_ports_are_named_by_their_lasting_paths(tmp_path, monkeypatch):
    (by_id := tmp_path / "by-id").mkdir()
    (by_id / "usb-RAK4631").symlink_to("../ttyACM0")
    ports = [
        SimpleNamespace(device=str(tmp_path / name), vid=vid, description=name)
        for name, vid in [("ttyACM0", 0x239A), ("ttyUSB0", 0x10C4), ("ttyAMA0", None)]
    ]
    monkeypatch.setattr(serial_port, "_BY_ID", by_id)
    monkeypatch.setattr(serial_port.list_ports, "comports", lambda: ports)
    assert serial_port.usb_ports() == [
        (f"{by_id}/usb-RAK4631", "ttyACM0"),
        (f"{tmp_path}/ttyUSB0", "ttyUSB0"),
    ]
