"""The link through a Meshtastic radio that runs stock firmware."""

from __future__ import annotations

from typing import TYPE_CHECKING

from . import urls

if TYPE_CHECKING:
    from ..contract.links import Link, LinkContext


def check_url(url: str) -> None:
    urls.parse(url)


def open_link(url: str, context: LinkContext) -> Link:
    from .link import RadioLink
    from .transports import connector

    return RadioLink(connector(url), context.channel)
