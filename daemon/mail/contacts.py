"""The people whose cards we trust. A name finds exactly one of them, or none."""

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from difflib import get_close_matches
from enum import StrEnum
from functools import cached_property

from ...mesh import Card, Policy
from ...providers.contract.errors import Refusal
from ..kernel.authority import OWNER
from ..kernel.record import Event, Record, View
from ..kernel.words.names import ambiguous, closest, fold_name, name_key, tidy_name

GUEST = "guest:"
"""Begins the principal of a stock radio, which is also its address."""
_TAG_CHARS = 6


class Standing(StrEnum):
    TRUSTED = "trusted"
    REQUESTED = "requested"
    """They have mail for us, and the owner has not accepted their card."""
    REMOVED = "removed"
    REVOKED = "revoked"


@dataclass(frozen=True, slots=True)
class Contact:
    name: str
    card: Card
    standing: Standing = Standing.TRUSTED
    policy: Policy | None = None

    @property
    def key(self) -> str:
        return self.card.key

    @property
    def tagged_name(self) -> str:
        return f"{self.name}{tag(self.key)}"

    @property
    def spellings(self) -> tuple[str, ...]:
        return self.name, self.tagged_name, tag(self.key)


CONTACTS = View(
    "contacts",
    """key TEXT PRIMARY KEY, name TEXT, standing TEXT, policy TEXT,
    card_name TEXT, radio INTEGER, signature BLOB""",
)
STANDINGS = "SELECT key, standing FROM contacts"
"""For a restore, which asks it of the record that it replaces."""


@CONTACTS.on("contact.set")
def _set_contact(sql: sqlite3.Connection, event: Event) -> None:
    sql.execute(
        "REPLACE INTO contacts"
        " VALUES (:key, :name, :standing, :policy, :card_name, :radio, :signature)",
        {"key": event.stream, **event.data},
    )


class Contacts:
    """All who are or were contacts, or have asked to be, by key and by name."""

    def __init__(self, record: Record, label_guest: Callable[[str], str]) -> None:
        self._record = record
        self._label_guest = label_guest
        self._by_key: dict[str, Contact] = {}
        for key, name, standing, policy, card_name, radio, signature in record.rows(
            "SELECT * FROM contacts"
        ):
            card = Card(card_name, key, radio, signature)
            self._by_key[key] = Contact(name, card, Standing(standing), policy and Policy(policy))
        self.counts = Counter(contact.standing for contact in self)

    def __iter__(self) -> Iterator[Contact]:
        return iter(self._by_key.values())

    def get(self, key: str) -> Contact | None:
        return self._by_key.get(key)

    def trusted(self) -> list[Contact]:
        return [contact for contact in self if contact.standing is Standing.TRUSTED]

    def alike(self, typed: str) -> list[Contact]:
        """Of any standing, with a name that folds like this."""
        return [self._by_key[key] for key in sorted(self._keys_by_name.get(fold_name(typed), ()))]

    def named(self, name: str, standing: Standing = Standing.TRUSTED) -> list[Contact]:
        """Those who have just this name."""
        alike = (each for each in self.alike(name) if each.standing is standing)
        return [each for each in alike if name_key(name) in map(name_key, each.spellings)]

    def meant(self, typed: str, standing: Standing = Standing.TRUSTED) -> list[Contact]:
        """Those whom a typed name could mean. A former contact's exact name finds no namesake."""
        found = closest(typed, self.alike(typed), lambda each: each.spellings)
        return [each for each in found if each.standing is standing]

    def resolve(self, typed: str, standing: Standing = Standing.TRUSTED) -> Contact:
        match self.meant(typed, standing):
            case [contact]:
                return contact
            case []:
                raise Refusal("unknown_name", self._not_found(typed.strip(), standing))
            case several:
                raise ambiguous(typed, (contact.tagged_name for contact in several))

    def label(self, key: str) -> str:
        """A name that `resolve` takes back, and that no stranger's card can pass for."""
        if key.startswith(GUEST):
            return self._label_guest(key)
        contact = self.get(key)
        if contact is None:
            return key if ":" in key else tag(key)  # An outside party, such as `mcp:NAME`.
        return contact.name if self.named(contact.name) == [contact] else contact.tagged_name

    def save(self, contact: Contact, *causes: int) -> Contact:
        contact = replace(contact, name=tidy_name(contact.name))
        if contact != self.get(contact.key):
            data = {
                "name": contact.name,
                "standing": contact.standing.value,
                "policy": contact.policy and contact.policy.value,
                "card_name": contact.card.name,
                "radio": contact.card.radio,
                "signature": contact.card.signature,
            }
            self._record.append(contact.key, "contact.set", OWNER.principal, data, causes=causes)
            self._index(contact)
        return contact

    @cached_property
    def _keys_by_name(self) -> dict[str, set[str]]:
        """By each folded spelling. A relay may never look up a name."""
        keys = defaultdict(set)
        for contact in self:
            for spelling in contact.spellings:
                keys[fold_name(spelling)].add(contact.key)
        return keys

    def _index(self, contact: Contact) -> None:
        if former := self.get(contact.key):
            self.counts[former.standing] -= 1
            for spelling in map(fold_name, former.spellings):
                self._keys_by_name[spelling].discard(contact.key)
        self._by_key[contact.key] = contact
        self.counts[contact.standing] += 1
        for spelling in map(fold_name, contact.spellings):
            self._keys_by_name[spelling].add(contact.key)

    def _not_found(self, typed: str, standing: Standing) -> str:
        if standing is Standing.REQUESTED:
            return f"nobody called {typed!r} has asked to be a contact; see `waypost contact list`"
        if self.meant(typed, Standing.REQUESTED):
            return f"{typed!r} is not a contact yet; accept them: waypost contact accept NAME"
        if self.meant(typed, Standing.REVOKED):
            return f"the key of {typed!r} was revoked; add a new card: waypost contact add CARD"
        names = {fold_name(contact.name): contact.name for contact in self.trusted()}
        if close := get_close_matches(fold_name(typed), names, n=3):
            options = " or ".join(names[name] for name in close)
            return f"no contact is called {typed!r}; did you mean {options}?"
        return f"no contact is called {typed!r}; add their card: waypost contact add CARD"


def tag(key: str) -> str:
    return f"#{key[:_TAG_CHARS]}"
