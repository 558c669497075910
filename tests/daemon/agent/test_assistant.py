from pathlib import Path

import pytest

from waypost.daemon.agent.grants import AGENT, ASSISTANT
from waypost.daemon.agent.operations.agent import show_answer
from waypost.daemon.agent.planning.assistant import require_settled
from waypost.daemon.agent.planning.questions import Question
from waypost.daemon.agent.service import Agent
from waypost.daemon.kernel.executor import Plan
from waypost.daemon.kernel.words.ids import new_id
from waypost.daemon.mail.service import Mail
from waypost.providers.contract.errors import Refusal
from waypost.providers.contract.models import CONTACT, ENTITY, Answer, Call, Prompt, Tool


@pytest.fixture
def ana(world):
    return world.team("Ana", "Maya")[0]


def answer(node, call, dry_run=False):
    def ask(core):
        core[Agent].assistant.choose_model(Path("/scripted.gguf"))
        thought = core[Agent].assistant.begin_thought(ASSISTANT, new_id(), "...")
        core[Agent].assistant.end_thought(thought, Answer(call, 1), cpu_s=1)
        question = Question(thought.job, ASSISTANT, Plan("...", (), AGENT), dry_run)
        job = core[Agent].assistant.act(question, thought, [call] if call else [])
        return show_answer(core, job)

    return node.do(ask)


def test_a_message_is_held_under_the_contacts_own_name(ana):
    reply = answer(ana, Call("message.send", {"to": "maya", "text": "gate open"}))
    (step,) = reply["steps"]
    assert (reply["status"], step["args"]) == ("held", {"to": "Maya", "text": "gate open"})
    assert ana.call("mail.outbox") == []
    assert ana.call("trace", id=step["id"])["events"][0]["kind"] == "job.planned"


def test_a_reminder_is_done_but_not_in_a_dry_run(ana):
    call = Call("reminder.create", {"text": "tea", "when": "in 5 minutes"})
    assert answer(ana, call, dry_run=True)["status"] == "proposed"
    assert ana.core[Mail].reminders.wake_at() is None
    assert answer(ana, call)["status"] == "done"
    assert ana.core[Mail].reminders.wake_at() == pytest.approx(300)


@pytest.mark.parametrize(
    ("call", "status", "steps"),
    [
        (None, "refused", 0),
        (Call("message.send", {"text": "hi"}, missing=["to"]), "clarify", 0),
        (Call("message.send", {"to": "Mara", "text": "hi"}), "clarify", 0),
        (Call("reminder.create", {"text": "tea"}, missing=["when"]), "clarify", 1),
        (Call("reminder.create", {"text": "tea", "when": "soonish"}), "clarify", 1),
        (Call("message.send", {"to": "Maya", "text": "hi", "approved": True}), "refused", 0),
        (Call("grant.give", {}), "refused", 0),
    ],
)
def test_an_unclear_or_impossible_answer_has_no_effect(ana, call, status, steps):
    reply = answer(ana, call)
    assert (reply["status"], len(reply["steps"])) == (status, steps)
    assert ana.call("step.held") == ana.call("mail.outbox") == []


def test_actions_on_sensors_are_listed_for_a_node_without_one_only_when_asked_for(ana):
    usual = {tool["name"] for tool in ana.call("agent.tools")}
    asked = {tool["name"] for tool in ana.call("agent.tools", with_sensors=True)}
    assert asked - usual == {"sensor.read", "sensor.report"}


@pytest.mark.parametrize(("marks", "is_hinted"), [({}, False), ({ENTITY: CONTACT}, True)])
def test_a_question_points_to_the_contacts_only_for_a_contact(marks, is_hinted):
    tool = Tool("sail", "Book a ferry", {"properties": {"to": {"description": "where", **marks}}})
    with pytest.raises(Refusal, match="say where") as asked:
        require_settled(Prompt("sail", [tool]), [Call("sail", {}, missing=("to",))])
    assert ("contact list" in str(asked.value)) is is_hinted


def test_a_revoked_action_leaves_the_models_tool_list(ana):
    (grant,) = (
        each
        for each in ana.call("grant.list")
        if each["action"] == "message.send" and "agent" in each["actor"]
    )
    ana.call("grant.revoke", id=grant["id"])
    assert "message.send" not in [tool["name"] for tool in ana.call("agent.tools")]
    assert answer(ana, Call("message.send", {"to": "Maya", "text": "hi"}))["status"] == "refused"
