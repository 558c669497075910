"""The stock radios that this node has heard of. All of it is hearsay, and safe to lose."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from hashlib import blake2b

import cbor2

from ...mesh import Heard, Position, Recent
from ...providers.contract.errors import Refusal
from ...providers.contract.links import Measured
from ...providers.contract.texts import StockRadio
from ..mail.contacts import GUEST
from ..record import Record
from ..words.names import fold_name

MAX_RADIOS = 1000
"""Four times what a radio itself remembers. The least recently heard are forgotten."""
ID_BYTES = 10
_MAX_NAME_CHARS = 40
_FIXES = "radio fixes"


def principal_of(key: bytes) -> str:
    """Short enough for hubs to exchange, and too long to find another key for."""
    return GUEST + blake2b(key, digest_size=ID_BYTES).hexdigest()


@dataclass(frozen=True, slots=True)
class Sighting:
    link: str
    hops: int
    at: float


class Radios:
    def __init__(self, record: Record) -> None:
        self._record = record
        self._known: Recent[str, StockRadio] = Recent(MAX_RADIOS)
        self._sightings: Recent[int, Sighting] = Recent(MAX_RADIOS)
        self._fixes = Recent(MAX_RADIOS, record.hints.saved(_FIXES).items())

    def __iter__(self) -> Iterator[StockRadio]:
        return iter(self._known.entries.values())

    def introduce(self, radio: StockRadio) -> None:
        """Anyone can repeat a public key, so a claim never moves one to another number."""
        known = self.get(principal_of(radio.key)) or radio
        if radio.key and known.number == radio.number:
            self._keep(replace(radio, name=_tidy(radio.name), short_name=_tidy(radio.short_name)))

    def prove(self, number: int, key: bytes) -> StockRadio:
        """A text came from this number, encrypted with this key."""
        known = self.get(principal_of(key)) or StockRadio(number, key)
        return self._keep(replace(known, number=number))

    def sight(self, link: str, heard: Heard) -> None:
        sighting = Sighting(link, heard.hops, self._record.clock.now())
        self._sightings.put(heard.address, sighting)

    def locate(self, report: Measured) -> None:
        fix = [report.values.get(name) for name in ("latitude", "longitude")]
        if report.address is None or None in fix:
            return
        number, stored = report.address.to_bytes(4), cbor2.dumps([*fix, self._record.clock.now()])
        self._record.hints.set(_FIXES, number, stored)
        if oldest := self._fixes.put(number, stored):
            self._record.hints.set(_FIXES, oldest[0], None)

    def sighting(self, number: int) -> Sighting | None:
        return self._sightings.get(number)

    def position(self, number: int) -> Position | None:
        if (fix := self._fixes.get(number.to_bytes(4))) is None:
            return None
        latitude, longitude, at = cbor2.loads(fix)
        return Position(latitude, longitude, max(0.0, self._record.clock.now() - at))

    def get(self, principal: str) -> StockRadio | None:
        return self._known.get(principal)

    def named(self, typed: str) -> list[StockRadio]:
        """By id, long name or short name."""
        folded = fold_name(typed)
        return [radio for radio in self if folded and folded in _spellings(radio)]

    def resolve(self, typed: str) -> StockRadio:
        match self.named(typed):
            case [radio]:
                return radio
            case []:
                raise Refusal(
                    "unknown_name",
                    f"no radio called {typed.strip()!r} has been heard with its key; have it send "
                    "this node a direct message, and see `waypost guest radios`",
                )
            case several:
                options = " or ".join(map(self.label, several))
                raise Refusal("ambiguous_name", f"{typed.strip()!r} could be {options}; say which")

    def label(self, radio: StockRadio, is_copy: bool = False) -> str:
        """An id that `resolve` takes back, even while two radios claim one number."""
        is_shared = any(each.number == radio.number and each.key != radio.key for each in self)
        return _tagged_id(radio) if is_shared or is_copy else radio.id

    def _keep(self, radio: StockRadio) -> StockRadio:
        self._known.put(principal_of(radio.key), radio)
        return radio


def _tidy(name: str) -> str:
    return " ".join(name.split())[:_MAX_NAME_CHARS]


def _tagged_id(radio: StockRadio) -> str:
    return f"{radio.id}#{radio.key.hex()[:8]}"


def _spellings(radio: StockRadio) -> set[str]:
    ids = radio.id, radio.id.removeprefix("!"), _tagged_id(radio)  # A shell takes `!` for its own.
    return {*ids, fold_name(radio.name), fold_name(radio.short_name)}
