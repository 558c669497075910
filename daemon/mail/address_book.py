"""Contacts, guests and groups as one set of names, kept in step with the mesh engine."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol

from ...mesh import Card, CardError, Policy, facts
from ...providers.contract.errors import Refusal
from ..kernel.authority import OWNER, Actor
from ..kernel.record import Event, Record
from ..kernel.words.names import ambiguous, closest, fold_name, name_key, tidy_name
from .contacts import GUEST, Contact, Contacts, Standing
from .groups import Group, Groups
from .post import Post

policy_width = list(Policy).index
"""Orders policies from the narrowest."""


class ListedGuest(Protocol):
    @property
    def principal(self) -> str: ...

    @property
    def name(self) -> str: ...

    @property
    def groups(self) -> tuple[str, ...]: ...


class GuestList(Protocol):
    """People with only a stock radio, each known by a principal that begins with `GUEST`."""

    def __iter__(self) -> Iterator[ListedGuest]: ...

    def get(self, principal: str) -> ListedGuest | None: ...

    def names(self) -> list[str]: ...

    def named(self, typed: str) -> list[str]: ...

    def how_to_reach(self, typed: str) -> str | None: ...

    def members(self, group: str) -> list[str]: ...

    def label(self, principal: str) -> str: ...

    def tagged(self, principal: str) -> str: ...

    def title(self, principal: str) -> str: ...

    def is_enrolled(self, principal: str) -> bool: ...

    def is_stranger(self, principal: str) -> bool: ...

    def is_blocked(self, principal: str) -> bool: ...

    def regroup(self, principal: str, group: str, is_member: bool) -> None: ...


@dataclass(frozen=True, slots=True)
class Addressee:
    """All whom one name stands for."""

    label: str
    keys: tuple[str, ...]
    policy: Policy
    """The narrowest among its members."""
    is_group: bool = False
    guests: tuple[str, ...] = ()
    is_owner: bool = False
    """Whether it is this node's own inbox."""
    policies: Mapping[str, Policy] = field(default_factory=dict)
    """Each member's own, by key."""

    @property
    def destinations(self) -> tuple[str, ...]:
        return (*self.keys, *self.guests, *[OWNER.principal] * self.is_owner)


class _Name(NamedTuple):
    spelling: str
    offer: str
    """How to tell it from others that are written alike."""
    is_current: bool = True


class AddressBook:
    def __init__(self, record: Record, post: Post, default_policy: Policy) -> None:
        self.guests: GuestList
        """Set by `Mail.add_guests`."""
        self._post = post
        self._default_policy = default_policy
        self.contacts = Contacts(record, lambda principal: self.guests.label(principal))
        self.groups = Groups(record)
        for contact in self.contacts:
            self._tell_engine(contact)
        post.subscribe(facts.ContactRequested, self._note_request)

    def names(self) -> list[str]:
        people = [self.contacts.label(contact.key) for contact in self.contacts.trusted()]
        groups = [group.name for group in self.groups.all()]
        return list(dict.fromkeys([*people, *groups, *self.guests.names()]))

    def actor_label(self, actor: Actor) -> str:
        if actor.principal.startswith(GUEST):
            is_any = actor.principal == GUEST + "*"
            name = "any guest" if is_any else self.guests.label(actor.principal)
            return str(replace(actor, principal=name))
        kind, _, key = actor.principal.partition(":")
        return str(replace(actor, principal=self.contacts.label(key)) if kind == "peer" else actor)

    def is_revoked(self, principal: str) -> bool:
        """A peer's grants last only while its key is a contact's."""
        kind, _, key = principal.partition(":")
        return (
            not self.still_trusted([key]) if kind == "peer" else self.guests.is_blocked(principal)
        )

    def knows(self, words: str) -> bool:
        """Whether these words are a name. A final full stop counts only if the name has one."""
        has_stop = name_key(words).endswith(".")
        names = (each.spelling for each in self._meant(words) if each.is_current)
        return any(name.endswith(".") == has_stop for name in names)

    def spelt(self, typed: str) -> str:
        """The name as it is stored, however it was typed. An unknown one stays as it is."""
        found = self._meant(typed)
        if len({name_key(each.spelling) for each in found}) > 1:
            raise ambiguous(typed, dict.fromkeys(each.offer for each in found))
        return found[0].spelling if found else typed

    def reach(self, typed: str) -> Addressee:
        """Anyone who can get a text: a contact, a guest, a group of either, or `owner`."""
        name, policy = self.spelt(typed), self._default_policy
        guests, contacts = self._guests_named(name), self.contacts.named(name)
        group, members = self.groups.find(name), self.guests_in(name)
        if guests:
            options = [contact.tagged_name for contact in contacts]
            options += [*map(self.guests.tagged, guests), *["a group"] * bool(group or members)]
            if options[1:]:
                raise ambiguous(typed, options)
            label = self.guests.label(guests[0])
            is_shared = self.contacts.named(label) or self._is_group(label)
            label = self.guests.tagged(guests[0]) if is_shared else label
            return Addressee(label, (), policy, guests=(guests[0],))
        if group and self.still_trusted(group.keys):
            return replace(self._sealable(name, group, contacts), guests=members)
        if members and not contacts:
            return Addressee(name, (), policy, is_group=True, guests=members)
        if fold_name(name) == OWNER.principal and not (group or contacts):
            return Addressee(OWNER.principal, (), policy, is_owner=True)
        is_new = not (group or contacts or self.contacts.alike(name))
        if is_new and (advice := self.guests.how_to_reach(typed)):
            raise Refusal("unknown_name", f"no contact is called {typed.strip()!r}; {advice}")
        addressee = self._sealable(name, group, contacts)
        if not addressee.is_group and self._guests_named(addressee.label):
            return replace(addressee, label=self.contacts.resolve(name).tagged_name)
        return addressee

    def resolve(self, typed: str) -> Addressee:
        """Contacts only, for what must be sealed."""
        name = self.spelt(typed)
        return self._sealable(name, self.groups.find(name), self.contacts.named(name))

    def guests_in(self, group: str) -> tuple[str, ...]:
        """The enrolled guests in the group that has just this name."""
        guests = filter(None, map(self.guests.get, self.guests.members(group)))
        key = name_key(group)
        return tuple(each.principal for each in guests if key in map(name_key, each.groups))

    def addressee(self, label: str, keys: Iterable[str], is_group: bool = False) -> Addressee:
        members = self.still_trusted(keys)
        if not members:
            raise Refusal("no_recipient", f"{label}: nobody to send to; see `waypost contact list`")
        policies = {member.key: member.policy or self._default_policy for member in members}
        narrowest = min(policies.values(), key=policy_width)
        return Addressee(label, tuple(policies), narrowest, is_group, policies=policies)

    def still_trusted(self, keys: Iterable[str]) -> list[Contact]:
        contacts = map(self.contacts.get, keys)
        return [each for each in contacts if each and each.standing is Standing.TRUSTED]

    def add(self, card_text: str, name: str | None = None, replacing: str | None = None) -> Contact:
        """With `replacing`, that contact's mail and groups move to the new key; no grant does."""
        card = self._acceptable(card_text)
        known = self.contacts.get(card.key) or Contact(card.name, card)
        former = self._to_replace(replacing, known, name) if replacing else known
        contact = Contact(self._free(name or former.name), card, policy=former.policy)
        if former.key != card.key:
            self._post.engine.replace_contact(self._post.now, former.key, card)
            self.save(replace(former, standing=Standing.REVOKED))
            for group in self.groups.all():
                if former.key in group.keys:
                    keys = (card.key if key == former.key else key for key in group.keys)
                    self.groups.save(group.name, keys)
        return self.save(contact)

    def save(self, contact: Contact) -> Contact:
        if contact.standing is Standing.TRUSTED:
            self._free(contact.name)
        contact = self.contacts.save(contact)
        self._tell_engine(contact)
        return contact

    def require_no_group(self, typed: str) -> None:
        if self._is_group(name := self.spelt(typed)):
            raise Refusal("name_taken", f"a group is called {name!r} already; pick another name")

    def change_group(self, name: str, add: Sequence[str], remove: Sequence[str]) -> Group:
        name = name if self._is_group(name) else self.spelt(name)
        group = self.groups.find(name)
        if not self._is_group(name) and not add:
            raise Refusal("unknown_name", f"no group is called {name!r}; see `waypost group list`")
        if self.contacts.named(name) or self._guests_named(name):
            raise Refusal("name_taken", f"someone is called {name!r}; pick another name")
        group = group or Group(name, ())
        changes = {self.person(each): each not in remove for each in (*add, *remove)}
        keys = [member.key for member in self.still_trusted(group.keys)]
        keys += [each for each in changes if not each.startswith(GUEST)]
        group = self.groups.save(group.name, (key for key in keys if changes.get(key, True)))
        for guest in filter(self.guests.is_enrolled, changes):
            self.guests.regroup(guest, group.name, changes[guest])
        return group

    def person(self, typed: str) -> str:
        """A contact's key, or an enrolled guest's principal."""
        if not any(map(self.guests.is_enrolled, self._guests_named(self.spelt(typed)))):
            return self.contacts.resolve(typed).key
        return self.reach(typed).guests[0]

    def _sealable(self, name: str, group: Group | None, named: Sequence[Contact]) -> Addressee:
        """Given the group and the contacts that have just this name."""
        if group:
            return self.addressee(group.name, group.keys, is_group=True)
        if not named and self.contacts.meant(name):
            raise Refusal("unknown_name", f"{name!r} is not a contact; see `waypost contact list`")
        contact = named[0] if len(named) == 1 else self.contacts.resolve(name)
        return self.addressee(self.contacts.label(contact.key), [contact.key])

    def _is_group(self, name: str) -> bool:
        return bool(self.groups.find(name) or self.guests_in(name))

    def _meant(self, typed: str) -> list[_Name]:
        """A former guest or group still matches exactly, or its mail would go to a similar name."""
        key, names = name_key(typed), [*self._names_like(typed)]
        if not any(name_key(each.spelling) == key for each in names):
            former = [*(guest.name for guest in self.guests), *self.groups.written_to()]
            names += [_Name(name, name, is_current=False) for name in former]
        names = [each for each in names if each.is_current or name_key(each.spelling) == key]
        return closest(typed, names, lambda each: [each.spelling])

    def _names_like(self, typed: str) -> Iterator[_Name]:
        """Every name that folds like this, among some others."""
        for contact in self.contacts.alike(typed):
            is_trusted = contact.standing is Standing.TRUSTED
            yield from (_Name(each, contact.tagged_name, is_trusted) for each in contact.spellings)
        for guest in self.guests.named(typed):
            yield _Name(self._guest_spelling(guest, typed), self.guests.tagged(guest))
        yield from (_Name(group.name, group.name) for group in self.groups.all())
        for member in filter(None, map(self.guests.get, self.guests.members(typed))):
            yield from (_Name(group, group) for group in member.groups)

    def _guests_named(self, name: str) -> list[str]:
        """Those who have just this name."""
        alike, key = self.guests.named(name), name_key(name)
        return [each for each in alike if name_key(self._guest_spelling(each, name)) == key]

    def _guest_spelling(self, principal: str, typed: str) -> str:
        """Their stored name, if a form of it was typed. Else it was an id or a tag, and stays."""
        guest = self.guests.get(principal)
        return guest.name if guest and fold_name(guest.name) == fold_name(typed) else typed

    def _to_replace(self, typed: str, new: Contact, name: str | None) -> Contact:
        """A wrong paste must not hand one person's waiting mail to another."""
        others = [each for each in self.contacts.meant(typed) if each.key != new.key]
        former = others[0] if len(others) == 1 else self.contacts.resolve(typed)
        if fold_name(new.card.name) in map(fold_name, (former.name, former.card.name)):
            return former
        if self.still_trusted([new.key]):
            raise Refusal("invalid_card", f"that card is {new.name}'s, who is another contact")
        if name is None:
            raise Refusal(
                "invalid_card",
                f"that card says {new.card.name!r}, not {former.name!r}; if theirs, add --name",
            )
        return former

    def _free(self, name: str) -> str:
        if self.groups.find(name):
            raise Refusal("name_taken", f"a group is called {name!r}; give the contact a --name")
        return tidy_name(name)

    def _acceptable(self, card_text: str) -> Card:
        try:
            card = Card.parse(card_text)
        except CardError as error:
            raise Refusal("invalid_card", str(error)) from None
        if card.key == self._post.identity.key:
            raise Refusal("invalid_card", "that is this node's own card; add the other person's")
        if (known := self.contacts.get(card.key)) and known.standing is Standing.REVOKED:
            raise Refusal("revoked", f"this key of {known.name} was revoked; ask for a new card")
        return card

    def _tell_engine(self, contact: Contact) -> None:
        match contact.standing:
            case Standing.TRUSTED:
                self._post.engine.add_contact(contact.card)
            case Standing.REMOVED:
                self._post.engine.remove_contact(contact.key)
            case Standing.REVOKED:
                self._post.engine.revoke(self._post.now, contact.key)

    def _note_request(self, fact: facts.ContactRequested, event: Event) -> None:
        if self.contacts.get(fact.key) is None:
            request = Contact(fact.name, Card.parse(fact.card), Standing.REQUESTED)
            self.contacts.save(request, event.seq)
