"""Real daemons on a disk that fills up, turns read-only, or fails every write."""

import json
import os
import resource
import shutil
import subprocess
from contextlib import suppress
from functools import partial
from pathlib import Path

import pytest
import trio

from tests.tools.test_guests import apps
from waypost.daemon.kernel.home import Home
from waypost.providers.contract.errors import Refusal
from waypost.providers.meshtastic.protobufs import portnums_pb2
from waypost.tools.stage import introduce, until


class SmallDisk:
    """A tmpfs over a daemon's home, in a namespace that needs no root and ends with the test."""

    cause = "No space left on device"

    def __init__(self, daemon, holder):
        self._inside = ["nsenter", "-t", str(holder.pid), "-U", "-m", "--preserve-credentials"]
        self._path = daemon.home.path
        self._run("mount", "-t", "tmpfs", "-o", "size=16m,mode=700", "tmpfs", self._path)
        daemon.home = Home(f"/proc/{holder.pid}/root{self._path}")
        daemon.command[:0] = self._inside
        shutil.copytree(self._path, daemon.home.path, dirs_exist_ok=True)
        self._ballast = daemon.home.path / "ballast"

    def block(self):
        with self._ballast.open("ab", buffering=0) as file, suppress(OSError):
            while True:
                file.write(bytes(1 << 16))

    def mend(self):
        self._ballast.unlink()

    def remount(self, way):
        self._run("mount", "-o", f"remount,{way}", "--options-mode=ignore", self._path)

    def _run(self, *command):
        subprocess.run([*self._inside, *command], check=True)


class FailingDisk:
    """The kernel remounts no disk under open files, so this fails each write by another way."""

    cause = "File too large"

    def __init__(self, daemon):
        self._daemon = daemon

    def block(self):
        self._limit(0)

    def mend(self):
        self._limit(resource.getrlimit(resource.RLIMIT_FSIZE)[0])

    def _limit(self, size):
        most = resource.getrlimit(resource.RLIMIT_FSIZE)[1]
        resource.prlimit(self._daemon.process.pid, resource.RLIMIT_FSIZE, (size, most))


@pytest.fixture
async def ben(stage):
    return stage.make("Ben", (await stage.radios.start("Ben")).url)


@pytest.fixture
def small_disk():
    def put_under(daemon):
        if not holder.stdout.readline():
            pytest.skip("this user may not mount a disk in a namespace")
        return SmallDisk(daemon, holder)

    command = "exec unshare -Urm sh -c 'mount -t tmpfs tmpfs /mnt && umount /mnt && echo && cat'"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, shell=True, **pipes) as holder:
        yield put_under


async def note(daemon, text):
    await daemon.call("step.run", action="notify", args={"text": text})


async def block(disk, daemon):
    """SQLite has some room in its own files, and frees more after a failure."""
    refusals = []
    while len(refusals) < 2:
        disk.block()
        try:
            await note(daemon, "squeezed in")
        except Refusal as refusal:
            refusals.append(refusal)
    disk.block()
    return refusals[-1]


async def findings(daemon):
    done = await daemon.cli("doctor", "--json")
    return [each["text"] for each in json.loads(done.stdout) if each["state"] == "fault"]


def sent_by(stage, daemon):
    """Waypost's frames. A radio also sends positions and ACKs of its own."""
    ours = stage.radios[daemon.name].number, portnums_pb2.PRIVATE_APP
    return sum((each.packet.sender, each.packet.port) == ours for each in stage.radios.log)


def bytes_read(daemon):
    """Rebuilding the core reads the record, so this shows a spin however busy the machine is."""
    return int(Path(f"/proc/{daemon.process.pid}/io").read_text().split()[1])


@pytest.mark.parametrize("kind", ["full", "failing"])
async def test_a_running_node_promises_nothing_says_why_and_mends_itself(
    stage, ben, kind, small_disk, patience
):
    disk = small_disk(ben) if kind == "full" else FailingDisk(ben)
    with patience():
        await ben.start()
        (ana,) = await stage.team("Ana")
        await introduce(ana, ben)
        await note(ben, "kept")
        waiting = await ben.send("Ana", "accepted in time")
        refusal = await block(disk, ben)
        assert (refusal.code, disk.cause in str(refusal)) == ("storage_failed", True)

        stage.radios["Ben"].switch_off()  # With whatever frames it had been given.
        await ben.links_are("down")
        stage.radios["Ben"].reboot()
        await ben.links_are("up")
        stage.meet(ana, ben)
        sent, read, heard = sent_by(stage, ben), bytes_read(ben), sent_by(stage, ana)
        incoming = await ana.send("Ben", "sent meanwhile")
        while sent_by(stage, ana) < heard + 3:
            stage.radios["Ana"].send_position()
            assert disk.cause in (await ben.call("status"))["disk_fault"]
            await trio.sleep(0.2)
        assert bytes_read(ben) == read
        assert {*await ben.texts()} - {"squeezed in"} == {"kept"}
        assert any(disk.cause in text for text in await findings(ben))
        assert [await ana.state(incoming), await ben.state(waiting)] == ["pending"] * 2
        assert sent_by(stage, ben) == sent

        disk.mend()
        await ana.reaches(incoming, "delivered")  # Nobody calls on Ben, who must wake by itself.
        await ben.reaches(waiting, "delivered")
    assert (await ben.call("status"))["disk_fault"] is None
    assert (await ben.texts()).count("sent meanwhile") == 1
    await ben.call("record.verify")
    assert len(ben.log.read_text().splitlines()) < 12


@pytest.fixture
async def rested(ben, small_disk):
    """A disk whose node has stopped cleanly, so that SQLite must make its side files anew."""
    disk = small_disk(ben)
    await ben.start()
    await note(ben, "kept")
    ben.process.terminate()
    await ben.process.wait()
    return disk


async def test_a_node_starts_on_a_full_disk_and_waits_for_room(ben, rested, patience):
    rested.block()
    before = ben.home.secrets.read_bytes(), {*ben.home.path.iterdir()}
    command = [*ben.command, "secret", "key"]
    done = await trio.run_process(command, stdin=b"hush", capture_stderr=True, check=False)
    assert f"secrets.cbor was not written ({rested.cause})" in done.stderr.decode()
    assert (ben.home.secrets.read_bytes(), {*ben.home.path.iterdir()}) == before
    with patience():
        await ben.start()
        await ben.links_are("up")
        assert rested.cause in (await ben.cli("status")).stdout.decode()
        assert await ben.texts() == ["kept"]
        rested.mend()
        await note(ben, "at once")
    assert await ben.texts() == ["kept", "at once"]


async def test_a_read_only_disk_can_be_read_but_not_changed(ben, rested, tmp_path):
    rested.remount("ro")
    assert [letter["text"] for letter in await ben.json("inbox")] == ["kept"]
    assert any("Read-only file system" in text for text in await findings(ben))
    assert b"`cp -a`" in (await ben.cli("backup", str(tmp_path / "ben.backup"))).stderr
    done = await ben.cli("halt")
    *_, complaint = done.stderr.decode().splitlines()
    assert (done.returncode, "Traceback" in done.stderr.decode()) == (1, False)
    assert complaint.startswith("waypost: ") and "Read-only file system" in complaint


@pytest.mark.parametrize("kind", ["full", "failing", "read-only at the start"])
async def test_a_guests_call_reaches_the_owner_at_once_and_the_team_once_it_can(
    stage, ben, kind, small_disk, patience, tmp_path
):
    async def is_alerted(words):
        return words in alerts.read_text()

    alerts, pipe = tmp_path / "alerts", tmp_path / "pipe"
    os.mkfifo(pipe)  # A limit on the size of files binds the daemon's children too, but no pipe.
    ben.home.config.write_text(
        ben.home.config.read_text().replace('# command = ""', f'command = "cat > {pipe}"')
    )
    disk = FailingDisk(ben) if kind == "failing" else small_disk(ben)
    with patience(), alerts.open("w") as file, pipe.open("r+b", buffering=0) as source:
        await ben.start()
        (ana,) = await stage.team("Ana")
        await introduce(ana, ben)
        radio = await stage.radios.start("Ivo")
        stage.radios.connect("Ivo", "Ben")
        async with apps(stage.radios, radio) as (ivo,), trio.open_nursery() as nursery:
            nursery.start_soon(partial(trio.run_process, ["cat"], stdin=source, stdout=file))
            await ivo.say("help", stage.radios["Ben"])
            await ivo.hears("mail")
            await ben.call("guest.add", name="Ivo", radio=f"!{radio.number:08x}")
            if kind == "read-only at the start":
                ben.process.terminate()
                await ben.process.wait()
                disk.remount("ro")
                await ben.launch()
                await until(partial(is_alerted, "disk has failed"))
                assert "read-only" in (await findings(ben))[0]
            else:
                await block(disk, ben)
            await until(partial(is_alerted, "disk has failed"))

            await ivo.say("sos broken leg", stage.radios["Ben"])
            await ivo.hears("has your call")
            await until(partial(is_alerted, "broken leg"))
            if kind == "failing":
                disk.mend()
            elif kind != "full":  # There the reserve was enough.
                disk.remount("rw")
            stage.meet(ana, ben)
            await until(partial(ana.json, "emergency", "list"))
            await ben.answers()
            nursery.cancel_scope.cancel()
    for hub in (ana, ben):
        (call,) = await hub.json("emergency", "list")
        assert "broken leg" in call["text"]
    assert (await ben.call("record.verify"))["ok"]
