"""Packages made on the spot, and runs on the real loop with a scripted model."""

import base64
import io
import json
import zipfile

import trio

from tests.daemon.safety.helpers import Model, VirtualTurns, in_shell, use_a_model
from waypost.daemon.agent.thinking.agent_loop import AgentLoop
from waypost.daemon.serve import api
from waypost.providers.contract.models import Answer, Call

ALL_TOOLS = ["output", "log", "note", "pin", "publish_document"]


def form(required=(), **properties):
    return {"schema": {"type": "object", "properties": properties, "required": [*required]}}


def agent(name="@farm/log", version="1.0.0", actions=(), prompt="Keep the log.", **fields):
    manifest = {"name": name, "version": version, "type": "agent", "schema_version": "2.0"}
    manifest |= {"display_name": "Log", "author": "Farm"}
    manifest |= {"_meta": {"waypost": {"actions": [*actions]}}} | fields
    return {"manifest.json": json.dumps(manifest), "prompt.md": prompt}


def skill(name="@farm/tone", version="1.0.0", **fields):
    manifest = {"name": name, "version": version, "type": "skill", **fields}
    text = f"---\nname: tone\ndescription: How to write\n---\nBe brief, says {version}."
    return {"manifest.json": json.dumps(manifest), "SKILL.md": text}


def zipped(files, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for path, content in files.items():
            archive.writestr(path, content)
    return buffer.getvalue()


def unzipped(archive):
    with zipfile.ZipFile(io.BytesIO(archive)) as opened:
        return {name: opened.read(name) for name in opened.namelist()}


def b64(content):
    return base64.b64encode(content.encode() if isinstance(content, str) else content).decode()


def install(node, package, **options):
    archive = package if isinstance(package, bytes) else zipped(package)
    return node.call("agent.import", archive=b64(archive), **options)


def export(node, name, **options):
    return base64.b64decode(node.call("agent.export", agent=name, **options)["archive"])


def put(node, instance, name, content, **options):
    return node.call("instance.put", instance=instance, name=name, content=b64(content), **options)


def read(node, instance, name, **options):
    entry = node.call("instance.get", instance=instance, name=name, **options)
    return base64.b64decode(entry["content"]).decode()


def use(tool, /, **args):
    """The model calls a tool, and wants to see the result."""
    return Answer(Call(tool if "." in tool else f"workspace.{tool}", args), 100, wants_results=True)


def serve(node, model, main):
    async def shell(turns, nursery):
        agent = AgentLoop(turns, model)
        nursery.start_soon(agent.run)
        result = await main(api.Runtime(turns, lambda: agent, {}, None))
        await trio.sleep(0.01)
        return result

    use_a_model(node)
    return in_shell(node, shell)


def run(node, name, *answers, model=None, **params):
    """With `answers`, the model gives those and then has nothing more to do."""
    model = model or Model(*answers, None, None)
    params = {"agent": name, **params}
    return serve(node, model, lambda runtime: api.dispatch(runtime, "owner", "agent.run", params))


def evaluating(node, model, method, **params):
    """On the real clock, since a sandbox's turns are taken on a thread."""

    async def call():
        turns = VirtualTurns(node)
        runtime = api.Runtime(turns, lambda: AgentLoop(turns, model), {}, None)
        return await api.dispatch(runtime, "owner", method, params)

    use_a_model(node)
    return trio.run(call)
