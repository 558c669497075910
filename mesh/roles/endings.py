"""Proofs and cancel secrets: remembering them for whoever asks, and bringing them to those owed."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from .. import facts
from ..state.journal import Table
from ..state.limits import Recent
from ..state.node import Node
from ..traffic.lane import Transfer
from ..traffic.link import Link
from ..traffic.port import Port
from ..values import MESH_ACCOUNT, Policy
from ..wire.bundle import TAG_BYTES, Bundle, lock_of
from ..wire.items import Ended, Notice, Thanks

OWED_FOR_S = 7 * 86400.0
_FLOODS = 1
"""Tries beyond our neighbours, for the recipient and a relay that linked it to the origin."""
_MAX_KNOWN = 8192
_MAX_OWED = 16384


@dataclass(slots=True)
class _Debt:
    at: float
    ended: Ended
    digest: bytes
    policy: Policy
    origin: int
    creditors: list[int]
    floods_left: int


class _Notifying(Transfer):
    batches = True

    def __init__(self, node: Node, tag: bytes, debt: _Debt, to: int, link: Link) -> None:
        self.key = tag
        self._link = link
        self._node = node
        self._debt = debt
        self._to = to

    def is_worth(self, hops: int) -> bool:
        may_flood = self._debt.floods_left > 0 and self._to == self._debt.origin
        may_wait = self._link.is_mingling or self._link.presence.may_come_closer(self._to)
        return not hops or (may_flood and not may_wait)

    def sent(self, airtime_s: float, hops: int) -> bool:
        self._debt.floods_left -= hops > 0
        return True

    def item(self) -> Notice | None:
        if self._node.now - self._debt.at > OWED_FOR_S:
            return None
        return Notice(self._to, self._debt.ended.cancelled, self._debt.ended.secret)


class Endings:
    def __init__(self, node: Node, ports: dict[str, Port]) -> None:
        self._node = node
        self._ports = ports
        self._known: Recent[bytes, tuple[bytes, Ended]] = Recent(_MAX_KNOWN)
        """Each lock and its ending, by tag. Whatever is overheard, and lost at a restart."""
        self._debts: dict[bytes, _Debt] = {}
        """By tag, oldest first. These are on disk."""
        self._creditors: Counter[int] = Counter()
        rows = sorted(node.journal.load(Table.ENDINGS), key=lambda row: row[1][0])
        for tag, (at, cancelled, secret, digest, policy, *rest) in rows:
            self._index(tag, _Debt(at, Ended(cancelled, secret), digest, Policy(policy), *rest))

    @property
    def debts(self) -> int:
        return len(self._debts)

    def creditors(self) -> Iterable[int]:
        self._lapse()
        return self._creditors.keys()

    def tagged(self, tag: bytes) -> Ended | None:
        if known := self._known.get(tag):
            return known[1]
        return debt.ended if (debt := self._debts.get(tag)) else None

    def of(self, lock: bytes) -> Ended | None:
        ended = self.tagged(lock[:TAG_BYTES])
        return ended if ended and lock_of(ended.secret, ended.cancelled) == lock else None

    def all(self) -> list[Ended]:
        tags = {**self._debts, **self._known.entries}
        return [ended for tag in tags if (ended := self.tagged(tag))]

    def remember(self, lock: bytes, ended: Ended) -> None:
        """A proof outranks a cancel secret, which anyone can derive from it."""
        if not (ended.cancelled and self.of(lock)):
            self._known.put(lock[:TAG_BYTES], (lock, ended))

    def owe(self, bundle: Bundle, ended: Ended, creditors: Iterable[int], may_flood: bool) -> None:
        """Bring an ending to these addresses when they are heard. The caller reports the fact."""
        self._lapse()
        if bundle.tag in self._debts:
            self._settle(bundle.tag, self._debts[bundle.tag].creditors)
        header = bundle.header
        debt = _Debt(
            self._node.now,
            ended,
            bundle.digest,
            header.policy,
            header.origin,
            sorted(set(creditors)),
            _FLOODS * may_flood,
        )
        if debt.creditors:
            self._index(bundle.tag, debt)
            self._save(bundle.tag, debt)
            for port in self._ports.values():
                self._dispatch(bundle.tag, debt, port)

    def open(self, port: Port) -> None:
        for tag, debt in self._debts.items():
            self._dispatch(tag, debt, port)

    def hear_thanks(self, thanks: Thanks) -> None:
        """Unproven. A false one only leaves the origin to ask, which it does."""
        if (debt := self._debts.get(thanks.tag)) is None:
            return
        if thanks.sender == debt.origin and not debt.ended.cancelled:
            self._settle(thanks.tag, debt.creditors, answered=True)
        elif thanks.sender in debt.creditors:
            self._settle(thanks.tag, [thanks.sender], answered=True)
        else:
            return
        self._node.journal.report(facts.ReceiptPassed(bundle=debt.digest.hex()))

    def _dispatch(self, tag: bytes, debt: _Debt, port: Port) -> None:
        if port.link.permits(debt.policy):
            for address in debt.creditors:
                transfer = _Notifying(self._node, tag, debt, address, port.link)
                port.add(address, MESH_ACCOUNT, transfer)

    def _settle(self, tag: bytes, addresses: list[int], answered: bool = False) -> None:
        debt = self._debts[tag]
        for address in list(addresses):
            debt.creditors.remove(address)
            self._creditors[address] -= 1
            if not self._creditors[address]:
                del self._creditors[address]
            for port in self._ports.values():
                port.withdraw(address, MESH_ACCOUNT, tag, answered)
        if debt.creditors:
            self._save(tag, debt)
        else:
            self.remember(lock_of(debt.ended.secret, debt.ended.cancelled), debt.ended)
            del self._debts[tag]
            self._node.journal.delete(Table.ENDINGS, tag)

    def _lapse(self) -> None:
        """Old debts go when something else happens, so that they never wake an idle node."""
        while self._debts:
            tag, debt = next(iter(self._debts.items()))
            if len(self._debts) < _MAX_OWED and self._node.now - debt.at <= OWED_FOR_S:
                return
            self._settle(tag, debt.creditors)

    def _index(self, tag: bytes, debt: _Debt) -> None:
        self._debts[tag] = debt
        self._creditors.update(debt.creditors)

    def _save(self, tag: bytes, debt: _Debt) -> None:
        ended = debt.ended.cancelled, debt.ended.secret
        fields = (
            debt.at,
            *ended,
            debt.digest,
            debt.policy.value,
            debt.origin,
            debt.creditors,
            debt.floods_left,
        )
        self._node.journal.put(Table.ENDINGS, tag, *fields)
