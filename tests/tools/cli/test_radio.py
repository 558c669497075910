import json
import socket
import subprocess
import sys

import pytest
from meshtastic.tcp_interface import TCPInterface

COMMAND = [sys.executable, "-m", "waypost.tools.cli", "radio", "virtual", "--port", "0"]


def play(*words, typed=""):
    return subprocess.run(
        [*COMMAND, *words], input=typed, capture_output=True, text=True, timeout=60
    )


def test_typed_lines_move_the_radios_and_slips_change_nothing():
    typed = "Meet ana, BEN\nmeet ben cy anna\nloss much\npart ana\noff cy\nquit\n"
    result = play("--json", "--apart", typed=typed)
    states = [json.loads(line) for line in result.stdout.splitlines()]
    assert [state[1]["hears"] for state in states] == [[], ["ana"], [], []]
    assert [radio["on"] for radio in states[-1]] == [True, True, False]
    assert (result.returncode, len(result.stderr.splitlines())) == (0, 2)


def test_a_newcomer_is_told_what_to_type():
    assert "waypost --home a init --name a --radio tcp://" in play("a", "b", typed="quit\n").stdout


@pytest.mark.parametrize(
    ("words", "told"),
    [
        ("--region eu868 --preset LongFast", None),
        ("--region eu868", "so the radios run LONG_FAST"),
        ("--region EU_866", "transmits as in the US"),
    ],
)
def test_settings_are_spelt_as_for_setup_and_any_that_will_not_run_are_named(words, told):
    result = play("a", *words.split(), typed="quit\n")
    assert result.returncode == 0
    assert [told in line for line in result.stderr.splitlines()] == [True] * bool(told)


@pytest.mark.parametrize("words", [["--preset", "quick"], ["ana", "Ana"], ["a;b"]])
def test_a_mistake_is_one_line(words):
    result = play(*words)
    assert (result.returncode, len(result.stderr.splitlines())) == (1, 1)


@pytest.mark.parametrize(("words", "count"), [([], 11), (["--no-strangers"], 1)])
def test_the_official_client_finds_strangers_unless_the_channel_is_to_be_empty(words, count):
    with subprocess.Popen(
        [*COMMAND, "--json", "ana", *words], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE
    ) as process:
        try:
            port = int(json.loads(process.stdout.readline())[0]["url"].rpartition(":")[2])
            with TCPInterface("127.0.0.1", portNumber=port) as client:
                assert sum("publicKey" in node["user"] for node in client.nodes.values()) == count
        finally:
            process.kill()


def test_the_radios_outlast_their_input():
    with subprocess.Popen(
        [*COMMAND, "--json"], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE
    ) as process:
        try:
            port = int(json.loads(process.stdout.readline())[0]["url"].rpartition(":")[2])
            with socket.create_connection(("127.0.0.1", port), timeout=30) as client:
                client.sendall(b"\x94\xc3\x00\x02\x18\x07")  # want_config_id = 7
                assert client.recv(1) == b"\x94"
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.3)
        finally:
            process.kill()
