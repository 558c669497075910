from datetime import UTC, datetime
from itertools import combinations, pairwise

import pytest

from tests.daemon.helpers import START_WALL
from waypost.daemon.kernel.authority import DAY_S, HOUR_S, OWNER
from waypost.daemon.kernel.config import Airtime
from waypost.daemon.mail.service import Mail
from waypost.mesh import MAX_BODY_BYTES, Heard, Outgoing
from waypost.mesh.wire.frames import decode
from waypost.mesh.wire.items import Forward
from waypost.providers.contract.errors import Refusal


def airtime_used(node):
    return {each["account"]: each["used_s"] for each in node.call("budget")["airtime"]}


def aired_by(node):
    return [(at, sent) for at, sender, sent in node.world.aired if sender is node]


def holders(node, message):
    return node.call("trace", id=message)["recipients"][0]["holders"]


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
    assert relay.core[Mail].post.engine.holdings() == []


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
    assert ana.core[Mail].post.engine.counters.total() >= 256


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
    ana.do(lambda core: core[Mail].post.send(parcel))
    world.meet(ana, maya, for_s=3600)
    assert maya.core[Mail].post.engine.counters["unknown_content"]
    assert [event.kind for event in ana.core.record.stream("new")] == ["mesh.sealed"]
    maya.core[Mail].post.receive(900, lambda fact, event: taken.append(fact.data))
    world.meet(ana, maya, for_s=6 * 3600)
    assert (taken, ana.core.record.stream("new")[-1].kind) == ([b"x"], "mesh.delivered")


@pytest.mark.parametrize("corrected_by", ["ntp", "owner", "nobody"])
def test_held_mail_keeps_its_life_through_a_restart_in_1970(world, corrected_by):
    ana, hub, _ = world.team("Ana", "Hub", "Ben")
    hub.trusted, dark_s = True, 2 * HOUR_S
    own = hub.send("Ben", "from the hub", ttl_s=DAY_S, policy="direct-only")
    ana.send("Ben", "through the hub", ttl_s=DAY_S)
    world.meet(ana, hub, for_s=60)
    hub.trusted, hub.wall_error = False, -START_WALL
    hub.power_cut(dark_s)
    world.run(HOUR_S)
    assert not hub.call("clock.show")["trusted"]
    if corrected_by == "ntp":
        hub.trusted, hub.wall_error = True, 0
    elif corrected_by == "owner":
        hub.call("clock.set", time=datetime.fromtimestamp(START_WALL + world.now, UTC).isoformat())
    assert hub.call("clock.show")["trusted"] == (corrected_by != "nobody")
    world.run(DAY_S + dark_s * (corrected_by == "nobody") - world.now - 300)
    assert (hub.state(own), hub.core[Mail].post.engine.load().relayed_bundles) == ("pending", 1)
    world.run(2 * HOUR_S)  # A life on the air is rounded.
    assert (hub.state(own), hub.core[Mail].post.engine.holdings()) == ("expired", [])


def test_mail_from_2069_moves_no_clock_and_no_expiry(world):
    hub, ben, _ = world.team("Hub", "Ben", "Cleo")
    waiting = hub.send("Cleo", "later", policy="direct-only")
    ben.trusted, ben.wall_error = True, 42 * 365 * DAY_S
    world.run(HOUR_S / 2)
    spent = airtime_used(hub)
    ben.send("Hub", "hi")
    world.meet(ben, hub, for_s=60)
    assert datetime.fromtimestamp(ben.call("clock.show")["time"]).year == 2069
    assert hub.call("clock.show")["time"] == pytest.approx(START_WALL + world.now, abs=1)
    assert airtime_used(hub)["owner"] >= spent["owner"] > 0
    ben.wall_error = 0
    ben.send("Hub", "corrected")
    world.meet(ben, hub, for_s=60)
    assert hub.texts() == ["hi", "corrected"]
    (cleo,) = hub.call("trace", id=waiting)["recipients"]
    assert cleo["expires_in_s"] == pytest.approx(DAY_S - world.now)


def test_mail_whose_receipt_is_held_up_shows_no_receipt_and_no_failure(world):
    ana, ben = world.team("Ana", "Ben")
    world.is_lost = lambda: world.aired[-1][1] is ben
    message = ana.send("Ben", "at camp")
    world.meet(ana, ben)
    for _ in range(10):
        world.run(60)
        ana.hear(Heard(7, 1, aired_by(ana)[0][1].packet.frame))  # A neighbour's radio repeats it.
        [shown] = ana.call("mail.outbox")
        assert (shown["state"], ben.texts()) == ("pending", ["at camp"])
        assert "unconfirmed" in shown["reason"] or "no receipt" in shown["reason"]
    world.is_lost = lambda: False
    ana.hear(Heard(ben.number, 0, aired_by(ben)[0][1].packet.frame))
    assert ana.state(message) == "delivered"


def test_wide_characters_are_measured_in_bytes_and_come_back_identical(world):
    ana, ben = world.team("Ana", "Ben")
    texts = ["ж" * 150, "".join(chr(0x1F400 + 4 * number) for number in range(60))]
    for text in texts:
        ana.send("Ben", text)
    world.meet(ana, ben, for_s=300)
    assert ben.texts() == texts
    assert max(len(sent.packet.frame) for *_, sent in world.aired) <= 219


def test_three_days_of_tries_at_someone_absent_back_off_and_are_paid_for_across_restarts(world):
    ana, _ = world.team("Ana", "Ben")
    message = ana.send("Ben", "anyone?", ttl_s=72 * HOUR_S)
    for _ in range(2):
        world.run(DAY_S)
        spent = ana.call("budget.history")["airtime_s"]
        ana.power_cut()
        assert sum(ana.call("budget.history")["airtime_s"]) >= 0.9 * sum(spent) > 0
    world.run(DAY_S - 600)
    assert ana.state(message) == "pending"
    world.run(2 * DAY_S)
    times = [at for at, _ in aired_by(ana)]
    gaps_s = [later - earlier for earlier, later in pairwise(times)]
    assert gaps_s[0] < 600 and sum(gap_s < HOUR_S / 2 for gap_s in gaps_s) < 10
    assert ana.state(message) == "expired" and times[-1] < 73 * HOUR_S and ana.due is None


def test_a_relay_that_vanishes_is_replaced_and_the_sender_shows_who_took_copies(world):
    ana, first, second, ben = world.team("Ana", "North", "South", "Ben")
    message = ana.send("Ben", "the north gate is open")
    world.meet(ana, first, for_s=60)
    assert holders(ana, message) == ["North"]
    first.stop()
    world.meet(ana, second, for_s=6 * HOUR_S)
    assert holders(ana, message) == ["North", "South"]
    assert "North, South took a sealed copy" in ana.call("mail.outbox")[0]["reason"]
    world.meet(second, ben, for_s=60)
    world.meet(second, ana, for_s=60)
    assert (ana.state(message), ben.texts()) == ("delivered", ["the north gate is open"])


def test_what_a_relay_fails_to_pass_on_stays_undelivered_and_goes_at_the_next_meeting(world):
    ana, hub, ben = world.team("Ana", "Hub", "Ben")
    messages = [ana.send("Ben", text) for text in "12345"]
    world.meet(ana, hub, for_s=300)
    assert hub.core[Mail].post.engine.load().relayed_bundles == 5
    sealed = [ana.core.record.stream(message) for message in messages[1::2]]
    lost = {event.data["bundle"] for each in sealed for event in each if "bundle" in event.data}

    def carries_a_lost_one():
        items = decode(world.aired[-1][2].packet.frame)
        return any(isinstance(each, Forward) and each.bundle.digest.hex() in lost for each in items)

    def round_trip():
        world.meet(hub, ben, for_s=300)
        world.meet(hub, ana, for_s=300)
        return [ana.state(message) for message in messages]

    world.is_lost = carries_a_lost_one
    assert round_trip() == ["delivered", "relay_custody"] * 2 + ["delivered"]
    assert ben.texts() == list("135")
    world.is_lost = lambda: False
    world.run(HOUR_S)
    assert round_trip() == ["delivered"] * 5
    assert ben.texts() == list("12345")


def test_twenty_hubs_that_power_up_together_pay_for_all_discovery_and_pass_a_call(world):
    hubs = [world.node(f"Hub {number}") for number in range(20)]
    for hub, neighbour in pairwise([*hubs, hubs[0]]):
        for one, other in (hub, neighbour), (neighbour, hub):  # No card names a radio.
            one.call("contact.add", card=str(other.identity.card(other.config.name, None)))
    for hub in hubs:
        hub.power_cut()
    for pair in combinations(hubs, 2):
        world.meet(*pair)
    world.run(HOUR_S)
    assert world.aired == []

    absent = world.node("Absent")
    hubs[0].call("contact.add", card=str(absent.identity.card("Absent", None)))
    hubs[0].send("Absent", "so that the hub has cause to look around")
    for hub in hubs[1:]:
        hubs[0].hear(Heard(hub.number, 0))
    world.run(5)
    hubs[0].act("emergency.call", to="Hub 1", text="help")
    world.run(60)
    assert len(hubs[1].call("emergency.list")) == 1
    assert airtime_used(hubs[0])["mesh"] > 0
    for hub in hubs:
        sent = [each for _, each in aired_by(hub)]
        paid_s = sum(seconds for each in sent for seconds in each.charges.values())
        assert paid_s == pytest.approx(sum(each.airtime_s for each in sent))
        assert sum(hub.call("budget.history")["airtime_s"]) == pytest.approx(paid_s)


def test_messages_that_share_a_commit_keep_their_numbers_through_a_power_cut(world):
    ana, ben = world.team("Ana", "Ben")

    def send_three(core):
        for text in "abc":
            core.executor.submit(OWNER, "message.send", {"to": "Ben", "text": text})

    ana.do(send_three)
    ana.power_cut()
    ana.send("Ben", "d")
    world.meet(ana, ben, for_s=120)
    received = [e for e in ben.core.record.since(0, None) if e.kind == "mesh.received"]
    assert sorted(event.data["sequence"] for event in received) == [1, 2, 3, 4]
    assert ben.texts() == [*"abcd"]


def test_the_budget_and_a_route_count_other_radios_repeats(world):
    ana, ben = world.team("Ana", "Ben")
    for neighbour in (7, 8):
        ana.hear(Heard(neighbour, 0))
    ana.hear(Heard(ben.number, 2))
    [route] = ana.call("mail.routes", args={"to": "Ben", "text": "far"})["routes"]
    assert route["mesh_airtime_s"] > 5 * route["airtime_s"]
    ana.send("Ben", "far")
    world.run(5)
    cost = ana.call("budget")["whole_mesh"]
    assert cost["repeats_s"] == pytest.approx(4 * cost["sent_s"]) and cost["sent_s"] > 0
