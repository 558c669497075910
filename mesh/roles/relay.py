"""Taking custody of other people's bundles."""

from dataclasses import replace

from .. import facts, routing
from ..identity import address_of, is_key
from ..state.meetings import IN_REACH
from ..state.node import Node
from ..state.store import COURIER, Held
from ..traffic.port import Source
from ..values import EMERGENCY_ACCOUNT, MAX_TTL_S, RELAY_ACCOUNT, RelayFor
from ..wire.bundle import Bundle, Label, Malformed
from ..wire.frames import MIN_FRAME_BYTES
from ..wire.items import ANYONE, Key, Offer, Verdict, life_s
from .carrier import Carrier
from .endings import Endings
from .pieces import Pieces
from .quotas import Quotas


class Relay:
    def __init__(
        self, node: Node, carrier: Carrier, endings: Endings, pieces: Pieces, quotas: Quotas
    ) -> None:
        self._node = node
        self._carrier = carrier
        self._endings = endings
        self._pieces = pieces
        self._quotas = quotas

    def highest_bid(self, address: int, strangers: bool) -> int:
        """0 if no bid is in order. `strangers` is whether the bundle's policy allows them."""
        relay_for = self._node.settings.relay_for
        if relay_for is RelayFor.NOBODY or not routing.uses_relays(self._node):
            return 0
        if not (givers := self._node.contacts.at(address)):
            return IN_REACH if strangers and relay_for is RelayFor.EVERYONE else 0
        # A full store may still take an urgent bundle, and a seek does not say which those are.
        # The least bid is enough for them, and does not silence a relay that has room.
        for urgent, score in (False, IN_REACH), (True, ANYONE + 1):
            rooms = (self._quotas.room_for(key, MIN_FRAME_BYTES, urgent) for key in givers)
            if any(room is not None for room in rooms):
                return score
        return 0

    def hear_key(self, source: Source, key: Key) -> int:
        """Returns the address that the key stands for."""
        if not is_key(key.public):
            raise Malformed("key")
        address = address_of(key.public.hex())
        source.claims(address)
        self._node.contacts.meet_stranger(key.public.hex())
        if key.wants_yours and self._node.settings.relay_for is not RelayFor.NOBODY:
            source.say(Key(address, False, bytes.fromhex(self._node.identity.key)))
        return address

    def hear_offer(self, source: Source, offer: Offer) -> None:
        node, label = self._node, offer.bundle
        source.claims(offer.giver)
        if offer.to != node.address or (giver := self._giver(source, offer)) is None:
            return
        source.proves(offer.giver)
        ended = self._endings.of(label.lock)
        # An origin that still offers has not cancelled, so someone made the secret from the proof.
        if ended and not (ended.cancelled and offer.giver == label.header.origin):
            source.say(ended)
        elif held := node.store.get(label.digest):
            node.journal.count("duplicates")
            source.say(self._verdict(offer, giver, taken=not held.is_ours))
        elif not self._has_room(giver, label) or not source.port.link.permits(label.header.policy):
            node.journal.count("offers_refused")
            source.say(self._verdict(offer, giver, taken=False))
        elif bundle := self._pieces.whole(source, label):
            held = self._take(bundle, giver, offer.life, offer.copies, offer.bar)
            verdict = self._verdict(offer, giver, taken=held is not None)
            source.promise(verdict, urgent=held is not None and held.is_urgent)

    def take_parcel(self, bundle: Bundle, life: int) -> None:
        """The owner brought the file, which stands in for the giver's MAC."""
        if self._node.store.get(bundle.digest) or self._endings.of(bundle.lock):
            self._node.journal.count("duplicates")
        elif self._has_room(COURIER, bundle):
            self._take(bundle, COURIER, life, routing.COPIES // 2, ANYONE)
        else:
            self._node.journal.count("offers_refused")

    def _giver(self, source: Source, offer: Offer) -> str | None:
        node = self._node
        open_to_all = node.settings.relay_for is RelayFor.EVERYONE
        strangers = open_to_all and offer.bundle.header.policy.allows_strangers
        for key in node.contacts.at(offer.giver, strangers):
            if node.contacts.pair(key).inward.vouches(offer.statement, offer.mac):
                return key
        node.journal.count("offers_unverified")
        if strangers:
            source.say(Key(offer.giver, True, bytes.fromhex(node.identity.key)))
        return None

    def _has_room(self, giver: str, label: Label) -> bool:
        return (
            self._node.settings.relay_for is not RelayFor.NOBODY
            and label.header.policy.allows_relays
            and (label.digest, giver) not in self._carrier.expired
            and self._quotas.room_for(giver, label.size_bytes, label.header.urgent) is not None
        )

    def _take(self, bundle: Bundle, giver: str, life: int, copies: int, bar: int) -> Held | None:
        node = self._node
        urgent = bundle.header.urgent and self._quotas.grant_priority(giver)
        if (victims := self._quotas.room_for(giver, bundle.size_bytes, urgent)) is None:
            node.journal.count("offers_refused")
            return None
        for victim in victims:
            self._carrier.release(victim, "evicted")
        held = Held(
            bundle=bundle,
            since=node.now,
            expires_at=node.now + min(life_s(life), MAX_TTL_S),
            account=EMERGENCY_ACCOUNT if urgent else RELAY_ACCOUNT,
            copies=max(1, min(copies, routing.full_copies(urgent) // 2)),
            bar=min(bar, IN_REACH - 1),
            giver=giver,
        )
        self._carrier.take(held)
        taken = facts.CustodyTaken(
            bundle=bundle.digest.hex(),
            giver=giver,
            size_bytes=bundle.size_bytes,
            expires_at=held.expires_at,
        )
        node.journal.report(taken)
        return held

    def _verdict(self, offer: Offer, giver: str, taken: bool) -> Verdict:
        node, label = self._node, offer.bundle
        score = node.meetings.score(label.header.to)
        verdict = Verdict(offer.giver, node.address, label.ref, offer.life, taken, score, b"")
        statement = verdict.statement(label.digest, offer.copies)
        return replace(verdict, mac=node.contacts.pair(giver).outward.mac(statement))
