"""Junk, forgeries and greed cost time, never a false state."""

from dataclasses import replace

import pytest

from tests.mesh.helpers import DAY, HOUR, MINUTE, Air
from waypost.mesh import Content, Policy, RelayFor, Settings, facts
from waypost.mesh.roles import quotas
from waypost.mesh.wire.bundle import Bundle, cancel_secret
from waypost.mesh.wire.frames import encode
from waypost.mesh.wire.items import (
    Bid,
    Deliver,
    Ended,
    Forward,
    Key,
    Offer,
    Receipt,
    Score,
    Unopened,
    Verdict,
)
from waypost.mesh.wire.sealing import Pair


@pytest.fixture
def air():
    return Air()


def first(air, kind):
    return next(item for sent in air.log for item in sent.items if isinstance(item, kind))


def test_mangled_frames_of_every_kind_are_survived_and_claim_nothing(air):
    a, r, b = air.team("ARB", radio=None)
    a.send(b, "short", policy=Policy.COMMUNITY_RELAY)
    a.send(b, content=Content.RECORD, data=bytes(400))
    for holder, other in [(a, r), (r, b), (r, a)]:
        air.meet(other, holder)
    frames = [sent.transmission.packet.frame for sent in air.log]
    waiting = a.send(b, "never heard")
    for _ in range(3000):
        frame = bytearray(air.random.choice(frames))
        frame[air.random.randrange(len(frame))] = air.random.randrange(256)
        frame = frame[: air.random.choice([None, air.random.randrange(len(frame))])]
        air.random.choice([a, r, b]).hear(bytes(frame), air.random.choice([1, 2, 3, 77]))
        air.run(1)
    assert (len(b.inbox), len(a.delivered), a.progress(waiting).relays) == (2, 2, ())
    assert b.engine.counters["malformed"] and b.engine.counters["unknown_kind"]


def test_changing_any_bit_of_a_bundle_gets_no_receipt_and_hides_nothing(air):
    a, b = air.team("AB")
    a.send(b, "exact")
    data = first(air, Deliver).bundle.data
    for bit in range(8 * len(data)):
        b.hear(b"\x42" + (int.from_bytes(data) ^ 1 << bit).to_bytes(len(data)))
    air.run(HOUR)
    assert not b.facts and not any(sent.has(Receipt) for sent in air.log)
    b.hear(encode(Forward(Bundle.parse(data))))
    assert b.inbox == ["exact"]


def test_nothing_that_a_relay_sees_makes_a_receipt(air):
    a, b = air.team("AB")
    a.send(b, "exact")
    bundle = first(air, Deliver).bundle
    for guess in (bundle.lock, cancel_secret(bundle.lock), bundle.digest[:12], bytes(12)):
        a.hear(encode(Receipt(guess)) + encode(Ended(True, guess)))
    assert [type(fact) for fact in a.facts] == [facts.Sealed]


def test_a_cancel_secret_is_no_receipt(air):
    a, r, b = air.team("ARB")
    message = a.send(b, "stop")
    air.meet(r, a)
    a.engine.cancel(a.now, message)
    air.meet(r, a)
    a.hear(encode(Receipt(a.sent()[-1].items[0].secret)))
    assert a.delivered == []


def test_custody_cannot_be_claimed_in_another_node_s_name(air):
    a, r, b = air.team("ARB")
    message = a.send(b, "exact")
    tag = first(air, Deliver).bundle.tag
    a.hear(encode(Bid(a.identity.address, r.identity.address, (Score(tag, 62),))))
    air.run(5)
    offer = first(air, Offer)
    a.hear(
        encode(Verdict(offer.giver, offer.to, offer.bundle.ref, offer.life, True, 62, offer.mac))
    )
    assert (a.progress(message).relays, a.engine.counters["verdicts_unverified"]) == ((), 1)
    air.run(HOUR)
    air.meet(r, a)
    assert a.relays == [r.key]


@pytest.mark.parametrize("field", ["life", "copies", "bar"])
def test_an_altered_offer_is_ignored(air, field):
    a, r, b = air.team("ARB")
    air.drop = lambda sent: sent.has(Offer)
    a.send(b, "exact")
    air.meet(r, a)
    r.hear(encode(replace(first(air, Offer), **{field: 255})))
    assert (r.facts, r.engine.counters["offers_unverified"]) == ([], 1)


def test_a_replayed_offer_does_not_revive_an_expired_bundle(air):
    a, r, b = air.team("ARB")
    a.send(b, "brief", ttl_s=HOUR)
    air.meet(r, a)
    air.run(DAY)
    r.hear(encode(first(air, Offer)))
    assert len(r.told(facts.CustodyTaken)) == 1


def test_replays_are_answered_at_a_limited_rate(air):
    a, b = air.team("AB")
    a.send(b, "again")
    for _ in range(600):
        b.hear(encode(first(air, Deliver)))
        air.run(1)
    assert 2 <= len(b.sent()) <= 27


def test_a_full_relay_evicts_from_whoever_holds_most(air):
    greedy, modest, r, b = air.team("GMRB", relay_bytes=1000, emergency_bytes=0)
    for _ in range(20):
        greedy.send(b, content=Content.RECORD, data=bytes(59))
    air.meet(r, greedy, 10 * MINUTE)
    assert r.engine.load().relayed_bytes == 1000
    for _ in range(8):
        modest.send(b, content=Content.RECORD, data=bytes(59))
    air.meet(r, modest, 10 * MINUTE)
    givers = [holding.giver for holding in r.engine.holdings()]
    assert (givers.count(greedy.key), givers.count(modest.key)) == (5, 5)


def test_a_full_relay_keeps_room_for_an_emergency(air):
    a, r, b = air.team("ARB", contact_bytes=0)
    a.send(b, "routine")
    a.send(b, "help", urgent=True)
    air.meet(r, a)
    assert [holding.urgent for holding in r.engine.holdings()] == [True]


def test_one_giver_cannot_spend_all_of_a_relay_s_airtime(air):
    greedy, modest, r, b = air.team("GMRB", contact_airtime_s=5)
    for _ in range(20):
        greedy.send(b, content=Content.RECORD, data=bytes(100))
    air.meet(r, greedy, 10 * MINUTE)
    modest.engine.configure(Settings(relay_for=RelayFor.NOBODY))
    modest.send(b, "mine")
    air.meet(r, modest)
    air.meet(b, r, 5 * MINUTE)
    assert "mine" in b.inbox
    assert 3 <= len(b.inbox) <= 7


def test_priority_beyond_a_peer_s_share_is_not_honoured(air, monkeypatch):
    a, r, b = air.team("ARB")
    for _ in range(6):
        a.send(b, "wolf", urgent=True)
    monkeypatch.setattr(quotas, "_PRIORITY_BURST", 2)
    air.meet(r, a, 2 * MINUTE)
    assert [holding.urgent for holding in r.engine.holdings()] == [True] * 2 + [False] * 4


def stay(air, stations, hours):
    """Radios that report so steadily that none is ever met anew."""
    for _ in range(12 * hours):
        for station in stations:
            station.chatter()
        air.run(5 * MINUTE)


def offer(giver, relay, bundle, life):
    unsigned = Offer(relay.identity.address, giver.identity.address, life, 1, 0, b"", bundle)
    mac = Pair.between(giver.identity, relay.key).outward.mac(unsigned.statement)
    return encode(replace(unsigned, mac=mac))


def junk_under(bundle):
    return Bundle.parse(bundle.data[:-1] + bytes([bundle.data[-1] ^ 1]))


def test_junk_under_a_copied_lock_does_not_silence_the_recipient_for_good(air):
    a, b = air.team("AB")
    air.join(a, b)
    stay(air, [a, b], hours=1)
    air.drop = lambda sent: True
    a.send(b, "exact")
    bundle = first(air, Deliver).bundle
    b.hear(encode(Forward(junk_under(bundle))))
    a.hear(encode(Unopened(bundle.tag)))
    air.drop = lambda sent: False
    stay(air, [a, b], hours=8)
    assert b.inbox == ["exact"]


@pytest.mark.parametrize("harm", ["junk", "false life", "false cancel"])
def test_the_only_relay_is_not_spoilt_for_good(air, harm):
    a, r, b, liar = air.team("ARBL")
    message = a.send(b, "exact", ttl_s=7 * DAY)
    bundle = first(air, Deliver).bundle
    if harm == "false cancel":
        b.hear(encode(Forward(bundle)))
        r.hear(encode(Ended(True, cancel_secret(first(air, Receipt).proof))))
    elif harm == "junk":
        air.meet(liar, a)
        r.hear(offer(liar, r, junk_under(bundle), life=255))
    else:
        r.hear(offer(liar, r, bundle, life=0))
    air.meet(r, a, 5 * MINUTE)
    air.run(HOUR)
    air.join(a, r)
    air.join(r, b)
    stay(air, [a, r, b], hours=12)
    assert (b.inbox, a.delivered) == (["exact"], [message])


def test_a_relay_that_keeps_swallowing_gets_few_copies_and_takes_nobody_s_turn(air):
    a, liar, r, b = air.team("ALRB")
    a.send(b, "exact", ttl_s=7 * DAY)
    air.join(a, liar)
    for _ in range(48):
        stay(air, [liar], hours=1)
        liar.rows.clear()
        liar.restart()
    assert 2 <= len(liar.told(facts.CustodyTaken)) <= 5
    air.meet(r, a, 5 * MINUTE)
    assert a.relays == [liar.key, r.key]


def test_an_echo_under_our_own_key_is_no_custody(air):
    a, r, b = air.team("ARB", relay_for=RelayFor.EVERYONE)
    a.send(b, "exact", policy=Policy.COMMUNITY_RELAY)
    air.meet(r, a)
    me, tag = r.identity.address, first(air, Deliver).bundle.tag
    r.hear(encode(Key(me, False, bytes.fromhex(r.key))) + encode(Bid(me, me, (Score(tag, 62),))))
    for _ in range(20):
        air.run(2)
        r.hear(r.sent()[-1].transmission.packet.frame)
    assert not r.told(facts.PassedOn)
