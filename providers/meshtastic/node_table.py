"""Keeps the pinned keys in a radio's table of nodes, and saved to its flash. No I/O.

A radio drops a direct message if it lacks the sender's key. It loses a key when its table fills
up, or when the power goes before it has saved. `add_contact` mends both: it saves at once, and
makes the node a favourite, which is never evicted.
"""

from collections.abc import Callable, Iterator
from math import ceil

from ...mesh import Recent
from ..contract.keys import Listed
from ..contract.texts import PinnedKeys, StockRadio
from .configuration import Configuration
from .firmware import Version
from .key_places import Places
from .protobufs import admin_pb2, config_pb2, mesh_pb2
from .table_size import blank_entry, usual_size
from .texts import stock_radio

_Admin = admin_pb2.AdminMessage

_TAKES_KEYS: Version = (2, 6, 8)
_PINNED_SHARE = 0.75
"""The rest is left for strangers, who may need to write too."""
_UNPINNED_ENTRIES = 3
"""At the least: the radio's own, a stranger's, and one for a key that is added once."""
_REMEMBERED_NODES = 512
_LONG_NAME_BYTES, _SHORT_NAME_BYTES = 24, 4
_GET_MORE_ROOM = "use a radio with a larger node table (for meshtasticd, raise MaxNodes)"


class NodeTable:
    """What one radio's table holds, as far as its host can tell since the handshake."""

    def __init__(
        self, configuration: Configuration, places: Places, on_due: Callable[[], None]
    ) -> None:
        """`on_due` is called whenever `commands` may have more to give."""
        self.keys = PinnedKeys()
        self._own = configuration.address
        self._places = places
        self._on_due = on_due
        self._nodes = Recent(_REMEMBERED_NODES, configuration.nodes.items())
        self._at_handshake = configuration.nodes
        self._size = usual_size(configuration)
        self._is_small = False
        self._how_to_allow_keys = _how_to_allow_keys(configuration)
        device = configuration.device or config_pb2.Config.DeviceConfig()
        self._makes_favourites = device.role != device.CLIENT_BASE
        self._held = {
            number: node
            for number, node in configuration.nodes.items()
            if node.is_favorite or not self._makes_favourites
        }
        """The entries that adding again would make no safer."""
        self._managed_keys: frozenset[bytes] = frozenset()
        """Those that are or were pinned. Any other favourite is the owner's own choice."""
        self._unsaved: set[int] = set()
        self._to_add_once: dict[int, StockRadio] = {}
        """These get no place among the favourites."""
        self._to_reroute: set[int] = set()

    def pin(self, keys: PinnedKeys) -> None:
        others = tuple(radio for radio in keys.radios if radio.number != self._own)
        self.keys = keys = PinnedKeys(others, keys.released)
        self._managed_keys = keys.released | {radio.key for radio in keys.radios}
        self._share_out()

    def needed_size(self) -> int:
        """How large the table must be for every pinned number to be a favourite."""
        if self._how_to_allow_keys or not (self._makes_favourites and self.keys.radios):
            return 0
        kept = len(self.keys.by_number) + self._owners_entries()
        return max(ceil(kept / _PINNED_SHARE), kept + _UNPINNED_ENTRIES)

    def shrink(self, size: int) -> None:
        """The table has proved smaller than is usual for the radio's kind."""
        self._size, self._is_small = size, True
        self._share_out()

    def listed(self) -> Listed:
        """Those with a key, but not the spare numbers that only we have put there."""
        nodes = self._nodes.entries.items()
        found = [stock_radio(num, node.user) for num, node in nodes if node.user.public_key]
        spare = {each.upgraded for each in found if each.upgraded != each}
        radios = tuple(each for each in found if each not in spare or self._was_heard(each))
        return Listed(radios, heard_at=self._last_heard())

    def knows(self, number: int) -> bool:
        return bool((node := self._nodes.get(number)) and node.HasField("user"))

    def learn(self, number: int, user: mesh_pb2.User) -> None:
        """The radio heard this claim. The first key for a number sticks."""
        if not self._key_of(number):
            self._nodes.put(number, mesh_pb2.NodeInfo(num=number, user=user))
            self._unsaved = {each for each in (*self._unsaved, number) if each in self._nodes}

    def hear(self, number: int) -> None:
        """A pinned radio with no place takes one if it can, and else has its key added once."""
        if self._places.hear(number):
            self._on_due()
        elif (radio := self.keys.by_number.get(number)) and not self._key_of(number):
            self._add_once_if_allowed(radio)

    def forget(self, number: int) -> None:
        """The radio has shown that it lacks the key that we took it to hold."""
        self._nodes.entries.pop(number, None)
        self._held.pop(number, None)

    def doubt(self, number: int) -> None:
        """The radio could not open a message from this number. It may have evicted the key."""
        if number not in self._held:
            self.forget(number)

    def save_learnt_key(self, number: int) -> None:
        """One that was learnt since the handshake may be only in the radio's memory."""
        if (node := self._nodes.get(number)) and number in self._unsaved:
            self._add_once_if_allowed(stock_radio(number, node.user))

    def supply_key(self, radio: StockRadio) -> None:
        """The radio needs the key, whether or not it is pinned."""
        if not self._key_of(radio.number):
            self._to_add_once[radio.number] = radio

    def clear_route(self, number: int) -> bool:
        """Only a new entry has no next hop and no channel. Returns whether one is to be made."""
        if self._key_of(number) and (number in self.keys.by_number or self._places.take_change()):
            self._to_reroute.add(number)
        return number in self._to_reroute and not self._how_to_allow_keys

    def commands(self) -> Iterator[admin_pb2.AdminMessage]:
        """What the radio must be told. Each is taken as obeyed once the next is asked for."""
        if self._how_to_allow_keys:
            self._to_add_once.clear()
            return
        while self._to_reroute:
            yield from self._renew(self._to_reroute.pop())
        chosen = dict(self._places.chosen)
        for number, node in list(self._held.items()):
            if node.is_favorite and self._is_managed(node) and number not in chosen:
                yield _Admin(remove_favorite_node=number)
                self._held.pop(number, None)
                node.is_favorite = False
        for radio in chosen.values():
            if radio.number != self._own and not self._holds(radio):
                yield from self._add(radio)
                self._held[radio.number] = node = self._nodes.entries[radio.number]
                node.is_favorite = self._makes_favourites
        while self._to_add_once:
            number, radio = self._to_add_once.popitem()
            if radio.key and number != self._own and number not in self._held:
                yield from self._add(radio)
                if self._makes_favourites:
                    yield _Admin(remove_favorite_node=number)

    def problem(self) -> str | None:
        """Why a direct message from a pinned radio may be dropped, and the mend."""
        loss, radios = "so it may drop their direct messages, calls for help too", self.keys.radios
        if self._how_to_allow_keys and not all(map(self._holds, radios)):
            return f"The radio cannot be given the guests' keys, {loss}; {self._how_to_allow_keys}."
        if left_out := self._places.left_out:
            return (
                f"The radio has no room for {left_out} of {len(radios)} guests' keys, {loss}, "
                "until it hears from them in some other way; remove guests who have left, clear "
                f"the radio's other favourites, or {_GET_MORE_ROOM}."
            )
        if self._is_small and self._size < self.needed_size():
            return (
                f"The radio's node table has shown room for only {self._size} radios, and filling "
                "it with keys could crash the radio, so it may drop the first messages of a guest "
                f"who upgrades their firmware; {_GET_MORE_ROOM}."
            )
        if radios and not self._makes_favourites:
            return (
                f"As a CLIENT_BASE, the radio can evict the guests' keys, {loss}; "
                "run `meshtastic --set device.role CLIENT`."
            )
        return None

    def _share_out(self) -> None:
        places = min(int(self._size * _PINNED_SHARE), self._size - _UNPINNED_ENTRIES)
        room = max(0, places - self._owners_entries())
        self._places.share_out(self.keys, room, self._held, self._last_heard())
        self._on_due()

    def _owners_entries(self) -> int:
        """Those that the radio never evicts because its owner chose so."""
        return sum(
            node.is_ignored
            or node.is_key_manually_verified
            or (node.is_favorite and not self._is_managed(node))
            for number, node in self._at_handshake.items()
            if number not in self.keys.by_number
        )

    def _add_once_if_allowed(self, radio: StockRadio) -> None:
        is_coming = radio.number in self._to_add_once or radio.number in self._places.chosen
        if radio.key and not is_coming and self._places.take_change():
            self._to_add_once[radio.number] = radio
            self._on_due()

    def _is_managed(self, node: mesh_pb2.NodeInfo) -> bool:
        return node.user.public_key in self._managed_keys

    def _holds(self, radio: StockRadio) -> bool:
        node = self._held.get(radio.number)
        return bool(node and node.user.public_key == radio.key and not node.is_ignored)

    def _add(self, radio: StockRadio) -> Iterator[admin_pb2.AdminMessage]:
        node = self._nodes.get(radio.number)
        is_same = node is not None and node.user.public_key == radio.key
        # Adding leaves a node ignored, and will not replace a key that was marked as verified.
        if node and (node.is_ignored or (node.is_key_manually_verified and not is_same)):
            yield _Admin(remove_by_nodenum=radio.number)
        user = node.user if node and is_same else _user(radio)
        yield _Admin(add_contact=admin_pb2.SharedContact(node_num=radio.number, user=user))
        last_heard = node.last_heard if node else 0
        added = mesh_pb2.NodeInfo(num=radio.number, user=user, last_heard=last_heard)
        added.is_key_manually_verified = bool(node and is_same and node.is_key_manually_verified)
        self._nodes.put(radio.number, added)
        self._unsaved.clear()

    def _renew(self, number: int) -> Iterator[admin_pb2.AdminMessage]:
        if (node := self._nodes.get(number)) is None or node.is_ignored:
            return
        # If this is cut short, the entry is added again as any that the radio lacks.
        held = self._held.get(number)
        self.forget(number)
        if not node.is_favorite:
            yield blank_entry(number)  # It may be evicted, and 2.7 must not remove what it lacks.
        yield _Admin(remove_by_nodenum=number)
        contact = admin_pb2.SharedContact(
            node_num=number, user=node.user, manually_verified=node.is_key_manually_verified
        )
        yield _Admin(add_contact=contact)
        if node.is_favorite != self._makes_favourites:
            yield (
                _Admin(set_favorite_node=number)
                if node.is_favorite
                else _Admin(remove_favorite_node=number)
            )
        self._nodes.put(number, node)
        if held:
            self._held[number] = held

    def _key_of(self, number: int) -> bytes:
        return node.user.public_key if (node := self._nodes.get(number)) else b""

    def _last_heard(self) -> dict[int, int]:
        return {num: n.last_heard for num, n in self._nodes.entries.items() if n.last_heard}

    def _was_heard(self, radio: StockRadio) -> bool:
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


def _how_to_allow_keys(configuration: Configuration) -> str | None:
    """None if the radio takes keys from its host already."""
    if configuration.is_managed:
        return "ask its administrator to turn managed mode off"
    return "upgrade its firmware to 2.7" if configuration.version < _TAKES_KEYS else None
