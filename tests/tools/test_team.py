import os
from itertools import combinations

import trio

from waypost.tools.radios.packets import PUBLIC, Channel
from waypost.tools.stage import until


async def test_three_daemons_form_a_team_from_one_code(stage, tmp_path):
    hubs = []
    for name in ("Ana", "Ben", "Cy"):
        radio = await stage.radios.start(name)
        radio.set_channels(PUBLIC, *[Channel("waypost", os.urandom(32))] * (name == "Cy"))
        hubs.append(stage.make(name, radio.url))
    ana, ben, cy = hubs
    with trio.fail_after(240):
        await ana.start()
        await ben.start()
        picture = tmp_path / "code.png"
        made = await ana.json("team", "invite", "--name", "Ridge", "--png", str(picture))
        assert picture.read_bytes().startswith(b"\x89PNG")
        assert picture.stat().st_mode & 0o077 == 0
        assert (await ben.json("team", "join", made["code"].upper()))["radio"]["changes"]

        # Cy's daemon is off, and its radio has the channel's name with another key.
        refused = await cy.cli("team", "join", made["code"])
        assert refused.returncode == 1 and b"--yes" in refused.stderr
        await cy.json("team", "join", made["code"], "--no-radio")
        await cy.start()
        await cy.links_are("up")
        assert b"mismatched channel key" in (await cy.cli("doctor")).stdout
        await cy.json("team", "join", made["code"], "--yes")

        for pair in combinations(hubs, 2):
            stage.meet(*pair)
        for hub in hubs:

            async def knows_both(hub=hub):
                return (await hub.call("status"))["contacts"] == 2

            await until(knows_both)
        await ben.reaches(await ben.send("ridge", "all here"), "delivered")
        assert await ana.texts() == await cy.texts() == ["all here"]
        assert (await cy.call("team.status"))["problems"] == []
