"""Between a sender and a recipient, with nobody else about."""

import os
from dataclasses import replace

import pytest

from tests.mesh.helpers import DAY, HOUR, MINUTE, SHORT_TURBO, Air
from waypost.mesh import MAX_BODY_BYTES, Content, Engine, LinkKind, SendError, Wait, facts, rows_in
from waypost.mesh.state import marks
from waypost.mesh.wire.items import Deliver, Receipt

NINE_O_CLOCK = 1_800_000_000 // DAY * DAY + 9 * HOUR


@pytest.fixture
def air():
    return Air()


@pytest.fixture
def pair(air):
    a, b = air.team("AB")
    air.join(a, b)
    return a, b


def test_neighbours_need_two_frames_and_then_fall_idle(air, pair):
    a, b = pair
    for text in ("at camp", "still here"):
        message = a.send(b, text)
        air.run(DAY)
        assert b.inbox[-1] == text
        assert a.delivered[-1] == message
    assert [type(item) for sent in air.log for item in sent.items] == [Deliver, Receipt] * 2
    assert [sent.transmission.packet.hop_limit for sent in air.log] == [0] * 4
    assert a.engine.wake_at() is b.engine.wake_at() is None


def test_an_idle_node_neither_wakes_nor_reports_nor_transmits(air, pair):
    a, b = pair
    b.chatter()
    air.run(DAY)
    assert (a.engine.wake_at(), a.facts, air.log) == (None, [], [])


def test_a_message_is_unconfirmed_until_its_receipt_comes(air, pair):
    a, b = pair
    air.drop = lambda sent: sent.station is b
    message = a.send(b, "at camp")
    air.run(5)
    a.hear(air.log[0].transmission.packet.frame)  # a neighbour repeats it
    air.run(10 * MINUTE)
    assert (b.inbox, a.delivered) == (["at camp"], [])
    air.drop = lambda sent: False
    b.chatter()
    air.run(MINUTE)
    assert (b.inbox, a.delivered) == (["at camp"], [message])


def test_the_same_words_at_the_same_instant_are_two_messages(air, pair):
    a, b = pair
    a.send(b, "OK", wall_time=NINE_O_CLOCK)
    a.send(b, "OK", wall_time=NINE_O_CLOCK)
    air.run(MINUTE)
    for sent in a.sent():
        b.hear(sent.transmission.packet.frame)
    assert b.inbox == ["OK", "OK"]


def test_a_replay_after_a_restart_and_an_echo_add_nothing(air, pair):
    a, b = pair
    a.send(b, "form 213")
    air.run(40 * MINUTE)
    a.restart(keep_hints=False)
    b.restart(keep_hints=False)
    frame = a.sent()[0].transmission.packet.frame
    b.hear(frame)
    a.hear(frame)
    air.run(MINUTE)
    assert (b.inbox, a.inbox, len(a.delivered)) == (["form 213"], [], 1)
    assert b.sent()[-1].has(Receipt)


def test_a_start_reads_no_marks_and_a_replay_only_its_senders(air):
    a, b, c = air.team("ABC")
    air.join(a, b)
    air.join(c, b)
    for sender in (a, c):
        sender.send(b, "hello")
        air.run(MINUTE)
    read = []

    def rows(prefix):
        read.extend(found := rows_in(b.rows)(prefix))
        return found

    b.engine = Engine(b.identity, os.urandom, rows, b.settings)
    assert (len(b.rows), read) == (2, [])
    b.connect("lora", LinkKind.RADIO)
    b.hear(a.sent()[0].transmission.packet.frame)
    assert (len(read), b.engine.counters["duplicates"]) == (1, 1)


def test_a_replay_from_below_the_floor_gets_neither_inbox_nor_receipt(air, pair, monkeypatch):
    monkeypatch.setattr(marks, "MAX_MARKS_PER_SENDER", 3)
    a, b = pair
    for number in range(6):
        a.send(b, str(number))
        air.run(MINUTE)
    b.restart()
    b.hear(a.sent()[0].transmission.packet.frame)
    air.run(MINUTE)
    assert (len(b.inbox), len(b.sent())) == (6, 6)
    assert len(b.rows) == 3 + 1


def test_each_era_has_its_own_floor_and_no_replay_gets_past_any(air, pair, monkeypatch):
    monkeypatch.setattr(marks, "MAX_MARKS_PER_SENDER", 1)
    monkeypatch.setattr(marks, "MAX_ERAS_PER_SENDER", 3)
    a, b = pair
    for era in (0, 9000, 300, 20_000, 1 << 28):
        a.rows, a.settings = {}, replace(a.settings, era=era)
        a.restart()
        for _ in range(3):
            a.send(b, "the same words")
            air.run(MINUTE)
    assert len({fact.sequence for fact in b.told(facts.Received)}) == len(a.delivered) == 15
    b.restart()
    for sent in a.sent():
        b.hear(sent.transmission.packet.frame)
    assert len(b.inbox) == 15


@pytest.mark.parametrize("text", ["ж" * 150, "🏕" * 60, "", "a|b\n" * 150])
def test_any_text_comes_back_identical(air, pair, text):
    a, b = pair
    a.send(b, text)
    air.run(2 * MINUTE)
    assert b.inbox == [text]


def test_other_content_is_carried_as_bytes(air, pair):
    a, b = pair
    a.send(b, content=Content.RECORD, data=b"\x00\xff")
    a.send(b, content=900, data=b"later")
    air.run(MINUTE)
    received = [(fact.content, fact.data) for fact in b.told(facts.Received)]
    assert received == [(Content.RECORD, b"\x00\xff"), (900, b"later")]


def test_messages_that_arrive_reversed_still_show_their_order_and_times(air):
    a, b = air.team("AB")
    a.send(b, "bridge open", wall_time=NINE_O_CLOCK)
    air.run(HOUR)
    a.send(b, "bridge closed", wall_time=NINE_O_CLOCK + HOUR + 30)
    air.run(5 * HOUR)
    b.engine.unpack_from_courier(b.now, reversed(a.engine.pack_for_courier(a.now)))
    b.poll()
    assert b.inbox == ["bridge closed", "bridge open"]
    in_order = sorted(b.told(facts.Received), key=lambda fact: fact.sequence)
    assert [(fact.text, fact.written_at) for fact in in_order] == [
        ("bridge open", NINE_O_CLOCK),
        ("bridge closed", NINE_O_CLOCK + HOUR),
    ]


@pytest.mark.parametrize("wall_time", [None, 0, 99 * 365.25 * DAY])
def test_a_wrong_clock_only_loses_the_stamp(air, pair, wall_time):
    a, b = pair
    b.clock_offset = 50 * 365 * DAY
    b.send(a, "hi", wall_time=wall_time)
    air.run(MINUTE)
    b.send(a, "corrected", wall_time=NINE_O_CLOCK)
    air.run(MINUTE)
    assert [fact.written_at for fact in a.told(facts.Received)] == [None, NINE_O_CLOCK]
    assert len(b.delivered) == 2


def test_retries_to_someone_absent_back_off_across_restarts_and_end_at_expiry(air):
    a, b = air.team("AB")
    message = a.send(b, "anyone?", ttl_s=72 * HOUR)
    for _ in range(2):
        air.run(DAY)
        tries = a.progress(message).tries
        a.restart()
        assert a.progress(message).tries == tries
    assert a.progress(message).reason is Wait.OUT_OF_REACH
    air.run(2 * DAY)
    after_restart = [sent for sent in air.log if 0 <= sent.at - 1000 - DAY < HOUR]
    assert 1 <= len(after_restart) <= 2
    assert 20 < len(air.log) < 100
    assert air.log[-1].at < 1000 + 72 * HOUR
    assert [type(fact) for fact in a.facts] == [facts.Sealed, facts.Expired]
    assert a.engine.wake_at() is None


def test_a_radio_with_no_daemon_is_not_hammered(air, pair):
    a, b = pair
    b.stop()
    message = a.send(b, "hello?")
    for _ in range(6 * 60):
        b.chatter()
        air.run(MINUTE)
    assert sum(sent.has(Deliver) for sent in air.log) < 30
    assert a.progress(message).reason is Wait.NO_ANSWER


def test_a_late_receipt_turns_expired_into_delivered(air, pair):
    a, b = pair
    air.drop = lambda sent: sent.station is b
    message = a.send(b, "late", ttl_s=MINUTE)
    air.run(HOUR)
    a.restart()
    a.hear(b.sent()[0].transmission.packet.frame)
    assert [type(fact) for fact in a.facts] == [facts.Sealed, facts.Expired, facts.Delivered]
    assert a.delivered == [message]


def test_gaps_are_filled_at_the_next_meeting(air):
    a, b = air.team("AB")
    for number in range(1, 6):
        a.send(b, str(number))
    air.run(HOUR)
    digests = [bytes.fromhex(fact.bundle) for fact in a.told(facts.Sealed)]
    lost = digests[1], digests[3]
    air.drop = lambda sent: sent.has(Deliver) and sent.items[-1].bundle.digest in lost
    air.meet(b, a, 5 * MINUTE)
    assert sorted(b.inbox) == ["1", "3", "5"]
    assert len(a.delivered) == 3
    air.drop = lambda sent: False
    air.run(HOUR)
    air.meet(b, a)
    assert sorted(b.inbox) == ["1", "2", "3", "4", "5"]
    assert len(a.delivered) == 5


@pytest.mark.parametrize("unicast", ["private", "broken"])
def test_delivery_does_not_depend_on_the_carrier(air, pair, unicast):
    a, b = pair
    air.unicast = unicast
    message = a.send(b, "through")
    air.run(2 * MINUTE)
    assert a.delivered == [message]


def test_a_silent_recipient_behind_repeaters_is_found_and_its_distance_remembered(air):
    a, b = air.team("AB")
    air.join(a, b, hops=2)
    a.send(b, "far")
    air.run(2 * MINUTE)
    assert len(a.delivered) == 1
    air.run(DAY)
    air.log.clear()
    a.send(b, "again")
    air.run(MINUTE)
    assert [sent.transmission.packet.hop_limit for sent in air.log] == [2, 2]


@pytest.mark.parametrize("seed", range(10))
def test_long_and_short_mail_crosses_two_lossy_hops_in_five_minutes(seed):
    air = Air(seed, SHORT_TURBO, loss=0.2)
    a, b = air.team("AB")
    air.join(a, b, hops=1)
    for size in (20, 2000, 80, 600, 150):
        a.send(b, content=Content.RECORD, data=air.random.randbytes(size))
    air.run(5 * MINUTE)
    assert len(a.delivered) == 5


def test_a_refused_packet_is_tried_again(air, pair):
    a, b = pair
    air.refuse = lambda sent: sent.at < 1020
    message = a.send(b, "queue full")
    air.run(MINUTE)
    assert a.delivered == [message]


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"text": "ж" * (MAX_BODY_BYTES // 2 + 1)}, "split it"),
        ({"text": "\udc80"}, "not valid Unicode"),
        ({"text": "x", "data": b"x"}, "content type"),
        ({"ttl_s": 31 * DAY}, "30 days"),
        ({"ttl_s": float("nan")}, "30 days"),
        ({"group": "g" * 65}, "group's name"),
    ],
)
def test_a_bad_message_is_refused_whole(pair, options, complaint):
    a, b = pair
    with pytest.raises(SendError, match=complaint):
        a.send(b, **options)
    a.poll()
    assert a.facts == []


def test_one_unknown_member_refuses_the_whole_message(air, pair):
    a, b = pair
    with pytest.raises(SendError, match="not a contact"):
        a.send([b, air.station("C")], "hello")
    assert a.engine.wake_at() is None


def test_a_message_counts_as_waiting_from_the_moment_that_it_is_taken(pair):
    a, b = pair
    first, second = a.message(b, "one"), a.message(b, "two")
    a.engine.send(a.now, first)
    assert a.engine.wake_at() == a.now
    with pytest.raises(SendError, match="already on its way"):
        a.engine.send(a.now, first)
    assert a.engine.load().own_bundles == 1
    a.engine.send(a.now, second)
    assert a.engine.cancel(a.now, second.id)
    a.poll()
    assert [type(fact) for fact in a.facts] == [facts.Sealed, facts.Sealed, facts.Cancelled]
