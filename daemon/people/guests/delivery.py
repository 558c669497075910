"""Hands guests their letters when their radios are heard, here or at another hub of the team."""

from dataclasses import dataclass
from functools import partial

from ...core import Core
from ...kernel.authority import OWNER
from ...kernel.record import Event
from ...kernel.words.durations import format_duration
from ...mail.service import Mail
from .hubs import Ended, Hubs
from .mailbox import Ending, GuestLetter, Mailbox, Sort
from .radios import Radios
from .roster import Guest, GuestRoster, Standing
from .texts import Fate, Sending, Texts

MAX_WAITING = 5000
# A radio that hears us while we miss its ACKs gets a copy at every try, so tries grow rare fast.
_FIRST_REST_S = 120.0
_LONGEST_REST_S = 6 * 3600.0
_TYPICAL_BYTES = 60


@dataclass(slots=True)
class _Round:
    """How delivery stands for one guest who has letters waiting."""

    due_at: float | None = None
    letter: GuestLetter | None = None
    sending: Sending | None = None
    failures: int = 0
    rests_until: float = 0.0
    last_failure: str = ""


class Delivery:
    def __init__(
        self,
        core: Core,
        mailbox: Mailbox,
        roster: GuestRoster,
        radios: Radios,
        texts: Texts,
        hubs: Hubs,
    ) -> None:
        self._clock, self._outbox = core.clock, core[Mail].outbox
        self._mailbox, self._roster, self._radios = mailbox, roster, radios
        self._texts, self._hubs = texts, hubs
        self._rounds = {letter.guest: _Round() for letter in mailbox.waiting()}
        for letter in mailbox.waiting("sort = ? AND origin ISNULL", Sort.URGENT):
            self._rounds[letter.guest].due_at = core.clock.now()
        self._unshared = set(self._rounds)
        """Guests who may have letters that only this hub knows of."""
        roster.on_change.append(self._follow_standing)

    def hold(self, letter: GuestLetter, cause: int) -> None:
        """It is tried at once if its guest may be near, and else goes to the other hubs."""
        self._mailbox.hold(letter, cause)
        state = self._rounds.setdefault(letter.guest, _Round())
        self._unshared.add(letter.guest)
        is_worth_a_guess = letter.payer == OWNER.principal or letter.sort is Sort.URGENT
        if letter.sort is Sort.URGENT:
            state.rests_until, state.due_at = 0.0, None
        sending = state.sending
        if sending and self._next(letter.guest).id == letter.id:
            sending.is_in_the_way = letter.sort is Sort.URGENT
            if self._texts.can_give_way(sending):
                self._texts.withdraw(sending)
                state.sending, state.due_at = None, self._clock.now()
        if is_worth_a_guess or self._is_near(letter.guest):
            self._schedule(letter.guest)

    def hear(self, number: int) -> None:
        """Anyone can send from any number, so this schedules a try but does not end a rest."""
        for guest in self._rounds:
            if (radio := self._roster.radio(guest)) and radio.number == number:
                self._schedule(guest)

    def greet(self, guest: str, is_asking: bool = False) -> None:
        """The guest proved that they are here."""
        if state := self._rounds.get(guest):
            state.failures, state.rests_until = 0, 0.0
            if is_asking:
                state.due_at = self._clock.now()
            else:
                self._schedule(guest)

    def withdraw(self, letter: GuestLetter) -> None:
        self._end(letter, Ending.WITHDRAWN)

    def why_waiting(self, guest: str) -> str:
        state = self._rounds.get(guest, _Round())
        if state.sending:
            return state.sending.held_by
        tried = f" (at the last try, {state.last_failure})" if state.last_failure else ""
        return f"it goes when their radio is next heard{tried}"

    def wake_at(self) -> float | None:
        if self._unshared:
            return self._clock.now()
        times = (state.due_at for state in self._rounds.values() if not state.sending)
        expiry = self._mailbox.next_expiry() if self._rounds else None
        return min((at for at in (*times, expiry) if at is not None), default=None)

    def advance(self) -> None:
        now = self._clock.now()
        for letter in self._mailbox.waiting("expires_at <= ?", now) if self._rounds else ():
            self._end(letter, Ending.LAPSED)
        for guest, state in self._rounds.items():
            if state.due_at is not None and now >= state.due_at and not state.sending:
                self._push(guest, state)
        while self._unshared:
            self._share(self._unshared.pop())

    def _is_near(self, guest: str) -> bool:
        return bool((radio := self._roster.radio(guest)) and self._radios.lately(radio.number))

    def _schedule(self, guest: str) -> None:
        """Hubs that hear one radio take turns, so that the first can tell the rest not to."""
        state = self._rounds[guest]
        if state.due_at is None and not state.sending:
            place = self._hubs.place(self._mailbox.waiting("guest = ?", guest)[0].origin)
            state.due_at = max(self._clock.now(), state.rests_until) + place * self._turn_s()

    def _turn_s(self) -> float:
        """Time for a text, its ACK and a bundle to another hub: half a minute at LONG_FAST."""
        media = self._texts.media().values()
        return 5 + 25 * max(
            (each.text_airtime_s(_TYPICAL_BYTES, True) for each in media), default=0
        )

    def _next(self, guest: str) -> GuestLetter:
        """A writer who is out of airtime holds up nobody else's letters, and keeps their order."""
        letters = self._mailbox.waiting("guest = ?", guest)
        firsts: dict[str, GuestLetter] = {}
        for letter in letters:
            firsts.setdefault(letter.payer, letter)
        now = self._clock.now()
        paid = (
            each for each in firsts.values() if self._texts.can_pay(each.payer, in_words(each, now))
        )
        return next(paid, letters[0])

    def _push(self, guest: str, state: _Round) -> None:
        state.due_at, radio = None, self._roster.radio(guest)
        state.letter = letter = self._next(guest)
        text, done = in_words(letter, self._clock.now()), partial(self._land, letter)
        state.sending = self._texts.send(radio, text, letter.payer, done) if radio else None
        if radio and not state.sending:  # Its payer has too much in the queue already.
            state.due_at = self._clock.now() + _FIRST_REST_S

    def _land(self, letter: GuestLetter, fate: Fate) -> None:
        state = self._rounds[letter.guest]
        state.sending = None
        if fate.acknowledged:
            state.failures, state.last_failure, state.due_at = 0, "", self._clock.now()
            self._end(letter, Ending.HANDED)
            return
        rest_s = min(_FIRST_REST_S * 3 ** min(state.failures, 8), _LONGEST_REST_S)
        state.failures, state.last_failure = state.failures + 1, fate.reason
        is_urgent = self._mailbox.count_waiting("(guest, sort) = (?, ?)", letter.guest, Sort.URGENT)
        state.rests_until = self._clock.now() + (_FIRST_REST_S if is_urgent else rest_s)
        is_near = self._is_near(letter.guest) and (state.failures == 1 or not fate.aired)
        is_untried = is_urgent and not fate.aired  # It found no airtime, which will come.
        state.due_at = state.rests_until if is_near or is_untried else None
        if is_urgent and letter.sort is not Sort.URGENT:  # That one has not had its try yet.
            state.due_at = self._clock.now()
        self._unshared.add(letter.guest)

    def _share(self, guest: str) -> None:
        """Sends the other hubs copies, unless a try is under way here, which usually succeeds."""
        state = self._rounds.get(guest)
        if state and not state.sending and self._roster.is_enrolled(guest) and self._hubs.keys():
            for letter in self._mailbox.waiting("guest = ? AND may_share AND NOT is_shared", guest):
                self._hubs.share(letter, self._mailbox.mark_shared(letter).seq)

    def _end(self, letter: GuestLetter, ending: Ending) -> None:
        current = self._mailbox.find_waiting(letter.id, letter.guest)
        event = self._mailbox.end(letter.id, letter.guest, ending)
        if current and current.is_shared and ending is not Ending.LAPSED:
            self._hubs.report(letter, ending, event.seq)
        self._close(letter, event)

    def _close(self, letter: GuestLetter, event: Event) -> None:
        self._hubs.recall(letter)
        state = self._rounds[letter.guest]
        if state.sending and state.letter and state.letter.id == letter.id:
            self._texts.withdraw(state.sending)
            state.sending = None
            self._unshared.add(letter.guest)
        if not self._mailbox.count_waiting("guest = ?", letter.guest):
            del self._rounds[letter.guest]
        self._outbox.update(letter.id, event.seq)

    def take_copy(self, letter: GuestLetter, cause: int) -> None:
        is_new = not self._mailbox.knows(letter.id, letter.guest)
        has_room = self._mailbox.count_waiting() < MAX_WAITING
        if is_new and has_room and not self._roster.is_blocked(letter.guest):
            self.hold(letter, cause)

    def take_ending(self, ended: Ended, hub: str, cause: int) -> None:
        letter_id, guest, ending = ended
        letter = self._mailbox.find_waiting(letter_id, guest)
        event = self._mailbox.end(letter_id, guest, ending, hub, cause)
        if letter:
            self._close(letter, event)
        else:
            self._outbox.update(letter_id, event.seq)
        if (state := self._rounds.get(guest)) and state.due_at is not None:
            state.due_at += self._turn_s()  # That hub is at work on this guest's letters.

    def _follow_standing(self, guest: Guest, was_enrolled: bool, event: Event) -> None:
        if guest.standing is Standing.BLOCKED or (
            was_enrolled and guest.standing is Standing.REMOVED
        ):
            for letter in self._mailbox.waiting("guest = ?", guest.principal):
                self._close(letter, self._mailbox.end(letter.id, letter.guest, Ending.WITHDRAWN))


def in_words(letter: GuestLetter, now: float) -> str:
    age_s = now - letter.written_at
    age = f"{format_duration(age_s)} ago" if age_s >= 60 else "just now"
    if not letter.author:
        return letter.text if age_s < 60 else f"{age}: {letter.text}"
    return f"{letter.author}, {age}: {letter.text}"
