"""The surfaces that are plain text or data."""

import json
from collections.abc import Iterator
from dataclasses import asdict

from ..view import View
from ..wording import one_line


def lines(view: View) -> Iterator[str]:
    """Each component's text fallback."""
    return (one_line(line) for node in view.nodes() for line in node.fallback())


def plain(view: View) -> str:
    return "\n".join([one_line(view.title), *lines(view)])


def as_json(view: View) -> str:
    return json.dumps(asdict(view), indent=2)
