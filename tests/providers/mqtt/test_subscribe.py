import pytest
import trio

from tests.providers.mqtt.helpers import needs_mosquitto
from waypost.providers import mqtt
from waypost.providers.contract.errors import Refusal
from waypost.providers.mqtt.broker import Broker
from waypost.providers.mqtt.session import MAX_PACKET_BYTES, open_session


@needs_mosquitto
async def test_a_subscription_outlasts_the_broker_and_skips_what_is_too_long(
    broker, nursery, patience
):
    heard_in, heard = trio.open_memory_channel(100)
    problems_in, problems = trio.open_memory_channel(100)
    nursery.start_soon(mqtt.subscribe, broker.url, "shed/+", {}, heard_in.send, problems_in.send)
    for reading in (b"12.6", b"12.4"):
        with patience():
            while "connection refused" not in await problems.receive():
                pass
        await broker.start()
        with patience():
            async with open_session(Broker.parse(broker.url), {}) as sensor:
                while not heard.statistics().current_buffer_used:
                    await sensor.publish("house/volts", b"230")
                    await sensor.publish("shed/photo", bytes(MAX_PACKET_BYTES))
                    await sensor.publish("shed/volts", reading)
                    await trio.sleep(0.05)
                await sensor.publish("shed/volts", b"end")
                while (payload := (await heard.receive()).payload) != b"end":
                    assert payload == reading
        await broker.kill()


@pytest.mark.parametrize("topic", ["", "a/#/b", "a+", "a/b#", "a\0", "a" * 2000])
def test_a_malformed_topic_is_refused(topic):
    with pytest.raises(Refusal, match="not an MQTT topic"):
        mqtt.check_topic(topic)
