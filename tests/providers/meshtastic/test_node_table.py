"""What packets on the air can do to the keys in a radio, and how often they write its flash."""

from hashlib import sha256
from random import Random

import pytest

from waypost.providers.contract.texts import PinnedKeys, StockRadio
from waypost.providers.meshtastic.configuration import Configuration
from waypost.providers.meshtastic.key_places import MAX_CHANGES_AN_HOUR, Places
from waypost.providers.meshtastic.node_table import NodeTable
from waypost.providers.meshtastic.protobufs import config_pb2, mesh_pb2
from waypost.providers.meshtastic.stock import StockTraffic

HOUR_S = 3600
MAIL_SLOT = 1


def made_up(count, start=1000):
    return [StockRadio(n, sha256(n.to_bytes(4)).digest()) for n in range(start, start + count)]


class Hub:
    """A radio on 2.7, with room for 60 favourites, that obeys at once."""

    def __init__(self, guests, role="CLIENT"):
        self.now, self.writes, self.nodes = 0.0, 0, {}
        self.guests = guests
        self._device = config_pb2.Config.DeviceConfig(role=role)
        self._places = Places(lambda: self.now)
        self.shake_hands()
        self.writes = 0

    def shake_hands(self):
        found = Configuration(1, (2, 7, 26), device=self._device, nodes=dict(self.nodes))
        self.table = NodeTable(found, self._places, lambda: setattr(self, "_is_due", True))
        self._traffic = StockTraffic(found, self.table, MAIL_SLOT, {})
        self.table.pin(PinnedKeys(tuple(self.guests)))
        self._obey()

    def hear(self, number, port=3, payload=b"", **fields):
        data = mesh_pb2.Data(portnum=port, payload=payload)
        packet = mesh_pb2.MeshPacket(to=0xFFFFFFFF, decoded=data, **fields, **{"from": number})
        list(self._traffic.hear(packet))
        self._obey()

    def _obey(self):
        for command in self.table.commands() if self._is_due else ():
            self.writes += 1
            if number := command.add_contact.node_num:
                is_favorite = self._device.role != self._device.CLIENT_BASE
                user = command.add_contact.user
                self.nodes[number] = mesh_pb2.NodeInfo(user=user, is_favorite=is_favorite)
                if len(self.nodes) >= 80:
                    del self.nodes[next(n for n in self.nodes if not self.nodes[n].is_favorite)]
            else:
                self.nodes[command.remove_favorite_node].is_favorite = False
        self._is_due = False

    def keeps(self, radio):
        return radio.number in self.nodes and self.nodes[radio.number].is_favorite


@pytest.mark.parametrize(("count", "left_out"), [(40, 0), (60, 0), (70, 10)])
def test_a_spare_number_never_displaces_a_guests_own(count, left_out):
    hub = Hub(made_up(count))
    for _ in range(24):
        hub.now += HOUR_S
        for guest in hub.guests:
            hub.hear(guest.upgraded.number)
        hub.shake_hands()
    assert sum(map(hub.keeps, hub.guests)) == count - left_out
    problem = hub.table.problem()
    assert f"no room for {left_out} of {count}" in problem if left_out else problem is None


def test_an_upgraded_guest_has_their_key_added_though_no_place_is_left():
    hub = Hub(made_up(60))
    moved = hub.guests[30].upgraded
    hub.hear(moved.number)
    assert hub.nodes[moved.number].user.public_key == moved.key and not hub.keeps(moved)


def test_more_guests_than_fit_cause_few_writes_and_then_none():
    hub, random, writes = Hub(made_up(100)), Random(0), []
    for _ in range(12):
        for guest in random.sample(hub.guests, 100):
            hub.now += HOUR_S / 100
            hub.hear(guest.number)
        writes.append(hub.writes)
        hub.writes = 0
    assert 0 < max(writes) <= 2 * MAX_CHANGES_AN_HOUR and writes[-3:] == [0, 0, 0]


def test_only_a_long_silent_guest_makes_way_and_never_the_first():
    hub = Hub(made_up(61))
    first, silent, *active, newcomer = hub.guests
    for guest in (silent, *active):
        hub.hear(guest.number)
    hub.now += 6 * HOUR_S
    for guest in (*active, newcomer):
        hub.hear(guest.number)
    assert not hub.keeps(newcomer)
    hub.now += 2 * HOUR_S
    hub.hear(newcomer.number)
    assert [each for each in hub.guests if not hub.keeps(each)] == [silent]
    assert hub.keeps(first)


@pytest.mark.parametrize(
    ("way", "writes"),
    [
        ({"channel": 0}, 0),
        ({"channel": MAIL_SLOT, "pki_encrypted": True}, 0),
        ({"channel": MAIL_SLOT}, 2 * MAX_CHANGES_AN_HOUR),
    ],
)
def test_peers_keys_are_saved_only_from_the_mail_channel_and_within_the_limit(way, writes):
    hub = Hub(made_up(1))
    for radio in made_up(100, start=9000):
        hub.hear(radio.number, 4, mesh_pb2.User(public_key=radio.key).SerializeToString())
        hub.hear(radio.number, 256, b"junk", **way)
    assert hub.writes == writes


def test_a_client_base_is_given_only_the_keys_that_it_has_lost():
    hub = Hub(made_up(30), role="CLIENT_BASE")
    del hub.nodes[hub.guests[7].number]
    hub.shake_hands()
    assert hub.writes == 1 and hub.guests[7].number in hub.nodes
