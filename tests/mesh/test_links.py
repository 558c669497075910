"""Several links at once, couriers, and the ranking of routes."""

import pytest

from tests.mesh.helpers import HOUR, MINUTE, Air
from waypost.mesh import LinkKind, Policy, Wait


@pytest.fixture
def air():
    return Air()


def wire(air, link, kind, *stations):
    air.join(*stations, link=link)
    for station in stations:
        station.connect(link, kind)
    air.run(10)


def carry_file(source, target):
    assert (
        target.engine.unpack_from_courier(target.now, source.engine.pack_for_courier(source.now))
        == 0
    )
    target.poll()


def test_the_free_link_is_used_until_it_fails(air):
    a, b = air.team("AB")
    air.join(a, b)
    wire(air, "lan", LinkKind.LAN, a, b)
    a.send(b, "by wire")
    air.run(MINUTE)
    assert (len(a.delivered), a.sent("lora")) == (1, [])
    air.part(a, b, link="lan")
    a.send(b, "by radio")
    air.run(30)
    assert len(a.delivered) == 2


def test_a_broker_carries_nothing_unless_the_policy_says_so(air):
    a, b = air.team("AB")
    a.engine.link_down(a.now, "lora")
    wire(air, "mqtt", LinkKind.BROKER, a, b)
    air.log.clear()
    private = a.send(b, "private", policy=Policy.COMMUNITY_RELAY)
    air.run(HOUR)
    assert (air.log, a.progress(private).reason) == ([], Wait.NO_LINK)
    a.send(b, "public", policy=Policy.INFRASTRUCTURE)
    air.run(MINUTE)
    assert b.inbox == ["public"]


def test_mail_crosses_a_radio_a_broker_and_a_file_and_its_receipt_returns(air):
    a, h1, h2, b = air.team(["A", "H1", "H2", "B"])
    air.join(a, h1)
    wire(air, "mqtt", LinkKind.BROKER, h1, h2)
    message = a.send(b, "all the way", policy=Policy.INFRASTRUCTURE)
    air.run(2 * MINUTE)
    for _ in range(2):
        carry_file(h2, b)
    b.restart(keep_hints=False)
    carry_file(b, h2)
    air.run(2 * MINUTE)
    assert (b.inbox, a.delivered) == (["all the way"], [message])


def test_a_courier_takes_no_direct_only_mail_and_damage_spoils_only_its_frame(air):
    a, r, b = air.team("ARB")
    a.send(b, "hand to hand", policy=Policy.DIRECT_ONLY)
    a.send(b, "any way")
    (frame,) = a.engine.pack_for_courier(a.now)
    assert r.engine.unpack_from_courier(r.now, [frame[:9], b"\xff", frame]) == 2
    air.meet(b, r)
    assert b.inbox == ["any way"]


def test_a_backlog_flows_over_a_lan_without_repeats(air):
    a, b = air.team("AB")
    wire(air, "lan", LinkKind.LAN, a, b)
    for number in range(1000):
        a.engine.send(a.now, a.message(b, str(number)))
    air.run(1)
    assert b.inbox == [str(number) for number in range(1000)]
    assert (len(a.delivered), b.engine.counters["duplicates"], a.sent("lora")) == (1000, 0, [])


def test_a_backlog_for_someone_absent_costs_no_more_tries_than_one_message(air):
    a, b = air.team("AB")
    for number in range(1000):
        a.engine.send(a.now, a.message(b, str(number)))
    air.run(HOUR)
    assert len(air.log) < 12


def test_routes_are_ranked_and_each_refusal_is_explained(air):
    a, r, b = air.team("ARB")
    wire(air, "mqtt", LinkKind.BROKER, a, b)
    air.meet(r, a)

    def routes(policy):
        found = a.engine.routes(a.now, a.message(b, "which way?", policy=policy))
        return [
            (route.link, route.relay, (route.refusal or "").rpartition(" ")[2]) for route in found
        ]

    assert routes(Policy.INFRASTRUCTURE) == [
        ("mqtt", None, ""),
        ("lora", r.key, ""),
        ("lora", None, ""),
    ]
    assert routes(Policy.DIRECT_ONLY) == [
        ("lora", None, ""),
        ("mqtt", None, "infrastructure"),
        ("lora", r.key, "trusted-relay"),
    ]
    assert {(each.link, each.key) for each in a.engine.neighbours()} == {
        ("lora", r.key),
        ("mqtt", b.key),
    }
