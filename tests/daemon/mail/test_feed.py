"""Apps, agents and alerts, all set off by the one feed."""

import pytest

from tests.daemon.agent import helpers as agents
from tests.daemon.alerts.test_notify import open_alerts, pinned
from tests.daemon.apps.helpers import column, install
from tests.daemon.helpers import report
from waypost.daemon.agent.service import Agent
from waypost.daemon.alerts.service import Alerting
from waypost.daemon.apps.service import Apps
from waypost.daemon.mail.inbox import Letter
from waypost.daemon.mail.service import Mail
from waypost.daemon.sensors import Observation
from waypost.daemon.sensors.service import Sensing

LOG = """
name: log
queries: {tank: {from: sensors.tank, fields: {value: number}}}
records: {heard: {fields: {text: text}}}
rules:
  - {message: "*", do: {add: heard, with: {text: $text}}}
  - {when: tank.value < 20, do: {add: heard, with: {text: low}}}
"""


@pytest.fixture
def ana(world, ana):
    ana.call("sensor.add", name="tank", source="radio", field="level")
    install(ana, "log", LOG)
    agents.install(ana, agents.agent())
    ana.call("instance.new", agent="log")
    for on in {"kind": "mail"}, {"kind": "sensor", "sensor": "tank", "below": 20}:
        ana.call("wake.add", instance="log", on=on)
    ana.call("wake.add", instance="log", on={"kind": "schedule", "cron": "yearly"})
    pinned(world, ana)
    report(ana, level=50)
    world.run(60)
    return ana


def set_off(node):
    runs = [each["request"] for each in node.call("run.list", instance="log")]
    return column(node, "log", "text"), runs, [each["text"] for each in open_alerts(node)]


def test_a_letter_a_reading_and_a_reminder_each_set_off_those_who_wait_for_it(world, ana):
    world.nodes[1].send("Ana", "gate open")
    world.meet(ana, world.nodes[1], for_s=60)
    report(ana, level=10)
    ana.do(lambda core: core[Mail].inbox.add(Letter("reminder", "tea"), core.record.length))
    assert set_off(ana) == (["gate open", "low"], ["gate open", "tank: 10"], ["Reminder: tea"])


def test_a_reading_of_unknown_age_is_news_to_an_app_but_wakes_no_agent(ana):
    def observe(core):
        sensors = core[Sensing].sensors
        sensors.observe(Observation(sensors.get("tank"), 10, age_s=None))

    ana.do(observe)
    assert set_off(ana) == (["low"], [], [])


def test_a_turn_in_which_nothing_arrived_costs_them_no_query_and_no_reading(ana, monkeypatch):
    def look(core):
        with monkeypatch.context() as patch:
            for name in "rows", "one":
                patch.setattr(core.record, name, lambda query, *values: asked.append(query))
            patch.setattr(core.executor.catalogue, "read", lambda *query: asked.append(query))
            for each in core[Apps].triggers, core[Agent].wakes, core[Alerting].notifier:
                each.advance()
                each.wake_at()

    asked = []
    ana.do(look)
    assert asked == []
