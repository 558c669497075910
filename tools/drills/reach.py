"""The yardstick for any router: what would arrive if copies were free, instant and never lost."""

from collections import defaultdict
from operator import itemgetter

from .plan import Contact, Plan


def earliest_arrivals_s(plan: Plan) -> dict[int, float]:
    """When each message, by index, could first arrive within its life. Faults are ignored."""
    neighbours: defaultdict[str, set[str]] = defaultdict(set)
    # Sets of messages, as bits.
    holds: defaultdict[str, int] = defaultdict(int)
    awaits: defaultdict[str, int] = defaultdict(int)
    arrivals_s = {}

    def spread(now_s: float, start: str, copies: int) -> None:
        reached = [start]
        while reached:
            node = reached.pop()
            if not (fresh := copies & ~holds[node]):
                continue
            holds[node] |= fresh
            reached += neighbours[node]
            arrived = fresh & awaits[node]
            while arrived:
                index = arrived.bit_length() - 1
                arrived ^= 1 << index
                if now_s <= plan.messages[index].at_s + plan.messages[index].ttl_s:
                    arrivals_s[index] = now_s

    sends = [(message.at_s, index) for index, message in enumerate(plan.messages)]
    events: list[Contact | tuple[float, int]] = [*plan.contacts, *sends]
    for event in sorted(events, key=itemgetter(0)):
        if event[0] > plan.duration_s:
            break
        if not isinstance(event, Contact):
            now_s, index = event
            awaits[plan.messages[index].recipient] |= 1 << index
            spread(now_s, plan.messages[index].sender, 1 << index)
        elif event.is_up:
            neighbours[event.first].add(event.second)
            neighbours[event.second].add(event.first)
            copies = holds[event.first] | holds[event.second]
            spread(event.at_s, event.first, copies)
            spread(event.at_s, event.second, copies)
        else:
            neighbours[event.first].discard(event.second)
            neighbours[event.second].discard(event.first)
    return arrivals_s
