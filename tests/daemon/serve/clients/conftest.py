import pytest

from tests.daemon.serve.clients.helpers import serving


@pytest.fixture
async def hub(tmp_path):
    async with serving(tmp_path / "hub") as served:
        yield served
