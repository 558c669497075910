import subprocess
import sys

import pytest

from waypost.providers.contract.errors import Refusal
from waypost.providers.links import check_url


@pytest.mark.parametrize(
    "url", ["tcp://radio.local", "tcp://10.0.0.2:4403", " TCP://radio:1/ ", "tcp://[::1]:4403"]
)
def test_good_urls(url):
    assert check_url(url) is None


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("10.0.0.2:4403", "starts with none of tcp://"),
        ("http://radio", "starts with none of tcp://"),
        ("tcp://", "no usable host"),
        ("tcp://radio:0", "no usable host"),
        ("tcp://my radio", "no usable host"),
        ("tcp://radio:port", "malformed"),
        ("tcp://radio:70000", "malformed"),
        ("tcp://radio..local", "malformed"),
        ("tcp://[::1", "malformed"),
        ("tcp://me@radio", "more than a host"),
        ("tcp://radio/4403", "more than a host"),
    ],
)
def test_bad_urls_name_the_cause_and_the_mend(url, cause):
    with pytest.raises(Refusal, match=f"{cause}.*tcp://HOST:PORT"):
        check_url(url)


@pytest.mark.parametrize("scheme", ["mqt://", "", "mqtt://", "tcp://", "lan://"])
def test_a_refusal_does_not_repeat_a_password(scheme):
    with pytest.raises(Refusal) as refused:
        check_url(f"{scheme}ana:hunter2@broker.example")
    assert "hunter2" not in str(refused.value)


def test_only_what_is_needed_is_imported_and_the_official_client_still_works():
    script = """
import sys, threading
from waypost.providers.links import check_url, open_link
check_url("tcp://127.0.0.1")
assert not {"trio", "google.protobuf"} & set(sys.modules)
open_link("tcp://127.0.0.1", "waypost")
assert not {"bleak", "serial", "pubsub", "pydantic"} & set(sys.modules)
assert threading.active_count() == 1
import meshtastic.tcp_interface
from waypost.providers.meshtastic.protobufs import mesh_pb2
assert meshtastic.mesh_pb2.ToRadio(packet=mesh_pb2.MeshPacket(id=7)).packet.id == 7
"""
    subprocess.run([sys.executable, "-c", script], check=True)
