"""The state that every part of one engine shares."""

from collections.abc import Callable
from random import Random

from ..identity import Identity
from ..values import Settings
from .contacts import Contacts
from .journal import Journal, Rows, Table
from .meetings import Meetings
from .presence import Presence
from .store import Store
from .timers import Clock


class Node:
    def __init__(
        self,
        identity: Identity,
        entropy: Callable[[int], bytes],
        rows: Rows,
        settings: Settings,
    ) -> None:
        self.identity = identity
        self.address = identity.address
        self.settings = settings
        self.entropy = entropy
        self.jitter = Random(entropy(16)).uniform
        self.clock = Clock()
        self.journal = Journal(rows)
        self.contacts = Contacts(identity)
        self.store = Store(self.journal)
        self.meetings = Meetings(self.clock, self.journal)
        self.card_radios: dict[str, int] = {}
        self.presences: dict[str, Presence] = {}
        for key, fields in self.journal.load(Table.RADIOS):
            self.presence(key.rpartition(b"\0")[0].decode()).restore(*fields)

    @property
    def now(self) -> float:
        return self.clock.now

    def presence(self, link: str) -> Presence:
        """It outlasts the link's outages."""
        if link not in self.presences:
            self.presences[link] = Presence(link, self.clock, self.journal)
        return self.presences[link]
