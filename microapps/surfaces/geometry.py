"""Where the marks of a chart or a map go, for the surfaces that draw them."""

from collections.abc import Sequence

from ..view import Item, Node

Point = tuple[float, float]


def shares(values: Sequence[float]) -> list[float]:
    """Each value's place from the lowest (0) to the highest (1)."""
    low, high = min(values) / 2, max(values) / 2  # Halved, so that the span cannot overflow.
    return [(value / 2 - low) / (high - low) if high > low else 0.5 for value in values]


def line(items: Sequence[Item], width: float, height: float) -> list[Point]:
    across, up = shares([i.x or 0 for i in items]), shares([i.y or 0 for i in items])
    return [(x * width, (1 - y) * height) for x, y in zip(across, up, strict=True)]


def bars(items: Sequence[Item]) -> list[float]:
    """Each bar's share of the longest."""
    longest = max(abs(item.y or 0) for item in items) or 1
    return [abs(item.y or 0) / longest for item in items]


def pins(node: Node, width: float, height: float) -> list[Point]:
    """The origin and then each item, north up and to one scale, centred in the box."""
    east, north = [0, *(i.x or 0 for i in node.items)], [0, *(i.y or 0 for i in node.items)]
    km_per_unit = max((max(east) - min(east)) / width, (max(north) - min(north)) / height) or 1
    middle = (max(east) + min(east)) / 2, (max(north) + min(north)) / 2
    return [
        (width / 2 + (x - middle[0]) / km_per_unit, height / 2 - (y - middle[1]) / km_per_unit)
        for x, y in zip(east, north, strict=True)
    ]
