from contextlib import suppress

import pytest
import trio

from tests.providers.running import Running, free_port
from waypost.mesh import Heard, LinkKind
from waypost.mesh.wire.bundle import MAX_BUNDLE_BYTES
from waypost.providers import lan
from waypost.providers.contract.errors import Refusal
from waypost.providers.contract.links import NotSent
from waypost.providers.lan import link, peer
from waypost.providers.lan.endpoint import DEFAULT_PORT, Endpoint
from waypost.providers.network.medium import MAX_FRAME_BYTES

HELLO = peer.GREETING + b"\0\0\0\7"


@pytest.fixture
def port():
    return free_port()


@pytest.fixture
def url(port):
    return f"lan://127.0.0.1:{port}"


@pytest.fixture
async def hub(nursery, url):
    hub = Running(nursery, f"{url}?listen")
    assert (await hub.up()).kind is LinkKind.LAN
    return hub


async def join(nursery, hub, url):
    caller = Running(nursery, url)
    await caller.up()
    while (await hub.next(Heard)).address != caller.address:
        pass
    return caller


async def until_closed(stream):
    received = b""
    with trio.fail_after(60), suppress(trio.BrokenResourceError):
        async for data in stream:
            received += data
    return received


async def test_a_unicast_reaches_one_hub_and_a_broadcast_all(nursery, hub, url):
    a, b = [await join(nursery, hub, url) for _ in range(2)]
    await hub.send(longest := bytes(MAX_FRAME_BYTES), to=a)
    await hub.send(b"all")
    assert [await a.frame(), await a.frame()] == [(hub.address, longest), (hub.address, b"all")]
    assert await b.frame() == (hub.address, b"all")
    await b.send(b"reply", to=hub)
    assert await hub.frame() == (b.address, b"reply")
    with pytest.raises(NotSent, match="at most"):
        await hub.send(longest + b"!")
    assert MAX_FRAME_BYTES > MAX_BUNDLE_BYTES + 64


async def test_a_caller_reports_an_outage_and_comes_back(nursery, url):
    caller = Running(nursery, url)
    assert "connection refused" in await caller.down()
    for _ in range(2):
        with pytest.raises(NotSent):
            await caller.send(b"lost")
        hub = Running(nursery, f"{url}?listen")
        await caller.up()
        await caller.send(b"found")
        assert await hub.frame() == (caller.address, b"found")
        await hub.stop()
        await caller.down()


async def test_a_port_that_is_taken_is_reported_and_tried_again(nursery, hub, url):
    second = Running(nursery, f"{url}?listen")
    assert "address already in use" in await second.down()
    await hub.stop()
    await second.up()


async def test_heartbeats_keep_an_idle_peer_and_silence_drops_one(
    nursery, hub, url, port, monkeypatch
):
    monkeypatch.setattr(peer, "HEARTBEAT_S", 0.05)
    caller = await join(nursery, hub, url)
    assert [await hub.next(Heard) for _ in range(3)] == [Heard(caller.address, 0)] * 3
    await caller.stop()
    monkeypatch.setattr(peer, "SILENCE_S", 0.2)
    async with await trio.open_tcp_stream("127.0.0.1", port) as mute:
        await mute.send_all(HELLO)
        assert (await until_closed(mute)).startswith(peer.GREETING)


@pytest.mark.parametrize("said", [b"GET / HTTP/1.1\r\n", b"waypost\2\0\0\0\7", HELLO + b"\xff\xff"])
async def test_nonsense_ends_only_its_own_connection(nursery, hub, url, port, said):
    caller = await join(nursery, hub, url)
    async with await trio.open_tcp_stream("127.0.0.1", port) as stranger:
        await stranger.send_all(said)
        await until_closed(stranger)
    await caller.send(b"still here")
    assert await hub.frame() == (caller.address, b"still here")


async def test_callers_beyond_the_limit_wait_for_a_place(nursery, url, monkeypatch):
    monkeypatch.setattr(link, "MAX_PEERS", 1)
    hub = Running(nursery, f"{url}?listen")
    await hub.up()
    first, second = await join(nursery, hub, url), Running(nursery, url)
    await second.down()
    await first.stop()
    await second.up()


async def test_a_peer_that_does_not_read_holds_up_nobody_and_little_is_kept_for_it(
    nursery, hub, url, port
):
    async with await trio.open_tcp_stream("127.0.0.1", port) as stuck:
        await stuck.send_all(HELLO)
        await hub.next(Heard)
        caller, frame = await join(nursery, hub, url), bytes(MAX_FRAME_BYTES)
        for _ in range(1000):
            await hub.send(frame)
            assert await caller.frame() == (hub.address, frame)
        kept = max(len(each._unsent) for each in hub.link._peers)
        assert peer.MAX_UNSENT_BYTES <= kept < peer.MAX_UNSENT_BYTES + 2 * MAX_FRAME_BYTES


def test_a_url_says_whether_to_call_listen_or_discover():
    assert Endpoint.parse("LAN://Shed.local/") == Endpoint("shed.local", DEFAULT_PORT, False, False)
    assert Endpoint.parse("lan://:9?Listen") == Endpoint("0.0.0.0", 9, True, False)
    assert Endpoint.parse("lan://?discover") == Endpoint("0.0.0.0", DEFAULT_PORT, True, True)


@pytest.mark.parametrize(
    "url",
    ["lan://", "lan://:9", "lan://a/b", "lan://me@a", "lan://?discover=no", "lan://a?discover"],
)
def test_a_bad_url_is_refused(url):
    with pytest.raises(Refusal, match="lan://HOST:PORT"):
        lan.check_url(url)
