import pytest

from tests.daemon.helpers import START_WALL
from waypost.daemon.authority import DAY_S, OWNER
from waypost.daemon.config import Airtime
from waypost.mesh import MAX_BODY_BYTES, Heard, Outgoing
from waypost.providers.contract.errors import Refusal


def test_a_relay_carries_mail_and_its_receipt_through_power_cuts(world):
    ana, relay, ben = world.team("Ana", "Relay", "Ben")
    message = ana.send("Ben", "the north gate is open")
    assert ana.state(message) == "pending"
    world.meet(ana, relay, for_s=60)
    assert ana.call("trace", id=message)["recipients"][0]["holders"] == ["Relay"]
    relay.power_cut(dark_s=600)
    world.meet(relay, ben, for_s=60)
    assert (ben.texts(), relay.texts()) == (["the north gate is open"], [])
    assert ana.state(message) == "relay_custody"
    relay.power_cut()
    ana.power_cut()
    world.meet(relay, ana, for_s=60)
    assert ana.state(message) == "delivered"
    assert relay.core.post.engine.holdings() == []


def test_only_a_receipt_means_delivered_and_a_late_one_still_counts(world):
    ana, relay, ben = world.team("Ana", "Relay", "Ben")
    message = ana.send("Ben", "at camp", ttl_s=1800)
    world.meet(ana, relay, for_s=60)
    world.meet(relay, ben, for_s=60)
    for _, sender, transmission in list(world.aired):  # As a neighbour's radio would repeat them.
        if sender is ana:
            ana.hear(Heard(ben.number, 1, transmission.packet.frame))
    world.run(600)
    assert ana.state(message) == "relay_custody"
    world.run(1800)
    assert ana.state(message) == "expired"
    world.meet(relay, ana, for_s=60)
    assert (ana.state(message), ben.texts()) == ("delivered", ["at camp"])


def test_equal_texts_at_one_instant_are_two_and_repeats_add_none(world):
    ana, ben = world.team("Ana", "Ben")
    ana.do(
        lambda core: [
            core.executor.submit(OWNER, "message.send", {"to": "Ben", "text": "OK"}) for _ in "12"
        ]
    )
    world.meet(ana, ben, for_s=60)
    ben.power_cut()
    for _, _, transmission in list(world.aired):
        ben.hear(Heard(ana.number, 0, transmission.packet.frame))
    assert ben.texts() == ["OK", "OK"]


def test_spent_airtime_holds_mail_back_even_across_a_power_cut(world):
    ana, ben = world.node("Ana", airtime=Airtime(own=3)), world.node("Ben")
    ana.trust(ben)
    ben.trust(ana)
    messages = [ana.send("Ben", f"reading number {number} of the day") for number in range(12)]
    world.meet(ana, ben)
    world.run(600)
    ana.power_cut(dark_s=7200)
    world.meet(ana, ben)
    world.run(600)
    assert 0 < sum(each.charges.get("owner", 0) for _, by, each in world.aired if by is ana) <= 3
    assert any("airtime budget" in message["reason"] for message in ana.call("mail.outbox"))
    world.run(8 * 3600)
    assert {ana.state(message) for message in messages} == {"delivered"}


def test_revoking_the_relay_grant_stops_custody(world):
    ana, relay, _ = world.team("Ana", "Relay", "Ben")
    (grant,) = (each for each in relay.call("grant.list") if each["action"] == "mesh.relay")
    relay.call("grant.revoke", id=grant["id"])
    message = ana.send("Ben", "hello")
    world.meet(ana, relay, for_s=300)
    assert ana.state(message) == "pending"


def test_junk_from_the_air_is_counted_and_not_recorded(world):
    ana = world.node("Ana")
    length = ana.core.record.length
    for first in range(256):
        ana.hear(Heard(7, 0, bytes([first]) * (first % 200)))
    assert ana.core.record.length == length
    assert ana.core.post.engine.counters.total() >= 256


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ({"text": " "}, "empty"),
        ({"text": "ж" * (MAX_BODY_BYTES // 2 + 1)}, f"{MAX_BODY_BYTES + 2} bytes"),
        ({"text": "\udcff"}, "not UTF-8"),
        ({"text": "x", "ttl_s": 1e9}, "at most 30 days"),
        ({"text": "x", "ttl_s": -1}, "ttl_s"),
        ({}, "text: is required"),
    ],
)
def test_a_bad_message_leaves_no_trace(world, args, cause):
    ana, _ = world.team("Ana", "Ben")
    length = ana.core.record.length
    with pytest.raises(Refusal, match=cause):
        ana.act("message.send", to="Ben", **args)
    assert ana.core.record.length == length


def test_a_bundle_of_an_unknown_type_is_delivered_only_once_it_can_be_read(world, ana):
    maya, taken = world.nodes[1], []
    parcel = Outgoing(id="new", to=(maya.identity.key,), payer="owner", content=900, data=b"x")
    ana.do(lambda core: core.post.send(parcel))
    world.meet(ana, maya, for_s=3600)
    assert maya.core.post.engine.counters["unknown_content"]
    assert [event.kind for event in ana.core.record.stream("new")] == ["mesh.sealed"]
    maya.core.post.receive(900, lambda fact, event: taken.append(fact.data))
    world.meet(ana, maya, for_s=6 * 3600)
    assert (taken, ana.core.record.stream("new")[-1].kind) == ([b"x"], "mesh.delivered")


def test_mail_keeps_its_life_through_a_restart_in_1970(world):
    ana, _ = world.team("Ana", "Ben")
    ana.trusted = True
    message = ana.send("Ben", "hi", ttl_s=1800)
    ana.trusted, ana.wall_error = False, -START_WALL
    ana.power_cut(dark_s=600)
    assert not ana.call("clock.show")["trusted"]
    ana.trusted, ana.wall_error = True, 0
    world.run(1100)
    assert ana.state(message) == "pending"
    world.run(200)
    assert ana.state(message) == "expired"


def test_mail_from_2069_moves_no_clock_and_no_expiry(world):
    hub, ben, _ = world.team("Hub", "Ben", "Cleo")
    waiting = hub.send("Cleo", "later", policy="direct-only")
    ben.trusted, ben.wall_error = True, 42 * 365 * DAY_S
    ben.send("Hub", "hi")
    world.meet(ben, hub, for_s=60)
    ben.wall_error = 0
    ben.send("Hub", "corrected")
    world.meet(ben, hub, for_s=60)
    assert hub.texts() == ["hi", "corrected"]
    (cleo,) = hub.call("trace", id=waiting)["recipients"]
    assert cleo["expires_in_s"] == pytest.approx(DAY_S - 120)
