"""The one way out for stock texts: paged, paced, and paid for from the airtime ledger.

The queue is in memory. Whoever must not lose a text keeps it on the record until `done` is called.
"""

import secrets
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import IntEnum

from ....mesh import EMERGENCY_ACCOUNT, FIRST_ALERT, RELAY_ACCOUNT
from ....providers.contract.links import Up
from ....providers.contract.texts import (
    INTRODUCTION_BYTES,
    MAX_TEXT_BYTES,
    TEXT_GAP_S,
    StockRadio,
    Text,
    TextAnswer,
    TextAnswered,
    TextMedium,
)
from ...core import Core
from ...kernel.authority import HOUR_S, OWNER, Cap
from ...kernel.part import TextTransmission
from ...mail.service import Mail
from .pages import pages
from .radios import Radios
from .reach import UNANSWERED, Reach

MAX_QUEUED = 256
MAX_QUEUED_FOR_ONE = 8
"""For each paying account but the owner's and the emergency one."""
_RANKS = {EMERGENCY_ACCOUNT: 0, OWNER.principal: 1}
_MAX_REFUSALS = 3
_RECHECK_S = 60.0
# The firmware's tries of a direct text are at least two airtimes and this far apart.
_RETRY_GAP_S = 4.5


class Haste(IntEnum):
    """The order of texts on the emergency account."""

    FIRST = 0
    """The first word of a call, to the owner. Only the region's duty cycle can hold it."""
    ANSWER = 1
    REPEAT = 2
    """A later round of the alert for a guest's or a contact's plea."""
    SPARE = 3
    """What concerns a radio that is not enrolled."""


# The shares of the emergency budget and of the duty cycle that each must leave for hastier texts.
_LEFT_FOR_OTHERS = {
    Haste.FIRST: (0, 0),
    Haste.ANSWER: (0.15, 0),
    Haste.REPEAT: (0.3, 0.01),
    Haste.SPARE: (0.4, 0.02),
}


@dataclass(frozen=True, slots=True)
class Fate:
    acknowledged: bool
    """Whether the far radio acknowledged every page, which is weaker than a receipt."""
    aired: bool
    reason: str


@dataclass(eq=False, slots=True)
class Sending:
    """A text in the queue."""

    to: StockRadio | str
    pages: deque[str | None]
    account: str
    done: Callable[[Fate], None]
    give_up_at: float
    haste: Haste
    held_by: str = "no radio is up; see `waypost status`"
    rests_until: float = 0.0
    refusals: int = 0
    aired: bool = False
    is_second_try: bool = False
    """Whether the next page has gone unanswered once."""
    is_in_the_way: bool = False
    """Whether an urgent text waits behind it. If so, it gets no second try."""


@dataclass(slots=True)
class _Flight:
    """One page on the air, which waits for its ACK."""

    sending: Sending
    transmission: TextTransmission
    sent_at: float
    lost_at: float
    retries_left: int
    """Those that the firmware may still make, and that are not yet paid for."""
    doubt: str
    was_repeated: bool = False


class Texts:
    def __init__(self, core: Core, radios: Radios) -> None:
        self._links, self._budgets = core.links, core.gate.budgets
        self._post, self._airtime = core[Mail].post, core[Mail].airtime
        self._radios = radios
        self._queue: list[Sending] = []
        self._flights: dict[int, _Flight] = {}
        self._free_at: dict[str, float] = {}
        self._look_at: float | None = None
        self.on_unanswered: Callable[[StockRadio, str, str], None] = lambda *_: None
        """Told the radio that did not acknowledge a text, the link, and the account."""

    def send(
        self,
        to: StockRadio | str,
        text: str | None,
        account: str,
        done: Callable[[Fate], None] = lambda fate: None,
        patience_s: float = 600.0,
        haste: Haste = Haste.ANSWER,
    ) -> Sending | None:
        """To a radio with its key, or a channel by name. None if the queue is full.

        `account` pays: a principal, or `EMERGENCY_ACCOUNT`, which goes first. `done` is called in
        a later turn, unless the node restarts or the text is withdrawn. With no text, it sends our
        radio's name and key, to just the number given.
        """
        assert isinstance(to, str) or to.key, "a direct text goes only to a key"
        parts = deque[str | None]([None] if text is None else pages(text))
        patience_s = 2 * HOUR_S if haste is Haste.FIRST else patience_s  # Past any duty cycle.
        sending = Sending(to, parts, account, done, self._post.now + patience_s, haste)
        alike = [each for each in self._queue if self._rank(each) == self._rank(sending)]
        own = sum(each.account == account for each in alike)
        if len(alike) >= MAX_QUEUED or (account not in _RANKS and own >= MAX_QUEUED_FOR_ONE):
            return None
        self._queue.append(sending)
        self._look_at = self._post.now
        return sending

    def withdraw(self, sending: Sending) -> None:
        if sending in self._queue:
            self._queue.remove(sending)

    def can_give_way(self, sending: Sending) -> bool:
        """Whether it has not begun, or has stalled between two pages."""
        is_flying = any(flight.sending is sending for flight in self._flights.values())
        return not is_flying and (not sending.aired or self._post.now < sending.rests_until)

    def is_first_in_line(self, sending: Sending) -> bool:
        """Whether it is the first word of a call, and has yet to begin."""
        is_waiting = sending in self._queue and not sending.aired and self.can_give_way(sending)
        return is_waiting and sending.haste is Haste.FIRST

    def can_pay(self, account: str, text: str) -> bool:
        """Whether the account has airtime now for a direct text's first page."""
        size = min(len(text.encode()), MAX_TEXT_BYTES)
        costs_s = (m.text_tries * m.text_airtime_s(size, True) for m in self.media().values())
        return self._airtime.get(account).left_s >= max(costs_s, default=0)

    def media(self) -> dict[str, TextMedium]:
        """By link, for those that are up."""
        return {
            link: state.medium
            for link, state in self._links.items()
            if isinstance(state, Up) and isinstance(state.medium, TextMedium)
        }

    def channels(self) -> list[str]:
        names = (name for medium in self.media().values() for name in medium.channels)
        return list(dict.fromkeys(filter(None, names)))

    def hear(self, event: TextAnswered) -> None:
        if (flight := self._flights.get(event.id)) is None:
            return
        self._pay_for_retries(flight)
        if event.answer is TextAnswer.REPEATED:
            flight.was_repeated = True
        elif event.answer is TextAnswer.IN_DOUBT:
            flight.doubt = event.reason if flight.doubt == UNANSWERED else flight.doubt
        else:
            self._land(flight, event.answer, event.reason)

    def wake_at(self) -> float | None:
        times = [flight.lost_at for flight in self._flights.values()]
        if self._queue and self._look_at is not None:
            times.append(self._look_at)
        return min(times, default=None)

    def advance(self) -> list[TextTransmission]:
        """Transmit only once the turn is committed."""
        now = self._post.now
        for flight in [each for each in self._flights.values() if now >= each.lost_at]:
            self._pay_for_retries(flight)
            self._land(flight, None, flight.doubt)
        if not self._queue or self._look_at is None or now < self._look_at:
            return []
        self._look_at, transmissions = now + _RECHECK_S, []
        busy = {flight.transmission.text.to for flight in self._flights.values()}
        media = self.media()
        flying = {flight.sending for flight in self._flights.values()}
        for sending in sorted(self._queue, key=self._rank):
            if now >= sending.give_up_at and sending not in flying:
                self._finish(sending, False, sending.held_by)
            elif now < sending.rests_until:
                self._look_no_later_than(sending.rests_until)
            elif sending not in flying:
                to = self._destination(sending)
                is_free = to not in busy or sending.haste is Haste.FIRST
                if is_free and (transmission := self._launch(sending, to, media)):
                    busy.add(to)
                    transmissions.append(transmission)
        return transmissions

    def look_again(self) -> None:
        """A link came up, so what waits may be able to go."""
        self._look_at = self._post.now

    def _destination(self, sending: Sending) -> StockRadio | str:
        if isinstance(sending.to, str) or sending.pages[0] is None:
            return sending.to
        return self._radios.current(sending.to)

    def _launch(
        self, sending: Sending, to: StockRadio | str, media: Mapping[str, TextMedium]
    ) -> TextTransmission | None:
        page, now = sending.pages[0], self._post.now
        if (link := self._link_to(to, media)) is None:
            return None
        if now < (free_at := self._free_at.get(link, now)):
            sending.held_by = "it waits its turn on the air"
            self._look_no_later_than(free_at)
            return None
        medium, is_direct = media[link], isinstance(to, StockRadio)
        size = INTRODUCTION_BYTES if page is None else len(page.encode())
        airtime_s = medium.text_airtime_s(size, is_direct)
        retries = (medium.text_tries - 1) * is_direct
        if not self._affords(sending, link, medium, airtime_s * (1 + retries)):
            return None
        self._pay(link, sending.account, airtime_s)
        sending.held_by = "it is on the air, with no ACK so far"
        reach = self._reach(to, medium, sending.account == EMERGENCY_ACCOUNT)
        hops = reach.most if sending.is_second_try else reach.first
        text = Text(secrets.randbits(31) | 1 << 31, page, to, hops)
        transmission = TextTransmission(link, text, airtime_s)
        # Longer than all of the firmware's tries, and than the far radio's three ACKs.
        wait_s = medium.text_tries * (10 + airtime_s * (1 + hops) * 10 / 3)
        lost_at = now + (wait_s if is_direct else TEXT_GAP_S)
        self._flights[text.id] = _Flight(sending, transmission, now, lost_at, retries, reach.doubt)
        self._free_at[link] = now + max(TEXT_GAP_S, airtime_s * (2 + hops))
        self._look_no_later_than(self._free_at[link])
        return transmission

    def _link_to(self, to: StockRadio | str, media: Mapping[str, TextMedium]) -> str | None:
        if isinstance(to, str):
            return next((link for link in media if to in media[link].channels), None)
        seen = self._radios.sighting(to.number)
        return seen.link if seen and seen.link in media else next(iter(media), None)

    def _reach(self, to: StockRadio | str, medium: TextMedium, is_urgent: bool) -> Reach:
        cap = self._budgets.cap(Cap.HOPS)
        if isinstance(to, str):
            return Reach.of(None, 0, medium.max_hops, cap)
        seen, wrote = self._radios.sighting(to.number), self._radios.text_hops(to.number)
        needed = max(wrote, seen.hops) if seen and is_urgent else wrote
        return Reach.of(seen.hops if seen else None, needed, medium.max_hops, cap)

    def _affords(self, sending: Sending, link: str, medium: TextMedium, airtime_s: float) -> bool:
        now, account = self._post.now, sending.account
        owed_s = sum(
            flight.retries_left * flight.transmission.airtime_s for flight in self._flights.values()
        )
        allowance = self._airtime.get(account)
        is_short = allowance.left_s < airtime_s + owed_s
        if account == EMERGENCY_ACCOUNT:
            of_budget, of_duty = _LEFT_FOR_OTHERS[sending.haste]
            kept_s = of_budget * self._airtime.limit(account).amount
            is_short |= self._airtime.balance(account).left < airtime_s + kept_s
            airtime_s += of_duty * medium.duty_cycle * HOUR_S
        if is_short and sending.haste is not Haste.FIRST:
            self._hold(sending, self._airtime.why_held(account), allowance.more_at, owed_s)
            return False
        share = account if account in _RANKS else RELAY_ACCOUNT
        share = FIRST_ALERT if sending.haste is Haste.FIRST else share
        allowed_at = self._post.engine.air_allowed_at(now, link, airtime_s + owed_s, share)
        if allowed_at != now:
            self._hold(sending, "the region's duty cycle is used up for now", allowed_at, owed_s)
        return allowed_at == now

    def _hold(self, sending: Sending, reason: str, more_at: float | None, owed_s: float) -> None:
        """What is owed for retries is mostly freed within seconds, by an ACK."""
        at = self._post.now + (_RETRY_GAP_S if owed_s else _RECHECK_S)
        sending.held_by, sending.rests_until = reason, min(at, more_at or at)
        self._look_no_later_than(sending.rests_until)

    def _pay(self, link: str, account: str, airtime_s: float) -> None:
        self._airtime.spend(link, {account: airtime_s})
        self._post.engine.air_spent(self._post.now, link, airtime_s)

    def _pay_for_retries(self, flight: _Flight) -> None:
        """The firmware does not say how many it made, so pay for all that it had time for."""
        sent = flight.transmission
        possible = (self._post.now - flight.sent_at) // (2 * sent.airtime_s + _RETRY_GAP_S)
        self._pay(
            sent.link, flight.sending.account, min(possible, flight.retries_left) * sent.airtime_s
        )
        flight.retries_left = 0

    def _land(self, flight: _Flight, answer: TextAnswer | None, reason: str) -> None:
        del self._flights[flight.transmission.text.id]
        sending, self._look_at = flight.sending, self._post.now
        if sending not in self._queue:
            return
        if answer is TextAnswer.NOT_TAKEN:
            sending.refusals, sending.held_by = sending.refusals + 1, reason
            if sending.refusals >= _MAX_REFUSALS:
                self._finish(sending, False, reason)
            return
        sending.aired |= answer is not TextAnswer.FAILED
        is_direct = isinstance(sending.to, StockRadio)
        is_unanswered = is_direct and answer is None
        sent = flight.transmission
        if is_unanswered and isinstance(sent.text.to, StockRadio) and sent.text.text:
            self.on_unanswered(sent.text.to, sent.link, sending.account)
        # The firmware stops its own retries once a neighbour repeats a text, even with no ACK.
        is_urgent = sending.account == EMERGENCY_ACCOUNT and sent.text.text is not None
        has_moved = self._destination(sending) != sent.text.to
        may_retry = is_unanswered and not (sending.is_second_try or sending.is_in_the_way)
        sending.is_second_try = may_retry and (flight.was_repeated or is_urgent or has_moved)
        if sending.is_second_try:
            # Behind whatever `on_unanswered` sent, which may find the radio or mend its keys.
            self._queue.append(self._queue.pop(self._queue.index(sending)))
            sending.haste = max(sending.haste, Haste.ANSWER)
            return
        if answer is TextAnswer.FAILED or is_unanswered:
            self._finish(sending, False, reason)
            return
        sending.pages.popleft()
        if not sending.pages:
            how = "their radio acknowledged it" if is_direct else "a channel acknowledges nothing"
            self._finish(sending, is_direct, how)

    def _finish(self, sending: Sending, acknowledged: bool, reason: str) -> None:
        if sending in self._queue:
            self._queue.remove(sending)
            sending.done(Fate(acknowledged, sending.aired, reason))

    def _look_no_later_than(self, at: float | None) -> None:
        if at is not None and at > self._post.now:
            self._look_at = at if self._look_at is None else min(at, self._look_at)

    def _rank(self, sending: Sending) -> tuple[int, Haste]:
        """Strangers go last, and so have a queue of their own to fill."""
        rank = _RANKS.get(sending.account, len(_RANKS) + self._airtime.is_stranger(sending.account))
        return rank, sending.haste
