import pytest

from tests.daemon.helpers import START_WALL
from waypost.providers.contract.errors import Refusal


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
    node.call("clock.set", time="2072-03-03 12:00")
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
