import pytest
import trio

from tests.daemon.safety.helpers import DONE, Pump, plug
from waypost.daemon.serve import api
from waypost.daemon.serve.errand_runner import ErrandRunner
from waypost.daemon.shell.turns import Turns
from waypost.providers.contract.errors import Refusal


async def test_a_failed_turn_transmits_nothing_and_the_node_carries_on(world, nursery):
    ana, _ = world.team("Ana", "Ben")
    transmitted = []
    turns = Turns(ana.core, transmitted.append)
    ana.core = None
    nursery.start_soon(turns.run)

    def send(text):
        args = {"to": "Ben", "text": text}
        return api.find("step.run").bind({"action": "message.send", "args": args})

    await turns.call(lambda core: core.record.one("PRAGMA query_only = ON"))
    with pytest.raises(Refusal, match=r"nothing was done: .*readonly"):
        await turns.call(send("lost"))
    assert transmitted == []
    await turns.call(send("kept"))
    outbox = await turns.call(api.find("mail.outbox").bind({}))
    assert [message["text"] for message in outbox] == ["kept"]
    assert (await turns.call(api.find("record.verify").bind({})))["ok"]


async def test_an_outside_effect_that_ends_during_a_disk_fault_is_not_put_in_doubt(
    world, nursery, patience
):
    async def slowly():
        await finish.wait()
        ended.set()
        return DONE

    def call(name, **params):
        return turns.call(api.find(name).bind(params))

    (ana,) = world.team("Ana")
    finish, ended = trio.Event(), trio.Event()
    pump = plug(ana, Pump(answers=[slowly]))
    turns = Turns(ana.core, print, ana.disk)
    ana.core = None
    ErrandRunner(nursery, turns)
    nursery.start_soon(turns.run)
    step = await call("step.run", action="pump.start", args={})

    await turns.call(lambda core: core.record.one("PRAGMA query_only = ON"))
    ana.disk.fill()
    with pytest.raises(Refusal, match=r"nothing was done: .*No space left"):
        await call("authority.halt")
    finish.set()
    with patience():
        await ended.wait()
        assert (await call("trace", id=step["id"]))["working"]
        ana.disk.mend()
        while (shown := await call("trace", id=step["id"]))["working"]:
            pass
    assert (shown["state"], len(pump.calls)) == ("committed", 1)
