"""The stock radios that this node has heard of. All of it is hearsay, and safe to lose."""

from base64 import b64encode
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from hashlib import blake2b
from math import inf

from ....mesh import Heard, Position, Recent
from ....providers.contract.errors import Refusal
from ....providers.contract.keys import Listed
from ....providers.contract.links import Measured
from ....providers.contract.texts import StockRadio, TextEvent, TextHeard
from ...kernel.record import Record
from ...kernel.record.hints import RecentHints
from ...kernel.words.durations import format_duration
from ...kernel.words.names import fold_name
from ...mail.contacts import GUEST

MAX_RADIOS = 1000
"""Four times what a radio itself remembers. The least recently heard are forgotten."""
ID_BYTES = 10
_MAX_NAME_CHARS = 40
_KEY_CHARS_SHOWN = 8
_STILL_NEAR_S = 900.0
"""A stock radio that has a position and is on the move sends it about this often."""


def principal_of(key: bytes) -> str:
    """Short enough for hubs to exchange, yet too long for anyone to make a key with the same."""
    return GUEST + blake2b(key, digest_size=ID_BYTES).hexdigest()


@dataclass(frozen=True, slots=True)
class Sighting:
    link: str
    hops: int
    at: float


class Radios:
    """A radio's own number is the one that it last proved, or else the one first claimed for it.

    Firmware 2.8 moves it to the number that its key gives. Anyone can fake such a move, so until it
    is proved it only steers texts, and is never stored.
    """

    def __init__(self, record: Record) -> None:
        self._record = record
        self._known: Recent[str, StockRadio] = Recent(MAX_RADIOS)
        """Under their own numbers."""
        self._principals: Recent[int, str] = Recent(2 * MAX_RADIOS)
        """By either number."""
        self._proved = RecentHints(record.hints, "proved numbers", MAX_RADIOS)
        self._sightings: Recent[int, Sighting] = Recent(MAX_RADIOS)
        self._heard_earlier: Recent[int, float] = Recent(MAX_RADIOS)
        """Unix times at which our radio heard a number while this node was not listening."""
        self._leads: Recent[int, float] = Recent(2 * MAX_RADIOS)
        """When something other than a sighting last suggested that a number is the one in use."""
        self._text_hops: Recent[int, int] = Recent(MAX_RADIOS)
        self._fixes = RecentHints(record.hints, "radio fixes", MAX_RADIOS)

    def __iter__(self) -> Iterator[StockRadio]:
        return map(self.current, self._known.entries.values())

    def claims(self) -> list[StockRadio]:
        """What to `introduce` to a fresh table, for it to know the same radios."""
        return [*self._known.entries.values(), *self]

    def introduce(self, *radios: StockRadio) -> None:
        """Anyone can repeat a public key, so a claim moves one only as an upgrade would."""
        moves = {radio.upgraded for radio in radios if radio != radio.upgraded}
        for radio in sorted(radios, key=lambda each: each in moves):
            if radio.key:
                self._take_claim(radio)

    def prove(self, heard: TextHeard) -> StockRadio:
        """A text came from its number, encrypted with its key."""
        known = self._known.get(principal_of(heard.key)) or StockRadio(heard.number, heard.key)
        self._text_hops.put(heard.number, heard.hops)
        if self._proved.get(heard.key) != heard.number:
            self._proved.put(heard.key, heard.number)
        if heard.number != (unused := known.upgraded.number):
            self._leads.entries.pop(unused, None)
            self._sightings.entries.pop(unused, None)
        return self._keep(replace(known, number=heard.number))

    def current(self, radio: StockRadio) -> StockRadio:
        """Under the likelier number: its own, or the one that an upgrade gives it."""
        upgraded = radio.upgraded
        has_moved = self._suggested_at(upgraded.number) > self._suggested_at(radio.number)
        return upgraded if has_moved else radio

    def turn_from(self, silent: StockRadio, stored: StockRadio | None) -> StockRadio | None:
        """A text went unanswered. If the radio may have moved, texts now take its other number."""
        own = stored or self._known.get(principal_of(silent.key)) or silent
        upgraded = own.upgraded
        is_in_doubt = upgraded.number in self._leads or upgraded.number in self._sightings
        if own == upgraded or not is_in_doubt:
            return None
        other = own if silent == upgraded else upgraded
        self._leads.put(other.number, self._record.clock.now())
        return other

    def recall(self, event: TextEvent) -> None:
        """Notes whom our radio heard while this node was not listening, and when."""
        heard_at = event.heard_at if isinstance(event, Listed) else {}
        if isinstance(event, TextHeard) and event.received_at:
            heard_at = {event.number: event.received_at}
        for number, at in heard_at.items():
            self._heard_earlier.put(number, max(at, self._heard_earlier.get(number) or at))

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

    def heard_s(self, number: int) -> float | None:
        """How long ago it was last heard, if this node or its radio can tell."""
        clock = self._record.clock
        earlier_s = clock.wall() - self._heard_earlier.entries.get(number, -inf)
        ages_s = clock.now() - self._heard_at(number), earlier_s
        return min((age_s for age_s in ages_s if 0 <= age_s < inf), default=None)

    def silence_s(self, radio: StockRadio) -> float:
        """For putting the most recently heard first."""
        return inf if (heard_s := self.heard_s(radio.number)) is None else heard_s

    def last_heard_at(self, link: str) -> float | None:
        latest_first = reversed(self._sightings.entries.values())
        return next((each.at for each in latest_first if each.link == link), None)

    def text_hops(self, number: int) -> int:
        """How many radios repeated its latest direct message."""
        return self._text_hops.get(number) or 0

    def claimed_name(self, number: int) -> str:
        radio = self.get(self._principals.get(number) or "")
        return radio.name if radio and radio.number == number else ""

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

    def resolve(self, typed: str, contacts: Mapping[int, str]) -> StockRadio:
        """The radio under its own number, fit to store. `contacts` has names by radio number."""
        match self.named(typed):
            case [radio]:
                return self._known.entries[principal_of(radio.key)]
            case []:
                raise Refusal(
                    "unknown_name",
                    f"no radio called {typed.strip()!r} has been heard with its key; have it send "
                    "this node a direct message, and see `waypost guest radios`",
                )
            case several:
                several.sort(key=lambda each: (each.number in contacts, self.silence_s(each)))
                options = " or ".join(self._describe(each, contacts) for each in several)
                raise Refusal(
                    "ambiguous_name",
                    f"{typed.strip()!r} could be {options}; compare the key with the one in "
                    "their app, and give that radio's id",
                )

    def label(self, radio: StockRadio, is_copy: bool = False) -> str:
        """An id that `resolve` accepts, even while two radios claim one number."""
        known = self._known.entries.values()
        is_shared = any(each.number == radio.number and each.key != radio.key for each in known)
        return _tagged_id(radio) if is_shared or is_copy else radio.id

    def _describe(self, radio: StockRadio, contacts: Mapping[int, str]) -> str:
        heard_s, seen = self.heard_s(radio.number), self.sighting(radio.number)
        facts = (
            radio.number in contacts and f"the radio of your contact {contacts[radio.number]}",
            heard_s is not None and f"heard {format_duration(heard_s)} ago",
            seen and f"hops {seen.hops}",
            f"key {b64encode(radio.key).decode()[:_KEY_CHARS_SHOWN]}...",
        )
        return f"{self.label(radio)} ({', '.join(fact for fact in facts if fact)})"

    def _take_claim(self, radio: StockRadio) -> None:
        proved = self._proved.get(radio.key)
        known = self._known.get(principal_of(radio.key))
        known = known or replace(radio, number=proved or radio.number)
        if radio not in (known, known.upgraded):
            return
        if radio == radio.upgraded and radio.number not in self._leads:
            # A table lists a number long after it was heard, so that does not outrank a proof.
            self._leads.put(radio.number, -inf if proved else self._record.clock.now())
        name, short_name = radio.name or known.name, radio.short_name or known.short_name
        self._keep(replace(known, name=_tidy(name), short_name=_tidy(short_name)))

    def _suggested_at(self, number: int) -> float:
        return max(self._heard_at(number), self._leads.entries.get(number, -inf))

    def _heard_at(self, number: int) -> float:
        return seen.at if (seen := self.sighting(number)) else -inf

    def _keep(self, radio: StockRadio) -> StockRadio:
        self._known.put(principal := principal_of(radio.key), radio)
        for number in radio.number, radio.upgraded.number:
            self._principals.put(number, principal)
        return radio


def _tidy(name: str) -> str:
    return " ".join(name.split())[:_MAX_NAME_CHARS]


def _tagged_id(radio: StockRadio) -> str:
    return f"{radio.id}#{radio.key.hex()[:8]}"


def _spellings(radio: StockRadio) -> set[str]:
    ids = radio.id, radio.id.removeprefix("!"), _tagged_id(radio)  # A shell takes `!` for its own.
    return {*ids, fold_name(radio.name), fold_name(radio.short_name)}
