"""Backups and damage, with real daemons and the command line."""

import json
import os
import shutil
import sqlite3
import tempfile
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest
import trio
from click.testing import CliRunner

from waypost.daemon.kernel.home import Home
from waypost.daemon.serve import node
from waypost.providers.contract.errors import Refusal
from waypost.tools.cli import main
from waypost.tools.cli.secrets import as_keeper
from waypost.tools.companion import Client
from waypost.tools.stage import Daemon


async def mail(daemon):
    return [each["text"] for each in await daemon.call("mail.inbox") if each["kind"] == "mail"]


async def typed(daemon, *words, stdin=None):
    """In this process, since each command would otherwise load the whole daemon again."""
    words = ["--home", str(daemon.home.path), *map(str, words)]
    run = partial(CliRunner().invoke, main, words, stdin, catch_exceptions=False)
    return (await trio.to_thread.run_sync(run, abandon_on_cancel=True)).output


async def reported(daemon, *words):
    return json.loads(await typed(daemon, *words, "--json"))


async def test_a_running_node_is_backed_up_and_restored_and_a_blank_machine_takes_its_place(
    stage, tmp_path, patience
):
    file = tmp_path / "ana.backup"
    with patience():
        ana, maya = await stage.team("Ana", "Maya")
        stage.meet(ana, maya)
        await ana.reaches(await ana.send("Maya", "one"), "delivered")
    with patience():
        made = await reported(ana, "backup", file)
        assert (made["name"], file.stat().st_mode & 0o777) == ("Ana", 0o600)
        for number in range(8):
            await ana.call("token.new", name=f"lost {number}")
        await ana.reaches(await ana.send("Maya", "two"), "delivered")
        place = await ana.call("hello")
    with patience():
        restored = await reported(ana, "restore", file)
        assert ana.process.poll() is None and restored["kept"] == "kept/1"
        assert [each["text"] for each in await ana.call("mail.outbox")] == ["one"]
        assert "waypost recovery" in await typed(ana, "status")
        await ana.reaches(await ana.send("Maya", "three"), "delivered")
        with closing(Client(ana.home.path).events(place["seq"], ["inbox"], place["era"])) as events:
            assert (await trio.to_thread.run_sync(next, events)).letter.text == restored["text"]
        await ana.kill()
    with patience():
        await typed(ana, "backup", file, "--passphrase", stdin="open sesame\n")
        stage.daemons.append(spare := Daemon("Ana", Home(tmp_path / "spare" / "home")))
        assert "passphrase is wrong" in await typed(spare, "restore", file, stdin="oats")
        assert not spare.home.path.exists()
        assert "was restored" in await typed(spare, "restore", file, stdin="open sesame")
    with patience():
        await spare.start()
        await spare.reaches(await spare.send("Maya", "four"), "delivered")
        assert await mail(maya) == ["one", "two", "three", "four"]
        assert not (await reported(spare, "recovery", "accept"))["in_review"]
        assert "exists, and is no backup" in await typed(spare, "backup", spare.home.config)


async def test_custody_outlasts_a_kill_and_a_cut_record_is_reported_and_kept(stage, patience):
    with patience():
        ana, hub, maya = await stage.team("Ana", "Hub", "Maya")
        card = await hub.call("contact.card")
        stage.meet(ana, hub)
        await ana.reaches(await ana.send("Maya", "hold this"), "relay_custody")
        await hub.kill()
        stage.part(ana, hub)

        copy = Daemon(
            "Hub", Home(shutil.copytree(hub.home.path, stage.folder / "copy", ignore=_socket))
        )
        stage.daemons.append(copy)
        node.call_offline(copy.home, "record.verify", {})
        os.truncate(copy.home.record, copy.home.record.stat().st_size // 2)
        damaged = copy.home.record.read_bytes()
        assert "record is damaged" in await typed(copy, "doctor")
    with patience():
        await copy.start()
        recovery = (await copy.call("status"))["recovery"]
        assert "record was damaged" in recovery["text"] and recovery["text"] in copy.log.read_text()
        assert recovery["text"] in await copy.texts()
        assert "awaits your review" in await typed(copy, "doctor")
        assert (copy.home.path / recovery["kept"] / "record.db").read_bytes() == damaged
        assert (await copy.call("contact.card"))["key"] == card["key"]
        assert len(await copy.call("contact.list")) == 2
        await copy.kill()
    with patience():
        await hub.start()
        await hub.links_are("up")
        stage.meet(hub, maya)
        while not await mail(maya):
            await trio.sleep(0.05)
        assert await mail(maya) == ["hold this"]


def _socket(folder, names):
    return ["waypost.sock"]


async def test_damage_that_is_met_while_running_is_mended_without_a_restart(stage, patience):
    hub = stage.make("Hub")
    with patience():
        node.call_offline(hub.home, "token.new", {"name": "phone"})
        with closing(sqlite3.connect(hub.home.record)) as sql:
            query = "SELECT rootpage FROM sqlite_schema WHERE name = 'clients'"
            (page,) = sql.execute(query).fetchone()
        with hub.home.record.open("r+b") as file:
            file.seek((page - 1) * 4096)
            file.write(bytes(4096))
        await hub.start()
        assert (await hub.call("status"))["recovery"] is None
        with pytest.raises(Refusal, match=r"damaged|stopped before it answered"):
            await hub.call("token.list")
    with patience():
        assert (await reported(hub, "recovery"))["loss"] == "nothing"
        assert [each["name"] for each in await hub.call("token.list")] == ["phone"]
        with pytest.raises(Refusal, match="the record is whole"):
            await hub.call("recovery.salvage")

        await hub.call("step.run", action="note.write", args={"text": "north"})
        with closing(sqlite3.connect(hub.home.record)) as sql, sql:
            sql.execute(
                "UPDATE blobs SET content = x'00' WHERE instr(content, CAST('north' AS BLOB))"
            )
        mended = await reported(hub, "recovery", "salvage")
        assert (mended["loss"], mended["kept"]) == ("content", "kept/2")
        assert (await hub.call("record.verify"))["ok"] and hub.process.poll() is None


@pytest.mark.skipif(os.geteuid() != 0, reason="changes the owner of files")
def test_with_sudo_a_services_files_stay_its_own_and_the_backup_is_its_admins():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        home, file = Home(Path(folder, "service")), Path(folder, "hub.backup")
        node.create(home, "Hub", [])
        node.call_offline(home, "token.new", {"name": "phone"})
        for path in (home.path, *home.path.iterdir()):
            shutil.chown(path, "nobody", "daemon")
        home.path.chmod(0o2750)
        home.config.chmod(0o660)
        sudo = CliRunner(env={"SUDO_UID": "1", "WAYPOST_HOME": str(home.path)})
        assert sudo.invoke(main, ["backup", str(file)]).exit_code == 0
        assert "when the node next starts" in sudo.invoke(main, ["restore", str(file)]).output
        assert "start it first" in sudo.invoke(main, ["restore", str(file)]).output
        assert "start its daemon" in sudo.invoke(main, ["inbox"]).output
        with as_keeper(home):
            assert node.call_offline(home, "recovery.show", {})["in_review"]
        assert {path.owner() for path in home.path.rglob("*")} == {"nobody"}
        assert (file.stat().st_uid, home.config.stat().st_mode & 0o777) == (1, 0o660)
        assert home.config.group() == "daemon"
