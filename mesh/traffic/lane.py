"""A lane: all that waits for one address, on one link, at one account's expense.

Retries belong to the lane, not to its transfers, so a thousand bundles for someone absent cost no
more tries than one. A lane sends while it has *credit*. Hearing the peer's radio earns some, an
answer earns more, and each try that goes unanswered spends one. With none left it sleeps, and the
scout looks for the peer.
"""

from collections import OrderedDict
from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain, islice

from ..state.node import Node
from ..state.presence import Radio
from ..state.timers import NEVER, Timer
from ..values import EMERGENCY_ACCOUNT
from ..wire.items import Item
from .link import Draft, Link, Rank, variation
from .rounds import Rounds

NEAR_CREDIT = 3
ANSWERED_CREDIT = 8
"""Over two hops that each lose a fifth, eight round trips all fail one time in seventy."""
DOUBT_AFTER_MISSES = 3
"""From here on, other links and relays are tried as well."""
REST_AFTER_MISSES = 12
"""A radio that is heard but stays mute this long has no daemon behind it."""
_FIRST_REST_S, _LONGEST_REST_S = 30.0, 3600.0
_FAST_WINDOW, _FREE_WINDOW = 4, 128
_ANSWER_HOLDS_S = 120.0
_BATCH = 12
_LOOK_AHEAD = 32


class Transfer:
    """Something to say to one peer until it answers."""

    key: bytes
    batches = False
    """Whether several fit in a frame."""
    may_storm = False
    """Whether it is worth a flood that every radio repeats each time that it hears it."""

    def item(self) -> Item | None:
        """What to say now, or None if the transfer no longer matters."""
        raise NotImplementedError

    def is_worth(self, hops: int) -> bool:
        """Whether to try a peer who is this far away, and has not answered lately."""
        return True

    def sent(self, airtime_s: float, hops: int) -> bool:
        """Returns whether an answer is due. If not, the transfer has more to send first."""
        return True

    def ready_at(self) -> float:
        return NEVER

    def pause(self) -> None:
        """The lane has run out of credit."""


class Lane:
    def __init__(
        self,
        node: Node,
        link: Link,
        address: int,
        account: str,
        is_covered: Callable[["Lane", bytes], bool],
        on_doubt: Callable[["Lane"], None],
    ) -> None:
        """`is_covered` says if a cheaper link is trying a transfer; `on_doubt` hears of failure."""
        self.link = link
        self.address = address
        self.account = account
        self.rank = Rank.URGENT if account == EMERGENCY_ACCOUNT else Rank.ROUTINE
        self.misses = 0
        self.rounds = Rounds(node, link)
        self.timer = Timer(node.clock, self._ring)
        self._node = node
        self._is_covered = is_covered
        self._on_doubt = on_doubt
        self._credit = 0
        self._answered_at = self._missed_at = self._rest_until = NEVER
        self._last_hops = 0
        self._waiting: OrderedDict[bytes, Transfer] = OrderedDict()
        self._flying: dict[bytes, tuple[Transfer, float]] = {}
        self._aside: dict[bytes, Transfer] = {}
        self._latest: Transfer | None = None

    @property
    def is_empty(self) -> bool:
        return not (self._waiting or self._flying or self._aside)

    @property
    def has_credit(self) -> bool:
        return self._credit > 0 and bool(self._waiting or self._flying)

    def is_trying(self, key: bytes) -> bool:
        hopeful = self._credit > 0 and self.misses < DOUBT_AFTER_MISSES
        return hopeful and (key in self._waiting or key in self._flying)

    def waiting(self, key: bytes) -> Transfer | None:
        return self._waiting.get(key)

    def asked(self, key_prefix: bytes) -> Transfer | None:
        """The transfer that an answer is about, even if the answer is late."""
        recent = chain((transfer for transfer, _ in self._flying.values()), [self._latest])
        return next((each for each in recent if each and each.key.startswith(key_prefix)), None)

    def add(self, transfers: Iterable[Transfer], blind: bool) -> None:
        """With `blind`, try once even if the peer has not been heard."""
        for transfer in transfers:
            self._waiting[transfer.key] = transfer
        presence = self.link.presence
        radio = presence.radio_of(self.address)
        if radio and presence.in_reach(self.address) and radio.heard_at > self._missed_at:
            self._earn(radio)
        elif radio and blind and self._missed_at == NEVER:
            is_calm = 0 < presence.distance(radio) <= self.link.cheap_hops
            self._credit = max(self._credit, NEAR_CREDIT * is_calm)
        self._credit = max(self._credit, blind)
        self.resume()

    def hear(self, radio: Radio, wait_s: float, answers_knock: bool) -> None:
        if radio.returned:
            self.misses = 0
        if radio.returned or answers_knock:
            self._bring_back()
        self._earn(radio)
        if not self._credit or not self._waiting:
            return
        if wait_s:
            self.timer.no_later_than(self._node.now + wait_s)
        else:
            self.resume()

    def hail(self) -> None:
        """The peer's daemon says that it is here, though anyone could say that."""
        self._answered_at = self._node.now
        self._bring_back()
        if self.misses < 2 * REST_AFTER_MISSES or self._node.now >= self._rest_until:
            self._credit = max(self._credit, NEAR_CREDIT)
        self.resume()

    def withdraw(self, key: bytes, answered: bool) -> None:
        asked = self.asked(key)
        if asked and answered:
            self._note_answer()
        if asked is self._latest:
            self._latest = None
        for transfers in (self._waiting, self._flying, self._aside):
            transfers.pop(key, None)
        if self.is_empty:
            self.timer.stop()
        self.resume()

    def carry_on(self, transfer: Transfer, progressed: bool) -> None:
        """The peer answered, and the transfer has more to send."""
        if progressed:
            self._note_answer()
        else:
            self._miss()
        self._flying.pop(transfer.key, None)
        self._waiting[transfer.key] = transfer
        self._waiting.move_to_end(transfer.key, last=False)
        self._ring()

    def set_aside(self, key: bytes) -> None:
        """Set a transfer aside until the peer hails us, is met anew or answers a knock."""
        if transfer := self.asked(key):
            self.withdraw(key, answered=True)
            self._aside[key] = transfer

    def resume(self) -> None:
        if self._credit and self._waiting:
            self.link.submit(self)

    def draft(self) -> Draft | None:
        radio = self.link.presence.radio_of(self.address)
        if not self._credit or len(self._flying) >= self._window:
            return None
        distance = self.link.presence.distance(radio) if radio else 0
        judged_hops = 0 if self._is_answering else distance
        if not (chosen := self._choose(judged_hops)):
            self._sleep_if_nothing_is_worth(judged_hops)
            return None
        is_unicast, hops = variation(self.misses, distance)
        to = radio.number if radio and is_unicast else None
        # Word about a call for help must get back to the caller, however far the call came.
        asker_hops = distance if self.rank is Rank.URGENT else 0
        hops = min(self.link.most_hops(asker_hops), hops)
        transfers, items = zip(*chosen, strict=True)
        if radio and self.rank is not Rank.URGENT and self.link.is_storm(hops):
            hops = min(hops, self._widest_storm(radio, transfers[0]))
            if hops < min(radio.frame_hops, distance):
                # No cheaper try would arrive, so leave it to the finder to see if it is there.
                self._credit = 0
                self.timer.set(self._node.now)
                return None
        return Draft(items, to, hops, partial(self._sent, transfers, hops), asker_hops)

    def _widest_storm(self, radio: Radio, transfer: Transfer) -> int:
        if not transfer.may_storm:
            return self.link.cheap_hops
        return self.rounds.widest_storm(radio, is_first_try=self._missed_at == NEVER)

    def refused(self) -> None:
        if self._credit and self.misses < REST_AFTER_MISSES:
            self._credit += 1

    @property
    def _is_answering(self) -> bool:
        """Whether the peer's daemon lately answered us, or hailed us."""
        return self._node.now - self._answered_at < _ANSWER_HOLDS_S

    @property
    def _window(self) -> int:
        """How many transfers may await their answers at once."""
        if self._credit <= 1 or not self.link.is_fast:
            return 1
        return _FREE_WINDOW if self.link.is_free and not self.misses else _FAST_WINDOW

    def _choose(self, hops: int) -> list[tuple[Transfer, Item]]:
        chosen: list[tuple[Transfer, Item]] = []
        for transfer in list(islice(self._waiting.values(), _LOOK_AHEAD)):
            if not transfer.is_worth(hops) or self._is_covered(self, transfer.key):
                continue
            if (ready_at := transfer.ready_at()) > self._node.now:
                self._waiting.move_to_end(transfer.key)
                self.timer.no_later_than(ready_at)
            elif (item := transfer.item()) is None:
                del self._waiting[transfer.key]
            elif not transfer.batches:
                return chosen or [(transfer, item)]
            elif len(chosen) < _BATCH:
                chosen.append((transfer, item))
        return chosen

    def _sleep_if_nothing_is_worth(self, hops: int) -> None:
        """Unspent credit would pass for a try, and keep the scout and other links from helping."""
        transfers = islice(self._waiting.values(), _LOOK_AHEAD)
        if (
            self._waiting
            and not self._flying
            and not any(each.is_worth(hops) for each in transfers)
        ):
            self._credit = 0

    def _sent(self, transfers: tuple[Transfer, ...], hops: int, airtime_s: float) -> None:
        patience_s = self.link.patience_s(airtime_s, hops) * self._node.jitter(1, 1.3)
        self._last_hops = hops
        for transfer in transfers:
            self._latest = transfer
            if transfer.sent(airtime_s, hops):
                self._flying[transfer.key] = (
                    self._waiting.pop(transfer.key),
                    self._node.now + patience_s,
                )
                self.timer.no_later_than(self._node.now + patience_s)
        self.resume()

    def _ring(self) -> None:
        now = self._node.now
        if overdue := [transfer for transfer, due_at in self._flying.values() if due_at <= now]:
            for transfer in overdue:
                del self._flying[transfer.key]
                self._waiting[transfer.key] = transfer
            # Transfers that flew together count as one try.
            if now - self._missed_at >= self.link.patience_s(0, 0):
                self._miss()
        if self._flying:
            self.timer.no_later_than(min(due_at for _, due_at in self._flying.values()))
        if not self._credit:
            for transfer in list(self._waiting.values()):
                transfer.pause()
        self.resume()
        if not self._credit or (overdue and self.misses >= DOUBT_AFTER_MISSES):
            self._on_doubt(self)

    def _note_answer(self) -> None:
        self.misses, self._credit, self._answered_at = 0, ANSWERED_CREDIT, self._node.now
        self.rounds.note_answer()

    def _miss(self) -> None:
        self._node.journal.count("tries_unanswered")
        self.misses, self._missed_at = self.misses + 1, self._node.now
        self._credit = max(0, self._credit - 1 - self.link.is_storm(self._last_hops))
        if radio := self.link.presence.radio_of(self.address):
            radio.doubt_distance()
            self.rounds.note_miss(radio, self._last_hops, ends_round=not self._credit)
        if (excess := self.misses - REST_AFTER_MISSES) >= 0:
            rest_s = min(_FIRST_REST_S * 2 ** min(excess, 16), _LONGEST_REST_S)
            self._rest_until = self._node.now + rest_s

    def _earn(self, radio: Radio) -> None:
        if radio.hops and self.rank is not Rank.URGENT:
            self._credit = self._credit or self.rounds.credit(radio)
        elif self.misses < REST_AFTER_MISSES:
            self._credit = max(self._credit, NEAR_CREDIT)
        elif self._node.now >= self._rest_until:
            self._credit = max(self._credit, 1)

    def _bring_back(self) -> None:
        self._waiting.update(self._aside)
        self._aside.clear()
