"""Looking for recipients, receipts and better relays on one link, while mail waits.

One short `Seek` lists what we hold, and only those who can help answer. It goes out when a radio
is heard that has not heard it, and now and then regardless.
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
from ..wire.items import NOBODY, Seek, Want
from .answers import upkeep_meter
from .cadence import Cadence
from .link import Draft, Link, Rank
from .listing import Listing

# Scores change slowly, so a neighbour who has heard our list is left alone this long.
_ASK_AGAIN_S = 12 * 3600.0
# How often a radio is asked without backing off: when any relay would do, when it is unknown, and
# when it has just taken our mail and may be back with the receipt.
_KEEN_ASKS, _PROBE_ASKS, _CUSTODIAN_ASKS = 3, 6, 2
_FIRST_REST_S, _LONGEST_REST_S = 60.0, 7200.0
_LONGEST_SPACING_S = 15.0
# Most unknown radios are stock ones that will never answer, and a town has hundreds.
_PROBE_BURST, _PROBE_EVERY_S = 8, 600.0
# Past that allowance, neighbours' first probes share a seek this often. It leaves a third of a
# minute for the hand-over.
_FIRST_PROBE_SPACING_S = 40.0
_JUST_HEARD_S = 120.0
_MAX_OWED_PER_PROBE = 8


@dataclass(slots=True)
class _Plan:
    """What the next seek is to be like. All that prompts it before it goes shares it."""

    hop_limit: int = 0
    prompted: bool = False
    probing: bool = False
    paid: bool = False
    """From the allowance for probes."""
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
        is_being_tried: Callable[[Held], bool],
        owed: Callable[[], Iterable[int]],
    ) -> None:
        """`owed` gives the addresses for which we keep receipts."""
        self.account = MESH_ACCOUNT
        self._node = node
        self._link = link
        self._is_being_tried = is_being_tried
        self._owed = owed
        self._listing = Listing(node, link)
        self.cadence = Cadence(node, link, self._listing)
        self._meter = upkeep_meter(node, link)
        self._probes = Bucket(node.clock, _PROBE_BURST, 1 / _PROBE_EVERY_S)
        self._prompted = Timer(node.clock, self._submit)
        self._unprompted = Timer(node.clock, self._seek_unprompted)
        self._repeat = Timer(node.clock, self._seek_again)
        self._first_probe = Timer(node.clock, self._probe_neighbours)
        self._plan = self._last_plan = _Plan()
        self._sent_at = NEVER
        self._has_more = False

    @property
    def next_at(self) -> float | None:
        times = (self._prompted.at, self._unprompted.at)
        return min((at for at in times if at is not None), default=None)

    def add(self, bundles: Iterable[Held]) -> None:
        for held in bundles:
            self._listing.add(held)
        self.cadence.restart()
        self._unprompted.no_later_than(self.cadence.next_at())

    def remove(self, held: Held) -> None:
        self._listing.remove(held)
        if not self._listing:
            self._unprompted.stop()

    def stop(self) -> None:
        for timer in (self._prompted, self._unprompted, self._repeat, self._first_probe):
            timer.stop()

    def seek(self, hop_limit: int = 0, roll_call: bool = False, repeats: int = 0) -> None:
        """Soon, but not in the same instant as everyone else who heard the same packet."""
        plan, link = self._plan, self._link
        plan.hop_limit, plan.repeats = max(plan.hop_limit, hop_limit), max(plan.repeats, repeats)
        plan.prompted, plan.roll_call = True, plan.roll_call or roll_call
        soon = self._node.now + link.beat_s * self._node.jitter(2, 16)
        spacing_s = min(_LONGEST_SPACING_S, link.patience_s(link.beat_s, plan.hop_limit))
        self._prompted.no_later_than(max(soon, self._sent_at + spacing_s))

    def seek_relays(self) -> None:
        """A recipient did not answer."""
        if self._listing and (self._listing.is_keen or self._sent_at < self._listing.news_at):
            self.seek()

    def note_answer(self, radio: Radio) -> None:
        radio.asked_at = self._node.now
        radio.returned = False
        if self._has_more:
            self.seek(radio.hops)

    def note_custodian(self, radio: Radio) -> None:
        radio.receipt_asks = _CUSTODIAN_ASKS

    def hear(self, radio: Radio) -> None:
        has_news = radio.asked_at < self._listing.news_at
        if has_news or (radio.returned and radio.addresses):
            radio.asks = 0
        if not radio.addresses:
            self._probe(radio)
        elif self._listing:
            self._ask(radio, has_news)

    def draft(self) -> Draft | None:
        plan, listing = self._plan, self._listing
        owed = islice(self._owed(), _MAX_OWED_PER_PROBE if plan.probing else 0)
        wants = [Want.of(address, bytes(TAG_BYTES), NOBODY, False, False) for address in owed]
        page = listing.page(taken=len(wants))
        wants += [listing.want(held) for held in page if not self._is_being_tried(held)]
        if not (wants or plan.roll_call) or not (self._meter.ready or listing.has_urgent):
            listing.turn(page)
            self._plan = _Plan()
            return None
        # A list too long for one frame might leave out the very node that we are probing.
        roll_call = plan.roll_call or (plan.probing and len(listing) > len(page))
        seek = Seek(self._node.address, roll_call, tuple(wants))
        return Draft((seek,), None, plan.hop_limit, partial(self._sent, page))

    def refused(self) -> None:
        self._plan = self._last_plan
        self.seek()

    def _ask(self, radio: Radio, has_news: bool) -> None:
        if radio.may_come_closer and not self._listing.has_urgent:
            return
        if self._listing.is_keen and self._is_due(radio, _KEEN_ASKS):
            self._ask_anyone(radio)
        elif radio.hops:
            return
        elif self._may_have_receipt(radio):
            radio.receipt_asks = max(0, radio.receipt_asks - 1)
            self.seek()
        elif has_news or self._node.now - radio.asked_at > _ASK_AGAIN_S:
            if self._sent_at > radio.asked_at and self._was_beside(radio):
                radio.asked_at = self._sent_at
            # A radio is usually near for a while before it speaks. If not, it soon speaks again.
            elif not self._just_sent(radio):
                self.seek()

    def _ask_anyone(self, radio: Radio) -> None:
        """Whoever repeated a far radio's packet may be a relay itself, and costs no flood."""
        is_first_ask = self._node.now - self._sent_at > _JUST_HEARD_S
        if radio.hops and is_first_ask and self.cadence.is_chatty and not self._listing.has_urgent:
            self._plan.widen_to = max(self._plan.widen_to, radio.hops)
            self.seek(repeats=max(1, _KEEN_ASKS - radio.asks - 1))
        else:
            self.seek(radio.hops, repeats=_KEEN_ASKS - radio.asks - 1)

    def _was_beside(self, radio: Radio) -> bool:
        """Whether it was here both before and after our latest list, and so heard it."""
        return self._list_may_be_overheard and radio.beside.since < self._sent_at

    def _just_sent(self, radio: Radio) -> bool:
        return self._list_may_be_overheard and self._node.now - self._sent_at < radio.usual_gap_s

    @property
    def _list_may_be_overheard(self) -> bool:
        """Only where radios chatter does a wrong guess get mended."""
        is_whole = self._sent_at > self._listing.news_at and not self._has_more
        return is_whole and self.cadence.is_chatty

    def _may_have_receipt(self, radio: Radio) -> bool:
        """Where radios chatter, a relay with a receipt hears ours soon, and brings it unasked."""
        if self.cadence.is_chatty and not self._listing.has_urgent:
            return False
        is_custodian = any(self._node.store.custodians[each] for each in radio.addresses)
        return is_custodian and (radio.returned or radio.receipt_asks > 0)

    def _probe(self, radio: Radio) -> None:
        waiting = self._listing or next(iter(self._owed()), None) is not None
        if not waiting or not self._is_due(radio, _PROBE_ASKS):
            return
        if self._may_probe():
            self.seek(radio.hops, repeats=radio.asks == 0)
        elif radio.asks == radio.hops == 0:
            self._first_probe.no_later_than(self._sent_at + _FIRST_PROBE_SPACING_S)

    def _probe_neighbours(self) -> None:
        self._plan.probing = True
        self.seek()

    def _may_probe(self) -> bool:
        plan = self._plan
        plan.paid = plan.paid or self._link.is_free or self._probes.take()
        plan.probing |= plan.paid
        return plan.paid

    def _is_due(self, radio: Radio, quick_asks: int) -> bool:
        rest_s = min(_LONGEST_REST_S, _FIRST_REST_S * 4 ** min(radio.asks - quick_asks, 8))
        return radio.asks < quick_asks or self._node.now - radio.asked_at > rest_s

    def _submit(self) -> None:
        if not self._link.is_queued(self):
            self.account = EMERGENCY_ACCOUNT if self._listing.has_urgent else MESH_ACCOUNT
            self._link.submit(self)

    def _sent(self, page: list[Held], airtime_s: float) -> None:
        now = self._sent_at = self._node.now
        plan = self._last_plan = self._plan
        self._plan = _Plan()
        self._meter.spend(airtime_s)
        self._has_more = len(self._listing) > len(page)
        self._listing.turn(page)
        for held in page:
            self._node.store.note_try(held)
        for radio in self._link.presence.heard_within(_JUST_HEARD_S):
            if radio.hops <= plan.hop_limit:
                radio.asked_at, radio.asks = now, radio.asks + plan.prompted
        self._prompted.stop()
        if plan.probing:
            self._first_probe.stop()
        if plan.repeats:
            self._repeat.set(now + 2 * self._link.patience_s(airtime_s, plan.hop_limit))
        if self._listing:
            self._unprompted.set(self.cadence.next_at())

    def _seek_again(self) -> None:
        """The seek or its answer may have been lost, and the radio may not speak again."""
        radios = self._link.presence.heard_within(_JUST_HEARD_S)
        unknown = any(not radio.addresses for radio in radios)
        if (unknown and self._may_probe()) or self._listing.is_keen:
            last = self._last_plan
            self.seek(max(last.hop_limit, last.widen_to), repeats=last.repeats - 1)

    def _seek_unprompted(self) -> None:
        self._plan.hop_limit = max(self._plan.hop_limit, self.cadence.take_hop_limit())
        self._unprompted.set(self.cadence.next_at())
        self._submit()
