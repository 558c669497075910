import os

import pytest
import trio

from waypost.providers.notifiers import HOST_ALERTS
from waypost.tools.stage import open_stage

os.environ[HOST_ALERTS] = (
    "0"  # No daemon that a test starts may write to real terminals or screens.
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One worker takes a whole file, for its fixtures, and one takes all that pull the model."""
    for item in items:
        group = "model" if item.get_closest_marker("model") else item.nodeid.partition("::")[0]
        item.add_marker(pytest.mark.xdist_group(group))


@pytest.fixture
async def stage(tmp_path):
    async with open_stage(tmp_path, strangers=True, preset="SHORT_TURBO", region="US") as stage:
        yield stage
    for daemon in stage.daemons:
        assert not daemon.log.exists() or "Traceback" not in daemon.log.read_text()


@pytest.fixture
def patience():
    """Fails a wait that would otherwise never end. It is no measure of speed."""
    return lambda: trio.fail_after(300)
