"""Turns in each stream mode, with the client's own tools."""

import json

import pytest

from tests.daemon.agent.test_model_servers import completion
from tests.daemon.serve.aap.helpers import TIDES, App, call_in, order, result, user
from waypost.daemon.agent.thinking.model_host import ModelHost
from waypost.providers.contract.errors import Refusal
from waypost.providers.contract.models import Answer, Call

START, END = ("turn_start", {}), ("turn_stop", {"stopReason": "end_turn"})


async def test_a_plain_question_is_answered_in_each_mode(app, model):
    seed = [{"role": "system", "content": "Be kind."}, user([{"type": "text", "text": "Hi"}])]
    session = await app.open(messages=seed)
    answer = {"role": "assistant", "content": "You said: one"}
    assert await app.turn(session, user("one")) == {"stopReason": "end_turn", "messages": [answer]}
    whole = await app.turn(session, user("two, then three"), stream="message")
    assert whole == [START, ("text", {"text": "You said: two, then three"}), END]
    first, *pieces, last = await app.turn(session, user("thrée\n"), stream="delta")
    assert (first, last) == (START, END)
    assert "".join(data["delta"] for _, data in pieces) == "You said: thrée\n"
    history = await app.history(session)
    assert history[:4] == [*seed, user("one"), answer]
    assert await app.get(f"{session}/history?type=compacted") == {"history": {"compacted": history}}
    assert [r.text for r in model.prompts[-1].dialogue[:3]] == ["Be kind.", "Hi", "one"]


async def test_words_arrive_while_the_model_writes_and_the_turn_outlasts_its_client(app, model):
    session = await app.open()
    model.stall()
    lines = await app.begin(session, user("hello"))
    await lines.until('{"delta": "You said: "}')
    assert (await app.post(session, user("again"))).status == 409
    await lines.stream.aclose()
    model.may_finish.set()
    assert (await app.wait_for(session, 2))[-1]["content"] == "You said: hello"


async def test_a_clients_tool_is_called_through_the_gate_and_its_result_is_read(hub):
    app = await App.new(hub)
    session = await app.open(tools=[TIDES])
    _, (name, call), stop = await app.turn(
        session, order("tide_height", harbour="Oban"), stream="delta"
    )
    assert (name, stop) == ("tool_call", ("turn_stop", {"stopReason": "tool_use"}))
    assert call == {
        "toolCallId": call["toolCallId"],
        "name": "tide_height",
        "input": {"harbour": "Oban"},
    }
    [job] = await hub.call("job.list")
    [step] = (await hub.call("job.show", id=job["id"]))["steps"]
    assert (step["action"], step["state"]) == ("client.call", "committed")
    [answer] = (await app.turn(session, result(call, "3.1 m")))["messages"]
    assert answer["content"].endswith("for tide height, given harbour Oban, replied:\n3.1 m")


async def test_a_call_that_breaks_the_clients_schema_never_reaches_it(app):
    turn = await app.turn(await app.open(tools=[TIDES]), order("tide_height", harbour=7))
    assert (turn["stopReason"], [each["content"] for each in turn["messages"]]) == (
        "error",
        ["The model called tide_height wrongly: harbour: 7 is not of type 'string'"],
    )


async def test_a_halt_holds_for_a_clients_tool_too(app, hub):
    session = await app.open(tools=[TIDES])
    await hub.call("authority.halt")
    turn = await app.turn(session, order("tide_height", harbour="Oban"))
    assert turn["stopReason"] == "end_turn"
    assert "halt" in turn["messages"][1]["content"]
    assert await hub.call("step.held") == []


async def test_a_model_that_wants_results_calls_again_but_not_for_ever(app, monkeypatch):
    async def insist(self, path, prompt):
        return Answer(Call("status.read", {}), 1, wants_results=True)

    monkeypatch.setattr(ModelHost, "propose", insist)
    turn = await app.turn(await app.open({"status.read": True}), user("how are we?"))
    assert [each["role"] for each in turn["messages"]] == ["assistant", "tool"] * 8 + ["assistant"]


async def test_overrides_last_and_a_list_is_replaced_whole(app, model):
    session = await app.open({"note.find": True}, tools=[TIDES])
    await app.turn(session, user("a"), tools=[], agent={"tools": [{"name": "status.read"}]})
    await app.turn(session, user("b"))
    assert [tool.name for tool in model.prompts[-1].tools] == ["status.read"]
    shown = await app.get(session)
    assert (shown["tools"], shown["agent"]["tools"]) == ([], [{"name": "status.read"}])


async def test_a_seed_may_end_with_the_clients_own_calls(app):
    calls = [
        {"type": "tool_use", "toolCallId": n, "name": "tide_height", "input": {}} for n in "ab"
    ]
    seed = [user("tides?"), {"role": "assistant", "content": calls}]
    session = await app.open(tools=[TIDES], messages=seed)
    assert "'b' is open too" in (await app.post(session, result(calls[0], "low"))).json["error"]
    turn = await app.turn(session, result(calls[1], "high"), result(calls[0], "low"))
    assert turn["stopReason"] == "end_turn"


@pytest.mark.parametrize(
    ("code", "stop"), [("model_crashed", "error"), ("request_too_long", "max_tokens")]
)
async def test_a_model_that_breaks_off_ends_the_turn_with_the_cause(app, monkeypatch, code, stop):
    async def break_off(self, path, prompt, on_text):
        on_text("Well")
        raise Refusal(code, "the cause")

    session = await app.open(tools=[TIDES])
    monkeypatch.setattr(ModelHost, "write", break_off)
    *_, (_, last), end = await app.turn(session, user("hi"), stream="delta")
    assert (last["delta"].strip(), end) == ("the cause", ("turn_stop", {"stopReason": stop}))
    assert call_in(await app.turn(session, order("tide_height", harbour="Oban")))


async def test_a_model_server_writes_the_words_and_the_local_model_takes_over(app, hub, server):
    chunks = [{"delta": {"content": "From "}}, {"delta": {"content": "afar"}}]
    frames = [f"data: {json.dumps({'choices': [each]})}\n\n" for each in chunks]
    ending = 'data: {"choices": [{"finish_reason": "length"}]}\n\ndata: [DONE]\n\n'
    server.replies = ["".join(frames) + ending, frames[0]]
    await hub.call("model.connect", name="laptop", url=server.url, who=["token:app"])
    session = await app.open()
    turn = await app.turn(session, user("one"))
    assert (turn["messages"][0]["content"], turn["stopReason"]) == ("From afar", "max_tokens")
    assert (await app.turn(session, user("two")))["messages"][0]["content"] == "You said: two"
    sent = json.loads(server.heard[1])["messages"]
    assert [each["content"] for each in sent[1:]] == ["one", "From afar", "two"]
    await hub.call("model.connect", name="desk", url=server.url, who=["token:app"])
    server.replies = [completion("tide_height", {"harbour": "Oban"})]
    call = call_in(await app.turn(session, user("and the tide there?"), tools=[TIDES]))
    assert (call["input"], "From afar" in server.heard[2]) == ({"harbour": "Oban"}, True)


@pytest.mark.parametrize("reply", [400, 'data: {"choices": [{"finish_reason": "stop"}]}\n\n'])
async def test_a_model_server_that_declines_one_request_gets_the_next(app, hub, server, reply):
    words = 'data: {"choices": [{"delta": {"content": "Afar"}, "finish_reason": "stop"}]}\n\n'
    server.replies = [reply, words]
    await hub.call("model.connect", name="laptop", url=server.url, who=["token:app"])
    session = await app.open()
    turns = [await app.turn(session, user(text)) for text in ("one", "two")]
    assert [turn["messages"][0]["content"] for turn in turns] == ["You said: one", "Afar"]
