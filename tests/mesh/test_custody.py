"""Mail that needs a relay."""

import pytest

from tests.mesh.helpers import DAY, HOUR, MINUTE, Air
from waypost.mesh import Heard, Policy, RelayFor, Router, Settings, Wait, facts, routing
from waypost.mesh.wire.items import Ended, Offer, Seek, Verdict

TEXT = "the north gate is open"


@pytest.fixture
def air():
    return Air()


@pytest.mark.parametrize("speaker", ["holder", "other"])
@pytest.mark.parametrize("radio", ["true", None, 4242], ids=["radio", "no radio", "stale radio"])
@pytest.mark.parametrize("acquainted", [True, False], ids=["team", "relay unknown to recipient"])
@pytest.mark.parametrize("restart", [False, True], ids=["running", "restarted"])
@pytest.mark.parametrize("apart_s", [5, 3 * HOUR])
@pytest.mark.parametrize("unicast", ["overheard", "private"])
def test_each_hand_over_follows_one_packet_within_a_minute(
    air, speaker, radio, acquainted, restart, apart_s, unicast
):
    air.unicast = unicast
    a, r, b = (air.station(name) for name in "ARB")
    for one, other in [(a, r), (a, b), *[(r, b)] * acquainted]:
        one.trust(other, radio=radio)
        other.trust(one, radio=radio)

    def meet(holder, other, either_may_speak=False):
        air.run(apart_s)
        if restart:
            holder.restart(keep_hints=False)
            other.restart(keep_hints=False)
            air.run(apart_s)
        holder_speaks = either_may_speak and speaker == "holder"
        air.meet(*((holder, other) if holder_speaks else (other, holder)))

    message = a.send(b, TEXT)
    meet(a, r)
    assert a.relays == [r.key]
    meet(r, b)
    assert (b.inbox, a.delivered) == ([TEXT], [])
    meet(r, a, either_may_speak=True)
    assert a.delivered == [message]
    assert r.engine.holdings() == []


@pytest.mark.parametrize("radio", ["true", None, 4242])
@pytest.mark.parametrize("speaker", [0, 1])
def test_the_recipient_brings_the_receipt_itself(air, radio, speaker):
    a, r, b = air.team("ARB", radio)
    message = a.send(b, TEXT)
    air.meet(r, a)
    air.meet(b, r)
    a.restart(keep_hints=False)
    b.restart(keep_hints=False)
    air.run(HOUR)
    air.meet(*[(a, b), (b, a)][speaker])
    assert (a.delivered, b.inbox) == ([message], [TEXT])


def test_a_silent_chain_carries_mail_and_its_receipt(air):
    a, r, b = air.team("ARB", radio=None)
    air.join(a, r)
    air.join(r, b)
    message = a.send(b, TEXT)
    air.run(MINUTE)
    assert a.delivered == [message]
    air.run(HOUR)
    assert [station.engine.wake_at() for station in (a, r, b)] == [None] * 3


def test_the_text_is_never_on_the_air_or_in_a_row(air):
    a, r, b = air.team("ARB")
    secret = bytes(range(40, 80))
    a.send(b, content=4, data=secret)
    air.meet(r, a)
    assert len(r.engine.holdings()) == 1
    air.meet(b, r)
    assert b.told(facts.Received)[0].data == secret
    writes = [row for s in (a, r, b) for fact in s.facts for row in fact.writes.values() if row]
    frames = [sent.transmission.packet.frame for sent in air.log]
    assert not any(secret[:8] in data for data in writes + frames)


def test_custody_is_reported_with_the_frame_that_promises_it_or_earlier(air):
    a, r, b = air.team("ARB")
    rows_at_verdict = []
    air.drop = lambda sent: sent.has(Verdict) and rows_at_verdict.append(len(r.rows))
    a.send(b, TEXT)
    air.meet(r, a)
    assert rows_at_verdict == [1]


def test_a_lost_verdict_is_asked_for_again(air):
    a, r, b = air.team("ARB")
    air.drop = lambda sent: sent.has(Verdict)
    message = a.send(b, TEXT)
    air.meet(r, a, 5 * MINUTE)
    assert a.relays == []
    air.drop = lambda sent: False
    air.run(HOUR)
    air.meet(r, a)
    assert (a.relays, len(r.told(facts.CustodyTaken))) == ([r.key], 1)
    assert a.progress(message).reason is Wait.WITH_RELAY


def test_a_relay_that_vanishes_is_replaced(air):
    a, h1, h2, b = air.team(["A", "H1", "H2", "B"])
    message = a.send(b, TEXT)
    air.meet(h1, a)
    h1.stop()
    air.join(a, h2)
    air.run(4.5 * HOUR)
    air.part(a, h2)
    assert a.progress(message).relays == (h1.key, h2.key)
    air.meet(b, h2)
    air.meet(h2, a)
    assert a.delivered == [message]


def test_a_relay_keeps_mail_for_its_life_by_its_own_clock(air):
    a, r, b = air.team("ARB")
    a.clock_offset = 40 * 365 * DAY
    a.send(b, TEXT, wall_time=0, ttl_s=DAY)
    air.meet(r, a)
    air.run(12 * HOUR)
    r.restart(keep_hints=False)
    air.run(12 * HOUR - 2 * MINUTE)
    assert len(r.engine.holdings()) == 1
    air.run(1.1 * HOUR)
    assert [fact.reason for fact in r.told(facts.Released)] == ["expired"]
    assert (r.rows, r.engine.wake_at()) == ({}, None)


def test_a_later_copy_goes_only_to_a_better_relay(air):
    a, first, stranger_to_b, friend_of_b, b = air.team(["A", "R1", "R2", "R3", "B"])
    for _ in range(3):
        air.meet(b, friend_of_b)
        air.run(HOUR)
    a.send(b, TEXT)
    for relay in (first, stranger_to_b, friend_of_b):
        air.meet(relay, a)
    assert a.relays == [first.key, friend_of_b.key]


def test_copies_are_bounded_even_when_each_relay_is_better_than_the_last(air):
    a, b, *relays = air.team([f"N{number}" for number in range(26)])
    for meetings, relay in enumerate(relays):
        for _ in range(meetings):
            air.meet(b, relay, 1)
            air.run(1800)
    a.send(b, TEXT)
    for relay in relays:
        air.join(relay, a, *relays[: relays.index(relay)])
        relay.chatter()
        air.run(2 * MINUTE)
    assert 2 < sum(len(relay.engine.holdings()) for relay in relays) < routing.COPIES


@pytest.mark.parametrize(
    ("router", "copies"), [(Router.DIRECT, 0), (Router.WAYPOST, 4), (Router.EPIDEMIC, 7)]
)
def test_routers_differ_in_how_many_copies_they_make(air, router, copies):
    a, b, *relays = air.team("ABCDEFGHI", router=router)
    air.join(a, *relays)
    a.send(b, TEXT)
    air.run(10 * MINUTE)
    assert sum(len(relay.engine.holdings()) for relay in relays) == copies
    air.join(a, b, *relays)
    for station in (b, *relays):
        station.chatter()
        air.run(MINUTE)
    assert (b.inbox, len(a.delivered)) == ([TEXT], 1)
    assert not any(relay.engine.holdings() for relay in relays)


@pytest.mark.parametrize(
    ("policy", "relay_for", "a_knows_r", "r_knows_a", "carried"),
    [
        (Policy.DIRECT_ONLY, RelayFor.EVERYONE, True, True, False),
        (Policy.TRUSTED_RELAY, RelayFor.NOBODY, True, True, False),
        (Policy.TRUSTED_RELAY, RelayFor.EVERYONE, False, True, False),
        (Policy.TRUSTED_RELAY, RelayFor.EVERYONE, False, False, False),
        (Policy.COMMUNITY_RELAY, RelayFor.CONTACTS, True, False, False),
        (Policy.COMMUNITY_RELAY, RelayFor.CONTACTS, False, True, True),
        (Policy.COMMUNITY_RELAY, RelayFor.EVERYONE, True, False, True),
        (Policy.COMMUNITY_RELAY, RelayFor.EVERYONE, False, False, True),
    ],
)
def test_both_sides_must_agree_to_relaying(air, policy, relay_for, a_knows_r, r_knows_a, carried):
    a, b = air.team("AB")
    r = air.station("R", relay_for=relay_for)
    a.trust(*[r] * a_knows_r)
    r.trust(*[a] * r_knows_a)
    a.send(b, TEXT, policy=policy)
    air.meet(r, a)
    air.meet(b, r)
    assert (a.relays, b.inbox) == (([r.key], [TEXT]) if carried else ([], []))


def test_a_town_of_stock_radios_draws_few_probes(air):
    a, b = air.team("AB", radio=None)
    a.send(b, TEXT)
    air.run(2 * HOUR)
    air.log.clear()
    for number in range(720):
        a.hear(None, radio=5000 + number % 200)
        air.run(5)
    assert 0 < sum(sent.has(Seek) for sent in air.log) <= 40


@pytest.mark.parametrize("hops", [0, 2], ids=["neighbours", "behind repeaters"])
@pytest.mark.parametrize("every_s", [3, 20])
def test_passing_stock_radios_do_not_delay_a_hand_over(air, hops, every_s):
    a, r, b = air.team("ARB", radio=None)

    def meet_after_a_crowd(holder, other):
        for _ in range(420 // every_s):
            holder.engine.hear(holder.now, "lora", Heard(next(air.numbers), hops))
            holder.poll()
            air.run(every_s)
        air.meet(other, holder)

    message = a.send(b, TEXT)
    air.run(5 * HOUR)
    meet_after_a_crowd(a, r)
    assert a.relays == [r.key]
    air.run(5 * HOUR)
    meet_after_a_crowd(r, b)
    assert b.inbox == [TEXT]
    meet_after_a_crowd(b, a)
    assert a.delivered == [message]


def test_a_full_relay_is_offered_less_and_less_but_is_used_once_it_has_room(air):
    a, r, b = air.team("ARB")
    r.engine.configure(Settings(relay_bytes=0))
    for _ in range(10):
        a.send(b, TEXT, ttl_s=2 * DAY)
    for _ in range(36):
        air.meet(r, a, 5 * MINUTE)
        air.run(15 * MINUTE)
    assert 3 <= sum(sent.has(Offer) for sent in air.log) <= 10
    a.send(b, TEXT, urgent=True)
    air.meet(r, a)
    assert a.relays == [r.key]
    r.engine.configure(Settings())
    air.run(6 * HOUR)
    air.meet(r, a, 5 * MINUTE)
    assert len(r.engine.holdings()) == 11


def test_a_relay_that_refuses_a_long_bundle_is_still_offered_a_short_one(air):
    a, r, b = air.team("ARB", relay_bytes=1000)
    a.send(b, content=4, data=bytes(2000))
    short = a.send(b, TEXT)
    air.meet(r, a)
    assert [fact.message for fact in a.told(facts.HandedOver)] == [short]


def test_a_full_quota_makes_room_by_dropping_what_its_recipient_could_not_open(air):
    a, r, b = air.team("ARB", contact_bytes=1000)
    stranger = air.station("S")
    a.trust(stranger)
    a.send(stranger, content=4, data=bytes(700))
    air.meet(r, a)
    air.meet(stranger, r)
    wanted = a.send(b, content=4, data=bytes(700))
    air.run(HOUR)
    air.meet(r, a)
    assert a.progress(wanted).relays == (r.key,)
    assert [fact.reason for fact in r.told(facts.Released)] == ["evicted"]


def test_a_full_relay_does_not_outbid_one_with_room(air):
    a, full, spare, b = air.team(["A", "Full", "Spare", "B"])
    full.engine.configure(Settings(relay_bytes=0))
    air.join(a, full, spare)
    for _ in range(8):
        air.meet(b, full)
        a.chatter()
        air.run(HOUR)
    a.send(b, TEXT)
    air.run(MINUTE)
    assert a.relays == [spare.key]


def test_a_relay_carries_a_bundle_whose_tag_an_ended_one_had(air):
    a, r, b = air.team("ARB")
    a.send(b, TEXT)
    [held] = a.engine._node.store
    r.engine._board.endings.remember(held.bundle.tag + bytes(9), Ended(False, bytes(12)))
    for _meeting in range(3):
        air.meet(r, a, for_s=10 * MINUTE)
        air.run(HOUR)
    assert a.relays == [r.key]
    air.meet(b, r)
    assert b.inbox == [TEXT]
