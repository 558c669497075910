"""Remote models on loopback: llama.cpp's own server, and one that answers as it is told."""

import json
import os
import shutil
import socket
import subprocess
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx2
import pytest
import trio

from tests.daemon.serve.clients.helpers import refusal, serving
from tests.providers.models.helpers import quietly
from waypost.daemon.agent.thinking.model_host import ModelHost
from waypost.daemon.kernel.secret_store import NAMED, read_secrets, write_secrets
from waypost.providers.contract.errors import Refusal
from waypost.providers.contract.models import Answer, Call, Prompt, Tool
from waypost.providers.models import remote

KEY = "sk-a-long-key"
FIND = "note.find", {"words": "code"}
WRITE = "note.write", {"text": "from afar"}


def completion(action, args, again=False):
    content = json.dumps({"call": {"action": action, "args": args}, "again": again})
    return json.dumps({"choices": [{"message": {"content": content}}]})


class Scripted(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.heard.append(self.rfile.read(int(self.headers["Content-Length"])).decode())
        reply = self.server.replies.pop(0)
        self.send_response(reply if isinstance(reply, int) else 200)
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        with suppress(ConnectionError):
            self.wfile.write(str(reply).encode())


@pytest.fixture
def server():
    with HTTPServer(("127.0.0.1", 0), Scripted) as server:
        server.heard, server.replies, server.url = [], [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
async def hub(tmp_path, monkeypatch):
    async def propose(self, path, prompt):
        return Answer(Call("note.write", {"text": "from here"}), 1)

    monkeypatch.setattr(ModelHost, "propose", propose)
    (local := tmp_path / "local.gguf").touch()
    async with serving(tmp_path / "hub") as hub:
        await hub.call("model.use", path=str(local))
        write_secrets(hub.home, read_secrets(hub.home) | {NAMED + "key": KEY.encode()})
        yield hub


async def ask(hub, text="do it", **options):
    return await hub.call("agent.ask", text=text, **options)


async def author(hub):
    return (await ask(hub))["steps"][-1]["args"]["text"]


async def answerers(hub, answer):
    events = (await hub.call("trace", id=answer["job"]))["events"]
    return [each["text"].split()[-1] for each in events if each["kind"] == "agent.answered"]


async def test_private_data_goes_only_under_a_grant_that_names_the_server(hub, server):
    await hub.call("step.run", action="note.write", args={"text": "the code is 4711"})
    await hub.call("model.connect", name="laptop", url=server.url)
    server.replies = [completion(*FIND, again=True)]
    assert await answerers(hub, await ask(hub)) == ["model:laptop", "local"]
    assert "4711" not in str(server.heard)

    await hub.call("grant.give", action="note.find", to=["model:laptop"])
    server.replies = [completion(*FIND, again=True), completion(*WRITE)]
    assert await answerers(hub, await ask(hub)) == ["model:laptop"] * 2
    assert "4711" in server.heard[-1]

    await hub.call("model.connect", name="laptop", url=f"{server.url}/another")
    server.heard, server.replies = [], [completion(*FIND, again=True)]
    assert await author(hub) == "from here"
    assert "4711" not in str(server.heard)


async def test_only_those_who_were_named_use_it_and_not_in_a_halt(hub, server):
    token = await hub.token("agent.ask", "note.write")
    await hub.call("model.connect", name="laptop", url=server.url, who=["token:app"])
    assert await author(hub) == "from here"
    server.replies = [completion(*WRITE)]
    answer = (await hub.rpc(token, "agent.ask", text="do it")).json["result"]
    assert answer["steps"][0]["args"] == WRITE[1]
    await hub.call("authority.halt")
    await hub.rpc(token, "agent.ask", text="do it")
    assert len(server.heard) == 1


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (307, "HTTP 307"),
        ("<html>", "not the JSON"),
        (completion("note.write", {"text": "\ud800"}), "not the JSON"),
        (completion("emergency.call", {}), "not offered"),
        ("0" * (2 << 20), "has over"),
    ],
    ids=range(5),
)
async def test_a_bad_answer_falls_back_and_the_server_is_left_alone(hub, server, reply, cause):
    await hub.call("model.connect", name="laptop", url=server.url)
    server.replies = [reply]
    assert [await author(hub), await author(hub)] == ["from here"] * 2
    assert len(server.heard) == 1
    assert cause in (await hub.call("model.servers"))[0]["problem"]


async def test_a_silent_server_is_passed_over_for_the_next(hub, server):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        await hub.call("model.connect", name="asleep", url=url, timeout_s=1)
        await hub.call("model.connect", name="laptop", url=server.url)
        server.replies = [completion(*WRITE)]
        assert await author(hub) == "from afar"


async def test_a_recipient_whom_the_request_does_not_name_is_asked_for(hub, server):
    await hub.call("model.connect", name="laptop", url=server.url)
    server.replies = [completion("message.send", {"to": "Maya", "text": "hello"})]
    assert (await ask(hub))["status"] == "clarify"


async def test_a_node_with_no_model_of_its_own_can_use_one(tmp_path, server):
    async with serving(tmp_path / "hub") as hub:
        await hub.call("model.connect", name="laptop", url=server.url)
        server.replies = [completion(*WRITE), 503]
        assert await author(hub) == "from afar"
        with pytest.raises(Refusal, match="no server answered"):
            await ask(hub)


async def test_a_node_with_no_model_says_what_kept_a_request_from_its_server(tmp_path, server):
    async with serving(tmp_path / "hub") as hub:
        await hub.token("agent.ask")
        await hub.call("model.connect", name="laptop", url=server.url, who=["token:app"])
        with pytest.raises(Refusal, match=r"grant model\.consult"):
            await ask(hub)
        await hub.call("model.connect", name="laptop", url=server.url)
        await hub.call("authority.halt")
        with pytest.raises(Refusal, match="no server may see"):
            await ask(hub)


async def test_a_form_may_not_be_left_out(server):
    form = Tool("output", "The record", {"type": "object", "properties": {}})
    for must_call in True, False:
        server.replies = [completion("output", {})]
        await remote.propose(server.url, "m", "", Prompt("hi", [form], must_call=must_call), 10)
        schema = json.loads(server.heard[-1])["response_format"]["json_schema"]["schema"]
        assert ({"type": "null"} in schema["properties"]["call"]["anyOf"]) is not must_call


def test_a_url_as_people_type_it(ana):
    for tail in "", "/", "/v1/", "/v1/chat/completions":
        shown = ana.call("model.connect", name="Laptop", url=f" HTTP://127.0.0.1:1{tail}")
        assert shown["url"] == "http://127.0.0.1:1/v1"
    for url in "127.0.0.1:1", "http://me:key@127.0.0.1:1", "http://127.0.0.1:1?key=1":
        assert refusal(ana.call, "model.connect", name="other", url=url).code == "invalid_url"
    ana.call("model.disconnect", name="laptop")
    assert "model" not in str(ana.call("grant.list"))


@pytest.fixture
async def llama_server():
    if not (program := shutil.which(os.environ.get("LLAMA_SERVER", "llama-server"))):
        pytest.skip("llama-server is not on PATH or named by LLAMA_SERVER; see .ci/run")
    pytest.importorskip("llama_cpp", reason="the llm extra is not installed")
    from waypost.providers.models.pull import pull

    model = pull("HuggingFaceTB/SmolLM2-135M-Instruct", quietly)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = f"--host 127.0.0.1 --port {port} --api-key {KEY} -c 4096 -t 1 -np 1".split()
    process = subprocess.Popen([program, "-m", model, *options])
    process.url = f"http://127.0.0.1:{port}"
    try:
        async with httpx2.AsyncClient(trust_env=False) as client:
            while process.poll() is None:
                with suppress(httpx2.TransportError):
                    if (await client.get(f"{process.url}/health")).is_success:
                        break
                await trio.sleep(0.1)
        yield process
    finally:
        process.kill()
        process.wait()


@pytest.mark.model
async def test_llama_cpps_own_server(llama_server, hub):
    await hub.call("model.connect", name="laptop", url=llama_server.url)
    assert await author(hub) == "from here"
    assert "check its key" in (await hub.call("model.servers"))[0]["problem"]

    await hub.call("model.connect", name="laptop", url=llama_server.url, key="key", timeout_s=100)
    for grant in await hub.call("grant.list"):  # So small a model cannot choose among many.
        if grant["action"] not in ("note.write", "model.consult"):
            await hub.call("grant.revoke", id=grant["id"])
    answer = await ask(hub, "Note that the north gate is open", dry_run=True)
    assert [step["action"] for step in answer["steps"]] == ["note.write"]
    assert "gate" in answer["steps"][0]["args"]["text"]
    assert await answerers(hub, answer) == ["model:laptop"]
    assert not any(KEY.encode() in each.read_bytes() for each in hub.home.path.glob("record.db*"))

    llama_server.kill()
    llama_server.wait()
    assert await author(hub) == "from here"
    assert "cannot be reached" in (await hub.call("model.servers"))[0]["problem"]
