import json
import os
import runpy
import subprocess
import sys
import threading
from datetime import date
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from waypost.tools.companion import Client, Refusal
from waypost.tools.companion.testing import two_nodes  # noqa: F401

EXAMPLE = Path(__file__).parents[2] / "examples" / "rain_gauges.py"


@pytest.fixture
def nodes(two_nodes):  # noqa: F811
    return two_nodes


def test_the_example_logs_each_reading_once_and_mail_is_followed_to_delivery(nodes, tmp_path):
    example, log = runpy.run_path(EXAMPLE), tmp_path / "rain.jsonl"
    nodes.ben.owner.call("sensor.add", name="rain", source="push")
    village, token = (
        nodes.ben.client("data.inbox=rain", "sensor.push"),
        nodes.ana.token("data.send"),
    )
    gauge = Client(nodes.ana.home, token)
    nodes.part()
    first = example["report"](gauge, "Ben", date(2027, 3, 14), 12.5)
    again = subprocess.run(
        [sys.executable, EXAMPLE, nodes.ana.url, "report", "Ben", "2027-03-14", "12.5"],
        env=os.environ | {"WAYPOST_TOKEN": token},
        capture_output=True,
        text=True,
    )
    assert (again.stdout.strip(), gauge.step(first).state) == (first, "pending")
    nodes.meet()
    next(example["collect"](village, log))
    example["report"](gauge, "Ben", date(2027, 3, 15), 0.2)
    next(example["collect"](village, log))
    assert [json.loads(line)["mm"] for line in log.read_text().splitlines()] == [12.5, 0.2]
    assert nodes.ben.owner.call("sensor.read", name="rain")["value"] == 0.2

    writer, reader = nodes.ana.client("message.send"), nodes.ben.client("mail.inbox")
    results, letters = writer.events(), reader.events()
    sent = writer.send("Ben", "hello")
    assert next(event.id for event in results if event.state == "delivered") == sent.id
    assert [next(letters).letter] == list(reader.inbox())
    [letter] = reader.inbox()
    assert letter.written_at == nodes.ben.owner.call("mail.inbox")[-1]["written_at"] > 0
    nodes.ben.owner.call("token.revoke", name="app 2")
    with pytest.raises(Refusal) as caught:
        next(letters)
    assert caught.value.code == "unauthenticated"


@pytest.mark.parametrize(
    "body", [b'{"detail": "Not Found"}', b'{"error": "Not Found"}', b"[]", b"Not Found"]
)
def test_another_service_that_claims_json_is_not_a_node(body):
    class Other(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(404)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Other) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        with pytest.raises(Refusal) as caught:
            Client(f"http://127.0.0.1:{server.server_port}").hello()
    assert caught.value.code == "not_a_node"


@pytest.mark.parametrize("url", ["http://127.0.0.1:port", "http://127.0.0.1 :1", "http://[::1"])
def test_a_malformed_url_is_refused(url):
    with pytest.raises(Refusal) as caught:
        Client(url).hello()
    assert caught.value.code == "invalid_url"


def test_a_cafile_that_cannot_be_read_is_refused(tmp_path):
    with pytest.raises(Refusal, match=r"hub\.pem") as caught:
        Client("https://127.0.0.1:1", cafile=str(tmp_path / "hub.pem"))
    assert caught.value.code == "invalid_file"
