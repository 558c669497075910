"""Sees that those who rely on this hub hold its radio's key, without which they cannot write.

A radio broadcasts its key only every three hours, and greets nobody whose key it was given.
"""

from collections import deque
from dataclasses import dataclass, field
from functools import partial
from math import inf

from ...mesh import EMERGENCY_ACCOUNT, MESH_ACCOUNT
from ...providers.contract.texts import PinnedKeys, StockRadio
from ..authority import DAY_S, HOUR_S
from ..record import Record
from ..record.hints import RecentHints
from .pins import Pins
from .radios import MAX_RADIOS, Radios, principal_of
from .roster import MAX_GUESTS
from .texts import Fate, Texts

_ANNOUNCE_EVERY_S = 3 * HOUR_S
"""At most, which is as often as the firmware does."""
_MOST_AN_HOUR = 3
_RESTS_S = (30, 600, HOUR_S, 6 * HOUR_S, DAY_S, 7 * DAY_S)
"""Before the next try, by how many in a row went unanswered."""
_OWN = b""


@dataclass(slots=True)
class _Tries:
    times: deque[float] = field(default_factory=lambda: deque([-inf], _MOST_AN_HOUR))
    failures: int = 0

    def next_at(self, is_urgent: bool) -> float:
        rest_s = _RESTS_S[min(self.failures, len(_RESTS_S) - 1)]
        rest_s = min(rest_s, HOUR_S) if is_urgent else rest_s
        return max(self.times[-1] + rest_s, self.times[0] + HOUR_S)


class Introductions:
    def __init__(self, record: Record, pins: Pins, radios: Radios, texts: Texts) -> None:
        self._clock = record.clock
        self._pins = pins
        self._radios = radios
        self._texts = texts
        self._known_as = RecentHints(record.hints, "introductions", MAX_GUESTS + MAX_RADIOS)
        """By link and key: the number by which that radio knows ours."""
        self._due: dict[StockRadio, str] = {}
        self._is_sending = False
        self._tries: dict[StockRadio, _Tries] = {}
        self._announced_at: dict[str, float] = {}
        self._looked_at = PinnedKeys()
        texts.on_unanswered = self._doubt

    def link_up(self, link: str) -> None:
        """Firmware 2.8 gives our radio a new number, and what is sent to the old one is lost."""
        if (former := self._number_known(link, _OWN)) == self._number(link):
            return
        self.note_known(link, _OWN)
        if former is not None:
            self._announced_at.pop(link, None)
            self.announce(link)
            for radio in self._pins.keys.radios:
                self._consider(self._radios.current(radio), link)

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
            self._due[asker] = link

    def note_known(self, link: str, key: bytes) -> None:
        """That radio has shown that it holds our radio's key, under its present number."""
        self._due = {radio: at for radio, at in self._due.items() if (radio.key, at) != (key, link)}
        if (number := self._number(link)) not in (None, self._number_known(link, key)):
            self._known_as.put(key + link.encode(), number, is_precious=True)

    def advance(self) -> None:
        if (keys := self._pins.keys) is not self._looked_at:
            self._looked_at = keys
            for radio in map(self._radios.current, keys.radios):
                if seen := self._radios.lately(radio.number):
                    self._consider(radio, seen.link)
        while self._due and not self._is_sending:
            link = self._due.pop(radio := next(iter(self._due)))
            self._is_sending = self._introduce(radio, link, MESH_ACCOUNT)

    def _consider(self, radio: StockRadio, link: str) -> None:
        if self._number(link) not in (None, self._number_known(link, radio.key)):
            self._due[radio] = link

    def _doubt(self, radio: StockRadio, link: str, account: str) -> None:
        """A radio that lost our key, or took a new number, is as silent as one that has left."""
        pinned = self._pins.keys.by_number
        if account == EMERGENCY_ACCOUNT:
            for each in [each for each in pinned.values() if each.key == radio.key]:
                self._introduce(each, link, account)
        elif pinned.get(radio.number) == radio and self._radios.lately(radio.number):
            self._introduce(radio, link, MESH_ACCOUNT)

    def _introduce(self, radio: StockRadio, link: str, account: str) -> bool:
        tries, now = self._tries.setdefault(radio, _Tries()), self._clock.now()
        if now < tries.next_at(is_urgent=account == EMERGENCY_ACCOUNT):
            return False
        tries.times.append(now)
        return bool(self._texts.send(radio, None, account, partial(self._land, radio, link)))

    def _land(self, radio: StockRadio, link: str, fate: Fate) -> None:
        self._is_sending, tries = False, self._tries[radio]
        tries.failures = 0 if fate.acknowledged else tries.failures + fate.aired
        if not fate.acknowledged or (number := self._number(link)) is None:
            return
        if self._number_known(link, radio.key) not in (None, number):
            words = (
                f"This hub's radio has a new id, {StockRadio(number).id}. Write to it here from "
                "now on: the old conversation no longer reaches it."
            )
            self._texts.send(radio, words, principal_of(radio.key))
        self.note_known(link, radio.key)

    def _number(self, link: str) -> int | None:
        return medium.address if (medium := self._texts.media().get(link)) else None

    def _number_known(self, link: str, key: bytes) -> int | None:
        number: int | None = self._known_as.get(key + link.encode())
        return number
