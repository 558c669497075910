"""The guests whom an owner has enrolled or blocked, each pinned to a radio's key."""

import sqlite3
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from difflib import get_close_matches
from enum import IntEnum
from typing import Any, Self

import cbor2

from ....providers.contract.errors import Refusal
from ....providers.contract.texts import StockRadio
from ...kernel.authority import OWNER
from ...kernel.record import Event, Record, View
from ...kernel.words.names import closest, fold_name, tidy_name
from ...mail.contacts import GUEST
from ..team.roster import read_name
from .radios import Radios, principal_of

MAX_GUESTS = 2000
"""Counting the blocked and the removed."""
MAX_GROUPS_EACH = 16
_KEY_BYTES = 32
_TAG_CHARS = 6
_NEARLY = 0.75
"""How alike a name must be to be suggested. It is strict, so as not to hide contacts' names."""
_LAST_VERSION = (1 << 32) - 1


class Standing(IntEnum):
    """Of two changes made at once at different hubs, the higher stands."""

    ENROLLED = 0
    REMOVED = 1
    BLOCKED = 2


@dataclass(frozen=True, slots=True)
class Guest:
    name: str
    radio: StockRadio
    groups: tuple[str, ...] = ()
    standing: Standing = Standing.ENROLLED
    version: int = 0
    hub: str | None = None
    """The hub that made this version, unless we did."""

    @property
    def principal(self) -> str:
        return principal_of(self.radio.key)

    @property
    def precedence(self) -> tuple[int, int, bytes]:
        """Every hub keeps the greatest, so all agree whatever the order of arrival."""
        return self.version, self.standing, cbor2.dumps(self.to_data())

    def to_data(self) -> list[Any]:
        radio = self.radio
        return [self.version, int(self.standing), self.name, radio.number, radio.key, self.groups]

    @classmethod
    def from_data(cls, data: object, hub: str | None) -> Self:
        """Raises `ValueError`."""
        match data:
            case [int(version), int(standing), str(name), int(number), bytes(key), [*groups]] if (
                0 <= version <= _LAST_VERSION
                and 0 < number < (1 << 32) - 1
                and len(key) == _KEY_BYTES
                and len(groups) <= MAX_GROUPS_EACH
            ):
                names = tuple(read_name(str(group)) for group in groups)
                radio = StockRadio(number, key)
                return cls(read_name(name), radio, names, Standing(standing), version, hub)
        raise ValueError("that is no guest")


ROSTER = View("guests", "principal TEXT PRIMARY KEY, guest BLOB, hub TEXT")


@ROSTER.on("guest.set")
def _set_guest(sql: sqlite3.Connection, event: Event) -> None:
    row = event.stream, cbor2.dumps(event.data["entry"]), event.data["hub"]
    sql.execute("REPLACE INTO guests VALUES (?, ?, ?)", row)


class GuestRoster:
    """It names guests by principal. A radio that is on no list is a stranger, named by its id."""

    def __init__(self, record: Record, radios: Radios) -> None:
        self._record = record
        self._radios = radios
        self._guests: dict[str, Guest] = {}
        self._by_spelling: dict[str, list[str]] = {}
        self._by_group: dict[str, list[str]] = {}
        for guest, hub in record.rows("SELECT guest, hub FROM guests"):
            self._index(Guest.from_data(cbor2.loads(guest), hub))
        self.on_change: list[Callable[[Guest, bool, Event], None]] = []
        """Each is also told whether they were enrolled until now."""

    def __iter__(self) -> Iterator[Guest]:
        return iter(self._guests.values())

    def get(self, principal: str) -> Guest | None:
        return self._guests.get(principal)

    def enrolled(self) -> list[Guest]:
        return [guest for guest in self if guest.standing is Standing.ENROLLED]

    def is_enrolled(self, principal: str) -> bool:
        return self._standing(principal) is Standing.ENROLLED

    def is_blocked(self, principal: str) -> bool:
        return self._standing(principal) is Standing.BLOCKED

    def is_stranger(self, principal: str) -> bool:
        return principal.startswith(GUEST) and not self.is_enrolled(principal)

    def radio(self, principal: str) -> StockRadio | None:
        guest = self.get(principal)
        return self._radios.current(guest.radio) if guest else self._radios.get(principal)

    def names(self) -> list[str]:
        enrolled = self.enrolled()
        groups = {fold_name(group): group for guest in enrolled for group in guest.groups}
        return [*(self.label(guest.principal) for guest in enrolled), *groups.values()]

    def named(self, typed: str) -> list[str]:
        """A stranger answers only to its id, and only while no enrolled guest has that number."""
        folded = fold_name(typed)
        found = list(self._by_spelling.get(folded, ()))
        if found or not folded.startswith("!"):
            return found
        claims = (radio for radio in self._radios.named(typed) if folded.startswith(radio.id))
        principals = (principal_of(radio.key) for radio in claims)
        return [principal for principal in principals if not self.is_blocked(principal)]

    def closest(self, typed: str) -> list[Guest]:
        """The enrolled guests whom it names. With a José and a Jose, each name means only one."""
        alike = [self._guests[each] for each in self._by_spelling.get(fold_name(typed), ())]
        return closest(typed, alike, lambda guest: [guest.name]) or alike

    def how_to_reach(self, typed: str) -> str | None:
        """Advice on a name that `named` does not take, if it seems meant for a stock radio."""
        if heard := self._radios.named(typed):
            principals = [principal_of(radio.key) for radio in heard]
            if all(map(self.is_blocked, principals)):
                return "that radio is blocked; see `waypost guest list`"
            labels = " or ".join(repr(self.label(p)) for p in principals if not self.is_blocked(p))
            return (
                f"anyone can take a radio's name, so write to {labels}, or `waypost guest add` it"
            )
        if typed.strip().startswith("!"):
            return "no radio with that id has been heard with its key; see `waypost guest radios`"
        names = {fold_name(name): name for name in self.names()}
        close = get_close_matches(fold_name(typed), names, n=3, cutoff=_NEARLY)
        return f"did you mean {' or '.join(names[each] for each in close)}?" if close else None

    def members(self, group: str) -> list[str]:
        return list(self._by_group.get(fold_name(group), ()))

    def label(self, principal: str) -> str:
        """A name that `named` accepts."""
        if (guest := self.get(principal)) and self.is_enrolled(principal):
            return _tagged(guest) if self.named(guest.name)[1:] else guest.name
        if (radio := self.radio(principal)) is None:
            return "a radio that is no longer known"
        return self._radios.label(radio, is_copy=bool(self._by_spelling.get(radio.id)))

    def tagged(self, principal: str) -> str:
        guest = self.get(principal)
        return _tagged(guest) if guest and self.is_enrolled(principal) else self.label(principal)

    def title(self, principal: str) -> str:
        """For display. A stranger's chosen name follows `unverified`, so it deceives nobody."""
        if self.is_enrolled(principal):
            return f"{self.label(principal)} (guest)"
        radio = self._radios.get(principal)
        return unverified(self.label(principal), radio.name if radio else "")

    def change(self, guest: Guest) -> Guest:
        """A change that this hub makes, which gets the next version."""
        known = self.get(guest.principal)
        if known is None and len(self._guests) >= MAX_GUESTS:
            raise Refusal("too_many", f"a hub keeps at most {MAX_GUESTS} guests")
        groups = tuple({fold_name(name): tidy_name(name) for name in guest.groups}.values())
        if len(groups) > MAX_GROUPS_EACH:
            raise Refusal("too_many", f"a guest may be in {MAX_GROUPS_EACH} groups")
        radio = StockRadio(guest.radio.number, guest.radio.key)
        version = min(known.version + 1, _LAST_VERSION) if known else 1
        guest = Guest(tidy_name(guest.name), radio, groups, guest.standing, version)
        self._save(guest)
        return guest

    def regroup(self, principal: str, group: str, is_member: bool) -> None:
        guest = self._guests[principal]
        others = tuple(name for name in guest.groups if fold_name(name) != fold_name(group))
        if is_member != (others != guest.groups):
            self.change(replace(guest, groups=(*others, group) if is_member else others))

    def merge(self, guest: Guest, cause: int) -> None:
        """Another hub's change, which stands if it outranks ours."""
        known = self.get(guest.principal)
        if guest.precedence > known.precedence if known else len(self._guests) < MAX_GUESTS:
            self._save(guest, cause)

    def _save(self, guest: Guest, *causes: int) -> None:
        was_enrolled = self.is_enrolled(guest.principal)
        by = f"peer:{guest.hub}" if guest.hub else OWNER.principal
        data = {"entry": guest.to_data(), "hub": guest.hub}
        event = self._record.append(guest.principal, "guest.set", by, data, causes=causes)
        self._index(guest)
        for watcher in self.on_change:
            watcher(guest, was_enrolled, event)

    def _index(self, guest: Guest) -> None:
        principal = guest.principal
        for principals in self._places(self._guests.get(principal)):
            principals.remove(principal)
        self._guests[principal] = guest
        for principals in self._places(guest):
            principals.append(principal)

    def _places(self, guest: Guest | None) -> list[list[str]]:
        if guest is None or guest.standing is not Standing.ENROLLED:
            return []
        ids = guest.radio.id, guest.radio.upgraded.id
        spellings = {fold_name(guest.name), fold_name(_tagged(guest)), *ids}
        return [self._by_spelling.setdefault(each, []) for each in spellings] + [
            self._by_group.setdefault(each, []) for each in set(map(fold_name, guest.groups))
        ]

    def _standing(self, principal: str) -> Standing | None:
        return guest.standing if (guest := self.get(principal)) else None


def unverified(radio_id: str, claimed_name: str) -> str:
    return f"{radio_id} (unverified{claimed_name and ', '}{claimed_name})"


def _tagged(guest: Guest) -> str:
    return f"{guest.name}#{guest.principal.removeprefix(GUEST)[:_TAG_CHARS]}"
