"""Looking for recipients, receipts and better relays on one link, while mail waits.

One short `Seek` lists what we hold, and only those who can help answer. It goes to our neighbours
when a radio is heard that has not heard it, and now and then regardless. The finder looks further.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from itertools import islice

from ..state.limits import Bucket
from ..state.node import Node
from ..state.presence import Radio
from ..state.store import Held
from ..state.timers import NEVER, Timer
from ..values import EMERGENCY_ACCOUNT, MESH_ACCOUNT
from ..wire.bundle import TAG_BYTES
from ..wire.frames import MAX_LIST
from ..wire.items import NOBODY, Seek, Want
from . import cadence
from .answers import upkeep_meter
from .link import Draft, Link, Rank
from .listing import Listing

# Scores change slowly, so a neighbour who has heard our list is left alone this long, or
# longer where there are many to ask.
_ASK_AGAIN_S, _MINGLING_ASK_AGAIN_S = 12 * 3600.0, 36 * 3600.0
# How often a radio is asked without backing off: when any relay would do, and when it has just
# taken our mail and may be back with the receipt.
_KEEN_ASKS, _CUSTODIAN_ASKS = 3, 2
_FIRST_REST_S, _LONGEST_REST_S = 60.0, 12 * 3600.0
# A peer who comes by may have brought others. They are asked unless a seek went this lately.
_STIR_SPACING_S = 2400.0
_LONGEST_SPACING_S = 15.0
# Most unknown neighbours are stock radios that will never answer, so new ones share a seek this
# often. At LONG_FAST that leaves a third of a minute for the hand-over.
_PROBE_SPACING_BEATS = 80
_PROBE_BURST, _PROBE_EVERY_S = 16, 1200.0
_FIRST_PROBE_REST_S = 900.0
# A knock reaches neighbours too, so no unprompted seek goes this close to one.
_BESIDE_A_KNOCK_S = 2000.0
_JUST_HEARD_S = 120.0
_MAX_OWED_PER_PROBE = 8
_FEW_EACH = 2
"""So many of a recipient's bundles are enough to find who can help, who then gets them all."""
# More mail for someone who is already sought prompts a seek, unless one went this share of the
# search's age ago.
_FOLLOW_UP_SHARE, _LIVELY_FOLLOW_UP_SHARE = 1 / 8, 1 / 2


@dataclass(slots=True)
class _Plan:
    """What the next seek is to be like. All that prompts it before it goes shares it."""

    hop_limit: int = 0
    is_for_a_peer: bool = False
    """Someone is known to be listening. Otherwise it is a guess, and the budget pays."""
    is_whole: bool = False
    is_probe: bool = False
    roll_call: bool = False
    repeats: int = 0
    widen_to: int = 0
    """The least hop limit of those repeats."""


class Scout:
    rank = Rank.ROUTINE

    def __init__(
        self,
        node: Node,
        link: Link,
        listing: Listing,
        is_being_tried: Callable[[Held], bool],
        owed: Callable[[], Iterable[int]],
        far_turns: Callable[[], Iterable[float]],
    ) -> None:
        """`owed` gives the addresses for which we keep receipts, `far_turns` the finder's times."""
        self.account = MESH_ACCOUNT
        self._node = node
        self._link = link
        self._listing = listing
        self._is_being_tried = is_being_tried
        self._owed = owed
        self._far_turns = far_turns
        self._meter = upkeep_meter(node, link)
        self._probes = Bucket(node.clock, _PROBE_BURST, 1 / _PROBE_EVERY_S)
        self._prompted = Timer(node.clock, self._submit)
        self._unprompted = Timer(node.clock, self._seek_unprompted)
        self._repeat = Timer(node.clock, self._seek_again)
        self._next_probe = Timer(node.clock, self._probe)
        self._plan = self._last_plan = _Plan()
        self._sent_at = NEVER
        self._has_more = False

    @property
    def next_at(self) -> float | None:
        times = (self._prompted.at, self._unprompted.at)
        return min((at for at in times if at is not None), default=None)

    def note_listing(self) -> None:
        """It has gained or lost bundles."""
        if self._listing:
            self._unprompted.no_later_than(self._next_unprompted_at())
        else:
            self._unprompted.stop()

    def stop(self) -> None:
        for timer in (self._prompted, self._unprompted, self._repeat, self._next_probe):
            timer.stop()

    def seek(self, hop_limit: int = 0, roll_call: bool = False, repeats: int = 0) -> None:
        """Ask a peer who is believed to be listening."""
        plan = self._plan
        plan.is_for_a_peer, plan.roll_call = True, plan.roll_call or roll_call
        plan.repeats = max(plan.repeats, repeats)
        self.seek_blindly(hop_limit)

    def seek_blindly(self, hop_limit: int = 0) -> None:
        """Soon, but not in the same instant as everyone else who heard the same packet."""
        plan, link = self._plan, self._link
        plan.hop_limit = max(plan.hop_limit, hop_limit)
        soon = self._node.now + link.beat_s * self._node.jitter(2, 16)
        spacing_s = min(_LONGEST_SPACING_S, link.patience_s(link.beat_s, plan.hop_limit))
        self._prompted.no_later_than(max(soon, self._sent_at + spacing_s))

    def seek_for_new_mail(self) -> None:
        now, is_lively = self._node.now, self._link.presence.surroundings.is_lively
        share = _LIVELY_FOLLOW_UP_SHARE if is_lively else _FOLLOW_UP_SHARE
        is_too_soon = now - self._sent_at < share * (now - self._listing.newly_sought_at)
        if self._link.is_fast or not is_too_soon:
            self.seek_blindly()

    def seek_relays(self) -> None:
        """A recipient did not answer."""
        if self._listing and (self._listing.is_keen or self._sent_at < self._listing.news_at):
            self.seek_blindly()

    def note_answer(self, radio: Radio) -> None:
        radio.asked_at = self._node.now
        radio.returned = False
        if self._has_more and not radio.hops:
            self._plan.is_whole = True
            self.seek()

    def note_custodian(self, radio: Radio) -> None:
        radio.receipt_asks = _CUSTODIAN_ASKS

    def hear(self, radio: Radio) -> None:
        if not radio.addresses:
            self._hear_unknown(radio)
        elif self._listing:
            has_news = radio.asked_at < self._listing.news_at
            if has_news or radio.returned:
                radio.asks = 0
            self._ask(radio, has_news)

    def stir(self) -> None:
        if self._listing and not self._link.is_chatty:
            self.note_listing()
            if self._node.now - self._sent_at > _STIR_SPACING_S:
                self.seek()

    def hear_arrival(self, radio: Radio) -> None:
        """Its daemon says that it has come. If we know whose it is, their lanes do the rest."""
        if not radio.addresses and self._listing and self._may_flood(radio.hops):
            self._flood(min(radio.hops, self._link.cheap_hops))

    def draft(self) -> Draft | None:
        plan, listing = self._plan, self._listing
        owed = islice(self._owed(), _MAX_OWED_PER_PROBE if plan.is_probe else 0)
        wants = [Want.of(address, bytes(TAG_BYTES), NOBODY, False, False) for address in owed]
        each = MAX_LIST if plan.is_whole or self._link.is_fast else _FEW_EACH
        page = listing.page(taken=len(wants), each=1 if plan.hop_limit else each)
        untried = (held for held in page if not self._is_being_tried(held))
        way = self._link.way(plan.hop_limit)
        wants += [listing.want(held, way) for held in untried]
        if not (wants or plan.roll_call) or not (self._meter.ready or listing.has_urgent):
            listing.turn(page)
            self._plan = _Plan()
            return None
        # A list too long for one frame might leave out the very node that we are probing.
        is_cut_short = plan.is_probe and len(page) < listing.recipients
        seek = Seek(self._node.address, plan.roll_call or is_cut_short, tuple(wants))
        return Draft((seek,), None, plan.hop_limit, partial(self._sent, page))

    def refused(self) -> None:
        self._plan = self._last_plan
        self.seek_blindly()

    def _ask(self, radio: Radio, has_news: bool) -> None:
        if radio.may_come_closer and not self._listing.has_urgent:
            return
        is_keen = self._listing.has_urgent or self._listing.needs_a_relay(radio.hops)
        ask_again_s = _MINGLING_ASK_AGAIN_S if self._link.is_mingling else _ASK_AGAIN_S
        if is_keen and self._is_due(radio):
            self._ask_anyone(radio)
        elif radio.hops:
            return
        elif self._may_have_receipt(radio):
            radio.receipt_asks = max(0, radio.receipt_asks - 1)
            self.seek()
        elif self._link.is_mingling and not self._listing.could_be_bettered:
            return
        elif has_news or self._node.now - radio.asked_at > ask_again_s:
            if self._sent_at > radio.asked_at and self._was_beside(radio):
                radio.asked_at = self._sent_at
            # A radio is usually near for a while before it speaks. If not, it soon speaks again.
            elif not self._just_sent(radio):
                self.seek()

    def _ask_anyone(self, radio: Radio) -> None:
        """Whoever repeated a far radio's packet may be a relay itself, and costs no flood."""
        repeats = _KEEN_ASKS - radio.asks - 1
        is_first_ask = self._node.now - self._sent_at > _JUST_HEARD_S
        if not radio.hops or self._listing.has_urgent:
            self.seek(radio.hops, repeats=repeats)
        elif radio.hops > self._link.cheap_hops or not self._may_flood(radio.hops):
            return
        elif is_first_ask and self._link.is_chatty:
            self._plan.widen_to = max(self._plan.widen_to, radio.hops)
            self.seek(repeats=max(1, repeats))
        else:
            self._flood(radio.hops)

    def _may_flood(self, hops: int) -> bool:
        return not hops or self._listing.has_urgent or self._link.far_budget.ready

    def _flood(self, hops: int, repeats: int = 0) -> None:
        if hops > self._plan.hop_limit and not self._listing.has_urgent:
            self._link.far_budget.spend(self._link.price_s(self._listing.brief_bytes, None, hops))
        self.seek(hops, repeats=repeats)

    def _was_beside(self, radio: Radio) -> bool:
        """Whether it was here both before and after our latest list, and so heard it."""
        return self._list_may_be_overheard and radio.beside.since < self._sent_at

    def _just_sent(self, radio: Radio) -> bool:
        return self._list_may_be_overheard and self._node.now - self._sent_at < radio.usual_gap_s

    @property
    def _list_may_be_overheard(self) -> bool:
        """Only where radios chatter does a wrong guess get mended."""
        is_whole = self._sent_at > self._listing.news_at and not self._has_more
        return is_whole and self._link.is_chatty

    def _may_have_receipt(self, radio: Radio) -> bool:
        """Where radios chatter, a relay with a receipt hears ours soon, and brings it unasked."""
        is_heard_soon = self._link.is_chatty or self._link.presence.surroundings.is_lively
        if is_heard_soon and not (self._listing.has_urgent or self._link.is_fast):
            return False
        is_custodian = any(self._node.store.custodians[each] for each in radio.addresses)
        return is_custodian and (radio.returned or radio.receipt_asks > 0)

    def _hear_unknown(self, radio: Radio) -> None:
        """It may be a peer's, whose card has no radio number or an old one."""
        if radio.hops or not (self._listing or self._owes_anyone):
            return
        is_new = radio.asked_at == NEVER or radio.was_long_away
        rest_s = _FIRST_PROBE_REST_S * 4 ** min(radio.asks - 1, 8)
        is_rested = self._node.now - radio.asked_at > rest_s
        if self._link.presence.surroundings.is_lively:
            # In a town they are many, and one seek after the news has been heard by them all.
            is_due = self._sent_at < self._listing.newly_sought_at
        else:
            is_due = is_rested or radio.asked_at < self._listing.news_at
        if is_new or (is_due and self._link.near_budget.ready):
            spacing_s = _PROBE_SPACING_BEATS * self._link.beat_s
            self._next_probe.no_later_than(self._sent_at + spacing_s)

    @property
    def _owes_anyone(self) -> bool:
        return next(iter(self._owed()), None) is not None

    def _probe(self) -> None:
        if not self._plan.is_probe and (self._link.is_free or self._probes.take()):
            self._plan.is_probe = True
            self.seek_blindly()

    def _is_due(self, radio: Radio) -> bool:
        rest_s = min(_LONGEST_REST_S, _FIRST_REST_S * 4 ** min(radio.asks - _KEEN_ASKS, 8))
        return radio.asks < _KEEN_ASKS or self._node.now - radio.asked_at > rest_s

    def _submit(self) -> None:
        if not self._link.is_queued(self):
            self.account = EMERGENCY_ACCOUNT if self._listing.has_urgent else MESH_ACCOUNT
            self._link.submit(self)

    def _sent(self, page: list[Held], airtime_s: float) -> None:
        now = self._sent_at = self._node.now
        plan = self._last_plan = self._plan
        self._plan = _Plan()
        self._meter.spend(airtime_s)
        if not (plan.is_for_a_peer or plan.hop_limit):
            self._link.near_budget.spend(airtime_s)
        self._has_more = len(self._listing) > len(page)
        self._listing.turn(page)
        for held in page:
            self._node.store.note_try(held)
        is_prompted = plan.is_for_a_peer or plan.is_probe
        for radio in self._link.presence.heard_within(_JUST_HEARD_S):
            if radio.hops <= plan.hop_limit:
                radio.asked_at, radio.asks = now, radio.asks + is_prompted
        self._prompted.stop()
        if plan.is_probe:
            self._next_probe.stop()
        if plan.repeats:
            self._repeat.set(now + 2 * self._link.patience_s(airtime_s, plan.hop_limit))
        # A flood asks more of a relay, so it does not stand in for asking the few who are near.
        if self._listing and (not plan.hop_limit or self._link.is_mingling):
            self._unprompted.set(self._next_unprompted_at())

    def _seek_again(self) -> None:
        """The seek or its answer may have been lost, and the radio may not speak again."""
        last = self._last_plan
        hops = max(last.hop_limit, last.widen_to)
        if self._listing.is_keen and self._may_flood(hops):
            self._flood(hops, repeats=last.repeats - 1)

    def _next_unprompted_at(self) -> float:
        at = self._node.now + cadence.gap_s(self._node, self._link, self._listing.newly_sought_at)
        return at if self._listing.has_urgent else max(at, self._link.near_budget.ready_at)

    def _seek_unprompted(self) -> None:
        now, next_at = self._node.now, self._next_unprompted_at()
        span_s = min(_BESIDE_A_KNOCK_S * self._link.haste, (next_at - now) / 2)
        close = [at for at in self._far_turns() if abs(at - now) < span_s]
        if close and not self._listing.has_urgent:
            self._unprompted.set(max(close) + span_s + self._link.beat_s)
        else:
            self._unprompted.set(next_at)
            self._submit()
