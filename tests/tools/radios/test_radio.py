"""The model of air and firmware, in virtual time."""

from itertools import combinations, pairwise

import pytest

from waypost.tools.radios.air import Air
from waypost.tools.radios.packets import ROUTING_PORT, TEXT_PORT, Request, Result
from waypost.tools.radios.radio import Radio
from waypost.tools.radios.settings import Settings

PORT = 256


class Mesh:
    """Radios numbered from 1, with the given pairs in range."""

    def __init__(self, count, pairs, seed=1, loss=0.0, region="EU_868", **settings):
        self.air, self.log = Air(seed, loss), []
        self.air.on_transmission = self.log.append
        numbers = range(1, count + 1)
        settings = Settings(region, "LONG_FAST", **settings)
        self.radios = {number: Radio(self.air, number, settings) for number in numbers}
        self.heard = {number: [] for number in numbers}
        for number, radio in self.radios.items():
            for other in self.radios.values():
                radio.meet(other)
            radio.to_host = lambda packet, snr_db, heard=self.heard[number]: heard.append(packet)
        for pair in pairs:
            for speaker, listener in pair, pair[::-1]:
                self.radios[speaker].transceiver.reach(self.radios[listener].transceiver, True)

    def send(self, number, port=PORT, payload=bytes(100), **request):
        return self.radios[number].send(Request(port, payload, **request))

    def run(self, for_s=120):
        self.air.timeline.run_until(self.air.timeline.now_s + for_s)

    @property
    def speakers(self):
        return [sent.packet.relayer for sent in self.log]

    def answers(self, number):
        routing = [packet for packet in self.heard[number] if packet.port == ROUTING_PORT]
        return [(packet.sender, Result(packet.payload[1])) for packet in routing]


def line(count, **options):
    return Mesh(count, pairwise(range(1, count + 1)), **options)


@pytest.mark.parametrize("hop_limit", [0, 1, 3])
def test_a_flood_goes_as_far_as_its_hop_limit(hop_limit):
    mesh = line(6)
    mesh.send(1, hop_limit=hop_limit)
    mesh.run()
    hops = [packet.hops for heard in mesh.heard.values() for packet in heard]
    assert hops == list(range(hop_limit + 1))


def test_hearing_a_relay_cancels_ones_own():
    mesh = Mesh(8, combinations(range(1, 9), 2))
    mesh.send(1, hop_limit=3)
    mesh.run()
    assert len(mesh.log) == 2
    assert [len(heard) for heard in mesh.heard.values()] == [0] + [1] * 7


def test_radios_hidden_from_each_other_collide_between_them():
    mesh = line(3)
    mesh.send(1)
    mesh.send(3)
    mesh.run()
    assert len(mesh.log) == 2 and not mesh.heard[2]


def test_neighbours_listen_first_but_cannot_hear_while_sending():
    outcomes = set()
    for seed in range(40):
        mesh = line(2, seed=seed)
        mesh.send(1)
        mesh.send(2)
        mesh.run()
        first, second = mesh.log
        outcomes.add((second.at_s < first.at_s + first.airtime_s, *map(len, mesh.heard.values())))
    assert outcomes == {(False, 1, 1), (True, 0, 0)}


def test_loss_takes_its_share():
    mesh = line(2, loss=0.25, region="US")
    for _ in range(1000):
        mesh.send(1)
        mesh.run(10)
    assert 700 < len(mesh.heard[2]) < 800


def test_radios_on_other_presets_do_not_hear_each_other():
    mesh = line(2)
    mesh.radios[2].boot(Settings("EU_868", "MEDIUM_FAST"))
    mesh.send(1)
    mesh.run()
    assert mesh.log and not mesh.heard[2]


def test_a_direct_message_and_its_ack_cost_what_they_do_on_a_radio():
    mesh = line(2)
    mesh.send(1, TEXT_PORT, to=2, want_ack=True)
    mesh.run()
    # The third is the ACK of the ACK, which the firmware asks for on texts.
    assert [sent.packet.size_bytes for sent in mesh.log] == [134, 29, 29]
    assert sum(sent.airtime_s for sent in mesh.log[:2]) == pytest.approx(1.73, abs=0.01)
    assert mesh.answers(1) == [(2, Result.OK)]


def test_an_unanswered_packet_goes_three_times_and_fails_after_31_s():
    mesh = Mesh(2, [])
    mesh.send(1, payload=bytes(219), to=2, want_ack=True)
    mesh.run(30)
    assert len(mesh.log) == 3 and not mesh.answers(1)
    mesh.run(3)
    assert mesh.answers(1) == [(1, Result.MAX_RETRANSMIT)]


def test_hearing_a_relay_is_an_ack_that_proves_nothing():
    mesh = Mesh(3, [(1, 2)])
    mesh.send(1, to=3, want_ack=True)
    mesh.run()
    assert mesh.speakers == [1, 2] and mesh.answers(1) == [(1, Result.OK)]
    assert not mesh.heard[2]


def test_a_learnt_next_hop_keeps_bystanders_quiet():
    mesh = Mesh(3, [(1, 2), (1, 3)])
    for _ in range(2):
        mesh.log.clear()
        mesh.send(1, to=2, want_ack=True)
        mesh.run()
    assert mesh.speakers == [1, 2] and mesh.log[0].packet.next_hop == 2


def test_the_duty_cycle_refuses_until_the_hour_has_passed():
    mesh = line(1)
    while mesh.send(1, payload=bytes(231)) is Result.OK:
        mesh.run(5)
    assert len(mesh.log) == 167
    assert mesh.send(1) is Result.DUTY_CYCLE_LIMIT
    mesh.run(3600)
    assert mesh.send(1) is Result.OK


def test_a_full_queue_refuses_unless_outranked():
    mesh = line(1)
    assert [mesh.send(1) for _ in range(17)] == [Result.OK] * 16 + [Result.QUEUE_FULL]
    assert mesh.send(1, TEXT_PORT) is Result.OK
    mesh.run()
    assert [sent.packet.port for sent in mesh.log] == [TEXT_PORT] + [PORT] * 15


def test_a_power_cut_loses_the_queue_and_the_packet_on_the_air():
    mesh = line(2)
    mesh.send(1)
    mesh.send(1)
    mesh.run(0.5)
    mesh.radios[1].boot(mesh.radios[1].settings)
    mesh.run()
    assert len(mesh.log) == 1 and not mesh.heard[2]


def test_a_router_in_its_default_mode_drops_private_ports():
    mesh = line(3, rebroadcast_mode="CORE_PORTNUMS_ONLY")
    mesh.send(1, hop_limit=3)
    mesh.run()
    assert mesh.speakers == [1] and not mesh.heard[2]
