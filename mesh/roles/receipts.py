"""What follows when a proof or a cancel secret is heard, from anyone."""

from .. import facts
from ..identity import address_of
from ..state.node import Node
from ..state.store import COURIER, Held, Mail
from ..traffic.port import Source
from ..wire.bundle import TAG_BYTES, lock_of
from ..wire.items import Ended, Notice, Receipt, Thanks
from .carrier import Carrier
from .endings import Endings


class Receipts:
    def __init__(self, node: Node, carrier: Carrier, endings: Endings) -> None:
        self._node = node
        self._carrier = carrier
        self._endings = endings

    def hear_receipt(self, source: Source, receipt: Receipt) -> None:
        for held in self._node.store.locked_by(lock_of(receipt.proof)):
            # Only the recipient can be first to reveal it, but we may not be the first to hear.
            source.claims(held.bundle.header.to)
        self.learn(Ended(False, receipt.proof), source)

    def hear_notice(self, source: Source, notice: Notice) -> None:
        lock = self.learn(Ended(notice.cancelled, notice.secret), source)
        if notice.to == self._node.address:
            source.say(Thanks(self._node.address, lock[:TAG_BYTES]))

    def learn(self, ended: Ended, source: Source | None) -> bytes:
        """Returns the lock that it opens."""
        lock = lock_of(ended.secret, ended.cancelled)
        self._endings.remember(lock, ended)
        for held in self._node.store.locked_by(lock):
            if not held.is_ours:
                self._release(held, ended, source.radio.addresses if source else [])
            elif ended.cancelled:
                self._node.journal.count("cancels_ignored")
            elif held.mail:
                self._carrier.drop(held, answered=True)
                self._report_delivery(held.mail, ended)
            else:
                self._carrier.release(held, "delivered")
        if not ended.cancelled and (mail := self._carrier.given_up.pop(lock)):
            self._report_delivery(mail, ended)
        return lock

    def _release(self, held: Held, ended: Ended, tellers: list[int]) -> None:
        assert held.giver
        header = held.bundle.header
        origin = header.origin
        if not ended.cancelled and origin not in tellers:
            first_hand = header.to in tellers
            givers = [address_of(held.giver)] if first_hand and held.giver != COURIER else []
            creditors = (each for each in (origin, *givers) if each not in tellers)
            may_flood = first_hand and givers == [origin]
            self._endings.owe(held.bundle, ended, creditors, may_flood)
        self._carrier.release(held, "cancelled" if ended.cancelled else "delivered")

    def _report_delivery(self, mail: Mail, ended: Ended) -> None:
        fact = facts.Delivered(message=mail.message, to=mail.to, proof=ended.secret.hex())
        self._node.journal.report(fact)
