"""The duty cycle, allowances, and what is kept for emergencies."""

import pytest

from tests.mesh.helpers import HOUR, MINUTE, Air, LoRa
from waypost.mesh import (
    MESH_ACCOUNT,
    Allowance,
    Content,
    Distress,
    DistressKind,
    Identity,
    LinkKind,
    Position,
    Settings,
    Wait,
    facts,
    rows_in,
)
from waypost.mesh.state.node import Node
from waypost.mesh.traffic.link import Link, Purse, Rank
from waypost.mesh.wire.items import Piece


@pytest.fixture
def air():
    return Air()


def busiest_hour_s(station):
    log = station.sent()
    return max(sum(s.transmission.airtime_s for s in log if 0 <= s.at - t.at < HOUR) for t in log)


def accounts(station):
    return {account for sent in station.sent() for account in sent.transmission.charges}


def test_the_duty_cycle_holds_across_a_restart_and_leaves_room_for_an_emergency(air):
    a, b = air.team("AB")
    air.join(a, b)
    last = [a.send(b, content=Content.RECORD, data=bytes(170)) for _ in range(300)][-1]
    air.run(20 * MINUTE)
    a.restart()
    air.run(10 * MINUTE)
    assert a.progress(last).reason is Wait.DUTY_CYCLE
    urgent = a.send(b, "help", urgent=True)
    air.run(10)
    assert a.delivered[-1] == urgent
    air.run(2 * HOUR)
    assert len(a.delivered) == 301
    assert 300 < busiest_hour_s(a) <= 360


def test_an_empty_account_waits_without_holding_up_others(air):
    a, b = air.team("AB")
    air.join(a, b)
    a.allowances["agent"] = Allowance(0.1, more_at=a.now + HOUR)
    waiting = a.send(b, "from the agent", payer="agent")
    a.send(b, "from the owner")
    air.run(HOUR - 1)
    progress = a.progress(waiting)
    assert (b.inbox, progress.reason) == (["from the owner"], Wait.BUDGET)
    assert progress.next_try_at == a.now + 1
    a.allowances["agent"] = Allowance(10)
    air.run(MINUTE)
    assert a.delivered[-1] == waiting


def test_every_frame_is_charged_to_whoever_caused_it(air):
    a, r, b = air.team("ARB")
    a.send(b, "hello", payer="app")
    air.meet(r, a)
    air.meet(b, r)
    assert [accounts(each) for each in (a, r, b)] == [{"app", "mesh"}, {"relay", "mesh"}, {"mesh"}]
    for sent in air.log:
        assert sum(sent.transmission.charges.values()) == pytest.approx(sent.transmission.airtime_s)


def test_twenty_hubs_that_start_together_stay_quiet_and_pass_an_urgent_message(air):
    hubs = air.team([f"H{number}" for number in range(20)], radio=None)
    air.join(*hubs)
    for hub in hubs * 3:
        hub.chatter()
        air.run(MINUTE)
    assert air.log == []
    for hub in hubs:
        hub.allowances["mesh"] = Allowance(0)
    message = hubs[0].send(hubs[-1], "help", urgent=True)
    air.run(10)
    assert hubs[0].delivered == [message]
    assert set().union(*map(accounts, hubs)) == {"emergency"}


def test_a_call_for_help_takes_more_relays_in_one_frame_each(air):
    a, b, *relays = air.team("ABCDEF")
    air.join(a, *relays)
    text = "".join(chr(air.random.randrange(0x100, 0x7FF)) for _ in range(70))
    place = Position(-33.85678, 151.21529, 120, within_m=None)
    distress = Distress(
        kind=DistressKind.CALL, incident=7, text=text, position=place, battery_percent=0, test=True
    )
    a.send(b, content=Content.DISTRESS, data=bytes(distress), urgent=True)
    air.run(2 * MINUTE)
    assert all(relay.engine.holdings()[0].urgent for relay in relays)
    air.meet(b, relays[-1])
    (received,) = b.told(facts.Received)
    heard = Distress.parse(received.data)
    assert (received.urgent, heard.text, heard.test, heard.battery_percent) == (True, text, True, 0)
    assert heard.position == pytest.approx(place, abs=2e-5)
    assert not any(sent.has(Piece) for sent in air.log)


@pytest.mark.parametrize("data", [b"", b"\x03\0\0", b"\x08\0\0\1", b"\x10\0\0", b"\x10\0\0\xff"])
def test_a_damaged_call_for_help_is_refused(data):
    with pytest.raises(ValueError):
        Distress.parse(data)


def test_a_job_that_is_queued_while_another_drafts_is_woken_for():
    node = Node(Identity(bytes(32)), bytes, rows_in({}), Settings())
    link = Link(node, "lora", LinkKind.RADIO, LoRa(1), ())

    class Job:
        account = MESH_ACCOUNT

        def __init__(self, rank, draft):
            self.rank, self.draft = rank, draft

    link.submit(Job(Rank.ROUTINE, lambda: link.submit(Job(Rank.ANSWER, lambda: None))))
    assert not list(link.transmit(Purse({})))
    assert (link.queued, node.clock.next_at()) == (1, node.now)
