"""Receiving: open a bundle, report it once, and only then reveal its proof."""

from functools import partial

from .. import facts
from ..identity import Card, CardError, address_of, is_key
from ..state.limits import Bucket, Recent
from ..state.marks import Marks
from ..state.node import Node
from ..state.store import COURIER
from ..state.timers import Timer
from ..text import unpack
from ..traffic.port import Source
from ..values import MAX_BODY_BYTES, Content
from ..wire.bundle import Bundle, Label, Malformed
from ..wire.items import Bid, Ended, Item, Receipt, Unopened
from ..wire.letter import Letter
from ..wire.sealing import Opened
from .endings import Endings
from .pieces import Pieces
from .quotas import Quotas

_MAX_INTRODUCTION_BYTES = 256
# Junk under a copied lock does not open either, so the real bundle gets another try after this.
_UNOPENED_FOR_S = 3600.0
_REQUEST_BURST, _REQUEST_EVERY_S = 8, 600.0


class Inbox:
    def __init__(self, node: Node, endings: Endings, pieces: Pieces, quotas: Quotas) -> None:
        self._node = node
        self._endings = endings
        self._pieces = pieces
        self._quotas = quotas
        self._marks = Marks(node.clock, node.journal)
        self._requests = Bucket(node.clock, _REQUEST_BURST, 1 / _REQUEST_EVERY_S)
        self._requesters: Recent[str, None] = Recent(256)
        self._unopened: Recent[bytes, tuple[float, int, Source]] = Recent(256)
        """By tag: when it came, the origin's address, and who brought it."""

    def could_not_open(self, tag: bytes) -> bool:
        entry = self._unopened.get(tag)
        return entry is not None and self._node.now - entry[0] < _UNOPENED_FOR_S

    def welcome(self, key: str) -> None:
        """A card was added, so call back whoever brought mail that needed it."""
        if self._unopened.entries:
            Timer(self._node.clock, partial(self._call_back, address_of(key))).set(self._node.now)

    def _call_back(self, address: int) -> None:
        for tag, (_, origin, source) in list(self._unopened.entries.items()):
            if origin == address:
                del self._unopened.entries[tag]
                for holder in source.radio.addresses:
                    source.say(Bid(holder, self._node.address, ()))

    def hear_bundle(self, source: Source, label: Label, relayed: bool) -> None:
        header = label.header
        if not relayed:
            source.claims(header.origin)
        if header.to != self._node.address:
            return
        if answer := self._earlier_answer(label):
            source.say(answer)
        elif not self._might_open(label):
            self._turn_away(source, label)
        elif bundle := self._pieces.whole(source, label):
            self._receive(source, bundle, relayed)

    def take_parcel(self, bundle: Bundle) -> bool:
        """Returns whether it was ours to open, now or earlier."""
        if bundle.header.to != self._node.address:
            return False
        if answer := self._earlier_answer(bundle):
            if isinstance(answer, Receipt):
                self._endings.remember(bundle.lock, Ended(False, answer.proof))
            return True
        if found := self._open(bundle):
            self._accept(bundle, *found, link=COURIER, relayed=True)
        else:
            self._node.journal.count("unopened")
        return found is not None

    def _earlier_answer(self, label: Label) -> Item | None:
        if proof := self._marks.proof_for(label):
            self._node.journal.count("duplicates")
            return Receipt(proof)
        ended = self._endings.of(label.lock)
        return ended if ended and ended.cancelled else None

    def _might_open(self, label: Label) -> bool:
        if label.header.introduction:
            return label.size_bytes <= _MAX_INTRODUCTION_BYTES
        return bool(self._node.contacts.at(label.header.origin))

    def _receive(self, source: Source, bundle: Bundle, relayed: bool) -> None:
        if (found := self._open(bundle)) is None:
            self._turn_away(source, bundle)
            return
        sender, opened = found
        if not self._accept(bundle, sender, opened, source.port.link.name, relayed):
            return
        if sender not in self._node.contacts or bundle.header.introduction:
            source.say(Receipt(opened.proof))
            return
        if not relayed:
            source.proves(bundle.header.origin)
        source.promise(Receipt(opened.proof), bundle.header.urgent)

    def _turn_away(self, source: Source, label: Label) -> None:
        self._node.journal.count("unopened")
        self._unopened.put(label.tag, (self._node.now, label.header.origin, source))
        source.say(Unopened(label.tag))

    def _open(self, bundle: Bundle) -> tuple[str, Opened] | None:
        contacts, shown = self._node.contacts, bundle.introduced_key
        if bundle.header.epoch:
            return None
        senders = [shown.hex()] if is_key(shown) else contacts.at(bundle.header.origin)
        for sender in senders:
            if sender not in contacts.revoked and (
                opened := contacts.pair(sender).inward.open(bundle)
            ):
                return sender, opened
        return None

    def _accept(
        self, bundle: Bundle, sender: str, opened: Opened, link: str, relayed: bool
    ) -> bool:
        """Returns whether the proof may be revealed."""
        letter, ended = Letter.parse(opened.plaintext), Ended(False, opened.proof)
        if bundle.header.introduction:
            return self._request(sender, letter)
        if self._marks.is_too_old(sender, letter.sequence):
            self._node.journal.count("too_old")
            return False
        if (known := self._node.settings.contents) is not None and letter.content not in known:
            self._node.journal.count("unknown_content")
            return False
        is_text = letter.content == Content.TEXT
        text = _text_of(letter) if is_text else ""
        self._marks.add(sender, letter.sequence, bundle.lock, opened.proof)
        self._endings.remember(bundle.lock, ended)
        if relayed:
            self._endings.owe(bundle, ended, [bundle.header.origin], may_flood=True)
        received = facts.Received(
            sender=sender,
            bundle=bundle.digest.hex(),
            sequence=letter.sequence,
            written_at=letter.written_at,
            content=letter.content,
            text=text,
            data=b"" if is_text else letter.body,
            group=letter.group,
            urgent=bundle.header.urgent and self._quotas.grant_priority(sender),
            relayed=relayed,
            link=link,
        )
        self._node.journal.report(received)
        return True

    def _request(self, sender: str, letter: Letter) -> bool:
        try:
            card = Card.from_bytes(letter.body)
        except CardError:
            raise Malformed("card") from None
        if card.key != sender:
            raise Malformed("someone else's card")
        if sender in self._node.contacts or sender in self._requesters:
            return True
        if not self._requests.take():
            self._node.journal.count("requests_refused")
            return False
        self._requesters.put(sender, None)
        self._node.journal.report(
            facts.ContactRequested(key=sender, name=card.name, card=str(card))
        )
        return True


def _text_of(letter: Letter) -> str:
    try:
        return unpack(letter.codec, letter.body, MAX_BODY_BYTES)
    except ValueError:
        raise Malformed("text") from None
