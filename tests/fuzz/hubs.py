"""A whole node with something of everything in it, for the targets that go beyond a parser."""

import base64
import json
import shutil
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.daemon.agent.helpers import agent, form, install
from tests.daemon.helpers import World
from waypost.daemon.mail.service import Mail
from waypost.mesh import facts

_LISTINGS = """
    mail.inbox mail.outbox conversation.list emergency.list app.list app.offers grant.list budget
    limit.list guest.list team.status sensor.list instance.list job.list clock.show
"""
_CHANGES_A_LIFE = 25
"""A fresh node for each input would be too slow, and one node for all would drift."""


class Hub:
    """Ana, in a team with Ben. What he sent her on the way is in `letters`."""

    def __init__(self, coordinates):
        self._folder = TemporaryDirectory()
        self.world = World(Path(self._folder.name))
        self.letters = []
        self.node, self.ben = self.world.node("Ana"), self.world.node("Ben")
        self.node.core[Mail].post.subscribe(
            facts.Received, lambda fact, _: self.letters.append(fact)
        )
        self._form_team(*((self.node, self.ben) if coordinates else (self.ben, self.node)))
        self._furnish(self.node, self.ben)
        self.world.pairs.clear()
        self.ben.stop()
        self.node.stop()
        self._saved, self._began = self.node.path.with_name("saved"), self.world.now
        shutil.copy(self.node.path, self._saved)
        self._renew()

    def _form_team(self, first, second):
        self.code = first.call("team.invite", name="Ridge", radio=first.number)["code"]
        self.world.meet(first, second)
        second.call("team.join", code=self.code, radio=second.number)
        self.world.run(300)

    def _furnish(self, ana, ben):
        for node, other in (ana, "Ben"), (ben, "Ana"):
            node.call("app.install", name="inventory", inputs={"team": other})
        ana.call("sensor.add", name="tank", source="!A1B2C3D4", field="distance", unit="cm")
        ana.call("grant.give", action="sensor.read", who="Ben")
        ana.call("group.change", name="crew", add=["Ben"])
        install(ana, agent(input=form(n={"type": "integer"})))
        ana.call("instance.new", agent="@farm/log", name="log")
        self.token = ana.call("token.new", name="logger", allow=["message.send"])
        self.step = ana.send("Ben", "the north gate is open")
        self.world.handset("Gus", ana, ben)
        ben.call("guest.add", name="Gus", radio="Gus")
        ben.send("Ana", "on my way")
        ben.send("Gus", "supper is at six")
        ben.act("emergency.call", to="Ana", text="leg broken")
        ben.act("data.send", to="Ana", type="rain", data=base64.b64encode(b"12").decode())
        question = {"to": "Ana", "action": "sensor.read", "args": {"sensor": "tank"}}
        ben.call("step.run", action="peer.call", args=question)
        ben.call("app.share", name="poll", to="Ana")
        ben.call("app.import", name="inventory", csv="item,quantity\nrope,2\n")
        self.world.run(3600)

    def _renew(self):
        if self.node.core:
            self.node.stop()
        shutil.copy(self._saved, self.node.path)
        self.world.now, self.world.in_flight, self.world.aired = self._began, [], []
        self.node.start()
        self._changes = 0

    @contextmanager
    def trial(self):
        """What an input leaves must not fail later either: in a timer, a listing or a restart."""
        node, length = self.node, self.node.core.record.length
        try:
            yield node
            if node.core.record.length != length:
                self._changes += 1
                self.world.run(30)
                json.dumps(node.call("events.read", after=length), allow_nan=False)
            if self._changes == _CHANGES_A_LIFE:
                self.settle()
        except BaseException:
            self._renew()
            raise

    def settle(self):
        self.node.power_cut()
        for listing in _LISTINGS.split():
            json.dumps(self.node.call(listing), allow_nan=False)
        self._renew()


@cache
def hub(coordinates=False):
    return Hub(coordinates)
