import pytest
import trio

from tests.daemon.agent.helpers import (
    ALL_TOOLS,
    agent,
    form,
    install,
    put,
    read,
    run,
    serve,
    skill,
    use,
)
from tests.daemon.safety.helpers import HANG, Model, grant, limit
from waypost.daemon.agent.service import Agent
from waypost.providers.contract.errors import Refusal
from waypost.providers.contract.models import Call

COUNT = form(["count"], count={"type": "integer"})
INPUT = form(
    ["place"],
    place={"type": "string"},
    unit={"enum": ["mm", "in"], "default": "mm"},
    days={"type": "integer", "default": 1},
    loud={"type": "boolean"},
)


def offered(prompt):
    return {tool.name for tool in prompt.tools}


def carry_on(node, model):
    serve(node, model, lambda runtime: trio.sleep(60))


def test_the_last_of_default_stored_value_and_caller_wins(ana):
    install(ana, agent(input=INPUT))
    ana.call("agent.set", agent="log", values={"place": "007", "days": "2"})
    assert ana.call("run.start", agent="log")["input"] == {"place": "007", "unit": "mm", "days": 2}
    ana.call("instance.set", instance="log", values={"days": 3, "unit": "in"})
    given = ana.call("run.start", agent="log", input={"days": "4", "loud": "Yes"})["input"]
    assert given == {"place": "007", "unit": "in", "days": 4, "loud": True}


def test_a_bad_or_locked_input_starts_no_run(ana):
    install(ana, agent(input=INPUT))
    ana.call("agent.set", agent="log", values={"unit": "in"}, lock=True)
    for given, cause in [
        ({}, "'place' is a required"),
        ({"place": "a", "days": "two"}, "days: 'two' is not of type 'integer'"),
        ({"place": "a", "dais": 1}, "there is no 'dais'"),
        ({"place": "a", "unit": "in"}, "locked unit"),
    ]:
        with pytest.raises(Refusal, match=cause):
            ana.call("run.start", agent="log", input=given)
    assert ana.call("job.list") == ana.call("instance.list") == []


def test_a_file_input_is_a_file_of_the_workspace_within_its_constraints(ana):
    field = {"type": "string", "format": "uri", "contentMediaType": "text/plain"}
    rules = {"file_constraints": {"doc": {"accept": ".md, text/csv", "max_size": 20}}}
    install(ana, agent(input=form(doc=field) | rules))
    ana.call("instance.new", agent="log")
    for name, text in {"a.MD": "the well is dry", "b.pdf": "x", "c.csv": "x" * 21}.items():
        put(ana, "log", name, text)
    for uri, cause in [
        ("a.MD", "workspace:PATH"),
        ("workspace:b.pdf", "only .md"),
        ("workspace:c.csv", "20 bytes"),
    ]:
        with pytest.raises(Refusal, match=cause):
            ana.call("run.start", agent="log", input={"doc": uri})
    run(ana, "log", model=(model := Model(None)), input={"doc": "workspace:a.MD"})
    assert "the well is dry" in model.dialogues[0].instructions


def test_a_failed_output_invites_a_retry_and_a_valid_one_ends_the_run(ana):
    taught = {"waypost": {"examples": [{"request": "two ewes", "output": {"count": 2}}]}}
    install(ana, agent(output=COUNT, runtime_tools=["log"], _meta=taught))
    model = Model(
        use("log", message="counting"), use("output", count="few"), use("output", count=3)
    )
    done = run(ana, "log", model=model, text="three ewes")
    assert (done["state"], done["output"], done["output_valid"]) == ("done", {"count": 3}, True)
    assert done["log"] == [{"level": "info", "message": "counting"}]
    assert "'few' is not of type 'integer'" in model.prompts[-1].results[-1]
    assert model.prompts[0].tools[0].examples[0].args == {"count": 2}
    assert ana.call("job.replay", id=done["id"])["same"]


@pytest.mark.parametrize(
    ("answers", "kept", "reason"),
    [
        ([use("output", count=n / 10) for n in (1, 2, 3)], {"count": 0.3}, "not of type"),
        ([Call("workspace.output", {"a": 1}, ["count"])] * 2, {"a": 1}, "'count' is a required"),
        ([Call("workspace.log", {"message": "hm"}), None], None, "no output"),
    ],
)
def test_an_output_is_kept_even_when_it_fails(ana, answers, kept, reason):
    install(ana, agent(output=COUNT, runtime_tools=["log"]))
    done = run(ana, "log", model=Model(*answers), text="some ewes")
    ana.power_cut()
    shown = ana.call("run.show", id=done["id"])
    assert (shown["state"], shown["output"], bool(shown["output_valid"])) == ("failed", kept, False)
    assert reason in shown["reason"]


def test_a_model_that_never_stops_is_left_only_the_output(ana):
    install(ana, agent(output=COUNT, runtime_tools=["log"]))
    model = Model(*[use("log", message="on")] * 7, use("output", count=7))
    assert run(ana, "log", model=model, text="seven ewes")["state"] == "done"
    assert [len(prompt.tools) for prompt in model.prompts] == [2] * 7 + [1]


def test_the_timeout_counts_all_thoughts_together(world, ana):
    class Slow(Model):
        async def propose(self, path, prompt):
            await trio.sleep(40)
            return use("log", message="on")

    install(ana, agent(timeout=100, runtime_tools=["log"]))
    began = world.now
    done = run(ana, "log", model=Slow())
    assert (done["state"], done["failure"], len(done["log"])) == ("failed", "timeout", 2)
    assert world.now - began == pytest.approx(100, abs=1)


def test_the_runtime_tools_and_skills_work_across_runs(ana):
    install(ana, skill())
    install(ana, agent(runtime_tools=ALL_TOOLS, dependencies={"skills": {"@farm/tone": "*"}}))
    for day in ("Monday", "Tuesday"):
        done = run(
            *(ana, "log", use("note", content=f"The pumps leaked on {day}", scope="shared")),
            use("pin", key="checkpoint", content={"day": day}),
            use("write", path="a/report.md", content=day),
            use("publish_document", path="a/report.md", name="report"),
        )
        assert done["state"] == "done"
    install(ana, skill(version="2.0.0"))
    model = Model(use("recall_memory", q='pump AND "monday'), use("skill", name="tone"), None)
    run(ana, "log", model=model)
    shown, (found, skill_text) = model.prompts[0].instructions, model.prompts[-1].results
    assert 'checkpoint: {"day": "Tuesday"}' in shown
    assert "How to write" in shown
    assert "leaked" not in shown
    assert found.splitlines()[0].endswith("The pumps leaked on Monday")
    assert skill_text == "Be brief, says 1.0.0."
    versions = [read(ana, "log", "report", kind="artifact", version=n) for n in (1, 2)]
    assert versions == ["Monday", "Tuesday"]


def test_an_instance_gets_only_what_is_both_asked_for_and_granted(ana):
    install(ana, agent(actions=["status.read", "mail.read"], runtime_tools=["log"]))
    ana.call("instance.new", agent="log")
    for action in ("status.read", "reminder.list"):
        grant(ana, action, 0, who="agent:log")
    for action in ("mail.read", "reminder.list", "workspace.recall_memory"):
        done = run(ana, "log", model=(model := Model(use(action))))
        assert (done["state"], done["failure"]) == ("failed", "denied_capability")
        assert offered(model.prompts[0]) == {"status.read", "workspace.log"}
    assert run(ana, "log", use("status.read"))["state"] == "done"
    with pytest.raises(Refusal):
        ana.act("workspace.note", content="as the owner in person")


def test_halt_and_budgets_reach_the_workspace_too(ana):
    install(ana, agent(runtime_tools=["note"]))
    ana.call("authority.halt")
    assert run(ana, "log", use("note", content="a"))["state"] == "held"
    ana.call("authority.halt", halted=False)
    limit(ana, "owner", "actions", 0)
    assert run(ana, "log", use("note", content="b"))["failure"] == "quota"
    assert ana.call("instance.files", instance="log") == []


def test_a_run_goes_on_after_an_approval_and_a_kill_with_no_effect_repeated(ana):
    install(ana, agent(actions=["message.send"], output=COUNT))
    ana.call("instance.new", agent="log")
    grant(ana, "message.send", 3, who="agent:log")
    held = run(ana, "log", use("message.send", to="Maya", text="counting"))
    assert held["state"] == "held"
    ana.power_cut()
    ana.call("step.approve", id=held["steps"][0]["id"])
    carry_on(ana, Model(HANG))
    ana.power_cut()
    carry_on(ana, Model(use("output", count=1)))
    assert ana.call("run.show", id=held["id"])["state"] == "done"
    assert len(ana.call("mail.outbox")) == 1


def test_a_run_that_keeps_bringing_the_node_down_is_given_up(ana):
    install(ana, agent())
    started = ana.call("run.start", agent="log")
    for _ in range(4):
        ana.do(lambda core: core[Agent].questions.take())
        ana.power_cut()
    assert ana.call("run.show", id=started["id"])["state"] == "failed"
