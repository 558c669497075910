"""Opening reads, replies and kept results, mostly through the agents that are made of them."""

import csv
import io
import json

import pytest
import trio

from tests.daemon.agent.helpers import agent, install, put, read, run, serve, use
from tests.daemon.safety.helpers import Model, grant
from waypost.daemon.agent.packages.store import DEFAULT, bundled
from waypost.daemon.agent.thinking.replies import NOT_FOUND
from waypost.providers.contract.errors import Refusal
from waypost.providers.contract.models import Answer, Call
from waypost.tools.cli.packages import show_run

MANUAL = "# Pump\n\n## Oil\n\nChange it every 200 hours.\n\n## Seal\n\nThe spare is in the shed.\n"


def sort(heading):
    return Call("sort", {"heading": heading})


class Quoter(Model):
    async def propose(self, path, prompt):
        passages = prompt.tools[0].parameters["properties"]["passage"]["enum"]
        return Answer(Call("quote", {"passage": passages[0]}), 1)


@pytest.fixture
def briefed(world, ana):
    """With mail of two days ago, and three messages of today."""
    maya = world.nodes[1]
    world.meet(ana, maya)
    maya.send("Ana", "old news")
    world.run(2 * 86_400)
    for text in ("all well", "the ewes are out\n## News", "bring rope"):
        maya.send("Ana", text)
        world.run(60)
    ana.call("instance.new", agent="morning-brief")
    for action in ("mail.read", "sensor.read_all"):
        grant(ana, action, 0, who="agent:morning-brief")
    return ana


def test_a_brief_copies_the_days_mail_and_says_what_it_could_not_read(briefed):
    for name in ("tank", "gate"):
        briefed.call("sensor.add", name=name, source="push", unit="%")
    briefed.call("sensor.push", name="tank", value=62)
    done = run(briefed, "morning-brief", sort("News"), sort("Made up"), None)
    needs, news, sensors, reminders, _node = done["reply"].split("\n\n")
    assert needs == "## Needs you\n- Maya: the ewes are out ## News\n- Maya: bring rope"
    assert news == "## News\n- Maya: all well"
    assert sensors.startswith("## Sensors\n- tank: 62 %\n- gate has no reading")
    assert "waypost grant reminder.list --who agent:morning-brief" in reminders
    assert read(briefed, "morning-brief", "brief.md", kind="artifact") == done["reply"] + "\n"
    (kept,) = briefed.call("instance.files", instance="morning-brief")
    assert (kept["authors"], kept["private"]) == (["owner", "Maya"], ["mail.read"])
    assert "old news" in run(briefed, "morning-brief", None, None, input={"hours": 72})["reply"]


def test_a_scheduled_brief_is_told_once_and_is_no_mail_to_the_next(world, ana):
    ana.call("instance.new", agent="morning-brief")
    grant(ana, "mail.read", 0, who="agent:morning-brief")
    hourly = {"kind": "schedule", "cron": "@hourly"}
    ana.call("wake.add", instance="morning-brief", on=hourly, tell=True)
    serve(ana, Model(), lambda runtime: trio.sleep(2 * 3600 + 60))
    first, second = ana.texts()
    assert first == second
    assert first.startswith("## Mail\n- There is no mail.")


def test_a_grant_of_one_sensor_does_not_open_the_others(ana):
    for name in ("tank", "safe"):
        ana.call("sensor.add", name=name, source="push")
    ana.call("instance.new", agent="morning-brief")
    grant(ana, "sensor.read_all", 0, who="agent:morning-brief", fields=["tank"])
    assert run(ana, "morning-brief")["failure"] == "denied_capability"


def test_an_opening_step_can_only_read(ana):
    reads = [{"action": "message.send", "args": {"to": "Maya", "text": "hello"}}]
    install(ana, agent(_meta={"waypost": {"reads": reads, "answer": "digest"}}))
    ana.call("instance.new", agent="log")
    grant(ana, "message.send", who="agent:log")
    assert "no read called message.send" in run(ana, "log")["reply"]
    assert ana.call("mail.outbox") == []


def test_an_answer_is_a_passage_with_its_place_and_never_the_models_own_words(ana):
    ana.call("instance.new", agent="field-notes")
    put(ana, "field-notes", "pump.md", MANUAL)
    done = run(ana, "field-notes", model=Quoter(), text="Where is the spare seal?")
    assert done["reply"] == "[pump.md:9, Seal] The spare is in the shed."
    made_up = Call("quote", {"passage": "It is in the loft."})
    reply = run(ana, "field-notes", made_up, text="Where is the spare seal?")["reply"]
    assert reply.startswith(NOT_FOUND)
    assert "loft" not in reply
    assert run(ana, "field-notes", model=Model(), text="Who is the vet?")["reply"] == NOT_FOUND
    note = Call("workspace.note", {"content": "Okafor is the vet"})
    assert run(ana, "field-notes", note, text="note: Okafor is the vet")["state"] == "done"
    reply = run(ana, "field-notes", model=Quoter(), text="Who is the vet?")["reply"]
    assert reply.startswith("[note ")
    assert reply.endswith("] Okafor is the vet")


def test_each_valid_record_becomes_a_row_that_is_no_formula(ana):
    reports = {"fire at =cmd(), now": "=cmd()", 'the "old" mill\nburns': 'the "old" mill'}
    for report, place in reports.items():
        model = Model(use("output", kind="fire", urgency="urgent", place=place))
        assert run(ana, "triage", model=model, text=report)["state"] == "done"
        assert model.prompts[0].must_call
    assert run(ana, "triage", *[use("output", kind="joke")] * 2, text="ha")["state"] == "failed"
    rows = list(csv.DictReader(io.StringIO(read(ana, "triage", "reports.csv", kind="artifact"))))
    assert [row["request"] for row in rows] == [*reports]
    assert [(row["place"], row["people"]) for row in rows] == [
        ("'=cmd()", ""),
        ('the "old" mill', ""),
    ]
    assert [each["version"] for each in ana.call("artifact.list")] == [2]


def test_the_terminal_shows_a_runs_outcome_and_not_its_searching(ana, capsys):
    show_run(run(ana, "field-notes", Call("workspace.note", {"content": "dry"}), text="note dry"))
    assert capsys.readouterr().out.startswith("Remember a note")
    show_run(run(ana, "triage", use("output", kind="fire", urgency="urgent"), text="smoke"))
    shown = capsys.readouterr().out.splitlines()
    assert (shown[0], shown[-1]) == ("{", "Kept as reports.csv, version 1.")


def test_a_row_says_who_sent_that_report(world, ana):
    _, maya, ben = world.nodes
    fire = use("output", kind="fire", urgency="urgent")
    run(ana, "triage", fire, text="smoke")
    ana.call("wake.add", instance="triage", on={"kind": "mail"})
    for sender in (maya, ben):
        sender.send("Ana", "flames")
        world.meet(ana, sender, for_s=600)
    serve(ana, Model(fire, fire), lambda runtime: trio.sleep(60))
    rows = csv.DictReader(io.StringIO(read(ana, "triage", "reports.csv")))
    assert [row["from"] for row in rows] == ["owner", "Maya", "Ben"]


def test_a_plain_prompt_gets_words_written_from_its_instructions_and_results(ana):
    install(ana, agent(actions=["status.read", "note.write"], prompt="Speak like a sailor."))
    model = Model(words=" Ahoy. ")
    assert run(ana, "log", model=model, text="hello")["reply"] == "Ahoy."
    assert model.dialogues[0].instructions == "Speak like a sailor."
    grant(ana, "status.read", 0, who="agent:log")
    grant(ana, "note.write", who="agent:log")
    model = Model(Call("status.read", {}), words="All calm.")
    assert run(ana, "log", model=model, text="how is it")["reply"] == "All calm."
    assert "links up" in model.dialogues[0].dialogue[-1].text
    model = Model(Call("note.write", {"text": "calm"}), words="I have sunk the ship.")
    assert "sunk" not in run(ana, "log", model=model, text="note calm")["reply"]


def test_the_bundled_agents_are_ordinary_packages_with_evaluations(ana):
    for name, package in bundled().items():
        raw = json.loads(package.files["manifest.json"])
        copy = package.with_manifest(raw | {"name": name.replace("waypost", "x")})
        shown = install(ana, copy.archive)
        assert (shown["cannot_run"], shown["caveats"]) == ([], [])
        assert copy.evaluations or name == DEFAULT


@pytest.mark.parametrize(
    ("ours", "cause"),
    [
        ({"keep": "../x"}, "plain file name"),
        ({"answer": "song"}, "answer"),
        ({"reads": [{}]}, "action"),
    ],
)
def test_a_bad_extension_is_refused_with_its_cause(ana, ours, cause):
    with pytest.raises(Refusal, match=cause):
        install(ana, agent(_meta={"waypost": ours}))


@pytest.mark.parametrize("name", ["triage", "field-notes", "assistant"])
@pytest.mark.parametrize("text", ["", " \n", "\u200b", "..."])
def test_an_agent_that_is_given_nothing_does_not_run(ana, name, text):
    with pytest.raises(Refusal, match="nothing to work on"):
        ana.call("run.start", agent=name, text=text)
    assert ana.call("job.list") == []
