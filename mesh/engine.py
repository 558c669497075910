"""The engine's one door."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping

from .identity import Card, Identity
from .medium import Heard, Medium
from .reports import Holding, Load, Neighbour, Progress, Quote
from .values import Allowances, LinkKind, Outgoing, Output, Settings, Transmission


class Engine:
    """Call `poll` after any input and at `wake_at`. `now` is the node clock, in seconds."""

    counters: Counter[str]

    def __init__(
        self,
        identity: Identity,
        entropy: Callable[[int], bytes],
        rows: Mapping[bytes, bytes],
        settings: Settings,
    ) -> None:
        """`entropy` is like `os.urandom`. `rows` holds all facts' writes and any hints."""
        raise NotImplementedError

    def configure(self, settings: Settings) -> None:
        raise NotImplementedError

    def add_contact(self, card: Card) -> None:
        """Contacts and revocations are not in the rows: tell them again after each start."""
        raise NotImplementedError

    def remove_contact(self, key: str) -> None:
        raise NotImplementedError

    def revoke(self, now: float, key: str) -> None:
        """Refuse a key for good, cancel mail to it and drop what it handed us."""
        raise NotImplementedError

    def replace_contact(self, now: float, old_key: str, card: Card) -> None:
        """Seal waiting mail anew for a contact's new card."""
        raise NotImplementedError

    def link_up(
        self,
        now: float,
        link: str,
        medium: Medium,
        recent_airtime: Iterable[tuple[float, float]] = (),
        kind: LinkKind = LinkKind.RADIO,
    ) -> None:
        raise NotImplementedError

    def link_down(self, now: float, link: str) -> None:
        raise NotImplementedError

    def hear(self, now: float, link: str, heard: Heard) -> None:
        raise NotImplementedError

    def refused(self, now: float, transmission: Transmission) -> None:
        """The link did not take a packet."""
        raise NotImplementedError

    def send(self, now: float, message: Outgoing, wall_time: float | None = None) -> None:
        """Raises SendError. The next poll has a `Sealed` for each recipient."""
        raise NotImplementedError

    def cancel(self, now: float, message: str) -> bool:
        raise NotImplementedError

    def poll(self, now: float, allowances: Allowances) -> Output:
        raise NotImplementedError

    def wake_at(self) -> float | None:
        raise NotImplementedError

    def progress(self, now: float, message: str) -> list[Progress]:
        """One entry for each recipient still waited for."""
        raise NotImplementedError

    def neighbours(self) -> list[Neighbour]:
        raise NotImplementedError

    def holdings(self) -> list[Holding]:
        raise NotImplementedError

    def load(self) -> Load:
        raise NotImplementedError

    def quote(self, message: Outgoing) -> Quote:
        raise NotImplementedError
