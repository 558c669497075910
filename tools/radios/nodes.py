"""A radio's table of other radios: what it learns, evicts, and has saved when the power goes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from ...providers.meshtastic.protobufs import mesh_pb2
from .settings import Settings
from .timeline import Timeline

_SAVE_INTERVAL_S = 60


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


class NodeTable:
    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._nodes: dict[int, Node] = {}
        self._flash: dict[int, Node] = {}
        self.get = self._nodes.get

    def __iter__(self) -> Iterator[Node]:
        """Favourites first, and then the last heard."""
        return iter(sorted(self._nodes.values(), key=lambda n: (not n.is_favorite, -n.last_heard)))

    def load(self, settings: Settings) -> None:
        """Start from what was last saved."""
        self._room = settings.max_nodes - 1  # The radio's own entry takes a place.
        self._saved_s = self._timeline.now_s
        self._nodes.clear()
        self._nodes.update({number: replace(node) for number, node in self._flash.items()})

    def save(self) -> None:
        self._flash = {node.number: replace(node) for node in self._nodes.values() if node.user}

    @property
    def is_full(self) -> bool:
        return len(self._nodes) >= self._room

    def key_of(self, number: int) -> bytes:
        node = self._nodes.get(number)
        return node.key if node else b""

    def hear(self, number: int, unix_s: int, hops: int, snr_db: float) -> Node | None:
        if node := self._nodes.get(number) or self._admit(number):
            node.last_heard = unix_s or node.last_heard
            node.hops_away, node.snr_db = hops, snr_db
        return node

    def learn(self, number: int, user: mesh_pb2.User, channel_index: int) -> None:
        """Take in a NodeInfo. The first key for a number sticks.

        A change is saved only if the last such save, or the boot, was a minute ago. Nothing comes
        back to save it later.
        """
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

    def add_contact(self, number: int, user: mesh_pb2.User) -> None:
        """Unlike a NodeInfo, this replaces a key. It makes the node a favourite."""
        if node := self._nodes.get(number) or self._admit(number):
            node.user, node.key, node.is_favorite = user, user.public_key, True
            self.save()

    def set_favorite(self, number: int, is_favorite: bool) -> None:
        if node := self._nodes.get(number):
            node.is_favorite = is_favorite
            self.save()

    def remove(self, number: int) -> None:
        self._nodes.pop(number, None)
        self.save()

    def _admit(self, number: int) -> Node | None:
        """A full table evicts the oldest with no key, or else the oldest; never a favourite."""
        if self.is_full:
            spare = [node for node in self._nodes.values() if not node.is_favorite]
            if not spare:
                return None
            del self._nodes[min(spare, key=lambda node: (bool(node.key), node.last_heard)).number]
        node = self._nodes[number] = Node(number)
        return node
