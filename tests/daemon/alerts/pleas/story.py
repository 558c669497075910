"""A seeded hour or two at a hub, in which all that could lose or delay a plea happens at random.

Whenever an enrolled guest's plea reaches the running hub, and the hub has a way to alert, its owner
must be told that guest's name within a minute of running time. The guest must get a true answer.
"""

import re
from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import count
from random import Random

from tests.daemon.helpers import World, report
from tests.daemon.people.guests.helpers import enrol
from waypost.mesh import Heard
from waypost.providers.contract.errors import Refusal
from waypost.providers.contract.texts import TextHeard

ALERT_WITHIN_S = 60
_ANSWERED_S, _CROWD_ANSWERED_S = 1200, 5400
_CROWD = 50
"""More pleas than this can use up the region's duty cycle, which then takes an hour to return."""
_MOST_PLEAS_EACH = 6
CLEAR = [
    *("sos", "SOS-broken leg", "🚨 SOS at the ford", "*SOS* ford", "S O S", "please SOS"),
    *("mayday mayday", "help I fell", "🔔 sos at the lake\a", "need help broke my leg", "socorro"),
    "sos {} " + "very cold and it is getting dark " * 5,
]
DOUBTFUL = ["we are lost", "help!", "he is not breathing"]
_APPS_PLEA = "request flat tyre"
_CHAT = ["thanks for the help", "help mail", "status", "mail Base back at six", "lost my glove"]
_COUNTING_APP = """
name: tally
records: {counts: {fields: {many: number}}}
forms: {count: {keywords: count, guests: yes, adds: counts}}
view: [{table: counts, columns: {Many: $many}}]
"""


@dataclass
class Plea:
    guest: object
    text: str
    mark: str
    """It is sent with the text, so that no alert about another plea can pass for this one's."""
    at: float
    heard_before: int
    """How many texts the guest had had by then."""
    alert_by: float
    is_on_disk: bool = True
    may_be_lost: bool = False
    """The hub died before its disk could take it."""


class Story:
    def __init__(self, seed, folder, trace=None):
        self.random = random = Random(seed)
        self.tally, self.waits_s = Counter(), []
        self._trace = trace or (lambda *words: None)
        self._ids = count(1)
        self._pleas, self._recorded = [], []
        self.world = world = World(folder)
        self.hub, self.north = world.hubs("Base", "North")
        self.pocket = world.handset("Pocket", self.hub) if random.random() < 0.9 else None
        if self.pocket:
            self.hub.call("notify.radio", name="Pocket")
        crowd = random.choice([2, 5, 5, 8, 30])
        self.guests = [enrol(self.hub, f"Guest{number:02}") for number in range(crowd)]
        self._is_busy = self._has_app = self._has_strangers = self._is_disk_bad = False
        world.run(60 * crowd)

    def run(self):
        rare = [self.halt, self.spend_quotas, self.revoke_grants, self.wild_date, self.busy_channel]
        rare += [
            self.strangers,
            self.crowd,
            self.spoil_disk,
            self.mend_disk,
            self.replay,
            self.form,
            self.app,
        ]
        usual = [self.plead, self.plead, self.call_twice, self.kill, self.chat, self.acknowledge]
        try:
            for _ in range(self.random.randint(6, 14)):
                event = self.random.choice(self.random.choice([rare, usual]))
                self._trace(f"{self.world.now:7.0f} {event.__name__}")
                self.tally[event.__name__] += 1
                event()
                self._wait(self.random.choice([0, 0, 1, 5, 20, 90, 600, 1200]))
            self.plead()
            self._wait(ALERT_WITHIN_S)
            self.mend_disk()
            self._wait(_CROWD_ANSWERED_S if len(self._pleas) > _CROWD else _ANSWERED_S)
            for plea in self._pleas:
                self._check(plea)
            self._check_strangers()
        finally:
            for at, _, sent in self.world.texts:
                self._trace(f"{at:7.0f} to {sent.text.to.number}: {sent.text.text!r}")
            self.world.stop()

    def plead(self, guest=None, texts=CLEAR + DOUBTFUL):
        guest, text = guest or self.random.choice(self.guests), self.random.choice(texts)
        if sum(plea.guest is guest for plea in self._pleas) < _MOST_PLEAS_EACH:
            now = self.world.now
            self.tally["pleas"] += 1
            mark = f"#{self.tally['pleas']:03}"
            self._pleas.append(Plea(guest, text, mark, now, len(guest.texts), now + ALERT_WITHIN_S))
            self._say(guest, text.format(mark) if "{}" in text else f"{text} {mark}")
            self._pleas[-1].is_on_disk = not self.hub.core.record.is_in_memory

    def call_twice(self):
        for guest in self.guests[:4] * 2:
            self.plead(guest, CLEAR)
            self._wait(10)

    def crowd(self):
        gap_s = self.random.choice([0, 2, 6])
        for guest in self.guests:
            self.plead(guest)
            self._wait(gap_s)

    def strangers(self):
        self._has_strangers |= not self._is_disk_bad
        for _ in range(self.random.choice([3, 25])):
            self._say(self.world.handset("Zed", self.hub), self.random.choice(CLEAR + DOUBTFUL))
            self._wait(self.random.choice([0, 3]))

    def chat(self):
        for guest in self.guests[:8]:
            self._say(guest, self.random.choice(_CHAT))

    def form(self):
        if not self._has_app and not self._is_disk_bad:
            self.hub.call("app.install", name="tally", source=_COUNTING_APP, inputs={})
            self._has_app = True
        self._say(guest := self.random.choice(self.guests), "count")
        self._wait(15)
        self.plead(guest)

    def app(self):
        """A bundled app's own word for a call, whether or not the app may still run."""
        if not self._is_disk_bad:
            self.hub.call("app.install", name="help-request", inputs={})
            self.random.choice([self.halt, self.revoke_grants, self.wild_date])()
            self.plead(texts=[_APPS_PLEA])

    def halt(self):
        self._as_owner("authority.halt")

    def spend_quotas(self):
        self._as_owner("limit.set", scope="others", resource="actions", amount=0)

    def revoke_grants(self):
        for grant in self.hub.call("grant.list")[-8:]:
            self._as_owner("grant.revoke", id=grant["id"])

    def wild_date(self):
        today = datetime.fromtimestamp(self.hub.core.clock.wall())
        for date in (today + timedelta(days=365), today)[: self.random.choice([1, 2])]:
            self._as_owner("clock.set", time=f"{date:%Y-%m-%d %H:%M}", confirm=True)

    def busy_channel(self):
        self._is_busy = True

    def spoil_disk(self):
        self._is_disk_bad = True
        self.random.choice([self.hub.disk.fail, self.hub.disk.fill])()

    def mend_disk(self):
        self._is_disk_bad = False
        self.hub.disk.mend()
        self._wait(6)
        for plea in self._pleas:
            plea.is_on_disk = True

    def kill(self):
        """Often just after a plea is stored, when none of what it caused has left."""
        if self.random.random() < 0.7:
            self.plead()
        in_memory, dark_s = self.hub.core.record.is_in_memory, self.random.choice([1, 10, 120])
        self.world.in_flight[:] = [each for each in self.world.in_flight if each[0] is not self.hub]
        for plea in self._pleas:
            plea.may_be_lost |= in_memory and not plea.is_on_disk
            plea.alert_by += dark_s * (self.world.now < plea.alert_by)
        self._recorded *= not in_memory
        self.hub.power_cut(dark_s)

    def acknowledge(self):
        """After the minute, since an alert that is acknowledged at the hub need not be sent."""
        self._wait(ALERT_WITHIN_S + 120)
        self._as_owner("notify.ack", every=True)

    def replay(self):
        """A cancel and an ack are recorded, and sent again during a later call."""
        guest = self.guests[-1]
        self._wait(ALERT_WITHIN_S + 120)
        if not self._recorded:
            self._recorded = [self._say(guest, "sos cancel")]
            self._recorded += [self._say(self.pocket, "ack")] if self.pocket else []
            if self.random.random() < 0.5:
                self.kill()
        self.plead(guest, CLEAR)
        self._wait(20)
        before = self._standing()
        for heard in self._recorded:
            self.hub.hear(heard)
        assert self._standing() == before, "a replay ended a call"

    def _standing(self):
        calls = self.hub.call("emergency.list")
        return [(call["id"], call["stood_down"], call["acknowledged_by"]) for call in calls]

    def _as_owner(self, operation, **params):
        try:
            self.hub.call(operation, **params)
        except Refusal as refusal:
            assert refusal.code == "storage_failed"

    def _say(self, handset, text):
        self._trace(f"{self.world.now:7.0f} from {handset.radio.number}: {text!r}")
        self._report_channel()
        heard = TextHeard(handset.radio.number, text, handset.radio.key, id=next(self._ids))
        self.hub.hear(Heard(handset.radio.number, 0))
        self.hub.hear(heard)
        return heard

    def _wait(self, seconds):
        end = self.world.now + seconds
        while (left_s := end - self.world.now) > 0:
            self.world.run(min(left_s, 150))
            self._report_channel()

    def _report_channel(self):
        if self._is_busy:
            report(self.hub, channel_utilization=70.0, air_util_tx=0.0)

    def _check(self, plea):
        if plea.may_be_lost:
            self.tally["pleas excused: killed with no disk"] += 1
            return
        name, label = plea.guest.radio.name, f"{plea.text!r} at {plea.at:.0f}"
        if self.pocket:
            told = (at for at, _, sent in self.world.texts if self._tells(sent.text, plea))
            at = next((at for at in told if at >= plea.at), None)
            assert at is not None and at <= plea.alert_by, f"{name}'s {label} was told at {at}"
            self.waits_s.append(at - plea.alert_by + ALERT_WITHIN_S)
        expected = re.compile("has your call" + "|send: sos TEXT" * (plea.text in DOUBTFUL))
        answers = [*filter(expected.search, plea.guest.texts[plea.heard_before :])]
        assert answers, f"{name}'s {label} got no answer"
        if "being alerted" in answers[0]:
            assert self.pocket, f"{name} was told of an alert that nobody got"
        if "passing it to the team" in answers[0]:
            assert any(name in each["text"] for each in self.north.call("emergency.list"))

    def _check_strangers(self):
        """They get only the airtime that guests leave, so a crowd of guests excuses them."""
        if self.pocket and self._has_strangers and len(self._pleas) < 20:
            assert "unverified" in "".join(self.pocket.texts), "no stranger's plea was told"

    def _tells(self, text, plea):
        """Of this very plea, or in a summary of those who call. An older call's repeat won't do."""
        is_about_it = plea.mark in text.text and "Acknowledged" not in text.text
        is_summary = re.match(r"MORE CALLS|Guest\d+(,| \(\d)", text.text)
        is_named = text.to == self.pocket.radio and plea.guest.radio.name in text.text
        return is_named and (is_about_it or is_summary)
