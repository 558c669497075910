"""The official client against `waypost mcp`."""

import json

import pytest
import trio

mcp = pytest.importorskip("mcp")


def assistant(hub, token):
    program, *args = [*hub.command, "mcp"]
    env = {"WAYPOST_TOKEN": token}
    return mcp.Client(mcp.StdioServerParameters(command=program, args=args, env=env))


async def use(client, tool, **args):
    result = await client.call_tool(tool, args)
    assert not result.is_error, result
    return json.loads(result.content[0].text)


async def complaint(client, tool, **args):
    result = await client.call_tool(tool, args)
    assert result.is_error
    return result.content[0].text


async def test_an_assistant_has_just_its_tokens_rights(stage, patience):
    hub, maya = await stage.team("Hub", "Maya")
    stage.meet(hub, maya)
    await hub.call("sensor.add", name="tank", source="push")
    await hub.call("sensor.push", name="tank", value=41)
    await hub.call("app.install", name="checklist", inputs={})
    allow = ["mail.inbox", "sensor.read", "app.view", "app.press"]
    token = (await hub.call("token.new", name="helper", allow=allow))["token"]
    await hub.call("grant.give", action="message.send", who="token:helper", tier=3)

    with patience():
        await maya.reaches(await maya.send("Hub", "how full is the tank?"), "delivered")
        async with assistant(hub, token) as client:
            assert {tool.name for tool in (await client.list_tools()).tools} == {
                *("mail_inbox", "mail_outbox", "trace", "message_send"),
                *("sensor_read", "app_view", "app_press"),
            }
            assert (await use(client, "mail_inbox"))[0]["text"] == "how full is the tank?"
            assert "41" in (await use(client, "sensor_read", sensor="tank"))["result"]
            await use(client, "app_press", name="checklist", button="add", values={"task": "oil"})
            assert "oil" in json.dumps(await use(client, "app_view", name="checklist"))

            step = await use(client, "message_send", to="Maya", text="41")
            assert (step["held"], step["actor"]) == (True, "token:helper")
            assert "no tool" in await complaint(client, "step_approve", id=step["id"])
            await hub.call("step.approve", id=step["id"])
            await hub.reaches(step["id"], "delivered")
            assert (await use(client, "trace", id=step["id"]))["state"] == "delivered"

            assert "text: is required" in await complaint(client, "message_send", to="Maya")
            await hub.call("token.revoke", name="helper")
            assert "revoked" in await complaint(client, "mail_inbox")
    events = (await hub.call("events.read", after=0, limit=500))["events"]
    assert "helper did this, through app.press" in [event["text"] for event in events]


async def test_it_never_serves_as_the_owner(stage):
    hub = stage.make("Hub")
    await hub.start()
    owners = (await hub.call("token.new", name="mine", allow=["owner"]))["token"]
    for token, cause in ("", "set WAYPOST_TOKEN"), ("0", "unknown"), (owners, "as the owner"):
        done = await trio.run_process(
            [*hub.command, "mcp"], env={"WAYPOST_TOKEN": token}, capture_stderr=True, check=False
        )
        assert done.returncode == 1
        assert cause in done.stderr.decode()


def test_each_tool_has_a_short_name_of_its_own():
    from waypost.tools.mcp_server import tool_names

    long = "mcp.x." + "a" * 100
    names = tool_names(["mail.inbox", "mcp.x.a.b", "mcp.x.a_b", f"{long}1", f"{long}2"])
    assert (names[0], len({*names}), max(map(len, names))) == ("mail_inbox", 5, 64)
