import tracemalloc
from dataclasses import replace
from itertools import pairwise

import pytest

from waypost.tools.drills import report
from waypost.tools.drills.observer import Observer
from waypost.tools.drills.plan import ROUTERS, Contact, Fault, FaultKind, Message, Plan
from waypost.tools.drills.reach import earliest_arrivals_s
from waypost.tools.drills.runner import run
from waypost.tools.drills.scenarios import SCENARIOS
from waypost.tools.radios.packets import POSITION_PORT, ROUTING_PORT, AirPacket, Transmission


def meeting(first, second, from_s, until_s):
    return Contact(from_s, first, second, True), Contact(until_s, first, second, False)


# The relay meets a, then b, then a again. They never meet each other.
CARRIED = Plan(
    name="carried",
    duration_s=6000,
    chatter_s=60,
    contacts=(
        *meeting("a", "relay", 0, 1000),
        *meeting("relay", "b", 2000, 3000),
        *meeting("a", "relay", 4000, 5000),
    ),
    messages=(Message(10, "a", "b", 6000, "at camp"),),
)
TOGETHER = replace(CARRIED, contacts=meeting("a", "b", 0, 6000))


def across(count):
    """A row of stock radios is all that joins a and b."""
    masts = [f"mast{number}" for number in range(count)]
    contacts = tuple(Contact(0, *pair, True) for pair in pairwise(["a", *masts, "b"]))
    return replace(CARRIED, contacts=contacts, stock_radios=frozenset(masts))


def fault(at_s, kind, node, for_s):
    return Fault(at_s, FaultKind(kind), frozenset({node}), for_s)


@pytest.mark.parametrize("firmware", ["2.7", "2.8"])
@pytest.mark.parametrize("router", ROUTERS)
def test_every_router_reaches_a_neighbour_and_only_carriers_go_further(router, firmware):
    for plan, arrives in (TOGETHER, 1), (CARRIED, router in ("waypost", "epidemic")):
        score = run(replace(plan, firmware=firmware), router).score
        assert (score.sent, score.possible) == (1, 1)
        assert (score.delivered, score.receipted) == (arrives, arrives)
        assert (score.duplicates, score.false_receipts, score.garbled) == (0, 0, 0)


@pytest.mark.parametrize("firmware", ["2.7", "2.8"])
@pytest.mark.parametrize("router", ROUTERS)
def test_stock_radios_repeat_within_the_hop_limit_and_carry_nothing(router, firmware):
    passing = replace(CARRIED, stock_radios=frozenset({"relay"}))
    for plan, arrives in (across(1), 1), (across(3), 1), (across(4), 0), (passing, 0):
        score = run(replace(plan, firmware=firmware, chatter_s=600), router).score
        assert (score.possible, score.delivered, score.receipted) == (arrives,) * 3
        assert (score.duplicates, score.false_receipts, score.garbled) == (0, 0, 0)


def test_a_stock_radios_repeats_are_airtime_but_nobodys_duty():
    near = run(replace(TOGETHER, chatter_s=0), "stock").score
    far = run(replace(across(2), chatter_s=0), "stock").score
    assert far.max_duty == near.max_duty and far.airtime_s > 1.5 * near.airtime_s


@pytest.mark.parametrize("router", ROUTERS)
def test_nodes_with_no_mail_spend_nothing_on_strangers(router):
    assert run(replace(across(4), messages=()), router).score.airtime_s == 0


@pytest.mark.parametrize("kind", ["power_cut", "partition", "deaf"])
def test_a_fault_at_a_stock_radio_holds_mail_until_it_ends(kind):
    score = run(replace(across(1), faults=(fault(0, kind, "mast0", 1000),)), "waypost").score
    assert (score.delivered, score.duplicates) == (1, 0) and score.latency_p50_s > 990


@pytest.mark.parametrize("last", range(4))
def test_a_way_through_stock_radios_opens_with_its_last_link(last):
    for count, arrivals_s in (3, {0: 500}), (4, {}):
        contacts = list(across(count).contacts)
        contacts.append(contacts.pop(last)._replace(at_s=500))
        assert earliest_arrivals_s(replace(across(count), contacts=tuple(contacts))) == arrivals_s


def test_a_node_in_a_row_of_stock_radios_starts_the_hops_afresh():
    plan = across(7)
    plan = replace(plan, stock_radios=plan.stock_radios - {"mast3"})
    assert earliest_arrivals_s(plan) == {0: 10}


def test_one_seed_gives_one_result():
    lossy = replace(CARRIED, loss=0.3)
    assert run(lossy, "waypost").score == run(lossy, "waypost").score
    assert run(lossy, "waypost").score != run(replace(lossy, seed=2), "waypost").score


def test_chatter_is_not_counted_as_airtime():
    assert run(replace(TOGETHER, messages=()), "stock").score.airtime_s == 0


@pytest.mark.parametrize("kind", ["crash", "power_cut"])
def test_a_relay_delivers_from_its_disk_after_a_restart(kind):
    faults = (fault(1500, kind, "relay", 1000), fault(1600, "crash", "relay", 100))
    score = run(replace(CARRIED, faults=faults), "waypost").score
    assert (score.delivered, score.receipted) == (1, 1) and score.latency_p50_s > 2490


@pytest.mark.parametrize(
    "trouble",
    [
        fault(0, "crash", "a", 1000),
        fault(0, "power_cut", "b", 1000),
        fault(0, "partition", "b", 1000),
        fault(0, "deaf", "b", 1000),
        Fault(0, FaultKind.LOSS, for_s=1000, loss=1),
    ],
)
def test_a_fault_holds_mail_until_it_ends(trouble):
    score = run(replace(TOGETHER, faults=(trouble,)), "waypost").score
    assert (score.delivered, score.duplicates) == (1, 0) and score.latency_p50_s > 990


def test_a_clock_that_jumps_past_the_lifetime_loses_the_relays_copy():
    plan = replace(CARRIED, faults=(fault(1500, "clock_jump", "relay", 86400),))
    assert run(plan, "waypost").score.delivered == 0


def test_a_radios_ack_for_an_app_that_is_away_is_a_false_receipt():
    plan = replace(TOGETHER, faults=(fault(0, "crash", "b", 9000),))
    score = run(plan, "stock").score
    assert (score.delivered, score.false_receipts) == (0, 1)


def test_what_can_arrive_needs_contacts_in_order_and_in_time():
    messages = (
        Message(10, "a", "b", 6000, "carried"),
        Message(10, "a", "b", 1000, "expires on the way"),
        Message(1500, "a", "b", 6000, "misses the relay"),
        Message(10, "b", "a", 6000, "goes back"),
    )
    assert earliest_arrivals_s(replace(CARRIED, messages=messages)) == {0: 2000, 3: 4000}


def test_the_observer_catches_what_a_bad_router_would_do():
    observer = Observer(CARRIED)
    observer.sent_s[0] = 10
    observer.see_receipt(20, 0)
    observer.see_arrival(30, "relay", 0, "at camp")
    observer.see_arrival(30, "b", 0, "at damp")
    for late_s in 7000, 7001:
        observer.see_arrival(late_s, "b", 0, "at camp")
    observer.see_receipt(7002, 0)
    score = observer.score(possible=1)
    assert (score.false_receipts, score.garbled, score.duplicates) == (1, 2, 1)
    assert (score.delivered, score.receipted, score.latency_p50_s) == (0, 0, None)


def test_duty_is_the_worst_sliding_hour_of_a_radios_own_frames():
    observer = Observer(CARRIED)
    own = AirPacket(1, 1, 2, 256, b"", None, relayer=1)
    others = [own._replace(relayer=2), own._replace(port=ROUTING_PORT)]
    for at_s, packet in [(3000, own), (4000, own), (6582, own), *((7000, p) for p in others)]:
        observer.see_transmission(Transmission(at_s, 36, packet))
    observer.see_transmission(Transmission(7100, 36, own._replace(port=POSITION_PORT)))
    score = observer.score(possible=1)
    assert (score.airtime_s, score.max_duty) == (5 * 36, (18 + 36 + 36) / 3600)


@pytest.mark.parametrize("name", SCENARIOS)
def test_most_mail_in_a_scenario_can_arrive_and_much_of_it_must_wait(name):
    plan = SCENARIOS[name](1)
    arrivals_s = earliest_arrivals_s(plan)
    waits = [at_s > plan.messages[index].at_s for index, at_s in arrivals_s.items()]
    assert len(waits) > len(plan.messages) / 2 and sum(waits) > len(waits) / 5
    assert not plan.isolated


@pytest.mark.parametrize("messages", [(), CARRIED.messages])
def test_the_report_stands_alone_and_keeps_a_name_as_text(messages):
    plan = replace(CARRIED, name="<script>", messages=messages)
    page = report.page(plan, [run(plan, router) for router in ("waypost", "stock")])
    assert page.count("<figure") == 4
    assert not any(mark in page for mark in ("<script", "src=", "href="))


def test_memory_grows_with_the_radios_and_not_with_their_pairs():
    def peak_bytes(count):
        tracemalloc.start()
        run(replace(across(count), chatter_s=0, duration_s=60), "waypost")
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    assert peak_bytes(400) < 5 * peak_bytes(100)
