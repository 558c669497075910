import pytest

from tests.daemon.helpers import report
from waypost.daemon.kernel.authority import Actor, Grant, Limit, Tier
from waypost.daemon.mail.service import Mail
from waypost.mesh import Packet, Transmission

ACCOUNTS = ["relay", "owner", "mesh", "emergency"]


@pytest.fixture
def hub(world):
    hub, ana = world.team("Hub", "Ana")
    world.meet(hub, ana)
    return hub


def held(hub):
    return [account for account in ACCOUNTS if not hub.core[Mail].airtime.get(account).left_s]


def spend(hub, account, seconds):
    frame = Transmission(
        next(iter(hub.core.links)), Packet(b"", None, 0), seconds, {account: seconds}
    )
    hub.do(lambda core: core[Mail].airtime.charge(frame))


def test_traffic_gives_way_in_order_and_comes_back_only_when_it_is_calmer(hub):
    for percent, count in [(24, 0), (25, 1), (40, 2), (99, 3), (56, 3), (36, 2), (21, 1), (19, 0)]:
        report(hub, channel_utilization=percent, air_util_tx=0)
        assert held(hub) == ACCOUNTS[:count]


def test_mail_waits_out_a_busy_channel_but_not_a_stale_report(world, hub):
    report(hub, channel_utilization=50)
    letter = hub.send("Ana", "hello")
    world.run(170)
    assert hub.state(letter) == "pending"
    assert (
        hub.core[Mail].airtime.why_held("owner") == "giving way, since the channel is busy (50 %)"
    )
    world.run(30)
    assert hub.state(letter) == "delivered"


def test_a_channel_that_is_always_busy_still_carries_a_trickle(world, hub):
    report(hub, channel_utilization=50)
    letter, states = hub.send("Ana", "hello"), []
    for _minute in range(17):
        world.run(60)
        states.append(hub.state(letter))
        report(hub, channel_utilization=50)
    assert (states[13], states[16]) == ("pending", "delivered")
    assert hub.core[Mail].airtime.get("owner").left_s < 36


def test_neither_our_own_frames_nor_another_radios_report_make_it_busy(hub):
    spend(hub, "owner", 24)
    report(hub, channel_utilization=50)
    report(hub, 7, channel_utilization=100, air_util_tx=100)
    assert held(hub) == []


def test_what_the_radio_sent_by_itself_counts_against_the_duty_cycle(hub):
    report(hub, air_util_tx=8)
    assert held(hub) == ["relay"]
    assert hub.core[Mail].airtime.get("owner").left_s == pytest.approx(18)
    spend(hub, "owner", 40)
    assert held(hub) == ["relay", "owner", "mesh"]


def test_each_principal_has_a_small_durable_budget_and_all_of_them_one_more(hub):
    spend(hub, "peer:1", 20)
    hub.power_cut()
    assert [hub.core[Mail].airtime.get(f"peer:{n}").left_s for n in (1, 2)] == [10, 30]
    for number in range(2, 6):
        spend(hub, f"peer:{number}", 25)
    assert hub.core[Mail].airtime.get("peer:9").left_s == 0
    limits = {"airtime": Limit(50, 3600)}
    grant = Grant(Actor("peer:9"), "message.send", Tier.AUTONOMOUS, limits=limits)
    hub.do(lambda core: core.grants.give(grant))
    assert hub.core[Mail].airtime.get("peer:9").left_s == 50
    used_s = {row["account"]: row["used_s"] for row in hub.call("budget")["airtime"]}
    assert (used_s["peer:1"], used_s["others"], used_s["owner"]) == (20, 120, 0)
