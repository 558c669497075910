"""What serving guests costs the air: one short message, and a crowd. In virtual time."""

from pathlib import Path

from ...daemon.mail.service import Mail
from . import Bench, Figure
from .world import Handset, Node, World

_CROWD = 100
_HOUR_S = 3600


async def measure(bench: Bench) -> list[Figure]:
    figures = [*_leave_and_collect(bench.folder / "one", "one hub", 1)]
    figures += _leave_and_collect(bench.folder / "three", "three hubs", 3)
    for is_enrolled in (False, True):
        figures += crowd(bench.folder / f"crowd {is_enrolled}", is_enrolled)
    return figures


def _leave_and_collect(folder: Path, title: str, hub_count: int) -> list[Figure]:
    world = World(folder)
    hubs = world.hubs(*("Base", "North", "South")[:hub_count])
    ana, ben = (_enrolled(world, hubs[0], name) for name in ("Ana", "Ben"))
    ben.visit()
    world.run(_HOUR_S)
    frames = len(world.aired)
    ana.say(hubs[0], "mail Ben meet at the bridge at six", wait_s=_HOUR_S)
    ben.visit(hubs[-1])
    ben.say(hubs[-1], "inbox", wait_s=_HOUR_S)
    ana.visit(hubs[0])
    world.run(_HOUR_S)
    world.stop()
    assert (len(ana.texts), len(ben.texts)) == (2, 1), "it was not kept, collected and confirmed"
    texts_s = sum(sent.airtime_s for *_, sent in world.texts)
    frames_s = sum(sent.airtime_s for *_, sent in world.aired[frames:])
    return [
        Figure(f"{title}: leaving and collecting a message", len(world.texts), "texts", at_most=4),
        Figure(f"{title}: airtime of those texts", texts_s, "s"),
        Figure(f"{title}: airtime between the hubs", frames_s, "s"),
    ]


def crowd(folder: Path, is_enrolled: bool, rounds: int = 6) -> list[Figure]:
    """Each of a hundred radios writes and asks at once, and again every ten minutes."""
    world = World(folder)
    hub, other = world.hubs("Base", "North")
    names = [f"g{number}" for number in range(_CROWD)]
    make = _enrolled if is_enrolled else lambda world, hub, name: world.handset(name, hub)
    guests = [make(world, hub, name) for name in names]
    world.run(2 * _HOUR_S)
    started, waits_s = world.now, []
    for minute in range(0, 10 * rounds, 10):
        for guest, neighbour in zip(guests, names[1:] + names[:1], strict=True):
            guest.say(hub, f"mail {neighbour if minute else 'North'} is the road open?", wait_s=0)
            guest.say(hub, "help", wait_s=0)
        waits_s.append(_time_to_deliver(world, hub, other))
        world.run(max(0, started + 60 * (minute + 10) - 1 - world.now))
    assert hub.core
    used = [hub.core[Mail].airtime.balance(account).used for account in ("others", "strangers")]
    texts_s = sum(sent.airtime_s for at, _, sent in world.texts if at >= started)
    world.stop()
    who, limit_s = ("enrolled guests", 120) if is_enrolled else ("strangers", 40)
    return [
        Figure(f"{_CROWD} {who}: airtime in the hour", max(*used, texts_s), "s", at_most=limit_s),
        Figure(f"{_CROWD} {who}: slowest receipt for the owner", max(waits_s), "s", at_most=60),
    ]


def _time_to_deliver(world: World, hub: Node, other: Node) -> float:
    sent_at, message = world.now, hub.send(other.config.name, "the team's own mail")
    while hub.state(message) != "delivered" and world.now < sent_at + 600:
        world.run(1)
    return world.now - sent_at


def _enrolled(world: World, hub: Node, name: str) -> Handset:
    handset = world.handset(name, hub)
    hub.call("guest.add", name=name, radio=handset.radio.id)
    return handset
