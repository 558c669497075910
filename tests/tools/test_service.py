import os
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import pytest
import trio

from tests.providers.running import free_port
from waypost.daemon.kernel.home import Home
from waypost.daemon.kernel.secret_store import read_secrets
from waypost.daemon.serve import node
from waypost.daemon.serve.supervisor import report_to_supervisor
from waypost.daemon.shell.turns import Turns
from waypost.providers.contract.errors import Refusal
from waypost.tools.service import systemd, termux
from waypost.tools.stage import Daemon

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="changes the owner of files")

# Imports first, since another user may be unable to read this checkout.
AS_USER = """
import os, pwd, sys
from waypost.tools.cli import doctor, main, node
user = pwd.getpwnam(sys.argv.pop(1))
os.setgroups([]); os.setgid(user.pw_gid); os.setuid(user.pw_uid)
main()
"""


async def as_user(user, home, *words):
    asked = [sys.executable, "-c", AS_USER, user, "--home", home.path, *words]
    return await trio.run_process(asked, check=False, capture_stderr=True)


@pytest.fixture
def commands(tmp_path, monkeypatch):
    """Stand-ins for the host's programs, which only note how they were called."""
    for name in ("systemctl", "termux-wake-lock", "termux-wake-unlock", "sleep"):
        (tmp_path / name).write_text(f'#!/bin/sh\necho {name} "$@" >> {tmp_path}/calls\n')
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    return lambda: (tmp_path / "calls").read_text().splitlines()


@pytest.fixture
def public_folder():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        yield Path(folder)


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")
def test_systemd_accepts_the_unit_and_rates_it_safe(tmp_path):
    unit = tmp_path / "waypost.service"
    unit.write_text(systemd.unit_text(Path("/var/lib/odd name 100%"), "waypost"))
    verify = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert (verify.returncode, verify.stderr) == (0, "")
    rate = ["systemd-analyze", "security", "--offline=true", "--threshold=30", unit]
    assert subprocess.run(rate, capture_output=True).returncode == 0


def test_the_unit_outlasts_a_killed_model_and_a_slow_start_and_dumps_no_key():
    settings = set(systemd.unit_text(Path("/var/lib/waypost"), "waypost").splitlines())
    assert {"OOMPolicy=continue", "TimeoutStartSec=1h", "LimitCORE=0"} <= settings


@needs_root
async def test_the_service_adopts_home_and_model_and_only_its_admin_keeps_access(
    public_folder, commands
):
    home, target = Home(public_folder / "admin"), public_folder / "service"
    key = node.create(home, "Hub", []).key
    (public_folder / "tiny.gguf").write_bytes(b"GGUF")
    node.call_offline(home, "model.use", {"path": str(public_folder / "tiny.gguf")})
    for _ in range(2):
        systemd.install(home, target, public_folder / "waypost.service", "nobody", "daemon")
    assert commands()[-1] == "systemctl restart waypost.service"
    with pytest.raises(Refusal, match="belongs to the user nobody and the group daemon"):
        systemd.install(home, target, public_folder / "waypost.service", "bin", None)
    store = [*Daemon("Hub", home).command, "broker", "password", "mqtt://me@127.0.0.1"]
    await trio.run_process(store, stdin=b"open sesame")
    assert b"open sesame" in read_secrets(home).values()
    stopped = await as_user("daemon", home, "doctor")
    assert b"start it: sudo systemctl start waypost" in stopped.stderr
    assert {path.owner() for path in target.rglob("*")} == {"nobody"}
    assert Home(target).secrets.stat().st_mode & 0o077 == 0

    daemon = Daemon("Hub", Home(target))
    await daemon.start()
    try:
        assert (await daemon.call("contact.card"))["key"] == key
        assert (await daemon.call("model.show"))["path"] == str(target / "models/tiny.gguf")
        for user, status in (("daemon", 0), ("bin", 1)):
            done = await as_user(user, home, "status")
            assert (done.returncode, b"Traceback" in done.stderr) == (status, False)
    finally:
        await daemon.kill()


@needs_root
async def test_a_running_node_is_not_moved(stage, commands, tmp_path):
    hub = stage.make("Hub")
    await hub.start()
    with pytest.raises(Refusal, match="already running"):
        systemd.install(hub.home, tmp_path / "service", tmp_path / "unit", "nobody", None)
    assert not (tmp_path / "service").exists()


async def test_the_daemon_says_that_it_is_ready_and_how_its_links_are_and_feeds_the_watchdog(
    stage, tmp_path, monkeypatch
):
    with trio.socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as supervisor:
        await supervisor.bind(f"\0waypost-test-{os.getpid()}")
        monkeypatch.setenv("NOTIFY_SOCKET", f"@waypost-test-{os.getpid()}")
        monkeypatch.setenv("WATCHDOG_USEC", "600000")
        url = f"lan://127.0.0.1:{free_port()}"
        await stage.make("Hub", url).start()
        with trio.fail_after(60):
            states = [await supervisor.recv(100) for _ in range(8)]
    assert states[0] == b"READY=1"
    assert states.count(f"STATUS={url} is down".encode()) == 1
    assert states.count(b"WATCHDOG=1") == 6


@pytest.mark.parametrize("is_hung", [False, True])
async def test_the_watchdog_is_fed_through_a_long_turn_but_not_a_hang(
    tmp_path, monkeypatch, is_hung
):
    node.create(home := Home(tmp_path / "hub"), "Hub", [])
    turns = Turns(node.open_core(home), lambda frame: None)
    has_begun, may_end = threading.Event(), threading.Event()

    def work(core):
        if not is_hung:
            core.record.is_long_turn = True
        has_begun.set()
        may_end.wait()

    monkeypatch.setenv("NOTIFY_SOCKET", f"@waypost-long-{os.getpid()}")
    monkeypatch.setenv("WATCHDOG_USEC", "100000")
    with trio.socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as supervisor:
        await supervisor.bind(f"\0waypost-long-{os.getpid()}")
        async with trio.open_nursery() as nursery:
            nursery.start_soon(turns.run)
            await turns.submit(work)
            await trio.to_thread.run_sync(has_begun.wait)
            nursery.start_soon(report_to_supervisor, turns)
            states = []
            with trio.move_on_after(0.3 if is_hung else 60):
                while len(states) < 4:
                    states.append(await supervisor.recv(100))
            may_end.set()
            nursery.cancel_scope.cancel()
    assert states.count(b"WATCHDOG=1") == (0 if is_hung else 3)


async def test_the_daemon_runs_on_when_its_supervisor_is_gone(stage, tmp_path, monkeypatch):
    monkeypatch.setenv("NOTIFY_SOCKET", str(tmp_path / "gone"))
    monkeypatch.setenv("WATCHDOG_USEC", "200000")
    hub = stage.make("Hub")
    await hub.start()
    await trio.sleep(0.3)
    assert (await hub.call("status"))["name"] == "Hub"


def test_the_boot_script_holds_a_wake_lock_and_restarts_a_killed_daemon(
    tmp_path, commands, monkeypatch
):
    home = Home(tmp_path / "my node")
    node.create(home, "Phone", [])
    dies_once = tmp_path / "python"
    dies_once.write_text(
        f'#!/bin/sh\necho run "$4" >> {tmp_path}/calls\n! mkdir -v {tmp_path}/died >&2\n'
    )
    dies_once.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(dies_once))
    monkeypatch.setenv("HOME", str(tmp_path))
    script = termux.install(home)
    assert script == tmp_path / ".termux/boot/waypost"
    subprocess.run(["sh", script], check=True)
    run = f"run {home.path}"
    assert commands() == ["termux-wake-lock", run, "sleep 10", run, "termux-wake-unlock"]
    assert "created directory" in (home.path / "daemon.log.old").read_text()
