"""One link's transmit queue: the only place where a frame is made and paid for.

The queue holds jobs, not frames. A job is asked for its item only when the air is free, so nothing
stale is ever sent, and whatever else waits for the same listener rides in the same frame.
"""

from collections import Counter, OrderedDict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from itertools import islice
from typing import NamedTuple, Protocol

from ..medium import Crowd, Medium, Packet
from ..reports import Wait
from ..routing import Way
from ..state.limits import Bucket, Recent
from ..state.node import Node
from ..state.timers import Timer
from ..values import Allowances, LinkKind, Policy, Transmission
from ..wire.frames import encode, must_be_last
from ..wire.items import Item
from .duty import DutyCycle

_SHORT_FRAME_BYTES = 16
_LONG_FAST_BEAT_S = 0.5
_MAX_RIDERS = 16
_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 1.0, 30.0
_DAY_S = 86400.0
# What a node may spend on searching, in seconds of the whole mesh's air: at once, and each day.
_NEAR_BURST_S, _NEAR_DAILY_S = 30.0, 25.0
_FAR_BURST_S, _FAR_DAILY_S = 50.0, 25.0
# Repeaters that give way to each other never reach this. Past it, each hop costs tenfold.
_STORM_TRANSMISSIONS = 40


class Rank(IntEnum):
    ANSWER = 0
    URGENT = 1
    ROUTINE = 2


@dataclass(frozen=True, slots=True)
class Draft:
    """What a job would send. Making one changes nothing, since it may not be affordable."""

    items: tuple[Item, ...]
    """A sign has none."""
    to: int | None
    hop_limit: int
    sent: Callable[[float], None]
    """Called with the airtime, if it does go."""
    asker_hops: int = 0
    """For an answer: how far its question came, which may be past the link's usual limit."""


class Job(Protocol):
    @property
    def account(self) -> str: ...

    @property
    def rank(self) -> Rank: ...

    def draft(self) -> Draft | None:
        """None leaves the queue. So does being sent; a job with more to say submits itself."""

    def refused(self) -> None:
        """The link did not take the frame that this job was in."""


class Blocked(NamedTuple):
    reason: Wait
    until: float | None


class _Part(NamedTuple):
    job: Job
    draft: Draft
    data: bytes
    closes_frame: bool


class Purse:
    """The allowances, less what one poll has spent."""

    def __init__(self, allowances: Allowances) -> None:
        self._allowances = allowances
        self.spent_s: dict[str, float] = {}

    def refusal(self, account: str, airtime_s: float) -> Blocked | None:
        allowance = self._allowances.get(account) if airtime_s else None
        if allowance is None or allowance.left_s - self.spent_s.get(account, 0.0) >= airtime_s:
            return None
        return Blocked(Wait.BUDGET, allowance.more_at)


def variation(misses: int, distance: int) -> tuple[bool, int]:
    """Whether to unicast after so many tries in vain, and at what hop limit.

    A unicast can fail in silence and a path can grow, so later tries vary both. Through repeaters
    a unicast may follow one path where a broadcast floods, and so is given up less readily.
    """
    if distance:
        return misses % 4 != 3, distance + (misses % 4 >= 2)
    return misses % 2 == 0, int(misses % 4 == 3)


class Link:
    def __init__(
        self,
        node: Node,
        name: str,
        kind: LinkKind,
        medium: Medium,
        recent_airtime: Iterable[tuple[float, float]],
    ) -> None:
        self.name = name
        self.kind = kind
        self.medium = medium
        self.presence = node.presence(name)
        self.duty = DutyCycle(medium.duty_cycle, recent_airtime)
        self.beat_s = medium.airtime_s(_SHORT_FRAME_BYTES, None)
        """The airtime of a short frame: the unit in which waits on this link are measured."""
        self.near_budget = Bucket(node.clock, _NEAR_BURST_S, _NEAR_DAILY_S / _DAY_S)
        """For seeks among our neighbours that no known peer has prompted."""
        self.far_budget = Bucket(node.clock, _FAR_BURST_S, _FAR_DAILY_S / _DAY_S)
        """For knocks and flooded seeks."""
        self.blocked: dict[str, Blocked] = {}
        """Why an account's jobs were passed over, when they last were."""
        self._node = node
        self._queues: dict[tuple[Rank, str], OrderedDict[Job, None]] = {}
        self._resting: dict[tuple[Rank, str], float] = {}
        """Queues that wait for the duty cycle, and until when. Drafting them would be wasted."""
        self._busy_until = 0.0
        self._pause_s = _FIRST_PAUSE_S
        self._timer = Timer(node.clock, lambda: None)
        self._in_frames: Recent[bytes, list[Job]] = Recent(16)
        self._open = True
        self.presence.surroundings.start_listening()

    @property
    def is_free(self) -> bool:
        return self.beat_s == 0

    @property
    def is_fast(self) -> bool:
        """Whether waiting for an answer takes far longer than any frame."""
        return self.beat_s < 0.1

    @property
    def haste(self) -> float:
        """What a wait that suits LONG_FAST is to be multiplied by, where frames are shorter."""
        return min(1.0, self.beat_s / _LONG_FAST_BEAT_S)

    @property
    def is_chatty(self) -> bool:
        """Whether it pays to wait until a peer's radio is heard, rather than look for it."""
        return self.presence.peers_are_talkative and not self.is_fast

    @property
    def is_mingling(self) -> bool:
        return self.presence.surroundings.is_mingling and not self.is_fast

    @property
    def cheap_hops(self) -> int:
        """The widest flood of a frame that is no storm."""
        limits = range(self.medium.max_hops, 1, -1)
        calm = (hops for hops in limits if not self.is_storm(hops))
        return next(calm, min(1, self.medium.max_hops))

    @property
    def cost(self) -> tuple[float, bool, str]:
        """Orders links: least airtime and energy first, and then the one with fewest onlookers."""
        return self.beat_s, self.kind is LinkKind.BROKER, self.name

    @property
    def queued(self) -> int:
        return sum(map(len, self._queues.values()))

    def permits(self, policy: Policy) -> bool:
        return self.kind is not LinkKind.BROKER or policy is Policy.INFRASTRUCTURE

    def way(self, hops: int) -> Way:
        return Way(self.beat_s, hops, self.is_mingling, self.is_chatty)

    def is_storm(self, hop_limit: int) -> bool:
        return self._transmissions(_SHORT_FRAME_BYTES, None, hop_limit) > _STORM_TRANSMISSIONS

    def price_s(self, frame_bytes: int, to: int | None, hop_limit: int) -> float:
        """An estimate of what a frame costs the whole mesh."""
        airtime_s = self.medium.airtime_s(frame_bytes, to, hop_limit)
        return airtime_s * self._transmissions(frame_bytes, to, hop_limit)

    def _transmissions(self, frame_bytes: int, to: int | None, hop_limit: int) -> float:
        if not hop_limit:
            return 1
        around = self.presence.surroundings
        crowd = Crowd(around.neighbours, around.is_counted)
        return self.medium.transmissions(frame_bytes, to, hop_limit, crowd)

    def most_hops(self, asker_hops: int) -> int:
        return max(self.medium.max_hops, min(asker_hops, self.medium.max_answer_hops))

    def can_carry_on_with(self, kind: LinkKind, medium: Medium) -> bool:
        """Whether a new medium differs only in its prices for particular radios, or in its hops."""
        old, beat_s = self.medium, medium.airtime_s(_SHORT_FRAME_BYTES, None)
        return (
            (kind, beat_s) == (self.kind, self.beat_s)
            and (medium.address, medium.duty_cycle) == (old.address, old.duty_cycle)
            and medium.max_frame_bytes == old.max_frame_bytes
        )

    def patience_s(self, airtime_s: float, hops: int) -> float:
        """How long an answer may take.

        The far node must write to its disk and find the air clear. The firmware holds a packet for
        up to 272 slots before repeating it: 7.6 s at LONG_FAST. On the fastest presets a needless
        retry costs so little that we wait only for the mean.
        """
        per_hop_s = min(2, 40 * self.beat_s) + 12 * self.beat_s + airtime_s
        return 2 + 8 * self.beat_s + airtime_s + 2 * hops * per_hop_s + 2 * self.echo_s(hops)

    def echo_s(self, hops: int) -> float:
        """How long repeaters that never give way go on with a frame, after it has arrived."""
        extra = self._transmissions(_SHORT_FRAME_BYTES, None, hops) - 1 - 5 * hops
        return self.beat_s * min(max(0, 1.5 * extra), _STORM_TRANSMISSIONS)

    def submit(self, job: Job) -> None:
        if self._open:
            self._queues.setdefault((job.rank, job.account), OrderedDict())[job] = None
            self._timer.no_later_than(max(self._node.now, self._busy_until))

    def is_queued(self, job: Job) -> bool:
        return job in self._queues.get((job.rank, job.account), ())

    def close(self) -> None:
        self._open = False
        self._queues.clear()
        self._timer.stop()
        self.presence.lose_touch()

    def refuse(self, frame: bytes) -> None:
        now = self._node.now
        if now > self._busy_until + _LONGEST_PAUSE_S:
            self._pause_s = _FIRST_PAUSE_S
        if now >= self._busy_until or not self.is_free:
            self._busy_until = max(self._busy_until, now + self._pause_s)
            self._pause_s = min(2 * self._pause_s, _LONGEST_PAUSE_S)
        for job in self._in_frames.entries.pop(frame, ()):
            job.refused()

    def transmit(self, purse: Purse) -> Iterator[Transmission]:
        now = self._node.now
        self._timer.stop()  # Before drafting, which can submit a job that needs the next poll.
        while self._queues and now >= self._busy_until and (parts := self._fill_frame(purse)):
            yield self._send(parts, purse)
        if self._queues and now < self._busy_until:
            self._timer.set(self._busy_until)
        elif self._queues:
            for _, until in self.blocked.values():
                if until is not None and until > now:
                    self._timer.no_later_than(until)

    def _fill_frame(self, purse: Purse) -> list[_Part]:
        now = self._node.now
        self.blocked.clear()
        self._resting = {place: until for place, until in self._resting.items() if until > now}
        parts: list[_Part] = []
        for place in sorted(self._queues, key=lambda place: place[0]):
            if place in self._resting:
                if not parts:
                    self.blocked[place[1]] = Blocked(Wait.DUTY_CYCLE, self._resting[place])
                continue
            for part in islice(self._drafts(place), _MAX_RIDERS):
                if parts and not self._can_ride(part, parts):
                    continue
                if refusal := self._refusal([*parts, part], purse):
                    if not parts:
                        self._block(place, refusal)
                    break
                parts.append(part)
                if part.closes_frame:
                    return parts
        return parts

    def _block(self, place: tuple[Rank, str], refusal: Blocked) -> None:
        self.blocked[place[1]] = refusal
        reason, until = refusal
        if reason is Wait.DUTY_CYCLE and until is not None:
            self._resting[place] = until

    def _drafts(self, place: tuple[Rank, str]) -> Iterator[_Part]:
        queue, passed = self._queues[place], 0
        while job := next(islice(queue, passed, None), None):
            if draft := job.draft():
                passed += 1
                encoded = [encode(item) for item in draft.items]
                closes_frame = not encoded or must_be_last(encoded[-1])
                yield _Part(job, draft, b"".join(encoded), closes_frame)
            else:
                del queue[job]
        if not queue:
            del self._queues[place]

    def _can_ride(self, part: _Part, parts: list[_Part]) -> bool:
        leader = parts[0].draft
        size = len(part.data) + sum(len(each.data) for each in parts)
        same_way = (part.draft.to, part.draft.hop_limit) == (leader.to, leader.hop_limit)
        return same_way and bool(part.data) and size <= self.medium.max_frame_bytes

    def _refusal(self, parts: list[_Part], purse: Purse) -> Blocked | None:
        now, charges = self._node.now, self._charges(parts)
        for account, share_s in charges.items():
            if refusal := purse.refusal(account, share_s):
                return refusal
            allowed_at = self.duty.allows_at(now, sum(charges.values()), account)
            if allowed_at != now:
                return Blocked(Wait.DUTY_CYCLE, allowed_at)
        return None

    def _charges(self, parts: list[_Part]) -> dict[str, float]:
        sizes: Counter[str] = Counter()
        for part in parts:
            sizes[part.job.account] += len(part.data)
        leader = parts[0].draft
        airtime_s = self.medium.airtime_s(sizes.total(), leader.to, self._hop_limit(leader))
        if len(sizes) == 1:
            return dict.fromkeys(sizes, airtime_s)
        return {account: airtime_s * (size / sizes.total()) for account, size in sizes.items()}

    def _hop_limit(self, draft: Draft) -> int:
        return min(draft.hop_limit, self.most_hops(draft.asker_hops))

    def _send(self, parts: list[_Part], purse: Purse) -> Transmission:
        now, leader, charges = self._node.now, parts[0].draft, self._charges(parts)
        frame = b"".join(part.data for part in parts)
        hop_limit = self._hop_limit(leader)
        airtime_s = self.medium.airtime_s(len(frame), leader.to, hop_limit)
        repeats_s = airtime_s * (self._transmissions(len(frame), leader.to, hop_limit) - 1)
        self.duty.spend(now, airtime_s)
        for account, share_s in charges.items():
            purse.spent_s[account] = purse.spent_s.get(account, 0.0) + share_s
        # Stay off the air while others repeat the frame, and leave a gap for an answer.
        self._busy_until = now + airtime_s * (1 + 2 * hop_limit) + 2 * self.beat_s
        self._in_frames.put(frame, [part.job for part in parts])
        for part in parts:
            self._take_turn(part.job)
            part.draft.sent(airtime_s)
        self._node.journal.count("frames_sent")
        packet = Packet(frame, leader.to, hop_limit)
        return Transmission(self.name, packet, airtime_s, charges, repeats_s)

    def _take_turn(self, job: Job) -> None:
        """Remove a job, and put its account behind the others of its rank."""
        place = job.rank, job.account
        queue = self._queues.pop(place)
        del queue[job]
        if queue:
            self._queues[place] = queue
