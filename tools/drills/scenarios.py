"""Drills that need no file. People walk on a map in kilometres, and radios reach a fixed range.

They are invented, to show how the routers behave. Only real traces say how well they do.
"""

from bisect import bisect
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import combinations, cycle
from random import Random
from statistics import mode

from .plan import Contact, Fault, FaultKind, Message, Plan
from .towns import make_town

_HOUR_S = 3600
_DAY_S = 24 * _HOUR_S
_STEP_S = 60
_WALKING_KMH = 4
_TEXTS = (
    "OK",
    "Back by six",
    "The north gate is open",
    "Can you bring the long ladder and two cans of fuel?",
    "The ford is too deep today, so take the upper path past the mill.",
    "Nothing found along the stream. Moving on to the ridge, battery at half.",
    "We have room for three more tonight. The nurse comes on Thursday morning, so tell "
    "anyone who needs her to be at the school before nine.",
)

_Place = complex
_Path = list[tuple[float, _Place]]
"""Where someone is at rising times. Between them they move in a straight line."""


def valley(seed: int) -> Plan:
    """Twelve farms along a valley, whose people walk to the market now and then."""
    random, duration_s, market = Random(seed), 3 * _DAY_S, complex(16, 0)

    def errands(farm: _Place) -> Iterator[tuple[_Place, float]]:
        while True:
            yield farm, random.uniform(4, 30) * _HOUR_S
            yield market, random.uniform(1, 3) * _HOUR_S

    farms = [complex(3 * number, random.uniform(-1.5, 1.5)) for number in range(12)]
    paths = {f"farm{n}": _travel(errands(farm), duration_s) for n, farm in enumerate(farms, 1)}
    paths["market"] = [(0, market)]
    mail = _mail(random, combinations(paths, 2), 80, duration_s - _DAY_S, _DAY_S)
    return _plan("valley", seed, duration_s, _contacts(paths, 2.5, duration_s), mail)


def search(seed: int) -> Plan:
    """Ten searchers sweep the hills and report to a base, which loses power for a while."""
    random, duration_s = Random(seed), 12 * _HOUR_S

    def sweeps() -> Iterator[tuple[_Place, float]]:
        while True:
            yield 0j, random.uniform(300, 1200)
            for _ in range(3):
                yield complex(random.uniform(-4, 4), random.uniform(1, 5)), random.uniform(0, 900)

    paths = {f"searcher{number}": _travel(sweeps(), duration_s) for number in range(1, 11)}
    mail = _mail(random, [(name, "base") for name in paths], 80, 9 * _HOUR_S, 3 * _HOUR_S)
    contacts = _contacts(paths | {"base": [(0, 0j)]}, 1.2, duration_s)
    cut = Fault(4 * _HOUR_S, FaultKind.POWER_CUT, frozenset({"base"}), for_s=1200)
    return _plan("search", seed, duration_s, contacts, mail, cut)


def courier(seed: int) -> Plan:
    """Three villages out of each other's reach, and one cyclist who rides between them."""
    random, duration_s = Random(seed), 3 * _DAY_S
    villages = {"east": 20 + 0j, "west": 0j, "hill": 10 + 15j}
    paths: dict[str, _Path] = {
        f"{village}{number}": [(0, centre + complex(random.random(), random.random()))]
        for village, centre in villages.items()
        for number in range(1, 5)
    }
    mail = _mail(random, combinations(paths, 2), 80, duration_s - _DAY_S, _DAY_S)
    rounds = cycle((centre, _HOUR_S) for centre in villages.values())
    paths["courier"] = _travel(rounds, duration_s, speed_kmh=12)
    return _plan("courier", seed, duration_s, _contacts(paths, 2, duration_s), mail)


def town(seed: int) -> Plan:
    """Five hubs among 50 to 150 stock radios. The busiest is out of town for six hours."""
    random, place = Random(seed), make_town(seed)
    pairs = place.pairs(0, 1, 2)
    mail = _mail(random, pairs, 40, 9 * _HOUR_S, 8 * _HOUR_S)
    traveller = mode(message.recipient for message in mail)
    moves = place.move(traveller, 3 * _HOUR_S, False) + place.move(traveller, 9 * _HOUR_S, True)
    return place.plan(mail, 12 * _HOUR_S, moves)


SCENARIOS: Mapping[str, Callable[[int], Plan]] = {
    each.__name__: each for each in (valley, search, courier, town)
}


def _plan(
    name: str,
    seed: int,
    duration_s: float,
    contacts: Iterable[Contact],
    messages: Iterable[Message],
    *faults: Fault,
) -> Plan:
    return Plan(
        name=name,
        seed=seed,
        duration_s=duration_s,
        contacts=tuple(contacts),
        messages=tuple(sorted(messages)),
        faults=faults,
        loss=0.1,
    )


def _travel(
    stops: Iterator[tuple[_Place, float]], duration_s: float, speed_kmh: float = _WALKING_KMH
) -> _Path:
    """Go to each place in turn, and stay there for its seconds."""
    place, stay_s = next(stops)
    path = [(0.0, place), (stay_s, place)]
    while path[-1][0] < duration_s:
        (left_s, left), (place, stay_s) = path[-1], next(stops)
        arrived_s = left_s + abs(place - left) / speed_kmh * _HOUR_S
        path += [(arrived_s, place), (arrived_s + stay_s, place)]
    return path


def _place_at(path: _Path, time_s: float) -> _Place:
    leg = bisect(path, time_s, key=lambda point: point[0])
    if leg == len(path):
        return path[-1][1]
    (from_s, origin), (to_s, goal) = path[leg - 1 : leg + 1]
    return origin + (goal - origin) * (time_s - from_s) / (to_s - from_s)


def _contacts(paths: Mapping[str, _Path], range_km: float, duration_s: int) -> Iterator[Contact]:
    before: set[tuple[str, str]] = set()
    for time_s in range(0, duration_s, _STEP_S):
        places = {name: _place_at(path, time_s) for name, path in paths.items()}
        now = {(a, b) for a, b in combinations(places, 2) if abs(places[a] - places[b]) < range_km}
        yield from (Contact(time_s, *pair, pair in now) for pair in sorted(now ^ before))
        before = now


def _mail(
    random: Random, pairs: Iterable[tuple[str, str]], count: int, until_s: float, ttl_s: float
) -> list[Message]:
    either_way = [way for a, b in pairs for way in ((a, b), (b, a))]
    return [
        Message(random.uniform(0, until_s), sender, recipient, ttl_s, random.choice(_TEXTS))
        for sender, recipient in random.choices(either_way, k=count)
    ]
