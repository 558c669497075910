import json
import os
import runpy
import subprocess
import sys
from datetime import date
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
