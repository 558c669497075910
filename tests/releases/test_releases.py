"""Each folder here holds what one release stored, sent and offered. None is ever made again."""

import io
import json
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from tests.daemon.helpers import World
from tests.releases.__main__ import freeze_home
from tests.releases.surface import existing_names
from tests.tools.cli.virtual import attach, waypost
from waypost.daemon.apps.wire import AppPackage
from waypost.daemon.kernel.home import Home
from waypost.daemon.kernel.record.archive import archive_folder
from waypost.daemon.kernel.record.span import read_spans
from waypost.daemon.serve.node import open_core
from waypost.daemon.upkeep.service import Upkeep
from waypost.mesh import Card, Heard
from waypost.mesh.wire.frames import decode, encode
from waypost.mesh.wire.items import Receipt, Verdict

RELEASES = sorted(Path(__file__).parent.glob("[0-9]*"))


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    return request.param


def read(release, name):
    return json.loads((release / name).read_text())


@pytest.fixture
def home(release, tmp_path):
    shutil.unpack_archive(release / "home.zip", tmp_path / "home")
    return tmp_path / "home"


@pytest.fixture
def ana(release, home, tmp_path):
    """The frozen node, at the moment when it was frozen."""
    world = World(tmp_path)
    world.now = read(release, "home.json")["at"]
    shutil.copyfile(home / "record.db", tmp_path / "101.db")
    shutil.copytree(archive_folder(home / "record.db"), archive_folder(tmp_path / "101.db"))
    return world.node("Ana")


def only_as_in(frozen, value):
    """Leaves out the fields that later releases added."""
    if isinstance(frozen, dict) and isinstance(value, dict):
        return {name: only_as_in(frozen[name], value[name]) for name in frozen if name in value}
    if isinstance(frozen, list) and isinstance(value, list | tuple) and len(frozen) == len(value):
        return [*map(only_as_in, frozen, value)]
    return value


def test_there_is_a_release():
    assert RELEASES


def test_a_home_opens_from_the_command_line(release, home):
    frozen = read(release, "home.json")["verified"]
    assert json.loads(waypost(f"--home {home} record verify --json")) == frozen
    files = " ".join(map(str, [*sorted(home.glob("record-archive/*")), release / "export.span"]))
    card = waypost(f"--home {home} contact card").strip()
    assert (
        json.loads(waypost(f"record check {files} --card {card} --json"))["hash"] == frozen["hash"]
    )


def test_a_home_gives_the_same_answers_also_when_rebuilt(release, ana):
    for _rebuilt in (False, True):
        for name, params, frozen in read(release, "home.json")["answers"]:
            assert only_as_in(frozen, ana.call(name, **params)) == frozen, name
        ana.rebuild()


def test_what_a_home_had_begun_is_finished(release, ana):
    world, frozen = ana.world, read(release, "home.json")
    relay, ben = world.node("Relay"), world.node("Ben")
    ben.trust(ana, relay)
    [held] = ana.call("step.held")
    ana.call("step.approve", id=held["id"])
    world.meet(ana, ben, for_s=3 * 3600)
    assert {"carried for the relay", "still on its way", "approved later"} <= {*ben.texts()}
    assert ana.state(frozen["waiting"]) == "delivered"
    assert ana.texts()[-1] == "check the pump"
    assert ana.do(lambda core: core.clients.holding(frozen["token"])).name == "gauge"


@pytest.mark.parametrize("kind", ["plain", "sealed"])
def test_a_backup_is_restored(release, kind, tmp_path):
    frozen, at_home = read(release, "home.json"), f"--home {tmp_path / 'restored'}"
    waypost(f"{at_home} restore {release / kind}.backup", typed=frozen["passphrase"])
    answers = {name: answer for name, _, answer in frozen["answers"]}
    texts = {letter["text"] for letter in json.loads(waypost(f"{at_home} inbox --json"))}
    assert {letter["text"] for letter in answers["mail.inbox"]} < texts  # The rest tells of it.
    card = Card.parse(waypost(f"{at_home} contact card"))
    assert card.key == Card.parse(answers["contact.card"]["card"]).key


def test_a_couriers_file_and_an_exported_instance_are_taken_in(release, ana, monkeypatch):
    relay, ben = ana.world.node("Relay"), attach(monkeypatch, ana.world.node("Ben"))
    ben.trust(ana, relay)
    report = json.loads(waypost(f"courier import {release / 'courier.txt'} --json"))
    assert (report["unreadable"], report["lost"], report["contents_lost"]) == (0, [], False)
    assert {"carried for the relay", "still on its way"} <= {*ben.texts()}
    waypost(f"instance import {release / 'log.instance'}")
    assert waypost("instance get log fields.txt") == "The east well is dry.\n"
    assert "two lambs born" in waypost("instance search log lambs")


def items(frames):
    return [item for frame in frames for item in decode(frame)]


def replay(world, scene, to):
    """Plays Ana's part. Returns the other's frozen answers, and those that it gives now."""
    world.aired.clear()
    frames = [(sender, bytes.fromhex(frame)) for sender, frame in scene]
    for frame in (frame for sender, frame in frames if sender == "Ana"):
        to.hear(Heard(101, 0, frame))
        world.run(10)
    now = [sent.packet.frame for _, sender, sent in world.aired if sender is to]
    return items(frame for sender, frame in frames if sender != "Ana"), items(now)


def test_frames_mean_the_same_and_get_the_same_answers(release, tmp_path):
    world, frozen = World(tmp_path), read(release, "frames.json")
    ana, relay, ben = world.team("Ana", "Relay", "Ben")
    ana.stop()
    for _, frame in frozen["direct"] + frozen["custody"]:
        assert b"".join(map(encode, decode(bytes.fromhex(frame)))).hex() == frame

    then, now = replay(world, frozen["direct"], ben)
    receipts = {item for item in then if isinstance(item, Receipt)}
    assert len(receipts) == 5
    assert receipts <= {*now}
    assert [text for text in ben.texts() if "check-in" not in text] == [
        text for text in frozen["texts"] if "check-in" not in text
    ]
    assert [each["data"] for each in ben.call("data.inbox", type="rain")["items"]] == ["AAEC"]
    assert len(ben.call("app.offers")) == len(ben.call("emergency.list")) == 1

    then, now = replay(world, frozen["custody"], relay)
    [verdict] = [item for item in then if isinstance(item, Verdict)]
    assert verdict in now
    world.meet(relay, ben, for_s=300)
    assert ben.texts()[-1] == "by way of the relay"


def event_forms(home):
    """Each kind of event that a home holds, with each of its fields."""
    with closing(open_core(Home(home), offline=True)) as core:
        files = [io.BytesIO(path.read_bytes()) for path in core[Upkeep].archive.files()]
        events = [event for span in read_spans(files) for event in span.events()]
        events += core.record.since(0, None)
    return {(event.kind, name) for event in events for name in ("", *event.data)}


def test_the_same_doings_are_stored_under_the_same_names(home, tmp_path):
    (today := tmp_path / "today").mkdir()
    (folder := tmp_path / "world").mkdir()
    freeze_home(World(folder), today)
    assert event_forms(home) - event_forms(folder / "home") == set()


def test_a_card_and_an_app_package_open(release):
    text = (release / "card.txt").read_text()
    card = Card.parse(text)
    assert (card.name, str(card)) == ("Ana", text.strip())
    package = AppPackage.open((release / "app-package.bin").read_bytes())
    assert (package.signer, package.code.manifest.name) == (card.key, "check-in")


def test_no_public_name_is_gone(release):
    assert {*(release / "public-names.txt").read_text().splitlines()} <= existing_names()
