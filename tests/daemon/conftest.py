import pytest

from tests.daemon.helpers import World


@pytest.fixture
def strangers():
    return False


@pytest.fixture
def world(tmp_path, strangers):
    world = World(tmp_path, strangers)
    yield world
    for node in world.nodes:
        if node.core:
            node.call("record.verify")
            page = {"seq": 0, "more": True}
            while page["more"]:  # Every event can be told.
                page = node.call("events.read", after=page["seq"], limit=500)
                assert page["events"] or not page["more"]
            node.stop()


@pytest.fixture
def ana(world):
    """Her contacts, Maya and Ben, are the world's other nodes."""
    return world.team("Ana", "Maya", "Ben")[0]
