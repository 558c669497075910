"""A radio's table of other radios: what it learns, evicts, and has saved when the power goes."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace

from ...providers.meshtastic.protobufs import mesh_pb2
from .settings import Settings
from .timeline import Timeline

_SAVE_INTERVAL_S = 60
_WARM_KEYS = 100  # On the boards that have the fewest.


@dataclass(slots=True)
class Node:
    """One entry. Any readable packet makes one; only a NodeInfo brings the user and the key."""

    number: int
    user: mesh_pb2.User | None = None
    key: bytes = b""
    is_favorite: bool = False
    last_heard: int = 0
    """Unix time, or 0 if it was never heard while the clock was set."""
    hops_away: int | None = None
    snr_db: float = 0.0
    channel_index: int = 0
    """Where its NodeInfo came, and so where a packet for it goes unless another is chosen."""
    next_hop: int = 0
    next_hop_s: float = 0.0
    """When the route was learnt."""


class NodeTable:
    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._nodes: dict[int, Node] = {}
        self._flash: dict[int, Node] = {}
        self._warm: dict[int, bytes] = {}
        """The keys that 2.8 keeps of nodes that it evicts, oldest first. No host is shown them."""
        self._warm_in_flash: dict[int, bytes] = {}
        self.signers: set[int] = set()
        """The radios whose signature 2.8 has verified."""
        self.crash: Callable[[], None] = lambda: None
        """Called when 2.7 needs a new entry, and its table is full of favourites."""
        self.acquaintances: Mapping[int, mesh_pb2.User] = {}
        """Radios known from the start and never forgotten, which many tables can share.

        Each takes an entry only once it is heard or looked up.
        """

    def __iter__(self) -> Iterator[Node]:
        """Favourites first, and then the last heard."""
        return iter(sorted(self._nodes.values(), key=lambda n: (not n.is_favorite, -n.last_heard)))

    def load(self, settings: Settings) -> None:
        """Start from what was last saved."""
        self._room = settings.max_nodes - 1  # The radio's own entry takes a place.
        self._is_2_8 = settings.is_2_8
        self._warm = dict(self._warm_in_flash) if settings.is_2_8 else {}
        self.signers &= {*self._flash, *self._warm}
        self._saved_s = self._timeline.now_s
        self._nodes.clear()
        self._nodes.update({number: replace(node) for number, node in self._flash.items()})

    def save(self) -> None:
        self._flash = {node.number: replace(node) for node in self._nodes.values() if node.user}
        self._warm_in_flash = dict(self._warm)

    @property
    def is_full(self) -> bool:
        return len(self._nodes) >= self._room

    def get(self, number: int) -> Node | None:
        node = self._nodes.get(number)
        return self._admit(number) if node is None and number in self.acquaintances else node

    def key_of(self, number: int) -> bytes:
        if node := self._nodes.get(number):
            return node.key
        user = self.acquaintances.get(number)
        return user.public_key if user else self._warm.get(number, b"")

    def hear(self, number: int, unix_s: int, hops: int, snr_db: float) -> Node | None:
        if node := self._nodes.get(number) or self._admit(number):
            node.last_heard = unix_s or node.last_heard
            node.hops_away, node.snr_db = hops, snr_db
        return node

    def learn(self, number: int, user: mesh_pb2.User, channel_index: int, is_signed: bool) -> None:
        """Take in a NodeInfo. The first key for a number sticks.

        A change is saved only if the last such save, or the boot, was a minute ago. Nothing comes
        back to save it later.
        """
        if number in self.signers and not is_signed:
            return
        node = self._nodes.get(number) or self._admit(number)
        if node is None or node.key not in (b"", user.public_key):
            return
        if (node.user, node.channel_index) != (user, channel_index):
            node.user, node.key, node.channel_index = user, user.public_key, channel_index
            if self._timeline.now_s - self._saved_s >= _SAVE_INTERVAL_S:
                self._saved_s = self._timeline.now_s
                self.save()

    def preload(self, number: int, user: mesh_pb2.User, unix_s: int) -> None:
        """Know a radio as if it had been heard and saved, which no firmware call does."""
        if not self.key_of(number) and (node := self.hear(number, unix_s, 0, 0.0)):
            node.user, node.key = user, user.public_key
            self._flash[number] = replace(node)

    def add_contact(self, number: int, user: mesh_pb2.User | None, unix_s: int) -> None:
        """Unlike a NodeInfo, a user here replaces a key, and makes a favourite if it can."""
        if (node := self._nodes.get(number) or self._admit(number)) and user is not None:
            node.user, node.key = user, user.public_key
            if not (node.is_favorite or self._has_room_for_favorite()):
                node.last_heard = unix_s
            self.set_favorite(number, True)

    def set_favorite(self, number: int, is_favorite: bool) -> None:
        if node := self._nodes.get(number):
            node.is_favorite = is_favorite and (node.is_favorite or self._has_room_for_favorite())
            self.save()

    def remove(self, number: int) -> None:
        self._nodes.pop(number, None)
        self._warm.pop(number, None)
        self.signers.discard(number)
        self.save()

    def _has_room_for_favorite(self) -> bool:
        """2.8 keeps two places of its table free of favourites, one of them its own."""
        favorites = sum(node.is_favorite for node in self._nodes.values())
        return not self._is_2_8 or favorites < self._room - 1

    def _admit(self, number: int) -> Node | None:
        """A full table evicts the oldest with no key, or else the oldest; never a favourite."""
        if self.is_full:
            spare = [node for node in self._nodes.values() if not node.is_favorite]
            if not spare:
                if not self._is_2_8:
                    self.crash()
                return None
            self._evict(min(spare, key=lambda node: (bool(node.key), node.last_heard)))
        node = Node(number, self.acquaintances.get(number), self.key_of(number))
        self._nodes[number] = node
        self._warm.pop(number, None)
        return node

    def _evict(self, node: Node) -> None:
        del self._nodes[node.number]
        if self._is_2_8 and node.key:
            self._warm[node.number] = node.key
            if len(self._warm) > _WARM_KEYS:
                del self._warm[next(iter(self._warm))]
