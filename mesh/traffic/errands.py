"""Errands that hand over a bundle, whole if it fits a frame and in pieces if not."""

from collections import deque

from ..state.limits import Bucket
from ..state.node import Node
from ..state.store import Held
from ..state.timers import NEVER
from ..wire.bundle import Label
from ..wire.frames import encode
from ..wire.items import PIECE_BYTES, Deliver, Forward, Item, Piece, piece_count
from .lane import Errand
from .link import Link

# Half a minute at LONG_FAST: the most that is wasted on a peer who has just left.
PIECES_PER_ROUND = 16
_MAX_STALLS = 8
_FIRST_FLOOD_REST_S, _LONGEST_REST_POWER = 300.0, 3


class Handing(Errand):
    def __init__(self, node: Node, link: Link, held: Held, quota: Bucket | None) -> None:
        """`quota` is the airtime left to whoever gave us the bundle."""
        self.key = held.bundle.digest
        self.held = held
        self._node = node
        self._link = link
        self._quota = quota
        self._pieces: deque[int] | None = None
        self._stalls = 0
        self._fewest_missing = piece_count(held.bundle.size_bytes) + 1

    def envelope(self, bundle: Label) -> Item | None:
        """The item that carries the bundle or its label."""
        raise NotImplementedError

    def item(self) -> Item | None:
        bundle = self.held.bundle
        if self._pieces:
            start = self._pieces[0] * PIECE_BYTES
            return Piece(bundle.ref, self._pieces[0], bundle.data[start : start + PIECE_BYTES])
        whole = self.envelope(bundle)
        if whole is None or len(encode(whole)) <= self._link.medium.max_frame_bytes:
            return whole
        return self.envelope(bundle.label)

    def sent(self, airtime_s: float, hops: int) -> bool:
        if self._quota:
            self._quota.spend(airtime_s)
        if self._pieces:
            self._pieces.popleft()
            return False
        self._node.store.note_try(self.held)
        return True

    def ready_at(self) -> float:
        return self._quota.ready_at if self._quota and not self._link.is_free else NEVER

    def note_missing(self, indexes: tuple[int, ...]) -> bool:
        """Queue the next round of pieces. Returns False once many rounds have gained nothing."""
        missing = [index for index in indexes if index < piece_count(self.held.bundle.size_bytes)]
        self._pieces = deque(missing[:PIECES_PER_ROUND])
        self._stalls = 0 if len(missing) < self._fewest_missing else self._stalls + 1
        self._fewest_missing = min(self._fewest_missing, len(missing))
        return self._stalls < _MAX_STALLS

    def pause(self) -> None:
        self._pieces = None


class Delivery(Handing):
    _floods = 0
    _flooded_at = NEVER

    def is_worth(self, hops: int) -> bool:
        """Every relay that holds it hears the same far radio, so each floods it only sparingly."""
        rest_s = _FIRST_FLOOD_REST_S * 4 ** min(self._floods - 1, _LONGEST_REST_POWER)
        return self.held.is_ours or not hops or self._node.now - self._flooded_at > rest_s

    def sent(self, airtime_s: float, hops: int) -> bool:
        if hops:
            self._floods, self._flooded_at = self._floods + 1, self._node.now
        return super().sent(airtime_s, hops)

    def envelope(self, bundle: Label) -> Item:
        return Deliver(bundle) if self.held.is_ours else Forward(bundle)
