import pytest

from tests.daemon.safety.helpers import Pump, plug


@pytest.fixture
def pump(ana):
    return plug(ana, Pump())
