"""What HTTP costs a hub that nobody looks at, and how it answers with a long record."""

from collections.abc import Callable
from contextlib import closing
from functools import partial
from itertools import count

from ...daemon.core import Core
from ...daemon.kernel.authority import OWNER
from ...daemon.mail.inbox import Letter
from ...daemon.mail.service import Mail
from ...daemon.serve import node
from ...mesh import Identity
from ..companion import Client
from ..stage import Daemon, Stage, open_stage
from . import Bench, Figure
from .process import median_ms, resident_mib, wakes_a_second

EVENTS = 100_000


async def measure(bench: Bench) -> list[Figure]:
    async with open_stage(bench.folder) as stage:
        hub, _, phone = await busy_hub(stage)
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


async def busy_hub(stage: Stage, *more: Callable[[Core], None]) -> tuple[Daemon, str, Client]:
    """A running hub with a long record and what `more` adds, its URL, and its owner's phone."""
    hub = stage.make("Hub", (await stage.radios.start("Hub")).url, http="127.0.0.1:0")
    with closing(node.open_core(hub.home)) as core:
        for work in (fill_record, *more):
            core.perform(work)
    await hub.start()
    url = (await hub.call("status"))["http"]["urls"][0]
    token = (await hub.call("token.new", name="phone", allow=["owner"]))["token"]
    return hub, url, Client(url, token)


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
