from datetime import UTC, datetime
from itertools import product

import pytest

from tests.daemon.apps.helpers import install
from tests.daemon.helpers import START_WALL
from tests.daemon.people.guests.helpers import DAY_S, HOUR_S
from waypost.daemon.kernel.authority import Actor, Grant, Tier
from waypost.daemon.kernel.config import RecordLimits
from waypost.providers.contract.errors import Refusal

YEAR_S = 365 * DAY_S


def now(node):
    return node.do(lambda core: core.clock.now())


def test_a_restart_without_a_reboot_loses_no_time(world):
    node = world.node("Ana")
    node.stop()
    world.run(500)
    node.start()
    assert now(node) == pytest.approx(500)


def test_unknown_downtime_does_not_count(world):
    node = world.node("Ana")
    node.power_cut(dark_s=5000)
    assert now(node) == 0


def test_downtime_counts_between_two_trusted_readings(world):
    node, _ = world.team("Ana", "Ben")
    node.trusted = True
    node.call("contact.rename", name="Ben", new_name="Benno")
    node.trusted, node.wall_error = False, -START_WALL
    node.power_cut(dark_s=5000)
    assert now(node) == 0
    node.trusted, node.wall_error = True, 0
    assert now(node) == pytest.approx(5000)


@pytest.mark.parametrize(("error_s", "trusted"), [(1e9, False), (-1e9, False), (-1e9, True)])
def test_a_wrong_date_does_not_move_it(world, error_s, trusted):
    node = world.node("Ana")
    node.trusted = True
    world.run(10)
    assert now(node) == 10
    node.wall_error, node.trusted = error_s, trusted
    assert now(node) == 10


def test_a_power_cut_loses_at_most_ten_minutes_while_something_is_due(world):
    node = world.node("Ana")
    node.act("reminder.create", text="tea", when="in 5 days")
    world.run(86400)
    node.power_cut()
    assert 86400 - 601 <= now(node) <= 86400


def test_the_owners_date_is_trusted_until_the_power_fails_and_then_measures_the_gap(world):
    node = world.node("Ana")
    node.wall_error = -START_WALL
    assert not node.call("clock.show")["trusted"]
    noon = node.call("clock.set", time="2027-03-03T12:00Z")["time"]
    world.run(60)
    node.stop()
    node.start()
    assert (node.call("clock.show")["time"], node.call("clock.show")["trusted"]) == (
        noon + 60,
        True,
    )
    node.power_cut(dark_s=5000)
    assert (node.call("clock.show")["time"], node.call("clock.show")["trusted"]) == (noon, False)
    node.call("clock.set", time="2027-03-03T14:00Z")
    assert now(node) == 7200


def test_a_mistyped_date_expires_nothing(world):
    node = world.node("Ana")
    node.call("clock.set", time="2027-03-03 12:00")
    node.call("clock.set", time="2072-03-03 12:00", confirm=True)
    assert now(node) == 0
    for typed in ("03/04/2027", "1927-03-03 12:00"):
        with pytest.raises(Refusal):
            node.call("clock.set", time=typed)


def test_a_time_is_taken_as_people_type_it_unless_it_is_unclear(world):
    node = world.node("Ana")
    clean = node.call("clock.set", time="2027-03-04 09:30")["time"]
    for typed in ("2027-3-4 9:30", " 2027/03/04  09:30:00"):
        assert node.call("clock.set", time=typed)["time"] == clean
    for typed in ("2027-03-04", "2027-03-04 09.30", "04/03/2027 09:30"):
        with pytest.raises(Refusal, match="YYYY-MM-DD HH:MM"):
            node.call("clock.set", time=typed)


def tell(node, error_s=0, by="owner", **options):
    if by == "host":
        node.trusted, node.wall_error = True, error_s
        node.do(lambda core: core.record.save_hints())
    else:
        moment = datetime.fromtimestamp(START_WALL + node.world.now + error_s, UTC)
        node.call("clock.set", time=moment.isoformat(), **options)


def grant(node, days):
    given = Grant(
        Actor("client:map"), "notify", Tier.AUTONOMOUS, expires_at=now(node) + days * DAY_S
    )
    node.do(lambda core: core.grants.give(given))
    return given.id


def days_left(node, grant_id):
    (found,) = node.do(lambda core: [each for each in core.grants if each.id == grant_id])
    return round((found.expires_at - now(node)) / DAY_S, 1)


@pytest.fixture
def hub(world):
    """With no clock chip and no network."""
    node = world.node("Ana", record=RecordLimits(mail_days=1))
    node.wall_error = -START_WALL
    return node


@pytest.mark.parametrize("error_s", [YEAR_S, -YEAR_S, 30 * DAY_S, -2 * DAY_S])
@pytest.mark.parametrize("is_after_a_cut", [False, True])
def test_a_wild_date_is_questioned_but_its_correction_is_not(hub, error_s, is_after_a_cut):
    tell(hub)
    if is_after_a_cut:
        hub.power_cut(HOUR_S)
    before = hub.call("clock.show")
    with pytest.raises(Refusal, match=r"(later|earlier) than this node makes it") as refused:
        tell(hub, error_s)
    assert (refused.value.code, hub.call("clock.show")) == ("wild_date", before)
    tell(hub, error_s, confirm=True)
    tell(hub)
    assert hub.call("clock.show")["time"] == pytest.approx(START_WALL + hub.world.now)


def test_a_first_date_is_questioned_if_it_is_a_year_from_the_hosts(world):
    with pytest.raises(Refusal, match="365 days later"):
        tell(world.node("Ana"), YEAR_S)


@pytest.mark.parametrize("between", ["nothing", "restart", "power cut"])
@pytest.mark.parametrize(
    ("by", "error_s"), [*product(["owner", "host"], [YEAR_S, -YEAR_S]), ("owner", 20 * HOUR_S)]
)
def test_correcting_a_wrong_date_undoes_its_harm(world, hub, error_s, between, by):
    tell(hub, by=by)
    hub.trust(world.node("Ben"))
    given, waiting = grant(hub, days=30), hub.send("Ben", "wait for me", ttl_s=12 * HOUR_S)
    hub.act("notify", text="kept")
    hub.act("reminder.create", text="tea", when="in 10 hours")
    hub.do(lambda core: core.ledger.spend("owner", [("tea", "owner", 1)]))
    hub.stop()
    hub.wall_error = error_s if by == "host" else hub.wall_error
    hub.boot()
    tell(hub, error_s, by, confirm=True)
    world.run(2 * HOUR_S)
    if between == "restart":
        hub.stop()
        hub.start()
    elif between == "power cut":
        hub.power_cut()
    tell(hub, 0, by)
    assert days_left(hub, given) == 29.9
    assert (hub.state(waiting), "kept" in hub.texts()) == ("pending", True)
    assert hub.do(lambda core: core.ledger.recent("tea", "owner", 3 * HOUR_S))
    rung = hub.texts().count("tea")
    world.run(8 * HOUR_S - 60)
    assert hub.texts().count("tea") == rung
    world.run(120)
    assert hub.texts().count("tea") == rung + 1


def test_a_hub_that_was_off_for_months_confirms_and_its_older_grants_end(hub):
    tell(hub)
    short, long = grant(hub, days=30), grant(hub, days=200)
    hub.power_cut(120 * DAY_S)
    fresh = grant(hub, days=30)
    tell(hub, confirm=True)
    for _ in range(2):
        assert [days_left(hub, each) for each in (short, long, fresh)] == [-90, 80, 30]
        hub.power_cut()
    tell(hub, -100 * DAY_S, confirm=True)
    tell(hub)
    assert days_left(hub, short) == -90


def test_a_date_some_hours_late_is_counted_yet_erases_nothing_and_shortens_no_grant(world, hub):
    tell(hub)
    given = grant(hub, days=0.5)
    hub.act("notify", text="kept")
    world.run(5 * HOUR_S)
    hub.do(lambda core: core.record.save_hints())
    hub.power_cut()
    tell(hub, 20 * HOUR_S)
    world.run(HOUR_S)
    hub.do(lambda core: None)
    assert (days_left(hub, given) < 0, hub.texts()) == (True, ["kept"])
    tell(hub)
    assert days_left(hub, given) == pytest.approx(0.25, abs=0.051)


def test_an_apps_schedule_does_not_wait_for_a_date_that_was_wrong(world, hub):
    tell(hub)
    manifest = (
        "name: bell\nrules:\n  - every: 1h\n    do:\n      - {run: notify, with: {text: ding}}\n"
    )
    install(hub, "bell", manifest)
    tell(hub, YEAR_S, confirm=True)
    world.run(60)
    tell(hub)
    rung = len(hub.texts())
    world.run(3 * HOUR_S + 60)
    assert len(hub.texts()) == rung + 3
