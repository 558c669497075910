"""The daemon's tests run in the same virtual world as its benchmarks."""

from waypost.providers.contract.links import Measured
from waypost.tools.bench.world import LINK, START_WALL, Node, Radio, World

__all__ = ["LINK", "START_WALL", "Node", "Radio", "World", "report"]


def report(node, radio=None, **values):
    """The node hears readings from its own radio, or from another."""
    node.hear(Measured(radio, values))
