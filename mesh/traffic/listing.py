"""What goes into a seek: urgent bundles first, then the newest, and the rest in rotation."""

from collections import OrderedDict
from itertools import chain, islice

from .. import routing
from ..state.node import Node
from ..state.store import Held
from ..state.timers import NEVER
from ..wire.frames import MAX_LIST
from ..wire.items import Want
from .link import Link

_SEEK_HEAD_BYTES, _WANT_BYTES = 5, 6


class Listing:
    def __init__(self, node: Node, link: Link) -> None:
        self.news_at = NEVER
        """When the newest bundle came."""
        self._node = node
        self._link = link
        self._urgent: OrderedDict[Held, None] = OrderedDict()
        self._routine: OrderedDict[Held, None] = OrderedDict()

    def __len__(self) -> int:
        return len(self._urgent) + len(self._routine)

    @property
    def has_urgent(self) -> bool:
        return bool(self._urgent)

    @property
    def is_keen(self) -> bool:
        """Whether something waits for which any relay at all would do."""
        unplaced = self._routine and self._node.store.unplaced and routing.uses_relays(self._node)
        return bool(self._urgent or unplaced)

    def add(self, held: Held) -> None:
        rotation = self._rotation(held)
        rotation[held] = None
        rotation.move_to_end(held, last=False)
        self.news_at = max(self.news_at, held.since)

    def remove(self, held: Held) -> None:
        self._rotation(held).pop(held, None)

    def page(self, taken: int) -> list[Held]:
        """As many as fit in a frame that already has `taken` entries."""
        room = (self._link.medium.max_frame_bytes - _SEEK_HEAD_BYTES) // _WANT_BYTES
        return list(islice(chain(self._urgent, self._routine), min(room, MAX_LIST) - taken))

    def turn(self, page: list[Held]) -> None:
        for held in page:
            self._rotation(held).move_to_end(held)

    def want(self, held: Held) -> Want:
        bundle, bar = held.bundle, routing.bar(self._node, held, self._link.is_free)
        strangers = bundle.header.policy.allows_strangers
        first = bundle.digest in self._node.store.unplaced
        return Want.of(bundle.header.to, bundle.tag, bar, strangers, first)

    def _rotation(self, held: Held) -> OrderedDict[Held, None]:
        return self._urgent if held.is_urgent else self._routine
