import os
import time
from pathlib import Path

import pytest

from waypost.providers.contract.errors import Refusal
from waypost.providers.sensors import host
from waypost.providers.sensors.payloads import as_number, is_from, pick


@pytest.mark.parametrize(
    ("payload", "field"),
    [
        ("21.5", ""),
        ("\ufeff\r\n 21,5 °C\r\n\r\n", ""),
        ("2.15e1", ""),
        ('{"Tank": {"LEVEL": "21.5%"}}', "tank.level"),
        ('\ufeff{"tanks": [0, {"level": 21.5}]}', "tanks.1.level"),
    ],
)
def test_a_number_reads_the_same_however_it_was_written(payload, field):
    assert as_number(pick(payload.encode(), field)) == 21.5


@pytest.mark.parametrize(
    ("payload", "field", "cause"),
    [
        (b"1,234", "", "thousands or decimals"),
        (b"20\n21\n", "", "not one number"),
        (b"\n", "a", "it is empty"),
        (b'{"a": null}', "a", "its a is null"),
        (b'{\n"a": 1,\n"b"}', "a", "not JSON at line 3"),
        (b"1e999", "", "out of range"),
        (b'{"a": NaN}', "a", "not one number"),
        (b'{"a": 1}', "b", r"no field 'b', but \['a'\]"),
        (b"21", "a.b", "no field"),
        (b"[" * 60_000, "a", "too deep"),
        (b"1" * 70_000, "", "over 64 KiB"),
        ("21".encode("utf-16"), "", "not UTF-8"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_is_no_reading_says_why(payload, field, cause):
    with pytest.raises(Refusal, match=cause):
        as_number(pick(payload, field))


def test_a_file_is_as_old_as_its_last_write_and_a_pipe_is_not_waited_for(tmp_path):
    (tmp_path / "level").write_text("4")
    os.utime(tmp_path / "level", (0, time.time() - 7200))
    assert host.read_file(tmp_path / "level") == (b"4", pytest.approx(7200, abs=120))
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(Refusal, match="not a plain file"):
        host.read_file(tmp_path / "pipe")


def test_a_service_says_that_it_cannot_see_peoples_folders(monkeypatch):
    monkeypatch.setenv("NOTIFY_SOCKET", "@unused")
    with pytest.raises(Refusal, match="cannot see that folder"):
        host.read_file(Path("/home/nobody at all/level"))


def test_sysfs_gives_the_hosts_battery_and_not_its_mouses(tmp_path):
    with pytest.raises(Refusal, match="no battery"):
        host.battery_percent(tmp_path)
    for name, content in {
        "power_supply/hid-mouse/capacity": "5\n",
        "power_supply/hid-mouse/scope": "Device\n",
        "power_supply/ups/capacity": "83\n",
        "thermal/thermal_zone0/temp": "48312\n",
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    assert (host.battery_percent(tmp_path), host.temperature_c(tmp_path)) == (83, 48.312)


def test_termux_is_asked_through_its_api(tmp_path, monkeypatch):
    monkeypatch.setenv("TERMUX_VERSION", "0.118")
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(Refusal, match="Termux:API"):
        host.battery_percent()
    program = tmp_path / "termux-battery-status"
    program.write_text("""#!/bin/sh\necho '{"percentage": 64, "temperature": 29.5}'\n""")
    program.chmod(0o700)
    assert (host.battery_percent(), host.temperature_c()) == (64, 29.5)


def test_a_one_wire_thermometer_is_read_unless_its_checksum_failed():
    lines = b"4b 01 4b 46 7f ff 05 10 e1 : crc=e1 %s\n4b 01 4b 46 7f ff 05 10 e1 t=%s\n"
    assert as_number(pick(lines % (b"YES", b"20687"), "")) == 20.687
    assert as_number(pick(lines % (b"YES", b"-1250"), "")) == -1.25
    with pytest.raises(Refusal, match="checksum failed"):
        pick(lines % (b"NO", b"20687"), "")


def test_a_sender_is_picked_by_a_field():
    payloads = b'{"from": 7}', b'{"From": "7"}', b'{"from": 71}', b"{}", b"online"
    assert [is_from(each, "from = 7") for each in payloads] == [True, True, False, False, False]
