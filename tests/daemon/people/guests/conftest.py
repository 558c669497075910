import pytest

from tests.daemon.people.guests.helpers import enrol


@pytest.fixture
def strangers():
    return True


@pytest.fixture
def hub(world):
    return world.node("Base")


@pytest.fixture
def ana(hub):
    return enrol(hub, "Ana")


@pytest.fixture
def ben(hub):
    return enrol(hub, "Ben")
