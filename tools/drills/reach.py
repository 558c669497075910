"""The yardstick for any router: what would arrive if copies were free, instant and never lost."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import product
from operator import itemgetter

from ..radios.settings import Settings
from .plan import Contact, Plan

_HOP_LIMIT = Settings().hop_limit


def earliest_arrivals_s(plan: Plan) -> dict[int, float]:
    """When each message, by index, could first arrive within its life. Faults are ignored."""
    mesh = _PerfectMesh(plan)
    sends = [(message.at_s, index) for index, message in enumerate(plan.messages)]
    events: list[Contact | tuple[float, int]] = [*plan.contacts, *sends]
    for event in sorted(events, key=itemgetter(0)):
        if event[0] > plan.duration_s:
            break
        if not isinstance(event, Contact):
            mesh.send(*event)
        elif event.is_up:
            mesh.meet(event.at_s, event.first, event.second)
        else:
            mesh.part(event.first, event.second)
    return mesh.arrivals_s


class _PerfectMesh:
    """Every node keeps all that it hears. A stock radio repeats at once, and keeps nothing."""

    def __init__(self, plan: Plan) -> None:
        self.arrivals_s: dict[int, float] = {}
        self._messages, self._stock_radios = plan.messages, plan.stock_radios
        self._neighbours: defaultdict[str, set[str]] = defaultdict(set)
        # Sets of messages, as bits.
        self._holds: defaultdict[str, int] = defaultdict(int)
        self._awaits: defaultdict[str, int] = defaultdict(int)

    def send(self, now_s: float, index: int) -> None:
        self._awaits[self._messages[index].recipient] |= 1 << index
        self._spread(now_s, self._messages[index].sender, 1 << index)

    def meet(self, now_s: float, first: str, second: str) -> None:
        sides = self._nodes_beyond([first]).items(), self._nodes_beyond([second]).items()
        self._neighbours[first].add(second)
        self._neighbours[second].add(first)
        for (one, repeats), (other, more_repeats) in product(*sides):
            if repeats + more_repeats <= _HOP_LIMIT:
                self._spread(now_s, one, self._holds[other])
                self._spread(now_s, other, self._holds[one])

    def part(self, first: str, second: str) -> None:
        self._neighbours[first].discard(second)
        self._neighbours[second].discard(first)

    def _nodes_beyond(self, radios: Iterable[str]) -> dict[str, int]:
        """Which nodes get a packet that these radios hear, and after how many stock repeats."""
        repeats: dict[str, int] = {}
        for count in range(_HOP_LIMIT + 1):
            fresh = {radio for radio in radios if radio not in repeats}
            repeats |= dict.fromkeys(fresh, count)
            radios = [
                each for stock in fresh & self._stock_radios for each in self._neighbours[stock]
            ]
        return {node: count for node, count in repeats.items() if node not in self._stock_radios}

    def _spread(self, now_s: float, start: str, copies: int) -> None:
        reached = [start]
        while reached:
            node = reached.pop()
            if not (fresh := copies & ~self._holds[node]):
                continue
            self._holds[node] |= fresh
            reached += self._nodes_beyond(self._neighbours[node])
            arrived = fresh & self._awaits[node]
            while arrived:
                index = arrived.bit_length() - 1
                arrived ^= 1 << index
                if now_s <= self._messages[index].at_s + self._messages[index].ttl_s:
                    self.arrivals_s[index] = now_s
