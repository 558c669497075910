"""Sees that those who rely on this hub hold its radio's key, without which they cannot write.

A radio broadcasts its key only every three hours, and greets nobody whose key it was given.
"""

from collections import deque
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import partial
from math import inf
from typing import NamedTuple

from ....mesh import EMERGENCY_ACCOUNT, MESH_ACCOUNT
from ....providers.contract.texts import INTRODUCTION_BYTES, PinnedKeys, StockRadio
from ...kernel.authority import DAY_S, HOUR_S
from ...kernel.record import Record
from ...kernel.record.hints import RecentHints
from .pins import Pins
from .radios import MAX_RADIOS, Radios, principal_of
from .roster import MAX_GUESTS
from .texts import Fate, Texts

AIRTIME_SHARE = 0.25
"""Of the mesh's own account, so that the rest is always there for receipts and other hubs' mail."""
_ANNOUNCE_EVERY_S = 3 * HOUR_S
"""At most, which is as often as the firmware does."""
_MOST_AN_HOUR = 3
_RESTS_S = (30, 600, HOUR_S, 6 * HOUR_S, DAY_S, 7 * DAY_S)
"""Before the next try, by how many in a row went unanswered."""
_OWN = b""
_WAITS_S = HOUR_S
"""For the allowance, after which the radio has to be heard again."""
_UNHEARD_WAITS_S = 900
"""For a guest who may be far away, and so gets only what is left of the allowance just now."""


class _Cause(Enum):
    """In the order in which they are served."""

    SOUGHT = auto()
    """A text to the radio's other number went unanswered."""
    LACKS_KEY = auto()
    ASKED = auto()
    """Or heard under its upgraded number: an upgrade can cost a radio the keys that it held."""


_SHARES = {_Cause.SOUGHT: 1.0, _Cause.LACKS_KEY: 0.8, _Cause.ASKED: 0.5}
"""How much of the allowance may be used already. Anyone can ask in a guest's name."""


class _Due(NamedTuple):
    radio: StockRadio
    link: str
    until: float
    is_exact: bool
    """Whether it is for just that number, and not for the likelier one when its turn comes."""


class _Allowance:
    """Seconds of airtime in any hour. The last use may overdraw it, so that none is too long."""

    def __init__(self, airtime_s: float) -> None:
        self._airtime_s = airtime_s
        self._uses: deque[tuple[float, float]] = deque()

    def open_at(self, share: float) -> float:
        used_s = 0.0
        for at, airtime_s in reversed(self._uses):
            if (used_s := used_s + airtime_s) >= share * self._airtime_s:
                return at + HOUR_S
        return -inf

    def spend(self, now: float, airtime_s: float) -> None:
        while self._uses and self._uses[0][0] <= now - HOUR_S:
            self._uses.popleft()
        self._uses.append((now, airtime_s))


@dataclass(slots=True)
class _Tries:
    times: deque[float] = field(default_factory=lambda: deque([-inf], _MOST_AN_HOUR))
    failures: int = 0

    def next_at(self, is_urgent: bool) -> float:
        rest_s = _RESTS_S[min(self.failures, len(_RESTS_S) - 1)]
        rest_s = min(rest_s, HOUR_S) if is_urgent else rest_s
        return max(self.times[-1] + rest_s, self.times[0] + HOUR_S)


class Introductions:
    def __init__(
        self, record: Record, pins: Pins, radios: Radios, texts: Texts, mesh_airtime_s: float
    ) -> None:
        self._clock = record.clock
        self._pins = pins
        self._radios = radios
        self._texts = texts
        self._known_as = RecentHints(record.hints, "introductions", MAX_GUESTS + MAX_RADIOS)
        """By link and key: the number by which that radio knows ours."""
        self._known_after_move = RecentHints(record.hints, "moves introduced", MAX_GUESTS + 1)
        """The keys of radios that have shown it under the number that an upgrade gives them."""
        self._allowance = _Allowance(AIRTIME_SHARE * mesh_airtime_s)
        self._due: dict[_Cause, dict[bytes, _Due]] = {cause: {} for cause in _Cause}
        """By key. They go one at a time, so that each can be chosen when its turn comes."""
        self._is_sending = False
        self._tries: dict[tuple[StockRadio, bool], _Tries] = {}
        """Those about a call for help are counted apart, so that no others can use them up."""
        self._announced_at: dict[str, float] = {}
        self._looked_at = PinnedKeys()
        texts.on_unanswered = self._doubt

    def link_up(self, link: str) -> None:
        """Firmware 2.8 gives our radio a new number, and what is sent to the old one is lost."""
        if (former := self._number_known(link, _OWN)) == self._number(link):
            return
        self._note_number(link, _OWN)
        if former is not None:
            self._announced_at.pop(link, None)
            self.announce(link)
            for radio in self._pins.keys.radios:
                waits_s = inf if radio == self._pins.owners else _UNHEARD_WAITS_S
                due = _Due(radio, link, self._clock.now() + waits_s, is_exact=False)
                self._due[_Cause.LACKS_KEY][radio.key] = due

    def announce(self, link: str) -> None:
        """To all who have the radio's primary channel."""
        now, medium = self._clock.now(), self._texts.media().get(link)
        if medium and now >= self._announced_at.get(link, -inf) + _ANNOUNCE_EVERY_S:
            self._announced_at[link] = now
            self._texts.send(medium.channels[0], None, MESH_ACCOUNT, patience_s=HOUR_S)

    def sight(self, link: str, number: int) -> None:
        if radio := self._pins.keys.by_number.get(number):
            self._consider(radio, link)

    def answer(self, link: str, asker: StockRadio) -> None:
        """Our radio answers each asker only once in twelve hours, whatever it has lost since."""
        if self._pins.keys.by_number.get(asker.number) == asker:
            self._queue(_Cause.ASKED, asker, link)

    def note_known(self, link: str, radio: StockRadio) -> None:
        """That radio has shown that it holds our radio's key, under its present number."""
        key = radio.key
        for waiting in self._due.values():
            if key in waiting and waiting[key].link == link:
                del waiting[key]
        self._note_number(link, key)
        if self._may_have_upgraded(radio):
            self._known_after_move.put(key, True)

    def wake_at(self) -> float | None:
        causes = [] if self._is_sending else [each for each in _Cause if self._due[each]]
        return min((max(self._open_at(each), self._clock.now()) for each in causes), default=None)

    def advance(self) -> None:
        if (keys := self._pins.keys) is not self._looked_at:
            self._looked_at = keys
            for radio in map(self._radios.current, keys.radios):
                if seen := self._radios.lately(radio.number):
                    self._consider(radio, seen.link)
        for cause, waiting in self._due.items():
            if waiting and not self._is_sending and self._open_at(cause) <= self._clock.now():
                self._serve(cause)

    def _open_at(self, cause: _Cause) -> float:
        return self._allowance.open_at(_SHARES[cause])

    def _serve(self, cause: _Cause) -> None:
        """The owner's radio first, and then the most recently heard."""
        waiting, now, owners = self._due[cause], self._clock.now(), self._pins.owners
        in_turn = sorted(
            map(self._addressed, waiting.values()),
            key=lambda due: (
                not owners or due.radio.key != owners.key,
                self._radios.silence_s(due.radio),
            ),
        )
        for radio, link, until, _ in in_turn:
            del waiting[radio.key]
            medium = self._texts.media().get(link)
            if medium and now < until and self._introduce(radio, link, is_urgent=False):
                cost_s = medium.text_tries * medium.text_airtime_s(INTRODUCTION_BYTES, True)
                self._allowance.spend(now, cost_s)
                self._is_sending = True
                return

    def _addressed(self, due: _Due) -> _Due:
        return due if due.is_exact else due._replace(radio=self._radios.current(due.radio))

    def _queue(self, cause: _Cause, radio: StockRadio, link: str) -> None:
        self._due[cause][radio.key] = _Due(radio, link, self._clock.now() + _WAITS_S, is_exact=True)

    def _consider(self, radio: StockRadio, link: str) -> None:
        if self._number(link) not in (None, self._number_known(link, radio.key)):
            self._queue(_Cause.LACKS_KEY, radio, link)
        elif self._may_have_upgraded(radio):
            self._queue(_Cause.ASKED, radio, link)

    def _may_have_upgraded(self, radio: StockRadio) -> bool:
        """Since it last showed that it holds our key."""
        keys = self._pins.keys
        is_spare = keys.by_number.get(radio.number) == radio and radio not in keys.radios
        return is_spare and not self._known_after_move.get(radio.key)

    def _doubt(self, silent: StockRadio, link: str, account: str) -> None:
        """A radio that lost our key, or took a new number, is as silent as one that has left."""
        pinned = (radio for radio in self._pins.keys.radios if radio.key == silent.key)
        own = next(pinned, None)
        other = self._radios.turn_from(silent, own)
        if own is None:
            return
        if account == EMERGENCY_ACCOUNT:
            for each in dict.fromkeys([own, own.upgraded]):
                self._introduce(each, link, is_urgent=True)
            return
        if other:
            self._queue(_Cause.SOUGHT, other, link)
        if self._radios.lately(silent.number):
            self._queue(_Cause.LACKS_KEY, silent, link)
        self.advance()  # So that it goes before the text's second try.

    def _introduce(self, radio: StockRadio, link: str, is_urgent: bool) -> bool:
        tries, now = self._tries.setdefault((radio, is_urgent), _Tries()), self._clock.now()
        if now < tries.next_at(is_urgent):
            return False
        tries.times.append(now)
        account = EMERGENCY_ACCOUNT if is_urgent else MESH_ACCOUNT
        done = partial(self._land, radio, link, is_urgent)
        return bool(self._texts.send(radio, None, account, done))

    def _land(self, radio: StockRadio, link: str, is_urgent: bool, fate: Fate) -> None:
        if not is_urgent:
            self._is_sending = False
        tries = self._tries[radio, is_urgent]
        tries.failures = 0 if fate.acknowledged else tries.failures + fate.aired
        if not fate.acknowledged or (number := self._number(link)) is None:
            return
        if self._number_known(link, radio.key) not in (None, number):
            words = (
                f"This hub's radio has a new id, {StockRadio(number).id}. Write to it here from "
                "now on: the old conversation no longer reaches it."
            )
            self._texts.send(radio, words, principal_of(radio.key))
        self.note_known(link, radio)

    def _note_number(self, link: str, key: bytes) -> None:
        if (number := self._number(link)) not in (None, self._number_known(link, key)):
            self._known_as.put(key + link.encode(), number, is_precious=True)

    def _number(self, link: str) -> int | None:
        return medium.address if (medium := self._texts.media().get(link)) else None

    def _number_known(self, link: str, key: bytes) -> int | None:
        number: int | None = self._known_as.get(key + link.encode())
        return number
