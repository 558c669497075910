"""The surfaces that are plain text or data: JSON, a notification and the bare fallback."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict

from pydantic import TypeAdapter

from ..engine.work import Proposal
from ..view import Node, View
from ..wording import one_line

PAGE_BYTES = 200
"""What a stock radio app sends and shows as one text."""


def lines(nodes: Iterable[Node]) -> Iterator[str]:
    """Each component's text fallback."""
    return (one_line(line) for node in nodes for line in node.fallback())


def plain(view: View) -> str:
    return "\n".join([one_line(view.title), *lines(view.nodes())])


def as_json(view: View) -> str:
    return json.dumps(asdict(view), indent=2)


def from_json(text: str) -> View:
    return TypeAdapter(View).validate_json(text)


def notification(view: View) -> Proposal:
    """The view's alerts or else its beginning, as a call of `notify`."""
    alerts = [node for node in view.nodes() if node.level]
    said = [node for node in view.nodes() if node.state != "empty"] or list(view.nodes())
    parts = [line.removeprefix("! ").removeprefix("- ") for line in lines(alerts or said)]
    text = " ".join(part if part[-1:] in ".:!?" else f"{part};" for part in parts).rstrip(";")
    text = ": ".join(filter(None, [one_line(view.title), text]))
    if len(text.encode()) > PAGE_BYTES:
        text = head(text, PAGE_BYTES - 3) + "..."
    urgent = any(node.level == "danger" for node in alerts)
    return Proposal("notify", {"text": text, "urgent": "yes" if urgent else "no"})


def head(text: str, limit_bytes: int) -> str:
    """As much as fits, ending with a line or else a word, unless that wastes half the room."""
    start = text[:limit_bytes].encode()[:limit_bytes].decode(errors="ignore")
    if start == text:
        return text
    ends = (text.rfind(gap, len(start) // 2, len(start) + 1) for gap in "\n ")
    return text[: next((end for end in ends if end > 0), len(start))]
