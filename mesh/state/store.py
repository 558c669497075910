"""The bundles that this node holds, its own and others', with the indexes that keep it quick."""

from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any, NamedTuple

from ..identity import address_of
from ..values import EMERGENCY_ACCOUNT
from ..wire.bundle import TAG_BYTES, Bundle, Malformed
from ..wire.items import ANYONE
from .journal import Journal, Table
from .limits import K

COURIER = "courier"
"""The giver of a bundle that came in a file."""
BATCH = 250
"""How many of others' bundles are restored at a time: more than several seeks could list."""

_DATA, _SINCE, _ACCOUNT, _GIVER = 0, 1, 3, 6  # Places in a stored row.


class Mail(NamedTuple):
    """Which of our messages a bundle is, and for whom."""

    message: str
    to: str


@dataclass(slots=True, eq=False, kw_only=True)
class Held:
    bundle: Bundle
    since: float
    expires_at: float
    account: str
    copies: int
    """How many holders this copy may still become, itself included."""
    bar: int = ANYONE
    """The best score among the holders that we know of."""
    giver: str | None = None
    """None for a bundle that we sealed."""
    mail: Mail | None = None
    """None for others' bundles and for our introductions."""
    relays: list[str] = field(default_factory=list)
    reissue_at: float | None = None
    """When its origin stops waiting for the copies that are out, and issues more."""
    unopened: bool = False
    tries: int = 0
    pieces_missing: int = 0
    """At its recipient's last answer. A restart forgets it."""
    is_restored: bool = False
    """Whether it was read from its row, which therefore exists."""

    @property
    def is_ours(self) -> bool:
        return self.giver is None

    @property
    def is_unplaced(self) -> bool:
        """Whether it is ours, could have a relay, and has none."""
        return self.is_ours and not self.relays and self.bundle.header.policy.allows_relays

    @property
    def is_urgent(self) -> bool:
        """Whether we honour its claim to priority."""
        return self.account == EMERGENCY_ACCOUNT


class Store:
    """A start restores our own and urgent bundles, and the oldest `BATCH`. The rest are dormant.

    Those are in no index until `next_batch` has given them out and they have been added.
    """

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._held: dict[bytes, Held] = {}
        self._by_tag: dict[bytes, list[Held]] = {}
        self._by_message: dict[str, list[Held]] = {}
        self.by_giver: dict[str, dict[bytes, Held]] = {}
        """Others' bundles, oldest first."""
        self.bytes_by_giver: Counter[str] = Counter()
        self.relayed_bytes = 0
        self.unplaced: Counter[int] = Counter()
        """For each recipient's address, how many of our bundles need a relay. Never 0."""
        self.placed: Counter[int] = Counter()
        """The same for those that have one."""
        self.custodians: Counter[int] = Counter()
        """How many of our bundles each address took."""
        self.recipients: Counter[str] = Counter()
        """How many of our messages wait for each key."""
        self.dormant: deque[list[Any]] = deque()
        """Their rows, oldest first."""
        self._load()
        self.dormant_bytes = sum(len(fields[_DATA]) for fields in self.dormant)

    def __iter__(self) -> Iterator[Held]:
        return iter(self._held.values())

    def __len__(self) -> int:
        return len(self._held)

    def get(self, digest: bytes) -> Held | None:
        return self._held.get(digest)

    def tagged(self, tag: bytes) -> list[Held]:
        return list(self._by_tag.get(tag, ()))

    def locked_by(self, lock: bytes) -> list[Held]:
        return [held for held in self.tagged(lock[:TAG_BYTES]) if held.bundle.lock == lock]

    def of_message(self, message: str) -> list[Held]:
        return list(self._by_message.get(message, ()))

    def has_dormant_from(self, giver: str) -> bool:
        return any(fields[_GIVER] == giver for fields in self.dormant)

    def next_batch(self) -> Iterator[Held]:
        for _number in range(min(BATCH, len(self.dormant))):
            fields = self.dormant.popleft()
            self.dormant_bytes -= len(fields[_DATA])
            try:
                yield _restored(fields)
            except Malformed:  # Damage on the disk, which must not fail every turn from now on.
                self._journal.count("malformed")

    def add(self, held: Held) -> None:
        self._index(held)
        if not held.is_restored:
            self.save(held)

    def save(self, held: Held) -> None:
        fields = (
            held.bundle.data, held.since, held.expires_at, held.account, held.copies, held.bar,
            held.giver, held.mail, held.relays, held.reissue_at, held.unopened,
        )  # fmt: skip
        self._journal.put(Table.BUNDLES, held.bundle.digest, *fields)

    def note_relay(self, held: Held, relay: str) -> None:
        self._count_relays(held, -1)
        held.relays.append(relay)
        self._count_relays(held, 1)
        self.save(held)

    def note_try(self, held: Held) -> None:
        held.tries += 1
        if held.mail:
            self._journal.put(Table.TRIES, held.bundle.digest, held.tries)

    def remove(self, held: Held) -> None:
        bundle = held.bundle
        del self._held[bundle.digest]
        _unlist(self._by_tag, bundle.tag, held)
        if held.mail:
            _unlist(self._by_message, held.mail.message, held)
            self.recipients[held.mail.to] -= 1
            self._journal.delete(Table.TRIES, bundle.digest)
        self._count_relays(held, -1)
        if held.giver is not None:
            self.relayed_bytes -= bundle.size_bytes
            self.bytes_by_giver[held.giver] -= bundle.size_bytes
            del self.by_giver[held.giver][bundle.digest]
            if not self.by_giver[held.giver]:
                del self.by_giver[held.giver], self.bytes_by_giver[held.giver]
        self._journal.delete(Table.BUNDLES, bundle.digest)

    def _index(self, held: Held) -> None:
        bundle = held.bundle
        self._held[bundle.digest] = held
        self._by_tag.setdefault(bundle.tag, []).append(held)
        if held.mail:
            self._by_message.setdefault(held.mail.message, []).append(held)
            self.recipients[held.mail.to] += 1
        self._count_relays(held, 1)
        if held.giver is not None:
            self.relayed_bytes += bundle.size_bytes
            self.bytes_by_giver[held.giver] += bundle.size_bytes
            self.by_giver.setdefault(held.giver, {})[bundle.digest] = held

    def _count_relays(self, held: Held, change: int) -> None:
        if not (held.is_ours and held.bundle.header.policy.allows_relays):
            return
        to, counts = held.bundle.header.to, self.placed if held.relays else self.unplaced
        counts[to] += change
        if not counts[to]:
            del counts[to]
        for relay in held.relays:
            self.custodians[address_of(relay)] += change

    def _load(self) -> None:
        rows = map(itemgetter(1), self._journal.scan(Table.BUNDLES))
        for number, fields in enumerate(sorted(rows, key=itemgetter(_SINCE))):
            can_wait = fields[_GIVER] is not None and fields[_ACCOUNT] != EMERGENCY_ACCOUNT
            if can_wait and number >= BATCH:
                self.dormant.append(fields)
            else:
                self._index(_restored(fields))
        for digest, (tries,) in self._journal.load(Table.TRIES):
            if digest in self._held:
                self._held[digest].tries = tries
            else:
                self._journal.delete(Table.TRIES, digest)


def _restored(row: list[Any]) -> Held:
    data, since, expires_at, account, copies, bar, giver, mail, relays, reissue_at, unopened = row
    return Held(
        bundle=Bundle.parse(data), since=since, expires_at=expires_at, account=account,
        copies=copies, bar=bar, giver=giver, mail=mail and Mail(*mail), relays=relays,
        reissue_at=reissue_at, unopened=unopened, is_restored=True,
    )  # fmt: skip


def _unlist(index: dict[K, list[Held]], key: K, held: Held) -> None:
    index[key].remove(held)
    if not index[key]:
        del index[key]
