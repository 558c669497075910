"""Transfers that hand over a bundle, whole if it fits a frame and in pieces if not."""

from collections import deque

from ..state.limits import Bucket
from ..state.node import Node
from ..state.presence import SETTLED_S
from ..state.store import Held
from ..state.timers import NEVER
from ..wire.bundle import Label
from ..wire.frames import encode
from ..wire.items import PIECE_BYTES, Deliver, Forward, Item, Piece, piece_count
from .lane import Transfer
from .link import Link

# Half a minute at LONG_FAST: the most that is wasted on a peer who has just left.
PIECES_PER_ROUND = 16
_MAX_STALLS = 8
_FIRST_FLOOD_REST_S, _LONGEST_REST_POWER = 300.0, 3
_GIVE_WAY_S = 30.0


class Handing(Transfer):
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
    may_storm = True
    _rest_step = 0
    _rest_until = NEVER

    def is_worth(self, hops: int) -> bool:
        """Every holder hears the same far radio, so each floods only sparingly."""
        held = self.held
        if not hops or (held.is_ours and (held.is_urgent or not held.relays)):
            return True
        can_wait = not held.is_urgent and held.expires_at - self._node.now > SETTLED_S
        if can_wait and self._link.presence.may_come_closer(held.bundle.header.to):
            return False
        return self._node.now > self._rest_until

    def sent(self, airtime_s: float, hops: int) -> bool:
        # An origin's lane rests after a round of tries. Among chatter, one try is a round.
        if hops and (self._link.is_chatty or not self.held.is_ours):
            radio = self._link.presence.radio_of(self.held.bundle.header.to)
            # A former neighbour may be one again, and then costs no flood.
            self._rest_step += 2 if radio and radio.beside.until > NEVER else 1
            rest_s = _FIRST_FLOOD_REST_S * 4 ** min(self._rest_step - 1, _LONGEST_REST_POWER)
            self._rest_until = self._node.now + rest_s
        return super().sent(airtime_s, hops)

    def note_missing(self, indexes: tuple[int, ...]) -> bool:
        count = piece_count(self.held.bundle.size_bytes)
        self.held.pieces_missing = sum(index < count for index in indexes)
        return super().note_missing(indexes)

    def give_way(self) -> None:
        """Another holder is trying, so the receipt may be on its way."""
        self._rest_until = max(self._rest_until, self._node.now + _GIVE_WAY_S)

    def envelope(self, bundle: Label) -> Item:
        return Deliver(bundle) if self.held.is_ours else Forward(bundle)
