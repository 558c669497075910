"""Seeded towns: a few hubs among many stock radios, which stand still and repeat every flood."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import combinations, permutations
from random import Random

from .plan import Contact, Message, Plan

_RADIOS = (50, 150)
_NEIGHBOURS = 14
_HUBS = 5
_LOSS = 0.05
_POSITION_EVERY_S = 3600
"""The default of firmware 2.7."""

_Pair = tuple[str, str]


@dataclass(frozen=True, slots=True)
class Town:
    seed: int
    links: tuple[_Pair, ...]
    """The radios that hear each other."""
    stock_radios: frozenset[str]
    repeaters: Mapping[_Pair, int]
    """The fewest between two hubs, either way round."""

    def pairs(self, *repeaters: int) -> list[_Pair]:
        """The senders and recipients who are so many repeaters apart."""
        return [pair for pair, count in self.repeaters.items() if count in repeaters]

    def plan(
        self, messages: Iterable[Message], duration_s: float, moves: Iterable[Contact] = ()
    ) -> Plan:
        return Plan(
            name="town",
            seed=self.seed,
            duration_s=duration_s,
            contacts=(*(Contact(0, *link, True) for link in self.links), *moves),
            messages=tuple(sorted(messages)),
            stock_radios=self.stock_radios,
            loss=_LOSS,
            chatter_s=_POSITION_EVERY_S,
        )

    def move(self, hub: str, at_s: float, is_here: bool) -> list[Contact]:
        """A hub leaves the town, or comes back to its place."""
        return [Contact(at_s, *link, is_here) for link in self.links if hub in link]


def make_town(seed: int) -> Town:
    """Radios are strewn over a square, until some hubs lie one repeater apart and some two."""
    random = Random(f"town {seed}")
    count = random.randint(*_RADIOS)
    hubs = [f"hub{number}" for number in range(1, _HUBS + 1)]
    stock = [f"radio{number}" for number in range(1, count - _HUBS + 1)]
    while True:
        links = _nearest_pairs(random, [*hubs, *stock])
        reach = {hub: _repeaters_from(hub, links) for hub in hubs}
        repeaters = {(a, b): reach[a][b] for a, b in permutations(hubs, 2) if b in reach[a]}
        if len(reach[hubs[0]]) == count and {1, 2} <= set(repeaters.values()):
            return Town(seed, links, frozenset(stock), repeaters)


def _nearest_pairs(random: Random, names: list[str]) -> tuple[_Pair, ...]:
    """All have one range: that which gives the usual number of neighbours, on average."""
    places = {name: complex(random.random(), random.random()) for name in names}
    pairs = sorted(combinations(names, 2), key=lambda pair: abs(places[pair[0]] - places[pair[1]]))
    return tuple(pairs[: len(names) * _NEIGHBOURS // 2])


def _repeaters_from(start: str, links: tuple[_Pair, ...]) -> dict[str, int]:
    found, count = {start: -1}, 0
    while fresh := {b if a in found else a for a, b in links if (a in found) != (b in found)}:
        found |= dict.fromkeys(fresh, count)
        count += 1
    return found
