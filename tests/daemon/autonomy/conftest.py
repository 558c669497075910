import pytest


@pytest.fixture
def ana(world):
    """Her contacts, Maya and Ben, are the world's other nodes."""
    return world.team("Ana", "Maya", "Ben")[0]
