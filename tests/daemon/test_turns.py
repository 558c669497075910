import pytest

from waypost.daemon import api
from waypost.daemon.turns import Turns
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
