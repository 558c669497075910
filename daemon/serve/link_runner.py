"""Runs the links, and carries their events to the core and the core's frames and texts to them."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from functools import partial

import trio

from ...mesh import Transmission
from ...providers.contract.errors import Refusal
from ...providers.contract.links import Link, LinkEvent, LinkState, NotSent, Up
from ...providers.contract.texts import PinnedKeys, Text, TextAnswer, TextAnswered, TextLink
from ..alerts.needs import need_of_event
from ..core import Core
from ..kernel.part import Outbound
from ..mail.service import Mail
from ..people.service import People
from ..shell.keeper import Need
from ..shell.turns import Turns

_MAX_QUEUED_FRAMES = 1024

log = logging.getLogger(__name__)


class LinkRunner:
    """Each link has its own tasks and queues, so a slow one holds up no other."""

    def __init__(self, links: Mapping[str, Link]) -> None:
        self._links = links
        self._pinned = PinnedKeys()
        self._queues = {
            url: trio.open_memory_channel[Transmission](_MAX_QUEUED_FRAMES) for url in links
        }
        # Texts have their own queue, so that no frame waits out the gap between two of them.
        self._texts = {url: trio.open_memory_channel[Text](_MAX_QUEUED_FRAMES) for url in links}

    def transmit(self, transmission: Outbound) -> None:
        try:
            if isinstance(transmission, Transmission):
                self._queues[transmission.link][0].send_nowait(transmission)
            else:
                self._texts[transmission.link][0].send_nowait(transmission.text)
        except trio.WouldBlock:  # To the core this is one more loss on the air.
            log.warning("%s is not keeping up, so a frame was dropped", transmission.link)

    async def run(self, turns: Turns) -> None:
        turns.after_turn.append(self._pass_keys)
        async with trio.open_nursery() as nursery:
            for url, link in self._links.items():
                events_in, events = trio.open_memory_channel[LinkEvent](0)
                nursery.start_soon(link.run, events_in)
                nursery.start_soon(self._report, url, events, turns)
                nursery.start_soon(self._send, url, turns)
                if isinstance(link, TextLink):
                    nursery.start_soon(self._send_texts, url, link, turns)

    def _pass_keys(self, core: Core) -> None:
        if (keys := core[People].guests.pins.keys) is not self._pinned:
            self._pinned = keys
            for link in self._links.values():
                if isinstance(link, TextLink):
                    link.pin(keys)

    async def _report(
        self, url: str, events: trio.abc.ReceiveChannel[LinkEvent], turns: Turns
    ) -> None:
        logged = None
        async for event in events:
            work = partial(Core.on_link_event, link=url, event=event)
            if not isinstance(event, LinkState):
                await turns.submit(work, need_of_event(event))
                continue
            if event != logged:
                detail = event.warning if isinstance(event, Up) else event.reason
                log.info("%s is %s%s", url, event.name, f": {detail}" if detail else "")
                logged = event
            with suppress(Refusal):  # A link reports a state only once, so keep trying.
                await turns.insist(work, Need.MEMORY)

    async def _send(self, url: str, turns: Turns) -> None:
        queue = self._queues[url][1]
        while True:
            try:  # Without giving way, so that a link can write a turn's frames all at once.
                transmission = queue.receive_nowait()
            except trio.WouldBlock:
                transmission = await queue.receive()
            try:
                await self._links[url].send(transmission.packet)
            except NotSent as error:
                log.info("%s did not take a frame: %s", url, error)
                await turns.submit(partial(_report_refusal, transmission))

    async def _send_texts(self, url: str, link: TextLink, turns: Turns) -> None:
        async for text in self._texts[url][1]:
            try:
                await link.send_text(text)
            except NotSent as error:
                log.info("%s did not take a text: %s", url, error)
                refusal = TextAnswered(text.id, TextAnswer.NOT_TAKEN, str(error))
                await turns.submit(
                    partial(Core.on_link_event, link=url, event=refusal), Need.MEMORY
                )


def _report_refusal(transmission: Transmission, core: Core) -> None:
    core[Mail].post.engine.refused(core.clock.now(), transmission)
