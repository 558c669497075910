import json

import pytest

from tests.daemon.agent.autonomy.helpers import ask, remind, tell
from tests.daemon.helpers import World
from tests.tools.cli.virtual import attach, waypost
from waypost.daemon.kernel.authority import Tier, Verdict, rules


@pytest.fixture
def ana(tmp_path, monkeypatch):
    world = World(tmp_path)
    yield attach(monkeypatch, world.team("Ana", "Old O'Hara", "Ben")[0])
    for node in world.nodes:
        node.stop()


def test_the_offered_command_allows_just_what_was_earned(ana):
    assert "waypost shadow on" in waypost("shadow report")
    waypost("shadow on")
    for _ in range(10):
        ask(ana, tell("Old O'Hara"))
        waypost('''send "Old O'Hara" "gate open"''')
        ana.world.run(86401)
    ask(ana, tell("Ben", "one\n\x1b[2J"))
    waypost("send Ben two")
    output = waypost("shadow report --limit 3")
    assert "\x1b" not in output
    (command,) = (line for line in output.splitlines() if "waypost grant" in line)
    waypost(command.strip().removeprefix("waypost"))
    waypost("shadow off")
    jobs = [ask(ana, tell(name)) for name in ("Ben", "Old O'Hara", "Old O'Hara")]
    assert [ana.call("job.show", id=job)["steps"][0]["held"] for job in jobs] == [True, False, True]


def test_replay_says_what_agrees_what_differs_and_what_it_trusts(ana, monkeypatch):
    job = ask(ana, remind("in 2 hours"), tell("Ben"), request="remind me, then tell Ben")
    output = waypost(f"replay {job.upper()} --tier Message.Send=4")
    for words in ("the same plan", "recorded   held", "otherwise  allowed", "budgets"):
        assert words in output
    assert "otherwise" not in waypost(f"replay {job}")
    waypost(f"replay {job} --tier message.send=high", status=2)
    assert "waypost job list" in waypost("replay nothing", status=1)
    monkeypatch.setitem(rules._TIER_VERDICTS, Tier.CONFIRMED, (Verdict.DENY, Verdict.RUN))
    assert "DIFFERS, denied" in waypost(f"replay {job}", status=1)


def test_a_procedure_from_saving_to_removal(ana):
    job = ask(ana, remind("in 2 hours"), tell("Ben"), request="one, then two", dry_run=True)
    assert waypost(f"procedure save 'Night round' {job}") == waypost("procedure show 'night round'")
    assert "Night round" in waypost("procedure list")
    assert "waypost approve" in waypost("procedure run 'night round'")
    waypost("procedure remove 'NIGHT ROUND'")
    assert json.loads(waypost("procedure list --json")) == []
