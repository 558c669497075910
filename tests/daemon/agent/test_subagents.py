import pytest
import trio

from tests.daemon.agent.helpers import agent, install, put, run, serve, use
from tests.daemon.safety.helpers import Model, grant, limit
from waypost.providers.contract.models import Call

TELL = Call("message.send", {"to": "Ben", "text": "hi"})


@pytest.fixture
def ana(ana):
    asked = ["workspace.delegate", "message.send", "self.instruct"]
    install(ana, agent(runtime_tools=["note"], actions=asked))
    ana.call("instance.new", agent="log")
    for action in ("message.send", "self.instruct", "status.read"):
        grant(ana, action, tier=3, who="agent:log")
    return ana


def runs(node):
    return node.call("run.list", instance="log")


def test_a_subagent_has_a_fresh_context_and_hands_back_what_it_read_with_its_labels(ana):
    put(ana, "log", "pump.md", "The seal is worn.")
    only = ["workspace.recall_memory"]
    script = use("note", content="x"), use("delegate", request="look", actions=only)
    model = Model(*script, Call(only[0], {"q": "seal"}), TELL)
    parent = run(ana, "log", model=model, text="go")
    _, _, child, after = model.prompts
    assert (child.request, child.results, [t.name for t in child.tools]) == ("look", [], only)
    assert "seal is worn" in after.results[1]
    assert "which is private" in parent["reason"]
    assert [each["parent"] for each in runs(ana)] == [None, parent["id"]]


@pytest.mark.parametrize("action", ["status.read", "*", "workspace.delegate", "self.instruct"])
def test_it_gets_nothing_that_its_parent_lacks_or_must_keep(ana, action):
    done = run(ana, "log", use("delegate", request="go", actions=[action]), text="go")
    assert (done["failure"], len(runs(ana))) == ("denied_capability", 1)


def test_it_cannot_use_what_its_parent_kept_back(ana):
    task = use("delegate", request="go", actions=["workspace.note"])
    assert run(ana, "log", task, TELL, text="go")["failure"] == "denied_capability"
    assert not ana.call("step.held")


def test_it_spends_its_parents_budget(ana):
    limit(ana, "job", "tokens", 2050)
    assert run(ana, "log", use("delegate", request="go"), text="go")["state"] == "held"
    parent, child = runs(ana)
    assert f"2050 tokens in 24 h for {parent['id']}" in child["reason"]


def test_its_parent_waits_through_an_approval_and_a_restart(ana):
    assert run(ana, "log", use("delegate", request="go"), TELL, text="go")["state"] == "held"
    ana.power_cut(60)
    ana.call("step.approve", id=ana.call("step.held")[0]["id"])
    serve(ana, Model(None), lambda runtime: trio.sleep(10))
    assert [each["state"] for each in runs(ana)] == ["done", "done"]
    assert len(ana.call("mail.outbox")) == 1


@pytest.mark.parametrize("ending", ["job.cancel", "instance.delete"])
def test_it_ends_with_its_parent(ana, ending):
    parent = run(ana, "log", use("delegate", request="go"), TELL, text="go")
    ana.call(ending, **({"id": parent["id"]} if ending == "job.cancel" else {"instance": "log"}))
    assert not ana.call("step.held")
    left = [each["state"] for each in ana.call("job.list")]
    assert left == (["cancelled"] * 2 if ending == "job.cancel" else [])
