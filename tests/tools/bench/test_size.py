from waypost.tools.bench.grown import Size, contact_name, grow
from waypost.tools.stage import open_stage


async def test_a_daemon_finds_in_a_grown_home_all_that_was_asked_for(tmp_path):
    async with open_stage(tmp_path) as stage:
        hub = stage.make("Hub")
        grow(hub.home, Size(messages=24, contacts=3, held=6), "the north gate is open")
        await hub.start()
        status, sent = await hub.call("status"), await hub.call("mail.outbox")
        assert (status["contacts"], status["mail"]["relayed_bundles"]) == (3, 6)
        assert await hub.texts() == ["the north gate is open"] * 12
        assert [each["state"] for each in sent] == ["delivered"] * 12
        assert {each["to"] for each in sent} == set(map(contact_name, range(3)))
        assert (await hub.call("record.verify"))["ok"]
