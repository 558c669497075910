"""Looking for recipients, receipts and better relays on one link, while mail waits.

One short `Seek` lists what we hold, and only those who can help answer. It goes out when a radio
is heard that has not heard it, and now and then regardless, since silence is not absence.
"""

from collections import OrderedDict
from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain, islice

from .. import routing
from ..state.limits import Bucket
from ..state.node import Node
from ..state.presence import Radio
from ..state.store import Held
from ..state.timers import NEVER, Timer
from ..values import EMERGENCY_ACCOUNT, MESH_ACCOUNT
from ..wire.bundle import TAG_BYTES
from ..wire.frames import MAX_LIST
from ..wire.items import NOBODY, Seek, Want
from .answers import UPKEEP_BURST_BEATS, UPKEEP_SHARE
from .link import Draft, Link, Rank

ASK_AGAIN_S = 7200.0
"""Scores change slowly, so a neighbour who has heard our list is left alone this long."""
KEEN_ASKS = 3
KEEN_GAP_S = 15.0
CUSTODIAN_ASKS = 2
# Most unknown radios are stock ones that will never answer, and a town has hundreds.
PROBE_BURST, PROBE_EVERY_S = 8, 600.0
JUST_HEARD_S = 120.0
# Unprompted seeks come when the newest bundle has grown older by a factor, up to a longest gap.
# Both scale with airtime: at LONG_FAST it triples in age, and the gap reaches about an hour.
GROWTH_PER_BEAT_S, LEAST_GROWTH, MOST_GROWTH = 4.0, 0.25, 2.0
LONGEST_GAP_BEATS, LONGEST_FREE_GAP_S = 7200, 60.0
CHATTY_GAP_BEATS = 4 * 7200
"""Where peers' radios speak often by themselves, a meeting is seldom missed by waiting."""
_SEEK_HEAD_BYTES, _WANT_BYTES = 5, 6
_MAX_OWED_PER_PROBE = 8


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
        self._urgent: OrderedDict[bytes, Held] = OrderedDict()
        self._routine: OrderedDict[bytes, Held] = OrderedDict()
        self._meter = Bucket(node.clock, UPKEEP_BURST_BEATS * link.beat_s, UPKEEP_SHARE)
        self._probes = Bucket(node.clock, PROBE_BURST, 1 / PROBE_EVERY_S)
        self._prompted = Timer(node.clock, self._submit)
        self._unprompted = Timer(node.clock, self._seek_unprompted)
        self._repeat = Timer(node.clock, self._seek_again)
        self._repeat_hop_limit = 0
        self._news_at = NEVER
        self._sent_at = NEVER
        self._unprompted_seeks = 0
        self._chattiness = 0.0
        self._has_more = False
        # What the next seek is to be like.
        self._hop_limit = 0
        self._repeats = 0
        self._was_prompted = False
        self._probing = False
        self._roll_call = False

    @property
    def next_at(self) -> float | None:
        times = (self._prompted.at, self._unprompted.at)
        return min((at for at in times if at is not None), default=None)

    def add(self, held: Held) -> None:
        rotation = self._urgent if held.is_urgent else self._routine
        rotation[held.bundle.digest] = held
        rotation.move_to_end(held.bundle.digest, last=False)
        self._news_at = max(self._news_at, held.since)
        self._unprompted_seeks = 0
        self._unprompted.no_later_than(self._node.now + self._unprompted_gap_s())

    def remove(self, held: Held) -> None:
        (self._urgent if held.is_urgent else self._routine).pop(held.bundle.digest, None)
        if not self._has_bundles:
            self._unprompted.stop()
            if not self._probing:
                self._prompted.stop()

    def stop(self) -> None:
        for timer in (self._prompted, self._unprompted, self._repeat):
            timer.stop()

    def seek(self, hop_limit: int = 0, roll_call: bool = False) -> None:
        """Soon, but not in the same instant as everyone else who heard the same packet."""
        self._hop_limit = max(self._hop_limit, hop_limit)
        self._roll_call |= roll_call
        self._was_prompted = True
        soon = self._node.now + self._link.beat_s * self._node.jitter(2, 16)
        gap_s = min(KEEN_GAP_S, self._link.patience_s(self._link.beat_s, self._hop_limit))
        self._prompted.no_later_than(max(soon, self._sent_at + gap_s))

    def seek_relays(self) -> None:
        """A recipient did not answer."""
        if self._has_bundles and (self._is_keen or self._sent_at < self._news_at):
            self.seek()

    def note_chatter(self, radio: Radio) -> None:
        if radio.addresses:
            self._chattiness += ((not radio.returned) - self._chattiness) / 16

    def note_answer(self, radio: Radio) -> None:
        radio.asked_at = self._node.now
        radio.returned = False
        if self._has_more:
            self.seek(radio.hops)

    def note_custodian(self, radio: Radio) -> None:
        radio.receipt_asks = CUSTODIAN_ASKS

    def hear(self, radio: Radio) -> None:
        if not radio.addresses:
            self._probe(radio)
        elif self._has_bundles:
            self._ask(radio)

    def draft(self) -> Draft | None:
        room = min(MAX_LIST, (self._link.medium.max_frame_bytes - _SEEK_HEAD_BYTES) // _WANT_BYTES)
        owed = islice(self._owed(), _MAX_OWED_PER_PROBE if self._probing else 0)
        wants = [Want.of(address, bytes(TAG_BYTES), NOBODY, False, False) for address in owed]
        looked_at = list(
            islice(chain(self._urgent.values(), self._routine.values()), room - len(wants))
        )
        wants += [self._want(held) for held in looked_at if not self._is_being_tried(held)]
        if not (wants or self._roll_call) or not (self._meter.ready or self._urgent):
            self._rotate(looked_at)
            self._hop_limit, self._repeats, self._probing, self._roll_call = 0, 0, False, False
            return None
        # A list too long for one frame might leave out the very node that we are probing.
        roll_call = self._roll_call or (self._probing and self._waiting > len(looked_at))
        seek = Seek(self._node.address, roll_call, tuple(wants))
        return Draft((seek,), None, self._hop_limit, partial(self._sent, looked_at))

    def refused(self) -> None:
        self.seek()

    @property
    def _waiting(self) -> int:
        return len(self._urgent) + len(self._routine)

    @property
    def _has_bundles(self) -> bool:
        return self._waiting > 0

    @property
    def _is_keen(self) -> bool:
        """Whether any relay at all would do."""
        return bool(self._urgent or (self._node.store.unplaced and routing.uses_relays(self._node)))

    def _ask(self, radio: Radio) -> None:
        has_news = radio.asked_at < self._news_at
        if has_news or radio.returned:
            radio.asks = 0
        if self._is_keen and self._is_due(radio, KEEN_ASKS):
            self._repeats = max(self._repeats, KEEN_ASKS - radio.asks - 1)
            self.seek(radio.hops)
        elif radio.hops == 0 and self._may_have_receipt(radio):
            radio.receipt_asks = max(0, radio.receipt_asks - 1)
            self.seek()
        elif radio.hops == 0 and (has_news or self._node.now - radio.asked_at > ASK_AGAIN_S):
            self.seek()

    def _may_have_receipt(self, radio: Radio) -> bool:
        is_custodian = any(self._node.store.custodians[each] for each in radio.addresses)
        return is_custodian and (radio.returned or radio.receipt_asks > 0)

    def _probe(self, radio: Radio) -> None:
        if not self._has_bundles and next(iter(self._owed()), None) is None:
            return
        if radio.asked_at < self._news_at:
            radio.asks = 0
        if not self._is_due(radio, 2 * KEEN_ASKS):
            return
        if self._probing or self._link.is_free or self._probes.take():
            self._probing = True
            self._repeats = max(self._repeats, radio.asks == 0)
            self.seek(radio.hops)

    def _is_due(self, radio: Radio, quick_asks: int) -> bool:
        rest_s = min(ASK_AGAIN_S, KEEN_GAP_S * 4 ** min(radio.asks - quick_asks + 1, 8))
        return radio.asks < quick_asks or self._node.now - radio.asked_at > rest_s

    def _want(self, held: Held) -> Want:
        bundle, bar = held.bundle, routing.bar(self._node, held, self._link.is_free)
        first = bundle.digest in self._node.store.unplaced
        return Want.of(
            bundle.header.to, bundle.tag, bar, bundle.header.policy.allows_strangers, first
        )

    def _submit(self) -> None:
        if not self._link.is_queued(self):
            self.account = EMERGENCY_ACCOUNT if self._urgent else MESH_ACCOUNT
            self._link.submit(self)

    def _sent(self, listed: list[Held], airtime_s: float) -> None:
        now = self._sent_at = self._node.now
        self._meter.spend(airtime_s)
        self._has_more = self._waiting > len(listed)
        self._rotate(listed)
        for held in listed:
            self._node.store.note_try(held)
        for radio in self._link.presence.heard_within(JUST_HEARD_S):
            if radio.hops <= self._hop_limit:
                radio.asked_at, radio.asks = now, radio.asks + self._was_prompted
        self._prompted.stop()
        self._roll_call = False
        if self._repeats:
            self._repeats -= 1
            self._repeat.set(now + 2 * self._link.patience_s(airtime_s, self._hop_limit))
            self._repeat_hop_limit = self._hop_limit
        self._hop_limit, self._probing, self._was_prompted = 0, False, False
        if self._has_bundles:
            self._unprompted.set(now + self._unprompted_gap_s())

    def _seek_again(self) -> None:
        """The seek or its answer may have been lost, and the radio may not speak again."""
        radios = self._link.presence.heard_within(JUST_HEARD_S)
        self._probing = any(not radio.addresses for radio in radios) and self._probes.take()
        if self._probing or (self._has_bundles and self._is_keen):
            self.seek(self._repeat_hop_limit)
        else:
            self._repeats = 0

    def _rotate(self, listed: list[Held]) -> None:
        for held in listed:
            (self._urgent if held.is_urgent else self._routine).move_to_end(held.bundle.digest)

    def _seek_unprompted(self) -> None:
        # Floods are dear: after the first few, only one seek in four is one.
        self._unprompted_seeks += 1
        is_wide = self._unprompted_seeks <= 6 or self._unprompted_seeks % 4 == 0
        if self._link.is_fast or (is_wide and (self._is_keen or not self._is_chatty)):
            self._hop_limit = self._link.medium.max_hops
        self._unprompted.set(self._node.now + self._unprompted_gap_s())
        self._submit()

    @property
    def _is_chatty(self) -> bool:
        return self._chattiness > 0.4

    def _unprompted_gap_s(self) -> float:
        beat_s = self._link.beat_s
        if self._is_chatty and not self._is_keen:
            return max(LONGEST_FREE_GAP_S, CHATTY_GAP_BEATS * beat_s)
        growth = min(MOST_GROWTH, max(LEAST_GROWTH, GROWTH_PER_BEAT_S * beat_s))
        gap_s = min(
            growth * (self._node.now - self._news_at),
            max(LONGEST_FREE_GAP_S, LONGEST_GAP_BEATS * beat_s),
        )
        return max(gap_s, 3 * self._link.patience_s(beat_s, 0)) * self._node.jitter(0.8, 1.2)
