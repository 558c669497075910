import asyncio

import trio

from waypost.tools.companion import Client
from waypost.tools.inspector.app import Inspector

MARKUP = "[bold red]hi[/] \x1b[2J"


def screen(app):
    region = app.screen.region
    compositor = app.screen._compositor
    return "\n".join(strip.text for strip in compositor.render_strips(region.size))


async def test_the_inspector_shows_a_node_at_80_by_24_and_decides_a_step(stage, patience):
    ana, ben = await stage.team("Ana", "Ben")
    stage.meet(ana, ben)
    with patience():
        await ana.reaches(await ana.send("Ben", "first"), "delivered")
    await ana.call("authority.halt")
    token = (await ana.call("token.new", name="app", allow=["message.send"]))["token"]
    held = await trio.to_thread.run_sync(Client(ana.home.path, token).send, "Ben", MARKUP)
    await ben.kill()

    async def drive():
        app = Inspector(ana.home)
        async with app.run_test(size=(80, 24)) as pilot:
            await app.update()
            await pilot.pause()
            seen = screen(app)
            await pilot.press("a", "escape", "a")
            asked = screen(app)
            await pilot.press("d")
            while app.panes["approvals"].rows:
                await pilot.pause(0.05)
            ana.process.kill()
            while "NOT LIVE" not in screen(app):
                await pilot.pause(0.05)
        return seen, asked

    seen, asked = await trio.to_thread.run_sync(asyncio.run, asyncio.wait_for(drive(), 120))
    for words in ("up   tcp://", "owner", "direct", "Custody", "delivered", "RECEIPT", "Quit"):
        assert words in seen
    for shown in (seen, asked):
        assert r"[bold red]hi[/] \x1b[2J" in shown
    await ana.start()
    assert await ana.state(held.id) == "rejected"
