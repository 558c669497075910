"""SIGKILL at each write and each effect of a three-step plan, in a real process."""

import os
import shutil
import signal
from itertools import count

import pytest

from tests.daemon.autonomy.helpers import remind, tell
from tests.daemon.safety.helpers import DONE, Model, Pump, converse, grant, limit, plug, used, work
from waypost.daemon.record import Record
from waypost.providers.contract.actions import Outcome, State
from waypost.providers.contract.models import Call


class Fuse:
    def __init__(self, length):
        self._left = length

    def burn(self):
        self._left -= 1
        if not self._left:
            os.kill(os.getpid(), signal.SIGKILL)


class LoggedPump(Pump):
    """Its effect is a byte in a file, which outlives the process."""

    fuse = Fuse(0)

    async def execute(self, permit, args):
        self.fuse.burn()
        with self.log.open("a") as log:
            log.write("x")
        self.fuse.burn()
        return DONE

    async def look_up(self, permit, args):
        if self.can_tell:
            return DONE if self.log.read_text() else Outcome(State.FAILED, "it never began")
        return None


def ask_until_killed(node, pump, fuse):
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    try:
        append = Record.append
        Record.append = lambda *args, **named: (fuse.burn(), append(*args, **named))[1]
        pump.fuse = fuse
        node.start()
        model = Model(remind("2099-01-01T09:00"), Call("pump.start", {}), tell("Maya"))
        job = converse(node, model, "remind me, then pump, then tell Maya")["job"]
        node.call("step.approve", id=node.call("job.show", id=job)["steps"][2]["id"])
        os._exit(0)
    finally:
        os._exit(1)


@pytest.mark.parametrize("can_tell", [True, False])
def test_no_effect_is_repeated_and_no_budget_is_lost(world, tmp_path, can_tell):
    ana, _ = world.team("Ana", "Maya")
    pump = plug(ana, LoggedPump(log=tmp_path / "pump", can_tell=can_tell, cost={"money": 3}))
    grant(ana, "pump.start")
    for resource in ("money", "actions"):
        limit(ana, "node", resource, 100)
    ana.stop()
    fresh, endings = shutil.copy(ana.path, tmp_path / "fresh"), set()
    for length in count(1):
        shutil.copy(fresh, ana.path)
        pump.log.write_text("")
        status = ask_until_killed(ana, pump, Fuse(length))
        assert status in (0, -signal.SIGKILL)
        ana.boot()
        endings.add(finish_and_check(ana, pump))
        ana.stop()
        if status == 0:
            break
    assert length > 25
    assert endings == {"never planned", "done", "failed"}


def finish_and_check(ana, pump):
    """There is no model now. The owner answers whatever is asked, truthfully."""
    work(ana, 60)
    while waiting := ana.call("step.held"):
        if waiting[0]["in_doubt"]:
            assert not pump.can_tell
            ana.call("step.resolve", id=waiting[0]["id"], happened=bool(pump.log.read_text()))
        else:
            ana.call("step.approve", id=waiting[0]["id"])
    ana.call("record.verify")
    ending = next((job["state"] for job in ana.call("job.list")), "never planned")
    effects = [ana.core.reminders.pending(), pump.log.read_text(), ana.call("mail.outbox")]
    assert [*map(len, effects)] == [ending == "done"] * 3
    spent = used(ana, "node", "actions"), used(ana, "node", "money")
    assert spent == {"never planned": (0, 0), "failed": (2, 3), "done": (3, 3)}[ending]
    return ending
