"""One scripted day on the air, whose frames are seeds, and its nodes as they were before it."""

from functools import cache

from tests.mesh.helpers import HOUR, Air
from waypost.mesh import Policy, RelayFor


def scene():
    """Ana and Ben each have mail waiting. The same keys and bundles every time."""
    air = Air()
    ana, ben, cleo = air.team(["Ana", "Ben", "Cleo"], relay_for=RelayFor.EVERYONE)
    dev = air.station("Dev")
    dev.trust(ana)
    ana.send(ben, "the north gate is open")
    ana.send(cleo, "for the relay", urgent=True)
    ana.send(ben, air.random.randbytes(300).hex())
    ben.send(ana, "on my way", group="crew")
    dev.send(ana, "from a stranger", policy=Policy.COMMUNITY_RELAY)
    cleo.send(ben, "carry this")
    return air


@cache
def frames_of_the_day():
    air = scene()
    ana, ben, cleo, dev = air.stations
    for one, other in (cleo, ana), (ben, ana), (dev, ben), (dev, ana), (ben, cleo), (cleo, ana):
        air.meet(one, other, HOUR)
    return [(sent.station.radio, sent.transmission.packet.frame) for sent in air.log], air
