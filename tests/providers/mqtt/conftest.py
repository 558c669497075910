import pytest

from tests.providers.mqtt.helpers import Mosquitto


@pytest.fixture
async def broker(tmp_path):
    """Not started yet."""
    async with Mosquitto(tmp_path) as broker:
        yield broker
