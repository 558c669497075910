"""What the engine is given, and what it asks its host to do."""

from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from enum import IntEnum, StrEnum
from typing import Protocol

from .facts import Fact
from .medium import Packet

MAX_BODY_BYTES = 16 * 1024
MAX_GROUP_NAME_BYTES = 64
MAX_TTL_S = 30 * 86400.0
ERA_SPAN = 1 << 20
"""Sequence numbers are comparable only within one era: their quotient by this."""

RELAY_ACCOUNT = "relay"
"""Pays for other people's bundles."""
MESH_ACCOUNT = "mesh"
"""Pays for receipts and housekeeping."""
EMERGENCY_ACCOUNT = "emergency"
"""Pays for urgent bundles, ours or not."""
FIRST_ALERT = "first alert"
"""In place of an account: the host's first word of a call, which has the last of the duty cycle."""


class SendError(ValueError):
    """A message was not taken, and nothing changed. The text names the cause and the mend."""


class Content(IntEnum):
    """What a bundle holds. The engine carries any number below 1024; those below 8 cost least."""

    TEXT = 0
    CARD = 1
    """The engine's own, for introductions."""
    DISTRESS = 2
    CALL = 3
    RECORD = 4
    ROSTER = 5
    GUEST = 6
    APP = 7


class Policy(StrEnum):
    """Who may carry a message. Each allows all that the one before it does."""

    DIRECT_ONLY = "direct-only"
    TRUSTED_RELAY = "trusted-relay"
    COMMUNITY_RELAY = "community-relay"
    INFRASTRUCTURE = "infrastructure"

    @property
    def allows_relays(self) -> bool:
        return self is not Policy.DIRECT_ONLY

    @property
    def allows_strangers(self) -> bool:
        return self in (Policy.COMMUNITY_RELAY, Policy.INFRASTRUCTURE)


class LinkKind(StrEnum):
    RADIO = "radio"
    LAN = "lan"
    BROKER = "broker"
    """Reached over the internet, so it carries only bundles whose policy is `infrastructure`."""


class RelayFor(StrEnum):
    NOBODY = "nobody"
    CONTACTS = "contacts"
    EVERYONE = "everyone"


class Router(StrEnum):
    WAYPOST = "waypost"
    DIRECT = "direct"
    """A baseline: only the origin carries."""
    EPIDEMIC = "epidemic"
    """A baseline: a copy for every node met that lacks one."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings:
    name: str = "unnamed"
    """Goes on the card that is sent to a recipient who turns out not to have it."""
    relay_for: RelayFor = RelayFor.CONTACTS
    router: Router = Router.WAYPOST
    relay_bytes: int = 8 << 20
    """Storage for others' bundles, in all."""
    contact_bytes: int = 2 << 20
    """The part of it that one contact may fill."""
    stranger_bytes: int = 256 << 10
    """The part of it that all strangers together may fill; one of them gets an eighth."""
    emergency_bytes: int = 64 << 10
    """Storage beyond those limits, for urgent bundles only."""
    contact_airtime_s: float = 120.0
    """Airtime an hour for the bundles that one contact handed over."""
    stranger_airtime_s: float = 30.0
    """The same for all strangers together."""
    contents: Container[int] | None = None
    """The types that the host takes in, if not all. Any other earns no receipt."""
    era: int = 0
    """A host whose rows went back in time picks a later one, so that no sequence is repeated."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Outgoing:
    id: str
    """The caller's name for the message, which every fact about it repeats."""
    to: tuple[str, ...]
    """Contacts' keys. Each gets a bundle of their own and gives their own receipt."""
    payer: str
    text: str = ""
    content: int = Content.TEXT
    data: bytes = b""
    """The body, when the content is not text."""
    ttl_s: float = 86400.0
    policy: Policy = Policy.TRUSTED_RELAY
    policies: Mapping[str, Policy] = field(default_factory=dict)
    """By key, for recipients whose bundles follow a policy of their own instead."""
    group: str | None = None
    """The name of the group that was written to, sealed for its members to see."""
    urgent: bool = False
    """The emergency profile: first in every queue, more copies, every permitted link at once."""
    may_overflow: bool = False
    """Whether it is taken even when the outbox is full."""

    def policy_for(self, key: str) -> Policy:
        return self.policies.get(key, self.policy)


@dataclass(frozen=True, slots=True)
class Allowance:
    left_s: float
    more_at: float | None = None
    """When to look again, on the node clock. With None, only the next poll does."""


class Allowances(Protocol):
    """A dict will do. An absent account is bounded by the duty cycle alone."""

    def get(self, account: str, /) -> Allowance | None: ...


@dataclass(frozen=True, slots=True)
class Transmission:
    link: str
    packet: Packet
    airtime_s: float
    charges: Mapping[str, float]
    """Seconds for each account. They add up to `airtime_s`."""
    repeats_s: float = 0.0
    """An estimate of the airtime that other radios will spend on repeating it."""


@dataclass(frozen=True, slots=True)
class Output:
    """Commit every fact with its writes, in order, before transmitting anything."""

    facts: tuple[Fact, ...]
    hints: Mapping[bytes, bytes | None]
    """Rows that are safe to lose and can be flushed lazily. No fact ever writes their keys."""
    transmissions: tuple[Transmission, ...]
