"""Real processes lose all that they had not synced: see synced.c."""

import os
import shutil
import stat
import subprocess
import sys
from pathlib import Path
from random import Random

import pytest

from waypost.tools.bench.kills.audit import audit
from waypost.tools.bench.kills.phoenix import Phoenix
from waypost.tools.bench.kills.storm import Storm
from waypost.tools.stage import open_stage

SECTOR = 512
OUR_LOG = "daemon.log"
NEVER_SYNC = """
import sqlite3

class Careless(sqlite3.Connection):
    def execute(self, sql, *values):
        return super().execute(sql.replace("synchronous = FULL", "synchronous = OFF"), *values)

connect = sqlite3.connect
sqlite3.connect = lambda *args, **named: connect(*args, **named, factory=Careless)
"""


class Disk:
    def __init__(self, synced):
        self._synced = synced

    def sync(self, folder):
        """For what the test itself wrote."""
        subprocess.run(["sync", folder, *folder.rglob("*")], check=True)

    def cut(self, folder, random=None):
        """With `random`, some unsynced sectors of each file have reached the disk after all."""
        kept = dict(self._recall(folder, folder.stat().st_ino, random))
        for path in folder.iterdir():
            if path.name != OUR_LOG:
                (shutil.rmtree if path.is_dir() else os.unlink)(path)
        for path, content in kept.items():
            if content is None:
                path.mkdir()
            else:
                path.write_bytes(content)
        self.sync(folder)

    def _recall(self, folder, inode, random):
        for line in self._read(inode).decode().splitlines():
            number, mode, name = line.split(" ", 2)
            if stat.S_ISDIR(int(mode)) and name not in (".", ".."):
                yield folder / name, None
                yield from self._recall(folder / name, number, random)
            elif stat.S_ISREG(int(mode)) and name != OUR_LOG:
                old, new = self._read(number), self._read(f"{number}.pin")
                yield folder / name, torn(old, new, random) if random else old

    def _read(self, name):
        path = self._synced / str(name)
        return path.read_bytes() if path.exists() else b""


def torn(old, new, random):
    size = len(random.choice([old, new]))
    old, new = (each.ljust(size, b"\0")[:size] for each in (old, new))
    share = random.choice([0.5, 0.98])
    return b"".join(
        (new if random.random() < share else old)[at : at + SECTOR] for at in range(0, size, SECTOR)
    )


@pytest.fixture(scope="module")
def shim(tmp_path_factory):
    if not shutil.which("cc"):
        pytest.skip("there is no C compiler")
    library = tmp_path_factory.mktemp("shim") / "synced.so"
    source = Path(__file__).with_name("synced.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source], check=True)
    return library


@pytest.fixture
def disk(shim, tmp_path_factory, monkeypatch):
    synced = tmp_path_factory.mktemp("synced")
    monkeypatch.setenv("SYNCED", str(synced))
    monkeypatch.setenv("LD_PRELOAD", str(shim))
    return Disk(synced)


def on(disk, random=None):
    class Unplugged(Phoenix):
        async def launch(self):
            if not self.process:
                disk.sync(self.home.path)
            await super().launch()

        async def crash(self):
            await super().crash()
            disk.cut(self.home.path, random and random.choice([None, random]))

    return Unplugged


async def test_daemons_that_lose_power_at_random_keep_their_word(disk, tmp_path):
    cuts = int(os.environ.get("WAYPOST_POWER_CUTS", 12))
    evidence = await Storm(seed=1, kills=cuts, cast=on(disk, Random(1))).blow(tmp_path)
    assert evidence.promises
    assert not audit(evidence)


@pytest.mark.parametrize("syncs", [True, False])
async def test_it_is_sqlites_sync_that_keeps_a_promise(disk, tmp_path, monkeypatch, syncs):
    if not syncs:
        (tmp_path / "sitecustomize.py").write_text(NEVER_SYNC)
        monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    async with open_stage(tmp_path, on(disk)) as stage:
        ana = stage.make("Ana")
        await ana.start()
        await ana.call("step.run", action="notify", args={"text": "promised"})
        await ana.crash()
        await ana.start()
        assert ("promised" in await ana.texts()) == syncs


def test_each_file_is_whole_once_its_command_has_ended(disk, tmp_path):
    home, stick, model = tmp_path / "new" / "home", tmp_path / "mail.txt", tmp_path / "model.gguf"

    def survives(path, *command, typed=b""):
        subprocess.run([sys.executable, *command], input=typed, check=True)
        written = path.read_bytes()
        disk.cut(tmp_path)
        return written and path.read_bytes() == written

    waypost = "-m", "waypost.tools.cli", "--home", home
    disk.sync(tmp_path)
    assert survives(home / "config.toml", *waypost, "init", "--name", "Ana")
    assert survives(home / "secrets.cbor", *waypost, "secret", "key", typed=b"hush")
    assert survives(stick, *waypost, "courier", "export", stick)

    (home / "models").mkdir()
    model.write_bytes(b"GGUF")
    disk.sync(tmp_path)
    keep = "import sys, pathlib; from waypost.daemon.kernel.home import Home\n"
    keep += "Home(sys.argv[1]).keep_model(pathlib.Path(sys.argv[2]))"
    assert survives(home / "models" / model.name, "-c", keep, home, model)
