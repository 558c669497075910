import shutil
import subprocess

import pytest

from tests.providers.meshtastic.rigs import RIGS
from waypost.tools.radios.virtual import virtual_radios

_BUS = """<busconfig>
  <listen>unix:dir={folder}</listen>
  <policy context="default">
    <allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/>
  </policy>
</busconfig>"""


@pytest.fixture(autouse=True)
def never_the_real_bus(monkeypatch, tmp_path):
    monkeypatch.setenv("DBUS_SYSTEM_BUS_ADDRESS", f"unix:path={tmp_path}/no-bus")
    monkeypatch.delenv("TERMUX_VERSION", raising=False)


@pytest.fixture
def bus(never_the_real_bus, monkeypatch, tmp_path_factory):
    """A private D-Bus, which this process and its children take for the system's."""
    if not shutil.which("dbus-daemon"):
        pytest.skip("needs dbus-daemon")
    folder = tmp_path_factory.mktemp("bus")
    (folder / "bus.conf").write_text(_BUS.format(folder=folder))
    command = ["dbus-daemon", "--nofork", "--print-address", f"--config-file={folder}/bus.conf"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as daemon:
        address = daemon.stdout.readline().strip()
        assert address, "dbus-daemon did not start"
        monkeypatch.setenv("DBUS_SYSTEM_BUS_ADDRESS", address)
        yield address
        daemon.terminate()


@pytest.fixture
async def radios():
    async with virtual_radios() as radios:
        for name in ("ana", "ben"):
            await radios.start(name)
        radios.connect("ana", "ben")
        yield radios


@pytest.fixture(params=RIGS)
def kind(request):
    if request.param == "ble":
        request.getfixturevalue("bus")
    return request.param


@pytest.fixture
async def rig(kind, radios, tmp_path):
    """Ana's radio, behind each transport in turn."""
    async with RIGS[kind](radios["ana"], tmp_path) as rig:
        yield rig
