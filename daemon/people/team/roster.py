"""A roster is the whole of a team at one version, so the latest one is all that a hub needs."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from ....mesh import Card
from ....providers.contract.errors import Refusal
from ...kernel.words.names import tidy_name

MAX_MEMBERS = 50
MAX_GROUPS = 32
ID_BYTES = 4
_PREFIX_BYTES = 4
_MAX_VERSION = 1 << 53


class UnknownMember(ValueError):
    """A roster names a card that its reader was thought to have."""


@dataclass(frozen=True, slots=True)
class Member:
    card: Card
    since: int
    """The version that admitted them. Whoever has that version, or a later one, has the card."""


@dataclass(frozen=True, slots=True)
class Roster:
    id: bytes
    version: int
    name: str
    members: Mapping[str, Member]
    """By key, in order of admission, so the coordinator comes first."""
    groups: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    tuning: Mapping[str, str] = field(default_factory=dict)
    """That of the coordinator's radio, when it last made a code."""

    @property
    def coordinator(self) -> str:
        return next(iter(self.members))

    def only(self, keys: Iterable[str]) -> Self:
        """Groups keep those of their members who are left, and end with the last."""
        members = {key: self.members[key] for key in keys}
        left = (
            (name, tuple(filter(members.__contains__, in_it)))
            for name, in_it in self.groups.items()
        )
        return replace(self, members=members, groups={name: in_it for name, in_it in left if in_it})

    def without(self, key: str) -> Self:
        return self.only(each for each in self.members if each != key)

    def to_data(self, known_version: int = 0) -> list[Any]:
        """Cards that a reader has from `known_version` are given only by their keys' prefixes."""
        places = {key: place for place, key in enumerate(self.members)}
        members = [
            [each.since, _prefix(key) if each.since <= known_version else bytes(each.card)]
            for key, each in self.members.items()
        ]
        groups = {name: bytes(places[key] for key in keys) for name, keys in self.groups.items()}
        return [self.id, self.version, self.name, members, groups, self.tuning]

    @classmethod
    def from_data(cls, data: object, known: Iterable[Member] = ()) -> Self:
        """Raises `ValueError`, whatever is wrong with it."""
        match data:
            case [bytes(id), int(version), name, list(entries), dict(groups), dict(tuning)] if (
                len(id) == ID_BYTES
                and 0 < version < _MAX_VERSION
                and 0 < len(entries) <= MAX_MEMBERS
                and len(groups) <= MAX_GROUPS
            ):
                cards = {(each.since, _prefix(each.card.key)): each.card for each in known}
                listed = [_member(entry, cards) for entry in entries]
                keys = [each.card.key for each in listed]
                if len({*keys}) < len(keys) or not all(0 < m.since < _MAX_VERSION for m in listed):
                    raise ValueError("a member is listed twice, or under no possible version")
                return cls(
                    id=id,
                    version=version,
                    name=read_name(name),
                    members=dict(zip(keys, listed, strict=True)),
                    groups={read_name(each): _at(places, keys) for each, places in groups.items()},
                    tuning={read_name(each): read_name(value) for each, value in tuning.items()},
                )
        raise ValueError("that is no roster")


def read_name(item: object) -> str:
    if not isinstance(item, str):
        raise ValueError("that is no name")
    try:
        return tidy_name(item)
    except Refusal as refusal:
        raise ValueError(str(refusal)) from None


def _prefix(key: str) -> bytes:
    return bytes.fromhex(key)[:_PREFIX_BYTES]


def _member(entry: object, cards: Mapping[tuple[int, bytes], Card]) -> Member:
    match entry:
        case [int(since), bytes(card)] if len(card) > _PREFIX_BYTES:
            return Member(Card.from_bytes(card), since)
        case [int(since), bytes(prefix)]:
            if (since, prefix) not in cards:
                raise UnknownMember
            return Member(cards[since, prefix], since)
    raise ValueError("that is no member")


def _at(places: object, keys: list[str]) -> tuple[str, ...]:
    if not isinstance(places, bytes) or max(places, default=0) >= len(keys):
        raise ValueError("that is no group")
    return tuple(keys[place] for place in dict.fromkeys(places))
