"""How many nodes a radio's table holds, which no radio tells.

Firmware 2.7 crashes on a new node if its table is full and none of it can be evicted. A board's
size follows from its kind (mesh-pb-constants.h), but meshtasticd's is a setting, so it is measured:
blank entries are added, the radio is asked how many it holds, and they are removed again.
"""

from collections.abc import Callable
from itertools import count, islice
from math import inf

import trio

from .configuration import Configuration
from .firmware import BROADCAST
from .protobufs import admin_pb2, mesh_pb2
from .session import Session

_Admin = admin_pb2.AdminMessage

_TINY_BOARDS = (mesh_pb2.WIO_E5, mesh_pb2.RAK3172)
_OF_ANY_SIZE = (mesh_pb2.PORTDUINO, mesh_pb2.PRIVATE_HW)
_TINY_NODES, _LEAST_NODES, _LEAST_NODES_2_8 = 10, 80, 100
_HEADROOM = 8
"""Measured beyond the need, so that not every new guest calls for another measurement."""
_COUNT_GAP_S = 10.5
"""A radio drops a question about its readings that follows another within 10 s."""


def usual_size(configuration: Configuration) -> int:
    """The least that its kind has, unless it shows more."""
    least = _LEAST_NODES_2_8 if configuration.version >= (2, 8) else _LEAST_NODES
    is_tiny = configuration.user and configuration.user.hw_model in _TINY_BOARDS
    return max(_TINY_NODES if is_tiny else least, len(configuration.nodes) + 1)


class SizeGauge:
    """It lasts from one handshake to the next."""

    def __init__(self, configuration: Configuration, earlier: "SizeGauge | None") -> None:
        self._nodes = nodes = configuration.nodes
        self._usual = usual_size(configuration)
        self._shown = len(nodes) + 1
        self._proved: int = self._shown
        loose = [n for n in nodes.values() if not (n.is_ignored or n.is_key_manually_verified)]
        is_jammed = bool(loose) and all(node.is_favorite for node in loose)
        self._to_loosen = min(loose, key=lambda node: node.last_heard).num if is_jammed else None
        """A favourite that must be evictable while the table is measured, since no other is."""
        self._was_found_small: bool = False
        user = configuration.user
        self._user: mesh_pb2.User | None = user
        is_of_any_size = bool(user and user.hw_model in _OF_ANY_SIZE)
        if earlier and earlier._user == user and not is_of_any_size:
            self._was_found_small = earlier._was_found_small
            if not self._was_found_small:  # Measuring again would only wear a board's flash.
                self._proved = max(self._proved, earlier._proved)
        # A radio that its favourites have crashed comes back with nothing else in its table.
        self._is_in_doubt = is_of_any_size or is_jammed or self._was_found_small
        self._counted_at = -inf

    async def find_shortfall(
        self, session: Session, address: int, needed: int, on_evicted: Callable[[int], None]
    ) -> int | None:
        """The size, if the table has just failed to prove the usual one. It uses no air."""
        if not self._is_in_doubt or self._proved >= min(needed, self._usual):
            return None
        goal = min(needed + _HEADROOM, self._usual)
        await trio.sleep_until(self._counted_at + _COUNT_GAP_S)
        if self._to_loosen:
            await session.instruct(address, _Admin(remove_favorite_node=self._to_loosen))
        held = await self._fill(session, address, goal)
        if self._to_loosen and held == self._shown:
            on_evicted(self._to_loosen)
        elif self._to_loosen:
            await session.instruct(address, _Admin(set_favorite_node=self._to_loosen))
        self._to_loosen, self._proved = None, max(self._proved, held or 0)
        if self._proved >= goal:
            return None
        self._is_in_doubt, self._was_found_small = False, True
        return self._proved

    async def _fill(self, session: Session, address: int, goal: int) -> int | None:
        """Blank entries are never saved, and are the first to be evicted, even by each other."""
        unused = (n for n in count(BROADCAST - 1, -1) if n != address and n not in self._nodes)
        blanks = list(islice(unused, goal - self._shown))
        for number in blanks:
            await session.instruct(address, blank_entry(number))
        held = await session.count_nodes(address)
        self._counted_at = trio.current_time()
        # The last first: 2.7 writes past the end of a full table when it removes what is not there.
        for number in reversed(blanks):
            await session.instruct(address, _Admin(remove_by_nodenum=number))
        return held


def blank_entry(number: int) -> admin_pb2.AdminMessage:
    """Makes an entry with no name or key, unless the table has one for the number."""
    return _Admin(add_contact=admin_pb2.SharedContact(node_num=number))
