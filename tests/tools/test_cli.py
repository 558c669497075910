import json
import signal
import socket
import sqlite3
import stat
from contextlib import ExitStack, closing

import pytest
import trio
from click.testing import CliRunner

from waypost.daemon.core import Core
from waypost.daemon.kernel.config import Config
from waypost.daemon.kernel.home import Home
from waypost.daemon.kernel.record import Reading
from waypost.daemon.kernel.secret_store import IDENTITY, read_secrets
from waypost.daemon.mail.inbox import Letter
from waypost.daemon.mail.service import Mail
from waypost.daemon.serve import node
from waypost.daemon.serve.rpc import client
from waypost.mesh import Identity
from waypost.providers.contract.errors import Refusal
from waypost.tools.cli import calls, main
from waypost.tools.cli.output import plain


@pytest.fixture
def waypost(tmp_path):
    def run(*words, home="ana"):
        return CliRunner().invoke(
            main, ["--home", str(tmp_path / home), *words], catch_exceptions=False
        )

    assert run("init", "--name", "Ana").exit_code == 0
    return run


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["status"], "waypost run"),
        (["send", "Ben", "hi"], "waypost run"),
        (["init", "--name", "Other"], "already holds a node"),
        (["contact", "add", "waypost:abc"], "card"),
        (["app", "check", "absent.yaml"], "No such file"),
        (["app", "preview", "check-in", "--surface", "paper"], "surface"),
        (["app", "install", "threshold-alarm"], "sensor"),
    ],
)
def test_a_refusal_is_one_line_and_status_1(waypost, words, cause):
    result = waypost(*words)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert cause in result.stderr


@pytest.mark.parametrize(
    "words", [["sned"], ["send", "Ben"], ["send", "Ben", "x", "--ttl", "soon"]]
)
def test_a_wrong_call_is_status_2(waypost, words):
    assert waypost(*words).exit_code == 2


def test_a_failed_init_leaves_nothing(waypost, tmp_path):
    assert waypost("init", "--name", "Ben", "--radio", "nonsense", home="ben").exit_code == 1
    assert not (tmp_path / "ben").exists()


def test_help_lists_every_command(waypost):
    text = waypost("--help").stdout
    assert all(f"\n  {name} " in text for name in main.list_commands(None))


def test_the_library_needs_no_node(waypost):
    apps = json.loads(waypost("app", "list", "--library", "--json", home="none").stdout)
    assert "check-in" in [app["name"] for app in apps]
    assert "Team check-in" in waypost("app", "preview", "check-in", home="none").stdout


def test_cards_are_swapped_and_an_app_installed_without_a_daemon(waypost, tmp_path):
    waypost("init", "--name", "Ben", home="ben")
    card = waypost("contact", "card", "--qr", "--png", str(tmp_path / "b.png"), home="ben").stdout
    assert (tmp_path / "b.png").read_bytes()[1:4] == b"PNG"
    assert "Ben is a contact" in waypost("contact", "add", card).stdout
    unconfirmed = waypost("app", "install", "check-in", "coordinator=ben")
    assert (unconfirmed.exit_code, waypost("app", "list", "--json").stdout) == (1, "[]\n")
    assert "message.send to 'Ben', by itself" in unconfirmed.stdout
    assert waypost("app", "install", "check-in", "coordinator=ben", "--yes").exit_code == 0
    assert "to Ben" in waypost("grants").stdout


def test_verify_fails_on_an_altered_record(waypost, tmp_path):
    assert waypost("record", "verify").exit_code == 0
    with closing(sqlite3.connect(tmp_path / "ana/record.db")) as sql, sql:
        sql.execute("UPDATE events SET wall = 1 WHERE seq = 2")
    for command in ("verify", "rebuild"):
        assert "event 2 was altered" in waypost("record", command).stderr


def test_events_are_listed_across_pages_up_to_the_limit(waypost, tmp_path):
    def seqs(*options):
        listed = waypost("record", "events", "--json", *options).stdout
        assert "a secret" not in listed
        return [each["seq"] for each in json.loads(listed)]

    home, config = Home(tmp_path / "ana"), Config(name="Ana")
    identity = Identity(read_secrets(home)[IDENTITY])
    with closing(Core(home.record, config, identity, lambda: Reading("", 0, 0, False))) as core:
        with core.turn():
            for number in range(450):
                core[Mail].book.add(str(Identity(number.to_bytes(32)).card(f"Far {number}")))
            core[Mail].inbox.add(Letter("mail", "a secret"), core.record.length)
        length = core.record.length
    assert seqs() == list(range(1, length + 1))
    assert seqs("--after", "7", "--limit", "300") == list(range(8, 308))
    assert seqs("--after", str(length)) == []


def test_text_cannot_drive_the_terminal():
    assert plain("a\x1b[2J\r\u202eb\x9b ж🏔") == r"a\x1b[2J\r\u202eb\x9b ж🏔"


async def test_a_home_has_one_daemon_and_only_its_owner_can_read_it(stage):
    ana = stage.make("Ana" + "-long" * 9)
    await ana.start()
    second = await ana.cli("run")
    assert (second.returncode, b"already running" in second.stderr) == (1, True)
    private = [path for path in (ana.home.path, *ana.home.path.iterdir()) if path != ana.log]
    assert [path.name for path in private if stat.S_IMODE(path.stat().st_mode) & 0o077] == []
    no_model = await ana.cli("ask", "Tell Ben hello")
    assert (no_model.returncode, b"model pull" in no_model.stderr) == (1, True)
    ana.process.send_signal(signal.SIGTERM)
    assert await ana.process.wait() == 0
    assert not ana.home.socket.exists()


async def test_the_socket_speaks_json_rpc_and_outlives_bad_lines(stage):
    ana = stage.make("Ana")
    await ana.start()
    lines = [
        b"not json",
        b"[" * 100_000,
        b'{"method": "status", "id": 1}',
        b'{"jsonrpc": "2.0", "id": 2, "method": "nope"}',
        b'{"jsonrpc": "2.0", "id": 3, "method": "mail.inbox", "params": {"limit": "x"}}',
        b'{"jsonrpc": "2.0", "method": "status"}',
        b'{"jsonrpc": "2.0", "id": "last", "method": "mail.inbox"}',
    ]

    def converse():
        with socket.socket(socket.AF_UNIX) as client, ana.home.socket_address() as address:
            client.connect(address)
            client.sendall(b"\n".join(lines))
            client.shutdown(socket.SHUT_WR)
            return [json.loads(line) for line in client.makefile()]

    *errors, last = await trio.to_thread.run_sync(converse)
    assert [each["error"]["code"] for each in errors] == [-32700, -32600, -32600, -32601, -32602]
    assert last == {"jsonrpc": "2.0", "id": "last", "result": []}


def test_a_command_waits_for_a_daemon_that_is_starting(tmp_path, monkeypatch):
    node.create(home := Home(tmp_path / "ana"), "Ana", [])
    with ExitStack() as starting:
        starting.enter_context(home.locked())
        with pytest.raises(Refusal, match="is starting"):
            client.call(home, "status")
        monkeypatch.setattr(calls, "home", lambda: home)
        monkeypatch.setattr(calls.time, "sleep", lambda _seconds: starting.close())
        assert calls.call("mail.inbox") == []
