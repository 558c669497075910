"""Scenarios in which chance has a part. Each gives the frames that every repeat took."""

from contextlib import asynccontextmanager

import trio

from tests.daemon.safety.helpers import VirtualTurns
from waypost.daemon.serve import api
from waypost.daemon.serve.link_runner import LinkRunner
from waypost.providers.meshtastic.framing import FramedStream
from waypost.providers.meshtastic.link import RadioLink
from waypost.providers.meshtastic.protobufs import mesh_pb2
from waypost.tools.bench.world import LINK, Node, World

MESSAGES = 10
FLOODS = 20
_OURS = {"private": True}


class Daemon:
    """A daemon's core and its radio link, in this process and on trio's clock."""

    def __init__(self, scene, owner, serial):
        @asynccontextmanager
        async def connect():
            async with await scene.ground.connect(owner.name) as stream:
                yield FramedStream(stream, mesh_pb2.FromRadio)

        folder = scene.folder / f"daemon-{owner.name}"
        folder.mkdir()
        self._world = World(folder)
        self.node = Node(self._world, owner.name, serial)
        self._runner = LinkRunner({LINK: RadioLink(connect, "waypost")})
        self._turns = VirtualTurns(self.node)
        self._turns.after_commit.append(self._transmit)
        scene.nursery.start_soon(self._turns.run)
        scene.nursery.start_soon(self._runner.run, self._turns)

    def _transmit(self, core):
        while self._world.in_flight:
            self._runner.transmit(self._world.in_flight.pop(0)[1])

    async def call(self, operation, **params):
        return await self._turns.call(api.find(operation).bind(params))


async def _mail(scene, *owners):
    """Each message is left until its receipt is back and the air has been quiet for a while."""
    ana, ben = (Daemon(scene, owner, serial) for serial, owner in enumerate(owners, start=1))
    await trio.sleep(5)
    for one, other in (ana, ben), (ben, ana):
        await one.call("contact.add", card=(await other.call("contact.card"))["card"])
    await scene.quiet(5)
    scene.frames()
    counts = []
    for number in range(MESSAGES):
        args = {"to": "ben", "text": f"Team {number} is at the north gate, and all is well."}
        step = await ana.call("step.run", action="message.send", args=args)
        with trio.fail_after(900):
            while (await ana.call("trace", id=step["id"]))["state"] != "delivered":
                await trio.sleep(1)
        await scene.quiet(8)
        counts.append(len(scene.frames()))
    return counts


async def direct_mail(scene):
    ana, ben = await scene.acquainted(ana=_OURS, ben=_OURS)
    scene.link(ana, ben)
    return await _mail(scene, ana, ben)


async def mail_across_a_repeater(scene):
    ana, repeater, ben = await scene.acquainted(ana=_OURS, repeater={}, ben=_OURS)
    scene.link(ana, repeater)
    scene.link(repeater, ben)
    return await _mail(scene, ana, ben)


async def _flood(scene, channel):
    """Four stock radios between two of ours, some hidden from each other."""
    await scene.acquainted(ana=_OURS, ben=_OURS, p={}, q={}, r={}, s={})
    snrs_db = {"ana p": 4, "ana q": -9, "p q": 2, "p r": -4, "q r": -12}
    snrs_db |= {"q s": -2, "r s": 3, "r ben": -7, "s ben": -1}
    for pair, snr_db in snrs_db.items():
        scene.link(*(scene.owners[name] for name in pair.split()), snr_db)
    counts = []
    for _ in range(FLOODS):
        await scene.owners["ana"].send(bytes(40), channel=channel, hop_limit=3)
        await scene.quiet(4)
        counts.append(len(scene.frames()))
    return counts


async def flood_that_relays_can_read(scene):
    return await _flood(scene, channel=0)


async def flood_that_relays_cannot_read(scene):
    return await _flood(scene, channel=1)


COUNTS = [
    direct_mail,
    mail_across_a_repeater,
    flood_that_relays_can_read,
    flood_that_relays_cannot_read,
]
