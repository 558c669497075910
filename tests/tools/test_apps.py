"""The `app` commands on real daemons, with guests who have only the official client."""

from functools import partial

import trio

from tests.tools.test_guests import apps, has, radio_id
from waypost.tools.stage import until


async def holds(hub, app, records, count):
    [found] = [each for each in await hub.call("app.list") if each["name"] == app]
    return found["records"][records] == count


async def is_told(hub, words):
    return any(words in text for text in await hub.texts())


async def test_an_exercise_on_three_daemons(stage, tmp_path):
    radios, log = stage.radios, tmp_path / "log.csv"
    with trio.fail_after(300):
        handsets = [await radios.start(name) for name in ("Ana", "Ben")]
        eoc, shelter, depot = await stage.team("EOC", "Shelter", "Depot")
        for hub, guest in [(shelter, "Ana"), (depot, "Ben")]:
            stage.meet(eoc, hub)
            radios.connect(guest, hub.name)
            await hub.call("app.install", name="check-in", inputs={"team": "EOC"})
        await eoc.call("group.change", name="net", add=["Shelter", "Depot"])
        await eoc.call("app.install", name="check-in", inputs={"team": "net", "interval": "2s"})
        await eoc.call("app.install", name="ics-213", inputs={"net": "Shelter"})
        await eoc.call("app.install", name="ics-309", inputs={})

        await eoc.json("app", "share", "ics-213", "Shelter")
        await until(partial(has, shelter, "app.offers", 1))
        [offer] = await shelter.call("app.offers")
        unconfirmed = await shelter.cli("app", "install", offer["id"], "net=EOC")
        assert unconfirmed.returncode == 1 and b"Signed by EOC" in unconfirmed.stdout
        await shelter.json("app", "install", offer["id"], "net=EOC", "--yes")

        async with apps(radios, *handsets) as (ana, ben):
            for name, guest, hub in [("Ana", ana, shelter), ("Ben", ben, depot)]:
                await guest.say("ok", radios[hub.name])
                await guest.hears("not enrolled")
                await hub.call("guest.add", name=name, radio=radio_id(radios[name]))
            await ben.say("Ok!", radios["Depot"])
            await ana.say("ics213 007; Flood; EOC; Shelter; Cots; ; 40 by dark", radios["Shelter"])
            await ana.hears("Recorded.")
            await ana.say("back home", radios["Shelter"])
            await until(partial(holds, eoc, "check-in", "people", 2))
        await until(partial(is_told, eoc, "Message 007 to EOC: Cots"))
        await eoc.json("app", "press", "ics-213", "reply", "number=007", "reply=NO")
        await until(partial(is_told, shelter, "Reply to 007: NO"))
        await until(partial(is_told, eoc, "Ben is overdue"))
        assert not await is_told(eoc, "Ana is overdue")

        heading = "Incident;Period;Net;Operator;From;From number;To;Summary"
        log.write_text(f"{heading}\nFlood;Day 1;County;Zoë;Shelter;007;EOC;=40", "utf-8-sig")
        assert (await eoc.json("app", "import", "ics-309", str(log)))["rows"] == 1
        await eoc.cli("app", "export", "ics-309", "--output", str(log))
        assert ",Shelter,007,EOC,,'=40," in log.read_text("utf-8-sig")
        assert b"add --yes" in (await eoc.cli("app", "remove", "ics-309")).stderr
