"""The keys that the hub's radio must always hold: those of its guests' and its owner's radios."""

from dataclasses import replace

from ....providers.contract.texts import PinnedKeys, StockRadio
from .radios import Radios, principal_of
from .roster import GuestRoster, Standing


class Pins:
    def __init__(self, roster: GuestRoster, radios: Radios) -> None:
        self._roster = roster
        self._radios = radios
        self.owners: StockRadio | None = None
        """The radio that gets the alerts."""
        self._former_owners: set[bytes] = set()
        self._keys: PinnedKeys | None = None
        roster.on_change.append(lambda *change: self._outdate())

    @property
    def keys(self) -> PinnedKeys:
        """The same object for as long as nothing changes."""
        if self._keys is None:
            guests = [guest.radio for guest in self._roster.enrolled()]
            former = {g.radio.key for g in self._roster if g.standing is not Standing.ENROLLED}
            radios = dict.fromkeys(filter(None, [self.owners, *reversed(guests)]))
            released = frozenset(former | self._former_owners)
            self._keys = PinnedKeys(tuple(map(self._named, radios)), released)
        return self._keys

    def choose_owners(self, radio: StockRadio | None) -> None:
        if self.owners:
            self._former_owners.add(self.owners.key)
        self.owners = radio
        self._outdate()

    def _named(self, radio: StockRadio) -> StockRadio:
        """As it calls itself, since other apps show what the hub's radio is told."""
        return replace(self._radios.get(principal_of(radio.key)) or radio, number=radio.number)

    def _outdate(self) -> None:
        self._keys = None
