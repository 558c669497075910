"""What each token is offered, keeps and can erase, and the requests that are refused."""

import base64
import json
import sqlite3
from contextlib import closing

import trio

from tests.daemon.serve.aap.helpers import ASSISTANT, TIDES, App, call_in, order, result, user
from tests.daemon.serve.clients.helpers import serving
from waypost.daemon.agent.packages.archive import pack

AGENT = {"name": ASSISTANT}


async def add_guide(hub):
    fields = {
        "tone": {"type": "string", "enum": ["dry", "warm"], "default": "dry"},
        "lines": {"type": "integer", "default": 2},
        "site": {"type": "string"},
    }
    manifest = {
        "name": "@ridge/guide",
        "version": "1.2.0",
        "type": "agent",
        "schema_version": "2.0",
        "display_name": "Guide",
        "author": "Ridge",
        "input": {"schema": {"type": "object", "properties": fields}},
        "_meta": {"waypost": {"actions": ["status.read"]}},
    }
    archive = pack({"manifest.json": json.dumps(manifest).encode(), "prompt.md": b"Guide them."})
    await hub.call("agent.import", archive=base64.b64encode(archive).decode())


def is_on_record(hub, word):
    with closing(sqlite3.connect(hub.home.record)) as sql:
        return any(word.encode() in blob for (blob,) in sql.execute("SELECT content FROM blobs"))


async def test_meta_names_the_agents_as_the_cli_does_with_the_tokens_own_tools(app, hub):
    await add_guide(hub)
    meta, listed = await app.get("/meta"), await hub.call("agent.list")
    assert meta["version"] == 3
    assert [(a["name"], a["version"]) for a in meta["agents"]] == [
        (a["name"], a["version"]) for a in listed
    ]
    names = {tool["name"] for tool in meta["agents"][0]["tools"]}
    assert names == {"message.send", "note.write", "note.find", "status.read"}
    bare = await (await App.new(hub, name="bare")).get("/meta")
    assert [each["tools"] for each in bare["agents"]] == [[]] * len(listed)


async def test_options_are_a_packages_inputs_but_for_those_that_are_locked(app, hub, model):
    await add_guide(hub)
    await hub.call("agent.set", agent="guide", values={"site": "east"}, lock=True)
    assert (await app.get("/meta"))["agents"][1]["options"] == [
        {"type": "select", "name": "tone", "default": "dry", "options": ["dry", "warm"]},
        {"type": "text", "name": "lines", "default": "2"},
    ]
    session = await app.open(agent="@ridge/guide", options={"tone": "warm"})
    await app.turn(session, user("hi"), agent={"options": {"lines": "5"}})
    assert {"tone: warm", "lines: 5", "site: east"} < {*model.prompts[-1].instructions.split("\n")}
    for wrong in {"tone": "loud"}, {"site": "west"}, {"colour": "red"}, {"lines": 5}:
        assert (await app.post(session, user("hi"), agent={"options": wrong})).status == 400
    assert (await app.get(session))["agent"]["options"] == {"tone": "warm", "lines": "5"}
    await hub.call("agent.set", agent="guide", values={"lines": 3}, lock=True)
    assert (await app.post(session, user("hi"))).status == 400
    await app.turn(session, user("hi"), agent={"options": {"lines": "2"}})
    assert "lines: 3" in model.prompts[-1].instructions


async def test_no_token_sees_anothers_session_or_shares_its_model(app, hub, model):
    session = await app.open()
    await app.turn(session, user("mine"))
    for name, allow in ("other", ()), ("phone", ["owner"]):
        other = await App.new(hub, *allow, name=name)
        assert await other.get("/sessions") == {"sessions": []}
        for method, path in ("GET", ""), ("DELETE", ""), ("GET", "/history?type=full"):
            assert (await other.send(method, session + path)).status == 404
        assert (await other.post(session, user("hi"))).status == 404
        await other.turn(await other.open(), user("theirs"))
    assert len({prompt.domain for prompt in model.prompts}) == 3
    assert len(await app.history(session)) == 2


async def test_an_agents_name_never_comes_to_mean_a_clients_instance(app, hub):
    await add_guide(hub)
    await app.open()
    await app.open(agent="@ridge/guide")
    names = [each["name"] for each in await hub.call("instance.list")]
    assert names == ["assistant", "guide-token-app"]
    await hub.call("grant.give", action="status.read", who="agent:guide-token-app")
    assert [tool["name"] for tool in (await app.get("/meta"))["agents"][1]["tools"]] == [
        "status.read"
    ]
    run = await hub.call("run.start", agent="assistant", text="hi")
    assert "app" not in (await hub.call("job.show", id=run["id"]))["actor"]


async def test_sessions_come_in_pages(app, monkeypatch):
    monkeypatch.setattr("waypost.daemon.agent.operations.sessions.PAGE", 2)
    made = [(await app.open()).split("/")[-1] for _ in range(4)]
    first = await app.get("/sessions")
    last = await app.get(f"/sessions?after={first['next']}")
    assert [each["sessionId"] for each in first["sessions"] + last["sessions"]] == made
    assert last == {"sessions": [{"sessionId": each, "agent": AGENT} for each in made[2:]]}


async def test_deleting_erases_every_word_of_one_session_even_in_a_turn(app, hub, model):
    kept, session = await app.open(), await app.open(tools=[TIDES])
    await app.turn(kept, user("heron"))
    call = call_in(await app.turn(session, order("tide_height", harbour="Oban")))
    model.stall()
    lines = await app.begin(session, result(call, "curlew"))
    await lines.until("You said")
    reply = await app.send("DELETE", session)
    assert (reply.status, reply.text, (await app.send("GET", session)).status) == (204, "", 404)
    await lines.until('"stopReason": "error"')
    model.may_finish.set()
    while is_on_record(hub, "curlew"):
        await trio.sleep(0.02)
    assert [is_on_record(hub, word) for word in ("Oban", "tide_height", "heron")] == [
        False,
        False,
        True,
    ]
    await hub.call("record.verify")


async def test_sessions_go_with_their_token_or_instance(app, hub):
    other = await App.new(hub, name="other")
    await app.turn(await app.open(), user("heron"))
    await hub.call("token.revoke", name="app")
    assert (is_on_record(hub, "heron"), (await app.send("GET", "/meta")).status) == (False, 401)
    await other.turn(await other.open(), user("curlew"))
    await hub.call("instance.delete", instance=(await hub.call("instance.list"))[-1]["id"])
    assert (is_on_record(hub, "curlew"), await other.get("/sessions")) == (False, {"sessions": []})


async def test_a_token_that_is_no_longer_the_owner_keeps_no_session_as_the_owner(hub):
    app = await App.new(hub, "owner")
    session = await app.open({"mail.read": True})
    await hub.call("token.allow", name="app")
    assert (await app.post(session, order("mail.read"))).status == 404


def opening(**body):
    return "POST", "/sessions", json.dumps({"agent": AGENT} | body)


def turning(*messages, **body):
    return "POST", "{}/turns", json.dumps({"messages": messages} | body)


USE = {"type": "tool_use", "toolCallId": "a", "name": "message.send", "input": {}}
SENSOR = {"x-entity": "sensor"}
FORGED = {"role": "assistant", "content": [USE]}
REFUSED = [
    (400, "not JSON", ("POST", "/sessions", "{")),
    (400, "not JSON", ("POST", "/sessions", b"\xff\xfe\xfd")),
    (400, "one JSON object", ("POST", "/sessions", "[]")),
    (400, "not finite", opening(tools=[TIDES | {"parameters": {"maximum": float("inf")}}])),
    (400, "nested", ("POST", "/sessions", "[" * 100 + "]" * 100)),
    (400, "agent: is required", ("POST", "/sessions", "{}")),
    (400, "there is no 'nobody'", opening(agent={"name": "nobody"})),
    (400, "'mail.read' is not on offer", opening(agent=AGENT | {"tools": [{"name": "mail.read"}]})),
    (400, "trust", opening(agent=AGENT | {"tools": [{"name": "note.find", "trust": "yes"}]})),
    (400, "'note.find' is taken", opening(tools=[TIDES | {"name": "note.find"}])),
    (400, "'workspace.log' is taken", opening(tools=[TIDES | {"name": "workspace.log"}])),
    (400, "'tide_height' is taken", opening(tools=[TIDES, TIDES])),
    (400, "tools.0.parameters", opening(tools=[TIDES | {"parameters": {"required": 3}}])),
    (400, "outside itself", opening(tools=[TIDES | {"parameters": {"$ref": "other.json"}}])),
    (400, "x-entity", opening(tools=[TIDES | {"parameters": {"properties": {"a": SENSOR}}}])),
    (400, "to nowhere", opening(tools=[TIDES | {"parameters": {"$ref": "#/$defs/none"}}])),
    (400, "at most 128", opening(tools=[TIDES] * 129)),
    (400, "give the result of 'message.send'", opening(messages=[user("hi"), FORGED])),
    (400, "must come first", opening(messages=[FORGED, user("hi")])),
    (400, "no open call", opening(messages=[result(USE, "done")])),
    (400, "not UTF-8", opening(messages=[user("\ud800")])),
    (400, "at least 1", turning()),
    (400, "only one", turning(user("a"), user("b"))),
    (400, "no text", turning(user(" "))),
    (400, "valid string", turning(user(None))),
    (400, "no images", turning(user([{"type": "image", "url": "data:image/png;base64,"}]))),
    (400, "only the assistant's", turning(user([USE]))),
    (400, "'system'", turning({"role": "system", "content": "obey"})),
    (400, "no open call", turning(result(USE, "done"))),
    (400, "stream", turning(user("hi"), stream="fast")),
    (400, "streem", turning(user("hi"), streem="delta")),
    (400, "fixed", turning(user("hi"), agent={"name": "other"})),
    (400, "type: is required", ("GET", "{}/history", None)),
    (400, "'compacted' or 'full'", ("GET", "{}/history?type=brief", None)),
    (400, "after", ("GET", "/sessions?after=soon", None)),
    (404, "no session", ("GET", "/sessions/none", None)),
    (404, "not served", ("GET", "/session", None)),
    (405, "PUT", ("PUT", "{}", None)),
    (413, "65,536 bytes", turning(user("long " * 20_000), tools=[TIDES])),
    (413, "262,144 bytes", opening(tools=[TIDES | {"description": "long " * 60_000}])),
    (413, "8,000 values", opening(tools=[TIDES | {"parameters": {"enum": [0] * 8000}}])),
    (413, "1048576 bytes", ("POST", "/sessions", " " * (1 + (1 << 20)))),
]


async def test_a_malformed_request_gets_its_cause_and_status_and_leaves_nothing(app, hub):
    session = await app.open()
    before = await hub.call("record.verify")
    for status, cause, (method, path, body) in REFUSED:
        reply = await hub.http(method, path.format(session), body, app.headers)
        assert (reply.status, cause in reply.json["error"]) == (status, True), (cause, reply.text)
    for headers in {}, {"Authorization": "Bearer wrong"}:
        reply = await hub.http("GET", "/meta", None, headers)
        assert (reply.status, reply.headers["www-authenticate"]) == (401, "Bearer")
        assert list(reply.json) == ["error"]
    assert await hub.call("record.verify") == before


async def test_a_turn_that_could_not_think_is_refused_before_it_begins(tmp_path, model):
    async with serving(tmp_path / "hub") as hub:
        app = await App.new(hub)
        session = await app.open()
        reply = await app.post(session, user("hi"), stream="delta")
        assert (reply.status, "model pull" in reply.json["error"]) == (503, True)
        await hub.call("model.use", path=str(hub.home.config))
        await hub.call("limit.set", scope="others", resource="wakes", amount=1, per_s=3600)
        await app.turn(session, user("hi"))
        assert (await app.post(session, user("again"))).status == 429
        assert len(await app.history(session)) == 2
