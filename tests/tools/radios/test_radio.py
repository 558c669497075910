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


@pytest.mark.parametrize(("snr_db", "heard"), [(6, [1]), (5, []), (-5, []), (-6, [3])])
@pytest.mark.parametrize("first", [1, 3])
def test_of_two_overlapping_frames_one_that_is_6_db_stronger_survives(first, snr_db, heard):
    mesh = line(3)
    for number, strength in (1, snr_db), (3, 0):
        mesh.radios[number].transceiver.reach(mesh.radios[2].transceiver, True, strength)
    mesh.send(first)
    mesh.run(0.3)
    mesh.send(4 - first)
    mesh.run()
    assert [packet.sender for packet in mesh.heard[2]] == heard


def test_a_late_router_that_hears_a_relay_puts_off_its_own():
    mesh = Mesh(3, combinations((1, 2, 3), 2))
    for number, role in (2, "ROUTER_LATE"), (3, "ROUTER"):
        mesh.radios[number].boot(Settings("EU_868", "LONG_FAST", role=role))
    mesh.radios[1].transceiver.reach(mesh.radios[2].transceiver, True, 10)
    mesh.send(1, hop_limit=3)
    mesh.run()
    _, early, late = mesh.log
    assert mesh.speakers == [1, 3, 2]
    assert late.at_s - early.at_s - early.airtime_s > 7.6  # The longest that a client waits.


@pytest.mark.parametrize(("firmware", "tries", "relays"), [("2.8", 3, 0), ("2.8.1", 5, 5)])
def test_2_8_1_tries_a_text_five_times_and_its_routers_relay_it(firmware, tries, relays):
    mesh = Mesh(3, [(1, 2)], firmware=firmware, rebroadcast_mode="CORE_PORTNUMS_ONLY")
    ana, router, absent = (radio.number for radio in mesh.radios.values())
    mesh.send(1, TEXT_PORT, to=absent, want_ack=True)
    mesh.run()
    assert (mesh.speakers.count(ana), mesh.speakers.count(router)) == (tries, relays)


@pytest.mark.parametrize(("policy", "heard"), [("COMPATIBLE", 3), ("BALANCED", 2)])
def test_a_balanced_radio_drops_what_a_known_signer_could_have_signed(policy, heard):
    mesh = line(3, firmware="2.8", signature_policy=policy)
    mesh.send(1, hop_limit=1)
    mesh.run()
    mesh.radios[2].boot(Settings("EU_868", "LONG_FAST"))  # 2.7 relays without the signature.
    for size in 100, 200:
        mesh.send(1, payload=bytes(size), hop_limit=1)
        mesh.run()
    assert len(mesh.heard[3]) == heard


def test_only_a_new_american_radio_from_2_8_1_is_given_long_turbo():
    new = [("2.8", "US"), ("2.8.1", "EU_868"), ("2.8.1", "US")]
    given = [
        Settings(region, firmware=firmware).changed(preset="DEFAULT") for firmware, region in new
    ]
    assert [settings.preset for settings in given] == ["LONG_FAST", "LONG_FAST", "LONG_TURBO"]
