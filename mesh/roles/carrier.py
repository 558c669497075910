"""Holding a bundle, ours or another's: trying to deliver it on every link, until it ends."""

from collections import defaultdict
from functools import cache, partial

from .. import facts
from ..state.given_up import GivenUp
from ..state.limits import Recent
from ..state.node import Node
from ..state.store import Held
from ..state.timers import Timer
from ..traffic.port import Port, Source
from ..traffic.transfers import Delivery, Handing
from ..wire.bundle import Label
from ..wire.items import Missing
from .handover import Handover
from .quotas import Quotas


class Carrier:
    def __init__(
        self, node: Node, ports: dict[str, Port], quotas: Quotas, handover: Handover
    ) -> None:
        self._node = node
        self._ports = ports
        self._quotas = quotas
        self._handover = handover
        self._expiries: dict[bytes, Timer] = {}
        self.given_up = GivenUp(node.clock, node.journal)
        self.expired: Recent[tuple[bytes, str | None], None] = Recent(4096)
        """By digest and giver: a replay revives nothing, and a false life bars no other giver."""
        for held in node.store:
            self._watch(held)

    def open(self, port: Port) -> None:
        store, permits = self._node.store, cache(port.link.permits)
        carried = [held for held in store if permits(held.bundle.header.policy)]
        lanes = defaultdict(list)
        for held in carried:
            lanes[held.bundle.header.to, held.account].append(held)
        for waiting in lanes.values():
            self._dispatch(waiting, port)
        if carried:
            port.search_for(carried)

    def take(self, held: Held) -> None:
        """The caller reports the fact."""
        self._node.store.add(held)
        self._watch(held)
        for port in self._ports.values():
            if port.link.permits(held.bundle.header.policy):
                blind = self._dispatch([held], port)
                port.search_for([held])
                # Among peers who mingle, the giver has just asked much the same neighbours.
                is_asked = port.link.is_mingling and not held.is_ours
                if held.is_urgent or not (blind or is_asked):
                    port.scout.seek_for_new_mail()

    def drop(self, held: Held, answered: bool = False) -> None:
        """The caller reports the fact."""
        bundle = held.bundle
        self._node.store.remove(held)
        self._expiries.pop(bundle.digest).stop()
        self._handover.forget(held)
        for port in self._ports.values():
            port.withdraw(bundle.header.to, held.account, bundle.digest, answered)
            port.stop_searching_for(held)

    def release(self, held: Held, reason: str) -> None:
        """Drop a bundle that is not one of our messages."""
        self.drop(held, answered=reason == "delivered")
        self._node.journal.report(facts.Released(bundle=held.bundle.digest.hex(), reason=reason))

    def give_up(self, held: Held) -> None:
        """Drop one of our messages, but stay ready for its receipt. The caller reports the fact."""
        self.drop(held)
        self.given_up.add(held)

    def hear_missing(self, source: Source, missing: Missing) -> None:
        source.claims(missing.sender)
        for lane in source.port.lanes_to(missing.sender):
            if isinstance(transfer := lane.asked(missing.ref), Handing):
                lane.carry_on(transfer, transfer.note_missing(missing.indexes))

    def overhear(self, source: Source, label: Label) -> None:
        for lane in source.port.lanes_to(label.header.to):
            if isinstance(transfer := lane.waiting(label.digest), Delivery):
                transfer.give_way()

    def _dispatch(self, waiting: list[Held], port: Port) -> bool:
        """They have one recipient and one account. Returns whether they are tried blindly."""
        transfers = [
            Delivery(self._node, port.link, held, self._quotas.airtime(held)) for held in waiting
        ]
        blind = any(self._tries_blindly(held, port) for held in waiting)
        port.add(waiting[0].bundle.header.to, waiting[0].account, *transfers, blind=blind)
        return blind

    def _tries_blindly(self, held: Held, port: Port) -> bool:
        """Where radios chatter, one that is not heard is away, and a seek is needed anyway."""
        if not held.is_ours or held.tries:
            return False
        to = held.bundle.header.to
        lane = port.lane(to, held.account)
        if lane and lane.misses and not (held.is_urgent or port.link.is_fast):
            return False
        is_unmet = self._node.meetings.last_met_at(to) is None
        is_unheard = is_unmet or port.link.presence.has_fallen_silent(to)
        return held.is_urgent or not (is_unheard and port.link.is_chatty)

    def _watch(self, held: Held) -> None:
        timer = Timer(self._node.clock, partial(self._expire, held))
        timer.set(held.expires_at)
        self._expiries[held.bundle.digest] = timer

    def _expire(self, held: Held) -> None:
        self.expired.put((held.bundle.digest, held.giver), None)
        if held.mail:
            self.give_up(held)
            self._node.journal.report(facts.Expired(message=held.mail.message, to=held.mail.to))
        else:
            self.release(held, "expired")
