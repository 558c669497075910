import json
import re
from pathlib import Path

import pytest

from tests.daemon.helpers import World
from tests.daemon.safety.helpers import NOTE, REMIND, TELL, start, steps_of
from tests.tools.cli.virtual import attach, waypost


@pytest.fixture
def ana(tmp_path, monkeypatch):
    world = World(tmp_path)
    yield attach(monkeypatch, world.team("Ana", "Maya", "Ben")[0])
    for node in world.nodes:
        node.stop()


def test_a_narrower_grant_says_that_the_wider_one_still_applies(ana):
    explain = "explain message.send to=ben text=hi"
    assert "still apply" in waypost("grant message.send --tier 4 --to Maya")
    assert "would be held" in waypost(explain)
    assert "still apply" not in waypost("grant Message.Send --tier 4 --to maya --replace")
    assert "does not cover this destination" in waypost(explain)
    assert "20 actions in 24 h; to Maya; ending in 30 days" in waypost("grants")


def test_revoking_a_contacts_agent_shows_the_contacts_own_grant(ana):
    own, agents = json.loads(waypost("grant status.read --who Maya --json"))
    assert own["id"] in waypost(f"revoke {agents['id']}")
    assert "still stand" not in waypost(f"revoke {own['id']}")


@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        ("grant mesage.send", 1, "did you mean message.send?"),
        ("grant sensor.read --field tnak", 0, "No sensor is called 'tnak'"),
        ("grant message.send --limit airtime=10/hour", 1, "limit network_bytes"),
        ("grant message.send --who Maya --limit Airtime=1m/hour", 0, "60 airtime in 60 min"),
        ("explain message.send", 1, "add to=... text=..."),
        ("explain note.write text=x --who Ben", 0, "`waypost grant note.write --who NAME`"),
        ("limit job lifetime_s 2h", 0, "7200"),
        ("limit job lifetime_s none", 1, "must expire"),
        ("limit maya storage_bytes 4KiB/hour", 0, "4096 in 60 min"),
        ("limit maya tokens 5,000/day", 0, "5000 in 24 h"),
        ("limit maya tokens 5,00/day", 1, "valid number"),
        ("limit job lifetime_s 0", 1, "waypost halt"),
        ("grant message.send --limit actions=5/week", 1, "at most a day"),
        ("grant mail.read --field txet", 1, "no field 'txet'"),
        ("grant mail.read --field Text --to Maya", 0, "fields text"),
        ("limit node storage_bytes lots", 1, "valid number"),
    ],
)
def test_what_people_type_works_or_says_how_to_mend_it(ana, line, status, words):
    assert words in waypost(line, status)


def test_a_job_from_reading_its_plan_to_undoing_a_step(ana):
    job = start(ana, REMIND, TELL, TELL, NOTE)
    reminder, message, *_ = (step["id"] for step in steps_of(ana, job))
    assert "waiting for you" in waypost("job list")
    assert "will be held" in waypost(f"job show {job}")
    assert f"waypost job show {job}" in waypost(f"approve {job}", status=1)
    assert message in waypost("held")
    waypost(f"approve {message.upper()}")
    assert f"waypost cancel {message}" in waypost(f"undo {message}", status=1)
    assert "Undone" in waypost(f"undo {reminder}")
    assert f"not taken back: {message}" in waypost(f"job cancel {job}")
    assert "never reached" in waypost(f"job show {job}")


def test_a_denial_names_the_lowest_tier_that_would_do(ana):
    for action in ("note.write", "message.send"):
        waypost(f"grant {action} --tier 1 --replace")
    assert "tier 2 would run it unasked" in waypost("explain note.write text=x")
    assert "tier 3 would let you approve" in waypost("explain message.send to=Maya text=x")


def test_a_halt_and_its_end(ana):
    waypost("halt")
    assert "halt --lift" in waypost("explain note.write text=x")
    waypost("halt --lift")
    assert "would run" in waypost("explain note.write text=x")


def test_the_manual_gives_a_new_nodes_grants_as_they_are(ana):
    manual = (Path(__file__).parents[3] / "docs/authority.md").read_text()
    documented = dict(re.findall(r"^\| `([a-z.]+)[^`]*` \|.*\| (\d) \|$", manual, re.MULTILINE))
    given = (each for each in ana.call("grant.list") if each["actor"].startswith("agent:"))
    assert documented == {each["action"]: str(each["tier"]) for each in given}
