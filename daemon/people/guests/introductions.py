"""Sends this hub's radio's key to its guests and its owner, who cannot write to it without that.

A radio broadcasts its key only every three hours, and greets nobody whose key it was given.
"""

from dataclasses import dataclass
from enum import Enum, auto
from functools import partial
from math import inf
from typing import NamedTuple

from ....mesh import EMERGENCY_ACCOUNT, MESH_ACCOUNT
from ....providers.contract.texts import INTRODUCTION_BYTES, PinnedKeys, StockRadio
from ...core import Core
from ...kernel.authority import DAY_S, HOUR_S, OWNER, Limit
from ...kernel.record.hints import RecentHints
from .pins import Pins
from .radios import MAX_RADIOS, Radios, principal_of
from .roster import MAX_GUESTS
from .texts import Fate, Texts

AIRTIME_SHARE = 0.25
"""Of the mesh's own account, so that the rest is always there for receipts and other hubs' mail."""
_AIRTIME = "introduction airtime"
_ANNOUNCEMENTS = Limit(1, 3 * HOUR_S)
"""As often as the firmware broadcasts its key."""
_TO_ONE_NUMBER = Limit(3, HOUR_S)
_RESTS_S = (30, 600, HOUR_S, 6 * HOUR_S, DAY_S, 7 * DAY_S)
"""Before the next try, by how many in a row went unanswered."""
_OWN = b""
_WAITS_S = HOUR_S
"""How long an introduction waits for airtime. After that, the radio must be heard again."""
_UNHEARD_WAITS_S = 900
"""The same, for a guest who has not been heard and may be far away."""


class _Cause(Enum):
    """In the order in which they are served."""

    SOUGHT = auto()
    """A text to the radio's other number went unanswered."""
    LACKS_KEY = auto()
    ASKED = auto()
    """It asked, or was heard under its upgraded number: an upgrade can erase the keys it held."""


_SHARES = {_Cause.SOUGHT: 1.0, _Cause.LACKS_KEY: 0.8, _Cause.ASKED: 0.5}
"""How much of the allowance may be used already. Anyone can ask in a guest's name."""


class _Due(NamedTuple):
    radio: StockRadio
    link: str
    until: float
    is_exact: bool
    """If not, it goes to whichever of the radio's numbers is likelier when its turn comes."""


@dataclass(slots=True)
class _Tries:
    last_at: float = -inf
    failures: int = 0

    def next_at(self, is_urgent: bool) -> float:
        rest_s = _RESTS_S[min(self.failures, len(_RESTS_S) - 1)]
        return self.last_at + (min(rest_s, HOUR_S) if is_urgent else rest_s)


class Introductions:
    def __init__(self, core: Core, pins: Pins, radios: Radios, texts: Texts) -> None:
        self._clock, self._ledger, hints = core.clock, core.ledger, core.record.hints
        self._pins, self._radios, self._texts = pins, radios, texts
        self._known_as = RecentHints(hints, "introductions", MAX_GUESTS + MAX_RADIOS)
        """By link and key: the number by which that radio knows ours."""
        self._known_after_move = RecentHints(hints, "moves introduced", MAX_GUESTS + 1)
        """The keys of radios that have shown it under the number that an upgrade gives them."""
        self._allowance_s = AIRTIME_SHARE * core.config.airtime.mesh
        self._due: dict[_Cause, dict[bytes, _Due]] = {cause: {} for cause in _Cause}
        """By key. They go one at a time, so that each can be chosen when its turn comes."""
        self._is_sending = False
        self._tries: dict[tuple[StockRadio, bool], _Tries] = {}
        """Those about a call for help are counted apart, so that no others can use them up."""
        self._looked_at = PinnedKeys()
        texts.on_unanswered = self._doubt

    def link_up(self, link: str) -> None:
        """Firmware 2.8 gives our radio a new number, and what is sent to the old one is lost."""
        if (former := self._number_known(link, _OWN)) == self._number(link):
            return
        self._note_number(link, _OWN)
        if former is not None:
            self.announce(link)
            for radio in self._pins.keys.radios:
                waits_s = inf if radio == self._pins.owners else _UNHEARD_WAITS_S
                due = _Due(radio, link, self._clock.now() + waits_s, is_exact=False)
                self._due[_Cause.LACKS_KEY][radio.key] = due

    def announce(self, link: str) -> None:
        """To all who have the radio's primary channel."""
        medium = self._texts.media().get(link)
        if medium and self._admit("announcements", f"{link} {medium.address}", _ANNOUNCEMENTS):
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
        """When the allowance next has room. The last use may overdraw it, so none is too long."""
        limit = Limit(_SHARES[cause] * self._allowance_s, HOUR_S)
        return self._ledger.within_at(_AIRTIME, MESH_ACCOUNT, limit) or -inf

    def _admit(self, resource: str, account: str, limit: Limit) -> bool:
        return self._ledger.admit(OWNER.principal, resource, (account, limit))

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
                self._ledger.spend(OWNER.principal, [(_AIRTIME, MESH_ACCOUNT, cost_s)])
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
        """Whether this is its upgraded number, under which it has not shown that it has our key."""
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
        resource = "urgent introductions" if is_urgent else "introductions"
        to = f"{principal_of(radio.key)} {radio.number}"
        if now < tries.next_at(is_urgent) or not self._admit(resource, to, _TO_ONE_NUMBER):
            return False
        tries.last_at = now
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
