"""Finding someone who is away, and saying so when we come back."""

import pytest

from tests.mesh.helpers import DAY, HOUR, MINUTE, Air
from waypost.mesh import Heard, Sign
from waypost.mesh.wire.items import Bid, Offer, Seek

TEXT = "the north gate is open"
TOWN, VILLAGE = range(5000, 5040), range(6000, 6040)


def live(air, station, strangers, for_s, every_s=90):
    """Among stock radios that speak in turn, a quarter of them its neighbours."""
    for turn in range(round(for_s / every_s)):
        number = strangers[turn % len(strangers)]
        station.engine.hear(station.now, "lora", Heard(number, number % 4))
        station.poll()
        air.run(every_s)


def mesh_airtime_s(air):
    return sum(sent.transmission.airtime_s + sent.transmission.repeats_s for sent in air.log)


def signs(station):
    return [sent.sign for sent in station.sent() if sent.sign]


@pytest.mark.parametrize(("recipients", "each"), [(1, 1), (1, 100), (20, 5)])
def test_a_week_of_searching_has_one_budget_however_much_waits(recipients, each):
    air = Air()
    a, *absent = air.team([f"N{number}" for number in range(1 + recipients)])
    for _ in range(each):
        a.send(absent, TEXT, ttl_s=8 * DAY)
        air.run(7 * DAY / each)
    assert 150 < mesh_airtime_s(air) < 400


def test_strangers_chatter_makes_searching_cheaper_and_not_dearer():
    costs_s = []
    for is_lively in (False, True):
        air = Air()
        a, b = air.team("AB")
        a.send(b, TEXT, ttl_s=3 * DAY)
        live(air, a, TOWN, 2 * DAY) if is_lively else air.run(2 * DAY)
        costs_s.append(mesh_airtime_s(air))
    assert costs_s[1] < costs_s[0]


@pytest.mark.parametrize("away_s", [HOUR, DAY, 6 * DAY])
@pytest.mark.parametrize("radio", ["true", None])
def test_someone_who_comes_back_in_silence_is_found_within_six_hours(away_s, radio):
    air = Air()
    a, b = air.team("AB", radio=radio)
    message = a.send(b, TEXT, ttl_s=8 * DAY)
    air.run(away_s)
    air.join(a, b, hops=2)
    air.run(6 * HOUR)
    assert a.delivered == [message]


@pytest.mark.parametrize("radio", ["true", None, 4242])
@pytest.mark.parametrize("elsewhere", [None, VILLAGE], ids=["from the hills", "from a village"])
def test_whoever_comes_into_a_town_says_so_and_gets_their_mail(radio, elsewhere):
    air = Air()
    a, b = air.team("AB", radio=radio)
    message = a.send(b, TEXT, ttl_s=8 * DAY)
    live(air, b, elsewhere, DAY) if elsewhere else air.run(DAY)
    assert not b.sent()
    air.join(a, b, hops=2)
    live(air, b, TOWN, 15 * MINUTE)
    assert (a.delivered, signs(b)) == ([message], [Sign.ARRIVAL])


def test_an_idle_node_is_silent_until_it_has_been_away():
    air = Air()
    a, _ = air.team("AB")
    live(air, a, TOWN, DAY)
    assert not air.log
    air.run(2 * HOUR)
    live(air, a, TOWN, DAY)
    assert [sent.sign for sent in air.log] == [Sign.ARRIVAL] * 3
    assert a.engine.wake_at() is None


def test_knocks_from_anyone_draw_few_announcements():
    air = Air()
    a, _ = air.team("AB")
    for number in range(24 * 6):
        a.engine.hear(a.now, "lora", Heard(7000 + number, 2, sign=Sign.KNOCK))
        air.run(10 * MINUTE)
    assert 0 < len(signs(a)) == len(air.log) <= 12


def test_a_recipient_whose_radios_answer_is_lost_speaks_up_itself():
    air = Air()
    a, b = air.team("AB")
    message = a.send(b, TEXT)
    air.run(2 * HOUR)
    air.join(a, b, hops=2)
    b.engine.hear(b.now, "lora", Heard(a.radio, 2, sign=Sign.KNOCK))
    air.drop = lambda sent: sent.sign is Sign.KNOCK or sent.has(Seek)
    air.run(5 * MINUTE)
    assert a.delivered == [message]


def test_mail_follows_a_neighbour_who_has_moved_a_hop_away_within_a_minute():
    air = Air()
    a, b = air.team("AB")
    air.join(a, b)
    a.send(b, "here")
    air.run(20)
    air.join(a, b, hops=1)
    a.send(b, "there")
    air.run(MINUTE)
    assert len(a.delivered) == 2


def test_a_question_that_came_through_a_repeater_is_answered_through_one():
    air = Air()
    a, b = air.team("AB", radio=None)
    air.join(a, b)
    a.chatter()
    air.run(1)
    air.join(a, b, hops=1)
    a.send(b, TEXT)
    air.run(MINUTE)
    assert [sent.transmission.packet.hop_limit for sent in b.sent() if sent.has(Bid)] == [1]


def test_a_far_radio_with_no_daemon_is_tried_less_and_less():
    air = Air()
    a, b = air.team("AB")
    air.join(a, b, hops=2)
    b.stop()
    a.send(b, TEXT, ttl_s=8 * DAY)
    for _ in range(7 * 24):
        b.chatter()
        air.run(HOUR)
    assert mesh_airtime_s(air) < 600


def test_a_relay_that_is_no_better_gets_the_rest_of_a_backlog_once_it_has_met_the_recipient():
    air = Air()
    a, r, b = air.team("ARB")
    for _ in range(40):
        a.send(b, TEXT, ttl_s=2 * DAY)
    air.meet(r, a, 20 * MINUTE)
    assert 12 <= sum(sent.has(Offer) for sent in air.log) <= 20
    for _ in range(3):
        air.meet(b, r, HOUR)
        air.meet(r, a, HOUR)
    assert len(b.inbox) == 40
