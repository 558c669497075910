"""What mail costs a town of stock radios, with every repeat counted, against a stock message.

The towns' seeds were kept from tuning, for which those from 100 up were used.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from random import Random
from statistics import fmean, median

from ..drills.observer import Observer
from ..drills.plan import Contact, Message
from ..drills.runner import run
from ..drills.towns import Town, make_town
from . import Bench, Figure
from .airtime import field_texts

SEEDS = range(1, 13)
_HOUR_S, _DAY_S, _WEEK_S = 3600, 86400, 7 * 86400
_WARM_UP_S = 3 * _HOUR_S
_MESSAGES, _MESSAGE_GAP_S = 12, 1200
_ABSENT_TARGET_S = 400
_RETURNS = 2


@dataclass(frozen=True, slots=True)
class Setting:
    """The towns, and what their radios run and send."""

    towns: Sequence[Town]
    texts: Sequence[str]
    firmware: str
    chatter_s: float

    def __str__(self) -> str:
        return f"{self.firmware}, {'hourly positions' if self.chatter_s else 'silent'}"

    def play(
        self,
        town: Town,
        mail: Sequence[Message],
        duration_s: float,
        moves: Sequence[Contact] = (),
        router: str = "waypost",
    ) -> Observer:
        plan = town.plan(mail, duration_s, moves)
        return run(replace(plan, firmware=self.firmware, chatter_s=self.chatter_s), router).observer


Row = Callable[[Setting], Iterator[Figure]]


async def measure(bench: Bench) -> list[Figure]:
    return in_every_setting(bench, across_repeaters, idle)


def in_every_setting(bench: Bench, *rows: Row) -> list[Figure]:
    towns, (_, texts) = [make_town(seed) for seed in SEEDS], field_texts(bench)
    return [
        replace(figure, name=f"{setting}: {figure.name}")
        for firmware in ("2.7", "2.8")
        for setting in (Setting(towns, texts, firmware, each) for each in (_HOUR_S, 0))
        for row in rows
        for figure in row(setting)
    ]


def across_repeaters(setting: Setting) -> Iterator[Figure]:
    for repeaters, name in (1, "across one repeater"), (2, "across two repeaters"):
        ours, stock = (
            [_talk(setting, town, repeaters, router) for town in setting.towns]
            for router in ("waypost", "stock")
        )
        sent = _MESSAGES * len(setting.towns)
        yield Figure(f"{name}, proved", 100 * _proved(ours) / sent, "%", at_least=97)
        yield Figure(f"{name}, proved by stock", 100 * _proved(stock) / sent, "%")
        ours_s, stock_s = (sum(map(_airtime_s, each)) / _proved(each) for each in (ours, stock))
        yield Figure(f"{name}, air for each proved", ours_s, "s", note=_breakdown(ours))
        yield Figure(f"{name}, the same for stock", stock_s, "s")
        yield Figure(f"{name}, against stock", ours_s / stock_s, "×", at_most=1)
        scores = [each.score(possible=0) for each in ours]
        faults = sum(score.duplicates + score.false_receipts for score in scores)
        yield Figure(f"{name}, duplicates and false receipts", faults, "", at_most=0)


def absent(setting: Setting) -> Iterator[Figure]:
    for count, name in (1, "one message"), (100, "a hundred messages"):
        weeks = [_miss(setting, town, count, back_at_s=None) for town in setting.towns]
        costs_s, name = list(map(_airtime_s, weeks)), f"a week of {name} to someone absent"
        yield Figure(name, fmean(costs_s), "s", at_most=_ABSENT_TARGET_S, note=_breakdown(weeks))
        yield Figure(f"{name}, in the dearest town", max(costs_s), "s", at_most=_ABSENT_TARGET_S)


def coming_back(setting: Setting) -> Iterator[Figure]:
    """Waits are cut off at twice the target."""
    target_s, waits_s = _target_wait_s(setting), []
    for town in setting.towns:
        random = Random(f"return {town.seed}")
        for turn in range(_RETURNS):
            # Evenly on a logarithmic scale, from an hour to a week, since backing off is too.
            away_s = _HOUR_S * (_WEEK_S / _HOUR_S) ** ((turn + random.random()) / _RETURNS)
            back_at_s = _WARM_UP_S + away_s
            proved_s = _miss(setting, town, 1, back_at_s).receipted_s
            waits_s.append(proved_s[0] - back_at_s if proved_s else 2 * target_s)
    in_time = sum(wait_s <= target_s for wait_s in waits_s)
    name = f"back in town, proved within {target_s / _HOUR_S:g} h"
    yield Figure(name, in_time, f"of {len(waits_s)}", at_least=len(waits_s))
    yield Figure("back in town, the median wait", median(waits_s) / 60, "min")


def idle(setting: Setting) -> Iterator[Figure]:
    days = [setting.play(town, [], _DAY_S) for town in setting.towns]
    yield Figure("a day of five idle hubs", fmean(map(_airtime_s, days)), "s", at_most=0)


def _talk(setting: Setting, town: Town, repeaters: int, router: str) -> Observer:
    """Hubs that have never written to each other do so a few times each."""
    random = Random(f"talk {town.seed}")
    mail = [
        Message(_WARM_UP_S + turn * _MESSAGE_GAP_S, *pair, _DAY_S, random.choice(setting.texts))
        for turn, pair in enumerate(random.choices(town.pairs(repeaters), k=_MESSAGES))
    ]
    return setting.play(town, mail, mail[-1].at_s + 2 * _HOUR_S, router=router)


def _miss(setting: Setting, town: Town, count: int, back_at_s: float | None) -> Observer:
    """A hub leaves, and another then writes to it: at once, and the rest in the next six days."""
    random = Random(f"absent {town.seed}")
    sender, recipient = random.choice(town.pairs(1, 2))
    moves = town.move(recipient, _WARM_UP_S - 60, is_here=False)
    end_s: float = _WARM_UP_S + _WEEK_S
    if back_at_s is not None:
        moves += town.move(recipient, back_at_s, is_here=True)
        end_s = back_at_s + 2 * _target_wait_s(setting)
    times_s = [0, *(random.uniform(0, 6 * _DAY_S) for _ in range(count - 1))]
    mail = [
        Message(_WARM_UP_S + at_s, sender, recipient, 2 * _WEEK_S, random.choice(setting.texts))
        for at_s in times_s
    ]
    return setting.play(town, mail, end_s, moves)


def _target_wait_s(setting: Setting) -> float:
    return _HOUR_S / 2 if setting.chatter_s else 12 * _HOUR_S


def _proved(runs: Sequence[Observer]) -> int:
    return sum(len(each.receipted_s) for each in runs)


def _airtime_s(observer: Observer) -> float:
    return sum(observer.airtime_by_kind_s.values())


def _breakdown(runs: Sequence[Observer]) -> str:
    kinds_s: Counter[str] = Counter()
    for each in runs:
        kinds_s.update(each.airtime_by_kind_s)
    shares = ((kind, seconds / kinds_s.total()) for kind, seconds in kinds_s.most_common())
    return ", ".join(f"{kind} {share:.0%}" for kind, share in shares if share >= 0.01)
