"""What we have received, so that nothing is received twice.

There is a mark for nearly every message, so a start reads none: they are stored by their sender's
address, and read when it is next heard from.
"""

from collections import deque
from operator import itemgetter
from typing import NamedTuple

from ..identity import address_of
from ..values import ERA_SPAN, MAX_TTL_S
from ..wire.bundle import Label
from .journal import Journal, Table
from .timers import Clock

# A mark folds into its sender's floor once every earlier bundle must have expired. The newest stay
# longer, which lets a sender whose disk was copied back by hand repeat that many sequence numbers.
_FOLD_AFTER_S = MAX_TTL_S + 86400
_ALWAYS_KEPT = 256
MAX_MARKS_PER_SENDER = 16384
MAX_ERAS_PER_SENDER = 64
_ADDRESS_BYTES = 2


class _Mark(NamedTuple):
    at: float
    sequence: int
    lock: bytes


class Marks:
    def __init__(self, clock: Clock, journal: Journal) -> None:
        self._clock = clock
        self._journal = journal
        self._proofs: dict[bytes, bytes] = {}
        self._by_sender: dict[str, deque[_Mark]] = {}
        self._floors = {key.hex(): floors for key, floors in journal.load(Table.FLOORS)}
        """One for each era, in order: of two restores of one backup, the later may count lower."""
        self._loaded: set[int] = set()

    def proof_for(self, label: Label) -> bytes | None:
        self._load(label.header.origin)
        return self._proofs.get(label.lock)

    def is_too_old(self, sender: str, sequence: int) -> bool:
        """It may or may not have been received, so it gets neither the inbox nor a receipt."""
        floors = self._floors.get(sender, [])
        if len(floors) == MAX_ERAS_PER_SENDER and sequence <= floors[0]:
            return True  # The lowest also stands for the eras that there was no room for.
        return any(sequence <= floor for floor in floors if _is_one_era(floor, sequence))

    def add(self, sender: str, sequence: int, lock: bytes, proof: bytes) -> None:
        now = self._clock.now
        self._load(address_of(sender))
        self._index(sender, _Mark(now, sequence, lock), proof)
        self._journal.put(
            Table.MARKS, _key(sender, lock), now, sequence, bytes.fromhex(sender), proof
        )
        marks = self._by_sender[sender]
        while len(marks) > MAX_MARKS_PER_SENDER or (
            len(marks) > _ALWAYS_KEPT and now - marks[0].at > _FOLD_AFTER_S
        ):
            self._fold(sender, marks.popleft())

    def _load(self, address: int) -> None:
        if address in self._loaded:
            return
        self._loaded.add(address)
        rows = self._journal.load(Table.MARKS, address.to_bytes(_ADDRESS_BYTES))
        for key, (at, sequence, sender, proof) in sorted(rows, key=itemgetter(1)):
            self._index(sender.hex(), _Mark(at, sequence, key[_ADDRESS_BYTES:]), proof)

    def _index(self, sender: str, mark: _Mark, proof: bytes) -> None:
        self._proofs[mark.lock] = proof
        self._by_sender.setdefault(sender, deque()).append(mark)

    def _fold(self, sender: str, mark: _Mark) -> None:
        del self._proofs[mark.lock]
        ordered = sorted([*self._floors.get(sender, []), mark.sequence])
        by_era = {sequence // ERA_SPAN: sequence for sequence in ordered}
        self._floors[sender] = [*by_era.values()][-MAX_ERAS_PER_SENDER:]
        self._journal.delete(Table.MARKS, _key(sender, mark.lock))
        self._journal.put(Table.FLOORS, bytes.fromhex(sender), *self._floors[sender])


def _is_one_era(one: int, other: int) -> bool:
    return one // ERA_SPAN == other // ERA_SPAN


def _key(sender: str, lock: bytes) -> bytes:
    return address_of(sender).to_bytes(_ADDRESS_BYTES) + lock
