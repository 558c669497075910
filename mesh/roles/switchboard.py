"""The roles of one node, wired together, and which of them each item is for."""

from collections.abc import Iterable

from ..identity import address_of
from ..medium import Heard, Sign
from ..state.node import Node
from ..traffic.link import Link
from ..traffic.port import Port, Source
from ..values import LinkKind
from ..wire import items
from ..wire.bundle import Bundle, Malformed, lock_of
from ..wire.frames import UnknownKind, decode, encode
from .bidder import Bidder
from .carrier import Carrier
from .endings import Endings
from .handover import Handover
from .inbox import Inbox
from .outbox import Outbox
from .pieces import Pieces
from .quotas import Quotas
from .receipts import Receipts
from .relay import Relay


class Switchboard:
    def __init__(self, node: Node) -> None:
        self._node = node
        self.ports: dict[str, Port] = {}
        quotas = Quotas(node)
        self._pieces = Pieces(node)
        self._handover = Handover(node, quotas)
        self.endings = Endings(node, self.ports)
        self.carrier = Carrier(node, self.ports, quotas, self._handover)
        self.outbox = Outbox(node, self.carrier, self.endings, quotas)
        self.inbox = Inbox(node, self.endings, self._pieces, quotas)
        self._receipts = Receipts(node, self.carrier, self.endings)
        self._relay = Relay(node, self.carrier, self.endings, self._pieces, quotas)
        self._bidder = Bidder(node, self.ports, self.endings, self.inbox, self._relay)

    def open(self, link: Link) -> None:
        port = self.ports[link.name] = Port(self._node, link, self.ports, self.endings.creditors)
        if link.kind is LinkKind.RADIO:
            for key, number in self._node.card_radios.items():
                link.presence.note_card(number, address_of(key))
        self.carrier.open(port)
        self.endings.open(port)
        # Only radios chatter by themselves. Elsewhere, say that we are here and ask who else is.
        if link.kind is not LinkKind.RADIO or self._node.store:
            port.scout.seek(roll_call=link.kind is not LinkKind.RADIO)

    def close(self, link: str) -> None:
        if port := self.ports.pop(link, None):
            self._handover.close(port)
            port.close()

    def hear(self, port: Port, heard: Heard) -> None:
        node = self._node
        radio = port.link.presence.hear(heard)
        source = Source(port, radio, heard.hops)
        if heard.frame is not None:
            self._hear_frame(source, heard.frame)
            self.outbox.check_keys(source)
        # Some radios are still repeating the packet, and unless it answers us, others heard it too.
        is_answer = heard.sign is Sign.ANSWER
        most_beats = 8 + (4 if is_answer else 24) * radio.hops
        for address in radio.addresses:
            node.meetings.note(address, radio.hops)
            for lane in port.lanes_to(address):
                lane.hear(radio, port.link.beat_s * node.jitter(1, most_beats), is_answer)
        port.notice(radio, heard)

    def pack(self) -> list[bytes]:
        """Frames for a courier: every ending we know, and every bundle that may be relayed."""
        node = self._node
        parcels = (
            items.Parcel(items.life_code(held.expires_at - node.now, held.is_ours), held.bundle)
            for held in node.store
            if held.bundle.header.policy.allows_relays and held.expires_at > node.now
        )
        return [*map(encode, self.endings.all()), *map(encode, parcels)]

    def unpack(self, frames: Iterable[bytes]) -> int:
        unreadable = 0
        for frame in frames:
            try:
                for item in decode(frame):
                    self._unpack_item(item)
            except Malformed:
                unreadable += 1
        return unreadable

    def _unpack_item(self, item: items.Item) -> None:
        match item:
            case items.Ended():
                self._receipts.learn(item, None)
            case items.Parcel(life, Bundle() as bundle):
                if not self.inbox.take_parcel(bundle):
                    self._relay.take_parcel(bundle, life)
            case _:
                raise Malformed("not for a courier")

    def _hear_frame(self, source: Source, frame: bytes) -> None:
        journal = self._node.journal
        journal.count("frames_heard")
        try:
            for item in decode(frame):
                self._hear_about_bundles(source, item)
                self._hear_about_endings(source, item)
                self._hear_about_peers(source, item)
        except UnknownKind:
            journal.count("unknown_kind")
        except Malformed:
            journal.count("malformed")

    def _hear_about_bundles(self, source: Source, item: items.Item) -> None:
        match item:
            case items.Deliver(bundle) | items.Forward(bundle):
                self.inbox.hear_bundle(source, bundle, relayed=isinstance(item, items.Forward))
                self.carrier.overhear(source, bundle)
                if bundle.header.to == self._node.address:
                    source.port.herald.stop()
            case items.Offer():
                self._relay.hear_offer(source, item)
            case items.Verdict():
                self._handover.hear_verdict(source, item)
            case items.Piece():
                self._pieces.hear_piece(item)
            case items.Missing():
                self.carrier.hear_missing(source, item)
            case items.Unopened():
                self.outbox.hear_unopened(source, item)

    def _hear_about_endings(self, source: Source, item: items.Item) -> None:
        match item:
            case items.Receipt(proof):
                self._receipts.hear_receipt(source, item)
                self._bidder.overhear_ending(source, lock_of(proof))
            case items.Ended():
                held = len(self._node.store)
                self._bidder.overhear_ending(source, self._receipts.learn(item, source))
                if len(self._node.store) < held:
                    source.port.scout.note_answer(source.radio)
            case items.Notice():
                self._receipts.hear_notice(source, item)
            case items.Thanks(sender):
                source.claims(sender)
                self.endings.hear_thanks(item)

    def _hear_about_peers(self, source: Source, item: items.Item) -> None:
        match item:
            case items.Seek():
                self._bidder.hear_seek(source, item)
            case items.Bid(to, sender) if to == self._node.address:
                source.claims(sender)
                source.port.scout.note_answer(source.radio)
                self._handover.hear_bid(source, item)
                for lane in source.port.lanes_to(sender):
                    lane.hail()
            case items.Bid(_, sender):
                source.claims(sender)
                self._bidder.overhear_bid(item)
            case items.Key(to) if to == self._node.address:
                self._handover.hear_key(source, self._relay.hear_key(source, item))
