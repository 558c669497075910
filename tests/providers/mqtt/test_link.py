import subprocess
import sys

import pytest
import trio

from tests.providers.mqtt.helpers import make_certificate, needs_mosquitto
from tests.providers.running import Running
from waypost.mesh import LinkKind
from waypost.providers import mqtt
from waypost.providers.contract.errors import Refusal
from waypost.providers.contract.links import NotSent
from waypost.providers.mqtt import link, session
from waypost.providers.mqtt.broker import Broker
from waypost.providers.network.medium import MAX_FRAME_BYTES


@needs_mosquitto
async def test_a_unicast_reaches_one_hub_and_a_broadcast_all_on_its_topic(broker, nursery):
    await broker.start()
    a, b, c = (Running(nursery, broker.url) for _ in range(3))
    elsewhere = Running(nursery, f"{broker.url}/another/team")
    for hub in (a, b, c, elsewhere):
        assert (await hub.up()).kind is LinkKind.BROKER
    await elsewhere.send(b"not for this team")
    await a.send(longest := bytes(MAX_FRAME_BYTES), to=b)
    await a.send(b"all")
    assert [await b.frame(), await b.frame()] == [(a.address, longest), (a.address, b"all")]
    assert await c.frame() == (a.address, b"all")
    await c.send(b"reply", to=a)
    assert await a.frame() == (c.address, b"reply")
    with pytest.raises(NotSent, match="at most"):
        await a.send(longest + b"!")


@needs_mosquitto
async def test_an_outage_is_reported_and_ends_by_itself(broker, nursery):
    hub = Running(nursery, broker.url)
    assert "connection refused" in await hub.down()
    for _ in range(2):
        with pytest.raises(NotSent):
            await hub.send(b"lost")
        await broker.start()
        await hub.up()
        await broker.kill()
        await hub.down()


@needs_mosquitto
async def test_a_frozen_broker_is_noticed(broker, nursery, monkeypatch):
    monkeypatch.setattr(session, "_KEEPALIVE_S", 1)
    await broker.start()
    hub = Running(nursery, broker.url)
    await hub.up()
    broker.freeze()
    assert "stopped answering" in await hub.down()


@needs_mosquitto
async def test_tls_needs_a_trusted_certificate_for_that_host(broker, nursery, tmp_path):
    real, other = make_certificate(tmp_path, "real"), make_certificate(tmp_path, "other")
    broker.require_tls(real)
    await broker.start()
    url = f"mqtts://127.0.0.1:{broker.port}"
    for wrong, cause in {
        url: "certificate is not trusted",
        f"{url}?ca={other}": "certificate is not trusted",
        f"mqtts://localhost:{broker.port}?ca={real}": "Hostname mismatch",
        f"{url}?ca={tmp_path}/absent.pem": "absent.pem is not a readable PEM",
    }.items():
        assert cause in await Running(nursery, wrong).down()
    await Running(nursery, f"{url}?ca={real}").up()


@needs_mosquitto
async def test_a_password_goes_only_where_it_was_meant_to(broker, nursery):
    broker.require_password("hub", "pässword")
    await broker.start()
    place = f"hub@127.0.0.1:{broker.port}"
    for credentials, mend in [
        ({f"mqtt://{place}": b"wrong"}, "change the password"),
        ({f"mqtts://{place}": "pässword".encode()}, "set the password"),
    ]:
        reason = await Running(nursery, f"mqtt://{place}", credentials).down()
        assert "refused the login (not authorized)" in reason and mend in reason
    up = await Running(nursery, f"mqtt://{place}", {f"mqtt://{place}": "pässword".encode()}).up()
    assert "in the clear" in up.warning


@needs_mosquitto
async def test_a_broker_that_silently_drops_our_messages_is_not_up(broker, nursery, monkeypatch):
    monkeypatch.setattr(link, "CONNECT_S", 0.2)
    broker.restrict("topic read waypost/#\n")
    await broker.start()
    assert "does not let this user use waypost/#" in await Running(nursery, broker.url).down()


@pytest.mark.parametrize(
    "reply",
    [
        b"HTTP/1.1 400 Bad Request\r\n\r\n" * 9,
        b"\x20\x02\x00\x01",
        b"\x30\xff\xff\xff\x7fx",
        b"\x20\0",
    ],
    ids=["web server", "MQTT 3", "endless packet", "empty answer"],
)
async def test_a_server_that_is_no_broker_is_an_outage(nursery, reply):
    async def answer(stream):
        await stream.receive_some()
        await stream.send_all(reply)
        await trio.sleep_forever()

    listeners = await trio.open_tcp_listeners(0, host="127.0.0.1")
    nursery.start_soon(trio.serve_listeners, answer, listeners)
    hub = Running(nursery, f"mqtt://127.0.0.1:{listeners[0].socket.getsockname()[1]}")
    assert "no answer" not in await hub.down()


def test_a_url_may_be_typed_in_many_ways():
    assert Broker.parse(" MQTTS://a%40b@Example.org/team/?CA=/etc/a+b.pem ") == Broker(
        "example.org", 8883, True, "a@b", "team", "/etc/a+b.pem"
    )
    assert Broker.parse("mqtt://[::1]").password_name == "mqtt://@[::1]:1883"


@pytest.mark.parametrize(
    "url",
    [
        "mqtt://me:hunter2@host",
        "mqtt://me:hunter2/x@host",
        "mqtt://host?password=hunter2",
        "mqtt://",
        "mqtt://host:70000",
        "mqtt://host/a/+",
        "mqtt://host/a/#",
        "mqtt://host?ca=/ca.pem",
        "mqtts://host?ca=ca.pem",
        "mqtts://host?ca=/a%00",
    ],
)
def test_a_bad_url_is_refused_and_not_repeated(url):
    with pytest.raises(Refusal, match="write it as mqtts://") as refusal:
        mqtt.check_url(url)
    assert "hunter2" not in str(refusal.value)


def test_checking_urls_loads_nothing_heavy():
    program = """if True:
        import sys
        from waypost.providers.links import check_url, open_link
        check_url("mqtts://host"), check_url("lan://?discover")
        assert not {"trio", "paho", "zeroconf"} & sys.modules.keys()
        open_link("lan://?listen", "waypost")
        assert "zeroconf" not in sys.modules"""
    subprocess.run([sys.executable, "-c", program], check=True)
