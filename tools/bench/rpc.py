"""What HTTP costs a hub that nobody looks at, and how it answers with a long record."""

import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from itertools import count
from statistics import median

from ...daemon.core import Core
from ...daemon.kernel.authority import OWNER
from ...daemon.mail.inbox import Letter
from ...daemon.mail.service import Mail
from ...daemon.serve import node
from ...mesh import Identity
from ..companion import Client
from ..stage import open_stage
from . import Bench, Figure
from .process import resident_mib, wakes_a_second

EVENTS = 100_000
_TRIES = 9


async def measure(bench: Bench) -> list[Figure]:
    async with open_stage(bench.folder) as stage:
        hub = stage.make("Hub", (await stage.radios.start("Hub")).url, http="127.0.0.1:0")
        with closing(node.open_core(hub.home)) as core:
            core.perform(fill_record)
        await hub.start()
        url = (await hub.call("status"))["http"]["urls"][0]
        phone = Client(url, (await hub.call("token.new", name="phone", allow=["owner"]))["token"])
        calls = {
            "status": partial(phone.call, "status"),
            "a page of the inbox": partial(phone.call, "mail.inbox", limit=50),
            "a page of the outbox": partial(phone.call, "mail.outbox", limit=50),
            "a page of events": partial(phone.call, "events.read", after=EVENTS // 2),
            "the mesh": partial(phone.call, "mesh.show"),
            "a search for a common word": partial(phone.call, "record.search", words="gate"),
            "a search that finds nothing": partial(phone.call, "record.search", words="zebra"),
            "a search for two words": partial(phone.call, "record.search", words="message 777"),
        }
        figures = [
            Figure(f"{name} over HTTP, {EVENTS} events", median_ms(call), "ms", at_most=100)
            for name, call in calls.items()
        ]
        return [
            *figures,
            Figure("wakes with HTTP on and idle", await wakes_a_second(hub), "/s", at_most=0.2),
            Figure("memory with HTTP on", resident_mib(hub), "MiB", at_most=85),
        ]


def fill_record(core: Core) -> None:
    """Mail both ways. What was sent is withdrawn, so that the hub is idle afterwards."""
    maya = core[Mail].book.add(str(Identity(bytes(32)).card("Maya", None)))
    for number in count():
        text = f"the north gate is open, and this is message {number}"
        step = core.executor.submit(OWNER, "message.send", {"to": "Maya", "text": text})
        core.executor.stop(step, "withdrawn")
        core[Mail].post.advance()
        core[Mail].inbox.add(Letter("mail", text, maya.key, number), step.last_event)
        if core.record.length >= EVENTS:
            return


def median_ms(call: Callable[[], object]) -> float:
    times = []
    for _ in range(_TRIES):
        started = time.perf_counter()
        call()
        times.append(1000 * (time.perf_counter() - started))
    return median(times)
