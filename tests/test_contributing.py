"""The guide's examples, applied to a copy of the source and run as the guide says."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from waypost.daemon.kernel.home import Home
from waypost.daemon.serve import node
from waypost.tools.stage import Daemon

ROOT = Path(__file__).parents[1]
FOLDERS = ["tools", "daemon", "microapps", "providers", "mesh", "firmware-profiles"]
GUIDE = (ROOT / "docs" / "contributing.md").read_text()
A_GUEST_ASKS = """
import pathlib, sys
from waypost.tools.bench.world import World

world = World(pathlib.Path(sys.argv[1]))
farm = world.node("Farm")
print(*world.handset("Ivo", farm).say(farm, "rain"))
"""


def blocks(text, *languages):
    return re.findall(rf"```(?:{'|'.join(languages)})\n(.*?)```", text, flags=re.S)


def side(hunk, marks):
    return "\n".join(line[1:] for line in hunk.splitlines() if line[0] in marks)


@pytest.fixture(scope="module")
def copy(tmp_path_factory):
    package = tmp_path_factory.mktemp("guide") / "waypost"
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, package / folder.removeprefix("firmware-"))
    (package / "__init__.py").touch()
    (package / "docs").mkdir()
    shutil.copy(ROOT / "pyproject.toml", package)
    for block in blocks(GUIDE, "python", "yaml"):
        (path := package / block.split()[1]).parent.mkdir(exist_ok=True)
        path.write_text(block)
    for diff in blocks(GUIDE, "diff"):
        for name, hunk in re.findall(r"--- (\S+)\n((?:(?!--- ).*\n)+)", diff):
            source = (package / name).read_text()
            assert source.count(side(hunk, " -")) == 1, f"{name} no longer fits the guide"
            (package / name).write_text(source.replace(side(hunk, " -"), side(hunk, " +")))
    return package


@pytest.fixture
def follow(copy, monkeypatch):
    """Runs the commands of one example, and returns what they print."""
    monkeypatch.setenv("PYTHONPATH", str(copy.parent))
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)

    def run(heading, **variables):
        (commands,) = blocks(GUIDE.split(f"### {heading}\n")[1].split("\n### ")[0], "sh")
        script = f'waypost() {{ "$0" -P -m waypost.tools.cli "$@"; }}\n{commands}'
        shell = ["sh", "-ec", script, sys.executable]
        return subprocess.check_output(shell, cwd=copy, env=os.environ | variables, text=True)

    return run


def test_the_new_subject_keeps_state_and_answers_the_owner_and_a_guest(follow, copy, tmp_path):
    example = GUIDE.split("### A subject\n")[1].split("\n### ")[0]
    assert all(block.split()[1].startswith("daemon/rain/") for block in blocks(example, "python"))
    assert len(re.findall(r"^\+", "".join(blocks(example, "diff")), flags=re.M)) <= 3

    node.create(Home(tmp_path), "Farm", [])
    printed = follow("A subject", WAYPOST_HOME=str(tmp_path))
    assert "the gauge held 4.5 mm" in printed
    assert printed.endswith("6.5 mm of rain fell this week.\n")
    guest = [sys.executable, "-P", "-c", A_GUEST_ASKS, tmp_path]
    assert subprocess.check_output(guest, text=True) == "0 mm of rain fell this week.\n"


async def test_the_new_link_carries_mail_and_the_new_provider_answers_over_it(
    follow, stage, patience, tmp_path
):
    with tempfile.TemporaryDirectory() as shared, patience():  # A socket's path must be short.
        ana, maya = team = [Daemon(name, Home(tmp_path / name)) for name in ("Ana", "Maya")]
        stage.daemons += team
        for each in team:
            follow("A link", WAYPOST_HOME=str(each.home.path), SHARED=shared)
            await each.start()
        await ana.call("contact.add", card=(await maya.call("contact.card"))["card"], name="Maya")
        await maya.call("contact.add", card=(await ana.call("contact.card"))["card"])
        await ana.reaches(await ana.send("Maya", "through the folder"), "delivered")

        assert "MiB are free" in follow("A provider", WAYPOST_HOME=str(ana.home.path))
        asked = await maya.cli("peer", "call", "Ana", "disk.free", "folder=/", "--wait")
        assert b"MiB are free" in asked.stdout


def test_the_new_component_is_drawn_and_has_english_and_a_schema(follow, copy, tmp_path):
    printed = follow("A component", WAYPOST_HOME=str(tmp_path))
    assert "Next ferry: in 3 h" in printed
    assert "Show a countdown to now + 3h, labelled 'Next ferry'." in printed
    assert '"countdown"' in (copy / "docs" / "app.schema.json").read_text()
