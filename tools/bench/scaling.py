"""Whether a drill's cost grows with its traffic, and no faster."""

from collections.abc import Iterator
from dataclasses import replace
from random import Random

from ..drills.plan import Contact, Message, Plan
from . import Bench, Figure
from .drills import plans, timed

_TIMES = 10


async def measure(bench: Bench) -> list[Figure]:
    plan = plans(bench)[0]
    base = timed(plan, "waypost")
    figures = [
        Figure(f"{_size(plan)}: run time", base.cpu_s, "s of CPU"),
        Figure(f"{_size(plan)}: transmissions", base.score.transmissions, ""),
    ]
    for larger in _more_nodes(plan), _more_messages(plan):
        run = timed(larger, "waypost")
        cost, traffic = run.cpu_s / base.cpu_s, run.score.transmissions / base.score.transmissions
        figures += [
            Figure(f"{_size(larger)}: run time", cost, "×"),
            Figure(f"{_size(larger)}: transmissions", traffic, "×"),
            Figure(f"{_size(larger)}: time for each transmission", cost / traffic, "×", at_most=1),
        ]
    return figures


def _size(plan: Plan) -> str:
    return f"{plan.name} with {len(plan.nodes)} nodes and {len(plan.messages)} messages"


def _more_nodes(plan: Plan) -> Plan:
    """Each person becomes ten, who write as much each and mingle in one crowd."""
    random = Random(plan.seed)
    messages = (
        message._replace(
            sender=f"{message.sender}.{twin}",
            recipient=f"{message.recipient}.{random.randrange(_TIMES)}",
        )
        for message in plan.messages
        for twin in range(_TIMES)
    )
    contacts = tuple(_mingle(plan, random))
    return replace(plan, contacts=contacts, messages=tuple(messages), faults=())


def _mingle(plan: Plan, random: Random) -> Iterator[Contact]:
    """At each meeting of two people, their twins pair off anew."""
    shifts: dict[tuple[str, str], int] = {}
    for at_s, one, other, is_up in plan.contacts:
        pair = first, second = min(one, other), max(one, other)
        shift = shifts.setdefault(pair, random.randrange(_TIMES))
        for twin in range(_TIMES):
            yield Contact(at_s, f"{first}.{twin}", f"{second}.{(twin + shift) % _TIMES}", is_up)
        if not is_up:
            del shifts[pair]


def _more_messages(plan: Plan) -> Plan:
    """Each message is written again at nine random times."""
    random, last_s = Random(plan.seed), max(message.at_s for message in plan.messages)
    more: list[Message] = [
        message._replace(at_s=random.uniform(0, last_s))
        for message in plan.messages
        for _again in range(_TIMES - 1)
    ]
    return replace(plan, messages=tuple(sorted([*plan.messages, *more])))
