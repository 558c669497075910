"""Kits of thin wheels, which borrow this checkout's code so that they install in a moment."""

import json
import site
import subprocess
import sys
import zipfile
from pathlib import Path

import pip
import pytest
import trio

from waypost.providers.contract.errors import Refusal
from waypost.tools.kit.build import build, write_installer
from waypost.tools.kit.installer.contents import Kit, Target
from waypost.tools.service import systemd
from waypost.tools.stage import until

ENTRY_POINT = "[console_scripts]\nwaypost = changed:main"
MIGRATES = """
from waypost.daemon.kernel.record.database import MIGRATIONS
MIGRATIONS["later"] = ["CREATE TABLE later (id)"]
"""
CANNOT_RUN = """
if "run" in sys.argv:
    sys.exit("no such driver")
"""
CANNOT_OPEN = 'sys.exit("no such module")'


def wheel(folder, name, version="1", tag="py3-none-any", needs=(), **files):
    info = f"{name}-{version}.dist-info"
    requires = "".join(f"Requires-Dist: {each}\n" for each in needs)
    files[f"{info}/METADATA"] = (
        f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{requires}"
    )
    files[f"{info}/WHEEL"] = f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n"
    files[f"{info}/RECORD"] = ""
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path := folder / f"{name}-{version}-{tag}.whl", "w") as archive:
        for file, text in files.items():
            archive.writestr(zipfile.ZipInfo(file), text)
    return path


class Hub:
    def __init__(self, folder):
        self.folder = folder
        self.prefix = folder / "prefix"
        self.current = self.prefix / "lib/waypost/current"

    def kit(self, version, change="", target=None):
        """A kit whose Waypost is this one, after `change` has run."""
        folder = self.folder / f"my stick {version}"
        borrowed = "; ".join(f"site.addsitedir({each!r})" for each in site.getsitepackages())
        files = {
            "borrowed.pth": f"import site; {borrowed}",
            "changed.py": f"import sys\n{change}\nfrom waypost.tools.cli import main",
            f"waypost-{version}.dist-info/entry_points.txt": ENTRY_POINT,
        }
        wheel(folder / "wheels", "waypost", version, **files)
        lend = f"sys.path[:2] = [{str(Path(pip.__file__).parents[1])!r}]"
        run_pip = f"import runpy, sys; {lend}; runpy.run_module('pip', run_name='__main__')"
        wheel(folder / "wheels", "pip", **{"pip/__main__.py": run_pip})
        write_installer(folder / "install.pyz")
        Kit.seal(folder, target or Target.here())
        return folder

    async def install(self, kit, *words):
        command = [sys.executable, "-IS", kit / "install.pyz", "--prefix", self.prefix, *words]
        done = await trio.run_process(
            command, capture_stdout=True, stderr=subprocess.STDOUT, check=False
        )
        return done.returncode, done.stdout.decode()

    @property
    def version(self):
        return self.current.resolve().name.partition("-")[0]


@pytest.fixture
def hub(tmp_path, monkeypatch):
    if Path("/var/lib/waypost").exists():
        pytest.skip("this host is a hub, whose node the installer would take")
    monkeypatch.setenv("WAYPOST_HOME", str(tmp_path / "Hub"))
    return Hub(tmp_path)


async def test_a_rollback_past_a_migration_asks_first_and_saves_the_later_mail(
    hub, stage, patience
):
    assert (await hub.install(hub.kit("1")))[0] == 0
    node, ana = await stage.team("Hub", "Ana")
    with patience():
        stage.meet(node, ana)
        await ana.reaches(await ana.send("Hub", "before"), "delivered")
    await node.kill()
    node.command = [hub.prefix / "bin/waypost", "--home", node.home.path]

    assert (await hub.install(hub.kit("2", MIGRATES)))[0] == 0
    await node.start()
    with patience():
        await ana.reaches(await ana.send("Hub", "after"), "delivered")
    await ana.kill()
    await node.send("Ana", "still waiting")
    await node.kill()

    status, said = await hub.install(hub.current, "--rollback")
    assert (status, hub.version) == (1, "2")
    assert "1 message(s) came since the upgrade and 1 were written, of which 1 still wait" in said

    status, said = await hub.install(hub.current, "--rollback", "--yes")
    assert (status, hub.version) == (0, "1"), said
    saved = json.loads((node.home.path / "rollback-1/mail.json").read_text())
    assert [each["text"] for each in saved["inbox"] + saved["outbox"]] == ["after", "still waiting"]
    assert "carrying 1 sealed message(s)" in said
    for each in (ana, node):
        await each.start()
    assert (await node.texts())[0] == "before"
    with patience():
        stage.meet(node, ana)
        assert await until(ana.texts) == ["still waiting"]


async def test_a_version_that_fails_on_a_copy_or_at_its_start_leaves_the_old_one_in_use(hub, stage):
    await hub.install(hub.kit("1"))
    record = stage.make("Hub").home.record
    record.unlink()

    status, said = await hub.install(hub.kit("2", CANNOT_OPEN))
    assert (status, hub.version, record.exists()) == (1, "1", False)
    assert "failed on a copy: no such module" in said

    status, said = await hub.install(hub.kit("3", CANNOT_RUN))
    assert (status, hub.version) == (1, "1")
    assert "did not start (no such driver)" in said


async def test_an_install_that_was_cut_short_is_made_again_and_two_versions_are_kept(hub):
    await hub.install(hub.kit("1"))
    second = hub.kit("2")
    remains = hub.current.parent / "versions" / Kit.verified(second).name / "bin"
    remains.mkdir(parents=True)
    (remains / "python").touch()
    for kit in (second, hub.kit("3")):
        assert (await hub.install(kit))[0] == 0
    assert sorted(path.name[0] for path in remains.parents[1].iterdir()) == ["2", "3"]
    assert (await hub.install(second, "--rollback"))[0] == 0
    assert hub.version == "2"
    assert "no earlier version" in (await hub.install(second, "--rollback"))[1]


async def test_an_install_that_ended_before_it_linked_the_command_is_finished(hub):
    await hub.install(kit := hub.kit("1"))
    (command := hub.prefix / "bin/waypost").unlink()
    assert (await hub.install(kit))[0] == 0
    assert command.exists()


@pytest.mark.parametrize("name", ["kit.json", "wheels/waypost-1-py3-none-any.whl"])
@pytest.mark.parametrize("damage", [Path.unlink, lambda p: p.write_bytes(p.read_bytes()[:-1])])
async def test_a_damaged_kit_changes_nothing(hub, name, damage):
    damage((kit := hub.kit("1")) / name)
    expected = f"waypost: {kit / name} is missing or damaged; copy the kit again\n"
    assert await hub.install(kit) == (1, expected)
    assert not hub.prefix.exists()


async def test_a_kit_for_another_python_can_be_checked_but_not_installed(hub):
    kit = hub.kit("1", target=Target("aarch64", "3.99"))
    (kit / "wheels/._pip-1-py3-none-any.whl").write_text("what a Mac leaves on a stick")
    assert (await hub.install(kit, "--check"))[0] == 0
    assert "this kit is for Python 3.99 on aarch64" in (await hub.install(kit))[1]
    assert not hub.prefix.exists()


def test_the_unit_of_a_kits_version_follows_upgrades(tmp_path, monkeypatch):
    (version := tmp_path / "versions/1").mkdir(parents=True)
    (tmp_path / "current").symlink_to(version)
    monkeypatch.setattr(sys, "prefix", str(version))
    monkeypatch.setattr(sys, "executable", str(version / "bin/python"))
    unit = systemd.unit_text(Path("/var/lib/waypost"), "waypost")
    assert f'ExecStart="{tmp_path}/current/bin/python"' in unit
    assert str(version) not in unit


def test_a_kit_has_the_wheels_that_the_hub_needs_and_not_this_machine(tmp_path, monkeypatch):
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    index, source, kit = tmp_path / "index", tmp_path / "source", tmp_path / "kit"
    needs = [
        'fast; platform_machine == "aarch64" and python_version >= "3.40"',
        'absent; python_version < "3.40"',
        'llama-cpp-python; extra == "llm"',
    ]
    built = wheel(source, "waypost", needs=needs)
    (source / "constraints.txt").write_text("fast==1\n")
    (source / "pyproject.toml").write_text(
        '[build-system]\nrequires = []\nbuild-backend = "copier"\nbackend-path = ["."]\n'
    )
    (source / "copier.py").write_text(
        "import shutil\ndef build_wheel(to, *_, **__):\n"
        f"    shutil.copy({built.name!r}, to)\n    return {built.name!r}\n"
    )
    fitting = [wheel(index, "pip"), wheel(index, "fast", tag="cp340-abi3-manylinux_2_28_aarch64")]
    wheel(index, "fast", "2")
    wheel(index, "fast", tag="cp340-abi3-manylinux_2_28_x86_64")
    (model := tmp_path / "tiny.gguf").write_bytes(b"GGUF")
    order = (kit, source, Target("aarch64", "3.40"), ["llm"], [index], model)

    with pytest.raises(Refusal, match=r"no wheel of llama-cpp-python for aarch64.*--wheels"):
        build(*order)
    assert not kit.exists()

    fitting.append(wheel(index, "llama_cpp_python", tag="py3-none-linux_aarch64"))
    build(*order)
    model.unlink()
    found = Kit.verified(kit)
    assert {path.name for path in found.wheels} == {path.name for path in (built, *fitting)}
    assert found.model.read_bytes() == b"GGUF"
