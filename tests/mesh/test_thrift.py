"""Airtime that is not spent: on lists that were overheard, and on floods that can wait."""

import pytest

from tests.mesh.helpers import HOUR, MINUTE, Air
from waypost.mesh import Policy
from waypost.mesh.wire.items import Deliver, Forward, Seek

TEXT = "the north gate is open"


def chatter(air, stations, for_s):
    """Each speaks every ten minutes, in turn."""
    for _ in range(round(for_s / (10 * MINUTE))):
        for station in stations:
            station.chatter()
            air.run(10 * MINUTE / len(stations))


def test_neighbours_who_were_here_for_a_seek_are_not_asked_again():
    air = Air()
    a, b, *crowd = air.team("ABCDEF")
    air.join(a, *crowd)
    chatter(air, crowd, 2 * HOUR)
    a.send(b, TEXT, policy=Policy.DIRECT_ONLY)
    chatter(air, crowd, HOUR)
    assert sum(sent.has(Seek) for sent in air.log) == 1


@pytest.mark.parametrize(
    ("was_near", "options", "waits"),
    [(True, {}, True), (False, {}, False), (True, {"urgent": True}, False),
     (True, {"ttl_s": 2 * HOUR}, False)],
    ids=["roaming", "always far", "urgent", "short-lived"],
)  # fmt: skip
def test_a_wide_flood_waits_only_for_someone_who_may_come_closer(was_near, options, waits):
    air = Air()
    a, r, b = air.team("ARB")
    air.join(r, b, hops=0 if was_near else 3)
    chatter(air, [b], 3 * HOUR)
    air.part(r, b)
    air.run(2 * HOUR)
    a.send(b, TEXT, **options)
    air.meet(r, a)
    air.join(r, b, hops=3)
    chatter(air, [b], 20 * MINUTE)
    assert b.inbox == ([] if waits else [TEXT])
    chatter(air, [b], 3 * HOUR)
    assert b.inbox == [TEXT]


def test_holders_who_hear_the_same_far_radio_give_way():
    air = Air()
    a, b, *relays = air.team("ABCDEF")
    air.join(a, *relays)
    a.send(b, TEXT)
    air.run(10 * MINUTE)
    assert sum(len(relay.engine.holdings()) for relay in relays) >= 3
    for holder in (a, *relays):
        air.join(holder, b, hops=1)
    b.stop()
    b.chatter()
    air.run(MINUTE)
    assert 1 <= sum(sent.has(Forward) or sent.has(Deliver) for sent in air.log[1:]) <= 2


@pytest.mark.parametrize("repeater_runs_waypost", [True, False])
def test_a_far_relay_is_sought_only_if_no_neighbour_will_do(repeater_runs_waypost):
    air = Air()
    a, b, near, far = air.team(["A", "B", "Near", "Far"])
    air.join(a, far, hops=1)
    chatter(air, [far], 3 * HOUR)
    air.part(a, far)
    a.send(b, TEXT)
    air.run(HOUR)
    air.log.clear()
    air.join(a, far, hops=1)
    if repeater_runs_waypost:
        air.join(a, near)
    far.chatter()
    air.run(MINUTE)
    assert a.relays == [(near if repeater_runs_waypost else far).key]
    assert any(sent.transmission.packet.hop_limit for sent in a.sent()) != repeater_runs_waypost


@pytest.mark.parametrize(("is_quiet_neighbour", "first"), [(False, Seek), (True, Deliver)])
def test_where_radios_chatter_someone_never_heard_is_sought_first(is_quiet_neighbour, first):
    air = Air()
    a, b, talker = air.team("ABC")
    air.join(a, b)
    if is_quiet_neighbour:
        b.send(a, "hello")
    air.join(a, talker)
    chatter(air, [talker], 3 * HOUR)
    air.log.clear()
    a.send(b, TEXT, policy=Policy.DIRECT_ONLY)
    air.run(MINUTE)
    assert air.log[0].has(first)
    assert b.inbox == [TEXT]


def test_where_radios_chatter_a_relay_is_not_asked_for_a_receipt_but_brings_it():
    air = Air()
    a, r, b = air.team("ARB")
    air.join(a, r)
    chatter(air, [r], 3 * HOUR)
    message = a.send(b, TEXT)
    chatter(air, [r], 20 * MINUTE)
    air.part(a, r)
    air.meet(b, r, for_s=HOUR)
    air.log.clear()
    air.meet(r, a)
    assert air.log == []
    air.meet(a, r)
    assert a.delivered == [message]


@pytest.mark.parametrize(("meetings", "copies"), [(5, 0), (12, 1)])
def test_a_relay_passes_a_copy_only_to_one_that_is_clearly_better(meetings, copies):
    air = Air()
    a, r, other, b = air.team("AROB")
    for meeting in range(12):
        for station, count in (r, 4), (other, meetings):
            if meeting >= 12 - count:
                air.meet(b, station)
        air.run(HOUR)
    a.send(b, TEXT)
    air.meet(r, a)
    air.meet(other, r)
    assert len(other.engine.holdings()) == copies


def test_a_flood_that_was_put_off_does_not_strand_mail_for_a_radio_that_then_falls_quiet():
    air = Air()
    a, r, b = air.team("ARB")
    air.join(r, b)
    chatter(air, [b], HOUR)
    air.part(r, b)
    a.send(b, TEXT)
    air.meet(r, a)
    air.join(r, b, hops=3)
    b.chatter()
    air.run(MINUTE)
    assert b.inbox == []
    air.run(10 * HOUR)
    assert b.inbox == [TEXT]
