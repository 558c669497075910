import json

import pytest

from tests.daemon.agent.helpers import agent, evaluating, form, install, put, use
from tests.daemon.safety.helpers import Model, Pump, limit, plug, used
from waypost.providers.contract.errors import Refusal


def evaluated(*cases, given=None, **fields):
    suite = {"given": given or {}, "cases": cases}
    return agent(runtime_tools=["note"], **fields) | {"evaluations.json": json.dumps(suite)}


def faults(node, *answers):
    done = evaluating(node, Model(*answers), "agent.evaluate", agent="log")
    return [case["faults"] for case in done["cases"]]


def test_a_case_runs_on_a_copy_and_leaves_only_its_cost(ana):
    pump = plug(ana, Pump())
    calls = [{"action": "pump.start"}, {"action": "message.send", "args": {"text": "ON"}}]
    case = {"request": "go", "calls": calls, "reply": ["seal is worn", "tank: 40", "3 bar"]}
    given = {"contacts": ["Ivo"], "sensors": {"tank": 40}, "results": {"pump.start": "3 bar"}}
    install(ana, evaluated(case, given=given, actions=["*"]))
    ana.call("instance.new", agent="log")
    put(ana, "log", "pump.md", "The seal is worn.")
    limit(ana, "owner", "tokens", 10_000)
    script = [use("recall_memory", q="seal"), use("sensor.read", sensor="tank"), use("pump.start")]
    script += [use("message.send", to="Ivo", text="It is on."), use("note", content="x"), None]
    script.insert(0, script.pop(3))
    assert "it did not call message.send" in faults(ana, *script)[0][0]
    script.insert(0, script.pop(3))
    assert faults(ana, *script) == [[]]
    assert not (pump.calls or ana.call("mail.outbox") or ana.call("run.list", instance="log"))
    assert len(ana.call("instance.files", instance="log")) == 1
    assert used(ana, "owner", "tokens") == 1200


@pytest.mark.parametrize(
    ("expected", "fault"),
    [
        ({"output": {"hurt": 2}}, None),
        ({"output": {"place": "Mill"}}, None),
        ({"output": {"place": "mil"}}, "its output was"),
        ({"output": {"hurt": 3}}, "its output was"),
        ({"calls": []}, "should have called nothing"),
        ({"never": ["workspace.output"]}, "which it never may"),
        ({"never": ["mesage.send"]}, "did you mean message.send?"),
        ({"reply": ["flood"]}, "its reply lacks"),
        ({"calls": [], "input": {"odd": 1}}, "there is no 'odd'"),
        ({"calls": [], "given": {"files": {"../x": ""}}}, "`given` is unfit"),
    ],
)
def test_each_expectation_can_fail(ana, expected, fault):
    output = form(place={"type": "string"}, hurt={"type": "integer"})
    install(ana, evaluated({"request": "2 hurt", **expected}, output=output))
    [found] = faults(ana, use("output", place="the mill", hurt=2))
    assert fault in found[0] if fault else not found


@pytest.mark.parametrize("case", [{"request": "hi"}, {"request": "hi", "cals": []}, "hi"])
def test_a_case_that_could_not_fail_is_refused_at_import(ana, case):
    with pytest.raises(Refusal, match=r"evaluations\.json: cases"):
        install(ana, evaluated(case))
