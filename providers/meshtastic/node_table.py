"""Keeps the pinned keys in a radio's table of nodes, and saved to its flash. No I/O.

A radio drops a direct message if it lacks the sender's key. It loses a key when its table fills
up, or when the power goes before it has saved. `add_contact` mends both: it saves at once, and
makes the node a favourite, which is never evicted.
"""

from collections.abc import Iterator
from itertools import islice

from ...mesh import Recent
from ..contract.texts import PinnedKeys, StockRadio
from .configuration import Configuration
from .firmware import Version
from .protobufs import admin_pb2, config_pb2, mesh_pb2
from .texts import stock_radio

_Admin = admin_pb2.AdminMessage

_TAKES_KEYS: Version = (2, 6, 8)
# A radio does not tell its table's size, so assume the least that its kind has
# (mesh-pb-constants.h). Firmware 2.7 crashes on a new node if every entry is a favourite.
_TINY_BOARDS = (mesh_pb2.WIO_E5, mesh_pb2.RAK3172)
_TINY_NODES, _LEAST_NODES, _LEAST_NODES_2_8 = 10, 80, 100
_PINNED_SHARE = 0.75
"""The rest is left for strangers, who may need to write too."""
_REMEMBERED_NODES = 512
_LONG_NAME_BYTES, _SHORT_NAME_BYTES = 24, 4


class NodeTable:
    """What one radio's table holds, as far as its host can tell since the handshake."""

    def __init__(self, configuration: Configuration) -> None:
        self._own = configuration.address
        self._nodes = Recent(_REMEMBERED_NODES, configuration.nodes.items())
        self._favourites = {num: n for num, n in configuration.nodes.items() if n.is_favorite}
        self._size = max(_least_size(configuration), len(configuration.nodes) + 1)
        self._why_closed = _why_closed(configuration)
        device = configuration.device or config_pb2.Config.DeviceConfig()
        self._evicts_contacts = device.role == device.CLIENT_BASE
        self._unsaved: set[int] = set()
        self._wanted_once: dict[int, StockRadio] = {}
        self._recently_needed: Recent[int, None] = Recent(_REMEMBERED_NODES)

    def radios(self) -> tuple[StockRadio, ...]:
        """Those with a key, but not the numbers that we only set aside for an upgrade."""
        nodes = self._nodes.entries.items()
        found = [stock_radio(num, node.user) for num, node in nodes if node.user.public_key]
        set_aside = {each.upgraded for each in found if each.upgraded != each}
        return tuple(each for each in found if each not in set_aside or self._has_spoken(each))

    def knows(self, number: int) -> bool:
        return bool((node := self._nodes.get(number)) and node.HasField("user"))

    def learn(self, number: int, user: mesh_pb2.User) -> None:
        """The radio heard this claim. The first key for a number sticks."""
        if not self._key_of(number):
            self._nodes.put(number, mesh_pb2.NodeInfo(num=number, user=user))
            self._unsaved = {each for each in (*self._unsaved, number) if each in self._nodes}

    def lost(self, number: int) -> None:
        """The radio has shown that it lacks the key that we took it to hold."""
        self._nodes.entries.pop(number, None)
        self._favourites.pop(number, None)

    def save(self, number: int) -> bool:
        """Asks for a key that was learnt since the handshake to be saved. Returns if it was."""
        if (node := self._nodes.get(number)) and number in self._unsaved:
            self._unsaved.remove(number)
            self._wanted_once[number] = stock_radio(number, node.user)
            return True
        return False

    def need(self, number: int, keys: PinnedKeys) -> bool:
        """Makes room for a pinned radio that is in use. Returns whether its key is missing."""
        if number in self._favourites or number not in keys.by_number:
            return False
        self._recently_needed.put(number, None)
        return True

    def lend(self, radio: StockRadio, keys: PinnedKeys) -> None:
        """Asks for the key of a radio that is about to be written to, pinned or not."""
        if not self.need(radio.number, keys) and not self._key_of(radio.number):
            self._wanted_once[radio.number] = radio

    def commands(self, keys: PinnedKeys) -> Iterator[admin_pb2.AdminMessage]:
        """What the radio must be told. Each is taken as obeyed once the next is asked for."""
        if self._why_closed:
            self._wanted_once.clear()
            return
        chosen = self._choose(keys)
        for number in [each for each in self._ours(keys) if each not in chosen]:
            yield _Admin(remove_favorite_node=number)
            self._favourites.pop(number, None)
        for radio in chosen.values():
            if not self._keeps(radio):
                yield from self._add(radio)
                self._favourites[radio.number] = self._nodes.entries[radio.number]
        while self._wanted_once:
            number, radio = self._wanted_once.popitem()
            if radio.key and number != self._own and number not in self._favourites:
                yield from self._add(radio)
                yield _Admin(remove_favorite_node=number)

    def problem(self, keys: PinnedKeys) -> str | None:
        """Why a direct message from a pinned radio may be dropped, and the mend."""
        loss = "so it may drop their direct messages, calls for help too"
        if self._why_closed and not all(map(self._keeps, keys.radios)):
            return f"The radio cannot be given the guests' keys, {loss}; {self._why_closed}."
        chosen = {radio.key for radio in self._choose(keys).values()}
        if left_out := sum(radio.key not in chosen for radio in keys.radios):
            return (
                f"The radio has no room for {left_out} of {len(keys.radios)} guests' keys, {loss}, "
                "until it hears from them in some other way; remove guests who have left, clear "
                "the radio's other favourites, or use a radio with a larger node table."
            )
        if self._evicts_contacts and keys.radios:
            return (
                f"As a CLIENT_BASE, the radio can evict the guests' keys, {loss}; "
                "run `meshtastic --set device.role CLIENT`."
            )
        return None

    def _choose(self, keys: PinnedKeys) -> dict[int, StockRadio]:
        """By number. Room that is left goes to the numbers that they would take on upgrading."""
        by_number = {num: radio for num, radio in keys.by_number.items() if num != self._own}
        needed = (each for each in reversed(self._recently_needed.entries) if each in by_number)
        order = dict.fromkeys([*islice(by_number, 1), *needed, *by_number])
        others = self._favourites.keys() - by_number.keys() - self._ours(keys)
        room = max(0, int(self._size * _PINNED_SHARE) - len(others))
        return {number: by_number[number] for number in islice(order, room)}

    def _ours(self, keys: PinnedKeys) -> set[int]:
        """The favourites that are there for Waypost's sake, and not by the owner's choice."""
        known = keys.released | {radio.key for radio in keys.radios}
        return {num for num, node in self._favourites.items() if node.user.public_key in known}

    def _keeps(self, radio: StockRadio) -> bool:
        node = self._favourites.get(radio.number)
        return bool(node and node.user.public_key == radio.key and not node.is_ignored)

    def _add(self, radio: StockRadio) -> Iterator[admin_pb2.AdminMessage]:
        node = self._nodes.get(radio.number)
        is_same = node is not None and node.user.public_key == radio.key
        # Adding leaves a node ignored, and will not replace a key that was marked as verified.
        if node and (node.is_ignored or (node.is_key_manually_verified and not is_same)):
            yield _Admin(remove_by_nodenum=radio.number)
        user = node.user if node and is_same else _user(radio)
        yield _Admin(add_contact=admin_pb2.SharedContact(node_num=radio.number, user=user))
        self._nodes.put(radio.number, mesh_pb2.NodeInfo(num=radio.number, user=user))
        self._unsaved.clear()

    def _key_of(self, number: int) -> bytes:
        return node.user.public_key if (node := self._nodes.get(number)) else b""

    def _has_spoken(self, radio: StockRadio) -> bool:
        node = self._nodes.entries[radio.number]
        return bool(node.user.hw_model or node.HasField("hops_away"))


def _user(radio: StockRadio) -> mesh_pb2.User:
    """A name that overruns its field would make the radio discard the whole message."""
    return mesh_pb2.User(
        id=radio.id,
        long_name=radio.name.encode()[:_LONG_NAME_BYTES].decode(errors="ignore"),
        short_name=radio.short_name.encode()[:_SHORT_NAME_BYTES].decode(errors="ignore"),
        public_key=radio.key,
    )


def _least_size(configuration: Configuration) -> int:
    if configuration.user and configuration.user.hw_model in _TINY_BOARDS:
        return _TINY_NODES
    return _LEAST_NODES_2_8 if configuration.version >= (2, 8) else _LEAST_NODES


def _why_closed(configuration: Configuration) -> str | None:
    if configuration.is_managed:
        return "ask its administrator to turn managed mode off"
    return "upgrade its firmware to 2.7" if configuration.version < _TAKES_KEYS else None
