"""The stock radios that this node has heard of. All of it is hearsay, and safe to lose."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from hashlib import blake2b
from math import inf

from ...mesh import Heard, Position, Recent
from ...providers.contract.errors import Refusal
from ...providers.contract.links import Measured
from ...providers.contract.texts import StockRadio, TextHeard
from ..mail.contacts import GUEST
from ..record import Record
from ..record.hints import RecentHints
from ..words.names import fold_name

MAX_RADIOS = 1000
"""Four times what a radio itself remembers. The least recently heard are forgotten."""
ID_BYTES = 10
_MAX_NAME_CHARS = 40
_STILL_NEAR_S = 900.0
"""A stock radio that has a position and is on the move sends it about this often."""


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
        self._upgrades: Recent[int, float] = Recent(MAX_RADIOS)
        """When each number was first claimed together with the key that gives it."""
        self._text_hops: Recent[int, int] = Recent(MAX_RADIOS)
        self._fixes = RecentHints(record.hints, "radio fixes", MAX_RADIOS)

    def __iter__(self) -> Iterator[StockRadio]:
        return map(self.current, self._known.entries.values())

    def introduce(self, radio: StockRadio) -> None:
        """Anyone can repeat a public key, so a claim moves one only as an upgrade would."""
        known = self._known.get(principal_of(radio.key)) or radio
        if not radio.key or radio not in (known, known.upgraded):
            return
        if radio == radio.upgraded and radio.number not in self._upgrades:
            self._upgrades.put(radio.number, self._record.clock.now())
        name, short_name = radio.name or known.name, radio.short_name or known.short_name
        self._keep(replace(known, name=_tidy(name), short_name=_tidy(short_name)))

    def prove(self, heard: TextHeard) -> StockRadio:
        """A text came from its number, encrypted with its key."""
        known = self._known.get(principal_of(heard.key)) or StockRadio(heard.number, heard.key)
        self._text_hops.put(heard.number, heard.hops)
        if heard.number != known.upgraded.number:
            self._upgrades.entries.pop(known.upgraded.number, None)
        return self._keep(replace(known, number=heard.number))

    def current(self, radio: StockRadio) -> StockRadio:
        """Under whichever number was heard last: its own, or the one that an upgrade gives it.

        Either can be forged, but the next packet from the real radio undoes that.
        """
        upgraded = radio.upgraded
        claimed_at = self._upgrades.entries.get(upgraded.number, -inf)
        moved_at = max(claimed_at, self._heard_at(upgraded.number))
        return upgraded if moved_at > self._heard_at(radio.number) else radio

    def sight(self, link: str, heard: Heard) -> None:
        sighting = Sighting(link, heard.hops, self._record.clock.now())
        self._sightings.put(heard.address, sighting)

    def locate(self, report: Measured) -> None:
        clock = self._record.clock
        if report.address is not None and (fix := report.position(clock.wall())):
            kept = [fix.latitude, fix.longitude, clock.now() - fix.age_s, fix.within_m]
            self._fixes.put(report.address.to_bytes(4), kept)

    def sighting(self, number: int) -> Sighting | None:
        return self._sightings.get(number)

    def lately(self, number: int) -> Sighting | None:
        """Only if it is recent enough that the radio may still be near."""
        is_recent = self._record.clock.now() < self._heard_at(number) + _STILL_NEAR_S
        return self.sighting(number) if is_recent else None

    def last_heard_at(self, link: str) -> float | None:
        latest_first = reversed(self._sightings.entries.values())
        return next((each.at for each in latest_first if each.link == link), None)

    def text_hops(self, number: int) -> int:
        """How many radios repeated its latest direct message."""
        return self._text_hops.get(number) or 0

    def claimed_names(self) -> dict[int, str]:
        """By number, for those that have given a name."""
        return {radio.number: radio.name for radio in self if radio.name}

    def position(self, number: int) -> Position | None:
        if (fix := self._fixes.get(number.to_bytes(4))) is None:
            return None
        latitude, longitude, at, *rest = fix
        within_m = rest[0] if rest else None  # Version 0.1.0 kept no precision.
        return Position(latitude, longitude, max(0.0, self._record.clock.now() - at), within_m)

    def get(self, principal: str) -> StockRadio | None:
        return (known := self._known.get(principal)) and self.current(known)

    def named(self, typed: str) -> list[StockRadio]:
        """By id, long name or short name."""
        folded = fold_name(typed)
        return [
            self.current(radio)
            for radio in self._known.entries.values()
            if folded and folded in _spellings(radio) | _spellings(self.current(radio))
        ]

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
        known = self._known.entries.values()
        is_shared = any(each.number == radio.number and each.key != radio.key for each in known)
        return _tagged_id(radio) if is_shared or is_copy else radio.id

    def _heard_at(self, number: int) -> float:
        return seen.at if (seen := self.sighting(number)) else -inf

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
