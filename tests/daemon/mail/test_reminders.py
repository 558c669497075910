from datetime import datetime

import pytest

from tests.daemon.helpers import START_WALL
from waypost.daemon.kernel.words.durations import parse_duration
from waypost.daemon.kernel.words.spoken_time import parse_moment
from waypost.providers.contract.errors import Refusal

WEDNESDAY_AT_TEN = datetime(2027, 3, 3, 10, 0).timestamp()


def test_a_reminder_lands_once_when_due_also_after_a_restart(world):
    ana = world.node("Ana")
    assert ana.act("reminder.create", text="feed goats", when="in 1 hour")["state"] == "committed"
    world.run(1800)
    ana.power_cut()
    world.run(1790)
    assert ana.texts() == []
    world.run(20)
    ana.power_cut()
    assert ana.texts() == ["feed goats"]


def test_one_that_came_due_in_the_dark_lands_at_once(world):
    ana = world.node("Ana")
    ana.act("reminder.create", text="feed goats", when="in 1 hour")
    ana.power_cut(dark_s=7200)
    assert ana.texts() == ["feed goats"]


def test_one_still_lands_on_a_host_that_lost_the_date(world):
    ana = world.node("Ana")
    ana.act("reminder.create", text="feed goats", when="in 1 hour")
    ana.wall_error = -START_WALL
    ana.power_cut()
    world.run(3601)
    assert ana.texts() == ["feed goats"]


def test_undo_works_until_it_is_due(world):
    ana = world.node("Ana")
    first, second = (ana.act("reminder.create", text=t, when="in 1 hour")["id"] for t in "ab")
    assert ana.call("step.undo", id=first)["state"] == "compensated"
    world.run(4000)
    assert ana.texts() == ["b"]
    with pytest.raises(Refusal, match="already in the inbox"):
        ana.call("step.undo", id=second)


@pytest.mark.parametrize(
    ("spoken", "meant"),
    [
        ("in 20 minutes", "03-03 10:20"),
        ("in half an hour", "03-03 10:30"),
        ("2 hours from now", "03-03 12:00"),
        ("at 4 : 30 pm", "03-03 16:30"),
        ("at 9 a.m.", "03-04 09:00"),
        ("at 7", "03-03 19:00"),
        ("at 11", "03-03 11:00"),
        ("16:30", "03-03 16:30"),
        ("tonight", "03-03 20:00"),
        ("tonight at 9", "03-03 21:00"),
        ("this evening", "03-03 18:00"),
        ("Tomorrow morning", "03-04 08:00"),
        ("tomorrow at noon", "03-04 12:00"),
        ("tomorrow at 7 in the evening", "03-04 19:00"),
        ("next Friday at 5pm", "03-05 17:00"),
        ("on Friday", "03-05 09:00"),
        ("for Monday morning", "03-08 08:00"),
        ("on June 3 at 9 am", "06-03 09:00"),
        ("at four", "03-03 16:00"),
        ("tomorrow at six pm", "03-04 18:00"),
        ("in three weeks", "03-24 10:00"),
        ("at 15", "03-03 15:00"),
        ("the 7th", "03-07 09:00"),
        ("on the 2nd at 4 pm", "04-02 16:00"),
        ("at 4 pm on the 31st", "03-31 16:00"),
        ("on the 7th of June at 9 am", "06-07 09:00"),
        ("June the 7th", "06-07 09:00"),
        ("on Monday the 8th", "03-08 09:00"),
        ("tomorrow at 3", "03-04 15:00"),
        ("tomorrow 5", "03-04 17:00"),
        ("tomorrow at 3 am", "03-04 03:00"),
        ("tomorrow morning at 5", "03-04 05:00"),
        ("Friday at 9", "03-05 09:00"),
        ("at 4.30", "03-03 16:30"),
        ("25/12/2027 10:00", "12-25 10:00"),
        ("2027-04-05 06:07", "04-05 06:07"),
    ],
)
def test_spoken_times(spoken, meant):
    assert f"{parse_moment(spoken, WEDNESDAY_AT_TEN):%Y-%m-%d %H:%M}" == f"2027-{meant}"


@pytest.mark.parametrize(
    ("spoken", "cause"),
    [
        ("soonish", "no time"),
        ("today", "what time"),
        ("yesterday", "passed"),
        ("04/05/2027", "swap"),
        ("9" * 500, "no time"),
    ],
)
def test_an_unclear_time_is_refused(spoken, cause):
    with pytest.raises(Refusal, match=cause):
        parse_moment(spoken, WEDNESDAY_AT_TEN)


def test_durations():
    typed = ["90", "45s", "30m", "1h30m", "24H", "2 days", "1.5 hrs", "1w"]
    assert [*map(parse_duration, typed)] == [90, 45, 1800, 5400, 86400, 172800, 5400, 604800]
    for unclear in ("", "0", "-1h", "soon", "1 month", "1h30", "5ms"):
        with pytest.raises(Refusal):
            parse_duration(unclear)
