"""The nodes that one seed calls for."""

from itertools import permutations

from tests.mesh.faults.host import Host
from tests.mesh.faults.rogue import Rogue
from waypost.mesh import (
    EMERGENCY_ACCOUNT,
    MESH_ACCOUNT,
    RELAY_ACCOUNT,
    Identity,
    RelayFor,
    Settings,
)

PAYERS = ("owner", "app")
_TIGHT = {
    "relay_bytes": 6000, "contact_bytes": 2500, "stranger_bytes": 3000, "emergency_bytes": 500,
    "contact_airtime_s": 20.0, "stranger_airtime_s": 2.0,
}  # fmt: skip


def cast(world, audit):
    """Honest hosts and rogues. The first host is a sound relay with an address of its own."""
    random = world.random
    identities = [Identity(random.randbytes(32)) for _ in range(random.randint(3, 5))]
    if world.chance(0.1):
        identities[1:3] = _namesakes(random)
    hosts = [_host(world, audit, each, number) for number, each in enumerate(identities)]
    rogues = [Rogue(world, audit, hosts, name, 100 + ord(name)) for name in "XY"]
    del rogues[random.randint(0, 2) :]
    world.nodes = [*hosts, *rogues]
    for host, other in permutations(world.nodes, 2):
        if host in hosts and world.chance(0.95 if other in hosts else 0.7):
            host.cards[other.key] = card_of(other, random)
    return hosts, rogues


def card_of(node, random):
    """Its radio's number may be missing or out of date."""
    return node.identity.card(node.name, random.choice([node.radio, node.radio, None, 9999]))


def _host(world, audit, identity, number):
    random = world.random
    relay_for = [RelayFor.CONTACTS, RelayFor.EVERYONE] * 2 + [RelayFor.NOBODY] * bool(number)
    limits = _TIGHT if world.chance(0.4) else {}
    settings = Settings(name="ABCDE"[number], relay_for=random.choice(relay_for), **limits)
    links = ["lora", *(link for link in ("lan", "broker") if world.chance(0.3))]
    accounts = (*PAYERS, MESH_ACCOUNT, RELAY_ACCOUNT, EMERGENCY_ACCOUNT)
    budgets_s = {each: random.choice([15.0, 120.0]) for each in accounts if world.chance(0.3)}
    return Host(world, audit, identity, number + 1, settings, links, budgets_s)


def _namesakes(random):
    """Two keys with one address, as a town of three hundred nodes is likely to have."""
    seen = {}
    while (identity := Identity(random.randbytes(32))).address not in seen:
        seen[identity.address] = identity
    return seen[identity.address], identity
