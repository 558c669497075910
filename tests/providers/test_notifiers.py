import os
import shutil
from pathlib import Path

import pytest
import trio

from waypost.providers.contract.actions import Permit
from waypost.providers.contract.errors import Refusal
from waypost.providers.notifiers import (
    HOST_ALERTS,
    OwnCommand,
    Showing,
    TermuxNotification,
    notifiers,
)

PERMIT = Permit("step", "owner", 1)
ODD = Showing(alert="abc", text="-x $(touch made) `id` ; 火\n'", urgent=True)


async def test_the_text_goes_on_standard_input_and_nowhere_else(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    termux = tmp_path / "termux-notification"
    termux.write_text('#!/bin/sh\ncat > shown; echo "$@" > words\n')
    termux.chmod(0o755)
    await TermuxNotification().execute(PERMIT, ODD)
    await OwnCommand('cat > "$WAYPOST_ALERT-$WAYPOST_URGENT"').execute(PERMIT, ODD)
    await OwnCommand(["tee", "a file"]).execute(PERMIT, ODD)
    for name in ("shown", "abc-1", "a file"):
        assert (tmp_path / name).read_text() == ODD.text + "\n"
    assert (
        (tmp_path / "words").read_text().startswith("--id waypost-abc --title Waypost --priority")
    )
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    ("command", "why"), [("exit 3", "status 3"), (["/no/such"], "/no/such: No such")]
)
async def test_a_failure_names_its_cause(command, why):
    with pytest.raises(Refusal, match=why):
        await OwnCommand(command).execute(PERMIT, ODD)


async def test_a_hang_is_ended_with_its_children(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    reader = trio.lowlevel.FdStream(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK))
    command = OwnCommand(f"sleep 600 > {pipe} & wait")
    command.patience_s = 0.5
    with pytest.raises(Refusal, match="took over"):
        await command.execute(PERMIT, ODD)
    with trio.fail_after(30):
        assert await reader.receive_some() == b""
    reader.close()


@pytest.fixture
def host(tmp_path, monkeypatch):
    """The only programs on it are stand-ins, which note what they were given."""
    for name in ("termux-notification", "notify-send", "wall", "systemd-cat"):
        script = f'#!/bin/sh\n{shutil.which("cat")} > "$0.in"; printf "%s\\n" "$@" > "$0.words"\n'
        Path(tmp_path, name).write_text(script)
        Path(tmp_path, name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    known = "DISPLAY", "WAYLAND_DISPLAY", "NOTIFY_SOCKET", "TERMUX_VERSION", "PREFIX"
    for name in (HOST_ALERTS, *known):
        monkeypatch.delenv(name, raising=False)
    return tmp_path


@pytest.mark.parametrize(
    ("variable", "ways"),
    [
        ("HEADLESS", {"terminals": False}),
        ("NOTIFY_SOCKET", {"journal": False}),
        ("WAYLAND_DISPLAY", {"desktop": True, "terminals": False}),
        ("TERMUX_VERSION", {"termux": True}),
        (HOST_ALERTS, {}),
    ],
)
def test_by_default_it_uses_what_the_host_has(host, monkeypatch, variable, ways):
    monkeypatch.setenv(variable, "0")
    assert {each.provider: each.reaches_person for each in notifiers(None, "", True)} == ways
    assert notifiers(None, "", host=False) == []
    for program in host.iterdir():
        program.unlink()
    assert notifiers(None, "", True) == []


async def test_a_strangers_text_stays_text_on_a_terminal_and_a_desktop(host, monkeypatch):
    monkeypatch.setenv("DISPLAY", ":0")
    for way in notifiers(None, "", True):
        await way.execute(PERMIT, Showing(alert="a", text="-u <b>\x1b[2J\n\\n", urgent=True))
    assert (host / "wall.in").read_text() == "Waypost: -u <b> [2J \\n\n"
    words = (host / "notify-send.words").read_text().splitlines()
    assert words == ["--urgency=critical", "--", "Waypost", "-u &lt;b&gt; [2J \\\\n"]
