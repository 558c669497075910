"""How fast two hubs pass mail over the LAN link, each message on both disks and receipted."""

import json
import socket
import time
from collections.abc import Iterator

import trio

from ..stage import Daemon, introduce, open_stage, until
from . import Bench, Figure
from .process import cpu_s

TEXTS = [f"Crate {number} is at the north gate, by the pump" for number in range(3000)]
_SENDERS = 64


async def measure(bench: Bench) -> list[Figure]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        url = f"lan://127.0.0.1:{probe.getsockname()[1]}"
    async with open_stage(bench.folder) as stage:
        ben, ana = hubs = stage.make("Ben", f"{url}?listen"), stage.make("Ana", url)
        with trio.fail_after(300):
            for hub in hubs:
                await hub.start()
                await hub.links_are("up")
            await introduce(*hubs)
            await ana.reaches(await ana.send("Ben", "ready?"), "delivered")

            started, cpu_before_s = time.perf_counter(), sum(map(cpu_s, hubs))
            async with trio.open_nursery() as nursery:
                unsent = iter(TEXTS)
                for _sender in range(_SENDERS):
                    nursery.start_soon(_send_each, ana, unsent)
            await until(lambda: _has_all_receipts(ana))
            took_s, used_s = time.perf_counter() - started, sum(map(cpu_s, hubs)) - cpu_before_s

        await _check_after_a_crash(ana, ben, TEXTS)
    return [
        Figure("durable, receipted messages between hubs", len(TEXTS) / took_s, "/s", at_least=350),
        Figure("CPU time for one, in both hubs together", 1000 * used_s / len(TEXTS), "ms"),
    ]


async def _send_each(hub: Daemon, texts: Iterator[str]) -> None:
    """As one companion app would: each request waits until the last is on disk."""
    with hub.home.socket_address() as address:
        stream = await trio.open_unix_socket(address)
    async with stream:
        for text in texts:
            params = {"action": "message.send", "args": {"to": "Ben", "text": text}}
            request = {"jsonrpc": "2.0", "id": 1, "method": "step.run", "params": params}
            await stream.send_all(json.dumps(request).encode() + b"\n")
            async for part in stream:
                if part.endswith(b"\n"):
                    break


async def _has_all_receipts(hub: Daemon) -> bool:
    return not (await hub.call("status"))["mail"]["own_bundles"]


async def _check_after_a_crash(sender: Daemon, recipient: Daemon, texts: list[str]) -> None:
    for hub in (sender, recipient):
        await hub.kill()
    arrived = await _restarted(recipient, "mail.inbox", "text")
    await recipient.kill()
    states = await _restarted(sender, "mail.outbox", "state")
    if sorted(arrived) != sorted(texts) or states != ["delivered"] * len(texts):
        raise AssertionError("the hubs' disks do not hold each message, once and receipted")


async def _restarted(hub: Daemon, listing: str, field: str) -> list[str]:
    await hub.start()
    _warm_up, *rows = await hub.call(listing)
    return [row[field] for row in rows]
