"""SIGKILL: at each write and effect of one plan, and at random among three daemons at work."""

import os
import shutil
import signal
from dataclasses import replace
from itertools import count

import pytest
import trio

from tests.daemon.agent.autonomy.helpers import remind, tell
from tests.daemon.safety.helpers import DONE, Model, Pump, converse, grant, limit, plug, used, work
from waypost.daemon.kernel.record import Record
from waypost.daemon.mail.service import Mail
from waypost.providers.contract.actions import Outcome, State
from waypost.providers.contract.models import Call
from waypost.tools.bench.kills.audit import Decision, Fault, Kind, Promise, audit
from waypost.tools.bench.kills.storm import Moment, Storm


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
    effects = [ana.core[Mail].reminders.pending(), pump.log.read_text(), ana.call("mail.outbox")]
    assert [*map(len, effects)] == [ending == "done"] * 3
    spent = used(ana, "node", "actions"), used(ana, "node", "money")
    assert spent == {"never planned": (0, 0), "failed": (2, 3), "done": (3, 3)}[ending]
    return ending


STORM = Storm(seed=42, kills=16)


@pytest.fixture(scope="module")
def evidence(tmp_path_factory):
    """The short form of `waypost bench kills`."""
    return trio.run(STORM.blow, tmp_path_factory.mktemp("storm"))


def test_daemons_that_are_killed_at_random_keep_their_word(evidence):
    assert not audit(evidence)
    assert STORM.moments.keys() == {*Moment}
    assert {promise.kind for promise in evidence.promises} >= {Kind.MESSAGE, Kind.PUMP}


@pytest.mark.parametrize(
    ("kind", "decision", "state", "in_doubt", "times", "fault"),
    [
        (Kind.MESSAGE, Decision.NOT_NEEDED, None, False, 0, Fault.LOST),
        (Kind.MESSAGE, Decision.NOT_NEEDED, "relay_custody", False, 0, Fault.LOST),
        (Kind.MESSAGE, Decision.APPROVED, "delivered", False, 0, Fault.MISREPORTED),
        (Kind.MESSAGE, Decision.APPROVED, "delivered", False, 2, Fault.REPEATED),
        (Kind.MESSAGE, Decision.APPROVED, "pending", False, 1, Fault.UNRECEIPTED),
        (Kind.MESSAGE, Decision.DENIED, "rejected", False, 1, Fault.UNASKED),
        (Kind.MESSAGE, Decision.DENIED, "pending", False, 0, Fault.MISREPORTED),
        (Kind.REMINDER, Decision.APPROVED, "pending", True, 0, Fault.LOST),
        (Kind.PUMP, Decision.APPROVED, "pending", True, 2, Fault.REPEATED),
        (Kind.PUMP, Decision.APPROVED, "failed", False, 1, Fault.MISREPORTED),
    ],
)
def test_the_audit_finds_one_broken_promise(
    evidence, kind, decision, state, in_doubt, times, fault
):
    promises = [*evidence.promises, Promise(kind, "one more", decision, state, in_doubt)]
    effects = {**evidence.effects, "one more": times}
    assert audit(replace(evidence, promises=promises, effects=effects)) == {fault: 1}


def test_the_audit_finds_faults_beside_the_promises(evidence):
    spoilt = replace(
        evidence,
        effects={**evidence.effects, "nobody wrote this": 1},
        handed_over=evidence.handed_over | {"a bundle"},
        complaints=["event 7 was changed"],
        logs=evidence.logs + "Traceback (most recent call last):",
    )
    assert audit(spoilt).keys() == {
        *(Fault.UNASKED, Fault.FALSE_CUSTODY, Fault.BROKEN_RECORD, Fault.CRASH)
    }
