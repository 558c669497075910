import trio

from waypost.tools.stage import until


async def test_a_command_is_run_again_after_a_kill_until_the_owner_acknowledges(stage, tmp_path):
    hub, log = stage.make("hub"), tmp_path / "alerts"
    settings = f'[alerts]\ncommand = "cat >> {log}"\nrepeat_s = 10\n'
    hub.home.config.write_text(hub.home.config.read_text().replace("[alerts]\n", settings))
    log.touch()

    async def shown(times):
        async def enough():
            return log.read_text().count("pump failed\n") >= times

        await until(enough)

    with trio.fail_after(120):
        await hub.start()
        await hub.json("notify", "send", "pump failed", "--urgent")
        await shown(1)
        await hub.kill()
        await hub.start()
        await shown(2)
        assert b"inbox, command" in (await hub.cli("notify", "list")).stdout
        assert (await hub.json("notify", "ack"))[0]["text"] == "pump failed"
        assert (await hub.call("notify.status"))["alerts"] == []
