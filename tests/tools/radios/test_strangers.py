from collections import Counter

from waypost.tools.radios.air import Air
from waypost.tools.radios.packets import NODEINFO_PORT, POSITION_PORT, TEXT_PORT, Request
from waypost.tools.radios.radio import Radio
from waypost.tools.radios.settings import Settings
from waypost.tools.radios.strangers import CHAT, Crowd

DAY_S = 86400


def settle(air, number=1, seed=0, **settings):
    """One of our radios, its crowd, and the packets that its host gets."""
    radio, heard = Radio(air, number, Settings(**settings)), []
    radio.to_host = lambda packet, snr_db: heard.append(packet)
    return radio, Crowd(air, radio, seed), heard


def test_all_are_heard_from_the_start_and_one_is_never_named():
    radio, crowd, heard = settle(air := Air(0))
    assert [packet.payload.decode() for packet in heard] == [line.text for line in CHAT]
    crowd.be_heard()
    numbers = {each.number for each in crowd.radios.values()}
    assert {packet.sender for packet in heard} == numbers
    air.timeline.run_until(DAY_S)
    assert numbers - radio.keyed == {crowd.radios["silent"].number}


def test_a_reaction_answers_the_text_before_it():
    _, _, (first, reaction, *_) = settle(Air(0))
    assert (first.reply_id, reaction.emoji, reaction.reply_id) == (0, 1, first.id)


def test_the_past_tells_of_the_same_hops_as_the_air_does():
    _, crowd, heard = settle(air := Air(0))
    crowd.be_heard()
    past = {packet.sender: packet.hops for packet in heard}
    heard.clear()
    air.timeline.run_until(DAY_S)
    assert past == {each: min(p.hops for p in heard if p.sender == each) for each in past}
    assert set(past.values()) == {0, 1, 2, 3}


def test_they_broadcast_as_seldom_as_the_firmware():
    _, crowd, heard = settle(air := Air(0))
    heard.clear()
    air.timeline.run_until(DAY_S)
    counts = Counter(each.port for each in heard if each.sender == crowd.radios["twin"].number)
    assert 7 <= counts[NODEINFO_PORT] <= 9 and 22 <= counts[POSITION_PORT] <= 24


def test_they_join_no_two_places():
    air = Air(0)
    (one, _, _), (_, crowd, heard) = settle(air, 1), settle(air, 2)
    one.send(Request(TEXT_PORT, b"anyone?", hop_limit=7))
    air.timeline.run_until(DAY_S)
    assert {each.sender for each in heard} - {2} == {each.number for each in crowd.radios.values()}


def test_one_seed_gives_one_crowd():
    def day(seed):
        _, _, heard = settle(air := Air(0), seed=seed)
        air.timeline.run_until(DAY_S)
        return heard

    assert day(1) == day(1) != day(2)


def test_a_radio_with_no_region_has_heard_nobody():
    radio, crowd, heard = settle(air := Air(0), region="UNSET")
    crowd.be_heard()
    air.timeline.run_until(DAY_S)
    assert (heard, radio.keyed) == ([], frozenset())
