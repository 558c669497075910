"""A hub's home after weeks of use, made by a real core that talks to real engines."""

import os
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

from ...daemon.core import Core
from ...daemon.kernel.config import Config
from ...daemon.kernel.home import Home
from ...daemon.kernel.record import Reading
from ...daemon.kernel.secret_store import IDENTITY, read_secrets
from ...daemon.mail.service import Mail
from ...daemon.serve import api
from ...mesh import (
    MAX_TTL_S,
    Engine,
    Heard,
    Identity,
    LinkKind,
    Outgoing,
    RelayFor,
    Settings,
    Transmission,
    rows_in,
)
from ...providers.contract.links import Up
from ...providers.network.medium import Network

_SPAN_S = 20 * 86400.0
"""So short that no bundle expires, and nothing that was received is forgotten."""
_LINK = "lan://127.0.0.1:1"
_VISIT_S = 30.0


@dataclass(frozen=True, slots=True)
class Size:
    messages: int
    """Half of them received, and half sent and receipted."""
    contacts: int
    held: int
    """Bundles in custody for others."""


def contact_name(number: int) -> str:
    return f"Contact {number}"


def grow(home: Home, size: Size, text: str) -> None:
    """Each contact visits once, trades mail with the hub, and leaves some for an absent friend."""
    hub = _Hub(home)
    for number in range(size.contacts):
        hub.now = number * _SPAN_S / size.contacts
        _visit(hub, number, size, text)
    assert hub.held >= 0.99 * size.held and not hub.core[Mail].post.engine.load().own_bundles
    assert hub.core[Mail].inbox.holds_more_than(size.messages // 2 - 1)
    hub.core.close()


class _Hub:
    """A core on a clock that is set by hand, with one LAN link."""

    def __init__(self, home: Home) -> None:
        self.now = 0.0
        self.medium = Network()
        self.identity = Identity(read_secrets(home)[IDENTITY])
        began = time.time() - _SPAN_S
        self.core = Core(
            store=home.record,
            config=Config(name="Hub"),
            identity=self.identity,
            host_time=lambda: Reading("growing", self.now, began + self.now, trusted=False),
        )
        self.core.record.one("PRAGMA synchronous = OFF")
        up = Up(self.medium, kind=LinkKind.LAN)
        self.turn([partial(Core.on_link_event, link=_LINK, event=up)])

    @property
    def held(self) -> int:
        return self.core[Mail].post.engine.load().relayed_bundles

    def turn(self, jobs: Iterable[Callable[[Core], object]]) -> list[bytes]:
        with self.core.turn() as sent:
            for job in jobs:
                job(self.core)
        return [each.packet.frame for each in sent if isinstance(each, Transmission)]


def _visit(hub: _Hub, number: int, size: Size, text: str) -> None:
    name = contact_name(number)
    visitor, friend, medium = Identity(os.urandom(32)), Identity(os.urandom(32)), Network()
    engine = Engine(visitor, os.urandom, rows_in({}), Settings(relay_for=RelayFor.NOBODY))
    # The hub skips a bundle whose short tag it holds already, so each visitor leaves what is short.
    to_leave = (number + 1) * size.held // size.contacts - hub.held
    each_way = size.messages // size.contacts // 2
    for to, count in (hub.identity, each_way), (friend, to_leave):
        engine.add_contact(to.card("Someone"))
        for _each in range(count):
            new_id = os.urandom(8).hex()
            message = Outgoing(id=new_id, to=(to.key,), payer="", text=text, ttl_s=MAX_TTL_S)
            engine.send(hub.now, message)
    engine.link_up(hub.now, _LINK, medium, kind=LinkKind.LAN)

    send = {"action": "message.send", "args": {"to": name, "text": text}}
    jobs = [api.find("contact.add").bind({"card": str(visitor.card(name))})]
    jobs += [api.find("step.run").bind(send)] * each_way
    leaves_at = hub.now + _VISIT_S
    while hub.now < leaves_at:
        to_visitor = hub.turn(jobs)
        for frame in to_visitor:
            engine.hear(hub.now, _LINK, Heard(hub.medium.address, 0, frame))
        jobs = [
            partial(
                Core.on_link_event, link=_LINK, event=Heard(medium.address, 0, each.packet.frame)
            )
            for each in engine.poll(hub.now, {}).transmissions
        ]
        if not (jobs or to_visitor):
            wakes = engine.wake_at(), hub.core[Mail].post.engine.wake_at()
            hub.now = min(at for at in (*wakes, leaves_at) if at is not None) + 0.001
