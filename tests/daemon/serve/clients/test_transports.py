import json
import socket
import ssl
import subprocess
from contextlib import suppress
from urllib.parse import urlsplit
from urllib.request import HTTPCookieProcessor, HTTPSHandler, ProxyHandler, build_opener

import pytest
import trio

from tests.daemon.serve.clients.helpers import request, serving
from tests.leaks import falls_to, open_files
from waypost.daemon.agent.thinking.model_host import ModelHost
from waypost.daemon.kernel.words.addresses import Address
from waypost.daemon.serve.web.door import MAX_GUESSES
from waypost.mesh import Identity
from waypost.providers.contract.errors import Refusal
from waypost.providers.contract.models import Answer, Call

NOTE = {"action": "note.write", "args": {"text": "hello"}}


async def test_a_link_pairs_one_browser_until_it_is_revoked(hub):
    path = urlsplit((await hub.call("console.link"))["url"]).path
    assert (await hub.http("GET", path, headers={"Sec-Purpose": "prefetch"})).status == 503
    paired = await hub.http("GET", path)
    assert (paired.status, paired.headers["location"]) == (303, "/console/")
    assert "HttpOnly" in paired.headers["set-cookie"]
    assert (await hub.http("GET", path)).status == 401
    cookie = {"Cookie": paired.headers["set-cookie"].split(";")[0], "Origin": hub.url}
    caller = (await hub.rpc(cookie, "hello")).json["result"]["caller"]
    assert caller == {"name": "phone 1", "principal": "device:phone 1", "owner": True}
    stream = await hub.open_stream("", cookie)
    await stream.until("event: head")
    await hub.call("token.revoke", name="phone 1")
    assert "event: end" in await stream.until("revoked")
    assert (await hub.rpc(cookie, "hello")).status == 401


@pytest.mark.parametrize(
    ("headers", "status", "code"),
    [
        ({"Host": "other.example"}, 403, "foreign_host"),
        ({"Host": "[oops"}, 403, "foreign_host"),
        ({"Origin": "http://other.example"}, 403, "cross_site"),
        ({"Origin": "http://127.0.0.1:1"}, 403, "cross_site"),
        ({"Origin": "null"}, 403, "cross_site"),
        ({"Sec-Fetch-Site": "cross-site"}, 403, "cross_site"),
        ({"Content-Type": "text/plain"}, 415, "not_json"),
        ({"Authorization": ""}, 401, "unauthenticated"),
    ],
)
async def test_guards_refuse_before_anything_runs(hub, headers, status, code):
    token = await hub.token("owner")
    reply = await hub.rpc(token | headers, "step.run", **NOTE)
    assert (reply.status, reply.json["error"]["data"]["code"]) == (status, code)
    assert "default-src 'none'" in reply.headers["content-security-policy"]
    assert (await hub.call("record.search", kind="step"))["events"] == []


async def test_wrong_tokens_shut_an_address_out_but_one_stale_token_does_not(hub):
    token = await hub.token()
    for _ in range(MAX_GUESSES + 1):
        assert (await hub.rpc({"Authorization": "Bearer stale"}, "hello")).status == 401
    assert (await hub.rpc(token, "hello")).status == 200
    for number in range(MAX_GUESSES):
        await hub.rpc({"Authorization": f"Bearer {number}"}, "hello")
    assert (await hub.rpc(token, "hello")).status == 429


async def test_bad_bodies_get_typed_errors(hub):
    headers = await hub.token("owner") | {"Content-Type": "application/json"}
    deep = request("step.run", action="note.write", args=json.loads('{"a":' * 99 + "1" + "}" * 99))
    for body, code in [
        (b"\xff{", "parse_error"),
        (b"[]", "invalid_request"),
        (deep, "invalid_request"),
        (request("nope"), "unknown_method"),
        (request("mail.inbox", caller="owner"), "invalid_params"),
        (request("mail.inbox", idempotency_key=7), "invalid_params"),
        (b" " * (1 << 20) + b"{}", "too_large"),
    ]:
        assert (await hub.http("POST", "/rpc", body, headers)).json["error"]["data"]["code"] == code
    assert (await hub.http("GET", "/rpc/events?after=x", headers=headers)).status == 400


async def test_a_stream_catches_up_and_then_goes_live(hub):
    token = await hub.token("note.write")
    missed = (await hub.rpc(token, "step.run", **NOTE)).json["result"]["id"]
    stream = await hub.open_stream("?after=0", token)
    seq = json.loads((await stream.until(missed))[-1].removeprefix("data: "))["seq"]
    resumed = await hub.open_stream("?after=0", token | {"Last-Event-ID": seq})
    live = (await hub.rpc(token, "step.run", **NOTE)).json["result"]["id"]
    await stream.until(live)
    assert missed not in "".join(await resumed.until(live))


async def test_the_socket_takes_a_token_and_subscribes(hub):
    token = (await hub.call("token.new", name="app", allow=["note.write"]))["token"]
    lines = await hub.connect()
    assert (await lines.ask("hello", token="wrong"))["error"]["data"]["code"] == "unauthenticated"
    assert (await lines.ask("status"))["error"]["data"]["code"] == "unauthenticated"
    assert (await lines.ask("hello", token=token))["result"]["caller"]["name"] == "app"
    assert (await lines.ask("status"))["error"]["data"]["code"] == "denied_capability"
    step = (await lines.ask("step.run", **NOTE))["result"]
    assert (await lines.ask("events.subscribe", after=0))["result"] == {"seq": 0}
    event = json.loads((await lines.until(step["id"]))[-1])
    assert (event["method"], event["params"]["state"]) == ("event", "committed")


async def test_a_client_that_stops_reading_holds_up_nobody_and_misses_nothing(hub):
    stalled, busy = await hub.connect(), await hub.connect()
    await stalled.ask("events.subscribe", after=0)
    for _ in range(400):  # Their events are more than the socket's buffer holds.
        last = (await busy.ask("step.run", **NOTE))["result"]["id"]
    lines = await stalled.until(last)
    assert sum(map(len, lines)) > stalled.stream.getsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF)
    seqs = [each["params"]["seq"] for each in map(json.loads, lines) if each["method"] == "event"]
    assert seqs == list(range(1, len(seqs) + 1))


async def test_the_agent_acts_for_a_token_within_its_rights_and_once_for_a_key(hub, monkeypatch):
    prompts = []

    async def propose(_host, _model, prompt):
        prompts.append(prompt)
        return Answer(Call("message.send", {"to": prompt.request, "text": "hi"}), 1)

    monkeypatch.setattr(ModelHost, "propose", propose)
    await hub.call("model.use", path=__file__)
    for number, name in enumerate(["Maya", "Ivo"]):
        await hub.call("contact.add", card=str(Identity(number.to_bytes(32)).card(name, None)))
    made = await hub.call("token.new", name="app", allow=["agent.ask,message.send"], to=["Maya"])
    token = {"Authorization": f"Bearer {made['token']}"}

    async def ask(text):
        return (await hub.rpc(token, "agent.ask", text=text, idempotency_key=text)).json["result"]

    first = await ask("Maya")
    assert first["status"] == "held"
    assert await ask("Maya") == first
    assert [[tool.name for tool in prompt.tools] for prompt in prompts] == [["message.send"]]
    assert (await ask("Ivo"))["status"] == "refused"
    [held] = await hub.call("step.held")
    assert held["actor"] == "agent:assistant for token:app"


async def test_a_busy_port_stops_only_http(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        async with serving(tmp_path, f"127.0.0.1:{taken.getsockname()[1]}") as hub:
            with pytest.raises(Refusal, match="in use"):
                await hub.call("console.link")


async def test_tls_marks_the_cookie_secure(tmp_path):
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=waypost"
        " -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem"
    )
    await trio.run_process(command.split(), cwd=tmp_path, stderr=subprocess.DEVNULL)
    async with serving(tmp_path, cert="cert.pem", key="key.pem") as hub:
        trusting = HTTPSHandler(context=ssl.create_default_context(cafile=tmp_path / "cert.pem"))
        cookies = HTTPCookieProcessor()
        browser = build_opener(ProxyHandler({}), trusting, cookies)
        url = (await hub.call("console.link"))["url"]
        with await trio.to_thread.run_sync(browser.open, url) as page:
            assert page.url == f"{hub.url}/console/"
        assert [cookie.secure for cookie in cookies.cookiejar] == [True]


@pytest.mark.parametrize("typed", ["8080", ":8080", " 127.0.0.1:8080", "HTTP://127.0.0.1:8080/"])
def test_an_address_is_loopback_unless_it_says_otherwise(typed):
    assert Address.parse(typed) == ("127.0.0.1", 8080)


async def test_a_client_that_hangs_up_leaves_nothing_open(hub, monkeypatch):
    monkeypatch.setattr("hypercorn.Config.keep_alive_timeout", 3600)
    token, open_before = await hub.token(), open_files()
    for _ in range(10):
        await hub.rpc(token, "hello")
    await falls_to(open_before, open_files, within_s=20)


async def test_connections_past_the_limit_are_closed_until_one_ends(tmp_path, monkeypatch):
    monkeypatch.setattr("waypost.daemon.serve.web.server.MAX_CONNECTIONS", 1)
    async with serving(tmp_path) as hub:
        token = await hub.token()
        first = await hub.open_stream("", token)
        await first.until("event: head")
        with pytest.raises(ConnectionError):
            await hub.rpc(token, "hello")
        await first.stream.aclose()
        reply = None
        while reply is None:
            with suppress(ConnectionError):
                reply = await hub.rpc(token, "hello")
        assert reply.status == 200


async def test_slow_work_stops_when_its_caller_hangs_up(hub, monkeypatch, patience):
    async def endless(*call):
        began.set()
        try:
            await trio.sleep_forever()
        finally:
            stopped.set()

    began, stopped, caller = trio.Event(), trio.Event(), await hub.connect()
    assert "result" in await caller.ask("hello")
    monkeypatch.setattr("waypost.daemon.serve.rpc.server.dispatch", endless)
    await caller.send(request("agent.ask"))
    with patience():
        await began.wait()
        await caller.stream.aclose()
        await stopped.wait()
