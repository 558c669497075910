import os
import sys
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


NEW = {"region": "UNSET", "preset": "LONG_FAST", "channels": (PUBLIC,), "reboot_delay_s": 0.1}


async def test_new_radios_form_a_team_in_one_step_each_with_or_without_a_daemon(stage):
    radios = [await stage.radios.start(name, **NEW) for name in ("Ana", "Ben")]
    ana, ben = (stage.make(radio.name, radio.url) for radio in radios)
    with trio.fail_after(240):
        await ben.start()
        await ben.links_are("blocked")
        code = (await ana.json("team", "invite", "--region", "us", "--preset", "ShortFast"))["code"]
        refused = (await ben.cli("team", "join", code)).stderr.decode()
        command = refused.partition("run: waypost ")[2].replace("CODE", code)
        assert (await ben.json(*command.split()))["radio"]["problems"] == []
        assert radios[1].model.settings == radios[0].model.settings
        assert radios[1].model.settings.preset == "SHORT_FAST"
        await ben.links_are("up")


async def test_status_leads_with_the_cause_that_it_knows(stage):
    ana = stage.make("Ana", (await stage.radios.start("Ana", preset="SHORT_FAST")).url)
    ben = stage.make("Ben", (await stage.radios.start("Ben", preset="LONG_FAST")).url)
    with trio.fail_after(240):
        code = (await ana.json("team", "invite"))["code"]
        refused = await ben.cli("team", "join", code, "--no-radio", "--region", "US")
        assert b"leave out --region" in refused.stderr
        await ben.json("team", "join", code, "--no-radio")
        [problem] = (await ben.json("team", "status"))["problems"]
        assert "waypost run" in problem
        await ben.start()
        await ben.links_are("up")
        shown = (await ben.cli("team", "status")).stdout.decode()
        assert "team join CODE --yes" in shown.splitlines()[1] and "withdrawn" not in shown


async def test_init_puts_the_radios_setup_before_the_daemon(tmp_path):
    words = "--home", str(tmp_path / "ana"), "init", "--name", "Ana", "--radio", "tcp://radio"
    command = [sys.executable, "-m", "waypost.tools.cli", *words]
    told = (await trio.run_process(command, capture_stdout=True)).stdout
    assert told.index(b"radio setup --region REGION") < told.index(b"waypost run")
