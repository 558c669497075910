import json
from functools import partial

import trio
from click.testing import CliRunner
from paho.mqtt import publish

from tests.providers.mqtt.helpers import Mosquitto, needs_mosquitto
from waypost.tools.cli.budget import budget
from waypost.tools.cli.sensors import sensor
from waypost.tools.stage import until


async def run(daemon, command, *words):
    invoke = partial(CliRunner().invoke, command, words, obj=daemon.home, catch_exceptions=False)
    return (await trio.to_thread.run_sync(invoke)).output


async def reads(daemon, name, value):
    async def check():
        return (await daemon.call("sensor.read", name=name))["value"] == value

    await until(check)


async def has_problem(daemon, name, problem):
    async def check():
        return (await daemon.call("sensor.read", name=name))["problem"].partition(";")[0] == problem

    await until(check)


async def test_a_file_and_a_radio_feed_a_running_node(stage, tmp_path, patience):
    with patience():
        (hub,) = await stage.team("Hub")
        assert b"no sensor is the battery" in (await hub.cli("status")).stdout
        level = tmp_path / "tank.json"
        words = "--field", "level", "--unit", "%", "--every", "1s", "--stale-after", "1h"
        await run(hub, sensor, "add", "tank", str(level), *words)
        level.write_text('{"level": 71}')
        await reads(hub, "tank", 71)
        assert (await run(hub, sensor, "read", "Tank")).startswith("tank: 71 %, ")

        words = "--field", "voltage", "--battery", "li-ion", "--capacity-wh", "100"
        await run(hub, sensor, "add", "cell", "radio", *words)
        stage.radios["Hub"].send_telemetry("device", voltage=3.75)
        await reads(hub, "cell", 3.75)
        assert "Battery: 54 % (cell), about 15 h left" in await run(hub, budget)
        stage.radios["Hub"].send_telemetry("device", voltage=3.5)
        await reads(hub, "cell", 3.5)
        assert b"background work is paused" in (await hub.cli("status")).stdout
        pause = "background work is paused to save energy: the battery fell below 30 %"
        await has_problem(hub, "tank", pause)

        await run(hub, sensor, "remove", "tank")
        assert [each["name"] for each in json.loads(await run(hub, sensor, "list", "--json"))] == [
            "cell"
        ]
        assert "cell (battery)" in await run(hub, sensor, "list")
        assert "3.5" in await run(hub, sensor, "history", "cell")


@needs_mosquitto
async def test_a_topic_feeds_a_sensor_that_was_added_before_the_start(stage, tmp_path, patience):
    hub = stage.make("Hub")
    with patience():
        async with Mosquitto(tmp_path) as broker:
            await run(hub, sensor, "add", "shed", broker.url, "--topic", "s/+", "--field", "t")
            await hub.start()
            await has_problem(hub, "shed", "cannot use the broker: connection refused")
            assert b"shed is empty: cannot use the broker" in (await hub.cli("doctor")).stdout
            await broker.start()
            await has_problem(hub, "shed", "")
            message = partial(publish.single, hostname="127.0.0.1", port=broker.port, retain=True)
            await trio.to_thread.run_sync(message, "s/1", '{"t": -3.5}')
            await reads(hub, "shed", -3.5)


@needs_mosquitto
async def test_a_retained_value_is_never_fresh(stage, tmp_path, patience):
    hub = stage.make("Hub")

    async def tell(retain=False, **payload):
        message = partial(publish.single, hostname="127.0.0.1", port=broker.port, retain=retain)
        await trio.to_thread.run_sync(message, "yard", json.dumps(payload))

    async def shed(*fields):
        reading = await hub.call("sensor.read", name="shed")
        return tuple(reading[field] for field in fields)

    with patience():
        async with Mosquitto(tmp_path) as broker:
            await broker.start()
            await tell(retain=True, id="shed", t=4)
            words = "--topic", "yard", "--field", "t", "--where", "id=shed"
            await run(hub, sensor, "add", "shed", broker.url, *words)
            await hub.start()
            await reads(hub, "shed", 4)
            assert await shed("state", "age_s") == ("stale", None)
            assert "unknown" in await run(hub, sensor, "list")
            await tell(id="shed", t=5)
            await reads(hub, "shed", 5)
            assert await shed("state") == ("fresh",)


async def test_the_configs_time_zone_is_the_daemons(stage, patience):
    hub = stage.make("Hub")
    hub.home.config.write_text('name = "Hub"\ntimezone = "asia/kathmandu"\n')
    with patience():
        await hub.start()
        args = {"text": "feed the goats", "when": "tomorrow at 7 pm"}
        step = await hub.call("step.run", action="reminder.create", args=args)
    assert step["args"]["when"].endswith("T19:00:00+05:45")
