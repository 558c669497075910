"""Whose keys we know, and how far each is trusted."""

from ..identity import Identity, address_of
from ..wire.sealing import Pair
from .limits import Recent

_MAX_STRANGERS = 256
_MAX_PAIRS = 2048


class Contacts:
    def __init__(self, identity: Identity) -> None:
        self._identity = identity
        self._by_address: dict[int, list[str]] = {}
        self._strangers: Recent[int, str] = Recent(_MAX_STRANGERS)
        self._pairs: Recent[str, Pair] = Recent(_MAX_PAIRS)
        self._keys: set[str] = set()
        self.revoked: set[str] = set()

    def __contains__(self, key: str) -> bool:
        return key in self._keys

    def add(self, key: str) -> None:
        self.revoked.discard(key)
        if key not in self._keys:
            self._keys.add(key)
            self._by_address.setdefault(address_of(key), []).append(key)

    def remove(self, key: str) -> None:
        if key in self._keys:
            self._keys.remove(key)
            self._by_address[address_of(key)].remove(key)

    def revoke(self, key: str) -> None:
        self.remove(key)
        self.revoked.add(key)

    def meet_stranger(self, key: str) -> None:
        # If our own key counted, an echo of our own frame would pass for another node's answer.
        if key != self._identity.key:
            self._strangers.put(address_of(key), key)

    def at(self, address: int, strangers: bool = False) -> list[str]:
        """The keys that an address may stand for."""
        keys = self._by_address.get(address, [])
        stranger = self._strangers.get(address) if strangers else None
        if stranger is None or stranger in self._keys or stranger in self.revoked:
            return keys
        return [*keys, stranger]

    def pair(self, key: str) -> Pair:
        if (pair := self._pairs.get(key)) is None:
            pair = Pair.between(self._identity, key)
            self._pairs.put(key, pair)
        return pair
