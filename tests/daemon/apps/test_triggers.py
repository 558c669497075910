from datetime import UTC, datetime

from tests.daemon.apps.helpers import DAY_S, HOUR_S, alerts, column, install, press
from tests.daemon.helpers import report
from waypost.tools.bench.apps import idling


def test_a_steady_sensor_gives_one_alert_one_all_clear_and_then_a_stale_card(world, ana):
    ana.call("sensor.add", name="Gate", source="radio", field="detection")
    install(ana, "threshold-alarm", sensor="gate", equals="open")
    for n, word in enumerate(["closed", *["open"] * 20, "closed"]):
        if n == 10:
            ana.power_cut(60)
        report(ana, detection=word)
        world.run(60)
    assert [text.strip() for text in alerts(ana)] == [
        "Alarm: gate is open",
        "All clear: gate is closed",
    ]
    assert '"stale"' not in ana.call("app.view", name="threshold-alarm")
    world.run(DAY_S)
    assert '"stale"' in ana.call("app.view", name="threshold-alarm")
    assert alerts(ana)[2:] == ["gate has fallen silent."]


def test_a_deadline_is_kept_across_a_power_cut(world, ana):
    install(ana, "check-in")
    press(ana, "check-in", "ok")
    ana.power_cut(HOUR_S)
    world.run(HOUR_S - 10)
    assert alerts(ana) == []
    world.run(20)
    assert alerts(ana) == ["Ana is overdue, last heard 2 h ago."]


def move_clock(node, seconds):
    date = datetime.fromtimestamp(node.core.record.clock.wall() + seconds, UTC)
    node.call("clock.set", time=date.isoformat(), confirm=True)
    node.world.run(1)


def test_correcting_the_clock_is_no_all_clear(world, ana):
    install(ana, "check-in")
    press(ana, "check-in", "ok")
    move_clock(ana, 365 * DAY_S)
    move_clock(ana, -365 * DAY_S)
    world.run(3 * HOUR_S)
    assert alerts(ana) == [
        "Ana is overdue, last heard 365 days ago.",
        "Ana is overdue, last heard 2 h ago.",
    ]


def test_a_check_in_dated_in_the_future_is_overdue_until_the_next(world, ana):
    install(ana, "check-in")
    move_clock(ana, 365 * DAY_S)
    press(ana, "check-in", "ok")
    move_clock(ana, -120)
    assert alerts(ana) == []
    move_clock(ana, -365 * DAY_S)
    assert alerts(ana) == [
        "Ana is overdue, last heard at an unknown time (the clock was set back)."
    ]
    view = ana.call("app.view", name="check-in", surface="terminal")
    assert "1 overdue: Ana" in view and "OVERDUE" in view and "unknown" in view
    press(ana, "check-in", "ok")
    world.run(3 * HOUR_S)
    assert alerts(ana)[1:] == ["Ana has checked in.", "Ana is overdue, last heard 2 h ago."]


def test_mail_sets_off_a_rule_and_two_such_apps_stop_at_their_quota(world):
    ana, ben = world.team("Ana", "Ben")
    source = """
    name: echo
    inputs: {other: contact}
    records: {heard: {fields: {text: text}}}
    rules:
      message: ping
      do: [{add: heard, with: {text: $text}}, {run: message.send, with: {to: $other, text: ping}}]
    policy: {runs_per_day: 3}
    """
    install(ana, "echo", source, other="Ben")
    install(ben, "echo", source, other="Ana")
    ana.send("Ben", "pingu")
    ana.send("Ben", "Ping, please")
    world.meet(ana, ben, for_s=HOUR_S)
    assert column(ben, "echo", "text") == ["Ping, please", *["ping"] * 3]
    assert len(ben.call("mail.outbox")) == 3


def test_a_view_goes_to_the_owner_as_a_notification(ana):
    install(ana, "checklist")
    assert ana.call("app.notify", name="checklist")["state"] == "committed"
    assert alerts(ana) == [ana.call("app.view", name="checklist", surface="notification")]


def test_twenty_apps_add_no_idle_wake(tmp_path):
    assert idling(tmp_path)[0].value == 0
