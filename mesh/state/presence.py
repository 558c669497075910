"""Which radios are heard on one link, and who seems to be behind them. All of it is a hint."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from ..medium import Heard, Sign
from .journal import Journal, Table
from .limits import Recent
from .surroundings import Surroundings
from .timers import NEVER, Clock

REACH_S = 600.0
"""How long after its last packet a radio is taken to be in reach."""
# Three times the five minutes at which a moving radio reports its position.
_PARTED_S = 900.0
_BRIEFEST_PARTING_S = 20.0
_PARTED_AFTER_GAPS = 5
# One packet may come by a longer path only because the direct one was lost.
_TRUST_HOPS_S = 120.0
# Through repeaters, the shortest path is often not the one that a flood takes.
_TRUST_FAR_HOPS_S = 6 * 3600.0
_LONG_AWAY_S = 12 * 3600.0
# The share of packets that closely follow another, above which a radio is talkative, or all are.
_TALKATIVE, _TALK_MEMORY = 0.55, 6
_ALL_TALKATIVE, _ALL_TALK_MEMORY = 0.4, 16
# A radio that is heard twice at one distance stayed there, unless the gap was longer than this.
_STAY_S = 3600.0
SETTLED_S = 3 * 3600.0
"""How long a far radio may keep mail waiting, in the hope that it comes closer."""
# A flood this wide costs several times as much as one through a single repeater, and mostly fails.
_WIDE_HOPS = 2
_MAX_RADIOS = 4096


@dataclass(slots=True)
class Stay:
    """The latest run of a radio's packets from one distance."""

    since: float = NEVER
    until: float = NEVER

    def extend(self, now: float, longest_gap_s: float) -> None:
        if now - self.until > longest_gap_s:
            self.since = now
        self.until = now


@dataclass(slots=True, eq=False)
class Radio:
    number: int
    vouched: int | None = None
    """The address that a card or an authenticated frame tied to it."""
    claimed: int | None = None
    """The address that it last gave without proof. That never displaces a vouched one."""
    hops: int = 0
    hops_at: float = NEVER
    frame_hops: int = 0
    """How far its latest frame came, which a storm tells more truly than its chatter does."""
    heard_at: float = NEVER
    """Since the link last came up."""
    last_heard_at: float = NEVER
    spoke_at: float = NEVER
    """When its daemon last named itself."""
    usual_gap_s: float = _PARTED_S
    talk: float = 0.3
    is_talkative: bool = False
    was_long_away: bool = False
    returned: bool = False
    """Its latest packet ended a silence that was long by its own standards."""
    came_near: bool = False
    beside: Stay = field(default_factory=Stay)
    afar: Stay = field(default_factory=Stay)
    # The scout's notes: when it last heard our list, how often lately, and how often more to ask.
    asked_at: float = NEVER
    asks: int = 0
    receipt_asks: int = 0

    @property
    def addresses(self) -> list[int]:
        both = (self.vouched, self.claimed if self.claimed != self.vouched else None)
        return [address for address in both if address is not None]

    @property
    def may_come_closer(self) -> bool:
        """It is far off but has been nearer, has not settled there, and speaks up often."""
        has_settled = self.afar.until - self.afar.since > SETTLED_S
        is_roaming = self.hops >= _WIDE_HOPS and self.came_near and not has_settled
        return is_roaming and self.is_talkative

    def doubt_distance(self) -> None:
        """A try did not reach it, so its next packet is believed however far it comes."""
        self.hops_at = NEVER


class Presence:
    def __init__(self, link: str, clock: Clock, journal: Journal) -> None:
        self._row_prefix = link.encode() + b"\0"
        self._clock = clock
        self._journal = journal
        self._radios: Recent[int, Radio] = Recent(_MAX_RADIOS)
        self._by_address: dict[int, list[Radio]] = {}
        self._peers_talk = 0.0
        self.surroundings = Surroundings(clock)

    @property
    def peers_are_talkative(self) -> bool:
        return self._peers_talk > _ALL_TALKATIVE

    def restore(self, number: int, vouched: int | None, claimed: int | None, hops: int) -> None:
        self._bind(self._radio(number), vouched, claimed)
        self._radio(number).hops = hops

    def hear(self, heard: Heard) -> Radio:
        now, radio = self._clock.now, self._radio(heard.address)
        silence_s = now - radio.heard_at
        usual_s = max(_BRIEFEST_PARTING_S, _PARTED_AFTER_GAPS * radio.usual_gap_s)
        radio.returned = silence_s >= min(_PARTED_S, usual_s)
        radio.was_long_away = silence_s > _LONG_AWAY_S
        if heard.is_chatter:
            self._note_chatter(radio, silence_s)
        elif heard.frame is not None:
            radio.frame_hops = heard.hops
        elif heard.sign is Sign.ANSWER:
            radio.is_talkative = False  # It had to be asked.
        self._note_hops(radio, heard.hops)
        radio.came_near |= heard.hops < _WIDE_HOPS
        if heard.hops == 0:
            radio.beside.extend(now, min(_STAY_S, 2 * usual_s))
        elif heard.hops >= _WIDE_HOPS:
            radio.afar.extend(now, _STAY_S)
        radio.heard_at = radio.last_heard_at = now
        return radio

    def _note_chatter(self, radio: Radio, silence_s: float) -> None:
        is_prompt = not radio.returned
        if is_prompt:
            radio.usual_gap_s += (silence_s - radio.usual_gap_s) / 3
        radio.talk += (is_prompt - radio.talk) / _TALK_MEMORY
        if radio.addresses:
            self._peers_talk += (is_prompt - self._peers_talk) / _ALL_TALK_MEMORY
        is_like_the_rest = self.peers_are_talkative and radio.usual_gap_s < _PARTED_S
        radio.is_talkative = radio.talk > _TALKATIVE or is_like_the_rest

    def _note_hops(self, radio: Radio, hops: int) -> None:
        now, stands_afar = self._clock.now, radio.hops and not radio.is_talkative
        trust_s = _TRUST_FAR_HOPS_S if stands_afar else _TRUST_HOPS_S
        if hops <= radio.hops or now - radio.hops_at > trust_s:
            moved, radio.hops, radio.hops_at = hops != radio.hops, hops, now
            if moved:
                self._save(radio)

    def note_card(self, number: int, address: int) -> None:
        """A card's radio number counts only while nothing better is known."""
        if not any(radio.vouched == address for radio in self._by_address.get(address, ())):
            radio = self._radio(number)
            self._bind(radio, address, radio.claimed)

    def vouch(self, radio: Radio, address: int) -> None:
        for other in list(self._by_address.get(address, ())):
            if other is not radio and other.vouched == address:
                self._bind(other, None, other.claimed)
                self._save(other)
        radio.spoke_at = self._clock.now
        if (radio.vouched, radio.claimed) != (address, None):
            self._bind(radio, address, None)
            self._save(radio)

    def claim(self, radio: Radio, address: int) -> None:
        radio.spoke_at = self._clock.now
        if radio.claimed != address:
            self._bind(radio, radio.vouched, address)
            self._save(radio)

    def radio_of(self, address: int) -> Radio | None:
        """The likeliest radio: one in reach, and then the one whose daemon spoke last."""
        radios = self._by_address.get(address, ())
        return max(radios, key=lambda r: (self._is_near(r), r.spoke_at, r.heard_at), default=None)

    def in_reach(self, address: int) -> Radio | None:
        radio = self.radio_of(address)
        return radio if radio and self._is_near(radio) else None

    def has_fallen_silent(self, address: int) -> bool:
        radio = self.radio_of(address)
        if radio is None or radio.usual_gap_s >= REACH_S:
            return False
        return self._clock.now - radio.heard_at > _PARTED_S

    def may_come_closer(self, address: int) -> bool:
        radio = self.radio_of(address)
        return radio is not None and radio.may_come_closer

    def distance(self, radio: Radio) -> int:
        """The hop limit to try. A radio that is not heard earns a flood only if it stays put."""
        stays_put = not radio.is_talkative and (radio.frame_hops or self.surroundings.is_lively)
        return radio.hops if stays_put or self._is_near(radio) else 0

    def heard_within(self, span_s: float) -> Iterator[Radio]:
        earliest = self._clock.now - span_s
        return (r for r in self._radios.entries.values() if r.heard_at > earliest)

    def ever_heard(self) -> Iterator[Radio]:
        return (r for r in self._radios.entries.values() if r.last_heard_at > NEVER)

    def lose_touch(self) -> None:
        """The link went down, so whoever is heard next is met anew."""
        for radio in self._radios.entries.values():
            radio.heard_at = radio.asked_at = NEVER
            radio.beside = Stay()

    def _is_near(self, radio: Radio) -> bool:
        return self._clock.now - radio.heard_at < REACH_S

    def _radio(self, number: int) -> Radio:
        radio = self._radios.get(number) or Radio(number)
        if (forgotten := self._radios.put(number, radio)) and forgotten[1].addresses:
            self._bind(forgotten[1], None, None)
            self._journal.delete(Table.RADIOS, self._row_key(forgotten[1]))
        return radio

    def _bind(self, radio: Radio, vouched: int | None, claimed: int | None) -> None:
        for address in radio.addresses:
            self._by_address[address].remove(radio)
        radio.vouched, radio.claimed = vouched, claimed
        for address in radio.addresses:
            self._by_address.setdefault(address, []).append(radio)

    def _save(self, radio: Radio) -> None:
        if radio.spoke_at > NEVER or radio.addresses:
            fields = radio.number, radio.vouched, radio.claimed, radio.hops
            self._journal.put(Table.RADIOS, self._row_key(radio), *fields)

    def _row_key(self, radio: Radio) -> bytes:
        return self._row_prefix + str(radio.number).encode()
