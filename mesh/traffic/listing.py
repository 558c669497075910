"""What goes into a seek: urgent bundles first, then the newest, and the rest in rotation."""

from collections import OrderedDict
from itertools import chain, islice

from .. import routing
from ..state.node import Node
from ..state.store import Held
from ..state.timers import NEVER
from ..wire.frames import MAX_LIST
from ..wire.items import NOBODY, Want
from .link import Link

_SEEK_HEAD_BYTES, _WANT_BYTES = 5, 6

_Rotation = OrderedDict[Held, None]


class Listing:
    def __init__(self, node: Node, link: Link) -> None:
        self.news_at = NEVER
        """When the newest bundle came that a neighbour who has heard our list may yet want."""
        self.newly_sought_at = NEVER
        """When the newest came that was urgent, or the only one for its recipient."""
        self._node = node
        self._link = link
        self._urgent: _Rotation = OrderedDict()
        self._routine: OrderedDict[int, _Rotation] = OrderedDict()
        """By recipient."""
        self._count = 0

    def __len__(self) -> int:
        return self._count

    @property
    def recipients(self) -> int:
        """How long a brief list is."""
        return len(self._urgent) + len(self._routine)

    @property
    def has_urgent(self) -> bool:
        return bool(self._urgent)

    @property
    def is_keen(self) -> bool:
        """Whether something waits for which any relay at all would do."""
        return self.has_urgent or self.needs_a_relay(hops=0)

    @property
    def could_be_bettered(self) -> bool:
        """Whether some bundle could go to a neighbour who is a better relay."""
        way = self._link.way(hops=0)
        return any(self.want(held, way).bar < NOBODY for held in self.page(0, each=MAX_LIST))

    @property
    def brief_bytes(self) -> int:
        return _SEEK_HEAD_BYTES + _WANT_BYTES * len(self.page(0, each=1))

    def needs_a_relay(self, hops: int) -> bool:
        """Whether some mail of ours would go to any relay that is this far away."""
        node, window = self._node, self._link.way(hops).blind_window
        waiting = (to for to in node.store.unplaced if to in self._routine)
        if hops:  # Mail for someone who is about is better tried again.
            waiting = (to for to in waiting if not self._link.presence.in_reach(to))
        return routing.uses_relays(node) and any(node.store.placed[to] < window for to in waiting)

    def has_mail_for(self, address: int) -> bool:
        urgent = (held.bundle.header.to for held in self._urgent)
        return address in self._routine or address in urgent

    def add(self, held: Held) -> None:
        to = held.bundle.header.to
        if held.is_urgent or to not in self._routine:
            self.newly_sought_at = max(self.newly_sought_at, held.since)
        rotation = self._urgent if held.is_urgent else self._routine.setdefault(to, OrderedDict())
        self._count += held not in rotation
        rotation[held] = None
        self._move(held, to_end=False)
        if held.is_urgent or len(rotation) <= self._link.way(hops=0).blind_window:
            self.news_at = max(self.news_at, held.since)

    def remove(self, held: Held) -> None:
        to = held.bundle.header.to
        rotation = self._urgent if held.is_urgent else self._routine.get(to)
        if rotation and held in rotation:
            del rotation[held]
            self._count -= 1
            if not (rotation or held.is_urgent):
                del self._routine[to]

    def page(self, taken: int, each: int) -> list[Held]:
        """As many as fit beside `taken` other entries, with up to `each` for one recipient."""
        room = (self._link.medium.max_frame_bytes - _SEEK_HEAD_BYTES) // _WANT_BYTES
        firsts = (next(iter(rotation)) for rotation in self._routine.values())
        rest = (held for mail in self._routine.values() for held in islice(mail, 1, each))
        return list(islice(chain(self._urgent, firsts, rest), min(room, MAX_LIST) - taken))

    def turn(self, page: list[Held]) -> None:
        for held in page:
            self._move(held, to_end=True)

    def want(self, held: Held, way: routing.Way) -> Want:
        header, bar = held.bundle.header, routing.bar(self._node, held, way)
        strangers = header.policy.allows_strangers
        return Want.of(header.to, held.bundle.tag, bar, strangers, held.is_unplaced)

    def _move(self, held: Held, to_end: bool) -> None:
        if held.is_urgent:
            self._urgent.move_to_end(held, to_end)
        else:
            self._routine[held.bundle.header.to].move_to_end(held, to_end)
            self._routine.move_to_end(held.bundle.header.to, to_end)
