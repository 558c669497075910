"""Freezes what this version stores and sends: `python -m tests.releases`, once for each release."""

import base64
import json
import shutil
import tempfile
from importlib.metadata import version
from pathlib import Path

from tests.daemon.agent.helpers import agent, install, put, run, use
from tests.daemon.helpers import World
from tests.daemon.safety.helpers import Model, converse
from tests.releases.surface import existing_names, shown_in_manual
from waypost.daemon.kernel.authority import DAY_S
from waypost.daemon.kernel.config import new_config
from waypost.daemon.kernel.home import Home
from waypost.daemon.kernel.record.archive import archive_folder
from waypost.daemon.kernel.secret_store import IDENTITY, write_secrets
from waypost.daemon.kernel.slices import finish
from waypost.daemon.upkeep.recovery import backup
from waypost.daemon.upkeep.service import Upkeep
from waypost.providers.contract.models import Call
from waypost.providers.courier import Bag, write_satchel

PASSPHRASE = "grüne Wiese"
LONG_TEXT = " ".join(f"{number * 7919 % 1000} ж" for number in range(150))
READS = [
    *("mail.inbox", "mail.outbox", "conversation.list", "contact.list", "group.list"),
    *("grant.list", "step.held", "job.list", "token.list", "guest.list"),
    *("app.list", "instance.list", "emergency.list", "team.status", "sensor.list"),
]
# Words for people, which may change, and what depends on the moment.
UNPROMISED = {"reason", "summary", "note", "hops", "age_s", "expires_in_s", "heard_s"}


def freeze_home(world, release):
    """Ana has a little of everything, some of it behind a checkpoint, and mail still on its way."""
    ana, relay, ben = world.hubs("Ana", "Relay", "Ben")
    ivo = world.handset("Ivo", ana)
    ana.call("guest.add", name="Ivo", radio="Ivo")
    ana.call("group.change", name="farm", add=["Ben", "Relay"])
    ana.call("sensor.add", name="tank", source="push", unit="%")
    token = ana.call("token.new", name="gauge", allow=["status"])
    ana.call("app.install", name="check-in", inputs={"team": "Ben"})
    ana.call("app.press", name="check-in", button="ok", values={"note": "at the ford"})
    install(ana, agent(runtime_tools=["note"]))
    run(ana, "@farm/log", use("note", content="two lambs born"), text="log it")
    put(ana, "log", "fields.txt", "The east well is dry.")
    ana.send("farm", "the north gate is open")
    ben.send("Ana", "спасибо 👍")
    ben.act("emergency.call", text="a test of the alarm", to="Ana", test=True)
    ivo.say(ana, "mail Ana I am at the hut")
    world.run(600)
    ana.do(lambda core: finish(core[Upkeep].archive.move(core.record.length - 1, 1 << 20)))

    world.pairs.clear()
    relay.send("Ben", "carried for the relay")
    world.meet(ana, relay, for_s=300)
    waiting = ana.send("Ben", "still on its way", ttl_s=7 * DAY_S)
    ana.act("note.write", text="the spare key is in the shed")
    ana.act("reminder.create", text="check the pump", when="in 2 hours")
    converse(ana, Model(Call("message.send", {"to": "Ben", "text": "approved later"})), "tell Ben")
    world.run(10)

    calls = [(name, {}) for name in READS]
    calls += [("app.export", {"name": "check-in"}), ("contact.card", {})]
    calls += [("agent.export", {"agent": "@farm/log"})]
    calls += [("instance.get", {"instance": "log", "name": "fields.txt"})]
    answers = [[name, params, promised(ana.call(name, **params))] for name, params in calls]
    verified = ana.call("record.verify")
    span = ana.call("record.export", after=ana.core[Upkeep].archive.last, with_text=True)["span"]
    (release / "export.span").write_bytes(base64.b64decode(span))
    instance = ana.call("instance.export", instance="log")["archive"]
    (release / "log.instance").write_bytes(base64.b64decode(instance))
    bags = {ana.call("courier.hubs")["own"]: Bag.of(ana.call("courier.pack"))}
    write_satchel(release / "courier.txt", bags)
    ana.stop()

    home = Home(world.folder / "home")
    home.path.mkdir()
    home.config.write_text(new_config("Ana", ["tcp://127.0.0.1:1"]))
    write_secrets(home, {IDENTITY: ana.number.to_bytes(32)})
    shutil.copyfile(ana.path, home.record)
    shutil.copytree(archive_folder(ana.path), archive_folder(home.record))
    shutil.make_archive(release / "home", "zip", home.path)
    facts = {"at": world.now, "verified": verified, "waiting": waiting, "token": token["token"]}
    write(release / "home.json", facts | {"passphrase": PASSPHRASE, "answers": answers})
    for name, passphrase in ("plain", None), ("sealed", PASSPHRASE):
        with (release / f"{name}.backup").open("wb") as file:
            backup.pack(home, "Ana", file, passphrase)


def promised(value):
    if isinstance(value, dict):
        return {name: promised(each) for name, each in value.items() if name not in UNPROMISED}
    return [*map(promised, value)] if isinstance(value, list | tuple) else value


def freeze_air(world, release):
    """What Ana sends to Ben directly and through a relay, and what they answer."""
    ana, relay, ben = world.team("Ana", "Relay", "Ben")
    (release / "card.txt").write_text(ana.call("contact.card")["card"] + "\n")
    scenes = {}

    def scene(name, other):
        world.aired.clear()
        world.meet(ana, other, for_s=900)
        scenes[name] = [
            [sender.config.name, sent.packet.frame.hex()] for _, sender, sent in world.aired
        ]

    ana.send("Ben", "the north gate is open")
    ana.send("Ben", LONG_TEXT)
    ana.act("data.send", to="Ben", type="rain", data="AAEC")
    ana.act("emergency.call", text="broken leg, at the ford", to="Ben")
    shared = ana.call("app.share", name="check-in", to="Ben")
    (release / "app-package.bin").write_bytes(bytes.fromhex(shared["args"]["body"]))
    scene("direct", ben)
    ana.send("Ben", "by way of the relay")
    scene("custody", relay)
    write(release / "frames.json", {"texts": ben.texts()} | scenes)


def write(path, value):
    path.write_text(json.dumps(value, indent=1, ensure_ascii=False) + "\n")


if __name__ == "__main__":
    release = Path(__file__).parent / version("waypost")
    release.mkdir()  # What a release has frozen is never made again.
    for freeze in (freeze_home, freeze_air):
        with tempfile.TemporaryDirectory() as folder:
            freeze(World(Path(folder)), release)
    (release / "public-names.txt").write_text("\n".join(shown_in_manual(existing_names())) + "\n")
