"""All that a host may ask of the engine."""

from collections import Counter
from collections.abc import Callable, Iterable

from . import explain
from .identity import Card, Identity, address_of
from .medium import Heard, Medium
from .reports import Holding, Load, Neighbour, Progress, Quote, Route
from .roles.switchboard import Switchboard
from .state.journal import Rows
from .state.node import Node
from .state.timers import Timer
from .traffic.link import Link, Purse
from .values import Allowances, LinkKind, Outgoing, Output, Settings, Transmission
from .wire.frames import MIN_FRAME_BYTES

# Between two batches of stored bundles, the host is free to answer its callers and its radio.
_BATCH_EVERY_S = 0.25


class Engine:
    """One node of the mesh, with no clock, randomness or I/O of its own.

    Call `poll` after any input, and at `wake_at`. If its facts cannot be committed, throw the
    engine away and start another from the rows. `now` is the durable node clock, in seconds.
    """

    def __init__(
        self,
        identity: Identity,
        entropy: Callable[[int], bytes],
        rows: Rows,
        settings: Settings,
    ) -> None:
        """`entropy` is like `os.urandom`. `rows` reads all facts' writes, and any of the hints.

        What was received from a sender is read only when that sender is next heard from. A large
        store is restored a batch at a time, or at once if something needs all of it.
        """
        self._node = Node(identity, entropy, rows, settings)
        self._board = Switchboard(self._node)
        self.counters: Counter[str] = self._node.journal.counters
        """Since start-up: frames, duplicates, and all that was refused or could not be read."""
        self._restoring = Timer(self._node.clock, self._restore_batch)
        if self._node.store.dormant:
            self._restoring.set(self._node.now)

    def configure(self, settings: Settings) -> None:
        """Custody that was already promised is kept, whatever the new limits."""
        self._node.settings = settings

    def add_contact(self, card: Card) -> None:
        """Contacts and revocations are not in the rows: tell them again after each start."""
        self._node.contacts.add(card.key)
        self._board.inbox.welcome(card.key)
        if card.radio is not None:
            self._node.card_radios[card.key] = card.radio
            for link in self._links():
                if link.kind is LinkKind.RADIO:
                    link.presence.note_card(card.radio, address_of(card.key))

    def remove_contact(self, key: str) -> None:
        """Make a contact a stranger. Mail that is already on its way goes on."""
        self._node.contacts.remove(key)
        self._node.card_radios.pop(key, None)

    def revoke(self, now: float, key: str) -> None:
        """Refuse a key even as a stranger, cancel mail to it and drop what it handed us."""
        self._catch_up(now)
        self.remove_contact(key)
        self._node.contacts.revoke(key)
        if self._node.store.has_dormant_from(key):
            self._restore_all()
        for held in self._board.outbox.waiting_for(key):
            self._board.outbox.cancel(held, "revoked")
        for held in list(self._node.store.by_giver.get(key, {}).values()):
            self._board.carrier.release(held, "revoked")

    def replace_contact(self, now: float, old_key: str, card: Card) -> None:
        """Seal waiting mail anew for a contact's new card. To revoke the old key, do this first."""
        self._catch_up(now)
        self.remove_contact(old_key)
        self.add_contact(card)
        if card.key != old_key:
            self._board.outbox.readdress(old_key, card.key)

    def link_up(
        self,
        now: float,
        link: str,
        medium: Medium,
        recent_airtime: Iterable[tuple[float, float]] = (),
        kind: LinkKind = LinkKind.RADIO,
    ) -> None:
        """Also when its medium changes. `recent_airtime` is (at, seconds) for 62 minutes back."""
        if medium.max_frame_bytes < MIN_FRAME_BYTES:
            raise ValueError(f"a link must carry frames of {MIN_FRAME_BYTES} bytes")
        if (port := self._board.ports.get(link)) and port.link.can_carry_on_with(kind, medium):
            self._catch_up(now)
            port.link.medium = medium
            return
        self.link_down(now, link)
        self._board.open(Link(self._node, link, kind, medium, recent_airtime))

    def link_down(self, now: float, link: str) -> None:
        self._catch_up(now)
        self._board.close(link)

    def hear(self, now: float, link: str, heard: Heard) -> None:
        """Never raises, whatever the bytes."""
        self._catch_up(now)
        if (port := self._board.ports.get(link)) and heard.address != port.link.medium.address:
            if heard.frame is not None:
                self._restore_all()
            self._board.hear(port, heard)

    def refused(self, now: float, transmission: Transmission) -> None:
        """The link did not take a packet. It is left alone for a moment, and then tried again."""
        self._catch_up(now)
        self._node.journal.count("packets_refused")
        if port := self._board.ports.get(transmission.link):
            port.link.refuse(transmission.packet.frame)

    def air_allowed_at(self, now: float, link: str, airtime_s: float, account: str) -> float | None:
        """When the duty cycle of a link that is up has room for the host's own packet, if ever."""
        return self._board.ports[link].link.duty.allows_at(now, airtime_s, account)

    def air_spent(self, now: float, link: str, airtime_s: float) -> None:
        """The host sent a packet of its own, which counts against the same duty cycle."""
        if port := self._board.ports.get(link):
            port.link.duty.spend(now, airtime_s)

    def send(self, now: float, message: Outgoing, wall_time: float | None = None) -> None:
        """Raises `SendError`. Otherwise the next poll has a `Sealed` for each recipient."""
        if now != self._node.now:
            self._catch_up(now)
        self._board.outbox.accept(message, wall_time)

    def cancel(self, now: float, message: str) -> bool:
        """Returns whether any recipient was still waited for."""
        self._catch_up(now)
        waiting = self._node.store.of_message(message)
        for held in waiting:
            self._board.outbox.cancel(held, "cancelled")
        return bool(waiting)

    def pack_for_courier(self, now: float) -> list[bytes]:
        """Frames for a one-way link such as a file: receipts, and bundles that may be relayed."""
        self._catch_up(now)
        self._restore_all()
        return self._board.pack()

    def unpack_from_courier(self, now: float, frames: Iterable[bytes]) -> int:
        """Take in another node's `pack_for_courier`. Returns how many frames were unreadable."""
        self._catch_up(now)
        self._restore_all()
        return self._board.unpack(frames)

    def poll(self, now: float, allowances: Allowances) -> Output:
        self._catch_up(now)
        self._node.clock.ring_due()
        purse = Purse(allowances)
        transmissions = [each for link in self._links() for each in link.transmit(purse)]
        return Output(*self._node.journal.drain(), tuple(transmissions))

    def wake_at(self) -> float | None:
        """When to poll next if nothing else happens. None when idle."""
        has_work = self._node.journal.has_facts or self._board.outbox.unsealed
        return self._node.now if has_work else self._node.clock.next_at()

    def progress(self, now: float, message: str) -> list[Progress]:
        """One entry for each recipient who is still waited for."""
        self._catch_up(now)
        waiting = self._node.store.of_message(message)
        return [explain.progress(self._node, self._board, held) for held in waiting]

    def neighbours(self) -> list[Neighbour]:
        """The radios heard since the node started, latest first, also on links that are down."""
        return sorted(explain.neighbours(self._node), key=lambda each: -each.heard_at)

    def holdings(self) -> list[Holding]:
        self._restore_all()
        return [
            Holding(
                bundle=held.bundle.digest.hex(),
                giver=held.giver,
                size_bytes=held.bundle.size_bytes,
                expires_at=held.expires_at,
                urgent=held.is_urgent,
            )
            for held in self._node.store
            if held.giver is not None
        ]

    def next_expiry(self) -> float | None:
        self._board.outbox.seal_accepted()
        self._restore_all()
        return min((held.expires_at for held in self._node.store), default=None)

    def load(self) -> Load:
        self._board.outbox.seal_accepted()
        store = self._node.store
        relayed = sum(map(len, store.by_giver.values()))
        return Load(
            own_bundles=len(store) - relayed,
            relayed_bundles=relayed + len(store.dormant),
            relayed_bytes=store.relayed_bytes + store.dormant_bytes,
            receipts_owed=self._board.endings.debts,
            queued_frames=sum(link.queued for link in self._links()),
        )

    def quote(self, message: Outgoing) -> Quote:
        """Raises `SendError` for a body or lifetime that `send` would refuse."""
        return explain.quote(self._links(), message)

    def routes(self, now: float, message: Outgoing) -> list[Route]:
        """The ways to a message's first recipient, best first and refused ones last."""
        self._catch_up(now)
        return explain.routes(self._node, list(self._board.ports.values()), message, message.to[0])

    def _catch_up(self, now: float) -> None:
        """Whatever comes after a `send` finds its bundles sealed."""
        self._board.outbox.seal_accepted()
        self._node.clock.advance(now)

    def _restore_batch(self) -> None:
        for held in self._node.store.next_batch():
            self._board.carrier.take(held)
        if self._node.store.dormant:
            self._restoring.set(self._node.now + _BATCH_EVERY_S)
        else:
            self._restoring.stop()

    def _restore_all(self) -> None:
        while self._node.store.dormant:
            self._restore_batch()

    def _links(self) -> list[Link]:
        return [port.link for port in self._board.ports.values()]
