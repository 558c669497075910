"""An AAP client on real HTTP, and a model that does as it is told."""

import json
from contextlib import asynccontextmanager
from urllib.parse import urlsplit

import trio

from tests.daemon.serve.clients.helpers import Lines, Served
from waypost.daemon.serve import node
from waypost.providers.contract.models import Answer, Call

TIDES = {
    "name": "tide_height",
    "description": "Get the height of the tide at a harbour.",
    "parameters": {
        "type": "object",
        "properties": {"harbour": {"type": "string", "description": "The harbour's name."}},
        "required": ["harbour"],
    },
}
ASSISTANT = "@waypost/assistant"


class Obedient:
    """Takes `TOOL {arguments}` as that call. In words, it repeats the last remark."""

    def __init__(self):
        self.prompts = []
        self.midway = trio.Event()
        self.may_finish = trio.Event()
        self.may_finish.set()

    async def propose(self, path, prompt):
        self.prompts.append(prompt)
        tool, _, args = prompt.request.partition(" {")
        return Answer(Call(tool, json.loads("{" + args)) if args else None, 1)

    async def write(self, path, prompt, on_text):
        self.prompts.append(prompt)
        on_text("You said: ")
        self.midway.set()
        await self.may_finish.wait()
        on_text(said := prompt.dialogue[-1].text)
        return Answer(None, 1, text=f"You said: {said}")

    def stall(self):
        self.midway, self.may_finish = trio.Event(), trio.Event()


def user(text):
    return {"role": "user", "content": text}


def order(tool, **args):
    return user(f"{tool} {json.dumps(args)}")


def result(call, text):
    return {"role": "tool", "toolCallId": call["toolCallId"], "content": text}


def ruling(call, granted=True, **more):
    return {"role": "tool_permission", "toolCallId": call["toolCallId"], "granted": granted, **more}


def call_in(turn):
    assert turn["stopReason"] == "tool_use", turn
    return turn["messages"][-1]["content"][0]


def events(text):
    frames = [frame.split("\n") for frame in text.split("\n\n") if frame.startswith("event")]
    return [
        (name.removeprefix("event: "), json.loads(data.removeprefix("data: ")))
        for name, data in frames
    ]


class App:
    def __init__(self, hub, headers):
        self.hub, self.headers = hub, headers

    @classmethod
    async def new(cls, hub, *allow, name="app"):
        return cls(hub, await hub.token(*allow, name=name))

    async def send(self, method, path, **body):
        return await self.hub.http(method, path, json.dumps(body) if body else None, self.headers)

    async def get(self, path):
        reply = await self.send("GET", path)
        assert reply.status == 200, reply.text
        return reply.json

    async def open(self, trust=None, agent=ASSISTANT, options=None, **body):
        """Returns the session's path."""
        config = {"name": agent} | ({"options": options} if options else {})
        if trust:
            config["tools"] = [{"name": name, "trust": is_so} for name, is_so in trust.items()]
        reply = await self.send("POST", "/sessions", agent=config, **body)
        assert reply.status == 201, reply.text
        return f"/sessions/{reply.json['sessionId']}"

    async def post(self, session, *messages, **body):
        return await self.send("POST", f"{session}/turns", messages=messages, **body)

    async def turn(self, session, *messages, **body):
        reply = await self.post(session, *messages, **body)
        assert reply.status == 200, reply.text
        return events(reply.text) if "stream" in body else reply.json

    async def history(self, session):
        return (await self.get(f"{session}/history?type=full"))["history"]["full"]

    async def begin(self, session, *messages):
        """A streamed turn, to be read line by line. HTTP/1.0, so that it is not chunked."""
        url, body = urlsplit(self.hub.url), json.dumps({"messages": messages, "stream": "delta"})
        headers = {"Host": url.netloc, "Content-Length": len(body), **self.headers}
        head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        lines = Lines(await trio.open_tcp_stream(url.hostname, url.port))
        await lines.stream.send_all(f"POST {session}/turns HTTP/1.0\r\n{head}\r\n{body}".encode())
        return lines

    async def wait_for(self, session, count):
        while len(history := await self.history(session)) < count:
            await trio.sleep(0.02)
        return history


@asynccontextmanager
async def restarted(home):
    async with node.running(home, node.open_core(home)):
        served = Served(home)
        served.url = (await served.call("status"))["http"]["urls"][-1]
        with trio.fail_after(120):
            yield served


async def equip(hub):
    """Gives it a model's file, and a contact."""
    (path := hub.home.path / "model.gguf").touch()
    await hub.call("model.use", path=str(path))
    maya = node.Home(hub.home.path.with_name("maya"))
    node.create(maya, "Maya", [])
    await hub.call("contact.add", card=node.call_offline(maya, "contact.card", {})["card"])
    return hub
