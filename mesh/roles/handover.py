"""Giving a copy to a relay: its bid, our offer, its verdict."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from .. import facts, routing
from ..identity import address_of
from ..state.limits import Bucket, Recent
from ..state.meetings import IN_REACH
from ..state.node import Node
from ..state.refusals import Refusals
from ..state.store import Held
from ..traffic.port import Port, Source
from ..traffic.transfers import Handing
from ..wire.bundle import Label
from ..wire.items import Bid, Item, Key, Offer, Verdict, life_code
from .quotas import Quotas

_MAX_BIDS = 8


class _Bidder(NamedTuple):
    score: int
    address: int
    port: Port
    hops: int


class _Offering(Handing):
    def __init__(
        self,
        node: Node,
        held: Held,
        quota: Bucket | None,
        bidder: _Bidder,
        on_lapse: Callable[["_Offering"], None],
    ) -> None:
        super().__init__(node, bidder.port.link, held, quota)
        self.bidder = bidder
        self.copies = routing.copies_to_give(node, held)
        self._on_lapse = on_lapse
        self.offers = 0

    @property
    def keys(self) -> list[str]:
        """Who the bidder may be."""
        strangers = self.held.bundle.header.policy.allows_strangers
        return self._node.contacts.at(self.bidder.address, strangers)

    def envelope(self, bundle: Label) -> Item:
        node, held, to = self._node, self.held, self.bidder.address
        if not (keys := self.keys):
            return Key(to, True, bytes.fromhex(node.identity.key))
        life = life_code(held.expires_at - node.now, round_up=held.is_ours)
        bar = routing.bar_to_pass_on(node, held)
        offer = Offer(to, node.address, life, self.copies, bar, b"", bundle)
        key = keys[self.offers % len(keys)]
        return replace(offer, mac=node.contacts.pair(key).outward.mac(offer.statement))

    def sent(self, airtime_s: float, hops: int) -> bool:
        answer_due = super().sent(airtime_s, hops)
        self.offers += answer_due
        return answer_due

    def pause(self) -> None:
        self._on_lapse(self)


class Handover:
    """A bundle is offered to one bidder at a time, best first, since each copy raises the bar."""

    def __init__(self, node: Node, quotas: Quotas) -> None:
        self._node = node
        self._quotas = quotas
        self._bidders: dict[bytes, list[_Bidder]] = {}
        self._offerings: dict[bytes, _Offering] = {}
        """By the bundle's ref."""
        self._refusals = Refusals(node.clock)
        self._refilled_at: Recent[tuple[bytes, str], float] = Recent(4096)
        """By digest and relay."""

    def hear_bid(self, source: Source, bid: Bid) -> None:
        for tag, score in bid.scores:
            for held in self._node.store.tagged(tag):
                bidders = self._bidders.setdefault(held.bundle.digest, [])
                bidders[:] = [each for each in bidders if each.address != bid.sender]
                bidders.append(_Bidder(min(score, IN_REACH), bid.sender, source.port, source.hops))
                bidders.sort(key=lambda each: each.score)
                del bidders[:-_MAX_BIDS]
                self._offer_next(held)

    def hear_verdict(self, source: Source, verdict: Verdict) -> None:
        offering = self._offerings.get(verdict.ref)
        if verdict.to != self._node.address or offering is None:
            return
        statement, pair = verdict.statement(offering.key, offering.copies), self._node.contacts.pair
        relay = next(
            (k for k in offering.keys if pair(k).inward.vouches(statement, verdict.mac)), None
        )
        if relay is None:
            self._node.journal.count("verdicts_unverified")
            return
        source.proves(address_of(relay))
        self._refusals.note(offering.bidder.address, offering.held, verdict.taken)
        if verdict.taken:
            self._record(offering, relay, verdict.score)
            source.port.scout.note_custodian(source.radio)
        if not (verdict.taken and source.port.link.is_free):
            self._withdraw_undeserved(offering)
        self._finish(offering, answered=True)

    def hear_key(self, source: Source, address: int) -> None:
        """A stranger's key has come, or ours was asked for, so an offer to it can go on."""
        for lane in source.port.lanes_to(address):
            if isinstance(transfer := lane.asked(b""), _Offering):
                lane.carry_on(transfer, progressed=False)

    def forget(self, held: Held) -> None:
        self._bidders.pop(held.bundle.digest, None)
        if (offering := self._offerings.get(held.bundle.ref)) and offering.held is held:
            self._finish(offering)

    def close(self, port: Port) -> None:
        for bidders in self._bidders.values():
            bidders[:] = [each for each in bidders if each.port is not port]
        for offering in list(self._offerings.values()):
            if offering.bidder.port is port:
                self._finish(offering)

    def _withdraw_undeserved(self, answered: _Offering) -> None:
        """One that has gone out may yet be taken, so its verdict is waited for."""
        relay = answered.bidder.address
        for each in list(self._offerings.values()):
            is_queued = each is not answered and each.bidder.address == relay and not each.offers
            if is_queued and not self._deserves(each.held, each.bidder):
                self._finish(each)

    def _offer_next(self, held: Held) -> None:
        bidders = self._bidders.get(held.bundle.digest, [])
        while bidders and held.bundle.ref not in self._offerings:
            if self._deserves(held, bidder := bidders.pop()):
                offering = _Offering(
                    self._node, held, self._quotas.airtime(held), bidder, self._finish
                )
                self._offerings[held.bundle.ref] = offering
                bidder.port.add(bidder.address, held.account, offering, blind=True)
        if not bidders:
            self._bidders.pop(held.bundle.digest, None)

    def _deserves(self, held: Held, bidder: _Bidder) -> bool:
        header = held.bundle.header
        keys = self._node.contacts.at(bidder.address, header.policy.allows_strangers)
        return (
            bidder.score > routing.bar(self._node, held, bidder.port.link.way(bidder.hops))
            and bidder.address != header.to
            and not self._refusals.bars(bidder.address, held)
            and bidder.port.link.permits(header.policy)
            and (bool(keys) or header.policy.allows_strangers)
            and held.giver not in keys
            and all(key not in held.relays or self._may_refill(held, key) for key in keys)
        )

    def _may_refill(self, held: Held, relay: str) -> bool:
        """A relay that bids again has lost its copy, and may be the only way there is."""
        refilled_at = self._refilled_at.get((held.bundle.digest, relay)) or held.since
        return routing.is_refill_due(self._node, held, refilled_at)

    def _record(self, offering: _Offering, relay: str, score: int) -> None:
        node, held = self._node, offering.held
        if relay in held.relays:
            # It may only have swallowed the last one, so this uses up no other relay's chance.
            self._refilled_at.put((offering.key, relay), node.now)
            return
        routing.note_hand_over(node, held, offering.copies, min(score, IN_REACH - 1))
        node.store.note_relay(held, relay)
        if mail := held.mail:
            link = offering.bidder.port.link.name
            node.journal.report(
                facts.HandedOver(message=mail.message, to=mail.to, relay=relay, link=link)
            )
        else:
            node.journal.report(facts.PassedOn(bundle=offering.key.hex(), relay=relay))

    def _finish(self, offering: _Offering, answered: bool = False) -> None:
        held, bidder = offering.held, offering.bidder
        del self._offerings[held.bundle.ref]
        bidder.port.withdraw(bidder.address, held.account, offering.key, answered)
        self._offer_next(held)
