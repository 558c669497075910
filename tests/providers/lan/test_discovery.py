"""Multicast never leaves the network namespace that each test makes for itself."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import trio
import zeroconf

from tests.providers.running import Running
from waypost.mesh import Heard
from waypost.providers.lan import discovery

ISOLATED = ["unshare", "--map-root-user", "--net"]


async def meet(*hubs):
    """Until each has heard all of the others."""
    for hub in hubs:
        strangers = {each.address for each in hubs} - {hub.address}
        while strangers:
            strangers.discard((await hub.next(Heard)).address)


async def start(nursery, url):
    hub = Running(nursery, url)
    await hub.up()
    return hub


async def hubs_that_opt_in_find_each_other(nursery):
    shy = await start(nursery, "lan://127.0.0.1:4000?listen")
    a, b, c = [await start(nursery, f"lan://127.0.0.1:{4001 + n}?discover") for n in range(3)]
    await meet(a, b, c)
    await c.stop()
    c = await start(nursery, "lan://127.0.0.1:4003?discover")
    for hub in (a, b):
        while (await hub.next(Heard)).address != c.address:
            pass
    await a.send(b"once")
    await a.send(b"end")
    assert [await b.frame(), await b.frame()] == [(a.address, b"once"), (a.address, b"end")]
    assert not shy.link._peers


async def a_network_that_comes_up_late_is_used(nursery):
    discovery._LOOK_AT_INTERFACES_S = 0.1
    a, b = [await start(nursery, f"lan://:{port}?discover") for port in (4001, 4002)]
    for command in (
        "link add near type veth peer name far",
        "address add 192.0.2.1/24 dev near",
        "link set far up",
        "link set near up",
    ):
        await trio.run_process(["ip", *command.split()])
    await meet(a, b)


async def an_announcement_cannot_send_us_to_another_network(nursery):
    dialled_in, dialled = trio.open_memory_channel(9)
    endpoint = discovery.Endpoint.parse("lan://127.0.0.1?discover")
    nursery.start_soon(discovery.discover, endpoint, 0, lambda *hub: dialled_in.send(hub), 9)
    name, hosts = f"00000007.{discovery.SERVICE}", ["198.51.100.1", "127.0.0.1"]
    theirs = zeroconf.ServiceInfo(discovery.SERVICE, name, 80, parsed_addresses=hosts)
    with zeroconf.Zeroconf(["127.0.0.1"]) as responder:
        await trio.to_thread.run_sync(responder.register_service, theirs)
        assert await dialled.receive() == (7, ["127.0.0.1"], 80)


SCENES = [
    hubs_that_opt_in_find_each_other,
    a_network_that_comes_up_late_is_used,
    an_announcement_cannot_send_us_to_another_network,
]


@pytest.mark.parametrize("scene", [scene.__name__ for scene in SCENES])
def test_discovery(scene):
    if subprocess.run([*ISOLATED, "true"], check=False).returncode:
        pytest.skip("this user may not make a network namespace")
    subprocess.run(
        [*ISOLATED, sys.executable, "-m", "tests.providers.lan.test_discovery", scene],
        cwd=Path(__file__).parents[3],
        env=os.environ | {"PATH": f"{os.environ['PATH']}:/usr/sbin"},
        check=True,
        timeout=120,
    )


async def play(scene):
    assert not discovery._interfaces(discovery.EVERY_INTERFACE), "not in a namespace of our own"
    await trio.run_process(["ip", "link", "set", "lo", "up"])
    async with trio.open_nursery() as nursery:
        await globals()[scene](nursery)
        nursery.cancel_scope.cancel()


if __name__ == "__main__":
    trio.run(play, sys.argv[1])
