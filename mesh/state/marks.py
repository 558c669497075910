"""What we have received, so that nothing is received twice."""

from collections import deque
from typing import NamedTuple

from ..values import MAX_TTL_S
from ..wire.bundle import lock_of
from .journal import Journal, Table
from .timers import Clock

# A mark folds into its sender's floor once every earlier bundle must have expired. The newest stay
# longer, which lets a sender who was restored from a backup repeat that many sequence numbers.
_FOLD_AFTER_S = MAX_TTL_S + 86400
_ALWAYS_KEPT = 256
MAX_MARKS_PER_SENDER = 16384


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
        self._floors = {key.hex(): floor for key, (floor,) in journal.load(Table.FLOORS)}
        for at, sequence, sender, proof in sorted(row for _, row in journal.load(Table.MARKS)):
            self._index(sender.hex(), _Mark(at, sequence, lock_of(proof)), proof)

    def proof_for(self, lock: bytes) -> bytes | None:
        return self._proofs.get(lock)

    def is_too_old(self, sender: str, sequence: int) -> bool:
        """It may or may not have been received, so it gets neither the inbox nor a receipt."""
        return bool(sequence <= self._floors.get(sender, -1))

    def add(self, sender: str, sequence: int, lock: bytes, proof: bytes) -> None:
        now = self._clock.now
        self._index(sender, _Mark(now, sequence, lock), proof)
        self._journal.put(Table.MARKS, lock, now, sequence, bytes.fromhex(sender), proof)
        marks = self._by_sender[sender]
        while len(marks) > MAX_MARKS_PER_SENDER or (
            len(marks) > _ALWAYS_KEPT and now - marks[0].at > _FOLD_AFTER_S
        ):
            self._fold(sender, marks.popleft())

    def _index(self, sender: str, mark: _Mark, proof: bytes) -> None:
        self._proofs[mark.lock] = proof
        self._by_sender.setdefault(sender, deque()).append(mark)

    def _fold(self, sender: str, mark: _Mark) -> None:
        del self._proofs[mark.lock]
        self._floors[sender] = max(mark.sequence, self._floors.get(sender, -1))
        self._journal.delete(Table.MARKS, mark.lock)
        self._journal.put(Table.FLOORS, bytes.fromhex(sender), self._floors[sender])
